# Whether a person is with the robot.

bool present
