"""Starts the simulator, the nodes and perhaps local models, and relays requests to the robot."""

import argparse
import contextlib
import fcntl
import json
import logging
import math
import os
import readline  # noqa: F401 (importing it gives input() line editing)
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rclpy
from autonomous_ai.msg import Activity, Body, Catalog
from autonomous_ai.srv import Send
from rcl_interfaces.msg import Log
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from std_srvs.srv import Trigger

import command_line
from processes import (
    PROGRAMS,
    READING_SECONDS,
    SIM_CONFIG,
    ModelServer,
    Process,
    WhisperServer,
    can_navigate,
    free_port,
    prompt_kept,
    start_models,
    start_nodes,
    wait_for,
)

# Its own namespace keeps the demo's commands away from any real robot on this machine.
NAMESPACE = "/demo"
LATCHED = QoSProfile(depth=200, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# While nodes meet, Fast DDS can stall one for long enough to end a move (see docs/safety.md), and
# it does not say when they have met. Each announces itself every 3 s, and the rest is slack.
# People and local models take longer than this wait to begin a move.
MEETING_SECONDS = 4
LABELS = {
    Activity.THOUGHT: "thinks",
    Activity.GOAL: "goal",
    Activity.SPEECH: "says",
    Activity.SCRIPT: "runs",
    Activity.OUTPUT: "prints",
    Activity.LOOK: "sees",
    Activity.EMOTION: "feels",
    Activity.ERROR: "error",
}


class Terminal:
    """Shows what the robot does."""

    def __init__(self, processes: list[Process]) -> None:
        self.processes = processes
        self.is_ready = False
        self.truth: dict[str, Any] = {}
        self.asked_at = time.monotonic()
        self.resting_pose: str | None = None
        self.typed = ""
        self.last_error = ""

        self.node = rclpy.create_node("terminal", namespace=NAMESPACE)
        self.node.create_subscription(Activity, "brain/activity", self.on_activity, LATCHED)
        self.node.create_subscription(String, "sim/truth", self.on_truth, 1)
        self.missing: set[str] = set()
        self.expect("base", Body, "_internal/motion/body", lambda b: b.has_base and b.has_gimbal)
        self.expect("camera", String, "_internal/perception/camera_problem", lambda p: not p.data)
        self.expect("pose", String, "_internal/navigator/state", lambda n: can_navigate(n.data))
        self.expect("lamp", Catalog, "skill_bridge/catalog", lambda c: "set_power" in str(c))
        self.node.create_subscription(Log, "/rosout", self.on_log, LATCHED)
        self.send = self.node.create_client(Send, "brain/send")
        self.cancel = self.node.create_client(Trigger, "brain/cancel")

    def expect(self, part: str, kind: Any, topic: str, is_there: Callable[[Any], bool]) -> None:
        def note(message: Any) -> None:
            if is_there(message):
                self.missing.discard(part)

        self.missing.add(part)
        self.node.create_subscription(kind, topic, note, LATCHED)

    def on_activity(self, activity: Activity) -> None:
        self.is_ready |= activity.kind == Activity.EVENT and activity.text == "Ready."
        if activity.kind == Activity.ERROR:
            self.last_error = activity.text
        if activity.kind == Activity.REQUEST and activity.text != self.typed:
            self.asked_at = time.monotonic()
            self.show("hears", activity.text)
        if activity.kind in LABELS:
            self.show(LABELS[activity.kind], activity.text)

    def on_log(self, log: Log) -> None:
        if log.name == f"{NAMESPACE[1:]}.voice" and log.level >= logging.WARNING:
            self.show("warns", log.msg)

    def on_truth(self, message: String) -> None:
        self.truth = json.loads(message.data)
        if self.resting_pose not in (None, self.pose()):
            self.resting_pose = None
            self.show("moves", "")

    def pose(self) -> str:
        x, y = (round(self.truth[axis] * 100) for axis in "xy")
        return f"x {x} cm, y {y} cm, heading {round(math.degrees(self.truth['yaw']))} degrees"

    def show(self, label: str, text: str) -> None:
        # A model's text must not be able to steer the terminal.
        text = "".join(c if c.isprintable() else " " for c in text)
        print(f"{time.monotonic() - self.asked_at:6.1f} s  {label:6} {text}", flush=True)

    def check_processes(self) -> bool:
        for process in self.processes:
            process.require_alive()
        return True

    def wait_until_ready(self) -> None:
        wait_for(
            lambda: self.check_processes() and self.is_ready and self.send.service_is_ready(),
            "the robot to start",
            seconds=READING_SECONDS,
        )

    def ask(self, text: str) -> bool:
        self.asked_at, self.resting_pose, self.last_error = time.monotonic(), self.pose(), ""
        self.typed = text.strip()
        answer = self.send.call_async(Send.Request(text=text))
        wait_for(lambda: self.check_processes() and answer.done(), "the answer", seconds=3600)
        # The last lines of activity travel apart from the answer.
        time.sleep(0.1)
        self.resting_pose = None
        if answer.result().error not in ("", self.last_error):
            self.show("error", answer.result().error)
        self.show("is at", f"{self.pose()}; the lamp is {'on' if self.truth['lamp'] else 'off'}")
        return bool(answer.result().success)

    def converse(self) -> None:
        print('Try "what do you see?". Ctrl-C cancels a request, and ends the demo at the prompt.')
        while True:
            try:
                text = input("you> ")
            except (EOFError, KeyboardInterrupt):
                print()
                return
            if text.strip() in ("exit", "quit"):
                return
            try:
                self.ask(text)
            except KeyboardInterrupt:
                self.cancel.call_async(Trigger.Request())
                print(" cancelled")


def show_mcp_clients(console: str) -> None:
    url = f"http://{console}/mcp"
    names = ("AMENT_PREFIX_PATH", "LD_LIBRARY_PATH", "RMW_IMPLEMENTATION", "ROS_")
    env = {name: value for name, value in os.environ.items() if name.startswith(names)}
    program = {"command": str(PROGRAMS / "mcp"), "args": ["--namespace", NAMESPACE], "env": env}
    print(
        f"""Connect an MCP client, and ask it to go to the blue ball. Ctrl-C ends the demo.

Claude Code:  claude mcp add --transport http robot {url}
Codex:        codex mcp add robot --url {url}
Cursor, in ~/.cursor/mcp.json:
  {json.dumps({"mcpServers": {"robot": {"url": url}}})}
Claude Desktop, in claude_desktop_config.json:
  {json.dumps({"mcpServers": {"robot": program}})}
""",
        flush=True,
    )


def run(options: argparse.Namespace, logs: Path, stack: contextlib.ExitStack) -> bool:
    processes: list[Process] = []

    def keep(process: Process) -> None:
        processes.append(process)
        stack.callback(process.stop, signal.SIGTERM)

    brain, llamas = start_models(options, logs)
    brain["model"]["enabled"] = not options.mcp
    servers: list[ModelServer] = [*llamas]
    voice: dict[str, Any] = {"listen": {"enabled": options.listen}}
    if options.listen:
        servers.append(WhisperServer(logs))
        voice["transcriber"] = {"base_url": servers[-1].url}
    for server in servers:
        keep(server)

    data_dir = options.data_dir or stack.enter_context(tempfile.TemporaryDirectory())
    console = f"127.0.0.1:{free_port(8765)}"
    # Requests that are given as arguments, or an MCP client's, are all that the robot does.
    acts_unasked = not (options.no_idle or options.requests or options.mcp)
    sections = {
        "/**": {"data_dir": str(Path(data_dir).resolve())},
        "/**/sim": {"world": "flat" if options.flat else "room"},
        "/**/brain": brain,
        "/**/console": {"listen": console},
        "/**/drives": {"idle": {"enabled": acts_unasked}},
        "/**/voice": voice,
    }
    config = logs / "demo.yaml"
    config.write_text(json.dumps({node: {"ros__parameters": p} for node, p in sections.items()}))

    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    stack.callback(rclpy.shutdown)
    terminal = Terminal(processes)
    executor = SingleThreadedExecutor()
    executor.add_node(terminal.node)
    spinning = threading.Thread(target=executor.spin)
    spinning.start()
    stack.callback(spinning.join)
    stack.callback(executor.shutdown)

    def start(*names: str) -> None:
        keep(start_nodes(names, NAMESPACE, [SIM_CONFIG, config], logs, {"ROS_LOG_DIR": str(logs)}))

    print(f"Starting the simulated robot in {NAMESPACE}. Logs are in {logs}.", flush=True)
    start("sim")
    start("motion")
    shared = ["perception", "navigator", "skill_bridge", "sway", "voice", "console"]
    start(*shared, *([] if acts_unasked else ["drives"]))
    wait_for(lambda: terminal.check_processes() and terminal.truth, "the simulator", seconds=120)
    wait_for(lambda: terminal.check_processes() and not terminal.missing, "the robot's parts")
    for server in servers:
        wait_for(server.is_ready, "a server to load its model", seconds=600)
    with prompt_kept(llamas):
        start("brain")
        terminal.wait_until_ready()
    if acts_unasked:
        # Only now, since an impulse would cut the first reading of the prompt short.
        start("drives")
    print(f"The console is at http://{console}", flush=True)
    if options.listen:
        print("Speak into the default microphone, or type.", flush=True)

    if options.mcp:
        show_mcp_clients(console)
        while terminal.check_processes():
            time.sleep(0.5)
    if not options.requests:
        terminal.converse()
    elif not llamas:
        time.sleep(MEETING_SECONDS)
    succeeded = True
    for request in options.requests:
        print(f"you> {request}", flush=True)
        succeeded &= terminal.ask(request)
    return succeeded


def main() -> int:
    options = command_line.parse("demo", sys.argv[1:])
    cache = Path(os.environ["AUTONOMOUS_AI_CACHE"])
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        with contextlib.ExitStack() as stack:
            lock = stack.enter_context((cache / "demo.lock").open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            logs = cache / "demo-logs"
            shutil.rmtree(logs, ignore_errors=True)
            logs.mkdir()
            return 0 if run(options, logs, stack) else 1
    except BlockingIOError:
        print("error: another demo is running. End it first.", file=sys.stderr)
    except (ChildProcessError, TimeoutError) as error:
        print(f"error: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1


if __name__ == "__main__":
    sys.exit(main())
