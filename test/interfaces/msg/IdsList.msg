# The layout of ROS4HRI's hri_msgs/IdsList.

std_msgs/Header header
string[] ids
