"""What DDS carries our messages on, and that a process comes back from any death."""

import signal
from pathlib import Path

import psutil
import pytest
from autonomous_ai.srv import Send

from harness import Base, wait_for_more
from processes import wait_for

MULTICAST_GROUP = "0100FFEF"  # 239.255.0.1, as /proc writes it


def has_shared_memory(process):
    mapped = psutil.Process(process.popen.pid).memory_maps()
    return any("/dev/shm/fast" in each.path for each in mapped)


@pytest.mark.parametrize("node", ["brain", "motion", "perception"])
def test_a_process_that_hung_and_was_killed_comes_back(robot, start, node):
    robot.compose()
    base = Base(robot)
    robot.camera(size=(320, 240))
    start(motion={"odometry": {"timeout": 5}}, perception={})
    assert not any(map(has_shared_memory, robot.nodes.values()))
    robot.nodes[node].popen.send_signal(signal.SIGSTOP)
    wait_for_more(robot.listen(type(robot.frame), "image_raw"), 100, "five seconds of frames")
    robot.restart(node)
    robot.wait_until_it_can_move()
    wait_for(lambda: robot.send().success and robot.model.requests[-1].picture, "a picture")
    assert "failed" not in robot.run("Movement.drive(10)") and base.x > 0.05


@pytest.mark.private
@pytest.mark.parametrize(
    ("given", "is_confined"),
    [
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}, False),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, True),
        ({"ROS_LOCALHOST_ONLY": "1"}, True),
    ],
    ids=["subnet", "localhost", "localhost_only"],
)
def test_it_listens_as_widely_as_ros_would_and_without_shared_memory(robot, given, is_confined):
    def listeners():
        return int(Path("/proc/net/igmp").read_text().split(MULTICAST_GROUP)[1].split()[0])

    probes = listeners()
    robot.env |= given
    robot.start(motion=None, perception=None)
    assert (listeners() == probes) == is_confined
    assert not any(map(has_shared_memory, robot.nodes.values()))


def test_a_request_that_was_sent_before_a_stop_is_not_carried_out_after_it(robot, model, start):
    start()
    sends, _ = robot.client(Send, "brain/send"), robot.trigger("brain/cancel")
    assert robot.send().success
    # brain takes one request of each service in turn, so the cancel overtakes most of these.
    robot.nodes["brain"].popen.send_signal(signal.SIGSTOP)
    asked = [sends.call_async(Send.Request(text="go")) for _ in range(20)]
    cancel = robot.begin(robot.clients["brain/cancel"].srv_type, "brain/cancel")
    robot.nodes["brain"].popen.send_signal(signal.SIGCONT)
    assert robot.result(cancel).success
    assert {robot.result(each).outcome for each in asked[10:]} == {Send.Response.CANCELLED}
    assert robot.send().success
