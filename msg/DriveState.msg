# The robot's motives, each from 0 to 1, and when it will next act on them.

float32 curiosity
float32 boredom
float32 sociability
float32 caution
string mood                # bored, social, curious, cautious or neutral
float32 idle_seconds       # the countdown's length; 0 while there is none
float32 idle_seconds_left
bool dozing                # nobody has been there for long, so the countdown grows
bool quiet                 # these are the quiet hours
