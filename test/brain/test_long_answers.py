"""However much a model's server sends, it takes little memory."""

import base64
import json
import re
from pathlib import Path

import pytest
from autonomous_ai.srv import ListModels, Operate

from scripted_model import Handler, Raw, event

HUGE = "word " * 10_000_000


def peak_memory(process):
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024


def test_a_transcript(robot, model, start):
    start()
    robot.add(voice={"transcriber": {"base_url": model.url}})
    recording = json.dumps({"samples": base64.b64encode(bytes(32000)).decode()})

    def transcribe():
        return str(
            robot.call(Operate, "_internal/voice/request", name="Transcribe", json=recording)
        )

    assert "hello" in transcribe()
    before, model.transcript = peak_memory(robot.nodes["voice"]), HUGE
    assert "longer than 64 KiB" in transcribe()
    assert peak_memory(robot.nodes["voice"]) < before + 20e6


@pytest.mark.parametrize("kind", ["error", "event", "refusal", "list"])
def test_an_answer_to_brain(robot, model, start, monkeypatch, kind):
    start()
    assert robot.send().success
    before = peak_memory(robot.nodes["brain"])
    if kind == "list":
        page = Raw(200, {"data": [{"id": "a"}] * 2_000_000})
        monkeypatch.setattr(Handler, "do_GET", lambda handler: handler.send_raw(page))
        error, expected = robot.call(ListModels, "brain/list_models").error, "longer than"
    else:
        refusal = event({"choices": [{"delta": {"refusal": HUGE[:100_000]}}]}).encode()
        model.otherwise, expected = {
            "error": (Raw(401, {"error": {"message": HUGE}}), "Check the API key"),
            "event": ([HUGE], "length limit"),
            "refusal": ([refusal] * 500, "The model refused"),
        }[kind]
        error = robot.send().error
    assert expected in error and len(error) < 1000
    assert peak_memory(robot.nodes["brain"]) < before + 20e6
