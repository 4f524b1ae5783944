"""The robot as an MCP server: a stop always gets in, and nothing drives on for nobody."""

import contextlib
import itertools
import json
import signal
import subprocess
import threading

import httpx
import pytest
from test_mcp_server import CALL, INITIALIZE, INITIALIZED, JSON_RPC, program, url

from harness import Base, own_memory, wait_for_more
from processes import wait_for

STOP = CALL | {"id": 2, "params": {"name": "stop"}}
PING = {"jsonrpc": "2.0", "method": "ping"}
MIB = 1 << 20


class Program:
    """A client of the `mcp` program that answers nothing by itself."""

    def __init__(self, robot):
        started = program(robot)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.popen = subprocess.Popen([started.command, *started.args], env=started.env, **pipes)
        self.heard = []
        self.is_reading = threading.Event()
        self.is_reading.set()
        threading.Thread(target=self.read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.popen.kill()
        self.popen.wait()

    def read(self):
        for line in self.popen.stdout:
            self.is_reading.wait()
            self.heard.append(json.loads(line))

    def send(self, *messages):
        self.popen.stdin.write("".join(f"{json.dumps(each)}\n" for each in messages).encode())
        self.popen.stdin.flush()

    def answers(self, request):
        return [
            each for each in self.heard if each.get("id") == request["id"] and "method" not in each
        ]

    def result(self, request, seconds=30):
        """Whether it failed, and its text."""
        result = wait_for(lambda: self.answers(request), "an answer", seconds)[0]["result"]
        return result["isError"], result["content"][0]["text"]

    def pings(self):
        return [each for each in self.heard if each.get("method") == "ping"]


def open_session(http, address):
    """The session's headers."""
    session = {"mcp-session-id": http.post(address, json=INITIALIZE).headers["mcp-session-id"]}
    assert http.post(address, json=INITIALIZED, headers=session).is_success
    return session


@pytest.fixture
def http():
    unlimited = httpx.Limits(max_connections=None)
    with httpx.Client(headers=JSON_RPC, timeout=30, trust_env=False, limits=unlimited) as client:
        yield client


def test_a_stop_ends_a_call_that_is_still_looking_for_the_robot(robot, base):
    for _ in range(8):
        with Program(robot) as client:
            client.send(INITIALIZE, INITIALIZED, CALL, STOP)
            assert client.result(STOP) == (False, "Stopped.")
            is_error, why = client.result(CALL)
            assert is_error and "stop" in why
            after = CALL | {"id": 3, "params": {"name": "run_script", "arguments": {"source": "7"}}}
            client.send(after)
            assert client.result(after) == (False, "Result: 7\nDone.")
            assert not base.has_moved_since(0)


@pytest.mark.parametrize("node", ["brain", "motion"])
def test_a_stop_that_a_node_has_not_confirmed_is_an_error(robot, base, node):
    with Program(robot) as client:
        client.send(INITIALIZE, INITIALIZED, CALL)
        base.wait_until_moving()
        robot.nodes[node].popen.send_signal(signal.SIGSTOP)
        client.send(STOP)
        is_error, text = client.result(STOP)
        assert is_error and f"{node} node does not answer" in text and "Stopped" not in text
        robot.nodes[node].popen.send_signal(signal.SIGCONT)
        assert client.result(CALL)[0]
        base.wait_until_stopped()


def test_a_new_client_can_stop_it_whatever_others_have_left_open(robot, base, http):
    address = url(robot)
    with contextlib.ExitStack() as streams:
        driver = open_session(http, address)
        driving = streams.enter_context(http.stream("POST", address, json=CALL, headers=driver))
        base.wait_until_moving()
        abandoned = [open_session(http, address) for _ in range(200)]
        statuses = [
            http.post(address, json=PING | {"id": 9}, headers=session).status_code
            for session in (abandoned[0], abandoned[-1], driver)
        ]
        assert statuses == [404, 200, 200] and base.velocity != (0, 0)
        for session in abandoned[-70:]:
            streams.enter_context(http.stream("GET", address, headers=session))
            streams.enter_context(http.stream("POST", address, json=CALL, headers=session))

        newcomer = open_session(http, address)
        listing = PING | {"id": 1, "method": "tools/list"}
        assert '"stop"' in http.post(address, json=listing, headers=newcomer).text
        assert "too many calls" in http.post(address, json=CALL, headers=newcomer).text
        assert "Stopped." in http.post(address, json=STOP, headers=newcomer).text
        assert b"Not finished" in driving.read()
        base.wait_until_stopped()
        commands = len(base.commands)
        wait_for_more(robot.bodies, 4)
        assert not base.has_moved_since(commands)


def test_a_client_that_stops_answering_pings_has_gone(robot, base):
    with Program(robot) as client:
        client.send(INITIALIZE, INITIALIZED, CALL)
        for count in range(1, 4):
            ping = wait_for(lambda n=count: client.pings()[n - 1 :], "a ping")[0]
            client.send({"jsonrpc": "2.0", "id": ping["id"], "result": {}})
        base.wait_until_moving()
        assert client.result(CALL) == (
            True,
            "The call was cancelled, because its client went away.",
        )
        base.wait_until_stopped()


def test_a_call_is_halted_before_its_client_would_put_it_in_the_background(robot, start_on):
    base = start_on(Base(robot), brain={"script": {"max_seconds": 600}})
    source = "for (;;) { Movement.left(); sleep(1000) }"
    with Program(robot) as client:
        endless = CALL | {"params": {"name": "run_script", "arguments": {"source": source}}}
        client.send(INITIALIZE, INITIALIZED, endless)
        base.wait_until_moving()
        is_error, text = client.result(endless, 120)
        assert is_error and "may last 110 s" in text
        assert len(client.pings()) == 1, "a client that has never answered one need not"
        base.wait_until_stopped()


@pytest.mark.private
def test_the_base_stops_when_the_network_drops_a_connection_silently(robot, base, http):
    address = url(robot)
    with http.stream("POST", address, json=CALL, headers=open_session(http, address)):
        base.wait_until_moving()
        chain = "chain cut { type filter hook input priority 0; meta l4proto tcp drop; }"
        rules = f"table ip link {{\n{chain}\n}}\n"
        subprocess.run(["nft", "-f", "-"], input=rules, text=True, check=True)
        base.wait_until_stopped()


FLOODS = {
    "pings": lambda number: PING | {"id": f"{number:01000}"},
    "greetings": lambda _: INITIALIZED,
    "listings": lambda number: PING | {"id": number + 10, "method": "tools/list"},
    "calls": lambda number: CALL | {"id": number + 10},
}


def test_a_flood_on_standard_input_takes_little_memory_and_a_stop_gets_through(robot, base):
    with Program(robot) as client:
        client.send(INITIALIZE, INITIALIZED, CALL)
        base.wait_until_moving()
        before = own_memory(client)
        for make in FLOODS.values():
            client.send(*map(make, range(10_000)))
        bulky = [{"_meta": {"a": [0] * 100_000}}, {"a": "a" * 20 * MIB}]
        for number, bulk in enumerate(bulky, 3):
            client.send(request := CALL | {"id": number, "params": CALL["params"] | bulk})
            assert "error" in wait_for(lambda r=request: client.answers(r), "a refusal")[0]
        client.send(STOP)
        assert client.result(STOP) == (False, "Stopped.")
        base.wait_until_stopped()
        assert own_memory(client) < before + 40 * MIB


def test_a_client_that_floods_and_does_not_read_is_held_up_and_its_script_ends(robot, base):
    def flood():
        with contextlib.suppress(OSError):
            for number in itertools.count():
                client.send(FLOODS["pings"](number))

    with Program(robot) as client:
        client.send(INITIALIZE, INITIALIZED, CALL)
        base.wait_until_moving()
        before = own_memory(client)
        client.is_reading.clear()
        threading.Thread(target=flood, daemon=True).start()
        base.wait_until_stopped()
        assert own_memory(client) < before + 10 * MIB


def test_a_flood_over_http_leaves_nothing_behind(robot, start, http):
    start()
    address = url(robot)
    session = open_session(http, address)
    before = own_memory(robot.nodes["console"])
    for number in range(300):
        for message in (PING | {"id": f"{number:0200000}"}, INITIALIZED):
            assert http.post(address, json=message, headers=session).is_success
    bulky = INITIALIZE | {"params": INITIALIZE["params"] | {"_meta": {"a": [0] * 100_000}}}
    assert http.post(address, json=bulky).status_code == 413
    assert own_memory(robot.nodes["console"]) < before + 20 * MIB
