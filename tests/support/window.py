"""Moving about in the app's window as a user does."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractItemView, QDialog, QLineEdit, QListWidget, QTabBar

from tests.support.widgets import click, named, until


def click_cell(view, row, column=0):
    index = view.model().index(row, column)
    view.scrollTo(index)
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=view.visualRect(index).center())


def texts_in(view, role=Qt.ItemDataRole.DisplayRole):
    """A list for each row."""
    model = view.model()
    columns = range(1 if isinstance(view, QListWidget) else model.columnCount())
    return [[model.index(row, column).data(role) for column in columns] for row in range(model.rowCount())]


def sidebar(window):
    """Each server with its state, as a screen reader says it: "files, Running"."""
    rows = texts_in(named(window, "Servers", QListWidget), Qt.ItemDataRole.AccessibleTextRole)
    return [text for (text,) in rows if text]


def see_listed(window, text):
    try:
        until(lambda: text in sidebar(window), f"{text!r} in the sidebar")
    except AssertionError as error:
        raise AssertionError(f"{error}, which has {sidebar(window)}") from None


def open_server(window, name, tab=""):
    servers = named(window, "Servers", QListWidget)
    (item,) = until(lambda: servers.findItems(name, Qt.MatchFlag.MatchExactly), f"{name} in the sidebar")
    click_cell(servers, servers.row(item))
    if tab:
        open_tab(window, tab)


def open_tab(window, title):
    for bar in window.findChildren(QTabBar):
        titles = [bar.tabText(index) for index in range(bar.count())]
        if bar.isVisible() and title in titles:
            QTest.mouseClick(bar, Qt.MouseButton.LeftButton, pos=bar.tabRect(titles.index(title)).center())
            return
    raise AssertionError(f"there is no tab {title!r}")


def see_row(window, *parts):
    """Waits for a row, in any table or list, that has all of `parts`."""

    def find():
        views = (view for view in window.findChildren(QAbstractItemView) if view.isVisible() and view.model())
        rows = (" ".join(map(str, row)) for view in views if view.accessibleName() for row in texts_in(view))
        return next((row for row in rows if all(part in row for part in parts)), None)

    return until(find, f"a row with {parts}")


def fill(parent, name, text):
    named(parent, name, QLineEdit).setText(str(text))


def remove(window, name, client):
    """By the client's chip on the server's page, and the button in its explanation."""
    click(window, f"{name} in {client}: Installed")
    click(dialog_of(window), f"Remove from {client}")


def dialog_of(window):
    return until(lambda: next((it for it in window.findChildren(QDialog) if it.isVisible()), None), "a dialog")
