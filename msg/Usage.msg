# What the robot has spent on models. An hour and a day are the last 60 minutes and 24 hours.

uint64 request_tokens  # by the running request, or else the last one
uint64 day_tokens
uint32 hour_own_calls  # model calls that no person asked for
uint32 day_own_calls
