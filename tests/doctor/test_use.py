"""A server that lists its tools, and fails in use."""

import json
import subprocess
import time
from pathlib import Path

import pytest

from mcptray.clients.launch.launch import launch_for
from mcptray.doctor.history.call_errors import CallError, cause_of
from tests.support.broken_servers import PYTHON
from tests.support.waiting import wait_until

DESKTOP = "claude-desktop"
# Does to a call whatever its tool's name says.
SERVER = """
import json, os, sys
for line in sys.stdin:
    asked = json.loads(line)
    tool = asked.get("params", {}).get("name")
    if asked["method"] == "leave" or tool == "crash":
        print("idle for an hour" if not tool else "MemoryError", file=sys.stderr, flush=True)
        os._exit(3 if tool else 0)
    if "id" not in asked or tool == "hang":
        continue
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "notes", "version": "1"}},
        "tools/list": {"tools": [{"name": "find", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "HTTP 401 Unauthorized"}], "isError": tool == "fail"},
    }[asked["method"]]
    print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""


def use_recorded(clinic, *tools, then=None):
    clinic.add(PYTHON, clinic.sandbox.write("notes/server.py", SERVER))
    assert clinic.sandbox.run("record", "notes", "--client", "cursor").returncode == 0
    launch = launch_for(clinic.service.host, clinic.installed)
    with subprocess.Popen(launch.argv, env=launch.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as relay:
        asked = [("initialize", ""), ("tools/list", ""), *(("tools/call", tool) for tool in tools)]
        for number, (method, tool) in enumerate(asked):
            message = {"jsonrpc": "2.0", "id": number, "method": method, "params": {"name": tool}}
            relay.stdin.write(json.dumps(message).encode() + b"\n")
            relay.stdin.flush()
            time.sleep(0.7) if tool == "hang" else relay.stdout.readline()
        if then:
            relay.stdin.write(json.dumps({"jsonrpc": "2.0", "method": then}).encode() + b"\n")
            relay.stdin.flush()
            wait_until(lambda: relay.poll() is not None)


@pytest.mark.parametrize(
    ("tools", "then", "finding_id", "title"),
    [
        (["fail"], None, "failing-calls", "credentials are refused"),
        (["find", "hang", "hang"], None, "unanswered-calls", "Calls to hang get no answer"),
        (["find"], "leave", "session-exit", "ends itself when it is idle"),
        (["crash"], None, "session-exit", "during a call to crash: The server runs out of memory"),
    ],
)
def test_our_record_shows_it(clinic, tools, then, finding_id, title):
    use_recorded(clinic, *tools, then=then)
    clinic.finds(finding_id, title, verdict="warning")
    assert [found.id for found in clinic.report.findings if found.severity != "info"] == [finding_id]


def test_a_failure_among_good_calls_and_an_orderly_end_are_no_finding(clinic):
    use_recorded(clinic, "find", "fail", "find", "hang")
    clinic.finds_nothing()


def log_calls(clinic, *errors, age=0, after=()):
    lines = ["Initializing server..."]
    for number, error in enumerate(errors):
        call = {"method": "tools/call", "params": {"name": "search"}, "jsonrpc": "2.0", "id": number}
        result = {"content": [{"type": "text", "text": error or "x" * 500}], "isError": bool(error)}
        reply = json.dumps({"jsonrpc": "2.0", "id": number, "result": result})
        reply = reply if error else f"{reply[:100]}[400 chars truncated]{reply[-50:]}"
        lines += [f"Message from client: {json.dumps(call)} {{ metadata: undefined }}", f"Message from server: {reply}"]
    stamp = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(time.time() - age))
    text = "".join(f"{stamp} [notes] [info] {line}\n" for line in [*lines, *after])
    clinic.write_desktop_log(text)


def test_calls_that_write_below_the_start_folder(clinic):
    clinic.add_server(client=DESKTOP)
    log_calls(clinic, *["EROFS: read-only file system, open 'cache.db'"] * 2)
    root = Path(clinic.sandbox.env["SYSTEMROOT"], "System32") if clinic.os == "windows" else "/"
    found = clinic.finds("failing-calls", f"writes below {root},", "cache.db", verdict="warning")
    assert str(clinic.home / "notes") in found.fixes[0].summary
    assert clinic.heals() == ["search"]
    clinic.finds_nothing()


@pytest.mark.parametrize(
    ("errors", "age"),
    [
        (["no such table"] * 3, 5 * 24 * 3600),
        (["no such table"] * 3 + [""], 0),
        (["", "no note a", "no note b", "no note c"], 0),
        (["MCP error -32602: Invalid arguments"] * 3, 0),
    ],
    ids=["old", "since succeeded", "each its own", "the caller's fault"],
)
def test_failures_that_say_nothing_of_the_server_now(clinic, errors, age):
    clinic.add_server(client=DESKTOP)
    log_calls(clinic, *errors, age=age)
    clinic.finds_nothing()


def test_the_clients_log_tells_an_exit_from_its_own_quitting(clinic):
    clinic.add_server(client=DESKTOP)
    log_calls(clinic, "", age=-5, after=["Client transport closed", "Server transport closed unexpectedly"])
    clinic.finds_nothing()
    log_calls(clinic, "", age=-5, after=["Server transport closed unexpectedly", "Client transport closed"])
    clinic.finds("session-exit", "middle of a session", verdict="warning")


def test_a_log_that_tells_of_calls_in_words(clinic):
    clinic.add_server(client="claude-code")
    stamp = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())
    line = json.dumps({"debug": "Tool 'search' failed after 0s: NOTES_KEY is not set", "timestamp": stamp})
    cache = {"linux": ".cache", "macos": "Library/Caches", "windows": "AppData/Local"}[clinic.os]
    clinic.sandbox.write(f"{cache}/claude-cli-nodejs/-work/mcp-logs-notes/1.jsonl", f"{line}\n")
    found = clinic.finds("failing-calls", "A variable that it needs", verdict="warning")
    assert [question.key for question in found.fixes[0].questions] == ["NOTES_KEY"]


def test_each_sample_means_its_own_row():
    assert [cause_of(row.sample) for row in CallError] == list(CallError)
    assert cause_of("Unexpected token '<'") is cause_of("Note 401 was not found") is None
