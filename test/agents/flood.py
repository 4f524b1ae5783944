"""An MCP server that, once its tool is called, floods its client in the way that it is told."""

import itertools
import json
import sys
import threading

writing = threading.Lock()


def send(**message):
    with writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def flood(kind):
    for number in itertools.count():
        if kind == "log":
            print("noise " * 200, file=sys.stderr)
        elif kind == "notifications":
            send(method="notifications/message", params={"level": "info", "data": "noise " * 200})
        else:
            send(method="ping", id=f"{number:01000}")


for line in sys.stdin:
    request = json.loads(line)
    if request.get("method") == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "flood", "version": "1"}}
        version = {"protocolVersion": request["params"]["protocolVersion"]}
        send(id=request["id"], result=about | version)
    elif request.get("method") == "tools/list":
        tools = [{"name": "flood", "inputSchema": {"type": "object"}}]
        send(id=request["id"], result={"tools": tools})
    elif request.get("method") == "tools/call":
        send(id=request["id"], result={"content": [{"type": "text", "text": "flooding"}]})
        if sys.argv[1] == "pings, with no reading":
            flood("pings")
        threading.Thread(target=flood, args=sys.argv[1:], daemon=True).start()
