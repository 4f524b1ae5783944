"""The real finder on the simulated robot, with no model to help it."""

import array
import json
import math
import signal
import sqlite3
import subprocess
import threading

import psutil
import pytest
from autonomous_ai.msg import Activity, Presence
from autonomous_ai.srv import Operate, ResetMemory, RunScript
from sensor_msgs.msg import CameraInfo, Image

from evaluation.errands import gap, stage
from evaluation.player import box_round
from harness import FINDER, LATCHED, wait_for_more
from processes import PROGRAMS, wait_for

PATIENCE = 600  # In seconds. On a busy machine, the finder gives way to everything else.
BALL = json.dumps({"words": "ball"})


def start(robot, x, y, degrees, **sim):
    """The finder comes last, so that it has seen only what the test shows it."""

    def stand():
        stage(robot, "place_robot", x=x, y=y, yaw=math.radians(degrees))

    sim |= {"world": "flat", "publish_map": True, "camera_rate": 3.0}
    brain = {"script": {"max_seconds": 600}}
    robot.start_sim(sim, brain=brain, set_scene=stand, navigator=None)
    assert robot.set_parameter("perception", "finder.model", FINDER["finder"]["model"]).successful
    wait_for(lambda: robot.send() and "findAll" in robot.model.requests[-1].system, "the finder")
    robot.model.requests.clear()


def value(robot, source):
    done = robot.result(robot.begin(RunScript, "brain/run_script", source=source), PATIENCE)
    assert done.success, done.error
    return json.loads(done.value)


def miss(spot, where):
    return math.dist((spot["x"] / 100, spot["y"] / 100), (where["x"], where["y"]))


def finders(robot):
    return psutil.Process(robot.nodes["perception"].popen.pid).children()


def noticed(robot):
    with sqlite3.connect(robot.data_dir / "memory.sqlite") as memory:
        return dict(memory.execute("SELECT id, crop FROM noticed"))


def test_what_nobody_named_is_recalled_by_any_words_until_it_is_gone(robot):
    start(robot, 3.8, 0.6, -70)
    chair = robot.truth()["things"]["chair"]
    for words in ("chair", "my kitchen chair"):
        spot = value(robot, f"Memory.where('{words}')")[0]
        assert spot["inPassing"] and miss(spot, chair) < 0.4
    assert value(robot, "Memory.where('giraffe')") == []
    earlier = noticed(robot)
    assert all(earlier.values())

    stage(robot, "send_away", name="chair")
    assert robot.set_parameter("brain", "memory.crops", False).successful
    done = robot.run_as_guest("Movement.approach(Memory.where('chair')[0])")
    assert "sees no chair there" in done.error
    assert value(robot, "Memory.where('chair')") == []
    later = noticed(robot)
    assert {crop for id, crop in later.items() if id > max(earlier)} == {None}
    assert robot.call(ResetMemory, "brain/reset_memory").success
    assert not noticed(robot).keys() & later.keys()
    assert not robot.model.requests


def test_it_searches_for_a_chair_that_is_behind_it_and_stops_before_its_legs(robot):
    start(robot, 4.4, 0.6, 30)
    assert value(robot, "Vision.findAll('chair')") == []
    value(robot, "Movement.approach(Navigation.search('chair')); 0")
    truth = robot.truth()
    assert 0.1 < gap(truth, "chair") < 0.65 and not truth["collisions"] and not robot.model.requests
    assert miss(value(robot, "Memory.where('chair')")[0], truth["things"]["chair"]) < 0.4


def test_a_memory_is_neither_dropped_nor_passed_off_as_a_find_without_a_look(robot):
    start(robot, 1.3, -0.6, 0)
    value(robot, "Camera.nudge('down', 30); Vision.findAll('ball')[0].x")
    assert miss(value(robot, "Vision.find('ball')"), robot.truth()["things"]["ball"]) < 0.3

    value(robot, "Memory.saw('giraffe', {...Robot.pose(), x: 170, z: 240}); 0")
    searching = robot.begin(RunScript, "brain/run_script", source="Navigation.search('giraffe')")
    wait_for(
        lambda: "could not be made out" in str(robot.texts(Activity.LOOK)), "a doubt", PATIENCE
    )
    assert not searching.done()
    robot.trigger("brain/cancel")
    assert not value(robot, "Memory.where('giraffe')")[0].get("inPassing")


def test_a_thing_just_behind_a_wall_is_not_taken_to_be_gone(robot):
    start(robot, 2.55, -0.2, 0)
    stage(robot, "move_thing", name="ball", x=3.45, y=-0.45)
    value(robot, "Memory.saw('ball', {...Robot.pose(), x: 345, y: -45, z: 10}); 0")
    assert value(robot, "Vision.find('ball').x") == pytest.approx(345, abs=10)
    assert robot.truth()["x"] < 3

    go_to_it = "Movement.approach({...Memory.where('ball')[0], score: 0.5}); 0"
    value(robot, go_to_it)
    assert "cannot make out the ball" in str(robot.texts(Activity.OUTPUT))

    # Now that it knows the floor behind the wall, it goes round.
    value(robot, "Navigation.goTo({x: 400, y: 40}); Navigation.goTo({x: 255, y: -20}); 0")
    value(robot, go_to_it)
    truth = robot.truth()
    assert truth["x"] > 3 and gap(truth, "ball") < 0.65 and not truth["collisions"]
    assert miss(value(robot, "Memory.where('ball')")[0], truth["things"]["ball"]) < 0.4


def test_what_cannot_be_seen_in_the_dark_is_not_taken_to_be_gone(robot):
    relayed, is_dark = robot.probe.create_publisher(Image, "dimmed", 5), threading.Event()

    def relay(frame):
        if is_dark.is_set():
            frame.data = array.array("B", bytes([3]) * len(frame.data))
        relayed.publish(frame)

    robot.configure(perception={"camera": {"topic": "dimmed"}})
    robot.subscribe(Image, "image_raw", relay, 5)
    start(robot, 0, 0, -15)
    value(robot, "Vision.find('ball')")
    is_dark.set()
    wait_for(lambda: "too dark" in robot.run_as_guest("Vision.findAll('ball')").error, "night")
    done = robot.run_as_guest("Movement.approach(Memory.where('ball')[0])")
    assert "cannot make out the ball" in done.output and value(robot, "Memory.where('ball')")


def test_a_damaged_finder_costs_only_what_needs_it(robot, tmp_path):
    start(robot, 0, 0, -15)
    for name in ("config.json", "vocab.json", "merges.txt", "model.safetensors"):
        (tmp_path / name).write_text("junk")
    spot = json.dumps(value(robot, "Vision.findAll('ball')[0]"))
    assert robot.set_parameter("perception", "finder.model", str(tmp_path)).successful
    assert not robot.run_as_guest("Vision.findAll('ball')").success
    assert value(robot, "Vision.people()") == []
    done = robot.run_as_guest(f"Movement.approach({spot})")
    assert done.success and "cannot make out the ball" in done.output
    doctor = [PROGRAMS / "doctor", "--namespace", robot.namespace]
    assert "WRONG  finder" in subprocess.check_output(doctor, text=True)


def test_a_cup_that_one_view_cannot_range_is_reached_by_a_second(robot, model):
    # Along its table. Whether its size ranges it depends on what the finder takes it for.
    start(robot, 3.7, -1.0, -10)
    robot.send()
    told = robot.run(
        f"cup = Vision.locate{box_round('cup', model.requests[-1])}; "
        "Movement.approach({...cup, x: null, y: null}); true"
    )
    truth = robot.truth()
    assert "Result: true" in told
    assert gap(truth, "cup") < 0.9 and not truth["collisions"]


def test_a_person_from_behind_is_present_listed_and_followed(robot):
    presence = robot.listen(Presence, "perception/presence", LATCHED)
    sim = {"world": "flat", "publish_map": True}
    robot.start_sim(sim, brain={"script": {"max_seconds": 600}}, navigator=None)
    # A place where it has just stopped is a new view, so it must have stood for a while.
    frames = robot.listen(CameraInfo, "camera_info")
    wait_for_more(frames, 20)
    assert robot.set_parameter("perception", "finder.model", FINDER["finder"]["model"]).successful
    wait_for_more(frames, 20)
    assert not finders(robot), "an empty room cost an inference"

    stage(robot, "move_thing", name="person", x=0.3, y=1.0, yaw=0.0)
    stage(robot, "walk", path=[(0.3, 1.0), (2.0, 0.5)], speed=0.8)
    wait_for(lambda: presence[-1].present, "the person to be noticed", PATIENCE)
    wait_for(lambda: robot.truth()["people"]["person"]["state"] == "standing", "them to stand")
    assert value(robot, "Vision.findAll('person')")
    assert all("score" not in each for each in value(robot, "Memory.where('person')"))
    [spot] = value(robot, "Vision.people()")
    assert miss(spot, robot.truth()["people"]["person"]) < 0.3
    value(robot, f"Movement.turnLeft(90); Movement.follow(10, 70, {json.dumps(spot)}); 0")
    assert gap(robot.truth(), "person") < 1.0


def test_someone_who_stands_still_is_noticed_by_their_legs_and_found_again_when_lost(robot):
    presence = robot.listen(Presence, "perception/presence", LATCHED)
    start(robot, -0.5, 0, 180)
    stage(robot, "move_thing", name="person", x=1.0, y=0.2, yaw=0.0)
    value(robot, "Movement.turnLeft(180); 0")
    wait_for(lambda: presence[-1].present, "the person to be noticed", PATIENCE)

    following = robot.begin(RunScript, "brain/run_script", source="Movement.follow(25, 70)")
    wait_for(lambda: gap(robot.truth(), "person") < 0.75, "the robot to come up", PATIENCE)
    # No legs have walked there for the lidar to follow.
    stage(robot, "move_thing", name="person", x=2.4, y=0.5, yaw=0.0)
    assert robot.result(following, PATIENCE).success and gap(robot.truth(), "person") < 1.0


def test_a_picture_that_is_with_the_finder_during_a_reset_is_not_kept(robot):
    start(robot, 0, 0, -15)
    assert value(robot, "Memory.where('ball')")
    [finder] = finders(robot)
    finder.send_signal(signal.SIGSTOP)
    stage(robot, "move_thing", name="ball", x=1.6, y=-0.4)
    looking = robot.begin(Operate, "_internal/perception/request", name="FindThing", json=BALL)
    robot.let_sensors_catch_up()
    assert robot.call(ResetMemory, "brain/reset_memory").success
    finder.send_signal(signal.SIGCONT)
    assert "Detected" in robot.result(looking).json
    assert value(robot, "Memory.where('ball')") == [] and not noticed(robot)


def test_a_finder_that_hangs_delays_no_stop_and_one_that_dies_is_started_again(robot):
    start(robot, 0, 0, -15)
    [finder] = wait_for(lambda: finders(robot), "the finder's process")
    assert value(robot, "Memory.where('ball')") and finder.nice() > 0
    finder.send_signal(signal.SIGSTOP)
    looking = robot.begin(RunScript, "brain/run_script", source="Vision.findAll('ball')")
    wait_for_more(robot.bodies, 3)
    assert not looking.done() and robot.trigger("brain/cancel").success
    assert not robot.result(looking, 30).success
    assert value(robot, "Movement.turnLeft(5); 1")
    finder.kill()
    wait_for(
        lambda: robot.run_as_guest("Vision.findAll('ball')[0].score").success, "a ball", PATIENCE
    )
