"""Other programs' requests, triggers, zones, forgetting and the trace."""

import contextlib
import json
import subprocess
import sys
import threading
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from autonomous_ai.msg import Activity, Spending
from autonomous_ai.srv import ForgetPerson, Operate, ResetMemory, SendFrom
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import String

from harness import LATCHED, Base, script, wait_for_more
from processes import wait_for


def stored(robot):
    def read():
        # brain may rename a temporary file between the listing and the reading.
        with contextlib.suppress(FileNotFoundError):
            return [file.read_bytes() for file in robot.data_dir.rglob("*") if file.is_file()]

    return b"".join(wait_for(read, "the data folder"))


def test_a_program_is_named_served_alone_and_told_of_failed_scripts(robot, model, start):
    start()
    gate = threading.Event()
    model.will([gate, "<speak>One.</speak>"], script("let a;\nnothing()"), "<speak>Two.</speak>")
    first = robot.ask("first")
    wait_for(lambda: model.requests, "the first call")
    program = robot.begin(SendFrom, "brain/send_from", text="Dock.", source="dock_manager")
    wait_for_more(robot.bodies, 2)
    visitor = robot.ask("Where is the lift?")
    wait_for_more(robot.bodies, 2)
    gate.set()
    answers = [robot.result(each) for each in (first, program, visitor)]
    assert [answer.reply for answer in answers] == ["One.", "Two.", "Done."]
    assert "dock_manager" in model.requests[1].text and "lift" not in model.requests[1].text
    [error] = answers[1].script_errors
    assert "nothing is not defined (line 2)" in error
    assert "(line 3)" in robot.run("1;\n\nMovement.drive(5)")


def test_the_python_example_interrupts_a_script(robot, model, start, request):
    start()
    visitor = robot.begin_script("sleep(100000)")
    wait_for(lambda: robot.texts(Activity.SCRIPT), "the script")
    example = [sys.executable, request.config.rootpath / "examples/send_request.py", "Dock."]
    example += ["--ros-args", "-r", f"__ns:={robot.namespace}"]
    assert subprocess.check_output(example, text=True, timeout=60) == "Done.\n"
    assert robot.result(visitor).outcome == SendFrom.Response.CANCELLED


def test_variables_are_published_and_a_trigger_fires_again_once_it_has_cleared(robot, model, start):
    variables = robot.listen(String, "brain/variables", LATCHED)
    start({"triggers": {"hot": {"when": "heat > 30", "send": "Say that it is hot."}}})
    for heat, calls in [(20, 0), (31, 1), (35, 1), (20, 1), (40, 2)]:
        robot.run_as_guest(f"setVar('heat', {heat})")
        wait_for(lambda h=heat: json.loads(variables[-1].data).get("heat") == h, "the variable")
        wait_for(lambda c=calls: len(model.requests) == c, "the trigger")
        wait_for_more(robot.bodies, 2)
        assert len(model.requests) == calls
    assert "Say that it is hot." in model.requests[-1].text


def test_a_trigger_and_scripts_keep_the_zones_time(robot, model, start):
    robot.env["TZ"] = "Asia/Kolkata"
    start()
    assert "Result: -330" in robot.run("new Date().getTimezoneOffset()")
    soon = datetime.now(ZoneInfo("Asia/Kolkata")) + timedelta(seconds=8)
    changes = {"triggers.t.at": f"{soon:%H:%M:%S}", "triggers.t.send": "Ring the bell."}
    robot.call(
        Operate,
        "_internal/brain/request",
        name="SetParameters",
        json=json.dumps({"changes": changes}),
    )
    wait_for(lambda: "Ring the bell." in model.requests[-1].text, "the time to come")


def test_nav2s_mask_closes_the_floor(robot, start):
    base = Base(robot)
    start(motion={"keep_out": {"mask_topic": "mask", "frame": "base_link"}})
    wait_for(lambda: "mask" in robot.run("Movement.drive(10)"), "a refusal")
    mask = OccupancyGrid(data=[100] * 20)
    mask.header.frame_id = "base_link"
    mask.info.resolution, mask.info.width, mask.info.height = 0.1, 2, 10
    mask.info.origin.position.x, mask.info.origin.position.y = 0.3, -0.5
    robot.probe.create_publisher(OccupancyGrid, "mask", LATCHED).publish(mask)
    robot.wait_until_it_can_move("Movement.drive(-5)")
    assert "keep-out zone" in robot.run("Movement.drive(50)") and base.x < 0


def test_one_person_is_forgotten_and_a_note_is_replaced(robot, model, start):
    start({"trace": {"max_mib": 1}})
    robot.send("I am Zebedee.")
    model.will('<memory person="Zebedee">Has the number 1234567.</memory>')
    robot.send("Call me on 1234567.")
    assert robot.call(ForgetPerson, "brain/forget_person", name="zebedee").success
    model.will("<memory>The key is red.</memory>", '<memory replaces="key is">It is blue.</memory>')
    for _ in range(3):
        robot.send()
    assert b"1234567" not in stored(robot) + model.requests[-1].raw
    assert "It is blue." in model.requests[-1].text and "is red" not in model.requests[-1].text


def test_history_expires(robot, model, start):
    start({"memory": {"expire_days": 2 / 86400}})
    robot.send("xylophone")
    wait_for(lambda: b"xylophone" not in stored(robot), "the history to expire")


def test_the_trace_keeps_each_call_within_its_room_and_usage_has_a_price(robot, model, start):
    spendings = robot.listen(Spending, "brain/spending", LATCHED)
    robot.camera()
    start({"trace": {"max_mib": 1}, "prices": {"input": 1000, "output": 5000}}, perception={})
    model.will(script("print('one'); 2"))
    answer = robot.call(SendFrom, "brain/send_from", text="Count.", source="test")
    [file] = robot.data_dir.glob(f"trace/{answer.request_id}-*.json")
    call = json.loads(file.read_text())
    assert call["system"] == model.requests[0].system and "Count." in call["message"]
    assert call["scripts"][0]["output"] == "one\nResult: 2\n" and file.with_suffix(".jpg").exists()
    day = wait_for(lambda: spendings and spendings[-1].day.output and spendings[-1].day, "usage")
    assert (day.input, day.cached, day.output, day.cost) == (100, 0, 10, pytest.approx(0.15))

    for _ in range(14):
        robot.send("word " * 3000)
    assert 0 < sum(each.stat().st_size for each in file.parent.iterdir()) <= 1 << 20
    assert not file.exists()
    assert robot.call(ResetMemory, "brain/reset_memory").success
    assert not list(file.parent.iterdir())
