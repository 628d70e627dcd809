"""Turning managing on and off, for one server or for all."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from mcptray.clients.editing.plan import Applied, Plan
from mcptray.clients.wrapping.managed import is_managed
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.gui.applying import apply_plans
from mcptray.gui.context import Context, Notice, explain
from mcptray.gui.jobs import Job
from mcptray.gui.looks import trust_question
from mcptray.gui.roster import Roster
from mcptray.gui.widgets.dialogs import confirm
from mcptray.model import Installed
from mcptray.service.servers import Server
from mcptray.supervisor.status import memory_text

if TYPE_CHECKING:
    from mcptray.doctor.findings import Progress
    from mcptray.service.managing import Prepared
    from mcptray.service.savings import Savings

_MOST_NAMES = 12


def benefits() -> str:
    return tr("A managed server starts when used, restarts when it dies, and keeps its keys out of the file.")


def managed_entries(server: Server) -> list[Installed]:
    return [installed for installed in server.entries if is_managed(installed.entry)]


class Manager(QObject):
    """Belongs to the window, so that the checks go on when the user moves to another page."""

    busy_changed = Signal()

    def __init__(self, context: Context, roster: Roster, window: QWidget) -> None:
        super().__init__(window)
        self._context, self._roster, self._window = context, roster, window
        self._busy: set[str] = set()
        # The checks under way, each with what ends its servers' being busy.
        self._checks: dict[Job, Callable[[], None]] = {}
        self._reached: set[str] = set()

    def is_busy(self, server: Server) -> bool:
        return server.name in self._busy

    def progress(self) -> tuple[int, int] | None:
        """How many servers the checks have reached, and of how many. None if no check runs."""
        return (len(self._reached & self._busy), len(self._busy)) if self._checks else None

    def cancel(self) -> None:
        """No client's file has been written yet."""
        checks, self._checks = self._checks, {}
        for job, done in checks.items():
            job.cancel()
            done()
        self._context.notify(tr("Nothing was changed."), "info")

    def direct(self, server: Server) -> list[Installed]:
        """Its entries that are not managed, and could be."""
        if server.bundled:
            return []
        obstacle = self._context.service.managing.obstacle
        return [it for it in server.entries if not is_managed(it.entry) and not obstacle(it, allow_project=True)]

    def unmanaged(self, servers: Sequence[Server] | None = None) -> list[Installed]:
        """What `manage_all` would take."""
        chosen = self._roster.servers.values() if servers is None else servers
        entries = [it for server in chosen if not (server.bundled or self.is_busy(server)) for it in server.entries]
        return self._context.service.managing.unmanaged(entries) if entries else []

    def manage(self, server: Server) -> None:
        """A project's shared file is left direct, unless nothing else is and the user insists."""
        direct = self.direct(server)
        if plain := [it for it in direct if not self._context.service.managing.obstacle(it)]:
            self._manage(plain)
        elif direct:
            shared = tr("Teams share that file, and a managed entry names this computer's paths.")
            insist = partial(self._manage, direct[:1], allow_project=True)
            confirm(self._window, f"{trust_question(direct[0])}\n\n{shared}", tr("Manage it anyway"), insist)

    def unmanage(self, server: Server) -> None:
        managing, done = self._context.service.managing, self._begin(server.entries)
        title = tr("Stopped managing {name}", name=server.name)

        def plan() -> list[Plan]:
            return list(map(managing.plan_unmanage, managed_entries(server)))

        def apply(plans: list[Plan]) -> None:
            apply_plans(self._context, self._window, plans, lambda _: done(), title=title)

        self._context.run(self, plan, apply, partial(self._failed, done))

    def manage_all(self, servers: Sequence[Server] | None = None) -> None:
        """Says what it would save, and asks, since it starts each server to check it."""
        if not (entries := self.unmanaged(servers)):
            self._context.notify(tr("Every server that can be managed already is."), "info")
            return
        supervision, done = self._context.service.supervision, self._begin(entries)
        statuses = [server.status for server in self._roster.servers.values() if server.status]

        def measure() -> "Savings":
            from mcptray.service.savings import savings

            return savings(entries, supervision.copies(), statuses)

        def ask(saved: "Savings") -> None:
            done()
            confirm(self._window, _offer(entries, saved), tr("Manage them"), partial(self._manage, entries))

        self._context.run(self, measure, ask, partial(self._failed, done))

    def _manage(self, entries: Sequence[Installed], *, allow_project: bool = False) -> None:
        done = self._begin(entries)
        self._context.notify(tr("Starting {names} to list the tools…", names=_names(entries)), "info")

        def reached(progress: "Progress") -> None:
            if progress.server and progress.server not in self._reached:
                self._reached.add(progress.server)
                self.busy_changed.emit()

        def failed(error: Exception) -> None:
            del self._checks[job]
            self._failed(done, error)

        def apply(prepared: "Prepared") -> None:
            del self._checks[job]

            def finish(applied: list[Applied]) -> None:
                done()
                if prepared.failures:
                    self._tell_failures(prepared.failures, applied)

            if prepared.plans:
                title = "" if prepared.failures else tr("Started managing {names}", names=_names(entries))
                apply_plans(self._context, self._window, prepared.plans, finish, title=title)
            else:
                finish([])

        on_progress = self._context.jobs.on_gui(self, reached)
        checking = self._context.service.managing.get_ready(
            entries, allow_project=allow_project, on_progress=on_progress
        )
        job = self._context.run(self, checking, apply, failed)
        self._checks[job] = done
        self.busy_changed.emit()

    def _tell_failures(self, failures: Sequence[McptrayError], applied: Sequence[Applied]) -> None:
        from mcptray.service.proposals import CheckFailedError

        actions: dict[str, Callable[[], object]] = {}
        lines = []
        for error in failures:
            if isinstance(error, CheckFailedError):
                self._roster.add_report(error.report)
                show = partial(self._context.open_server, error.report.server or "", "doctor")
                actions.setdefault(tr("Show the cause"), show)
                lines.append(f"{error.report.server}: {error.finding.title}")
            else:
                lines.append(explain(error))
        title = tr("Nothing was changed.")
        if changes := [it.change_id for it in applied if it.change_id is not None]:
            title = tr(
                "Entries now managed: {count}. Left as they were: {failed}.", count=len(changes), failed=len(failures)
            )
            actions[tr("Undo")] = partial(self._context.undo_requested.emit, changes)
        notes = dict.fromkeys(filter(None, (text for it in applied for text in (*it.warnings, it.advice))))
        text = "\n".join([title, *dict.fromkeys(lines), *notes])
        self._context.noticed.emit(Notice(text, "warning" if changes else "bad", actions))

    def _begin(self, entries: Sequence[Installed]) -> Callable[[], None]:
        """Marks their servers as busy, and returns what ends that."""
        names = {installed.entry.name for installed in entries}
        self._busy |= names
        self._reached -= names
        self.busy_changed.emit()

        def done() -> None:
            self._busy -= names
            self.busy_changed.emit()

        return done

    def _failed(self, done: Callable[[], None], error: Exception) -> None:
        done()
        self._context.report(error)


def _names(entries: Sequence[Installed]) -> str:
    names = list(dict.fromkeys(installed.entry.name for installed in entries))
    return ", ".join(names[:_MOST_NAMES]) + (", …" if len(names) > _MOST_NAMES else "")


def _offer(entries: Sequence[Installed], saved: "Savings") -> str:
    relay = memory_text(saved.relay_bytes)
    if saved.copies:
        memory = tr(
            "Copies running now: {count}, taking {memory}. Managed, each takes about {relay} until it is used. "
            "That saves up to {saved} once the clients have restarted. One in use takes {relay} more than now.",
            count=saved.copies,
            memory=memory_text(saved.memory_bytes),
            relay=relay,
            saved=memory_text(saved.most_bytes),
        )
    else:
        memory = tr(
            "No client is running them now, so there is no memory to compare. "
            "Managed, each takes about {relay} until it is used.",
            relay=relay,
        )
    keys = [tr("Keys that leave the clients' files: {count}.", count=saved.keys)] if saved.keys else []
    check = tr("Each is started now to check it, and one that does not work is left as it is. You can undo this.")
    return tr("Manage these servers?") + "\n" + "\n\n".join([_names(entries), benefits(), memory, *keys, check])
