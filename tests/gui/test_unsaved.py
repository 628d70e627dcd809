"""Nothing that the user has typed is dropped, unless they say so."""

import json
from functools import partial

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QComboBox, QLineEdit, QPlainTextEdit, QPushButton

from tests.support.plain import plain_entry
from tests.support.supervising import set_up
from tests.support.widgets import click, named, see, until
from tests.support.window import dialog_of, fill, open_server, open_tab, see_listed

SNIPPET = '{"mcpServers": {"a": {"command": "a", "env": {"A_KEY": "<key>"}}, "b": {"command": "b"}}}'


def choose(parent, name, index):
    box = named(parent, name, QComboBox)
    box.setCurrentIndex(index)
    box.activated.emit(index)


def shown(parent, name):
    return named(parent, name, QLineEdit).text()


def write(sandbox, file=".cursor/mcp.json", tool="search", **env):
    return sandbox.write(file, {"mcpServers": {"notes": plain_entry(tool, env=env)}})


@pytest.fixture
def desktop(open_app, sandbox):
    write(sandbox, LEVEL="1")
    write(sandbox, ".gemini/settings.json", LEVEL="1")
    desktop = open_app()
    open_server(desktop.window, "notes", "Settings")
    return desktop


@pytest.fixture
def quits(desktop, monkeypatch):
    monkeypatch.setattr(desktop, "quit", lambda: asked.append(True))
    asked = []
    return asked


def test_each_clients_entry_keeps_its_own_typing_until_it_is_saved_or_discarded(desktop, sandbox):
    window = desktop.window
    fill(window, "Value", "cursor's")
    choose(window, "Client", 1)
    assert shown(window, "Value") == "1"
    fill(window, "Value", "gemini's")
    choose(window, "Client", 0)
    assert shown(window, "Value") == "cursor's"
    assert named(window, "Client", QComboBox).itemText(1) == "Gemini CLI (not saved)"

    click(window, "Make the change in all its clients")
    click(window, "Review and save…")
    click(dialog_of(window), "Save")
    until(lambda: named(window, "Client", QComboBox).itemText(0) == "Cursor")
    assert "cursor's" in (sandbox.home / ".cursor/mcp.json").read_text(encoding="utf-8")
    choose(window, "Client", 1)
    assert shown(window, "Value") == "gemini's"
    click(window, "Discard changes")
    assert shown(window, "Value") == "1"
    assert not desktop.context.unsaved.places()


def test_an_outside_edit_and_the_typing_both_reach_the_file(desktop, sandbox):
    window = desktop.window
    fill(window, "Value", "typed")
    config = write(sandbox, tool="theirs", LEVEL="1", ADDED="outside")
    see(window, "The file has changed meanwhile")
    click(window, "Review and save…")
    click(dialog_of(window), "Save")
    merged = plain_entry("theirs", env={"LEVEL": "typed", "ADDED": "outside"})
    until(lambda: json.loads(config.read_bytes())["mcpServers"]["notes"] == merged)


def test_typing_waits_for_an_entry_that_is_gone_for_a_while(desktop, sandbox):
    fill(desktop.window, "Value", "typed")
    for file in (".cursor/mcp.json", ".gemini/settings.json"):
        sandbox.write(file, {"mcpServers": {}})
    see(desktop.window, "Welcome to mcptray")
    open_server(desktop.window, "system")
    write(sandbox, LEVEL="1")
    open_server(desktop.window, "notes", "Settings")
    assert shown(desktop.window, "Value") == "typed"


def test_typing_survives_other_tabs_and_pages_a_new_theme_and_a_new_language(desktop):
    fill(first := desktop.window, "Value", "typed")
    open_tab(first, "Overview")
    open_server(first, "mysql")
    fill(first, "Password", "hunter2")
    click(first, "Preferences")
    choose(first, "Theme", 2)
    choose(first, "Language", 2)
    until(lambda: desktop.window is not first)
    choose(second := desktop.window, "语言", 1)
    until(lambda: desktop.window is not second)
    choose(desktop.window, "Theme", 1)
    open_server(desktop.window, "mysql")
    assert shown(desktop.window, "Password") == "hunter2"
    open_server(desktop.window, "notes", "Settings")
    assert shown(desktop.window, "Value") == "typed"


def test_settings_saved_by_a_command_change_only_the_fields_that_were_left_alone(desktop, sandbox):
    open_server(window := desktop.window, "mysql")
    fill(window, "User", "typed")
    set_up(sandbox, "mysql", "mysql", user="theirs", host="db.example")
    desktop.roster.reload()
    until(lambda: shown(window, "Host") == "db.example")
    assert shown(window, "User") == "typed"


@pytest.mark.parametrize("how", ["close", "shortcut", "tray"])
def test_quitting_asks_first(desktop, quits, how):
    window = desktop.window
    leave = {"close": window.close, "shortcut": window.quit_requested.emit, "tray": desktop.tray.quit_requested.emit}
    fill(window, "Value", "typed")
    click(window, "Servers")
    leave[how]()
    see(dialog := dialog_of(window), "notes (Cursor)")
    click(dialog, "Cancel")
    assert (quits, shown(window, "Value")) == ([], "typed")
    leave[how]()
    click(dialog_of(window), "Quit without saving")
    assert quits


def test_a_field_that_is_typed_back_is_not_asked_about(desktop, quits):
    fill(desktop.window, "Value", "typed")
    fill(desktop.window, "Value", "1")
    desktop.window.close()
    assert quits


def test_a_new_servers_values_survive_the_way_back_and_escape(desktop):
    dialog = desktop.window.add_server()
    dialog.open_text(SNIPPET)
    fill(dialog, "A_KEY", "typed")
    click(dialog, "Rename a")
    fill(dialog, "Name of a", "mine")
    click(dialog, "Back")
    click(dialog, "Continue")
    assert (shown(dialog, "A_KEY"), shown(dialog, "Name of a")) == ("typed", "mine")
    QTest.keyClick(dialog, Qt.Key.Key_Escape)
    click(dialog_of(dialog), "Cancel")
    assert shown(dialog, "A_KEY") == "typed"
    dialog.close()
    click(dialog_of(dialog), "Discard")
    assert not dialog.isVisible()


def test_a_tools_arguments_survive_a_visit_to_another_server(open_app, sandbox):
    set_up(sandbox, "files", root=[str(sandbox.write("notes/a.txt", "").parent)])
    window = open_app().window
    see_listed(window, "files, Stopped")
    open_server(window, "files", "Tools")
    named(window, "path", QPlainTextEdit).setPlainText("typed")
    open_server(window, "mysql")
    open_server(window, "files", "Tools")
    assert named(window, "path", QPlainTextEdit).toPlainText() == "typed"


def test_the_answer_to_a_fix_survives_a_new_check(open_app, sandbox):
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": plain_entry("search", "--key")}})
    open_server(window := open_app().window, "notes")

    def open_fix():
        click(window, "Diagnose")
        buttons = partial(window.findChildren, QPushButton)
        named(window, "Check again")
        until(lambda: [it for it in buttons() if it.isVisible() and it.accessibleName().startswith("Fix:")])[0].click()

    open_fix()
    fill(window, "NOTES_API_KEY", "typed")
    open_fix()
    assert shown(window, "NOTES_API_KEY") == "typed"


def test_a_damaged_servers_file_is_named_and_the_others_go_on(open_app, sandbox):
    path = sandbox.write(sandbox.data_dir / "servers/shop.json", {"version": 1, "kind": "files", "secrets": None})
    window = open_app(supervise=True).window
    see(window, f"{path} cannot be read: “secrets” must be a list")
    see_listed(window, "system, Running")
