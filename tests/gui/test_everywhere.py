"""One server in all its clients, from the window."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu, QTableView

from mcptray.gui.setups import export
from tests.support.fleet import NEW_KEY, OLD_KEY, OTHER_KEY, entries, write_servers
from tests.support.plain import plain_entry
from tests.support.widgets import click, named, see, until
from tests.support.window import click_cell, dialog_of, fill, open_server, texts_in


def tools(service, name="notes"):
    return {client: it.args[-1] for client, it in entries(service, name).items()}


def test_the_same_servers_everywhere_are_one_change(open_app, sandbox, service):
    cursor = {"notes": plain_entry("a"), "bad": plain_entry("--crash")}
    write_servers(sandbox, service, cursor=cursor, codex={"notes": plain_entry("b")}, gemini={})
    window = open_app().window
    click(window, "Clients")
    click(window, "Same servers in all clients")
    click(dialog_of(window), "Also make the entries that differ the same as the chosen one")
    click(dialog_of(window), "Install")
    see(window, "Left out: bad")
    assert len(set(tools(service).values())) == 1 and len(tools(service)) == 3
    window.activateWindow()
    until(window.isActiveWindow)
    QTest.keyClick(window, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    until(lambda: tools(service) == {"cursor": "a", "codex": "b"})


def test_entries_are_made_to_agree_and_then_edited_once_with_a_check(open_app, sandbox, service):
    write_servers(sandbox, service, cursor={"notes": plain_entry("a")}, codex={"notes": plain_entry("b")})
    desktop = open_app()
    open_server(window := desktop.window, "notes", "Settings")
    click(window, "Use the one in Codex everywhere")
    until(lambda: not desktop.roster.servers["notes"].differs)
    assert tools(service) == {"cursor": "b", "codex": "b"}
    fill(window, "Command", "no-such-program")
    click(window, "Review and save…")
    click(dialog_of(window), "Save")
    see(window, "would not work")
    assert "no-such-program" not in {it.command for it in entries(service, "notes").values()}
    click(dialog_of(window), "Save anyway")
    until(lambda: {it.command for it in entries(service, "notes").values()} == {"no-such-program"})


def test_a_key_is_changed_where_it_is_the_same(open_app, sandbox, service):
    old, other = ({"gh": plain_entry("a", env={"GITHUB_TOKEN": key})} for key in (OLD_KEY, OTHER_KEY))
    write_servers(sandbox, service, cursor=old, codex=old, gemini=other)
    window = open_app().window
    click(window, "Secrets")
    click(window, "Change GITHUB_TOKEN of gh")
    fill(dialog_of(window), "New value", NEW_KEY)
    click(dialog_of(window), "Replace it")
    click(window, f"Only in {service.secrets.all()[0].clients}")
    see(window, "Changed GITHUB_TOKEN of gh")
    keys = {client: it.env["GITHUB_TOKEN"] for client, it in entries(service, "gh").items()}
    assert keys == {"cursor": NEW_KEY, "codex": NEW_KEY, "gemini": OTHER_KEY}


def test_an_export_comes_back_and_the_tray_switches_profiles(open_app, sandbox, service):
    write_servers(sandbox, service, cursor={"notes": plain_entry("a", env={"API_KEY": OLD_KEY})})
    service.profiles.put({"quiet": {"cursor": []}})
    desktop, path = open_app(), sandbox.home / "set-up.json"
    export(desktop.context, str(path))
    until(path.exists)
    write_servers(sandbox, service, cursor={})
    (dialog := desktop.window.add_server()).open_file(path)
    fill(dialog, "API_KEY", NEW_KEY)
    click(dialog, "Check and install")
    until(lambda: entries(service, "notes"))
    assert entries(service, "notes")["cursor"].env == {"API_KEY": NEW_KEY}
    profiles = next(it.menu() for it in desktop.tray.contextMenu().actions() if it.text() == "Profiles")
    profiles.actions()[0].trigger()
    until(lambda: not entries(service, "notes")["cursor"].enabled)


def test_a_whole_row_and_a_whole_column_of_the_grid(open_app, sandbox, service):
    write_servers(sandbox, service, cursor={"notes": plain_entry("a"), "tasks": plain_entry("b")}, codex={})
    desktop = open_app()
    click(window := desktop.window, "Clients")
    grid = named(window, "Servers in each client", QTableView)
    click_cell(grid, [row[0] for row in texts_in(grid)].index("notes"), grid.model().columnCount() - 1)
    until(lambda: len(desktop.roster.servers["notes"].entries) == 2)
    grid.horizontalHeader().sectionClicked.emit(1)
    menu = until(lambda: next((it for it in window.findChildren(QMenu) if it.isVisible()), None))
    next(it for it in menu.actions() if it.text() == "Disable all").trigger()
    menu.close()
    see(window, "Disabled notes, tasks in Cursor")
    assert {client: it.enabled for client, it in entries(service, "notes").items()} == {"cursor": False, "codex": True}
