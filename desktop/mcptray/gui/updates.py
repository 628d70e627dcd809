"""While the app runs: frees the disk of unused locks and, if the user wants it, asks daily for updates."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from mcptray.clients.wrapping.managed import is_managed
from mcptray.common.i18n import tr
from mcptray.gui.context import Context, Notice, Place
from mcptray.gui.jobs import Job
from mcptray.gui.roster import Roster

if TYPE_CHECKING:
    from mcptray.service.locking import Outcome

# A check is due a day after the last one, which may have been in an earlier run or before a sleep.
_LOOK_MILLISECONDS = 60 * 60 * 1000


def check_for_updates(context: Context, names: Sequence[str]) -> None:
    """Asks now. The first page then shows which servers have one."""

    async def ask() -> list[Outcome]:
        return [outcome for name in names for outcome in await context.service.locking.check(name)]

    def tell(outcomes: list[Outcome]) -> None:
        context.edited.emit()
        outcomes.sort(key=lambda it: (not it.has_update, not it.failed))
        context.notify(
            "\n".join(it.message for it in outcomes), "warning" if any(it.failed for it in outcomes) else "info"
        )

    context.notify(tr("Checking for updates…"), "info")
    context.run(context, ask(), tell)


class UpdateWatcher(QObject):
    raised = Signal(str, str, Place)

    def __init__(self, context: Context, roster: Roster) -> None:
        super().__init__(context)
        self._context, self._roster = context, roster
        self._job = Job()
        self._managed: set[tuple[str, ...]] | None = None
        self._timer = QTimer(self, interval=_LOOK_MILLISECONDS)
        self._timer.timeout.connect(self._look)
        self._timer.start()
        roster.files_changed.connect(self._follow)
        context.preferences_changed.connect(self._look)

    def _follow(self) -> None:
        entries = (it.entry for server in self._roster.servers.values() for it in server.entries)
        before, self._managed = self._managed, {entry.argv for entry in entries if is_managed(entry)}
        if before != self._managed:
            self._look()

    def _look(self) -> None:
        if not self._job.is_active:
            self._job = self._context.run(self, self._daily(), self._tell)

    async def _daily(self) -> list[Outcome]:
        service = self._context.service
        if not await asyncio.to_thread((service.host.data_dir / "locks").is_dir):
            return []
        return await service.locking.daily(may_ask=(await asyncio.to_thread(service.preferences.get)).check_updates)

    def _tell(self, news: list[Outcome]) -> None:
        for outcome in news:
            show = partial(self._context.open_server, outcome.name, "overview")
            self._context.noticed.emit(Notice(outcome.message, "info", {tr("Show"): show}))
            self.raised.emit(tr("Update available"), outcome.message, Place("server", outcome.name, "overview"))
        if news:
            self._context.edited.emit()
