"""Measures the installed nodes. docs/performance.md has the method and the figures."""

import contextlib
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil
from autonomous_ai.srv import Send
from PIL import Image
from std_srvs.srv import Trigger

from harness import Base, Robot, isolate, script
from processes import PROGRAMS, Process, wait_for

PHOTO = Path(__file__).parent.parent / "sim/simulator/assets/face.png"
FOR_EVER = "Movement.forward(); sleep(100000)"


def report(name, seconds):
    times = sorted(1000 * value for value in seconds)
    p99 = f", p99 {times[round(0.99 * len(times)) - 1]:.1f}" if len(times) >= 100 else ""
    median = statistics.median(times)
    print(f"{name}: median {median:.1f} ms{p99}, max {times[-1]:.1f} (n={len(times)})")


@contextlib.contextmanager
def running_robot(stored_messages=0):
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Robot(Path(folder))) as robot:
        if stored_messages:
            fill_memory(robot, stored_messages)
        base = Base(robot)
        robot.camera(size=(640, 480), rate=15)
        robot.frame.data = Image.open(PHOTO).convert("RGB").resize((640, 480)).tobytes()
        brain, bridge = {"budget": {"tokens_per_day": 10**9}}, {"allow": "echo/basic"}
        robot.start(brain=brain, motion=None, perception=None, skill_bridge=bridge)
        yield robot, base


def fill_memory(robot, messages):
    exchange = {"time": 0, "own": False, "compacted": True, "assistant": "<speak>Noted.</speak>"}
    exchanges = [
        exchange | {"user": f"Remember that item{n} is on shelf {n % 97}."}
        for n in range(messages // 2)
    ]
    file = robot.folder / "memory.json"
    file.write_text(
        json.dumps({"format": 1, "soul": "", "people": [], "notes": [], "exchanges": exchanges})
    )
    command = [PROGRAMS / "memory", "import", file, "--data-dir", robot.data_dir]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def processes(robot):
    nodes = {name: psutil.Process(node.popen.pid) for name, node in robot.nodes.items()}
    return nodes | {"sandbox": nodes["brain"].children()[0]}


def cpu_seconds(process):
    tasks = Path(f"/proc/{process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def first_command(base, since, is_moving):
    def arrival():
        return next(
            (at for at, *velocity in base.commands[since:] if any(velocity) == is_moving), None
        )

    return wait_for(arrival, "a velocity")


def measure_requests(stored_messages):
    print(f"\nWith {stored_messages} stored messages")
    with running_robot(stored_messages) as (robot, base):
        starts = {name: cpu_seconds(process) for name, process in processes(robot).items()}
        print(
            f"CPU time to start: {sum(starts.values()):.2f} s, of which brain {starts['brain']:.2f}"
        )
        robot.wait_until_it_can_move()
        outward, inward = [], []
        for _ in range(40):
            thought = threading.Event()
            robot.model.will([thought, script("Movement.forward(); sleep(120)")])
            asked, commands = time.monotonic(), len(base.commands)
            answer = robot.ask()
            time.sleep(0.4)
            thought.set()
            robot.result(answer)
            request = robot.model.requests[-1]
            assert request.picture.size == (640, 480)
            outward.append(request.received - asked)
            inward.append(first_command(base, commands, True) - request.finished)
            time.sleep(0.3)
        report("Request to first byte at the server", outward)
        report("Last token to first cmd_vel", inward)
        report("Overhead", map(sum, zip(outward, inward, strict=True)))

        running = processes(robot)
        sizes = {name: process.memory_full_info().pss / 2**20 for name, process in running.items()}
        print(
            f"Memory, PSS: {sum(sizes.values()):.0f} MiB;",
            ", ".join(f"{n} {size:.0f}" for n, size in sizes.items()),
        )
        before = sum(map(cpu_seconds, running.values()))
        time.sleep(5)
        print(f"Idle: {(sum(map(cpu_seconds, running.values())) - before) / 5:.1%} of a core")


def time_to_stop(robot, base, stop):
    """From calling stop() in mid-drive to the base's first zero."""
    answer = robot.begin_script(FOR_EVER)
    base.wait_until_moving()
    time.sleep(0.03 + 0.04 * (len(base.commands) * 0.618 % 1))
    commands, called = len(base.commands), time.monotonic()
    stop()
    time.sleep(0.03)
    return first_command(base, commands, False) - called, answer


def measure_service_stops(robot, base, service, count):
    robot.client(Trigger, service)
    for _ in range(count):
        seconds, answer = time_to_stop(robot, base, lambda: robot.begin(Trigger, service))
        assert robot.result(answer).outcome == Send.Response.CANCELLED
        robot.trigger("motion/release_estop")
        yield seconds


def measure_freezes(robot, base, count):
    brain = robot.nodes["brain"].popen
    for _ in range(count):
        seconds, answer = time_to_stop(robot, base, lambda: brain.send_signal(signal.SIGSTOP))
        brain.send_signal(signal.SIGCONT)
        robot.result(answer)
        yield seconds


def measure_stops():
    print("\nTo the first zero velocity")
    with running_robot() as (robot, base):
        robot.wait_until_it_can_move()
        report("motion/estop", measure_service_stops(robot, base, "motion/estop", 300))
        report("brain/cancel", measure_service_stops(robot, base, "brain/cancel", 100))
        report("brain frozen", measure_freezes(robot, base, 30))

        burners = [
            subprocess.Popen(["timeout", "300", "sha1sum", "/dev/zero"])
            for _ in os.sched_getaffinity(0)
        ]
        try:
            report(
                "motion/estop, all cores busy",
                measure_service_stops(robot, base, "motion/estop", 300),
            )
        finally:
            for burner in burners:
                burner.terminate()


def measure_commands():
    print("\nControl commands")
    with running_robot() as (robot, _):
        command = [sys.executable, Path(__file__).parent / "servers.py", robot.namespace, "500"]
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
        # Date.now() counts whole milliseconds, so each sample is the mean of 20 calls.
        sample = f"const t = Date.now(); for (let i = 0; i < 20; i++) {call}; return Date.now() - t"
        told = robot.run(f"Array.from({{length: 100}}, () => {{ {sample} }})")
        samples = json.loads(told.partition("Result: ")[2].partition("<")[0])
        report("A call from a script, the server's time included", [ms / 20_000 for ms in samples])


if __name__ == "__main__":
    isolate()
    # The probe's threads take turns at Python's lock, and each turn is counted against the nodes.
    sys.setswitchinterval(0.0002)
    measure_requests(0)
    measure_requests(100_000)
    measure_commands()
    measure_stops()
