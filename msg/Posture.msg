# Internal. How the robot stands, sent up to ten times a second.

JointPose[] joints  # those that can be moved now
GimbalEnds pan
GimbalEnds tilt
bool is_driving     # the base is moving, on anyone's command
bool is_held        # a script or the emergency stop has the robot
