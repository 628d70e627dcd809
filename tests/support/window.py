"""Moving about in the app's window as a user does."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractItemView, QDialog, QLineEdit, QListWidget, QTabBar

from mcptray.gui.dashboard.table import ServerTable
from mcptray.gui.pages.home import HomePage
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


def server_table(window):
    return until(lambda: window.findChild(ServerTable), "the table of servers")


def listed(window):
    """Each server of the first page with its state, as a screen reader says it: "files, Running"."""
    return [row[0] for row in texts_in(server_table(window), Qt.ItemDataRole.AccessibleTextRole)]


def see_listed(window, text):
    try:
        until(lambda: text in listed(window), f"{text!r} in the table")
    except AssertionError as error:
        raise AssertionError(f"{error}, which has {listed(window)}") from None


def click_server(window, name, column=0):
    table = server_table(window)
    until(lambda: name in [row[0] for row in texts_in(table)], f"{name} in the table")
    click_cell(table, [row[0] for row in texts_in(table)].index(name), column)


def open_server(window, name, tab=""):
    """By the search, which also finds a bundled server that is not set up."""
    click(window, "Servers")
    fill(window, "Search servers", name)
    click_server(window, name)
    window.findChild(HomePage).findChild(QLineEdit).clear()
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


def choose(window, button, title):
    """An item of that button's menu. A click on the button would not return until the menu closed."""
    menu = named(window, button).menu()
    menu.popup(window.pos())
    item = next(it for it in menu.actions() if it.text() == title and it.isEnabled())
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(item).center())
