# One line of the robot's activity log.

uint8 REQUEST=0  # what the robot was asked
uint8 THOUGHT=1
uint8 NOTE=2     # what the model wrote down for itself
uint8 GOAL=3
uint8 SPEECH=4
uint8 SCRIPT=5   # a script's source, as it starts
uint8 OUTPUT=6   # what a script printed or returned
uint8 EMOTION=7
uint8 LOOK=8     # a picture was taken or described
uint8 ERROR=9
uint8 EVENT=10   # anything else about the loop

builtin_interfaces/Time stamp
uint8 kind
string text
