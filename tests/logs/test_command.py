"""`mcptray logs`, and what the facade counts from the traffic."""

import json
import subprocess

import pytest

from mcptray.common.logwriter.writer import LogWriter
from mcptray.system.programs import own_program
from tests.support.logs import call, line, log_files, write_stderr


@pytest.fixture
def recorded(sandbox):
    writer = LogWriter(sandbox.data_dir, "笔记", "cursor")
    writer.stderr("ready \u202e\x9b\nERROR disk is full\n".encode())
    writer.sent(line(id="a", method="tools/list") + line(id="b", method="tools/list", params={"cursor": "2"}))
    writer.received(
        line(id="a", result={"tools": [{"name": "read"}]}) + line(id="b", result={"tools": [{"name": "x"}]})
    )
    call(writer, 1, "read", {"path": "a.md"})
    call(writer, 2, "read", text="no such file", is_error=True)
    writer.close()


def test_the_timeline_and_its_filters(sandbox, recorded):
    shown = sandbox.run("logs", "笔记").stdout
    assert "cursor:stderr  ready \\u202e\\x9b\n" in shown
    assert "cursor:traffic  tools/call read path=a.md · " in shown
    errors = sandbox.run("logs", "--all", "--level", "error", "--search", "DISK").stdout.splitlines()
    assert [text[24:] for text in errors] == ["ERROR   [笔记] cursor:stderr  ERROR disk is full"]


def test_traffic_has_the_json(sandbox, recorded):
    shown = sandbox.run("logs", "笔记", "--traffic").stdout
    assert '→ {"jsonrpc": "2.0", "id": 1, "method": "tools/call"' in shown
    assert "disk is full" not in shown
    last = json.loads(sandbox.run("logs", "笔记", "--traffic", "--json", "-n", "1").stdout)
    assert (last["client"], last["level"], last["call"]["error"]) == ("cursor", "error", "no such file")


def test_follow_prints_what_comes_later(sandbox):
    write_stderr(sandbox.data_dir, "notes", "first\n")
    follower = sandbox.start(own_program("mcptray"), "logs", "notes", "--follow", stdout=subprocess.PIPE, text=True)
    with follower.stdout as printed:
        assert printed.readline().endswith("first\n")
        write_stderr(sandbox.data_dir, "notes", "second\n")
        assert printed.readline().endswith("second\n")


def test_no_log_no_server_and_no_name(sandbox):
    empty = sandbox.run("logs", "system")
    assert (empty.stdout, "Nothing has been logged yet" in empty.stderr) == ("", True)
    assert "no server named nope" in sandbox.run("logs", "nope", expect=1).stderr
    sandbox.run("logs", expect=2)


def test_clear_deletes_one_servers_files(sandbox, recorded):
    write_stderr(sandbox.data_dir, "other", "stays\n")
    sandbox.run("logs", "笔记", "--clear")
    assert len(log_files(sandbox.data_dir)) == 1


def test_calls_are_counted_once_and_the_last_list_is_whole(sandbox, service, recorded):
    def counts():
        return [(tool.tool, tool.calls, tool.errors) for tool in service.logs.call_stats("笔记")]

    assert counts() == counts() == [("read", 2, 1)]
    writer = LogWriter(sandbox.data_dir, "笔记", "codex")
    call(writer, 1, "x")
    writer.close()
    assert counts() == [("read", 2, 1), ("x", 1, 0)]
    assert service.logs.last_tools("笔记", "cursor").names == ("read", "x")
    assert service.logs.last_tools("笔记", "codex") is None
