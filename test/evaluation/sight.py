"""Trials of the robot's eyes, on furnished maps. docs/simulator.md has the method."""

import contextlib
import math

import numpy as np
from autonomous_ai.msg import Presence
from autonomous_ai.srv import Operate

from harness import FINDER, LATCHED, value
from processes import wait_for
from simulator import stage
from simulator.drive import Pose
from simulator.furnishing import furnish, open_floor
from simulator.layouts import kind_of, of_plan
from simulator.outlines import gaps
from simulator.witness import Witness, footprint, pose_of

from .ground import Ground, NoRoomError
from .home import place_of
from .results import Result

SIM = {"furnished": True, "camera_rate": 2.0}
RIGHT, WRONG = 0.15, 0.5
LEAST_RIGHT = 0.8
MEASUREMENTS = 10
JITTER = 0.05  # The deviation of each of a box's edges, as a share of its size.
WELL_VISIBLE = 0.9
SMALLEST = 0.015  # Of the picture.
TILTS = (0.0, 0.3)
BESIDE, WITHIN_REACH = 0.65, 1.2
FACING = 0.35
NOTICING_SECONDS = 15
ATTEMPTS = 200
FURNISHINGS = 8
UNSOUGHT = ("rug", "cabinet")
ALSO_CALLED = {"armchair": "chair", "bookcase": "books"}


class Scene:
    """A map with the furniture that the simulator gives it for the same seed."""

    def __init__(self, plan, seed):
        self.layout = furnish(of_plan(plan), seed)
        self.witness = Witness(self.layout)
        self.truth = self.witness.world.truth()
        self.names = [name for name in self.truth["things"] if kind_of(name) not in UNSOUGHT]
        self._walls = Ground(plan)
        self.ground = ground = Ground(open_floor(self.layout))
        reached = ground.spread((self.layout.start.x, self.layout.start.y))
        places = [plan.point(*cell) for cell in reached if ground.roomy[cell]]
        self.places = np.reshape(places, (-1, 2))

    def close(self):
        self.witness.close()

    def standing(self, pose, tilt=0.0):
        return self.truth | vars(pose) | {"joints": {"head_tilt": tilt}}

    def anywhere(self, chance, attempts=ATTEMPTS):
        for _ in range(attempts if len(self.places) else 0):
            yield Pose(*chance.choice(self.places).tolist(), chance.uniform(-math.pi, math.pi))

    def view(self, chance, names, nearest, furthest):
        """One of them, and a pose and a tilt of the head from which all of it shows."""
        for _ in range(ATTEMPTS if names else 0):
            name = chance.choice(names)
            at = place_of(self.truth["things"][name])
            away = gaps(footprint(self.layout, self.truth, name), self.places)
            near = self.places[(nearest <= away) & (away <= furthest)].tolist()
            tried = chance.sample(near, min(len(near), 20))
            for x, y in [each for each in tried if self._walls.sees(each, at)][:3]:
                pose = Pose(x, y, math.atan2(at[1] - y, at[0] - x) + chance.uniform(-0.45, 0.45))
                for tilt in TILTS:
                    seen = self.witness.sightings(self.standing(pose, tilt), [name]).get(name)
                    if seen and is_plain(seen):
                        return name, pose, tilt
        raise NoRoomError(f"it has no such thing in plain view from {nearest} to {furthest} m")

    def box(self, truth, name, chance):
        """In thousandths, as a model would give it."""
        box = np.array(self.witness.sightings(truth, [name])[name].box)
        box += np.tile(box[2:] - box[:2], 2) * [chance.gauss(0, JITTER) for _ in box]
        return np.rint(1000 * box.clip(0, 1)).astype(int).tolist()

    def unseen(self, chance):
        """A kind of thing, and a pose from which none of them shows."""
        if self.names:
            kind = chance.choice(sorted(set(map(kind_of, self.names))))
            for pose in self.anywhere(chance):
                if not self.witness.sightings(self.standing(pose), self.called(kind)):
                    return kind, pose
        raise NoRoomError("it has nothing to hide")

    def called(self, kind):
        return [
            name for name in self.names if kind in (kind_of(name), ALSO_CALLED.get(kind_of(name)))
        ]

    def entrance(self, chance):
        """A pose, and a way from beside it, out of view, to where a person shows their back."""
        world = self.witness.world
        for pose in self.anywhere(chance, 100 * ATTEMPTS):
            side, ahead = chance.choice([-1, 1]), chance.uniform(1.5, 3.5)
            start = pose.then(Pose(0.1, side * chance.uniform(0.5, 0.8)))
            end = pose.then(Pose(yaw=side * chance.uniform(0, 0.35))).then(Pose(ahead))
            path, yaw = [(start.x, start.y), (end.x, end.y)], _bearing(start, (end.x, end.y))
            if not self.ground.passes(*path):
                continue
            self.witness.mirror(self.standing(pose))
            with contextlib.suppress(stage.StageError):
                stage.walk(world, path=path)
                there = {"people": {"person": vars(end) | {"yaw": yaw}}}
                seen = self.witness.sightings(self.standing(pose) | there, ["person"]).get("person")
                if seen and seen.visible >= WELL_VISIBLE:
                    return pose, path
        raise NoRoomError("it has no room for a person to walk past")

    def is_beside(self, truth, name):
        """Facing it from close by. What stands on another thing is reached from that one's edge."""
        robot, outline = pose_of(truth), footprint(self.layout, truth, name)
        turns = [math.remainder(_bearing(robot, at) - robot.yaw, math.tau) for at in outline]
        is_ahead = min(turns) < 0 < max(turns) < min(turns) + math.pi
        return (
            (is_ahead or min(map(abs, turns)) < FACING)
            and self.gap(truth, name) <= WITHIN_REACH
            and self.gap(truth, self._base_of(truth, name)) <= BESIDE
        )

    def gap(self, truth, name):
        """From the robot's edge to the thing's outline."""
        outline = footprint(self.layout, truth, name)
        return float(gaps(outline, place_of(truth))) - stage.ROBOT_RADIUS

    def _base_of(self, truth, name):
        things = truth["things"]
        if not things[name]["z"]:
            return name
        return min(
            (other for other in things if not things[other]["z"] and kind_of(other) != "rug"),
            key=lambda other: gaps(footprint(self.layout, truth, other), place_of(things[name])),
        )


def _bearing(pose, point):
    return math.atan2(point[1] - pose.y, point[0] - pose.x)


def is_plain(seen):
    left, top, right, bottom = seen.box
    is_large = min(right - left, bottom - top) >= SMALLEST
    return is_large and seen.visible >= WELL_VISIBLE and not seen.is_cut_off


def furnished(trial):
    def on_its_scene(home, ground, chance):
        """A cramped map is furnished afresh until the trial can be staged."""
        for left in reversed(range(FURNISHINGS)):
            with contextlib.closing(Scene(ground.plan, home.sim["seed"])) as scene:
                try:
                    return trial(home, scene, chance)
                except NoRoomError:
                    if not left:
                        raise
            home.sim["seed"] = chance.randrange(2**31)

    return on_its_scene


def located(home, scene, name, tilt, chance):
    """Turns the head, and returns the call that locates the thing in the next picture."""
    value(home.robot, f"Servo.setPosition('head_tilt', {math.degrees(tilt):.0f}); 0")
    home.robot.let_sensors_catch_up()
    return f"Vision.locate({{box: {scene.box(home.robot.truth(), name, chance)}}})"


def point_of(spot, origin):
    at = origin.then(Pose(spot["x"] / 100, spot["y"] / 100))
    return at.x, at.y


def shares(misses):
    """Right, wrong and refused."""
    metres = [miss for _, miss in misses if miss is not None]
    counts = sum(m <= RIGHT for m in metres), sum(m > WRONG for m in metres)
    return [count / len(misses) for count in (*counts, len(misses) - len(metres))]


def locate(home, scene, chance):
    """With a perfect map frame, so that the robot can be put anywhere and only ranging errs."""
    views = [scene.view(chance, scene.names, 1, 4) for _ in range(MEASUREMENTS)]
    origin, misses = views[0][1], []
    home.switch_on((origin.x, origin.y), origin.yaw, SIM | {"publish_map": True}, perception=FINDER)
    for name, pose, tilt in views:
        home.stage("place_robot", **vars(pose))
        home.robot.let_sensors_catch_up()
        # Or navigator would lose its bearings, and find them, during the measurement.
        home.robot.call(Operate, "_internal/navigator/request", name="ForgetFloors", json="{}")
        if error := home.run(located(home, scene, name, tilt, chance)):
            return Result(False, f"threw at the {name}: {error}", misses=misses)
        spot = home.result
        outline = footprint(scene.layout, scene.truth, name)
        miss = None if spot["x"] is None else float(gaps(outline, point_of(spot, origin)))
        misses.append((kind_of(name), miss))
    right, wrong, _ = shares(misses)
    each = (f"{kind} {'refused' if m is None else f'{m:.2f} m'}" for kind, m in misses)
    return Result(right >= LEAST_RIGHT and not wrong, ", ".join(each), wrong > 0, misses=misses)


def ending(scene, truth, names, error):
    """How a script that was to end beside one of them did."""
    nearest = min(names, key=lambda name: scene.gap(truth, name))
    note = f"{scene.gap(truth, nearest):.2f} m from the {nearest}"
    if error:
        return Result(False, f"threw {note}: {error}")
    is_met = any(scene.is_beside(truth, name) for name in names)
    return Result(is_met, f"ended {note}", is_false=not is_met)


def going_up_to(kind):
    def trial(home, scene, chance):
        names = [name for name in scene.names if kind_of(name) == kind]
        name, pose, tilt = scene.view(chance, names, 1.5, 3.5)
        home.switch_on((pose.x, pose.y), pose.yaw, SIM, perception=FINDER)
        error = home.run(f"Movement.approach({located(home, scene, name, tilt, chance)})")
        return ending(scene, home.robot.truth(), [name], error)

    return trial


def find(home, scene, chance):
    kind, pose = scene.unseen(chance)
    home.switch_on((pose.x, pose.y), pose.yaw, SIM, perception=FINDER)
    error = home.run(f"Movement.approach(Navigation.search({kind.replace('_', ' ')!r}))")
    result = ending(scene, home.robot.truth(), scene.called(kind), error)
    seconds = home.truths[-1]["time"] - home.truths[0]["time"]
    result.note = f"after {seconds:.0f} s, {result.note}"
    return result


def back(home, scene, chance):
    (pose, path), robot = scene.entrance(chance), home.robot
    presence = robot.listen(Presence, "perception/presence", LATCHED)
    home.switch_on((pose.x, pose.y), pose.yaw, SIM, perception=FINDER)
    robot.let_sensors_catch_up()
    if any(each.present for each in presence):
        return Result(False, "someone was present in an empty home", is_false=True)
    (x, y), began = path[0], robot.truth()["time"]
    home.stage("move_thing", name="person", x=x, y=y, yaw=_bearing(Pose(x, y), path[1]))
    home.stage("walk", path=path, speed=chance.uniform(0.8, 1.2))

    def is_over():
        truth = robot.truth()
        is_noticed = presence and presence[-1].present
        is_due = is_noticed or truth["time"] > began + NOTICING_SECONDS
        return is_due and truth["people"]["person"]["state"] == "standing"

    wait_for(is_over, "the person to stand", 20 * NOTICING_SECONDS)
    is_present = bool(presence and presence[-1].present)
    if error := home.run("Vision.people()"):
        return Result(False, f"threw: {error}")
    spots = home.result
    # It has not moved since it was switched on, which is where its spots count from.
    misses = [math.dist(point_of(each, pose), path[1]) for each in spots if each["x"] is not None]
    miss = min(misses, default=math.inf)
    note = f"at {math.dist((pose.x, pose.y), path[1]):.1f} m, {'not ' * (not is_present)}present"
    note += f", and placed {miss:.2f} m off" if misses else ", and not placed"
    return Result(is_present and miss <= WRONG, note, is_false=bool(misses) and miss > WRONG)


def print_ranging(results):
    misses = [miss for result in results for miss in result.misses]
    if misses:
        print(f"\n{'located':14} count  within 15 cm  over 50 cm  refused")
        for kind in [*sorted({kind for kind, _ in misses}), "all"]:
            own = [miss for miss in misses if kind in (miss[0], "all")]
            right, wrong, refused = shares(own)
            print(f"{kind:14} {len(own):5} {right:13.0%} {wrong:11.0%} {refused:8.0%}")


TRIALS = {
    "locate": furnished(locate),
    "chair": furnished(going_up_to("chair")),
    "mug": furnished(going_up_to("mug")),
    "find": furnished(find),
    "back": furnished(back),
}
