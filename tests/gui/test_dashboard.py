"""The first page: what it knows without starting anything, its order, and actions on many servers."""

import json
import sys
import time

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from mcptray.clients.table import CLIENTS
from mcptray.gui.dashboard.model import Column
from mcptray.gui.window import SMALLEST
from tests.support.managed_entry import add_entry
from tests.support.managing import connect
from tests.support.plain import plain_entry
from tests.support.widgets import click, named, see, until, visible_text
from tests.support.window import choose, click_server, listed, see_listed, server_table, texts_in


def states(window):
    return {
        row[0].partition(",")[0]: row[1] for row in texts_in(server_table(window), Qt.ItemDataRole.AccessibleTextRole)
    }


def names(window):
    return [row[0] for row in texts_in(server_table(window))]


def tick(window, name):
    table = server_table(window)
    point = QPoint(15, table.rowViewportPosition(names(window).index(name)) + 15)
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=point)


def sort_by(window, column):
    header = server_table(window).horizontalHeader()
    point = QPoint(header.sectionViewportPosition(column) + header.sectionSize(column) // 2, 10)
    QTest.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=point)


def test_what_is_wrong_shows_at_launch_and_nothing_is_started(open_app, sandbox, service):
    witness = sandbox.home / "ran"
    quiet = {"command": sys.executable, "args": ["-c", f"open({str(witness)!r}, 'w')"]}
    servers = {
        "quiet": quiet,
        "drifted": plain_entry("search"),
        "lost": {"command": "no-such-program-anywhere"},
        "moved": {"command": sys.executable, "args": [str(sandbox.home / "gone" / "server.py")]},
    }
    sandbox.write(".cursor/mcp.json", {"mcpServers": servers})
    claude = service.configs.file("claude-desktop").path
    sandbox.write(claude, {"mcpServers": {"drifted": plain_entry("read"), "failed": quiet}})
    line = "2099-01-01T00:00:00.000Z [failed] [error] Server transport closed unexpectedly\n"
    folder = sandbox.home / "Library/Logs/Claude" if sys.platform == "darwin" else claude.parent / "logs"
    sandbox.write(folder / "mcp-server-failed.log", line)
    desktop = open_app()
    see_listed(window := desktop.window, "lost, Broken")

    assert names(window) == ["lost", "moved", "failed", "drifted", "quiet", "system"]
    assert list(states(window).values())[:5] == [
        "Broken\nThe program no-such-program-anywhere does not exist",
        "Broken\nThe server's script does not exist",
        "Needs attention\nClaude Desktop's log says that its last start failed",
        "Not checked\nIts clients differ in: args",
        "Not checked",
    ]
    assert "Welcome" not in visible_text(window) and not witness.exists()
    click(window, "2 broken")
    assert names(window) == ["lost", "moved"]

    first = desktop.tray.contextMenu().actions()[0]
    assert first.text().startswith("lost: The program") and desktop.tray.tone == "bad"
    first.trigger()
    see(window, "lost is broken in Cursor")

    sandbox.write(".cursor/mcp.json", {"mcpServers": servers | {"lost": quiet}})
    until(lambda: desktop.roster.triaged["lost"].concerns == ())


def test_a_selection_is_checked_sorted_and_disabled_as_one(open_app, sandbox):
    servers = {"few": plain_entry("a"), "many": plain_entry(*"abcde"), "other": plain_entry("a")}
    config = sandbox.write(".cursor/mcp.json", {"mcpServers": servers})
    window = open_app().window
    window.resize(1200, 700)
    tick(window, "few")
    tick(window, "many")
    see(window, "2 selected")
    click(window, "Check")
    see_listed(window, "few, Healthy")
    see_listed(window, "many, Healthy")
    assert "other, Not checked" in listed(window)

    sort_by(window, Column.TOKENS)
    rows = texts_in(server_table(window))
    assert [(row[0], row[Column.TOOLS]) for row in rows[:2]] == [("many", "5"), ("few", "1")]
    see(window, f"about {sum(int(row[Column.TOKENS]) for row in rows[:2])} tokens in Cursor")

    click(window, "Disable")
    see_listed(window, "many, Disabled")
    until(lambda: list(json.loads(config.read_bytes())["mcpServers"]) == ["other"])
    click_server(window, "few", Column.STEP)
    until(lambda: sorted(json.loads(config.read_bytes())["mcpServers"]) == ["few", "other"])

    click_server(window, "other")
    choose(window, "More actions", "Remove from every client")
    until(lambda: list(json.loads(config.read_bytes())["mcpServers"]) == ["few"])


def test_a_narrow_window_keeps_state_and_cost_and_the_search_finds_its_row(open_app, sandbox):
    sandbox.write(".cursor/mcp.json", {"mcpServers": {f"server-{n:02}": plain_entry("a") for n in range(60)}})
    window = open_app().window
    window.resize(SMALLEST)
    window.activateWindow()
    until(window.isActiveWindow)
    table = server_table(window)
    until(lambda: table.isVisible() and table.horizontalHeader().length() == table.viewport().width() < 700)
    assert not any(map(table.isColumnHidden, (Column.NAME, Column.STATE, Column.CLIENTS, Column.TOKENS)))

    QTest.keyClick(window, Qt.Key.Key_K, Qt.KeyboardModifier.ControlModifier)
    QTest.keyClicks(QApplication.focusWidget(), "-55")
    QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)
    named(window, "server-55 in Cursor: Installed")
    click(window, "Back to the servers")
    until(lambda: table.viewport().rect().contains(table.visualRect(table.model().index(55, 0))))


def test_the_last_use_outlives_its_session(open_app, sandbox):
    add_entry(sandbox)
    before, session = time.time(), connect(sandbox)
    session.data("who")
    after = time.time()
    session.process.stdin.close()
    session.process.wait()
    table = server_table(open_app().window)
    row = until(lambda: next((it for it in table.servers.rows if it.last_use), None), "a last use")
    assert row.name == "notes" and before <= row.last_use <= after and row.text(Column.LAST_USE)


def test_no_two_clients_have_the_same_mark():
    assert len({(client.mark.letters, client.mark.colour) for client in CLIENTS}) == len(CLIENTS)
