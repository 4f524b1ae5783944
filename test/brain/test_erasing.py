"""Erasing takes all that was meant, and nothing else."""

import contextlib
import json
import sqlite3
import time

import pytest
from autonomous_ai.msg import Activity
from autonomous_ai.srv import ForgetPerson, ResetMemory
from test_memory import next_prompt, tool

from processes import wait_for

DAY = 86_400
VISITORS = {"memory": {"conversation_ends_seconds": 3600}}
VISIT = (
    '<memory replaces="fact 20">Zebedee was here.</memory>'
    '<memory person="Zebedee">is tall</memory><memory person="Person 3">met Zebedee</memory>'
)


def remember(robot, exchanges, **parts):
    """Gives the robot a past: exchanges as (time, words), and any other part of an export."""
    rows = [
        {"time": at, "own": False, "compacted": False, "user": words, "assistant": "Yes."}
        for at, words in exchanges
    ]
    file = robot.folder / "past.json"
    empty = {"format": 3, "soul": "", "people": [], "notes": []}
    file.write_text(json.dumps(empty | parts | {"exchanges": rows}))
    assert tool(robot, "import", file).returncode == 0


def exported(robot):
    file = robot.folder / "now.json"
    file.unlink(missing_ok=True)
    assert tool(robot, "export", file).returncode == 0
    return json.loads(file.read_text())


def is_stored(robot, text):
    return any(text.encode() in file.read_bytes() for file in robot.data_dir.glob("[!.]*"))


def shown(robot):
    return [each["text"] for each in json.loads((robot.data_dir / "conversation.json").read_text())]


@pytest.fixture
def three_weeks(robot):
    now = int(time.time())
    times = [*(now - day * DAY for day in range(21, 0, -1)), 60, now + 999 * DAY]
    remember(
        robot,
        [(at, f"words {n}") for n, at in enumerate(times)],
        soul="- The lab opens at 8.",
        notes=[{"time": at, "own": False, "text": f"fact {n}"} for n, at in enumerate(times)],
        people=[{"time": at, "name": f"Person {n}", "note": "kind"} for n, at in enumerate(times)],
    )
    return exported(robot)


def test_the_end_of_a_conversation_leaves_the_memory_as_it_was(robot, model, start, three_weeks):
    start({"compact_every": 52})
    model.compaction = "- The lab opens at 8.\n- Zebedee was here."
    model.will(VISIT)
    for _ in range(3):
        robot.send("I am Zebedee.")
    wait_for(lambda: "Zebedee" in exported(robot)["soul"], "the compaction")
    with contextlib.closing(sqlite3.connect(robot.data_dir / "memory.sqlite")) as db, db:
        db.execute("UPDATE exchanges SET time = 5 WHERE id = (SELECT max(id) - 1 FROM exchanges)")
    robot.restart("brain")
    robot.send("Zebedee again.")

    for _ in range(2):
        assert robot.trigger("brain/end_conversation").success
        assert exported(robot) == three_weeks and not is_stored(robot, "Zebedee")


def test_a_visit_is_erased_after_a_crash_and_the_owners_past_is_kept_from_visitors(
    robot, model, start, three_weeks
):
    past = {"id": 1, "time": 9, "from": "person", "text": "From the owner.", "state": "done"}
    past |= {"why": "", "trace": None, "remarks": []}
    (robot.data_dir / "conversation.json").write_text(json.dumps([past]))
    start(VISITORS)
    model.will(VISIT)
    robot.send("I am Zebedee.")
    assert b"words 20" not in model.requests[-1].raw
    wait_for(lambda: len(shown(robot)) == 2, "the console's conversation")
    robot.restart("brain")

    for exchange in three_weeks["exchanges"]:
        exchange["compacted"] = True
    assert exported(robot) == three_weeks and not is_stored(robot, "Zebedee")
    assert shown(robot) == ["From the owner."]


@pytest.mark.parametrize("name", ["Will", "Max", "Zebedee"])
def test_a_person_goes_and_what_only_looks_like_them_stays(robot, model, start, name):
    began = int(time.time()) - DAY
    talk = [f"I am {name}.", "I have epilepsy.", "Hello, I'm Anna.", *["Will it rain?"] * 180]
    later = {"due": began + 99 * DAY, "daily": None, "event": None}
    remember(
        robot,
        [(began + 60 * minute, words) for minute, words in enumerate(talk)],
        soul=f"- Max speed indoors is 0.2.\n- {name} has epilepsy.\n- The owner will be back.",
        people=[
            {"time": began, "name": name, "note": "has epilepsy"},
            {"time": began, "name": "Anna", "note": f"likes tea; her son {name} has epilepsy"},
        ],
        skills=[{"name": "creep", "description": "It will creep.", "source": "Math.max(1, 2)"}],
        schedules=[
            {"id": 1, "text": "Will the bins go out? Three at max."} | later,
            {"id": 2, "text": f"Remind {name} of the epilepsy pills."} | later,
        ],
    )
    start({"compact_every": 1000})
    robot.send("Good morning.")
    robot.send(f"Where is {name}?")

    answer = robot.call(ForgetPerson, "brain/forget_person", name=name.lower())
    assert answer.success and f'Erased 3 exchanges, the note on "{name}"' in answer.message
    assert "Remind" in answer.message and '"Anna", the soul' in answer.message
    left = exported(robot)
    assert [each["user"] for each in left["exchanges"]] == [*talk[2:], "Good morning."]
    assert left["soul"] == "- Max speed indoors is 0.2.\n- The owner will be back."
    assert [(each["name"], each["note"]) for each in left["people"]] == [("Anna", "likes tea")]
    assert len(left["skills"]) == 1 and [each["id"] for each in left["schedules"]] == [1]
    assert shown(robot) == ["Good morning."]
    assert not is_stored(robot, "epilep") and "epilep" not in next_prompt(robot)


def test_a_damaged_conversation_is_reported_and_kept_until_an_erasure(robot, start):
    robot.data_dir.mkdir(parents=True)
    (robot.data_dir / "conversation.json").write_text('[{"text": "xylophone"')
    start()
    robot.send("hello")
    wait_for(lambda: is_stored(robot, '"hello"'), "the new file")
    [copy] = robot.data_dir.glob("conversation-damaged-*.json")
    assert copy.read_text() == '[{"text": "xylophone"'
    assert str(copy) in str(robot.texts(Activity.ERROR)) and str(copy) in robot.nodes["brain"].log()
    assert robot.trigger("brain/end_conversation").success and not is_stored(robot, "xylophone")


def test_what_an_earlier_releases_interrupted_restore_left_goes(robot, start):
    def leave_a_copy():
        (robot.data_dir / ".tmpAb3dEf").mkdir(parents=True)
        (robot.data_dir / ".tmpAb3dEf/memory.sqlite").write_text("xylophone")
        (robot.data_dir / ".tmpGh4jKl").write_text("xylophone")

    leave_a_copy()
    (robot.data_dir / ".tmp-of-the-user").touch()
    start()
    assert [file.name for file in robot.data_dir.glob(".*")] == [".tmp-of-the-user"]
    leave_a_copy()
    assert robot.call(ResetMemory, "brain/reset_memory").success
    assert [file.name for file in robot.data_dir.glob(".tmp*")] == [".tmp-of-the-user"]
