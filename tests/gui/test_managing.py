"""Managing a server in the window, with a real relay and a real client session."""

import json

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QCheckBox, QTableWidget

from mcptray.common.managed.options import Options
from mcptray.common.managed.reports import Incident
from tests.support.managed_entry import add_entry
from tests.support.managing import STATEFUL, connect
from tests.support.rpc import Session
from tests.support.supervising import kill, use_servers
from tests.support.widgets import click, named, see, until
from tests.support.window import click_cell, dialog_of, open_server, open_tab, see_listed, see_row


def test_manage_all_says_what_it_saves_and_the_switch_gives_the_bytes_back(open_app, sandbox):
    config = add_entry(sandbox, managed=False)
    before = config.read_bytes()
    Session(sandbox, *STATEFUL)
    window = open_app().window
    click(window, "Manage all…")
    see(dialog_of(window), "Copies running now: ")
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


def test_a_bundled_servers_tools_are_listed_for_hiding_on_request(open_app, sandbox):
    window = open_app().window
    open_server(window, "system", "Hide tools")
    click(window, "List its tools")
    see(window, "tools shown")
