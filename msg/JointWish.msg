# Internal. Where a reflex would like some joints to be. Scripts and the emergency stop come first.

uint8 SWAY=0
uint8 GAZE=1

uint8 source
string[] joints
float64[] positions  # radians
