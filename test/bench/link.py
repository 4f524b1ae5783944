"""brain and console on one host and the rest on another: two network namespaces."""

import contextlib
import ctypes
import json
import os
import shutil
import subprocess
import sys
import time

from autonomous_ai.srv import Send
from PIL import Image

from harness import Base, isolate, wait_for_more
from processes import wait_for
from scripted_model import ScriptedModel

from .common import PHOTO, fresh_robot, report
from .requests_and_stops import FOR_EVER, first_command

ADDRESSES = {"robot": "10.213.0.1", "workstation": "10.213.0.2"}


def ip(*arguments):
    return subprocess.run(["ip", *arguments], check=True, capture_output=True).stdout


def measure_link():
    if os.geteuid() != 0 or not shutil.which("ip"):
        return print("Skipped: it needs root and iproute2.")
    robot, workstation = spaces = [f"{host}{os.getpid()}" for host in ADDRESSES]
    with contextlib.ExitStack() as stack:
        for space in spaces:
            ip("netns", "add", space)
            stack.callback(ip, "netns", "delete", space)
        ip("-n", robot, "link", "add", "wire", "type", "veth", "peer", "wire", "netns", workstation)
        for space, address in zip(spaces, ADDRESSES.values(), strict=True):
            ip("-n", space, "address", "add", f"{address}/30", "dev", "wire")
            for device in ("lo", "wire"):
                ip("-n", space, "link", "set", device, "up")
        # DDS uses only the interfaces that are running as it starts.
        wait_for(
            lambda: all(b"state UP" in ip("-n", space, "link") for space in spaces), "the link"
        )
        subprocess.run(
            ["ip", "netns", "exec", robot, sys.executable, "-m", __name__, *spaces], check=True
        )


@contextlib.contextmanager
def inside(space):
    """The sockets and processes that this thread makes meanwhile are in that namespace."""
    setns = ctypes.CDLL(None).setns
    with open("/proc/thread-self/ns/net") as home, open(f"/run/netns/{space}") as away:
        assert setns(away.fileno(), 0) == 0
        yield
        assert setns(home.fileno(), 0) == 0


def bytes_on_the_wire():
    counts = json.loads(ip("-j", "-s", "link", "show", "wire"))[0]["stats64"]
    return counts["rx"]["bytes"] + counts["tx"]["bytes"]


def run(robot, workstation):
    base = Base(robot)
    robot.camera(size=(640, 480), rate=15)
    robot.frame.data = Image.open(PHOTO).convert("RGB").resize((640, 480)).tobytes()
    robot.compose()
    robot.add(motion=None, drives={"idle": {"enabled": False}})
    robot.model.close()
    with inside(workstation):
        robot.model = ScriptedModel()
        robot.add(brain={"model": {"base_url": robot.model.url}})
    robot.wait_until_it_can_move()

    before, began = bytes_on_the_wire(), time.monotonic()
    for _ in range(10):
        assert robot.send().success and robot.model.requests[-1].picture
        time.sleep(1)
    rate = (bytes_on_the_wire() - before) / (time.monotonic() - began)
    print(f"With a request a second, {rate / 1e3:.0f} kB/s cross the link")
    print(f"The camera makes {len(robot.frame.data) * 15 / 1e3:.0f} kB/s")

    stops = []
    for outage in (0.5, 1, 2, 5, 25):
        robot.begin_script(FOR_EVER)
        base.wait_until_moving()
        commands, cut = len(base.commands), time.monotonic()
        # At the far end, as when a cable is pulled there.
        ip("-n", workstation, "link", "set", "wire", "down")
        stops.append(first_command(base, commands, False) - cut)
        time.sleep(outage)
        commands, calls = len(base.commands), len(robot.model.requests)
        ip("-n", workstation, "link", "set", "wire", "up")
        robot.forget_clients()
        wait_for(lambda: robot.send(fail_if_busy=True).outcome == Send.Response.DONE, "brain", 90)
        wait_for_more(robot.bodies, 6)
        assert not base.has_moved_since(commands) and len(robot.model.requests) > calls
        robot.wait_until_it_can_move()
    report("From cutting the link to the first zero", stops)
    print("After each outage, of up to 25 s, no old command moved the base, and new requests did.")


if __name__ == "__main__":
    assert sys.argv[1].encode() in ip("netns", "identify"), "run scripts/bench link"
    isolate()
    # Two hosts share no memory. This mount is seen only under `ip netns exec`.
    subprocess.run(["mount", "-t", "tmpfs", "-o", "ro", "none", "/dev/shm"], check=True)
    os.environ["ROS_STATIC_PEERS"] = ";".join(ADDRESSES.values())
    with fresh_robot() as robot:
        run(robot, sys.argv[2])
