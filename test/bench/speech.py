"""How soon sound starts and stops, at the monitor of a PulseAudio null sink."""

import contextlib
import time

from autonomous_ai.msg import VoiceState
from std_srvs.srv import Trigger

from harness import wait_for_more
from processes import wait_for
from sound import Sound

from .common import fresh_robot, report


def measure_speech():
    with fresh_robot() as robot, contextlib.closing(Sound(robot)) as sound:
        states = robot.listen(VoiceState, "voice/state")
        robot.start(
            motion=None,
            perception=None,
            skill_bridge=None,
            voice={"engine": "espeak", "speaker": "pulse:speaker"},
        )
        wait_for_more(states, 3)
        robot.model.otherwise = "<speak>All is well, and all manner of things are well.</speak>"
        starts, stops = [], {"brain/cancel": [], "motion/estop": []}
        for service in [*stops] * 20:
            robot.client(Trigger, service)
            heard = len(sound.chunks)
            answer = robot.ask()
            first = wait_for(lambda h=heard: sound.loud_times(h), "sound")[0]
            starts.append(first - robot.model.requests[-1].finished)
            time.sleep(0.1)
            called = time.monotonic()
            robot.trigger(service)
            robot.result(answer)
            sound.wait_for_silence()
            stops[service].append(sound.loud_times(heard)[-1] - called)
            robot.trigger("motion/release_estop")
        report("Last token to first sound", starts)
        for service, seconds in stops.items():
            report(f"{service} to last sound", seconds)
