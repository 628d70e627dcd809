"""The main window: the sidebar, and one page at a time. A page is imported and built when it is first opened."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QEvent, QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QKeyEvent, QKeySequence, QResizeEvent, QShortcut
from PySide6.QtWidgets import QStackedWidget, QTabWidget, QWidget
from shiboken6 import isValid

from mcptray.common.i18n import tr
from mcptray.common.stored import StoredFileError
from mcptray.gui.alerts import Alerts, Toast
from mcptray.gui.applying import plan_and_apply
from mcptray.gui.context import Context, Place
from mcptray.gui.installer import Installer
from mcptray.gui.looks import file_title
from mcptray.gui.manager import Manager
from mcptray.gui.page import Page, Shared, build_page
from mcptray.gui.roster import Roster
from mcptray.gui.sidebar import PAGES, Sidebar
from mcptray.gui.widgets.dialogs import confirm
from mcptray.gui.widgets.drops import TakesDrops
from mcptray.gui.widgets.focus import holds_focus, step_focus
from mcptray.gui.widgets.layout import column, holder, row, size_for_screen

if TYPE_CHECKING:
    from mcptray.catalog.draft import Draft
    from mcptray.gui.adding.dialog import AddServerDialog

SMALLEST = QSize(700, 520)
# Below this width the sidebar shows only icons.
_ROOMY = 900


class Window(TakesDrops, QWidget):
    closing = Signal(QCloseEvent)
    quit_requested = Signal()

    def __init__(self, context: Context, roster: Roster, geometry: str = "") -> None:
        super().__init__()
        self._context = context
        self._roster = roster
        installer, manager = Installer(context, self, self._add_from), Manager(context, roster, self)
        self._shared = Shared(context, roster, installer, manager, self.add_server)
        self._pages: dict[str, Page] = {}
        self._awaited: Place | None = None
        self._adding: AddServerDialog | None = None
        self.place = Place("home")
        self.setWindowTitle("mcptray")
        size_for_screen(self, QSize(1200, 720), least=SMALLEST)
        self.restoreGeometry(QByteArray.fromBase64(geometry.encode()))
        self.setAcceptDrops(True)

        self._sidebar = Sidebar(context)
        self._alerts = Alerts(context, roster)
        self._stack = QStackedWidget()
        self._toast = Toast()
        content = holder(column(self._alerts, (self._stack, 1), self._toast, spacing=0))
        self.setLayout(row(self._sidebar, (content, 1), spacing=0))

        context.noticed.connect(self._toast.show_notice)
        context.navigated.connect(self.go_to)
        context.undo_requested.connect(self._undo)
        roster.files_changed.connect(self._follow_roster)
        self._add_shortcuts()
        self.go_to(self.place)
        self.setFocus()

    def go_to(self, place: Place) -> None:
        # A server that was added a moment ago is opened once the roster has it.
        self._awaited = place if place.server and place.server not in self._roster.servers else None
        if self._awaited:
            return
        if place.page not in self._pages:
            try:
                self._pages[place.page] = build_page(place.page, self._shared)
            except StoredFileError as error:
                self._context.report(error)
                self._sidebar.show_place(self.place)
                return
            self._stack.addWidget(self._pages[place.page])
        self.place, is_leaving = place, holds_focus(self._stack) and place.page != self.place.page
        self._pages[place.page].open(place)
        self._stack.setCurrentWidget(self._pages[place.page])
        if is_leaving:
            self._focus_page()
        self._sidebar.show_place(place)
        self._alerts.show_place(place)

    def bring_up(self) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()

    def geometry_text(self) -> str:
        return bytes(self.saveGeometry().toBase64().data()).decode()

    def add_server(self) -> "AddServerDialog":
        from mcptray.gui.adding.dialog import AddServerDialog

        self._adding = dialog = AddServerDialog(self._context, self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.installed.connect(self._added)
        dialog.open()
        return dialog

    def ask_about_unsaved(self, quit_anyway: Callable[[], object]) -> bool:
        """False, and nothing is asked, if nothing that the user typed would be lost."""
        servers = self._roster.servers
        places = [place for place in self._context.unsaved.places() if not place.server or place.server in servers]
        titles = [self._title_of(place) for place in places]
        adding = self._adding if self._adding and isValid(self._adding) and self._adding.isVisible() else None
        if adding and adding.is_typed_in:
            titles.append(tr("Add server"))
        if not titles:
            return False
        self.bring_up()
        if places:
            self.go_to(places[0])
        message = tr("Quit without saving?\nWhat you typed here would be lost: {places}", places=", ".join(titles))
        confirm(adding or self, message, tr("Quit without saving"), quit_anyway)
        return True

    def _title_of(self, place: Place) -> str:
        if not place.server:
            return tr(PAGES[place.page][0])
        name = self._roster.servers[place.server].name
        return f"{name} ({file_title(place.file)})" if place.file else name

    def closeEvent(self, event: QCloseEvent) -> None:
        self.closing.emit(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._sidebar.set_narrow(self.width() < _ROOMY)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and self._roster.is_loaded:
            # No file tells us that a client was started, quit or installed while the user was away.
            self._roster.reload()

    def focusNextPrevChild(self, forward: bool) -> bool:
        return step_focus(self, forward)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._toast.dismiss()
        else:
            super().keyPressEvent(event)

    def take_drop(self, dropped: Path | str) -> None:
        self.add_server().take_drop(dropped)

    def _added(self, name: str) -> None:
        self._context.open_server(name, "overview")
        self._roster.check(name)

    def _add_from(self, draft: "Draft") -> None:
        self.add_server().open_draft(draft)

    def _follow_roster(self) -> None:
        if self._awaited:
            self.go_to(self._awaited)
        elif self.place.server and self.place.server not in self._roster.servers:
            self.go_to(Place("home"))

    def _undo(self, change_ids: list[int]) -> None:
        """With no id, the latest change."""
        configs = self._context.service.configs
        ids: list[int | None] = [*dict.fromkeys(reversed(change_ids))] or [None]
        plan_and_apply(self._context, self, lambda: [plan for it in ids for plan in configs.plan_undo(it)])

    def _find(self) -> None:
        searchable = (child for child in self._stack.findChildren(QWidget) if child.isVisible())
        next((child.focus_search for child in searchable if hasattr(child, "focus_search")), self._find_server)()

    def _find_server(self) -> None:
        self.go_to(Place("home"))
        self._find()

    def _diagnose(self) -> None:
        self._focus_page()
        self._context.diagnose(self.place.server)

    def _focus_page(self) -> None:
        """The next Tab goes to its first control."""
        self._stack.setFocus()

    def _enter(self, page: str) -> None:
        self._focus_page()
        self.go_to(Place(page))

    def _turn_tab(self, step: int) -> None:
        if tabs := self._pages[self.place.page].findChild(QTabWidget):
            tabs.tabBar().setFocus()
            tabs.setCurrentIndex((tabs.currentIndex() + step) % tabs.count())

    def _add_shortcuts(self) -> None:
        actions: dict[str, Callable[[], object]] = {
            "Ctrl+N": self.add_server,
            "Ctrl+K": self._find_server,
            "Ctrl+F": self._find,
            "Ctrl+D": self._diagnose,
            "Ctrl+,": partial(self._enter, "preferences"),
            "Ctrl+PgDown": partial(self._turn_tab, 1),
            "Ctrl+PgUp": partial(self._turn_tab, -1),
            "Ctrl+Z": partial(self._undo, []),
            "Ctrl+W": self.close,
            "Ctrl+Q": self.quit_requested.emit,
        }
        actions |= {f"Ctrl+{number}": partial(self._enter, page) for number, page in enumerate(PAGES, 1)}
        for keys, action in actions.items():
            QShortcut(QKeySequence(keys), self).activated.connect(action)
