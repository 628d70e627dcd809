"""The bundled servers in the window, as real supervised processes."""

import json
import sys

from PySide6.QtWidgets import QMenu

from mcptray.supervisor.state import Policy
from tests.support.rpc import Session, text_of
from tests.support.supervising import is_alive, kill, wait_until_gone
from tests.support.widgets import click, named, see, until, visible_text
from tests.support.window import dialog_of, fill, listed, open_server, open_tab, see_listed, see_row


def pid_of(desktop, name):
    return until(lambda: desktop.roster.servers[name].status.pid)


def tray_actions(desktop, title):
    menus = desktop.tray.contextMenu().findChildren(QMenu)
    (menu,) = [
        menu for menu in menus if menu.menuAction() in desktop.tray.contextMenu().actions() and menu.title() == title
    ]
    return {action.text(): action for action in menu.actions()}


def test_system_runs_by_itself_and_can_be_stopped_started_and_restarted(open_app):
    desktop = open_app(supervise=True)
    window = desktop.window
    see_listed(window, "system, Running")
    assert listed(window) == ["system, Running"]
    assert desktop.tray.tone == "good"

    open_server(window, "system")
    see(window, "3 tools ·")
    see(window, "answers in")
    first = pid_of(desktop, "system")

    click(window, "Stop")
    see(window, "It is stopped")
    wait_until_gone(first)
    assert desktop.tray.tone == "quiet"

    actions = tray_actions(desktop, "system · Stopped")
    assert not actions["Stop"].isEnabled()
    actions["Start"].trigger()
    see_listed(window, "system, Running")
    second = pid_of(desktop, "system")

    click(window, "Restart")
    until(lambda: pid_of(desktop, "system") != second)
    see_listed(window, "system, Running")
    assert not is_alive(second)

    kill(pid_of(desktop, "system"))
    open_tab(window, "Logs")
    see_row(window, "exited with code 15" if sys.platform == "win32" else "SIGKILL")


def test_from_setting_up_files_to_finding_a_clients_error_in_the_log(open_app, sandbox):
    notes = sandbox.write("文档/notes.md", "Ship on Friday.")
    config = sandbox.write(".cursor/mcp.json", "{}\n")
    desktop = open_app(supervise=True)
    window = desktop.window

    open_server(window, "files")
    click(window, "Save and start")
    see(window, "A value is required.")
    fill(window, "Folders", f'"{notes.parent}"')
    click(window, "Save and start")
    see_listed(window, "files, Running")
    click(window, "Install files in Cursor")
    named(window, "files in Cursor: Installed")

    entry = json.loads(config.read_bytes())["mcpServers"]["files"]
    client = Session(sandbox, entry["command"], *entry["args"])
    assert "Ship on Friday." in text_of(client.call("read_file", path=str(notes)))
    client.refusal("read_file", path=str(config))

    see_row(window, "read_file 2 1")
    until(lambda: "No client is connected." not in visible_text(window))
    open_tab(window, "Logs")
    see_row(window, "Error", "read_file")
    open_tab(window, "Traffic")
    see_row(window, "Cursor", "read_file")

    # Cursor can reach what these settings allow, so they do not change unasked.
    open_tab(window, "Settings")
    click(window, "Allow writing")
    click(window, "Save")
    see(dialog := dialog_of(window), "Cursor")
    click(dialog, "Change them")
    until(lambda: "write_file" in client.tools())


def test_a_failing_server_is_told_once_and_the_notification_opens_its_page(open_app, sandbox, service):
    service.supervision.policy = Policy(first_backoff=0.01)
    sandbox.write("broken/mcptray_servers/__init__.py", "raise SystemExit('the <i>disk</i> is gone')")
    service.host.env["PYTHONPATH"] = str(sandbox.home / "broken")
    desktop, told = open_app(), []
    desktop.notifier.raised.connect(lambda title, *_: told.append(title))
    desktop.context.jobs.wait_for(service.supervision.open())

    see_listed(desktop.window, "system, Failed")
    assert desktop.tray.tone == "bad"
    click(desktop.window, "Show the cause")
    see(desktop.window, "the <i>disk</i> is gone")
    assert told == ["system failed to start"]


def test_mysql_asks_for_its_connection_and_says_why_a_test_fails(open_app, unused_port):
    window = open_app().window
    open_server(window, "mysql")
    fill(window, "User", "reader")
    fill(window, "Port", "many")
    click(window, "Test connection")
    see(window, "whole number")
    fill(window, "Port", unused_port)
    click(window, "Test connection")
    see(window, f"127.0.0.1:{unused_port}")


def test_sqlite_can_be_tried_with_nothing_installed(open_app):
    window = open_app(supervise=True).window
    open_server(window, "sqlite")
    click(window, "Use an example")
    until(lambda: named(window, "Database file").text())
    click(window, "Save and start")
    see_listed(window, "sqlite, Running")
