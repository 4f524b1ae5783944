"""ros2 run autonomous_ai stop."""

import time

import pytest
from autonomous_ai.srv import Operate

from harness import Base, lose_packets, wait_for_more
from processes import PROGRAMS, Process, wait_for

NO_BASE = {"base": {"cmd_vel_topic": ""}}


def begin(robot, *arguments):
    command = [PROGRAMS / "stop", "--namespace", robot.namespace, *arguments]
    return Process(command, robot.folder / f"stop{time.monotonic_ns()}.log", robot.env)


def finish(tool):
    """Whether it succeeded, and what it said."""
    wait_for(tool.ending, "the tool to end", 60)
    return tool.stop() == 0, tool.log()


def test_it_stops_a_driving_robot_until_it_is_released(robot, base):
    assert finish(begin(robot, "--release"))[1].endswith("The emergency stop is not on.\n")
    driving = robot.begin_script("Movement.forward(); sleep(100000)")
    base.wait_until_moving()
    is_done, said = finish(begin(robot))
    assert is_done and "Stopped." in said, said
    base.wait_until_stopped()
    assert not robot.result(driving).success
    assert "emergency stop" in robot.run_as_guest("Movement.drive(5)").error

    is_done, said = finish(begin(robot, "--release"))
    assert is_done and "Released." in said, said
    wait_for(lambda: not robot.bodies[-1].estopped, "the release")


def test_it_says_that_it_is_still_trying_and_stops_a_robot_that_comes_late(robot):
    tool = begin(robot)
    wait_for(lambda: "Still trying" in tool.log(), "the warning")
    robot.add(motion=NO_BASE)
    assert finish(tool)[0]
    wait_for(lambda: robot.bodies and robot.bodies[-1].estopped, "the stop")


def test_with_no_answer_it_gives_up_and_fails(robot):
    stop, release = begin(robot), begin(robot, "--release")
    for tool, words in [(release, "nothing was released"), (stop, "own stop button")]:
        is_done, said = finish(tool)
        assert not is_done and words in said and robot.namespace in said, said


def test_a_release_that_is_held_up_does_not_undo_a_newer_stop(robot):
    robot.add(motion=NO_BASE)
    wait_for(lambda: robot.bodies, "motion")
    assert robot.trigger("motion/estop").success
    # This service stands for a slow link: it takes the release, which the test passes on later.
    held = []
    robot.probe.create_service(
        Operate, "slow_link", lambda request, answer: held.append(request) or answer
    )
    finish(begin(robot, "--release", "--ros-args", "-r", "_internal/motion/request:=slow_link"))
    [release] = held

    def arrive():
        fields = {"name": release.name, "json": release.json}
        return robot.call(Operate, "_internal/motion/request", **fields)

    assert robot.trigger("motion/estop").success
    assert "Another stop" in arrive().json
    wait_for_more(robot.bodies, 2)
    assert robot.bodies[-1].estopped


@pytest.mark.private
def test_it_gets_through_a_link_that_loses_packets(robot):
    robot.compose()
    Base(robot)
    robot.add(motion=None)
    wait_for(lambda: robot.bodies, "motion")
    latch = robot.data_dir / "estop"
    for _ in range(3):
        lose_packets(20)
        is_done, said = finish(begin(robot))
        assert is_done, said
        wait_for(latch.exists, "the stop's file")
        lose_packets(0)
        wait_for(lambda: finish(begin(robot, "--release")) and not latch.exists(), "the release")
