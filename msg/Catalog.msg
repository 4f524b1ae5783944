# Everything on the graph that the model could be given, sorted by name.

Command[] commands
