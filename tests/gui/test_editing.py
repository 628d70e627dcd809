"""Forms in the window: what is typed is kept, and every message leads somewhere."""

import contextlib
import json

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from mcptray.clients.wrapping.bridge import without_bridge
from tests.support.plain import plain_entry
from tests.support.remote_servers import KEY, RemoteServers
from tests.support.supervising import wait_until_gone
from tests.support.widgets import click, named, see, until, visible_text
from tests.support.window import dialog_of, fill, open_server, open_tab, remove, see_listed


def last_box(parent, name):
    def find():
        boxes = [box for box in parent.findChildren(QLineEdit) if box.accessibleName() == name and box.isVisible()]
        return boxes[-1] if boxes and not boxes[-1].text() else None

    return until(find, f"an empty box named {name}")


def test_typing_survives_a_switch_and_a_visit_to_another_server(open_app, sandbox):
    config = sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": plain_entry("search")}})
    desktop = open_app()
    window = desktop.window
    open_server(window, "mysql")
    fill(window, "User", "reader")

    open_server(window, "notes", "Settings")
    click(window, "Add an argument")
    last_box(window, "Argument").setText("read")
    click(window, "Add an argument")
    entries = desktop.roster.servers["notes"].entries
    click(window, "Manage")
    until(lambda: desktop.roster.servers["notes"].entries != entries)

    open_server(window, "mysql")
    assert named(window, "User", QLineEdit).text() == "reader"
    open_server(window, "notes", "Settings")
    click(window, "Review and save…")
    QTest.keyClick(named(dialog_of(window), "Save"), Qt.Key.Key_Return)
    until(lambda: json.loads(config.read_bytes())["mcpServers"]["notes"]["args"][-2:] == ["search", "read"])
    assert "mcptray-relay" in config.read_text(encoding="utf-8")


def test_a_header_is_added_with_a_url_and_changed_behind_the_bridge(open_app, sandbox, service, host):
    def written():
        (server,) = service.configs.find("far")
        return without_bridge(host, server.entry)

    config = sandbox.write(service.configs.file("claude-desktop").path, {"mcpServers": {}})
    window = open_app().window
    with contextlib.closing(RemoteServers()) as servers:
        dialog = window.add_server()
        dialog.open_text(url := f"{servers.url}/keyed/mcp")
        fill(dialog, "Name", "far")
        click(dialog, "Add a header")
        last_box(dialog, "Name").setText("X-Api-Key")
        (value := last_box(dialog, "Value")).setText(KEY)
        assert value.echoMode() == QLineEdit.EchoMode.Password
        assert KEY not in visible_text(dialog)
        if not named(dialog, "Claude Desktop").isChecked():
            click(dialog, "Claude Desktop")
        click(dialog, "Check and install")
        see_listed(window, "far, Healthy")
    assert written().headers == {"X-Api-Key": KEY}

    open_tab(window, "Settings")
    assert named(window, "Address", QLineEdit).text() == url
    fill(window, "Value", "a-newer-key-0815")
    click(window, "Review and save…")
    click(dialog_of(window), "Save")
    click(window, "Save anyway")  # The server has gone, so the check fails.
    until(lambda: written().headers == {"X-Api-Key": "a-newer-key-0815"})
    assert "a-newer-key" not in config.read_text(encoding="utf-8")


def test_a_name_that_a_client_refuses_is_replaced(open_app, sandbox):
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"我的 notes": plain_entry("search")}})
    config = sandbox.write(".codex/config.toml", "")
    window = open_app().window
    open_server(window, "我的 notes")
    click(window, "Install 我的 notes in Codex")
    see(window, "installed as notes")
    assert "[mcp_servers.notes]" in config.read_text(encoding="utf-8")


def test_a_copy_that_lacks_a_value_can_be_changed_on_the_way(open_app, sandbox):
    entry = plain_entry("search") | {"env": {"SITE": "${input:site}"}}
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"jotter": entry}})
    config = sandbox.write(".codex/config.toml", "")
    window = open_app().window
    open_server(window, "jotter")
    click(window, "Install jotter in Codex")
    click(window, "Change it first…")
    fill(dialog := dialog_of(window), "Name", "notes")
    fill(dialog, "site", "acme")
    for client, wanted in (("Codex", True), ("Cursor", False)):
        if named(dialog, client).isChecked() != wanted:
            click(dialog, client)
    QTest.keyClick(named(dialog, "Name"), Qt.Key.Key_Return)
    until(lambda: "[mcp_servers.notes]" in config.read_text(encoding="utf-8"))


def test_a_test_copy_ends_with_its_last_entry(open_app, sandbox):
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": plain_entry("search")}})
    desktop = open_app(supervise=True)
    open_server(desktop.window, "notes")
    desktop.context.jobs.wait_for(desktop.context.service.supervision.start_any("notes"))
    see(desktop.window, "Test copy: Running")
    pid = desktop.roster.servers["notes"].status.pid
    remove(desktop.window, "notes", "Cursor")
    until(lambda: "notes" not in desktop.roster.servers)
    wait_until_gone(pid)
