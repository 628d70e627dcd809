"""The Logs and Traffic views, on real log files."""

import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QComboBox, QFileDialog, QLineEdit, QPlainTextEdit

from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.common.logwriter.writer import LogWriter
from mcptray.gui.logs.views import LogsView, TrafficView
from mcptray.logs.records import Record
from mcptray.logs.store import CAPACITY
from tests.support.logs import call, write_stderr
from tests.support.widgets import click, named, see, until, visible_text

TRACEBACK = 'Traceback (most recent call last):\n  File "app.py", line 3\nKeyError: <b>folder</b>'


@pytest.fixture
def show(context, qtbot):
    def show(view_class=LogsView, server="notes"):
        qtbot.addWidget(view := view_class(context))
        view.resize(900, 500)
        view.show_server(server)
        view.show()
        return view

    return show


@pytest.fixture
def data(sandbox):
    return sandbox.data_dir


def cells(view, heading="Message"):
    column = [column.title for column in view.model.columns].index(heading)
    return [view.model.index(row, column).data() for row in range(view.model.rowCount())]


def shows(view, expected, heading="Message"):
    until(lambda: cells(view, heading) == expected, f"the rows {expected}")


def click_row(view, row):
    middle = view.table.visualRect(view.model.index(row, 0)).center()
    QTest.mouseClick(view.table.viewport(), Qt.MouseButton.LeftButton, pos=middle)


def choose(view, name, title):
    named(view, name, QComboBox).setCurrentText(title)


def flood(view, start, stop):
    view.model.store.extend(Record(1.0, "notes", "stderr", "", "info", f"line {n}") for n in range(start, stop))
    until(lambda: not view.model.is_behind)


def top_text(view):
    return view.model.record(view.table.rowAt(view.table.rowHeight(0))).text


def test_an_empty_log_says_so_and_then_follows(show, data):
    view = show()
    see(view, "Nothing logged yet")
    write_stderr(data, "notes", "ready\n")
    shows(view, ["ready"])
    assert "Nothing logged yet" not in visible_text(view)


def test_finding_an_error_and_reading_it_among_its_neighbours(show, data):
    write_stderr(data, "notes", f"DEBUG start\n{TRACEBACK}\nWARNING slow\n")
    view = show()
    shows(view, ["DEBUG start", "KeyError: <b>folder</b>", "WARNING slow"])
    choose(view, "Level", "Errors only")
    shows(view, ["KeyError: <b>folder</b>"])
    click_row(view, 0)
    see(view, TRACEBACK)
    choose(view, "Level", "All levels")
    until(lambda: view.table.selected_rows() == [range(1, 2)])
    see(view, TRACEBACK)
    QTest.keyClick(view.table, Qt.Key.Key_Escape)
    assert TRACEBACK not in visible_text(view)


def test_search_marks_what_it_finds(show, data):
    write_stderr(data, "notes", f"{TRACEBACK}\n")
    view = show()
    shows(view, ["KeyError: <b>folder</b>"])
    unmarked = view.table.viewport().grab().toImage()
    QTest.keyClicks(named(view, "Search", QLineEdit), "FOLDER")
    see(view, "Records: 1 of 1")
    assert view.table.viewport().grab().toImage() != unmarked
    click_row(view, 0)
    marks = named(view, "Whole message", QPlainTextEdit).extraSelections()
    assert [mark.cursor.selectedText() for mark in marks] == ["folder"]


def test_filters_that_leave_nothing_can_be_taken_back(show, data):
    write_stderr(data, "notes", "ready\n")
    view = show()
    choose(view, "Source", "Events")
    see(view, "Nothing matches")
    click(view, "Show everything")
    shows(view, ["ready"])


def test_one_server_another_and_all_at_once(show, data):
    write_stderr(data, "notes", "one\n")
    write_stderr(data, "files", "two\n")
    view = show()
    shows(view, ["one"])
    view.show_server("files")
    shows(view, ["two"])
    view.show_server(None)
    shows(view, ["notes", "files"], "Server")


@pytest.mark.parametrize("how", ["paused", "hidden"])
def test_nothing_is_read_meanwhile_and_nothing_is_lost(show, data, how):
    write_stderr(data, "notes", "before\n")
    view, witness = show(), show()
    shows(view, ["before"])
    click(view, "Pause") if how == "paused" else view.hide()
    write_stderr(data, "notes", "meanwhile\n")
    shows(witness, ["before", "meanwhile"])
    assert len(view.model.store.span()) == 1
    click(view, "Resume") if how == "paused" else view.show()
    shows(view, ["before", "meanwhile"])


def test_a_full_store_keeps_following_and_keeps_the_readers_place(show):
    view = show()
    see(view, "Nothing logged yet")
    flood(view, 0, CAPACITY + 1000)
    bar = view.table.verticalScrollBar()
    assert (view.model.rowCount(), bar.value()) == (CAPACITY, bar.maximum())
    bar.setValue(5000)
    click_row(view, 5003)
    reading = top_text(view)
    flood(view, CAPACITY + 1000, CAPACITY + 3000)
    assert top_text(view) == reading
    flood(view, CAPACITY + 3000, CAPACITY + 9000)
    assert named(view, "Whole message", QPlainTextEdit).toPlainText() == "line 6003"
    click(view, "Jump to the latest")
    flood(view, CAPACITY + 9000, CAPACITY + 9001)
    assert bar.value() == bar.maximum()


def test_copying_and_saving(show, data, sandbox):
    write_stderr(data, "notes", "一\ntwo\nthree\n")
    view, clipboard = show(), QGuiApplication.clipboard()
    shows(view, ["一", "two", "three"])
    click(view, "Copy the selected rows, or all")
    until(lambda: clipboard.text().count("\n") == 2)
    click_row(view, 1)
    QTest.keyClick(view.table, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    until(lambda: clipboard.text().endswith("stderr  two"))
    click(view, "Save as a file")
    dialog, saved = view.findChild(QFileDialog), sandbox.home / "日志.log"
    dialog.findChild(QLineEdit).setText(str(saved))
    dialog.accept()
    until(saved.exists)
    assert [text.split()[-1] for text in saved.read_text(encoding="utf-8").splitlines()] == ["一", "two", "three"]


def test_a_narrow_view_of_all_servers_gives_half_its_width_to_the_message(show, data):
    write_stderr(data, "notes", "ready\n")
    view = show(server=None)
    shows(view, ["ready"])
    view.resize(75 * view.fontMetrics().averageCharWidth(), 500)
    until(lambda: view.model.is_narrow)
    until(lambda: view.table.columnWidth(view.model.columnCount() - 1) > view.table.width() / 2, "a wide column")


def test_a_deleted_view_leaves_no_thread(context):
    before = set(threading.enumerate())
    view = LogsView(context)
    view.show()
    (feed,) = [thread for thread in set(threading.enumerate()) - before if thread.name == "log feed"]
    view.deleteLater()
    until(lambda: not feed.is_alive())


def test_traffic_shows_calls_and_their_json(show, data):
    for client, is_error in (("cursor", False), ("codex", True)):
        writer = LogWriter(data, "notes", client)
        writer.stderr(b"not a call\n")
        call(writer, 1, "read", {"path": client}, text=f"reply to {client}", is_error=is_error)
        writer.close()
    view = show(TrafficView)
    shows(view, ["read path=cursor", "read path=codex"], "Call")
    assert cells(view, "Result") == ["OK", "Error"]
    assert all(duration.endswith("s") for duration in cells(view, "Duration"))
    click_row(view, 1)
    assert '"path": "codex"' in named(view, "Request", QPlainTextEdit).toPlainText()
    assert '\n    "isError": true' in named(view, "Reply", QPlainTextEdit).toPlainText()
    choose(view, "Client", "Cursor")
    shows(view, ["Cursor"], "Client")


def test_an_unrecorded_server_is_recorded_in_one_click(show, sandbox, service):
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": {"command": "node", "args": ["notes.js"]}}})
    view = show(TrafficView)
    click(view, "Record its calls")
    see(view, "Use one of its tools in a client")
    assert relay_invocation(service.configs.find("notes")[0].entry).command == ("node", "notes.js")
