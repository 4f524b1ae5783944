# Internal. An animation that scripts may play.

string name
string description
string emotion  # the emotion that plays it unasked, or empty
