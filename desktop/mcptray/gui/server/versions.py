"""A managed server's locked versions: how old each is, updating it, and going back."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Coroutine
from functools import partial
from typing import TYPE_CHECKING, Any

import shiboken6
from PySide6.QtWidgets import QWidget

from mcptray.common.i18n import tr
from mcptray.gui.context import explain
from mcptray.gui.jobs import Job
from mcptray.gui.looks import CLIENT_TITLES
from mcptray.gui.page import Shared
from mcptray.gui.widgets.buttons import button
from mcptray.gui.widgets.code import DiffView
from mcptray.gui.widgets.layout import Flow, Part, card, clear, column, holder, refill, row
from mcptray.gui.widgets.notices import Banner, busy_bar
from mcptray.gui.widgets.text import OneLine, badge, label
from mcptray.logs.records import size_text
from mcptray.service.locking import Outcome

if TYPE_CHECKING:
    from mcptray.locking.store import LockedVersion

_DAY_SECONDS = 24 * 60 * 60
Action = Callable[[Callable[[str], None]], Coroutine[Any, Any, list[Outcome]]]


class VersionSection(QWidget):
    """Hidden unless the server has a managed entry that npx or uvx starts."""

    def __init__(self, shared: Shared, key: str) -> None:
        super().__init__()
        self._context, self._roster, self._key = shared.context, shared.roster, key
        self._name, self._locking = shared.roster.servers[key].name, shared.context.service.locking
        self._job, self._looking = Job(), Job()
        self._rows, self._actions = column(), Flow()
        self._progress = OneLine(role="quiet")
        self._busy = holder(column(bar := busy_bar(), row((self._progress, 1), button(tr("Cancel"), self._cancel))))
        bar.show()
        self._buttons = holder(self._actions)
        self._result, self._differences = Banner(), DiffView(most_lines=16)
        body = card(self._rows, self._buttons, self._busy, self._result, self._differences)
        self.setLayout(column(label(tr("Version"), "heading"), body))
        for widget in (self, self._busy, self._differences):
            widget.hide()
        self._roster.files_changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        server = self._roster.servers.get(self._key)
        self._looking.cancel()
        if server:
            review = self._locking.review(server.entries)
            self._looking = self._context.run(self, review, lambda seen: self._fill(server.locks, *seen))

    def _fill(self, locks: tuple[LockedVersion, ...], troubles: list[str], reasons: list[str]) -> None:
        locking, name = self._locking, self._name
        notes = [label(text, "warning", wrap=True) for text in troubles]
        can_lock = "" in reasons
        for reason in reasons:
            said = tr("Not locked: it is resolved again at every start.")
            notes.append(label(f"{said} {reason}".strip(), "quiet", wrap=True))
        refill(self._rows, *(_version_row(lock, len(locks) > 1) for lock in locks), *notes)
        actions: dict[str, Action] = {}
        if troubles:
            actions[tr("Install it again")] = partial(locking.reinstall, name)
        if newer := [lock for lock in locks if lock.has_update]:
            # A pin is passed over only where that cannot move another entry too.
            to = newer[0].latest if newer[0].is_pinned and len(locks) == 1 else ""
            actions[tr("Update to {version}", version=newer[0].latest)] = partial(locking.update, name, to)
        if can_lock:
            actions[tr("Lock it")] = self._lock
        urgent = next(iter(actions), "")
        if locks:
            actions[tr("Check for updates")] = partial(locking.check, name)
        # After a roll back, the previous version is the one that Update offers.
        if previous := next((it.previous for it in locks if it.previous and it.previous != it.latest), ""):
            actions[tr("Roll back to {version}", version=previous)] = lambda _: locking.rollback(name)
        if locks:
            actions[tr("Unlock")] = self._unlock
        clear(self._actions)
        for title, action in actions.items():
            self._actions.addWidget(
                button(title, partial(self._start, action), "primary" if title == urgent else "normal")
            )
        self.setVisible(bool(locks or reasons))

    async def _lock(self, on_progress: Callable[[str], None]) -> list[Outcome]:
        await asyncio.to_thread(self._context.service.managing.set_options, self._name, lock=True)
        return await self._locking.lock(self._name, None, on_progress)

    async def _unlock(self, _: Callable[[str], None]) -> list[Outcome]:
        await asyncio.to_thread(self._context.service.managing.set_options, self._name, lock=False)
        await self._locking.release(self._name)
        return []

    def _start(self, action: Action) -> None:
        context = self._context
        self._show([])
        self._progress.setText("")
        self._set_busy(True)
        work = action(context.jobs.on_gui(self, self._progress.setText))

        def finish(outcomes: list[Outcome]) -> None:
            context.edited.emit()
            if shiboken6.isValid(self):
                self._set_busy(False)
                self._show(outcomes)
                self._follow()
            else:  # The user has gone on to another server.
                for outcome in outcomes:
                    context.notify(outcome.message, "bad" if outcome.failed else "good")

        self._job = context.run(
            context, work, finish, lambda error: finish([Outcome(self._name, explain(error), True)])
        )

    def _cancel(self) -> None:
        self._job.cancel()
        self._set_busy(False)
        self._context.edited.emit()

    def _set_busy(self, is_busy: bool) -> None:
        self._busy.setVisible(is_busy)
        self._buttons.setEnabled(not is_busy)

    def _show(self, outcomes: list[Outcome]) -> None:
        lines = [it.message + (" " + it.differences if it.changes == () else "") for it in outcomes]
        changed = [it.differences for it in outcomes if it.changes]
        lines += [tr("Its tools have changed. Read the differences, and roll back if you do not trust them.")] * bool(
            changed
        )
        self._result.say("\n".join(lines), "bad" if any(it.failed for it in outcomes) else "info")
        self._differences.setVisible(bool(changed))
        self._differences.show_text("\n".join(changed))


def age_text(lock: LockedVersion) -> str:
    days = max(0, int((time.time() - lock.dated) // _DAY_SECONDS))
    if lock.is_dated_by_release:
        return tr("Released {count} days ago", count=days) if days > 1 else tr("Released in the last two days")
    return tr("Installed {count} days ago", count=days) if days > 1 else tr("Installed in the last two days")


def _version_row(lock: LockedVersion, names_clients: bool) -> Part:
    facts = [age_text(lock), tr("{size} on disk", size=size_text(lock.size))]
    facts += [tr("Its entry names a version")] if lock.is_pinned else []
    facts += [CLIENT_TITLES[client] for client in lock.clients if names_clients]
    state = badge(tr("Update available"), "info") if lock.has_update else badge(tr("Locked"), "good")
    heading = row((OneLine(f"{lock.package} {lock.version}", "strong"), 1), state)
    return column(heading, label(" · ".join(facts), "quiet", wrap=True), spacing=2)
