# Internal. One axis of the camera's gimbal, in radians.

string joint      # empty if there is none
float64 center
float64 positive  # looking left, or up
float64 negative
