"""What the window and the tray show, kept up to date from the core."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from mcptray.clients.editing.seen import Vanished
from mcptray.clients.reading import Listing
from mcptray.gui.context import Context
from mcptray.gui.jobs import Job
from mcptray.gui.looks import Server, join_servers
from mcptray.model import ConfigFile, Entry
from mcptray.service.bundled import BundledServer
from mcptray.service.configs import ClientInfo
from mcptray.supervisor.status import ServerStatus

if TYPE_CHECKING:
    from mcptray.doctor.findings import Report

# Changes come in bursts, such as every server starting.
_SETTLE_MILLISECONDS = 30


@dataclass(frozen=True)
class Files:
    """Everything that is read from disk."""

    bundled: tuple[BundledServer, ...] = ()
    clients: tuple[ClientInfo, ...] = ()
    listings: tuple[Listing, ...] = ()
    vanished: tuple[Vanished, ...] = ()
    projects: tuple[str, ...] = ()
    # A message for each file of ours that cannot be read, and without which the rest goes on.
    damage: tuple[str, ...] = ()

    @property
    def broken(self) -> list[ConfigFile]:
        """The files that we cannot read, or their client cannot."""
        return [listing.file for listing in self.listings if listing.error or listing.warnings]


class Roster(QObject):
    # Which servers and clients there are, or what their entries say.
    files_changed = Signal()
    # That, or any server's state.
    changed = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._context = context
        self.files = Files()
        self.is_loaded = False
        self.servers: dict[str, Server] = {}
        self._entries: dict[tuple[ConfigFile, str], Entry] = {}
        self._statuses: dict[str, ServerStatus] = {}
        self._reports: dict[tuple[ConfigFile, str | None], Report] = {}
        self._reading: Job | None = None
        self._stop_watching: Callable[[], None] | None = None
        self._reload_soon = self._coalesced(self._reload)
        self._poll_soon = self._coalesced(self._poll)
        self._join_soon = self._coalesced(self._join)
        context.edited.connect(self.reload)

    def start(self) -> None:
        service, on_gui = self._context.service, self._context.bridge.on_gui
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

    def add_report(self, report: Report) -> None:
        self._reports[report.file, report.server] = report
        self._join_soon()

    def report_on(self, file: ConfigFile, server: str | None) -> Report | None:
        return self._reports.get((file, server))

    def still_holds(self, report: Report) -> bool:
        """A diagnosis holds only while its entry stays as it was."""
        installed = report.installed
        return installed is not None and self._entries.get((report.file, installed.entry.name)) == installed.entry

    def check(self, name: str) -> None:
        """Diagnoses in the background, so that a new server's state is known. A failure leaves it unchecked."""

        def take(reports: list[Report]) -> None:
            for report in reports:
                self.add_report(report)

        self._context.run(self, self._context.service.doctor.diagnose(name), take, lambda _: None)

    @property
    def found_clients(self) -> list[ClientInfo]:
        """Those that are installed, or whose file holds servers."""
        in_use = {listing.file.client for listing in self.files.listings if listing.servers or listing.error}
        return [client for client in self.files.clients if client.installed or client.id in in_use]

    def listing_of(self, file: ConfigFile) -> Listing | None:
        return next((listing for listing in self.files.listings if listing.file == file), None)

    def _coalesced(self, action: Callable[[], None]) -> Callable[[], None]:
        timer = QTimer(self, singleShot=True, interval=_SETTLE_MILLISECONDS)
        timer.timeout.connect(action)
        return lambda: None if timer.isActive() else timer.start()

    def _reload(self) -> None:
        if self._reading and self._reading.is_active:
            self._reload_soon()
        else:
            self._reading = self._context.run(self, self._read_files, self._take_files)

    def _read_files(self) -> Files:
        service = self._context.service
        listings = service.configs.listings()
        damage = service.bundled.damage()
        vanished = service.configs.vanished(listings, on_fault=damage.append)
        return Files(
            tuple(service.bundled.servers()),
            tuple(service.configs.clients()),
            tuple(listings),
            tuple(vanished),
            tuple(service.preferences.get().projects),
            tuple(damage),
        )

    def _take_files(self, files: Files) -> None:
        if files == self.files:
            return
        self.files, self.is_loaded = files, True
        self._entries = {(it.file, it.entry.name): it.entry for listing in files.listings for it in listing.servers}
        self._reports = {key: report for key, report in self._reports.items() if self.still_holds(report)}
        before = self.servers
        self._join()
        for key in before.keys() - self.servers.keys():
            if before[key].is_up and not before[key].bundled:  # Nothing would be left to stop this test copy with.
                self._context.run(self, self._context.service.supervision.stop(before[key].name))
        self.files_changed.emit()

    def _poll(self) -> None:
        self._context.run(self, self._context.service.supervision.statuses(), self._take_statuses)

    def _take_statuses(self, statuses: list[ServerStatus]) -> None:
        known, self._statuses = set(self._statuses), {status.name: status for status in statuses}
        if known != set(self._statuses):
            # The command line has set up or removed a server.
            self._reload_soon()
        self._join()

    def _join(self) -> None:
        entries = (installed for listing in self.files.listings for installed in listing.servers)
        self.servers = join_servers(self.files.bundled, entries, self._statuses, self._reports)
        self.changed.emit()
