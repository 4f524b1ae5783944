# What voice is doing, sent on every change and twice a second.

bool speaking
bool listening  # sound is arriving, and speech in it would be heard
bool hearing    # someone is speaking, or their words are being transcribed
bool has_sentence  # it is synthesising or playing one
