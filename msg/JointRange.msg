# Internal. A joint that scripts may move, and its limits in radians.

string name
float64 min
float64 max
