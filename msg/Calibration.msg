# Internal. What the script API's speeds, 1 to 255, mean on this robot.

float64 full_speed
float64 low_speed
float64 suggested_speed
float64 full_degrees_per_second
float64 low_degrees_per_second
float64 cm_per_second  # at the suggested speed
