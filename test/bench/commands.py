"""Control commands."""

import json
import sys
import time
from pathlib import Path

import psutil
from test_msgs.srv import BasicTypes

from processes import Process, wait_for

from .common import cpu_seconds, report, running_robot


def measure_commands():
    with running_robot(is_composed=False) as (robot, _):
        command = [sys.executable, Path(__file__).parents[1] / "servers.py", robot.namespace, "500"]
        robot.nodes["servers"] = Process(command, robot.folder / "servers.log")
        wait_for(lambda: len(robot.catalogs[-1].commands) > 500, "the catalog", 120)
        bridge = psutil.Process(robot.nodes["skill_bridge"].popen.pid)
        time.sleep(3)
        before = cpu_seconds(bridge)
        time.sleep(10)
        print(
            f"skill_bridge, with 500 services: {(cpu_seconds(bridge) - before) / 10:.2%} of a core"
        )

        robot.nodes["servers"].stop()
        robot.nodes["servers"] = Process(command[:-1], robot.folder / "servers.log")
        wait_for(lambda: len(robot.catalogs[-1].commands) < 500, "the catalog")
        call = "ControlCommand('echo', 'basic', true)"
        wait_for(lambda: "failed" not in robot.run(call), "the server")
        sample = f"const t = Date.now(); for (let i = 0; i < 20; i++) {call}; return Date.now() - t"
        told = robot.run(f"Array.from({{length: 100}}, () => {{ {sample} }})")
        samples = json.loads(told.partition("Result: ")[2].partition("<")[0])
        # Date.now() counts whole milliseconds, so each sample of either kind is a mean of 20 calls.
        report("A call from a script", [ms / 20_000 for ms in samples])
        report("A direct call, from rclpy", list(direct_calls(robot)))


def direct_calls(robot):
    client, request = robot.client(BasicTypes, "echo/basic"), BasicTypes.Request(bool_value=True)
    for _ in range(100):
        began = time.monotonic()
        for _ in range(20):
            client.call(request)
        yield (time.monotonic() - began) / 20
