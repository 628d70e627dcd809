"""The clients' own logs, in the places and shapes that they have on each system."""

import contextlib
import json
import sqlite3
import time
from datetime import UTC, datetime

import pytest

from mcptray.clients.table import client_by_id
from mcptray.logs.textlogs import Subject, TextLogs
from mcptray.logs.timeline import Timeline
from mcptray.service.facade import Service
from tests.support.logs import write_stderr

CLAUDE = """\
2026-11-03T08:00:00.100Z [notes] [info] Using MCP server command: /opt/node with path: {
  paths: [ '/opt', [length]: 1 ]
}
2026-11-03T08:00:00.200Z [notes] [info] Message from client: method="initialize" id=0
Traceback (most recent call last):
  File "notes.py", line 1
KeyError: 'NOTES_DIR'
2026-11-03T08:00:00.300Z [notes] [error] Server disconnected.
"""
CURSOR = """\
2026-11-03 09:00:00.100 [info] connecting stdio for "notes" (user-notes)
2026-11-03 09:00:00.200 [error] index loaded
2026-11-03 09:00:00.300 [error] WARNING slow disk
2026-11-03 09:00:00.400 [error] Client error for command spawn npx ENOENT
"""
APP_FOLDERS = {"linux": ".config", "macos": "Library/Application Support", "windows": "AppData/Roaming"}
PACKAGE = "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache"


def shown(records):
    return [(record.level, record.text.split("\n")[-1]) for record in records]


def everything(service):
    return [(record.server, record.text) for record in service.logs.timeline(None).poll(final=True)]


def codex_log(sandbox, *rows, run=None, when=1700000000, target="codex_mcp"):
    path = sandbox.home / ".codex" / "logs_2.sqlite"
    path.parent.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS logs (ts, level, target, feedback_log_body, process_uuid)")
        database.executemany("INSERT INTO logs VALUES (?, ?, ?, ?, ?)", [(when, a, target, b, run) for a, b in rows])


@pytest.mark.parametrize(
    ("system", "folder"),
    [
        ("linux", ".config/Claude/logs"),
        ("macos", "Library/Logs/Claude"),
        ("windows", "AppData/Local/Claude/Logs"),
        ("windows", "AppData/Roaming/Claude/logs"),
        ("windows", f"{PACKAGE}/Roaming/Claude/logs"),
        ("windows", f"{PACKAGE}/Local/Claude/Logs"),
    ],
)
def test_claude_desktop(sandbox, system, folder):
    sandbox.write(f"{folder}/mcp-server-notes.log", "\ufeff" + CLAUDE.replace("\n", "\r\n"))
    sandbox.write(f"{folder}/mcp-server-notes-2.log", "another server\n")
    sandbox.write(f"{folder}/mcp.log", "2026-11-03T08:00:00.300Z [error] [notes] Server disconnected.\n")
    records = Service(sandbox.host(system)).logs.client_logs("claude-desktop")("notes")
    assert shown(records) == [
        ("info", "}"),
        ("debug", 'Message from client: method="initialize" id=0'),
        ("error", "KeyError: 'NOTES_DIR'"),
        ("error", "Server disconnected."),
    ]
    assert records[2].time == datetime(2026, 11, 3, 8, 0, 0, 200_000, UTC).timestamp()


def test_the_file_about_all_servers_stands_in_for_a_missing_one(sandbox):
    lines = [
        "Z [error] [notes] spawn uvx ENOENT",
        "Z [info] [other] Config: {\n  theirs: 1\n}",
        "Z [notes] [warn] mine",
    ]
    sandbox.write(".config/Claude/logs/mcp.log", "".join(f"2026-11-03T08:00:00.000{line}\n" for line in lines))
    records = Service(sandbox.host("linux")).logs.recent("notes")
    assert shown(records) == [("error", "spawn uvx ENOENT"), ("warning", "mine")]


@pytest.mark.parametrize("system", APP_FOLDERS)
@pytest.mark.parametrize(
    "file",
    [
        "mcp-server-user-notes.log",
        "mcp-server-project-0-my-app-notes.log",
        "window1/exthost/anysphere.cursor-mcp/MCP user-notes.log",
    ],
)
def test_cursor_and_its_stderr_that_is_no_error(sandbox, system, file):
    session = f"{APP_FOLDERS[system]}/Cursor/logs/20261103T090000"
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"work-notes": {"command": "x"}}})
    project = sandbox.write("my app/.cursor/mcp.json", {"mcpServers": {"notes": {"command": "x"}}}).parent.parent
    Service(sandbox.host(system)).configs.set_project(project, listed=True)
    sandbox.write(f"{session}/mcp-server-project-0-my-app-old-notes.log", "a server that was removed\n")
    sandbox.write(f"{session}/{file}", CURSOR)
    sandbox.write(f"{session}/mcp-server-project-0-app-work-notes.log", "another server\n")
    records = Service(sandbox.host(system)).logs.client_logs("cursor")("notes")
    assert [record.level for record in records] == ["info", "info", "warning", "error"]
    assert records[0].time == datetime(2026, 11, 3, 9, 0, 0, 100_000).timestamp()


def test_vs_code_and_claude_code(sandbox):
    vscode = ".config/Code/logs/20261103T090000/window1/mcpServer.mcp.config.usrlocal.notes.log"
    sandbox.write(vscode, "2026-11-01 09:00:00.100 [warning] [server stderr] ready\n")
    line = json.dumps({"error": "Server stderr: ERROR no folder", "timestamp": "2026-11-03T09:00:00.000Z"})
    sandbox.write(".cache/claude-cli-nodejs/-home-me/mcp-logs-notes/2026-11-03.jsonl", line + "\n")
    records = Service(sandbox.host("linux")).logs.recent("notes")
    assert [(record.client, record.level, record.text) for record in records] == [
        ("vscode", "info", "ready"),
        ("claude-code", "error", "ERROR no folder"),
    ]


def test_codex_lines_go_to_the_server_with_that_command(sandbox, service):
    servers = {"notes": "/opt/node", "one": "npx", "two": "npx"}
    sandbox.write(".codex/config.toml", "".join(f'[mcp_servers.{n}]\ncommand = "{c}"\n' for n, c in servers.items()))
    codex_log(
        sandbox,
        ("INFO", "MCP server stderr (/opt/node): index loaded"),
        ("INFO", "MCP server stderr (npx): whose?"),
        (
            "WARN",
            'request{id=2 kind="a b"}:spawn:mcp.request: MCP server startup failed server_name="notes" error=closed',
        ),
        ("TRACE", "omitting pending optional MCP server server_name=notes-2"),
        ("INFO", None),
    )
    assert shown(service.logs.recent("notes")) == [
        ("info", "index loaded"),
        ("warning", 'MCP server startup failed server_name="notes" error=closed'),
    ]
    assert shown(service.logs.recent("one")) == []
    assert everything(service).count(("", "(from one of the npx servers) whose?")) == 1
    assert service.logs.client_logs("codex")("one") == []
    timeline = service.logs.timeline("notes")
    list(timeline.poll(final=True))
    codex_log(sandbox, ("INFO", "MCP server stderr (/opt/node): later"))
    assert shown(timeline.poll(final=True)) == [("info", "later")]


def test_a_codex_line_needs_evidence_from_its_own_run(sandbox, service):
    servers = {"a": "npx", "b": "/a/python", "c": "/b/python", "d": "python3.12"}
    sandbox.write(".codex/config.toml", "".join(f'[mcp_servers.{n}]\ncommand = "{c}"\n' for n, c in servers.items()))
    for run, names in {"alone": ["a"], "beside": ["a", "removed"], "before": ["b"]}.items():
        named = [("TRACE", f"ready server_name={name}") for name in names]
        codex_log(sandbox, ("INFO", f"MCP server stderr (npx): {run}"), *named, run=run)
    now = [("INFO", f"MCP server stderr ({it}): {it}") for it in ("/b/python", "python3.11", "C:/node/npx.cmd")]
    codex_log(sandbox, *now, when=time.time() + 5)
    codex_log(sandbox, ("INFO", "websocket loop started server_name=a"), target="codex_app_server")
    assert sorted(it for it in everything(service) if "ready" not in it[1]) == [
        ("", "(from one of the npx servers) before"),
        ("", "(from one of the npx servers) beside"),
        ("", "(from one of the python3.11 servers) python3.11"),
        ("a", "C:/node/npx.cmd"),
        ("a", "alone"),
        ("c", "/b/python"),
    ]


def test_text_that_is_no_known_servers_is_shown_once_and_without_secrets(sandbox):
    entry = {"command": "x", "env": {"NOTES_KEY": "from-the-env"}}
    sandbox.write(".config/Claude/claude_desktop_config.json", {"mcpServers": dict.fromkeys(["a b", "a.b"], entry)})
    sandbox.write(".config/Claude/logs/mcp-server-a_b.log", "either, with from-the-env\n")
    lines = ["[info] general", "[info] [a b] mine", "[info] [a] shorter"]
    sandbox.write(".config/Claude/logs/mcp.log", "".join(f"2026-11-03T08:00:00.000Z {line}\n" for line in lines))
    assert sorted(everything(Service(sandbox.host("linux")))) == [
        ("", "either, with ***"),
        ("", "general"),
        ("", "shorter"),
        ("a b", "mine"),
    ]


def test_a_codex_database_that_cannot_be_read_is_skipped(sandbox, service):
    sandbox.write(".codex/logs_9.sqlite", "not a database" * 100)
    assert service.logs.recent("notes") == []


def test_an_entrys_secrets_are_hidden_in_its_clients_log(sandbox):
    entry = {"command": "x", "args": ["--token", "from-a-flag"], "env": {"NOTES_KEY": "from-the-env"}}
    sandbox.write(".config/Claude/claude_desktop_config.json", {"mcpServers": {"notes": entry}})
    sandbox.write(".config/Claude/logs/mcp-server-notes.log", "got from-a-flag, from-the-env".encode("gbk"))
    assert shown(Service(sandbox.host("linux")).logs.recent("notes")) == [("info", "got ***, ***")]


def test_a_file_is_followed_as_it_appears_grows_and_is_replaced(sandbox):
    follower = TextLogs(sandbox.host("linux"), client_by_id("claude-desktop").logs, [Subject("notes", "c")], None, 1000)
    timeline = Timeline(follower)

    def news():
        return [record.text for record in timeline.poll(final=True)]

    assert news() == []
    path = sandbox.write(".config/Claude/logs/mcp-server-notes.log", "old\n" * 5000 + "one\n")
    assert news()[-2:] == ["old", "one"]
    with path.open("ab") as file:
        file.write(b"two\n")
    assert news() == ["two"]
    path.write_bytes(b"fresh\n")
    assert (news(), news()) == (["fresh"], [])


def test_stderr_that_the_relay_and_the_client_both_logged_is_shown_once(sandbox):
    write_stderr(sandbox.data_dir, "notes", "same\nsame\n", client="claude-desktop")
    sandbox.write(".config/Claude/logs/mcp-server-notes.log", "same\nsame\nonly theirs\n")
    assert [record.text for record in Service(sandbox.host("linux")).logs.recent("notes")] == [
        "same",
        "same",
        "only theirs",
    ]
