# Internal. In radians.

string name
string controller
float64 position
float64 min
float64 max
bool is_taken  # another node is commanding its controller
