"""What the clients' processes and logs tell about their entries. Processes are read once for all of them."""

import contextlib
import json
import os
import re
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from mcptray.clients.editing.history import Change
from mcptray.clients.launch.environment import assumed_environment, normalised
from mcptray.clients.launch.own_variables import with_own_variables
from mcptray.clients.presence import RunningApp, running_clients
from mcptray.clients.reading import BrokenFileError, read_content, snapshot_of
from mcptray.clients.table import CLIENTS, client_by_id
from mcptray.common.managed import files
from mcptray.common.managed.reports import Incident
from mcptray.common.regexes import regex
from mcptray.common.running import UNREADABLE
from mcptray.doctor.evidence import ClientView, PathSource, Use
from mcptray.doctor.history.use import IN_SESSION, LAUNCH, use_of
from mcptray.logs.calls import ToolListing
from mcptray.logs.records import Record
from mcptray.model import ConfigFile, Installed
from mcptray.supervisor.copies import find_copies
from mcptray.supervisor.status import Copy
from mcptray.system.commands import user_path
from mcptray.system.host import Host

_LAUNCHD_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
_FAILURE = regex(
    r"spawn \S+ E[A-Z]+|transport closed unexpectedly|Request timed out|Connection failed|startup failed"
    r"|No server info found|server unavailable|unsupported dialect|FrontendRemoteMcpToolDefinition"
)
_RECOVERY = regex(r"Message from server")
# Once the client has its tools, these are no failure to start.
_OF_SESSION = regex(r"transport closed unexpectedly|Request timed out")


class Logs(Protocol):
    def client_logs(self, client_id: str) -> Callable[[str], list[Record]]: ...
    def own_records(self, name: str, client_id: str) -> list[Record]: ...
    def last_tools(self, name: str, client_id: str | None = None) -> ToolListing | None: ...


class Views:
    """Blocks. `from_desktop` says that our own PATH owes nothing to the user's shell."""

    def __init__(
        self,
        host: Host,
        servers: Sequence[Installed],
        logs: Logs,
        history: Callable[[], Sequence[Change]],
        *,
        from_desktop: bool,
    ) -> None:
        self._host, self._logs, self._history, self._from_desktop = host, logs, history, from_desktop
        clients = {server.file.client for server in servers}
        self._running = running_clients(host, [client for client in CLIENTS if client.id in clients or not clients])
        self._readers = {client: logs.client_logs(client) for client in clients}
        self._copies = find_copies(host, servers)
        self._incidents = [Incident(**files.read(path)) for path in files.newest_first(Incident.folder(host.data_dir))]

    def of(self, installed: Installed) -> ClientView:
        file, name = installed.file, installed.entry.name
        records = (self._readers.get(file.client) or self._logs.client_logs(file.client))(name)
        copies = [copy for copy in self._copies if copy.server == name]
        env, path_source = self._environment(file.client, records)
        env = with_own_variables(self._host, file, env)
        client = client_by_id(file.client)
        apps = self._running[file.client] if client.overwrites_while_running else []
        # Only these need the rest of the file, which in other clients can be megabytes.
        settings = _settings(file) if apps or client.behaviour.turn_wait_seconds else {}
        recorded = self._logs.last_tools(name, file.client)
        given, version = _replies_in(records)
        return ClientView(
            env,
            path_source,
            settings,
            started=min((app.started for app in apps), default=None),
            changed=self._changed(installed, settings) if apps else None,
            launched=max((record.time for record in records if LAUNCH.search(record.text)), default=None),
            complaint=_complaint([record for record in records if record.time > _modified(file)]),
            given_tools=recorded.names if recorded else given,
            working_version=version,
            copies=_identities([copy for copy in copies if not copy.is_leftover]),
            leftovers=_identities([copy for copy in copies if copy.is_leftover]),
            use=self._use(installed, records),
        )

    def _use(self, installed: Installed, logged: list[Record]) -> Use:
        name, client = installed.entry.name, installed.file.client
        incidents = [one for one in self._incidents if (one.name, one.client) == (name, client)]
        use = use_of(self._logs.own_records(name, client), logged, incidents)
        is_sound = not use.exits and all(call.outcome == "ok" for call in use.calls)
        return use if is_sound else use._replace(edited=self._edited(installed) or 0)

    def _edited(self, installed: Installed) -> float | None:
        file, name = installed.file, installed.entry.name
        return max((it.time for it in self._history() if it.file == file and name in it.names), default=None)

    def _environment(self, client: str, records: list[Record]) -> tuple[dict[str, str], PathSource]:
        host, behaviour = self._host, client_by_id(client).behaviour
        assumed = assumed_environment(host, behaviour)
        if self._from_desktop and not behaviour.desktop_path:
            assumed["PATH"] = user_path(host)
        running = _environment_of(host, self._running[client])
        if logged := _logged_path(records):
            return (running or assumed) | {"PATH": host.path_separator.join(logged)}, "log"
        if not running:
            return assumed, "assumed"
        # These apps begin with the desktop's PATH, and then make a longer one that their process does not show.
        is_app = behaviour.app_reads_shell_path and running["PATH"] == _LAUNCHD_PATH
        if is_app or behaviour.reads_shell_path or (behaviour.desktop_path and host.os == "macos"):
            paths = host.path_separator.join([assumed.get("PATH", ""), running["PATH"]])
            return assumed | running | {"PATH": paths}, "assumed"
        return running, "process"

    def _changed(self, installed: Installed, settings: dict[str, Any]) -> float | None:
        """Where the client saves its own preferences in the file, the file's time says nothing about the entry."""
        return self._edited(installed) if "preferences" in settings else _modified(installed.file)


def _environment_of(host: Host, apps: list[RunningApp]) -> dict[str, str]:
    for app in sorted(apps, key=lambda app: -app.started):
        with contextlib.suppress(*UNREADABLE):
            if "PATH" in (env := normalised(host, app.process.environ())):
                return env
    return {}


def _logged_path(records: list[Record]) -> list[str]:
    for record in reversed(records):
        if "Using MCP server command" in record.text and (
            listed := re.search(r"(?s)paths: \[(.*?)(?:\[length|\]\s)", record.text + "\n")
        ):
            return [folder.replace("\\\\", "\\") for _, folder in re.findall(r"""(['"])(.+?)\1""", listed[1])]
    return []


def _complaint(records: list[Record]) -> str:
    """The first failure of the latest launch, unless the client got over it."""
    complaint, is_in_session = "", False
    for record in records:
        if LAUNCH.search(record.text):
            complaint, is_in_session = "", False
        elif IN_SESSION.search(record.text) or _RECOVERY.search(record.text):
            complaint, is_in_session = "", is_in_session or bool(IN_SESSION.search(record.text))
        elif is_in_session and _OF_SESSION.search(record.text):
            continue
        elif not complaint and _FAILURE.search(record.text):
            complaint = record.text.partition("\n")[0]
    return complaint


def _replies_in(records: list[Record]) -> tuple[list[str] | None, str]:
    """The tools' names, and the server's version, from a log that has whole messages."""
    names, version, said = None, "", ""
    for record in records:
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            result = json.JSONDecoder().raw_decode(record.text.partition("Message from server: ")[2])[0]["result"]
            if "serverInfo" in result:
                said = str(result["serverInfo"]["version"])
            else:
                names, version = [str(tool["name"]) for tool in result["tools"]], said
    return names, version if re.fullmatch(r"\d[\w.+-]*", version) else ""


def _settings(file: ConfigFile) -> dict[str, Any]:
    try:
        return snapshot_of(file, read_content(file.path)).data
    except BrokenFileError:
        return {}


def _modified(file: ConfigFile) -> float:
    try:
        return os.path.getmtime(file.path)
    except OSError:
        return 0


def _identities(copies: list[Copy]) -> tuple[tuple[int, float], ...]:
    return tuple((copy.pid, copy.started_at) for copy in copies)
