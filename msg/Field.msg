string name
string signature      # such as float64[3] or {x: float64, y: float64}
string default_value  # JSON
