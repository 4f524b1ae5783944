"""What the robot does by itself: presence, drives, the behaviour loop, sway and gaze."""

import json
import math
import signal
import sys
from pathlib import Path

import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from autonomous_ai.msg import Activity, BrainState, DriveState, Presence
from builtin_interfaces.msg import Duration
from std_msgs.msg import Bool, Float32
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from harness import LATCHED, Base, script, wait_for_more
from processes import Process, wait_for

HEAD = "head_controller/joint_trajectory"
# No idle behaviour within a test's time.
PATIENT = {"idle": {"min_seconds": 300, "max_seconds": 300}, "loop_seconds": 0.2}
EAGER = {"idle": {"min_seconds": 5, "max_seconds": 10}, "loop_seconds": 0.2}
# From here the person's face is some 20 degrees to the left of straight ahead.
TO_THE_PERSON = "Movement.turnLeft(45, 200); Movement.drive(141, 200); Movement.turnLeft(22, 200)"


def impulses(model):
    texts = (request.text.partition("Your own impulse: ")[2] for request in model.requests)
    return [text.partition(".")[0] for text in texts if text]


def joint(robot, name):
    return json.loads(robot.truths[-1].data)["joints"][name]


def bearing_of_the_person(robot):
    truth = robot.truth()
    return math.atan2(2.9 - truth["y"], 1.1 - truth["x"]) - truth["yaw"]


def test_a_person_is_greeted_once_followed_and_missed(robot, model):
    changes = robot.listen(Float32, "perception/scene_change")
    robot.start_sim(
        {"person": False, "camera_rate": 10.0},
        perception={"presence": {"decay_seconds": 4}},
        sway={"gaze": {"recenter_seconds": 2}},
    )
    robot.run(TO_THE_PERSON)
    states = robot.listen(DriveState, "drives/state")
    robot.add(drives=PATIENT)
    wait_for(lambda: states and states[-1].idle_seconds, "drives")

    robot.call(SetBool, "sim/set_person", data=True)
    wait_for(lambda: impulses(model), "a greeting")
    for turn in (0, 30):
        robot.run(f"Movement.turnLeft({turn}, 200)")
        wanted = bearing_of_the_person(robot)
        wait_for(lambda w=wanted: abs(joint(robot, "head_pan") - w) < 0.07, "the head to follow")

    def rests_on_the_face():
        wait_for_more(robot.truths, 40)
        pans = [json.loads(truth.data)["joints"]["head_pan"] for truth in robot.truths[-40:]]
        return max(pans) - min(pans) <= 0.01 and joint(robot, "head_tilt") < -0.15

    wait_for(rests_on_the_face, "the head to rest on the face")

    robot.call(SetBool, "sim/set_person", data=False)
    wait_for(lambda: len(impulses(model)) > 1, "a goodbye")
    wait_for(lambda: abs(joint(robot, "head_tilt")) < 0.07, "the head to recentre")
    assert impulses(model) == [
        "Someone has just come into view",
        "The person who was with you has gone",
    ]
    assert not changes and robot.truth()["refused_trajectories"] == 0


def test_sway_is_no_scene_change_yields_to_others_and_stops_with_a_pause(robot):
    changes = robot.listen(Float32, "perception/scene_change")
    robot.start_sim({"person": False}, sway={"yield_seconds": 0.5})
    commands = robot.listen(JointTrajectory, HEAD)
    wait_for_more(commands, 25, "sway")
    pans = [command.points[-1].positions[0] for command in commands]
    assert max(map(abs, pans)) <= math.radians(5.1) and len(set(pans)) > 3 and not changes

    def stays_silent(seconds):
        wait_for_more(robot.truths, 10)
        count = len(commands)
        wait_for_more(robot.truths, 20 * seconds)
        return len(commands) == count

    # It stands still for its first five seconds, so only its message shows that it is running.
    here = [joint(robot, "head_pan"), joint(robot, "head_tilt")]
    points = [
        JointTrajectoryPoint(positions=positions, time_from_start=Duration(sec=sec))
        for positions, sec in [(here, 5), ([0.6, 0.0], 6)]
    ]
    other = robot.probe.create_publisher(JointTrajectory, HEAD, 1)
    wait_for(lambda: other.get_subscription_count() == 3, "the controller")
    # Sent twice, since a step of sway that is already on its way would replace the first.
    for _ in range(2):
        wait_for_more(robot.truths, 4)
        other.publish(JointTrajectory(joint_names=["head_pan", "head_tilt"], points=points))
    assert stays_silent(2)
    wait_for_more(commands, 6, "sway to resume")
    assert joint(robot, "head_pan") == pytest.approx(0.6, abs=math.radians(5.5))

    status_topic = "head_controller/follow_joint_trajectory/_action/status"
    status = robot.probe.create_publisher(GoalStatusArray, status_topic, LATCHED)
    wait_for(status.get_subscription_count, "motion")
    status.publish(GoalStatusArray(status_list=[GoalStatus(status=GoalStatus.STATUS_EXECUTING)]))
    assert stays_silent(2)
    status.publish(GoalStatusArray(status_list=[GoalStatus(status=GoalStatus.STATUS_SUCCEEDED)]))
    wait_for_more(commands, 1, "sway to resume")

    robot.pause()
    assert stays_silent(2)


def test_left_alone_it_acts_by_its_drives_until_it_is_paused_for_good(robot, model, start):
    states = robot.listen(DriveState, "drives/state")
    brain = robot.listen(BrainState, "brain/state")
    start()
    robot.add(drives=EAGER | {"mood_threshold": 0.0, "curiosity": {"per_minute": 0.0}})
    wait_for(lambda: impulses(model), "an impulse")
    assert impulses(model) == ["You would like company"]
    assert "curiosity 0.3, boredom 0" in model.requests[0].text
    assert states[-1].boredom > states[0].boredom

    robot.pause()
    robot.restart("brain", signal.SIGINT)
    assert robot.send().success
    wait_for_more(brain, 3)
    wait_for_more(states, 2)
    assert brain[-1].paused and states[-1].idle_seconds == 0
    robot.pause(False)
    wait_for(lambda: states[-1].idle_seconds, "the countdown")


def test_with_idle_mode_off_a_given_task_is_finished_and_may_drive(robot, model, start_on):
    base = start_on(Base(robot))
    robot.add(drives={"idle": {"enabled": False}, "loop_seconds": 0.2})
    model.will(
        '<goal state="active">Go 10 cm.</goal><speak>Soon.</speak>',
        script("Movement.drive(10); try { Skills.save('a', 'b', '') } catch (e) { print(e) }"),
        '<goal state="done"/><speak>There.</speak>',
    )
    robot.send()
    wait_for(lambda: "There." in robot.texts(Activity.SPEECH), "the goal to be met")
    assert impulses(model) == ["You stopped with your goal still open", "Your goal is still open"]
    assert base.x > 0.08 and "only when a person asks" in model.requests[-1].text


def test_a_change_in_the_room_is_looked_into(robot, model, start):
    robot.camera((90, 90, 90), size=(160, 120))
    start(perception={})
    states = robot.listen(DriveState, "drives/state")
    robot.add(drives=PATIENT)
    wait_for(lambda: states and states[-1].idle_seconds, "drives")
    robot.frame.data = bytes(robot.frame.data[:40_000]).ljust(160 * 120 * 3, b"\xff")
    wait_for(lambda: impulses(model), "a reaction")
    assert impulses(model) == ["Something in front of you has changed"]
    wait_for(lambda: states[-1].curiosity > 0.5, "curiosity")


def test_another_detector_feeds_presence(robot, stand_in):
    presence = robot.listen(Presence, "perception/presence")
    robot.env |= stand_in
    robot.add(perception={"presence": {"topic": "faces/tracked", "decay_seconds": 1}})
    wait_for(lambda: presence, "perception")
    assert not presence[-1].present
    command = [sys.executable, Path(__file__).parents[1] / "servers.py", robot.namespace]
    robot.nodes["tracker"] = Process(command, robot.folder / "tracker.log", stand_in)
    wait_for(lambda: presence[-1].present, "a person")
    robot.nodes["tracker"].stop()
    wait_for(lambda: not presence[-1].present, "nobody")


def test_a_verdict_that_is_sent_once_stands(robot):
    presence = robot.listen(Presence, "perception/presence")
    verdicts = robot.probe.create_publisher(Bool, "occupied", LATCHED)
    verdicts.publish(Bool(data=True))
    robot.add(perception={"presence": {"topic": "occupied", "decay_seconds": 1}})
    wait_for(lambda: presence and presence[-1].present, "a person")
    wait_for_more(presence, 4)
    assert presence[-1].present
    verdicts.publish(Bool(data=False))
    wait_for(lambda: not presence[-1].present, "nobody")
