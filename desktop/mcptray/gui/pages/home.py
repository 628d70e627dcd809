"""The first page: the user's servers. Its table is imported once the files are read, after the first frame."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from mcptray.common.i18n import tr
from mcptray.gui.context import Place
from mcptray.gui.manager import benefits
from mcptray.gui.page import Page, Shared, page_column
from mcptray.gui.theme import GAP, TIGHT
from mcptray.gui.widgets.buttons import button, search_box
from mcptray.gui.widgets.layout import STRETCH, column, refill, row
from mcptray.gui.widgets.text import label, tooltip
from mcptray.service.triage import has_own_servers

if TYPE_CHECKING:
    from mcptray.gui.dashboard.board import Board


class HomePage(Page):
    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._board: Board | None = None
        self._last_opened = ""
        self._search = search_box(tr("Search servers"))
        self._search.setPlaceholderText(tr("Search"))
        self._search.setMaximumWidth(260)
        self._search.textChanged.connect(lambda text: self._board and self._board.search(text))
        self._check = button(tr("Check all"), self._check_all, icon="pulse")
        self._check.setToolTip(tooltip(tr("Starts each server as its client would, and changes nothing.")))
        self._manage = button(tr("Manage all…"), self._manage_all)
        self._manage.setToolTip(tooltip(benefits()))
        self._add = button(tr("Add server"), shared.add_server, "primary", "plus")
        title = label(tr("Servers"), "title")
        top = row(title, STRETCH, (self._search, 4), self._check, self._manage, self._add)
        self._heading, self._welcome = column(top, spacing=TIGHT), column()
        self._body = column(label(tr("Looking for your clients…"), "quiet"), STRETCH)
        self.setLayout(page_column(self._heading, self._welcome, (self._body, 1), spacing=GAP + TIGHT))
        self.context.navigated.connect(self._note_place)
        for signal in (self.roster.files_changed, shared.installer.busy_changed, shared.manager.busy_changed):
            signal.connect(self._fill)
        self.roster.changed.connect(self._show_checking)
        self._fill()

    def open(self, place: Place) -> None:
        if self._board and self._last_opened:
            self._board.table.point_at(self._last_opened)
        self._last_opened = ""

    def focus_search(self) -> None:
        self._search.setFocus()
        self._search.selectAll()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, best = event.key(), self._board.best_match() if self._board and self._search.hasFocus() else ""
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and best:
            self.context.open_server(best)
            self._search.clear()
        elif key == Qt.Key.Key_Down and best and self._board:
            self._board.table.setFocus()
            self._board.table.point_at(self._board.table.servers.rows[0].key)
        elif key == Qt.Key.Key_Escape and self._search.text():
            self._search.clear()
        else:
            super().keyPressEvent(event)

    def _note_place(self, place: Place) -> None:
        self._last_opened = place.server or self._last_opened

    def _check_all(self) -> None:
        if self.roster.checking:
            self.roster.stop_checking()
        else:
            self.roster.check_servers(None)

    def _manage_all(self) -> None:
        manager = self.shared.manager
        (manager.cancel if manager.progress() else manager.manage_all)()

    def _show_managing(self) -> None:
        manager, text = self.shared.manager, tr("Manage all…")
        if progress := manager.progress():
            text = tr("Cancel ({done} of {count})", done=progress[0], count=progress[1])
        self._manage.setText(text)
        self._manage.setAccessibleName(text)
        self._manage.setVisible(self.roster.is_loaded and bool(progress or manager.unmanaged()))

    def _show_checking(self) -> None:
        left = len(self.roster.checking)
        self._check.setAccessibleName(text := tr("Stop ({count} left)", count=left) if left else tr("Check all"))
        self._check.setText(f" {text}")

    def _fill(self) -> None:
        is_loaded, servers = self.roster.is_loaded, self.roster.servers.values()
        # A broken file may well be full of servers.
        is_new = is_loaded and not (has_own_servers(servers) or self.roster.files.broken)
        self._check.setVisible(any(server.entries for server in servers))
        self._show_managing()
        if is_new:
            from mcptray.gui.dashboard.welcome import welcome

        refill(self._welcome, *([welcome(self.shared)] if is_new else []))
        if is_loaded and not self._board:
            from mcptray.gui.dashboard.board import Board

            self._board = Board(self.shared)
            self._board.search(self._search.text())
            self._heading.addWidget(self._board.totals)
            refill(self._body, self._board)
