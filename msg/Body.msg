# Internal. What motion can do right now, sent on every change and as a heartbeat.

bool estopped
string problem  # why it cannot move as configured; empty if it can
uint32 last_stop  # another number with each stop
bool has_base
bool can_arc
bool can_strafe
float64 min_turn_radius  # metres; 0 for a base that turns on the spot
float64 width            # metres
bool has_gimbal
bool has_lights
Calibration calibration
JointRange[] joints
AnimationInfo[] animations
string[] topics  # the absolute names of those that motion publishes or reads
