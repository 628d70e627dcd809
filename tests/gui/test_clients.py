"""Installing, removing and undoing from the window, on real files."""

import json
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit, QTableView

from mcptray.gui.window import SMALLEST
from tests.support.plain import plain_entry
from tests.support.widgets import click, named, see, until, visible_text
from tests.support.window import (
    click_cell,
    dialog_of,
    fill,
    listed,
    open_server,
    open_tab,
    remove,
    see_listed,
    see_row,
    texts_in,
)

CODEX = '# Mine.\r\nmodel = "o5"\r\n\r\n[mcp_servers.old]  # Kept.\r\ncommand = "old"\r\n'


@pytest.fixture
def cursor(sandbox):
    return sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": plain_entry("search_notes")}})


def servers_in(path):
    return json.loads(path.read_bytes())["mcpServers"]


def test_one_click_on_the_first_page_installs_and_undo_gives_back_the_bytes(open_app, sandbox):
    config = sandbox.write(".codex/config.toml", mine := CODEX.partition("[")[0])
    window = open_app().window

    click(window, "Install in Codex")
    see_row(window, "system", "Codex")
    assert "Welcome" not in visible_text(window)
    assert config.read_bytes().startswith(mine.encode())
    assert b"[mcp_servers.system]\r\n" in config.read_bytes()

    click(window, "Undo")
    see(window, "Give your client its first tools")
    assert config.read_bytes() == mine.encode()


def test_a_file_that_does_not_parse_is_refused_with_its_place(open_app, sandbox):
    config = sandbox.write(".cursor/mcp.json", broken := '{\n  "mcpServers": {\n    "a" {}\n  }\n}')
    desktop = open_app()
    see(window := desktop.window, "The config file of Cursor is broken.")
    assert desktop.tray.tone == "bad"
    assert "Welcome" not in visible_text(window)
    open_server(window, "system")
    click(window, "Install system in Cursor")
    see(window, "line 3, column 9")
    assert config.read_text() == broken


def test_the_list_follows_outside_edits_and_offers_to_restore_what_vanished(open_app, sandbox, cursor):
    desktop, told = open_app(), []
    window = desktop.window
    desktop.notifier.raised.connect(lambda title, text, _: told.append(text))
    see_listed(window, "notes, Not checked")

    both = servers_in(cursor) | {"<b>天气</b>": plain_entry("forecast")}
    sandbox.write(cursor, "")  # As an editor leaves it for a moment, which is worth no notification.
    until(lambda: desktop.roster.files.vanished)
    sandbox.write(cursor, {"mcpServers": both})
    see_listed(window, "<b>天气</b>, Not checked")

    sandbox.write(cursor, {"preferences": {}})
    until(lambda: told, "a notification")
    see(window, "Gone from Cursor, and not by mcptray")
    assert "notes, Not checked" not in listed(window)
    click(window, "Restore")
    see_listed(window, "notes, Not checked")
    assert json.loads(cursor.read_bytes()) == {"preferences": {}, "mcpServers": both}
    assert told == ["Gone from Cursor, and not by mcptray: notes, <b>天气</b>"]


def test_a_cell_of_the_grid_installs_shows_a_difference_and_removes(open_app, sandbox, cursor):
    gemini = sandbox.write(".gemini/settings.json", {"mcpServers": {"other": plain_entry("other")}})
    window = open_app().window
    click(window, "Clients")
    grid = named(window, "Servers in each client", QTableView)

    def cell(text):
        def find():
            rows = texts_in(grid, Qt.ItemDataRole.AccessibleTextRole)
            return next(((number, row.index(text)) for number, row in enumerate(rows) if text in row), None)

        return until(find, text)

    click_cell(grid, *cell("notes, Gemini CLI: Install"))
    cell("notes, Gemini CLI: Installed")
    assert servers_in(gemini)["notes"]["args"] == servers_in(cursor)["notes"]["args"]

    sandbox.write(cursor, {"mcpServers": {"notes": plain_entry("another_tool")}})
    click_cell(grid, *cell("notes, Gemini CLI: Differs"))
    see(dialog := dialog_of(window), "Differs from Cursor in: args")
    assert "notes" in servers_in(gemini)
    click(dialog, "Remove from Gemini CLI")
    cell("notes, Gemini CLI: Install")
    assert list(servers_in(gemini)) == ["other"]

    window.resize(SMALLEST)
    until(lambda: grid.horizontalHeader().length() <= grid.viewport().width() < SMALLEST.width(), "the columns to fit")

    open_tab(window, "Config files")
    see(window, str(gemini))


@pytest.mark.parametrize("status", ["Installed", "Differs", "Broken", "Disabled"])
def test_a_status_explains_itself_and_changes_nothing_however_it_is_pressed(open_app, sandbox, status):
    entry = {"command": "no-such-program"} if status == "Broken" else plain_entry("search")
    toml = "".join(f"{key} = {json.dumps(value)}\n" for key, value in entry.items())
    enabled = "enabled = false\n" if status == "Disabled" else ""
    config = sandbox.write(".codex/config.toml", text := f"[mcp_servers.notes]\n{toml}{enabled}")
    if status == "Differs":
        sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": plain_entry("other")}})
    desktop = open_app()
    window, heading = desktop.window, f"notes in Codex: {status}"
    if status == "Broken":
        desktop.roster.check("notes")

    def read_and_press_enter_again():
        see(dialog := dialog_of(window), heading)
        see(dialog, str(config))
        if status == "Broken":
            see(dialog, "no-such-program")
            named(dialog, "Show the cause")
        QTest.keyClick(dialog.focusWidget(), Qt.Key.Key_Return)
        assert not dialog.isVisible()

    open_server(window, "notes")
    click(window, heading)
    read_and_press_enter_again()
    QTest.keyClick(named(window, heading), Qt.Key.Key_Space)
    read_and_press_enter_again()

    click(window, "Clients")
    grid = named(window, "Servers in each client", QTableView)
    rows = texts_in(grid, Qt.ItemDataRole.AccessibleTextRole)
    click_cell(grid, 0, rows[0].index(f"notes, Codex: {status}"))
    read_and_press_enter_again()
    QTest.keyClick(grid, Qt.Key.Key_Return)
    read_and_press_enter_again()

    (in_tray,) = (item for item in desktop.tray.contextMenu().actions() if item.text().startswith("notes ·"))
    in_tray.menu().actions()[0].trigger()
    assert (window.place.server, window.place.tab) == ("notes", "overview")
    assert config.read_text(encoding="utf-8") == text


def test_a_server_that_would_show_no_tools_is_not_installed_unasked(open_app, sandbox):
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": plain_entry("--crash")}})
    config = sandbox.write(".codex/config.toml", CODEX)
    window = open_app().window
    open_server(window, "notes")
    click(window, "Install notes in Codex")
    see(dialog := dialog_of(window), "the <b>index</b> is damaged")
    assert config.read_bytes() == CODEX.encode()
    click(dialog, "Install anyway")
    until(lambda: "[mcp_servers.notes]" in config.read_text(encoding="utf-8"))


def test_an_entry_is_edited_with_a_masked_diff_and_the_history_takes_it_back(open_app, sandbox):
    entry = plain_entry("search", env={"API_TOKEN": "hunter2hunter2"}, theirs=1)
    config = sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": entry}})
    before = config.read_bytes()
    window = open_app().window
    open_server(window, "notes", "Settings")
    assert named(window, "Value", QLineEdit).echoMode() == QLineEdit.EchoMode.Password

    fill(window, "Value", "swordfish99swordfish")
    fill(window, "Argument", 'say "--quoted"')
    click(window, "Review and save…")
    diff = named(dialog := dialog_of(window), "Changes").toPlainText()
    assert "--quoted" in diff
    assert "swordfish" not in diff
    assert "hunter2" not in diff
    click(dialog, "Save")
    click(window, "Save anyway")  # That argument is no script.
    edited = entry | {"args": ['say "--quoted"', "search"], "env": {"API_TOKEN": "swordfish99swordfish"}}
    until(lambda: servers_in(config)["notes"] == edited)

    click(window, "Show change")
    see(window, "--quoted")
    click(window, "Undo this change")
    see_row(window, "(undone)")
    assert config.read_bytes() == before


@pytest.mark.parametrize("switch", ["Manage", "Enabled in Cursor"])
def test_a_switch_turned_twice_leaves_no_trace(open_app, cursor, switch):
    before = cursor.read_bytes()
    desktop = open_app()
    entries = desktop.roster.servers["notes"].entries
    open_server(desktop.window, "notes", "Settings")
    click(desktop.window, switch)
    until(lambda: desktop.roster.servers["notes"].entries != entries)
    assert cursor.read_bytes() != before
    click(desktop.window, switch)
    until(lambda: cursor.read_bytes() == before)


def test_with_previews_on_nothing_is_written_until_the_user_agrees(open_app, service, cursor):
    before = cursor.read_bytes()
    window = open_app().window
    click(window, "Preferences")
    click(window, "Show each change before writing it")
    open_server(window, "notes")
    until(lambda: service.preferences.get().preview_changes)

    remove(window, "notes", "Cursor")
    see(dialog := dialog_of(window), '-    "notes"')
    click(dialog, "Cancel")
    assert cursor.read_bytes() == before

    remove(window, "notes", "Cursor")
    click(dialog_of(window), "Apply")
    see(window, "Welcome to mcptray")
    assert servers_in(cursor) == {}


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a script without an extension")
def test_a_running_claude_desktop_is_not_written_under_without_asking(open_app, sandbox, service):
    path = service.configs.file("claude-desktop").path
    sandbox.write(path, {"mcpServers": {"notes": plain_entry("search")}})
    sandbox.start(sys.executable, sandbox.write("bin/claude-desktop", "import time; time.sleep(600)"))
    window = open_app().window
    open_server(window, "notes")
    remove(window, "notes", "Claude Desktop")
    see(dialog := dialog_of(window), "Claude Desktop is running and would overwrite this change.")
    named(dialog, "Restart it and apply")
    assert "notes" in servers_in(path)
    click(dialog, "Write it anyway")
    until(lambda: not servers_in(path))


def test_a_projects_entry_is_marked_and_is_copied_only_with_consent(open_app, sandbox, service):
    config = sandbox.write(".cursor/mcp.json", "{}")
    sandbox.write("work/.cursor/mcp.json", {"mcpServers": {"shared": plain_entry("search")}})
    service.preferences.update(projects=[str(sandbox.home / "work")])
    window = open_app().window
    click(window, "Clients")
    grid = named(window, "Servers in each client", QTableView)
    assert texts_in(grid, Qt.ItemDataRole.AccessibleTextRole)[0][:2] == ["shared", "shared, Cursor: In a project"]

    open_server(window, "shared")
    named(window, "Cursor · work")
    click(window, "Install shared in Cursor")
    see(dialog := dialog_of(window), f"only if you trust {sandbox.home / 'work'}")
    assert config.read_text() == "{}"
    click(dialog, "Check and install")
    named(window, "shared in Cursor: Installed")
