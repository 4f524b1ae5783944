"""A headless MuJoCo robot behind an ordinary ROS 2 driver."""
