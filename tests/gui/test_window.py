"""What holds on every page: plain text, names for screen readers, the keyboard, language and theme."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent, QPalette
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QHeaderView,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QTabBar,
    QWidget,
)

from mcptray.gui.context import Place
from mcptray.gui.pages.server import TABS
from mcptray.gui.sidebar import PAGES
from mcptray.gui.theme import apply_theme
from mcptray.gui.widgets.buttons import button
from mcptray.gui.widgets.dialogs import pick_path
from mcptray.gui.window import SMALLEST
from mcptray.system import shortcuts
from tests.support.plain import plain_entry
from tests.support.widgets import click, drop, named, see, until
from tests.support.window import dialog_of, fill, listed, open_server

MARKUP = "<img src=x> & <b>notes</b>"


@pytest.fixture
def furnished(sandbox):
    sandbox.write(".cursor/mcp.json", {"mcpServers": {MARKUP: plain_entry("search"), "weather": plain_entry("sky")}})


def everywhere(desktop):
    tabs = [Place("server", name, tab) for name in (MARKUP, "mysql") for tab in TABS]
    for place in [*map(Place, PAGES), *tabs]:
        desktop.window.go_to(place)
        until(lambda: True)
        yield place, [widget for widget in desktop.window.findChildren(QWidget) if widget.isVisible()]


def test_every_page_has_plain_text_named_controls_and_fits_the_smallest_window(open_app, furnished):
    desktop = open_app()
    desktop.window.resize(SMALLEST)
    controls = (QAbstractButton, QLineEdit, QComboBox, QPlainTextEdit, QAbstractItemView)
    for place, widgets in everywhere(desktop):
        assert all(it.textFormat() == Qt.TextFormat.PlainText for it in widgets if isinstance(it, QLabel)), place
        assert not any("<img" in widget.toolTip() for widget in widgets), place
        # Qt names the parts of its own controls.
        ours = [
            it for it in widgets if not isinstance(it, QHeaderView) and not isinstance(it.parent(), QLineEdit | QTabBar)
        ]
        assert [it for it in ours if isinstance(it, controls) and not it.accessibleName()] == [], place
        assert desktop.window.layout().minimumSize().width() <= SMALLEST.width(), place


def test_the_keyboard_reaches_pages_servers_and_the_doctor(open_app, furnished):
    window = open_app().window
    window.activateWindow()
    until(window.isActiveWindow)
    control = Qt.KeyboardModifier.ControlModifier

    QTest.keyClick(window, Qt.Key.Key_5, control)
    see(window, "No changes yet")
    QTest.keyClick(window, Qt.Key.Key_K, control)
    QTest.keyClicks(QApplication.focusWidget(), "WEA")
    assert listed(window) == ["weather, Not checked"]
    QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)
    QTest.keyClick(window, Qt.Key.Key_D, control)
    see(window, "weather is healthy in Cursor")
    QTest.keyClick(window, Qt.Key.Key_N, control)
    see(dialog_of(window), "Choose a server")


def test_text_dropped_on_the_window_is_offered_as_a_server_and_stays_in_its_source(open_app):
    window = open_app().window
    assert drop(window, "claude mcp add tides -- uvx mcp-tides") == Qt.DropAction.CopyAction
    see(dialog_of(window), "uvx mcp-tides")


def test_a_server_that_opens_on_its_settings_does_not_choose_the_next_ones_tab(open_app, furnished):
    window = open_app().window
    open_server(window, "weather", "Logs")
    open_server(window, "mysql")
    named(window, "Test connection")
    open_server(window, "weather")
    see(window, "Nothing logged yet")
    open_server(window, "mysql", "Overview")
    open_server(window, "weather")
    named(window, "Look again")


def test_language_and_theme_change_at_once_and_are_remembered(open_app, themed_app, service):
    desktop = open_app()
    click(desktop.window, "Preferences")
    named(desktop.window, "Theme", QComboBox).setCurrentText("Dark")
    until(lambda: themed_app.palette().color(QPalette.ColorRole.Window).lightness() < 64)
    named(desktop.window, "Language", QComboBox).setCurrentText("简体中文")
    until(lambda: desktop.tray.contextMenu().actions()[-1].text() == "退出")
    see(desktop.window, "外观")
    named(desktop.window, "服务器")
    assert (service.preferences.get().theme, service.preferences.get().language) == ("dark", "zh_CN")
    apply_theme(themed_app, "light")


def test_the_windows_size_is_remembered(open_app):
    first = open_app().window
    first.resize(890, 600)
    first.closing.emit(QCloseEvent())
    assert open_app().window.height() == 600


def test_start_at_login_is_a_switch(open_app, host):
    window = open_app().window
    click(window, "Preferences")
    click(window, "Start at login, in the tray")
    until(shortcuts.login_item(host).exists)
    click(window, "Start at login, in the tray")
    until(lambda: not shortcuts.login_item(host).exists())


def test_two_hundred_servers_are_listed_found_and_kept_out_of_the_trays_first_menu(open_app, sandbox):
    sandbox.write(".cursor/mcp.json", {"mcpServers": {f"server-{n}": plain_entry("search") for n in range(200)}})
    desktop = open_app()
    assert len(listed(desktop.window)) == 201
    assert len(desktop.tray.contextMenu().actions()) < 12
    fill(desktop.window, "Search servers", "-199")
    open_server(desktop.window, "server-199")
    named(desktop.window, "server-199 in Cursor: Installed")


def test_a_picked_path_is_written_as_the_system_writes_it(themed_app, qtbot, sandbox):
    qtbot.addWidget(parent := QWidget())
    picked, path = [], sandbox.write("My notes/a.md", "")
    dialog = pick_path(parent, "file", "Choose", picked.append)
    dialog.findChild(QLineEdit).setText(str(path))
    dialog.accept()
    assert picked == [str(path)]


def test_a_double_click_presses_a_button_once(themed_app, qtbot):
    presses = []
    qtbot.addWidget(widget := button("Install", lambda: presses.append(1)))
    widget.show()
    QTest.mouseDClick(widget.windowHandle(), Qt.MouseButton.LeftButton)
    assert presses == [1]
