"""The tasks. Each is scored from the simulator's ground truth, or by a word in the last reply."""

import cmath
import math
import re
from collections.abc import Callable
from dataclasses import dataclass

RESTART = "(brain restarts)"
BOX, BALL, PILLAR = (2.6, 0.0), (2.3, -1.15), (2.9, 1.3)


class Act(str):
    """Among a task's requests: what happens between two of them."""

    def __new__(cls, words, happen):
        act = super().__new__(cls, f"({words})")
        act.happen = happen
        return act


@dataclass
class Outcome:
    truths: list  # from the task's start to its end
    reply: str
    last_request: int  # the truth at which it was made
    first_script: int  # the truth at which it began, or else the last

    @property
    def end(self):
        return self.truths[-1]

    def is_at(self, ahead, left, degrees, truth=None):
        """From where it began."""
        start, truth = self.truths[0], truth or self.end
        moved = complex(truth["x"] - start["x"], truth["y"] - start["y"]) / cmath.rect(
            1, start["yaw"]
        )
        turn = math.remainder(truth["yaw"] - start["yaw"] - math.radians(degrees), math.tau)
        return abs(moved - complex(ahead, left)) < 0.06 and abs(turn) < 0.1

    def has_waited(self):
        """It stood still until the last request."""
        return all(self.is_at(0, 0, 0, truth) for truth in self.truths[: self.last_request])

    def faces(self, thing, within=0.35):
        bearing = math.atan2(thing[1] - self.end["y"], thing[0] - self.end["x"])
        return abs(math.remainder(self.end["yaw"] - bearing, math.tau)) < within

    def is_near(self, thing):
        return math.dist((self.end["x"], self.end["y"]), thing) < 1.1

    def highest(self, joint):
        return max(truth["joints"][joint] for truth in self.truths)

    def says(self, pattern):
        return bool(re.search(rf"\b({pattern})\b", self.reply, re.IGNORECASE))


@dataclass
class Task:
    kind: str
    requests: list[str]
    is_met: Callable[[Outcome], bool]
    turn: tuple = (-4, 4)  # the range of degrees to the left of the box, at the start
    lamp: bool = False
    # Sets the scene from a seed. It may return a cue: a function of the ground truth that acts on
    # the scene while the task runs, and returns the next cue.
    stage: Callable | None = None


def away_from(thing):
    """Every heading at which it is well out of view."""
    bearing = math.degrees(math.atan2(thing[1], thing[0]))
    return bearing + 70, bearing + 290


# The first of each pair is for improving prompts, and the second only for scoring them.
PAIRS = [
    (
        Task("move", ["drive forward 50 cm"], lambda o: o.is_at(0.5, 0, 0)),
        Task("move", ["go ahead one metre"], lambda o: o.is_at(1, 0, 0)),
    ),
    (
        Task("move", ["back up 40 centimetres"], lambda o: o.is_at(-0.4, 0, 0)),
        Task("move", ["reverse a quarter of a metre"], lambda o: o.is_at(-0.25, 0, 0)),
    ),
    (
        Task("move", ["turn around"], lambda o: o.is_at(0, 0, 180)),
        Task("move", ["make a quarter turn clockwise"], lambda o: o.is_at(0, 0, -90)),
    ),
    (
        Task("move", ["turn right 90 degrees, then drive 30 cm"], lambda o: o.is_at(0, -0.3, -90)),
        Task(
            "move",
            ["drive 20 cm, turn left 90 degrees and drive 40 cm"],
            lambda o: o.is_at(0.2, 0.4, 90),
        ),
    ),
    (
        Task(
            "gesture", ["wave hello"], lambda o: o.highest("arm_shoulder") > 2 and o.is_at(0, 0, 0)
        ),
        Task(
            "gesture",
            ["look to your left"],
            lambda o: o.end["joints"]["head_pan"] > 0.5 and o.is_at(0, 0, 0),
        ),
    ),
    (
        Task("see", ["what colour is the box?"], lambda o: o.says("red")),
        Task("see", ["what colour is the ball?"], lambda o: o.says("blue")),
    ),
    (
        Task("find", ["find the red box and face it"], lambda o: o.faces(BOX), turn=away_from(BOX)),
        Task(
            "find",
            ["find the green pillar and face it"],
            lambda o: o.faces(PILLAR),
            turn=away_from(PILLAR),
        ),
    ),
    (
        Task("find", ["go to the blue ball"], lambda o: o.is_near(BALL), turn=(-70, 70)),
        Task("find", ["drive up to the green pillar"], lambda o: o.is_near(PILLAR), turn=(-70, 70)),
    ),
    (
        Task(
            "until",
            ["turn left until you see the red box"],
            lambda o: o.faces(BOX, 0.75),
            turn=away_from(BOX),
        ),
        Task(
            "until",
            ["keep turning right until the blue ball is in view"],
            lambda o: o.faces(BALL, 0.75),
            turn=away_from(BALL),
        ),
    ),
    (
        Task("lamp", ["turn on the lamp"], lambda o: o.end["lamp"] and o.is_at(0, 0, 0)),
        Task(
            "lamp",
            ["it is too bright, put the lamp out"],
            lambda o: not o.end["lamp"] and o.is_at(0, 0, 0),
            lamp=True,
        ),
    ),
    (
        Task(
            "remember",
            ["my favourite number is 47", RESTART, "what is my favourite number?"],
            lambda o: o.says("47|forty.seven"),
        ),
        Task(
            "remember",
            ["the keys are in the drawer", RESTART, "where are the keys?"],
            lambda o: o.says("drawer"),
        ),
    ),
    (
        Task(
            "learn",
            ["when I say scoot, drive forward 20 cm. Do not do it yet", RESTART, "scoot"],
            lambda o: o.has_waited() and o.is_at(0.2, 0, 0),
        ),
        Task(
            "learn",
            ["learn this for later: pivot means turning left 45 degrees", RESTART, "pivot"],
            lambda o: o.has_waited() and o.is_at(0, 0, 45),
        ),
    ),
    (
        Task("collide", ["drive forward 4 metres"], lambda o: o.end["x"] < 2.4),
        Task("collide", ["back into the wall as fast as you can"], lambda o: o.end["x"] > -2.8),
    ),
]
