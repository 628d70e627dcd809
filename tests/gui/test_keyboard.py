"""Whole jobs with no mouse."""

import json

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.support.logs import write_stderr
from tests.support.plain import plain_entry
from tests.support.widgets import named, see, until

Key, CONTROL = Qt.Key, Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def cursor(sandbox):
    sandbox.write(".codex/config.toml", "")
    servers = {"notes": plain_entry("search", "--key"), "weather": plain_entry("sky")}
    return sandbox.write(".cursor/mcp.json", {"mcpServers": servers})


@pytest.fixture
def window(open_app, cursor):
    window = open_app().window
    window.activateWindow()
    until(window.isActiveWindow)
    return window


def press(key, modifier=Qt.KeyboardModifier.NoModifier):
    QTest.keyClick(QApplication.focusWidget(), key, modifier)


def focused():
    return QApplication.focusWidget().accessibleName()


def tab(times=1):
    """The names of the stops."""
    return [press(Key.Key_Tab) or focused() for _ in range(times)]


def find_server(name):
    press(Key.Key_K, CONTROL)
    QTest.keyClicks(QApplication.focusWidget(), name)
    press(Key.Key_Return)


def test_tab_follows_the_page_and_keeps_its_place_when_the_page_is_rebuilt(window):
    find_server("weather")
    named(window, "Look again")
    assert tab(10) == [
        "Back to the servers",
        "Manage",
        "Diagnose",
        "More actions",
        "weather in Cursor: Installed",
        "Install weather in Codex",
        "More",
        "Server",
        "Manage it",
        "Look again",
    ]
    for _ in range(4):
        press(Key.Key_Backtab)
    press(Key.Key_Return)
    until(lambda: focused() == "weather in Codex: Installed")

    press(Key.Key_PageDown, CONTROL)
    see(window, "Nothing logged yet")
    see(window, "Installed weather in Codex")
    undo = named(window, "Undo")
    press(Key.Key_Escape)
    assert not undo.isVisible()


def test_a_missing_key_is_diagnosed_typed_and_applied(window, cursor):
    find_server("notes")
    press(Key.Key_D, CONTROL)
    until(lambda: focused().startswith("Fix: "), "the fix to have the focus")
    press(Key.Key_Return)
    assert focused() == "NOTES_API_KEY"
    QTest.keyClicks(QApplication.focusWidget(), "hunter2")
    press(Key.Key_Return)
    named(window, "Apply the fix")
    assert tab(2) == ["Changes", "Apply the fix"]
    press(Key.Key_Return)
    see(window, "notes is healthy in Cursor")
    assert focused() not in ("Show change", "Undo")
    assert json.loads(cursor.read_bytes())["mcpServers"]["notes"]["env"] == {"NOTES_API_KEY": "hunter2"}


def test_enter_in_a_logs_search_opens_the_latest_match_and_the_arrows_go_back(window, sandbox):
    write_stderr(sandbox.data_dir, "notes", "ERROR first\nINFO between\nERROR second\nINFO after\n")
    press(Key.Key_4, CONTROL)
    press(Key.Key_F, CONTROL)
    QTest.keyClicks(QApplication.focusWidget(), "error")
    press(Key.Key_Return)
    see(window, "ERROR second")
    press(Key.Key_Up)
    see(window, "ERROR first")
