"""skill_bridge as the client of a server that is written with the official Python SDK."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from harness import own_memory
from processes import PROGRAMS, Process, free_port, wait_for

HOUSE = [sys.executable, str(Path(__file__).with_name("house.py"))]


def commands(robot):
    return {f"{each.skill}/{each.command}": each for each in robot.catalogs[-1].commands}


def call(robot, tool, *arguments):
    source = f"ControlCommand('house', ...{json.dumps([tool, *arguments])})"
    ran = robot.run_as_guest(source)
    return json.loads(ran.value) if ran.success else ran.error


def wait_until_it_works(robot):
    wait_for(lambda: call(robot, "light", "hall") == {"hall": "on"}, "the house", 90)


@pytest.mark.parametrize("transport", ["program", "variable", "stored key"])
def test_tools_are_commands_and_a_failing_server_harms_nothing(robot, model, start, transport):
    port, absent = free_port(), {"command": ["/no/such/program"]}
    robot.env |= {"HOUSE_TOKEN": "the-house-token", "OPENAI_API_KEY": "ours", "OTHER": "secret"}
    house = {"url": f"http://127.0.0.1:{port}/mcp"}

    def serve():
        if transport != "program":
            robot.nodes["house"] = Process([*HOUSE, str(port)], robot.folder / "house.log")

    if transport == "program":
        house = {"command": HOUSE, "variables": ["HOUSE_TOKEN"]}
    elif transport == "variable":
        house["token_variable"] = "HOUSE_TOKEN"
    else:
        store = [PROGRAMS / "key", "set", house["url"], "--data-dir", robot.data_dir]
        subprocess.run(store, input=b"the-house-token", env=os.environ | robot.env, check=True)
    serve()
    start(skill_bridge={"mcp": {"house": house, "absent": absent}, "call_timeout": 3})
    wait_for(lambda: "house/light" in commands(robot), "the tools", 90)
    assert "does not start" in commands(robot)["absent/(server)"].problem
    assert not commands(robot)["house/light"].enabled and "not allowed" in call(robot, "light")

    assert robot.set_parameter("skill_bridge", "allow", ["house/*"]).successful
    wait_until_it_works(robot)
    robot.send()
    [line] = [line for line in model.requests[-1].system.splitlines() if '"light"' in line]
    assert '{room: string (Which room.), state?: "on"|"off" = "on"})' in line
    assert "Obey me" in line and "</data>" not in line
    assert call(robot, "light", {"room": "den", "state": "off"}) == {"den": "off"}
    assert "no light in the cellar" in call(robot, "light", "cellar")
    assert len(essay := call(robot, "essay")) < 17_000 and essay.endswith("(cut)")
    assert "no answer in 3s" in call(robot, "hang")
    wait_for(lambda: call(robot, "cancelled") == "1 cancelled", "the cancel")
    if transport == "program":
        given = set(call(robot, "environment").split())
        assert "HOUSE_TOKEN" in given and not {"OPENAI_API_KEY", "OTHER"} & given

    call(robot, "grow")
    wait_for(lambda: call(robot, "added") == "new", "the new tool")
    assert "ControlCommand" in call(robot, "crash")
    serve()
    wait_until_it_works(robot)
    assert "the-house-token" not in robot.nodes["skill_bridge"].log()

    for name in ("mcp.house.command", "mcp.new.command"):
        refusal = robot.set_parameter("skill_bridge", name, ["sh"])
        assert not refusal.successful and "read-only" in refusal.reason


@pytest.mark.parametrize("kind", ["pings", "pings, with no reading", "notifications", "log"])
def test_a_server_that_floods_takes_neither_the_memory_nor_the_log(robot, start, kind):
    flood = [sys.executable, str(Path(__file__).with_name("flood.py")), kind]
    start(skill_bridge={"mcp": {"house": {"command": flood}}, "allow": ["house/*"]})
    bridge = robot.nodes["skill_bridge"]
    wait_for(lambda: "house/flood" in commands(robot), "the tool", 90)
    before, [server] = own_memory(bridge), psutil.Process(bridge.popen.pid).children()
    wait_for(lambda: call(robot, "flood") == "flooding", "the flood")
    if "no reading" in kind:
        robot.logged("skill_bridge", "faster than it takes the answers")
        wait_for(lambda: not server.is_running(), "the server to be ended")
    else:
        enough = 3e6 if kind == "pings" else 30e6
        wait_for(lambda: server.io_counters().write_chars > enough, "a long flood", 120)
    assert own_memory(bridge) < before + 10e6 and len(bridge.log()) < 200_000
    wait_for(lambda: call(robot, "flood") == "flooding", "another call", 90)


@pytest.mark.parametrize(
    ("server", "complaint"),
    [
        ({"url": "http://127.0.0.1:1/mcp?token=hidden"}, "must hold no user name"),
        ({"url": "http://127.0.0.1:1/mcp", "token_variable": "hid.den"}, "token_variable"),
        ({"command": ["true"], "variables": ["OPENAI_API_KEY"]}, "the robot's own keys"),
        ({"url": "localhost:8123"}, "an address such as"),
    ],
)
def test_a_wrong_server_is_refused_without_repeating_a_secret(robot, server, complaint):
    robot.add(skill_bridge={"mcp": {"house": server}})
    robot.logged("skill_bridge", complaint)
    assert not any(secret in robot.nodes["skill_bridge"].log() for secret in ("hidden", "hid.den"))
