"""A server as the window shows it: its settings, entries, process and diagnoses, joined under one name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, NamedTuple

from mcptray.clients.table import client_by_id
from mcptray.clients.wrapping.bridge import bridge_invocation
from mcptray.clients.wrapping.relay import relay_invocation, without_relay
from mcptray.common.i18n import tr
from mcptray.common.redaction import redact_entry, redact_url
from mcptray.gui.theme import Tone
from mcptray.model import ConfigFile, Entry, Installed
from mcptray.service.bundled import BundledServer
from mcptray.supervisor.state import State
from mcptray.supervisor.status import ServerStatus

if TYPE_CHECKING:
    from mcptray.doctor.findings import Report


class Look(NamedTuple):
    """A state as a shape, a colour and a word."""

    icon: str
    tone: Tone
    word: str


_STATE_SHAPES: dict[State, tuple[str, Tone]] = {
    State.STOPPED: ("stop", "quiet"),
    State.STARTING: ("busy", "info"),
    State.RUNNING: ("dot", "good"),
    State.UNHEALTHY: ("warning", "warning"),
    State.BACKOFF: ("restart", "warning"),
    State.FAILED: ("bad", "bad"),
}
_WORST_FIRST: tuple[Tone, ...] = ("bad", "warning", "info", "good", "quiet")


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
        return self.status is not None and self.status.state not in (State.STOPPED, State.FAILED)

    def entry_in(self, client: str) -> Installed | None:
        """Its entry in that client's own file."""
        return next((it for it in self.entries if it.file.client == client and it.file.project is None), None)

    def is_in(self, client: str) -> bool:
        """In that client's own file, or in a project's."""
        return any(installed.file.client == client for installed in self.entries)

    @property
    def original(self) -> Installed:
        """The entry to copy: the user's own before a project's, and one that is enabled."""
        return min(self.entries, key=lambda it: (it.file.project is not None, not it.entry.enabled))

    def is_broken_in(self, client: str) -> bool:
        return any(report.client == client and report_look(report).tone == "bad" for report in self.reports)

    @property
    def look(self) -> Look:
        if self.needs_set_up:
            return Look("quiet", "quiet", tr("Set up"))
        if self.bundled:
            own = status_look(self.status or ServerStatus(self.name))
            faulty = own.tone == "good" and any(report.verdict == "broken" for report in self.reports)
            return Look("warning", "warning", tr("Needs attention")) if faulty else own
        if self.status and self.status.state is State.FAILED:
            return status_look(self.status)
        if self.reports:
            return min(map(report_look, self.reports), key=lambda look: _WORST_FIRST.index(look.tone))
        if not any(installed.entry.enabled for installed in self.entries):
            return Look("pause", "quiet", tr("Disabled"))
        return Look("quiet", "quiet", tr("Not checked"))


def status_look(status: ServerStatus) -> Look:
    if status.state is State.RUNNING and status.health_problem:
        return Look("warning", "warning", tr("Needs attention"))
    return Look(*_STATE_SHAPES[status.state], status.state_title)


def report_look(report: Report) -> Look:
    if report.installed and not report.installed.entry.enabled:
        return Look("pause", "quiet", tr("Disabled"))
    if report.needs_consent:
        return Look("quiet", "quiet", tr("Not checked"))
    if report.verdict == "broken":
        return Look("bad", "bad", tr("Broken"))
    if report.verdict == "warning":
        return Look("warning", "warning", tr("Needs attention"))
    return Look("good", "good", tr("Healthy"))


def entry_look(server: Server, client: str) -> Look:
    if not (installed := server.entry_in(client)):
        return (
            Look("folder", "info", tr("In a project")) if server.is_in(client) else Look("plus", "quiet", tr("Install"))
        )
    if not installed.entry.enabled:
        return Look("pause", "quiet", tr("Disabled"))
    if server.is_broken_in(client):
        return Look("bad", "bad", tr("Broken"))
    if differences(server, installed):
        return Look("warning", "warning", tr("Differs"))
    return Look("good", "good", tr("Installed"))


def worst_tone(servers: Iterable[Server]) -> Tone:
    return min((server.look.tone for server in servers), key=_WORST_FIRST.index, default="quiet")


def tool_count(count: int) -> str:
    return tr("1 tool") if count == 1 else tr("{count} tools", count=count)


def file_title(file: ConfigFile) -> str:
    title = client_by_id(file.client).title
    return f"{title} · {file.project.name}" if file.project else title


def command_text(entry: Entry) -> str:
    """What the entry starts or connects to, without our relay and without secrets."""
    entry = without_relay(entry)
    if bridge := bridge_invocation(entry):
        return redact_url(bridge.url)
    entry = redact_entry(entry)
    if entry.is_remote:
        return entry.url
    words = [entry.command, *entry.args]
    return " ".join(f'"{word}"' if not word or " " in word else word for word in words)


def trust_question(installed: Installed) -> str:
    """To ask before a command from a project's file is run."""
    return tr(
        "Run a command from a project's file?\nDo so only if you trust {folder}.\n{command}",
        folder=installed.file.project,
        command=command_text(installed.entry),
    )


def differences(server: Server, installed: Installed) -> list[str]:
    """A sentence for each other client whose entry of this name would do something else."""
    if server.bundled:
        return []
    mine = _essence(installed.entry)
    return [
        tr("Differs from {client} in: {fields}", client=file_title(other.file), fields=", ".join(fields))
        for other in server.entries
        if (fields := [field for field, value in _essence(other.entry).items() if value != mine[field]])
    ]


def _essence(entry: Entry) -> dict[str, object]:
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


def join_servers(
    bundled: Sequence[BundledServer],
    entries: Iterable[Installed],
    statuses: Mapping[str, ServerStatus],
    reports: Mapping[tuple[ConfigFile, str | None], Report],
) -> dict[str, Server]:
    """By key: the bundled ones in their order, then the others by name."""
    ours: dict[str, list[Installed]] = {server.name: [] for server in bundled}
    theirs: dict[str, list[Installed]] = defaultdict(list)
    for installed in entries:
        invocation = relay_invocation(installed.entry)
        if invocation and invocation.is_bundled and invocation.name in ours:
            ours[invocation.name].append(installed)
        else:
            theirs[installed.entry.name].append(installed)

    def joined(key: str, name: str, own: BundledServer | None, group: list[Installed]) -> Server:
        found = (reports.get((installed.file, installed.entry.name)) for installed in group)
        status = statuses.get(name) if key == name else None
        return Server(key, name, own, tuple(group), status, tuple(filter(None, found)))

    servers = [joined(own.name, own.name, own, ours[own.name]) for own in bundled]
    for name in sorted(theirs, key=str.casefold):
        servers.append(joined(f"clients/{name}" if name in ours else name, name, None, theirs[name]))
    return {server.key: server for server in servers}
