"""Questions to whoever is there, and notices to a real ntfy server."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import urllib.request
from datetime import UTC, datetime, timedelta

import pytest
from autonomous_ai.msg import Activity
from autonomous_ai.srv import ResetMemory, RunScript
from std_msgs.msg import String

from harness import stored
from processes import PROGRAMS, free_port, wait_for

TOKEN = "tk_" + "a" * 29
HASH = "$2a$10$" + "." * 53  # No password has it.
AWKWARD = 'Zoë said: "a&b=c #1 %41"\r\nX-Priority: 5 {{.x}} <b>你好'


class Ntfy:
    """It lets in only who has the token."""

    def __init__(self, folder):
        self.folder, self.address, self.process = folder, f"127.0.0.1:{free_port()}", None
        self.origin = f"http://{self.address}"

    def start(self, takes_pictures=True):
        settings = {
            "LISTEN_HTTP": self.address,
            "BASE_URL": self.origin,
            "CACHE_FILE": self.folder / "ntfy-cache.db",
            "AUTH_FILE": self.folder / "ntfy-users.db",
            "AUTH_DEFAULT_ACCESS": "deny-all",
            "AUTH_USERS": f"owner:{HASH}:admin",
            "AUTH_TOKENS": f"owner:{TOKEN}",
            "ATTACHMENT_CACHE_DIR": self.folder / "ntfy-pictures" if takes_pictures else "",
            "VISITOR_REQUEST_LIMIT_EXEMPT_HOSTS": "127.0.0.1",
        }
        env = os.environ | {f"NTFY_{name}": str(value) for name, value in settings.items()}
        self.process = subprocess.Popen(["ntfy", "serve"], env=env)
        wait_for(lambda: self.get(f"{self.origin}/v1/health"), "ntfy")

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def get(self, url):
        request = urllib.request.Request(url, headers={"Authorization": f"Bearer {TOKEN}"})
        with contextlib.suppress(OSError), urllib.request.urlopen(request, timeout=10) as answer:
            return answer.read()

    def notices(self):
        return list(map(json.loads, self.get(f"{self.origin}/robo/json?poll=1").splitlines()))

    def texts(self):
        return [notice["message"] for notice in self.notices()]


@pytest.fixture
def ntfy(robot, tmp_path):
    if not shutil.which("ntfy"):
        pytest.skip("ntfy is not installed")
    server = Ntfy(tmp_path)
    robot.configure(brain={"notify": {"url": f"{server.origin}/robo/"}})
    yield server
    server.stop()


def store_token(robot, ntfy):
    command = [PROGRAMS / "key", "set", ntfy.origin, "--data-dir", robot.data_dir]
    subprocess.run(command, input=TOKEN, text=True, env=os.environ | robot.env, check=True)


def notify(robot, text, options="{}"):
    done = robot.run_as_guest(f"Notify.send({json.dumps(text)}, {options})")
    assert done.success, done.error
    return json.loads(done.value)


def test_a_script_gets_the_answer_to_its_question_with_no_model_call(robot, model, start):
    start()
    asking = robot.begin(RunScript, "brain/run_script", source="Audio.ask('Are you well?', 200)")
    wait_for(lambda: "Are you well?" in robot.texts(Activity.SPEECH), "the question")
    assert robot.send("Yes, thank you.").success
    assert json.loads(robot.result(asking).value) == "Yes, thank you."
    assert robot.run_as_guest("Audio.ask('Hello?', 1)").value == "null" and not model.requests


def test_a_notice_arrives_once_as_it_was_written_with_its_picture(robot, ntfy):
    ntfy.start()
    store_token(robot, ntfy)
    robot.camera()
    published = robot.listen(String, "brain/notices")
    robot.start(perception=None, brain=None)
    wait_for(lambda: robot.camera_problems and not robot.camera_problems[-1].data, "the camera")
    texts = [AWKWARD, f"Look. {AWKWARD}"]
    for _ in range(2):
        notify(robot, texts[0])
        notify(robot, texts[1], "{picture: true}")
    wait_for(lambda: notify(robot, texts[1]), "the server to take it")
    plain, shown = ntfy.notices()
    assert ntfy.texts() == texts and plain["title"] == "Robo" and "priority" not in plain
    assert ntfy.get(shown["attachment"]["url"]).startswith(b"\xff\xd8")
    wait_for(lambda: [each.data for each in published] == texts, "the topic")
    assert not robot.set_parameter("brain", "notify.url", "http://127.0.0.1:1/other").successful

    ntfy.stop()
    ntfy.start(takes_pictures=False)
    notify(robot, "No picture.", "{picture: true}")
    wait_for(lambda: ntfy.texts()[-1] == "No picture.", "the text alone")


def test_notices_wait_through_an_outage_a_power_cut_and_a_missing_token(robot, ntfy, start):
    start()
    assert notify(robot, "The xylophone is erased.") is False
    assert robot.call(ResetMemory, "brain/reset_memory").success
    assert b"xylophone" not in stored(robot.data_dir)

    robot.run_as_guest("Schedule.after(0, () => { throw 'Oh dear.' })")
    wait_for(lambda: b"has failed" in (robot.data_dir / "notices.json").read_bytes(), "the disk")
    ntfy.start()
    robot.restart("brain")
    robot.logged("brain", f"key set {ntfy.origin}")
    assert "/robo" not in robot.nodes["brain"].log() and not ntfy.notices()
    store_token(robot, ntfy)
    [text] = wait_for(ntfy.texts, "the notice", 120)
    assert "has failed" in text and "Oh dear." in text


def test_a_trigger_that_came_while_the_robot_was_off_is_done_when_it_starts(robot, model, start):
    file, then = robot.data_dir / "triggers.json", datetime.now(UTC) - timedelta(minutes=20)
    then, robot.env["TZ"] = then.replace(second=0), "UTC"
    start({"triggers": {"tea": {"at": f"{then:%H:%M}", "send": "Tea.", "catch_up_seconds": 3600}}})
    wait_for(file.exists, "the disk")
    assert not model.requests
    robot.nodes["brain"].stop(signal.SIGKILL)
    standing = json.loads(file.read_text())["tea"]
    file.write_text(json.dumps({"tea": standing | {"due": int(then.timestamp())}}))
    robot.restart("brain")
    wait_for(lambda: model.requests, "the trigger")
    assert "minutes ago, so you are late. Tea." in model.requests[0].text
