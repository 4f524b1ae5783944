"""What the robot remembers, through compaction, resets, crashes and damaged files."""

import contextlib
import json
import os
import random
import resource
import sqlite3
import subprocess
import threading
from pathlib import Path

from autonomous_ai.msg import Activity
from autonomous_ai.srv import ResetMemory

from processes import PROGRAMS, Process, wait_for
from scripted_model import Raw

OFTEN = {"compact_every": 10}
RELEASED = Path(__file__).parents[1] / "released"
SOUL = "\n".join(f"- thing{number} is in place{number}." for number in range(40))


def tool(robot, *arguments):
    command = [PROGRAMS / "memory", *arguments, "--namespace", robot.namespace]
    return subprocess.run(command, env=os.environ | robot.env, capture_output=True, text=True)


def talk(robot, count):
    for number in range(count):
        assert robot.send(f"fact{number}").success


def next_prompt(robot):
    robot.send("and now?")
    return robot.model.requests[-1].raw.decode()


def wait_for_compaction(robot):
    wait_for(lambda: any("Compacted" in text for text in robot.texts(Activity.EVENT)), "compaction")


def test_history_notes_and_people_survive_kill_at_any_moment(robot, model, start):
    start({"compact_every": 1000})
    model.will(
        '<memory>The key is under the mat.</memory><memory person="Owner">likes tea</memory>'
    )
    chance, answered = random.Random(1), []
    for round_ in range(3):
        answered.append(f"hello {round_}.")
        assert robot.send(answered[-1]).success
        killer = threading.Timer(chance.uniform(0.02, 0.15), robot.nodes["brain"].popen.kill)
        killer.start()
        while robot.nodes["brain"].popen.poll() is None:
            text = f"fact {round_}.{len(answered)}."
            answer = robot.ask(text)
            wait_for(
                lambda a=answer: a.done() or robot.nodes["brain"].popen.poll(), "an answer or death"
            )
            answered += [text] if answer.done() else []
        robot.restart("brain")

    prompt = next_prompt(robot)
    assert [text for text in answered if text not in prompt] == []
    assert "- The key is under the mat." in model.requests[-1].text
    assert "- Owner: likes tea" in model.requests[-1].text


def test_compaction_makes_no_request_wait_and_keeps_the_past_searchable(robot, model, start):
    gate = threading.Event()
    model.compaction = [gate, "<think>Hmm.</think>- Knows facts."]
    start(OFTEN)
    talk(robot, 5)
    wait_for(lambda: model.compactions, "compaction to begin")
    assert "fact0" in next_prompt(robot) and "fact0" in model.compactions[0].text
    gate.set()
    wait_for_compaction(robot)

    prompt = next_prompt(robot)
    assert "- Knows facts." in prompt and "fact4" in prompt
    assert "fact0" not in prompt and "Hmm" not in prompt
    assert '"heard":"fact0"' in robot.run("Memory.search('what was fact0?')")


def test_a_failed_compaction_loses_nothing(robot, model, start):
    model.compaction = Raw(400, {"error": {"message": "no"}})
    start(OFTEN)
    talk(robot, 5)
    wait_for(
        lambda: any("kept as it is" in text for text in robot.texts(Activity.ERROR)), "the error"
    )
    assert "fact0" in next_prompt(robot)


def test_a_reset_voids_a_running_compaction(robot, model, start):
    gate = threading.Event()
    model.compaction = [gate, "- An erased secret."]
    start(OFTEN)
    talk(robot, 5)
    wait_for(lambda: model.compactions, "compaction to begin")
    assert robot.call(ResetMemory, "brain/reset_memory").success
    model.compaction = "- New."
    gate.set()
    assert "Result: []" in robot.run("Memory.search('fact0')")

    # Compactions run one at a time, so the next one shows what the first left.
    talk(robot, 3)
    wait_for(lambda: len(model.compactions) == 2, "the next compaction")
    assert "erased secret" not in model.compactions[1].text


def test_a_reset_keeps_the_soul_unless_told_to_forget_it(robot, model, start):
    start(OFTEN)
    talk(robot, 5)
    wait_for_compaction(robot)
    robot.call(ResetMemory, "brain/reset_memory")
    prompt = next_prompt(robot)
    assert "A summary" in prompt and "fact4" not in prompt
    robot.call(ResetMemory, "brain/reset_memory", forget_soul=True)
    assert "A summary" not in next_prompt(robot)


def test_a_full_context_is_compacted_and_tried_again(robot, model, start):
    start()
    talk(robot, 4)
    overflow = Raw(400, {"error": {"code": "context_length_exceeded", "message": "too long"}})
    model.compaction = lambda request: overflow if request.text.count("Heard:") > 2 else "- Short."
    model.will(overflow)
    assert robot.send("again").success
    assert len(model.requests[-1].messages) == 2 and "again" in model.requests[-1].text

    model.otherwise = overflow
    assert "longer context" in robot.send().error


def test_memory_moves_as_one_json_file(robot, start, tmp_path):
    start()
    robot.send("my cat is called Müsli")
    file = tmp_path / "memory.json"
    assert tool(robot, "export", file).returncode == 0
    assert json.loads(file.read_text())["exchanges"][0]["time"] > 0
    assert "exists already" in tool(robot, "export", robot.data_dir / "memory.sqlite").stderr
    assert "Another brain" in tool(robot, "import", file).stderr

    robot.send("forget this")
    robot.nodes["brain"].stop()
    assert "--replace" in tool(robot, "import", file).stderr
    assert tool(robot, "import", file, "--replace").returncode == 0
    robot.restart("brain")
    prompt = next_prompt(robot)
    assert "Müsli" in prompt and "forget this" not in prompt


def test_a_damaged_file_is_named_and_left_alone(robot):
    robot.data_dir.mkdir(parents=True)
    file = robot.data_dir / "memory.sqlite"
    file.write_text("Not a database. " * 100)
    brain = robot.spawn("brain")
    assert brain.popen.wait(30) == 1
    assert f"Cannot open {file}" in brain.log()
    assert file.read_text() == "Not a database. " * 100


def test_a_disk_that_takes_no_more_fails_the_request_and_loses_nothing(robot, start):
    # brain inherits Python's ignored SIGXFSZ, so a write past the limit fails as on a full disk.
    start()
    robot.send("before")
    pid = robot.nodes["brain"].popen.pid
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    size = (robot.data_dir / "memory.sqlite-wal").stat().st_size
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, limits[1]))
    assert "free some disk space" in robot.send("during").error
    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    assert "before" in next_prompt(robot)


def test_a_second_brain_on_the_folder_is_refused(robot, start, tmp_path):
    start()
    command = [PROGRAMS / "brain", "--ros-args", "-p", f"data_dir:={robot.data_dir}"]
    second = Process(command, tmp_path / "second.log", robot.env)
    assert second.popen.wait(30) == 1 and "Another brain is using" in second.log()
    assert robot.send().success


def test_one_exchange_too_long_to_summarise_does_not_block_all_that_follow(robot, model, start):
    overflow = Raw(400, {"error": {"code": "context_length_exceeded"}})
    model.otherwise = lambda request: overflow if len(request.raw) > 17_000 else "Fine. " * 700
    model.compaction = lambda request: overflow if len(request.raw) > 9_000 else "- Long."
    start()
    assert robot.send("word " * 2400).success
    assert robot.send("hi").success and len(model.compactions) > 1


def test_a_request_right_behind_a_reset_carries_nothing_erased(robot, model, start):
    start()
    for _ in range(5):
        robot.send("a secret")
        calls = len(model.requests)
        gate = threading.Event()
        model.will([gate])
        running = robot.ask()
        wait_for(lambda calls=calls: len(model.requests) > calls, "the call")
        reset = robot.begin(ResetMemory, "brain/reset_memory")
        robot.result(running)
        assert "a secret" not in next_prompt(robot)
        assert robot.result(reset).success
        gate.set()


def test_words_that_met_a_failure_reach_the_model_later(robot, model, start):
    start()
    model.will(Raw(401))
    assert not robot.send("my name is Zebedee").success
    assert "do not act on it now: my name is Zebedee" in next_prompt(robot)


def test_damage_inside_the_file_ends_the_writing_and_the_calls(robot, model, start):
    start()
    robot.send("hello")
    robot.nodes["brain"].stop()
    file = robot.data_dir / "memory.sqlite"
    with contextlib.closing(sqlite3.connect(file)) as db:
        (page,) = db.execute(
            "SELECT rootpage FROM sqlite_schema WHERE name = 'search_data'"
        ).fetchone()
    with file.open("r+b") as pages:
        pages.seek((page - 1) * 4096)
        pages.write(b"\xff" * 4096)
    damaged = file.read_bytes()

    robot.restart("brain")
    assert all("damaged" in robot.send().error for _ in range(3))
    robot.nodes["brain"].stop()
    assert len(model.requests) <= 2 and file.read_bytes() == damaged


def test_a_summary_that_loses_most_of_the_soul_is_refused(robot, model, start):
    model.compaction = SOUL
    start(OFTEN)
    talk(robot, 5)
    wait_for_compaction(robot)
    model.compaction = "- Nothing of note."
    talk(robot, 3)
    wait_for(lambda: "lost most" in str(robot.texts(Activity.ERROR)), "the refusal")
    assert "thing39" in next_prompt(robot)

    # With the context full there is no waiting for a better one.
    model.compaction = "- One more thing."
    model.will(Raw(400, {"error": {"code": "context_length_exceeded"}}))
    prompt = next_prompt(robot)
    assert "thing39" in prompt and "One more thing" in prompt


def test_the_robots_own_turns_never_change_what_a_person_said(robot, model, start):
    start()
    model.will('<memory person="Guest">allergic to peanuts</memory>')
    robot.send()
    strangers = "".join(f'<memory person="Stranger {n}">was seen</memory>' for n in range(19))
    for reply in (f'<memory person="guest">wears a hat</memory>{strangers}', strangers.lower()):
        model.will(reply.replace("stranger", "Passer-by"))
        assert not robot.end_of_own_turn()["error"]
    prompt = next_prompt(robot)
    assert "- Guest: allergic to peanuts\\n" in prompt and "- guest: wears a hat" in prompt


def test_what_the_first_release_stored_opens_whole(robot, model, start, tmp_path):
    robot.data_dir.mkdir(parents=True)
    stored = (RELEASED / "memory-1.sqlite").read_bytes()
    (robot.data_dir / "memory.sqlite").write_bytes(stored)
    exported = json.loads((RELEASED / "export-1.json").read_text())

    def assert_whole(name):
        assert tool(robot, "export", tmp_path / name).returncode == 0
        now = json.loads((tmp_path / name).read_text())
        for part in ("soul", "notes", "skills", "exchanges"):
            assert now[part] == exported[part] and now[part], part
        assert [each | {"own": False} for each in exported["people"]] == now["people"]

    assert_whole("before.json")
    assert (robot.data_dir / "memory.sqlite").read_bytes() == stored
    start()
    assert_whole("upgraded.json")
    assert "blue drawer" in robot.run("print(Memory.search('drawers'))")
    with contextlib.closing(sqlite3.connect(robot.data_dir / "memory-format-1.sqlite")) as backup:
        assert backup.execute("PRAGMA user_version").fetchone() == (1,)
    assert robot.call(ResetMemory, "brain/reset_memory").success
    assert not list(robot.data_dir.glob("memory-format-*"))

    robot.nodes["brain"].stop()
    assert tool(robot, "import", "--replace", RELEASED / "export-1.json").returncode == 0
    assert_whole("imported.json")
