uint8 SERVICE=0
uint8 ACTION=1
uint8 TOPIC=2      # one to publish to
uint8 WATCHED=3    # one whose latest value is shown
uint8 PARAMETER=4

uint8 kind
string name         # on the graph; for a parameter, node:parameter
string node
string skill        # a script calls ControlCommand(skill, command, ...)
string command
string interface    # such as std_srvs/srv/SetBool
Field[] fields      # of the request, goal or message
string[] constants  # NAME=value
string description
bool enabled
bool moves          # it is taken to move the robot
string problem      # why it cannot be enabled, if it cannot
