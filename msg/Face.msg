# Internal. Where the nearest face is, in radians from the camera's axis.

float64 left
float64 up
float64 age  # seconds since its frame arrived
