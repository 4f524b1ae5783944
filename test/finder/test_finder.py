"""The finder's program: the real model on photographs, its process, and its downloads."""

import hashlib
import json
import os
import re
import shutil
import signal
import struct
import subprocess
import threading
from argparse import Namespace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import distribution
from pathlib import Path

import psutil
import pytest
from PIL import Image

from evaluation import photos
from processes import PROGRAMS, wait_for

FINDER = PROGRAMS / "finder"
MODEL = Path(os.environ["AUTONOMOUS_AI_CACHE"], "finders/google--owlvit-base-patch32")
PHOTOS = Path(distribution("scikit-image").locate_file("skimage/data"))
COFFEE, CAT, ASTRONAUT = (PHOTOS / f"{name}.png" for name in ("coffee", "chelsea", "astronaut"))
WEIGHTS = "model.safetensors"
TOKEN = "not-a-real-token"


def finder(*arguments, env=None):
    return subprocess.run(
        [FINDER, *arguments], env=env, capture_output=True, text=True, timeout=600
    )


def find(*arguments, env=None):
    ended = finder("find", *arguments, env=env)
    assert ended.returncode == 0, ended.stderr
    return [json.loads(line) for line in ended.stdout.splitlines()]


def refusal(ended):
    assert ended.returncode == 1 and "panicked" not in ended.stderr, ended.stderr
    return ended.stderr


def test_it_finds_what_is_there_and_nothing_else():
    coffee, cat, astronaut = find("cup, spoon, cat, chair, laptop", COFFEE, CAT, ASTRONAUT)
    for answer, there in [(coffee, {"cup", "spoon"}), (cat, {"cat"}), (astronaut, set())]:
        assert {name for name, found in answer["things"].items() if found} == there
    assert [len(answer["people"]) for answer in (coffee, cat, astronaut)] == [0, 0, 1]
    # As PyTorch gives them.
    assert coffee["things"]["cup"][0]["box"] == pytest.approx(
        [0.292, 0.062, 0.702, 0.617], abs=0.005
    )
    assert coffee["things"]["spoon"][0]["box"] == pytest.approx(
        [0.414, 0.159, 0.697, 0.82], abs=0.005
    )


def test_words_may_be_as_people_say_them():
    alike = ["cup", "My CUPS!", "the cup on the table"]
    (answer,) = find(",".join([*alike, "杯子", "cup " * 5000 + "x", "x" * 5000]), COFFEE)
    assert answer["things"]["cup"]
    assert all(answer["things"][words] == answer["things"]["cup"] for words in alike)
    assert "Say what to find" in refusal(finder("find", " ", COFFEE))


def test_a_blank_picture_of_any_shape_shows_nothing(tmp_path):
    Image.new("L", (1, 1)).save(tmp_path / "dot.png")
    Image.new("RGB", (4000, 30), "white").save(tmp_path / "strip.jpg")
    for answer in find("cup", tmp_path / "dot.png", tmp_path / "strip.jpg"):
        assert not answer["things"]["cup"] and not answer["people"]
    assert "Cannot read" in refusal(finder("find", "cup", __file__))


def test_photographs_are_scored_by_their_labels(tmp_path, capsys):
    (tmp_path / "classes.txt").write_text("person\ncup\nspoon\ncat\nzebra\n")
    for photo, labels in {
        COFFEE: "1 0.5 0.4 0.4 0.7\n2 0.1 0.1 0.1 0.1",  # The spoon is not there.
        CAT: "3 0.5 0.5 1 1",
        ASTRONAUT: "0 0.4 0.5 0.7 1\n0 0.95 0.5 0.1 0.5\n0 0.9 0.9 0.1 0.1",
    }.items():
        Path(shutil.copy(photo, tmp_path)).with_suffix(".txt").write_text(labels)
    photos.score(Namespace(photos=tmp_path))
    counts = re.findall(r"\d+ of \d+", capsys.readouterr().out)
    assert counts == ["2 of 3", "1 of 3", "0 of 6", "1 of 2", "0 of 2"]
    (tmp_path / "coffee.txt").write_text("9 0.5 0.5 1 1")
    with pytest.raises(photos.LabelError, match=r"coffee\.txt"):
        photos.score(Namespace(photos=tmp_path))


@pytest.fixture
def serving():
    """A process that has given the meaning of a word."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([FINDER, "serve", MODEL], **pipes) as process:
        process.stdin.write(struct.pack("<I", 4) + b"Mcup")
        process.stdin.flush()
        assert process.stdout.read(4 + 512)[:4] == struct.pack("<I", 512)
        yield process
        process.kill()


def test_it_yields_to_the_nodes_and_words_take_little_memory(serving):
    process = psutil.Process(serving.pid)
    priorities = {os.getpriority(os.PRIO_PROCESS, thread.id) for thread in process.threads()}
    assert priorities == {min(os.nice(0) + 10, 19)}
    assert process.memory_info().rss < 100e6


def test_it_ends_with_its_parent(serving):
    serving.stdin.close()
    assert serving.wait(30) == 0


def test_it_ends_when_nothing_is_asked(serving):
    assert serving.wait(180) == 0


def start_of(name, length):
    with (MODEL / name).open("rb") as file:
        return file.read(length)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (WEIGHTS, None, "has no model.safetensors"),
        (WEIGHTS, lambda: b"", "model.safetensors is damaged"),
        (WEIGHTS, lambda: b"version https://git-lfs", "not a safetensors file"),
        (WEIGHTS, lambda: start_of(WEIGHTS, 1 << 20), "cut short"),
        (WEIGHTS, lambda: struct.pack("<Q", 2) + b"{}", "has no owlvit.text_model"),
        ("config.json", lambda: b'{"model_type": "detr"}', "not an OWL-ViT"),
        ("merges.txt", lambda: b"i n\n", "merges.txt does not fit"),
    ],
)
def test_a_damaged_or_wrong_folder_is_explained(tmp_path, name, content, expected):
    for file in MODEL.iterdir():
        if file.name != name:
            (tmp_path / file.name).symlink_to(file)
    if content:
        (tmp_path / name).write_bytes(content())
    assert expected in refusal(finder("find", "cup", COFFEE, "--model", tmp_path))


class Hub(BaseHTTPRequestHandler):
    """As on Hugging Face, the weights are on another server, whose ETag is not their digest."""

    def do_HEAD(self):
        hub, name = self.server.hub, self.path.rsplit("/", 1)[1]
        content = hub.files[name]
        hub.requests.append((self.command, name, self.server, self.headers["Authorization"]))
        if self.server is hub.store:
            self.answer(hub.status, {"Content-Length": len(content), "ETag": f'"{"0" * 64}"'})
        elif name == WEIGHTS:
            headers = {
                "Location": f"http://127.0.0.1:{hub.store.server_port}/{name}",
                "X-Linked-Size": len(content),
                "X-Linked-ETag": f'"{hashlib.sha256(content).hexdigest()}"',
            }
            return self.answer(302, headers | {"Content-Length": 0})
        else:
            digest = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
            self.answer(200, {"Content-Length": len(content), "ETag": f'W/"{digest}"'})
        if self.command == "GET":
            self.wfile.write(hub.changes.get(name, bytes)(content))
            if name == WEIGHTS and hub.stalls:
                hub.has_stalled.set()
                self.rfile.read()

    do_GET = do_HEAD

    def answer(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    front, store = servers = [ThreadingHTTPServer(("127.0.0.1", 0), Hub) for _ in range(2)]
    files = {name: (MODEL / name).read_bytes() for name in ("config.json", "merges.txt")}
    hub = Namespace(front=front, store=store, status=200, changes={}, requests=[])
    hub.files, hub.stalls, hub.has_stalled = (
        files | {WEIGHTS: bytes(1 << 20)},
        False,
        threading.Event(),
    )
    hub.env = {
        "AUTONOMOUS_AI_CACHE": str(tmp_path),
        "HF_ENDPOINT": f"http://127.0.0.1:{front.server_port}/",
        "HF_TOKEN": TOKEN,
    }
    for server in servers:
        server.hub = hub
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield hub
    for server in servers:
        server.shutdown()
        server.server_close()
    # The real model is too large to leave among pytest's old folders.
    shutil.rmtree(tmp_path / "finders", ignore_errors=True)


def half(content):
    return content[: len(content) // 2]


def test_a_fetched_model_works_and_a_second_fetch_mends_only_what_is_damaged(hub, tmp_path):
    assert "finder fetch some/owl" in refusal(
        finder("find", "cup", COFFEE, "--model=some/owl", env=hub.env)
    )
    hub.files[WEIGHTS] = (MODEL / WEIGHTS).read_bytes()
    ended = finder("fetch", "some/owl", env=hub.env)
    assert ended.returncode == 0 and "100% of 613 MB" in ended.stderr, ended.stderr
    tokens = {(server, token) for *_, server, token in hub.requests}
    assert tokens == {(hub.front, f"Bearer {TOKEN}"), (hub.store, None)}

    (tmp_path / "finders/some--owl/merges.txt").write_text("damaged")
    hub.requests.clear()
    assert finder("fetch", "some/owl", env=hub.env).returncode == 0
    assert [name for method, name, *_ in hub.requests if method == "GET"] == ["merges.txt"]
    assert find("cup", COFFEE, "--model=some/owl", env=hub.env)[0]["things"]["cup"]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({"changes": {WEIGHTS: half}}, "model.safetensors: it was cut at 524288 of 1048576 bytes"),
        ({"changes": {WEIGHTS: lambda b: b"x" + b[1:]}}, "model.safetensors: it arrived damaged"),
        ({"changes": {"merges.txt": bytes.upper}}, "merges.txt: it arrived damaged"),
        ({"status": 403}, "403 Forbidden. Check the name"),
        ({"status": 503}, "Try again later"),
        ({"files": {"config.json": b'{"model_type": "bert"}'}}, "not an OWL-ViT"),
        ({}, "cannot use google/owlvit-base-patch32: model.safetensors is damaged"),
    ],
)
def test_a_failed_download_is_explained_and_leaves_nothing(hub, tmp_path, fault, expected):
    vars(hub).update(fault)
    assert expected in refusal(finder("fetch", env=hub.env))
    assert not list((tmp_path / "finders").iterdir())


def test_a_model_that_cannot_be_used_does_not_replace_an_earlier_one(hub, tmp_path):
    folder = tmp_path / "finders" / "google--owlvit-base-patch32"
    folder.mkdir(parents=True)
    for name in hub.files:
        (folder / name).write_text("earlier")
    assert "cannot use" in refusal(finder("fetch", env=hub.env))
    assert {file.name: file.read_text() for file in folder.iterdir()} == dict.fromkeys(
        hub.files, "earlier"
    )


def test_a_stalled_download_is_given_up(hub, tmp_path):
    hub.changes, hub.stalls = {WEIGHTS: half}, True
    ended = finder("fetch", env=hub.env | {"HF_HUB_DOWNLOAD_TIMEOUT": "5"})
    assert "stopped sending" in refusal(ended) and not list((tmp_path / "finders").iterdir())


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_download_leaves_nothing(hub, tmp_path, ending):
    hub.changes, hub.stalls = {WEIGHTS: half}, True
    with subprocess.Popen([FINDER, "fetch"], env=hub.env, stderr=subprocess.PIPE) as fetch:
        wait_for(hub.has_stalled.is_set, "half of the weights")
        fetch.send_signal(ending)
        assert b"interrupted" in fetch.communicate(timeout=30)[1]
    assert fetch.returncode == 1 and not list((tmp_path / "finders").iterdir())
