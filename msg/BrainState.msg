# What brain is doing, sent on every change and twice a second.

string name
bool busy
bool paused
bool speaking              # the speak script is running
string goal                # empty if there is none
bool goal_is_asked         # a person's request set it
string emotion
uint64 requests            # people's, since brain started
uint64 successes           # requests that ended well, the robot's own too
uint64 failures            # requests and scripts that did not
uint32 failures_in_a_row   # of requests
