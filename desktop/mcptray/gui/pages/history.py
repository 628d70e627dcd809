"""Our changes to the clients' files, each with its diff and a way to take it back."""

import time
from functools import partial

from mcptray.clients.editing.history import Action
from mcptray.common.i18n import tr
from mcptray.gui.context import Place, explain
from mcptray.gui.jobs import Job
from mcptray.gui.looks import file_title
from mcptray.gui.page import Page, Shared, titled
from mcptray.gui.widgets.buttons import button
from mcptray.gui.widgets.code import DiffView
from mcptray.gui.widgets.layout import column, holder, row, stack
from mcptray.gui.widgets.notices import EmptyState
from mcptray.gui.widgets.table import TextTable
from mcptray.gui.widgets.text import OneLine


class HistoryPage(Page):
    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._changes: list[Action] = []
        self._diffing = Job()
        self._table = TextTable(tr("History"), [tr("When"), tr("Client"), tr("Change")])
        self._table.itemSelectionChanged.connect(self._show_selected)
        self._path = OneLine("", "quiet")
        self._undo = button(tr("Undo this change"), self._undo_selected, icon="undo")
        self._diff = DiffView()
        empty = EmptyState(
            "clock",
            tr("No changes yet"),
            tr("When you install, change or remove a server, the change is listed here, and you can take it back."),
            button(tr("Open Clients"), partial(self.context.navigated.emit, Place("clients"))),
        )
        self._stack = stack(empty, holder(column((self._table, 2), row((self._path, 1), self._undo), (self._diff, 3))))
        subtitle = tr("Every change that mcptray made to a client's file. Undo keeps what others have changed since.")
        self.setLayout(titled(tr("History"), subtitle, (self._stack, 1)))
        self.roster.files_changed.connect(self._load)
        self.context.edited.connect(self._load)

    def open(self, place: Place) -> None:
        self._load()

    def _load(self) -> None:
        self.context.run(self, self.context.service.configs.actions, self._show)

    def _show(self, changes: list[Action]) -> None:
        if changes == self._changes:
            return
        self._table.clearSelection()
        self._changes = changes
        self._stack.setCurrentIndex(bool(changes))
        self._table.show_rows(
            [
                (
                    time.strftime("%Y-%m-%d %H:%M", time.localtime(change.time)),
                    ", ".join(dict.fromkeys(file_title(it.file) for it in change.changes)),
                    tr("{change} (undone)", change=change.summary) if change.undone else change.summary,
                )
                for change in changes
            ]
        )
        self._table.selectRow(0)

    def _show_selected(self) -> None:
        self._diffing.cancel()
        if self._table.selectedItems():
            change = self._changes[self._table.currentRow()]
            self._path.setText(", ".join(dict.fromkeys(str(it.file.path) for it in change.changes)))
            self._undo.setEnabled(not change.undone)
            diff_of = partial(self.context.service.configs.diff_of, *change.changes)
            show = self._diff.show_text
            self._diffing = self.context.run(self, diff_of, show, lambda error: show(explain(error)))

    def _undo_selected(self) -> None:
        self.context.undo_requested.emit([self._changes[self._table.currentRow()].id])
