"""What the window and the tray show, kept up to date from the core."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from mcptray.gui.context import Context
from mcptray.gui.jobs import Job, timer
from mcptray.model import ConfigFile
from mcptray.service.glancing import Glance
from mcptray.service.servers import Inventory, Server
from mcptray.service.triage import Triage, triage
from mcptray.supervisor.status import Copy, ServerStatus

if TYPE_CHECKING:
    from mcptray.doctor.findings import Progress, Report

# Changes come in bursts, such as every server starting.
_SETTLE_MILLISECONDS = 30
# With no change in the files, the logs and programs are looked at again at most this often.
_GLANCE_SECONDS = 20
# Finding the copies that clients run reads every process.
_USAGE_SECONDS = 5


class Roster(QObject):
    # Which servers and clients there are, or what their entries say.
    files_changed = Signal()
    # That, or any server's state.
    changed = Signal()
    glanced = Signal()
    usage_found = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._context = context
        self.files = Inventory()
        self.is_loaded = False
        self.servers: dict[str, Server] = {}
        self.triaged: dict[str, Triage] = {}
        # The keys of the servers that `check_servers` has not finished with.
        self.checking: set[str] = set()
        # By server name, as of the last `look_for_usage`. None before the first.
        self.copies: dict[str, list[Copy]] | None = None
        self.last_calls: dict[str, float] = {}
        self._finding, self._usage_due = Job(), 0.0
        self._checks: list[Job] = []
        self._glance, self._glancing, self._glanced_at = Glance(), Job(), 0.0
        # The files, with what the glance found.
        self._judged = self.files
        self._statuses: list[ServerStatus] = []
        self._reports: dict[tuple[ConfigFile, str | None], Report] = {}
        self._reading = Job()
        self._stop_watching: Callable[[], None] | None = None
        self._reload_soon = self._coalesced(self._reload)
        self._poll_soon = self._coalesced(self._poll)
        self._join_soon = self._coalesced(self._join)
        context.edited.connect(self.reload)

    def start(self) -> None:
        service, on_gui = self._context.service, self._context.jobs.on_gui
        reload, poll = on_gui(self, self._reload_soon), on_gui(self, self._poll_soon)

        def watch() -> None:
            service.supervision.subscribe(poll)
            self._stop_watching = service.configs.watch(reload)
            # Something may have changed before the watching began.
            reload()
            poll()

        self._reload()
        self._context.run(self, watch)

    def stop(self) -> None:
        if self._stop_watching:
            self._stop_watching()

    def reload(self) -> None:
        self._reload_soon()
        self._poll_soon()

    def look_for_usage(self, *, afresh: bool = False) -> None:
        """Pages that open one after another share one look."""
        supervision = self._context.service.supervision

        def take(found: tuple[list[Copy], dict[str, float]]) -> None:
            copies, self.last_calls = found
            self.copies = {}
            for copy in copies:
                self.copies.setdefault(copy.server, []).append(copy)
            self.usage_found.emit()

        if afresh or (time.monotonic() >= self._usage_due and not self._finding.is_active):
            self._finding.cancel()
            self._usage_due = time.monotonic() + _USAGE_SECONDS
            self._finding = self._context.run(self, lambda: (supervision.copies(), supervision.last_calls()), take)

    def add_report(self, report: Report) -> None:
        self._reports[report.file, report.server] = report
        self._join_soon()

    def report_on(self, file: ConfigFile, server: str | None) -> Report | None:
        return self._reports.get((file, server))

    def check(self, name: str) -> None:
        """Diagnoses in the background, so that a new server's state is known. A failure leaves it unchecked."""

        def take(reports: list[Report]) -> None:
            for report in reports:
                self.add_report(report)

        self._context.run(self, self._context.service.doctor.diagnose(name), take, lambda _: None)

    def reports(self) -> list[Report]:
        """Empty unless every entry has been checked in this run."""
        entries = (it for server in self.servers.values() for it in server.entries)
        return list(self._reports.values()) if all(self.report_on(it.file, it.entry.name) for it in entries) else []

    def check_servers(self, servers: Sequence[Server] | None) -> None:
        """Diagnoses them, or with None everything. Each shows its verdict as soon as it has one."""
        chosen = [it for it in (self.servers.values() if servers is None else servers) if it.key not in self.checking]
        waiting = {(it.file, it.entry.name): server.key for server in chosen for it in server.entries}
        keys = set(waiting.values())

        def progressed(progress: Progress) -> None:
            if progress.report:
                key = waiting.pop((progress.file, progress.server or ""), "")
                self.checking -= {key} - set(waiting.values())
                self.add_report(progress.report)

        def finish(reports: list[Report]) -> None:
            self.checking -= keys
            self._reports |= {(report.file, report.server): report for report in reports}
            self._join_soon()

        def failed(error: Exception) -> None:
            finish([])
            self._context.report(error)

        context, names = self._context, None if servers is None else {name for _, name in waiting}
        on_progress = context.jobs.on_gui(self, progressed)

        async def diagnose() -> list[Report]:
            return await context.service.doctor.diagnose(names, on_progress=on_progress)

        self._checks = [*(job for job in self._checks if job.is_active), context.run(self, diagnose(), finish, failed)]
        self.checking |= keys
        self._join()

    def stop_checking(self) -> None:
        for job in self._checks:
            job.cancel()
        self.checking.clear()
        self._join()

    def _coalesced(self, action: Callable[[], None]) -> Callable[[], None]:
        waiting = timer(self, _SETTLE_MILLISECONDS, action)
        return lambda: None if waiting.isActive() else waiting.start()

    def _reload(self) -> None:
        if self._reading.is_active:
            self._reload_soon()
        else:
            self._reading = self._context.run(self, self._context.service.inventory, self._take_files)

    def _take_files(self, files: Inventory) -> None:
        if files == self.files:
            if time.monotonic() - self._glanced_at > _GLANCE_SECONDS:
                self._look()
            return
        self.files, self.is_loaded, self._judged = files, True, self._glance.added_to(files)
        self._reports = {key: report for key, report in self._reports.items() if files.still_holds(report)}
        before = self.servers
        self._join()
        for key in before.keys() - self.servers.keys():
            # Nothing would be left to stop a test copy with.
            if (status := before[key].status) and status.is_test_copy and before[key].is_up:
                self._context.run(self, self._context.service.supervision.stop(before[key].name))
        self.files_changed.emit()
        self._look()

    def _look(self) -> None:
        """One glance at a time. If the files change meanwhile, another follows."""
        files, service = self.files, self._context.service
        if self._glancing.is_active or not any(listing.servers for listing in files.listings):
            return

        def take(glance: Glance) -> None:
            self._glance, self._judged = glance, glance.added_to(self.files)
            self._join()
            self.glanced.emit()
            if files is not self.files:
                self._look()

        self._glanced_at = time.monotonic()
        self._glancing = self._context.run(self, lambda: Glance.of(files, service.doctor.glance()), take)

    def _poll(self) -> None:
        self._context.run(self, self._context.service.supervision.statuses(), self._take_statuses)

    def _take_statuses(self, statuses: list[ServerStatus]) -> None:
        before, self._statuses = self._statuses, statuses
        if {it.name for it in before if not it.is_managed} != {it.name for it in statuses if not it.is_managed}:
            # The command line has set up or removed a server.
            self._reload_soon()
        self._join()

    def _join(self) -> None:
        self.servers = self._judged.servers(self._statuses, self._reports)
        self.triaged = {key: triage(server) for key, server in self.servers.items()}
        self.changed.emit()
