"""A server as the user thinks of it: its settings, entries, process and diagnoses, joined under one name."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from mcptray.clients.layers import rank
from mcptray.clients.meaning import Keys, compared, differing, identity, shown_fields
from mcptray.clients.wrapping.managed import is_managed
from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.model import ConfigFile, Entry, Installed
from mcptray.service.profiles import Profile, out_of_line
from mcptray.service.verdicts import Verdict, place_of, verdict_of
from mcptray.supervisor.state import State
from mcptray.supervisor.status import ServerStatus

if TYPE_CHECKING:
    from mcptray.clients.editing.seen import Vanished
    from mcptray.clients.reading import Listing
    from mcptray.doctor.findings import Report
    from mcptray.locking.store import LockedVersion
    from mcptray.service.bundled import BundledServer
    from mcptray.service.configs import ClientInfo

# The doctor's verdict, or why there is none.
Condition = Literal["broken", "warning", "healthy", "disabled", "unchecked", "needs-set-up"]
# Of a server in one client.
Presence = Literal["absent", "in-project", "disabled", "broken", "differs", "installed"]

_WORST_FIRST: tuple[Condition, ...] = ("broken", "warning", "healthy", "unchecked", "disabled")


@dataclass(frozen=True)
class Listed:
    # With the hidden ones.
    count: int
    hidden: int
    # What those on show cost.
    tokens: int


@dataclass(frozen=True)
class Server:
    # Its name, unless it is somebody else's and a bundled server has that name too.
    key: str
    name: str
    bundled: BundledServer | None = None
    entries: tuple[Installed, ...] = ()
    status: ServerStatus | None = None
    # This run's diagnoses, with their evidence and fixes.
    reports: tuple[Report, ...] = ()
    # For each enabled entry that was ever judged, also by an earlier run. None if it has changed since.
    verdicts: Mapping[ConfigFile, Verdict | None] = field(default_factory=dict)
    # What each entry means, with its secrets. Empty for a bundled server.
    meanings: Mapping[ConfigFile, Entry] = field(default_factory=dict, repr=False)
    keys: Keys = field(default_factory=dict, repr=False)
    # The other servers that run the same package or reach the same address.
    same_as: tuple[str, ...] = ()
    # From its remembered list, if it is managed or bundled.
    listed: Listed | None = None
    # One for each package that its managed entries have locked.
    locks: tuple[LockedVersion, ...] = ()

    @property
    def version(self) -> str | None:
        return self.locks[0].version if self.locks else None

    @property
    def has_update(self) -> bool:
        return any(lock.has_update for lock in self.locks)

    @property
    def is_managed(self) -> bool:
        return self.bundled is not None or any(is_managed(it.entry) for it in self.entries)

    @property
    def verdict(self) -> Verdict | None:
        """The worst of its entries'. It is not called healthy while one of them has changed since."""
        worst = min(
            filter(None, self.verdicts.values()),
            key=lambda it: (_WORST_FIRST.index(it.verdict), -it.time),
            default=None,
        )
        return None if worst and worst.verdict == "healthy" and None in self.verdicts.values() else worst

    @property
    def tools(self) -> Listed | None:
        """None until it has been seen to list some."""
        seen = max((it for it in self.verdicts.values() if it and it.tools), key=lambda it: it.time, default=None)
        return self.listed or (Listed(seen.tools or 0, 0, seen.tokens or 0) if seen else None)

    @property
    def own_entries(self) -> list[Installed]:
        """Those that an action on all its clients reaches: not a project's, nor a plugin's."""
        return [it for it in self.entries if it.file.is_own]

    @cached_property
    def differs(self) -> list[str]:
        """The names of the fields in which any two entries differ."""
        return list(dict.fromkeys(name for it in self.entries for _, names in self.differences(it) for name in names))

    @property
    def alike(self) -> list[list[Installed]]:
        """Its entries, in groups that mean the same."""
        groups: list[list[Installed]] = []
        for it in self.entries:
            others = {file for file, _ in self.differences(it)}
            if group := next((group for group in groups if group[0].file not in others), None):
                group.append(it)
            else:
                groups.append([it])
        return groups

    def missing_from(self, clients: Iterable[str]) -> list[str]:
        """Those of them to which it can be copied unasked: a project's or a plugin's entry is no source."""
        can_be_copied = not self.needs_set_up if self.bundled else bool(self.own_entries)
        return [client for client in clients if can_be_copied and not self.entry_in(client)]

    @property
    def sources(self) -> list[Installed]:
        """The entries that are equally fit to be copied, one for each meaning. With several, the user must choose."""
        best = min(map(self._fitness, self.entries))
        return [it for group in self.alike if self._fitness(it := min(group, key=self._fitness)) == best]

    def side_by_side(self) -> dict[str, list[str | None]]:
        """Each field's value in each entry, with secrets masked. None where an entry lacks it."""
        columns = [shown_fields(self.meanings[it.file], self.keys) for it in self.entries if self.meanings]
        return {name: [column.get(name) for column in columns] for column in columns for name in column}

    def _fitness(self, installed: Installed) -> tuple[object, ...]:
        verdict = self.verdicts.get(installed.file)
        is_broken = verdict is not None and verdict.verdict == "broken"
        return (
            installed.file.project is not None,
            is_broken,
            *rank(installed),
            not installed.entry.enabled,
            verdict is None,
        )

    @cached_property
    def _fields(self) -> dict[ConfigFile, dict[str, str]]:
        return dict(zip(self.meanings, compared(list(self.meanings.values())), strict=True))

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
        """The entry to copy: the user's own before a project's, and one that is enabled and known to work."""
        return min(self.entries, key=self._fitness)

    @property
    def condition(self) -> Condition | ServerStatus:
        """The process's status where that says most about the server."""
        if self.needs_set_up:
            return "needs-set-up"
        status, verdict = self.status or ServerStatus(self.name), self.verdict and self.verdict.verdict
        if self.bundled:
            is_faulty = status.health_problem or verdict == "broken"
            return "warning" if status.state is State.RUNNING and is_faulty else status
        if status.is_down:
            return status
        if status.is_managed:
            if verdict == "broken":
                return "broken"
            return "warning" if verdict == "warning" and self.is_up and not status.trouble else status
        unknown: Condition = "unchecked" if any(it.entry.enabled for it in self.entries) else "disabled"
        return verdict or unknown

    def entry_in(self, client: str) -> Installed | None:
        """Its entry in that client's own files: of several, the one in use."""
        own = (it for it in self.entries if it.file.client == client and it.file.project is None)
        return min(own, key=rank, default=None)

    def is_in(self, client: str) -> bool:
        """In that client's own file, or in a project's."""
        return any(installed.file.client == client for installed in self.entries)

    def is_broken_in(self, client: str) -> bool:
        return any(file.client == client and it and it.verdict == "broken" for file, it in self.verdicts.items())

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
        mine = self._fields.get(installed.file, {})
        return [(file, names) for file, theirs in self._fields.items() if (names := differing(mine, theirs))]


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
    # What still starts another copy of mcptray, in words.
    old_copy: str = ""
    # By `place_of`.
    verdicts: Mapping[str, Verdict | None] = field(default_factory=dict)
    meanings: Mapping[tuple[ConfigFile, str], Entry] = field(default_factory=dict, repr=False)
    keys: Keys = field(default_factory=dict, repr=False)
    # These two are by server.
    listed: Mapping[str, Listed] = field(default_factory=dict)
    locks: Mapping[str, tuple[LockedVersion, ...]] = field(default_factory=dict)
    profiles: Mapping[str, Profile] = field(default_factory=dict)

    @property
    def current_profiles(self) -> list[str]:
        """Those that would switch nothing."""
        return [name for name, profile in self.profiles.items() if not out_of_line(profile, self.listings)]

    def names_running(self, entry: Entry) -> list[str]:
        """The other servers that run the same package as `entry`, or reach the same address."""
        return [name for name in self._names_by_identity.get(identity(entry), ()) if name != entry.name]

    @cached_property
    def _names_by_identity(self) -> dict[str, dict[str, None]]:
        names: dict[str, dict[str, None]] = defaultdict(dict)
        for entry in (it for it in self.meanings.values() if it.command or it.url):
            names[identity(entry)][entry.name] = None
        return names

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
            found = tuple(filter(None, (reports.get((it.file, it.entry.name)) for it in group)))
            status = live.get(name) if key == name else None
            if not own and key == name:
                status = _status_of_other(name, status, group)
            old = self._joined.get(key)
            if old and (old.status, old.reports) == (status, found) and not (status and status.sessions):
                return old
            meanings = {it.file: meant for it in group if (meant := self.meanings.get((it.file, it.entry.name)))}
            same_as = tuple(dict.fromkeys(other for it in meanings.values() for other in self.names_running(it)))
            verdicts, listed = self._verdicts_on(group, found), self.listed.get(key)
            return Server(
                key,
                name,
                own,
                tuple(group),
                status,
                found,
                verdicts,
                meanings,
                self.keys,
                same_as,
                listed,
                () if own else self.locks.get(name, ()),
            )

        servers = [joined(own.name, own.name, own, ours[own.name]) for own in self.bundled]
        for name in sorted(theirs, key=str.casefold):
            servers.append(joined(f"clients/{name}" if name in ours else name, name, None, theirs[name]))
        self._joined.update((server.key, server) for server in servers)
        return {server.key: server for server in servers}

    @cached_property
    def _joined(self) -> dict[str, Server]:
        """The last result of `servers`. The window asks at each change of any state, and comparing entries is slow."""
        return {}

    def _verdicts_on(self, entries: list[Installed], reports: Iterable[Report]) -> dict[ConfigFile, Verdict | None]:
        """A report of this run counts before the files have been read again."""
        places = {it.file: place_of(it.file, it.entry.name) for it in entries if it.entry.enabled}
        verdicts = {file: self.verdicts[place] for file, place in places.items() if place in self.verdicts}
        for report in reports:
            new, old = verdict_of(report, when=time.time()), verdicts.get(report.file)
            if new and not (old and (old.verdict, old.finding) == (new.verdict, new.finding)):
                verdicts[report.file] = new
        return verdicts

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
