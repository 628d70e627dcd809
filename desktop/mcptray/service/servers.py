"""A server as the user thinks of it: its settings, entries, process and diagnoses, joined under one name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Literal

from mcptray.clients.layers import rank
from mcptray.clients.wrapping.bridge import bridge_invocation
from mcptray.clients.wrapping.relay import relay_invocation, without_relay
from mcptray.model import ConfigFile, Entry, Installed
from mcptray.supervisor.state import State
from mcptray.supervisor.status import ServerStatus

if TYPE_CHECKING:
    from mcptray.clients.editing.seen import Vanished
    from mcptray.clients.reading import Listing
    from mcptray.doctor.findings import Report
    from mcptray.service.bundled import BundledServer
    from mcptray.service.configs import ClientInfo

# The doctor's verdict, or why there is none.
Condition = Literal["broken", "warning", "healthy", "disabled", "unchecked", "needs-set-up"]
# Of a server in one client.
Presence = Literal["absent", "in-project", "disabled", "broken", "differs", "installed"]

_WORST_FIRST: tuple[Condition, ...] = ("broken", "warning", "healthy", "unchecked", "disabled")


@dataclass(frozen=True)
class Server:
    # Its name, unless it is somebody else's and a bundled server has that name too.
    key: str
    name: str
    bundled: BundledServer | None = None
    entries: tuple[Installed, ...] = ()
    status: ServerStatus | None = None
    reports: tuple[Report, ...] = ()

    @property
    def needs_set_up(self) -> bool:
        return self.bundled is not None and not self.bundled.is_set_up

    @property
    def is_up(self) -> bool:
        """It runs, or will when it is used."""
        return self.status is not None and self.status.state not in (State.STOPPED, State.FAILED)

    @property
    def is_controlled(self) -> bool:
        """Start, Stop and Restart reach the processes that clients use."""
        return not self.needs_set_up if self.bundled else self.status is not None and self.status.is_managed

    @property
    def original(self) -> Installed:
        """The entry to copy: the user's own before a project's, and one that is enabled."""
        return min(self.entries, key=lambda it: (it.file.project is not None, *rank(it), not it.entry.enabled))

    @property
    def condition(self) -> Condition | ServerStatus:
        """The process's status where that says most about the server."""
        if self.needs_set_up:
            return "needs-set-up"
        status = self.status or ServerStatus(self.name)
        if self.bundled:
            is_faulty = status.health_problem or any(report.verdict == "broken" for report in self.reports)
            return "warning" if status.state is State.RUNNING and is_faulty else status
        if status.is_down:
            return status
        if status.is_managed:
            verdicts = set(map(condition_of, self.reports))
            if "broken" in verdicts:
                return "broken"
            return "warning" if "warning" in verdicts and self.is_up and not status.trouble else status
        unknown: Condition = "unchecked" if any(it.entry.enabled for it in self.entries) else "disabled"
        return min(map(condition_of, self.reports), key=_WORST_FIRST.index, default=unknown)

    def entry_in(self, client: str) -> Installed | None:
        """Its entry in that client's own files: of several, the one in use."""
        own = (it for it in self.entries if it.file.client == client and it.file.project is None)
        return min(own, key=rank, default=None)

    def is_in(self, client: str) -> bool:
        """In that client's own file, or in a project's."""
        return any(installed.file.client == client for installed in self.entries)

    def is_broken_in(self, client: str) -> bool:
        return any(report.client == client and condition_of(report) == "broken" for report in self.reports)

    def presence_in(self, client: str) -> Presence:
        if not (installed := self.entry_in(client)):
            return "in-project" if self.is_in(client) else "absent"
        if not installed.entry.enabled:
            return "disabled"
        if self.is_broken_in(client):
            return "broken"
        return "differs" if self.differences(installed) else "installed"

    def differences(self, installed: Installed) -> list[tuple[ConfigFile, list[str]]]:
        """Each other file whose entry would do something else, with the names of the fields that differ."""
        if self.bundled:
            return []
        mine = _comparable(installed.entry)
        return [
            (other.file, fields)
            for other in self.entries
            if (fields := [field for field, value in _comparable(other.entry).items() if value != mine[field]])
        ]


@dataclass(frozen=True)
class Inventory:
    """All that the files say at one moment."""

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

    @property
    def found_clients(self) -> list[ClientInfo]:
        """Those that are installed, or whose file holds servers."""
        in_use = {listing.file.client for listing in self.listings if listing.servers or listing.error}
        return [client for client in self.clients if client.installed or client.id in in_use]

    def listing_of(self, file: ConfigFile) -> Listing | None:
        return next((listing for listing in self.listings if listing.file == file), None)

    def still_holds(self, report: Report) -> bool:
        """A diagnosis holds only while its entry stays as it was."""
        then = report.installed
        now = then and self._entries.get((report.file, then.entry.name))
        return then is not None and now is not None and now.entry == then.entry

    def servers(
        self, statuses: Iterable[ServerStatus], reports: Mapping[tuple[ConfigFile, str | None], Report]
    ) -> dict[str, Server]:
        """By key: the bundled ones in their order, then the others by name. `reports` are by file and entry name."""
        live = {status.name: status for status in statuses}
        ours: dict[str, list[Installed]] = {server.name: [] for server in self.bundled}
        theirs: dict[str, list[Installed]] = defaultdict(list)
        for installed in (it for listing in self.listings for it in listing.servers):
            invocation = relay_invocation(installed.entry)
            if invocation and invocation.is_bundled and invocation.name in ours:
                ours[invocation.name].append(installed)
            else:
                theirs[installed.entry.name].append(installed)

        def joined(key: str, name: str, own: BundledServer | None, group: list[Installed]) -> Server:
            found = (reports.get((installed.file, installed.entry.name)) for installed in group)
            status = live.get(name) if key == name else None
            if not own and key == name:
                status = _status_of_other(name, status, group)
            return Server(key, name, own, tuple(group), status, tuple(filter(None, found)))

        servers = [joined(own.name, own.name, own, ours[own.name]) for own in self.bundled]
        for name in sorted(theirs, key=str.casefold):
            servers.append(joined(f"clients/{name}" if name in ours else name, name, None, theirs[name]))
        return {server.key: server for server in servers}

    @cached_property
    def _entries(self) -> dict[tuple[ConfigFile, str], Installed]:
        return {(it.file, it.entry.name): it for listing in self.listings for it in listing.servers}


def condition_of(report: Report) -> Condition:
    if report.installed and not report.installed.entry.enabled:
        return "disabled"
    return "unchecked" if report.needs_consent else report.verdict


def _status_of_other(name: str, status: ServerStatus | None, entries: list[Installed]) -> ServerStatus | None:
    """A managed server has one even with no session. One that is no longer managed has one until its sessions end."""
    invocations = (relay_invocation(it.entry) for it in entries if it.entry.enabled)
    if any(invocation and invocation.is_managed for invocation in invocations):
        return status or ServerStatus(name, state=State.IDLE, is_managed=True)
    return status if status and (status.is_test_copy or status.sessions) else None


def _comparable(entry: Entry) -> dict[str, object]:
    """Leaves out what installing adds: the command's folder, and the PATH that it needs."""
    entry = without_relay(entry)
    if bridge := bridge_invocation(entry):
        entry = Entry(entry.name, url=bridge.url, headers=dict([*bridge.headers, *bridge.secret_headers]))
    return {
        "command": PureWindowsPath(entry.command).stem,
        "args": entry.args,
        "env": {name: value for name, value in entry.env.items() if name.upper() != "PATH"},
        "url": entry.url,
        # Only their names, since the bridge keeps their values in the keychain.
        "headers": set(entry.headers),
    }
