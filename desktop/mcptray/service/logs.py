"""Servers' timelines, and what can be counted from them. All of it works with the app closed."""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

from mcptray.clients.table import CLIENTS
from mcptray.clients.wrapping.relay import relay_invocation, without_relay
from mcptray.common.atomic import remove_folder, replacing
from mcptray.common.bundled.instances import Instances
from mcptray.common.bundled.kinds import kinds
from mcptray.common.errors import McptrayError, NotFoundError
from mcptray.common.i18n import tr
from mcptray.common.logwriter.segments import STREAM_BYTES, TRAFFIC, server_folder
from mcptray.common.masking.redaction import entry_secrets, secret_values
from mcptray.logs.calls import ToolListing, ToolStats, add_to_stats, last_listing
from mcptray.logs.client_database import DatabaseLog
from mcptray.logs.formats import LogDatabase
from mcptray.logs.own import OwnLogs, recorded_servers
from mcptray.logs.records import Record, as_text
from mcptray.logs.textlogs import Subject, TextLogs
from mcptray.logs.timeline import Follower, Timeline, in_slices
from mcptray.service.configs import ConfigService
from mcptray.system.host import Host

_LOGS = {client.id: client.logs for client in CLIENTS if client.logs}
# How far back each of a client's files is read: for one server, and for all at once.
_CLIENT_HISTORY_BYTES = 2 * 1024 * 1024
_SHARED_HISTORY_BYTES = 256 * 1024


class LogService:
    def __init__(self, host: Host, configs: ConfigService) -> None:
        self._host = host
        self._configs = configs
        self._counting = threading.Lock()
        self._counts: dict[str, tuple[Timeline, dict[str, ToolStats]]] = {}

    def timeline(self, name: str | None, *, traffic_only: bool = False) -> Timeline:
        """One server's, or with None all servers'. Its first `poll` gives the history, and later ones what is new."""
        if traffic_only:
            return Timeline(OwnLogs(self._host.data_dir, name, STREAM_BYTES, [TRAFFIC]))
        clients = [self._client_follower(client, self._subjects(client), name) for client in _LOGS]
        return Timeline(OwnLogs(self._host.data_dir, name, STREAM_BYTES), clients)

    def recent(self, name: str, limit: int = 200) -> list[Record]:
        return list(deque(self.timeline(name).poll(final=True), limit))

    def client_logs(self, client_id: str, limit: int = 200) -> Callable[[str], list[Record]]:
        """Gives, for a server's name and on any thread, what that client last logged about it, oldest first.

        The client's config is read only once. For a client whose log we cannot read, every list is empty.
        """
        if client_id not in _LOGS or not any(_LOGS[client_id].files(self._host)):
            return lambda _: []
        subjects = self._subjects(client_id)

        def read(name: str) -> list[Record]:
            follower = self._client_follower(client_id, subjects, name)
            return list(deque(Timeline(follower).poll(final=True), limit))

        return read

    def own_records(self, name: str, client_id: str) -> list[Record]:
        """The end of what our relay recorded of that client's sessions, oldest first."""
        timeline = Timeline(OwnLogs(self._host.data_dir, name, _CLIENT_HISTORY_BYTES))
        return [record for record in timeline.poll(final=True) if record.client == client_id]

    def call_stats(self, name: str) -> list[ToolStats]:
        """Calls and errors for each tool, busiest first. Asking again reads only what is new."""
        with self._counting:
            if name not in self._counts:
                self._counts[name] = (self.timeline(name, traffic_only=True), {})
            timeline, stats = self._counts[name]
            for records in in_slices(timeline.poll(final=True)):
                add_to_stats(stats, records)
            return sorted(stats.values(), key=lambda tool: (-tool.calls, tool.tool))

    def last_tools(self, name: str, client_id: str | None = None) -> ToolListing | None:
        """The last tool list that went to that client, or to any. None if none was recorded whole."""
        return last_listing(self.timeline(name, traffic_only=True).poll(final=True), client_id)

    def require_known(self, name: str) -> None:
        data_dir = self._host.data_dir
        known = name in kinds() or name in Instances(data_dir).names() or name in recorded_servers(data_dir)
        if not (known or self._configs.find(name) or self.recent(name, 1)):
            raise NotFoundError(
                tr("There is no server named {name}, and no log of one.", name=name),
                tr("`mcptray list` shows the servers that your clients have."),
            )

    def clear(self, name: str) -> None:
        """Deletes our files for a server. The clients' own logs stay."""
        folder = Path(server_folder(self._host.data_dir, name))
        if folder.exists():
            remove_folder(folder)
        with self._counting:
            self._counts.pop(name, None)

    def export(self, records: Iterable[Record], path: Path, *, with_server: bool, with_json: bool) -> None:
        try:
            with replacing(path) as file:
                for batch in in_slices(records):
                    texts = [as_text(record, with_server=with_server, with_json=with_json) + "\n" for record in batch]
                    file.write("".join(texts).encode(errors="replace"))
        except OSError as error:
            raise McptrayError(
                tr("The log cannot be saved as {path}: {reason}", path=path, reason=error.strerror),
                tr("Choose another folder."),
            ) from error

    def _client_follower(self, client: str, subjects: dict[str, Subject], name: str | None) -> Follower:
        # An entry that was removed, or whose file is broken, still has its log.
        if name is not None and name not in subjects:
            subjects = subjects | {name: Subject(name, client)}
        if isinstance(logs := _LOGS[client], LogDatabase):
            return DatabaseLog(self._host, logs, list(subjects.values()), name)
        history = _SHARED_HISTORY_BYTES if name is None else _CLIENT_HISTORY_BYTES
        return TextLogs(self._host, logs, list(subjects.values()), name, history)

    def _subjects(self, client: str) -> dict[str, Subject]:
        subjects: dict[str, Subject] = {}
        inherited = tuple(secret_values(self._host.env))
        for server in (server for listing in self._configs.listings([client]) for server in listing.servers):
            entry, project, edited = server.entry, server.file.project, 0.0
            with contextlib.suppress(OSError):
                edited = server.file.path.stat().st_mtime
            known = subjects.get(entry.name) or Subject(entry.name, client, inherited)
            is_relayed = relay_invocation(entry) is not None
            subjects[entry.name] = Subject(
                entry.name,
                client,
                secrets=(*known.secrets, *entry_secrets(entry)),
                commands=(*known.commands, without_relay(entry).command),
                relay=entry.command if is_relayed else known.relay,
                is_direct=known.is_direct or (entry.enabled and not is_relayed),
                projects=(*known.projects, project.name) if project else known.projects,
                edited=max(known.edited, edited),
                is_listed=True,
            )
        return subjects
