"""The Tools tab, through its widgets, against real child processes."""

import psutil
import pytest
import shiboken6
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QDialog,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QTableView,
    QTreeWidget,
)

from mcptray.gui.context import Place
from mcptray.gui.inspector import view as view_module
from mcptray.gui.inspector.view import InspectorView
from tests.support.showcase_server import MARKUP, entry, journal_of
from tests.support.widgets import click, named, see, until, visible_text


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "journal"


@pytest.fixture
def open_view(context, sandbox, journal):
    views = []

    def open_view(*quirks, name="demo"):
        sandbox.write(".cursor/mcp.json", {"mcpServers": {"demo": entry(journal, *quirks)}})
        view = InspectorView(context)
        views.append(view)
        view.show_server(name)
        view.resize(600, 330)
        view.show()
        return view

    yield open_view
    for view in filter(shiboken6.isValid, views):
        view.close()


@pytest.fixture
def view(open_view):
    view = open_view()
    click(view, "Connect")
    see(view, "12 tools")
    return view


def listing(view):
    return named(view, "What the server offers", QTreeWidget)


def choose(view, name):
    tree = listing(view)
    [row] = until(lambda: tree.findItems(name, Qt.MatchFlag.MatchExactly), f"the item {name}")
    tree.scrollToItem(row)
    QTest.mouseClick(tree.viewport(), Qt.MouseButton.LeftButton, pos=tree.visualItemRect(row).center())


def run(view, name):
    choose(view, name)
    click(view, "Run")


def pick(box, title):
    box.setCurrentText(title)
    box.activated.emit(box.currentIndex())


def is_running(journal):
    return any(psutil.pid_exists(start["pid"]) for start in journal_of(journal, "started"))


def test_somebody_elses_server_runs_only_between_connect_and_disconnect(open_view, journal):
    view = open_view()
    see(view, "as Cursor would")
    assert not journal.exists()
    click(view, "Connect")
    see(view, "showcase 1.0 · MCP 2025-06-18")
    assert is_running(journal)
    assert (view.width(), view.height()) == (600, 330)
    click(view, "Disconnect")
    until(lambda: not is_running(journal))


def test_a_bundled_server_connects_by_itself_once_it_is_shown(context):
    view = InspectorView(context)
    view.show_server("system")
    assert not view.findChildren(view_module.LiveConnection)
    view.show()
    see(view, "get_system_info")
    run(view, "get_current_time")
    see(view, '"utc_offset"')
    view.close()


def test_a_server_without_settings_leads_to_them(open_view, context, qtbot):
    view = open_view(name="mysql")
    with qtbot.waitSignal(context.navigated) as navigation:
        click(view, "Set up")
    assert navigation.args == [Place("server", "mysql", "settings")]


def test_the_form_checks_and_sends_what_was_typed(view, journal):
    see(view, "Read-only")
    click(view, "Run")
    see(view, "A value is required.")
    text = named(view, "text", QPlainTextEdit)
    QTest.keyClicks(text, ' "a"')
    QTest.keyClick(text, Qt.Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
    pick(named(view, "place.city", QComboBox), "杭州")
    QTest.keyClick(text, Qt.Key.Key_Return)
    see(view, "Done")
    assert [call["arguments"] for call in journal_of(journal, "tools/call")] == [
        {"text": ' "a"\n', "place": {"city": "杭州"}}
    ]
    choose(view, "rows")
    choose(view, "echo")
    assert named(view, "text", QPlainTextEdit).toPlainText() == ' "a"\n'


def test_raw_json_and_the_form_carry_their_values_over_and_lose_none(view, journal):
    named(view, "times", QPlainTextEdit).setPlainText("3")
    click(view, "Raw JSON")
    editor = named(view, "Arguments as JSON", QPlainTextEdit)
    assert editor.toPlainText() == '{\n  "times": 3\n}'
    editor.setPlainText('{"text": ')
    click(view, "Run")
    see(view, "not valid JSON")
    editor.setPlainText('{"unlisted": null}')
    click(view, "Form")
    see(view, "cannot hold")
    click(view, "Run")
    see(view, "Done")
    assert journal_of(journal, "tools/call")[0]["arguments"] == {"unlisted": None}
    editor.setPlainText('{"tags": ["a", "b"]}')
    click(view, "Form")
    assert named(view, "tags", QPlainTextEdit).toPlainText() == "a\nb"


def test_rows_are_a_table_and_also_json(view):
    run(view, "rows")
    model = named(view, "The result's rows", QTableView).model()
    assert [model.index(0, column).data() for column in range(3)] == ["1", "NULL", ""]
    see(view, "There is more.")
    click(view, "Copy the result")
    assert QGuiApplication.clipboard().text().endswith("1\tNULL\t\n2\t李雷\t1.5\n")
    click(view, "JSON")
    see(view, '"structuredContent": {')


def test_an_image_is_drawn(view):
    run(view, "picture")
    pictures = named(view, "The result's images")
    drawn = pictures.grab().toImage()
    assert drawn.pixelColor(drawn.rect().center()).name() == "#ff8000"


def test_the_servers_text_is_never_rich_text_and_every_control_has_a_name(view):
    run(view, "markup")
    until(lambda: visible_text(view).count(MARKUP) == 2)
    assert {label.textFormat() for label in view.findChildren(QLabel)} == {Qt.TextFormat.PlainText}
    assert "&lt;b&gt;" in listing(view).currentItem().toolTip(0)
    controls = [
        it for kind in (QAbstractButton, QComboBox, QLineEdit, QPlainTextEdit) for it in view.findChildren(kind)
    ]
    assert all(it.accessibleName() or it.text() for it in controls if it.isVisible())


def test_errors_of_the_tool_and_of_the_protocol_are_shown(view):
    run(view, "fail")
    see(view, "The tool reported an error.")
    see(view, "No such order.")
    run(view, "refuse")
    see(view, "Not today")


def test_resources_templates_and_prompts_can_be_tried(view):
    choose(view, "readme")
    click(view, "Read")
    see(view, "Contents of note://readme")
    choose(view, "note")
    named(view, "title", QPlainTextEdit).setPlainText("a b")
    click(view, "Read")
    see(view, "Contents of note://a%20b")
    choose(view, "greet")
    named(view, "who", QPlainTextEdit).setPlainText("you")
    click(view, "Get")
    see(view, "Greet you.")


def test_a_call_shows_progress_and_can_be_cancelled(view, journal):
    run(view, "slow")
    see(view, "25%")
    click(view, "Cancel")
    see(view, "Cancelled")
    until(lambda: journal_of(journal, "notifications/cancelled"))
    assert named(view, "Run")


def test_a_destructive_tool_runs_only_after_a_confirmation(view, journal):
    def answer(title):
        click(until(lambda: next((it for it in view.findChildren(QDialog) if it.isVisible()), None)), title)

    run(view, "erase")
    see(view, "cannot undo")
    answer("Cancel")
    run(view, "vague")
    answer("Run and stop asking")
    see(view, "Done")
    click(view, "Run")
    until(lambda: len(journal_of(journal, "tools/call")) == 2)
    run(view, "erase")
    answer("Run it")
    see(view, "Done")
    assert [call["name"] for call in journal_of(journal, "tools/call")] == ["vague", "vague", "erase"]


def test_the_list_follows_the_server_and_can_be_searched(view):
    run(view, "grow")
    see(view, "13 tools")
    assert listing(view).currentItem().text(0) == "grow"
    search = named(view, "Search", QLineEdit)
    QTest.keyClicks(search, "came LATER")
    QTest.keyClick(search, Qt.Key.Key_Return)
    assert listing(view).currentItem().text(0) == "grown"


def test_a_crash_shows_the_last_output_and_leads_to_the_doctor(view, context, qtbot):
    run(view, "crash")
    named(view, "Try again")
    see(view, "out of tea")
    with qtbot.waitSignal(context.navigated) as navigation:
        click(view, "Diagnose")
    assert navigation.args == [Place("server", "demo", "doctor", act=True)]
    click(view, "Try again")
    see(view, "12 tools")


def test_the_entry_and_the_era_can_be_chosen(open_view, sandbox, journal):
    sandbox.write(".gemini/settings.json", {"mcpServers": {"demo": entry(journal, "modern")}})
    view = open_view("empty")
    click(view, "Connect")
    see(view, "lists no tools")
    source = named(view, "Whose entry to use", QComboBox)
    pick(source, source.itemText(1))
    click(view, "Connect")
    see(view, "MCP 2026-07-28")
    pick(named(view, "Protocol", QComboBox), "Up to 2025")
    see(view, "refused")


def test_the_server_ends_after_a_while_out_of_sight(open_view, journal, monkeypatch):
    monkeypatch.setattr(view_module, "LINGER_MILLISECONDS", 1)
    view = open_view()
    click(view, "Connect")
    see(view, "12 tools")
    view.hide()
    until(lambda: not is_running(journal))
    view.show()
    assert named(view, "Connect")


def test_the_server_ends_with_the_view(view, journal):
    run(view, "slow")
    see(view, "25%")
    view.deleteLater()
    until(lambda: not is_running(journal))
