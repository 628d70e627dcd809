"""A quick server of either era that has state, asks its client things, and misbehaves on request.

It notes what happens to it in `~/journal`. Its tools are those in the variable TOOLS, or else in `~/tools`.
"""

import json
import os
import sys
import threading
import time
from pathlib import Path

HOME = Path.home()
META = "io.modelcontextprotocol/"
answers, calls, capabilities, writing = {}, [], {}, threading.Lock()
started = time.monotonic()


def note(text):
    with open(HOME / "journal", "a", encoding="utf-8") as journal:
        journal.write(f"{text}\n")


def send(**message):
    with writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def tool_names():
    names = os.environ.get("TOOLS") or ((HOME / "tools").read_text() if (HOME / "tools").exists() else "who echo")
    is_late = "--late" in sys.argv and time.monotonic() < started + 0.6
    return [*names.split(), *(["roots"] if "roots" in capabilities else [])][: 1 if is_late else None]


def call(request_id, params):
    name, arguments = params["name"], params.get("arguments", {})
    note(name)
    calls.append(name)
    facts = {"pid": os.getpid(), "calls": len(calls), "argv": sys.argv[1:], "key": os.environ.get("NOTES_KEY")}
    if name == "crash":
        print(f"RuntimeError: the index is damaged ({facts['key']})", file=sys.stderr, flush=True)
        os._exit(3)
    if name == "garble":
        print(f'banner\n{{"jsonrpc": "2.0", "id": {request_id}, "result": {{"text": "two\nlines"}}}}', flush=True)
    if name in ("hang", "garble"):
        return
    if name == "sleep":
        time.sleep(arguments["seconds"])
    if name == "unlock":
        os.environ["TOOLS"] = "who echo secret"
        send(method="notifications/tools/list_changed")
    if name == "update":
        send(method="notifications/resources/updated", params={"uri": "note://1"})
    if name == "progress":
        send(method="notifications/progress", params={"progressToken": params["_meta"]["progressToken"], "progress": 1})
    if name == "ask":
        answers[0] = lambda reply: send(id=request_id, result={"content": [], "structuredContent": reply})
        send(id=0, method=arguments["method"], params={})
        return
    text = [{"type": "text", "text": "no such note" if name == "fail" else "done"}]
    is_error = name == "fail" or (name == "echo" and "echo" not in tool_names())
    send(id=request_id, result={"content": text, "structuredContent": facts | arguments, "isError": is_error})
    if name == "leave":
        os._exit(0)


def result_for(method, params):
    offered = {"tools": {}, "prompts": {}, "logging": {}, "resources": {"subscribe": True}}
    if method == "initialize":
        capabilities.update(params["capabilities"])
        info = {"name": "stateful", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": offered, "serverInfo": info}
    if method == "server/discover" and "--legacy" not in sys.argv:
        return {"supportedVersions": ["2026-07-28"], "capabilities": offered}
    if method == "tools/list":
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in tool_names()]
        return {"tools": tools[1:]} if params.get("cursor") else {"tools": tools}
    if method == "resources/list":
        return {"resources": [{"uri": "note://1", "name": "1"}] if "--resources" in sys.argv else []}
    if method in ("resources/subscribe", "logging/setLevel"):
        note(method)
    return {"prompts/list": {"prompts": []}, "ping": {}, "resources/subscribe": {}, "logging/setLevel": {}}.get(method)


note("start")
if (HOME / "broken").exists():
    raise ImportError("No module named 'notes_index'")
for line in sys.stdin:
    message = json.loads(line)
    method, params = message.get("method"), message.get("params") or {}
    if method is None:
        answers.pop(message["id"])(message)
    elif "id" not in message:
        note(method) if "cancelled" in method else None
    elif method == "server/discover" and "--fragile" in sys.argv:
        sys.exit("unknown method")
    elif method == "subscriptions/listen":
        note("listen")
        send(
            method="notifications/subscriptions/acknowledged",
            params={"_meta": {f"{META}subscriptionId": message["id"]}},
        )
    elif method == "tools/call":
        call(message["id"], params)
    elif (result := result_for(method, params)) is not None:
        send(id=message["id"], result=result)
    else:
        send(id=message["id"], error={"code": -32601, "message": "Method not found"})
note("end of input")
