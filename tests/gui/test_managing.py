"""Managing a server in the window, with a real relay and a real client session."""

import json
import re
import sys
import time
from types import SimpleNamespace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QCheckBox, QTableWidget

from mcptray.common.managed.options import Options
from mcptray.common.managed.reports import Incident
from mcptray.relay.connections import ServerConnection
from tests.support.managed_entry import add_entry
from tests.support.managing import STATEFUL, connect
from tests.support.plain import plain_entry
from tests.support.rpc import Session
from tests.support.supervising import is_alive, kill, use_servers
from tests.support.widgets import click, named, see, until
from tests.support.window import click_cell, dialog_of, open_server, open_tab, see_listed, see_row


def test_manage_all_says_what_it_saves_and_the_switch_gives_the_bytes_back(open_app, sandbox):
    config = add_entry(sandbox, managed=False)
    before = config.read_bytes()
    Session(sandbox, *STATEFUL)
    window = open_app().window
    click(window, "Manage all…")
    see(dialog_of(window), "Copies running now: ")
    until(lambda: (dialog := dialog_of(window)).height() == dialog.heightForWidth(dialog.width()), "no spare height")
    click(dialog_of(window), "Manage them")
    see_listed(window, "notes, Ready")
    assert "--manage" in json.loads(config.read_bytes())["mcpServers"]["notes"]["args"]

    open_server(window, "notes")
    click(window, "Share one process between all sessions")
    click(window, "Stop when it has been idle for")
    until(lambda: (options := Options.read(sandbox.data_dir, "notes")).share and options.idle_minutes == 30)
    assert named(window, "Manage", QCheckBox).isChecked()
    click(window, "Manage")
    until(lambda: config.read_bytes() == before)


def test_a_server_that_fails_its_check_is_left_direct(open_app, sandbox):
    config = add_entry(sandbox, managed=False)
    before = config.read_bytes()
    (sandbox.home / "broken").touch()
    window = open_app().window
    open_server(window, "notes")
    click(window, "Manage")
    see(window, "Nothing was changed.")
    assert config.read_bytes() == before and not named(window, "Manage", QCheckBox).isChecked()


def test_manage_all_can_be_cancelled_and_says_what_to_do_after_a_partial_success(open_app, sandbox):
    pid_file = sandbox.home / "pid"
    hangs = f"import os, time; print(os.getpid(), file=open({str(pid_file)!r}, 'w'), flush=True); time.sleep(600)"
    config = sandbox.write(
        ".cursor/mcp.json", {"mcpServers": {"hangs": {"command": sys.executable, "args": ["-c", hangs]}}}
    )
    before, window = config.read_bytes(), open_app().window
    click(window, "Manage all…")
    click(dialog_of(window), "Manage them")
    pid = int(until(lambda: pid_file.exists() and pid_file.read_text()))
    click(window, "Cancel (1 of 1)")
    until(lambda: not is_alive(pid), "the check to end")
    assert config.read_bytes() == before

    keyed = plain_entry("search") | {"env": {"API_KEY": "made-up-0123456789"}}
    sandbox.write(config, {"mcpServers": {"hangs": {"command": "no-such-program-anywhere"}, "notes": keyed}})
    see_listed(window, "notes, Not checked")
    click(window, "Manage all…")
    click(dialog_of(window), "Manage them")
    see(window, "Entries now managed: 1. Left as they were: 1.")
    click(window, "Details")
    for words in ("hangs: The program", "keychain", "Cursor"):
        see(dialog_of(window), words)


def test_crashes_are_told_once_and_the_session_is_restarted_and_its_tools_hidden(open_app, sandbox):
    add_entry(use_servers(sandbox))
    desktop, told = open_app(supervise=True), []
    window = desktop.window
    desktop.notifier.raised.connect(lambda title, text, _: told.append(title))
    session = connect(sandbox)
    kill(session.data("who")["pid"])
    see_listed(window, "notes, Crashed today")
    session.reply_to(session.send("tools/call", name="crash", arguments={}))
    see_listed(window, "notes, Crashed twice today")
    click(window, "Show the cause")
    see(window, "RuntimeError: the index is damaged")
    assert told == ["notes crashed"] and desktop.tray.tone == "warning"

    click(window, "Dismiss")
    click(window, "Restart")
    see_listed(window, "notes, Running")
    see_row(window, "Cursor", "Running", str(session.data("who")["pid"]))

    open_tab(window, "Hide tools")
    click(window, "Hide those never called")
    until(lambda: list(session.tools()) == ["who"])
    see(window, "1 of 2 tools shown")
    see(window, "· 1 tool ·")
    table = named(window, "Tools that clients see", QTableWidget)
    click_cell(table, table.findItems("echo", Qt.MatchFlag.MatchExactly)[0].row())
    QTest.keyClick(table, Qt.Key.Key_Space)
    until(lambda: sorted(session.tools()) == ["echo", "who"])


def test_what_happened_with_the_app_closed_is_told_at_the_next_launch(open_app, sandbox, service):
    add_entry(sandbox)
    Incident(name="notes", kind="crash", time=1e9, last_stderr=["KeyError: 'long ago'"]).write(sandbox.data_dir)
    window = open_app().window
    click(window, "Show the cause")
    see(window, "KeyError: 'long ago'")
    assert service.supervision.incidents.take_news() == {}


@pytest.mark.parametrize("code", [3, -9, None])
def test_the_relays_reason_is_shown_in_the_users_language(open_app, sandbox, service, code):
    add_entry(sandbox)
    reason = ServerConnection.ending(SimpleNamespace(exit_code=code))
    Incident(name="notes", kind="crash", time=time.time(), reason=reason).write(sandbox.data_dir)
    service.preferences.update(language="zh_CN")
    roster = open_app().roster
    assert not re.search("[a-z]", until(lambda: roster.triaged["notes"].reason))


def test_a_bundled_servers_tools_are_listed_for_hiding_on_request(open_app, sandbox):
    window = open_app().window
    open_server(window, "system", "Hide tools")
    click(window, "List its tools")
    see(window, "tools shown")
