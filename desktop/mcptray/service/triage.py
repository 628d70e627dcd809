"""Which servers need the user, why, what to do next, and what they cost."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from mcptray.clients.table import client_by_id
from mcptray.common.i18n import tr
from mcptray.service.servers import Server
from mcptray.supervisor.state import State
from mcptray.supervisor.status import Copy, ServerStatus

Concern = Literal["broken", "warning", "differs", "update"]
Step = Literal["fix", "review", "output", "settings", "compare", "update", "set-up", "start", "enable"]

CONCERNS: tuple[Concern, ...] = ("broken", "warning", "differs", "update")


@dataclass(frozen=True)
class Triage:
    # The gravest first. `reason` and `step` are about that one.
    concerns: tuple[Concern, ...] = ()
    reason: str = ""
    step: Step | None = None

    @property
    def is_troubled(self) -> bool:
        return "broken" in self.concerns or "warning" in self.concerns

    @property
    def urgency(self) -> int:
        """0 for a broken server, and highest for one with no concern."""
        return CONCERNS.index(self.concerns[0]) if self.concerns else len(CONCERNS)


@dataclass(frozen=True)
class Load:
    """Of every process that runs a server, with its relays."""

    processes: int
    memory_bytes: int


def triage(server: Server) -> Triage:
    if server.needs_set_up:
        return Triage(step="set-up")
    if is_off(server):
        return Triage(step="enable" if server.own_entries else None)
    found = _faults(server)
    if len(server.entries) > 1 and (fields := server.differs):
        found.append(("differs", tr("Its clients differ in: {fields}", fields=", ".join(fields)), "compare"))
    if newer := next((lock.latest for lock in server.locks if lock.has_update), None):
        found.append(("update", tr("Version {version} is available", version=newer), "update"))
    if not found:
        return Triage(step="start" if server.is_controlled and not server.is_up else None)
    found.sort(key=lambda it: CONCERNS.index(it[0]))
    concerns = dict.fromkeys(concern for concern, _, _ in found if (concern, found[0][0]) != ("warning", "broken"))
    return Triage(tuple(concerns), " ".join(found[0][1].split()), found[0][2])


def is_off(server: Server) -> bool:
    """Clients have it, and each has it disabled."""
    return bool(server.entries) and not any(it.entry.enabled for it in server.entries)


def has_own_servers(servers: Iterable[Server]) -> bool:
    """A bundled server that needs no settings is there for everyone."""
    return any(it.entries or (it.bundled and it.bundled.is_set_up and it.bundled.settings) for it in servers)


def load_of(server: Server, copies: Iterable[Copy]) -> Load:
    """`copies` are as `mcptray processes` lists them. One behind our relay is counted by its session."""
    status = server.status or ServerStatus(server.name)
    counted = {status.pid, *(pid for it in status.sessions for pid in (it.pid, it.relay_pid))}
    direct = [it for it in copies if it.server == server.name and it.pid not in counted and not server.bundled]
    return Load(status.processes + len(direct), status.total_memory_bytes + sum(it.memory_bytes for it in direct))


def costliest_client(servers: Iterable[Server]) -> tuple[str, int] | None:
    """The client whose known tool lists take the most tokens, and how many."""
    tokens: Counter[str] = Counter()
    for server in servers:
        if tools := server.tools:
            clients = {it.file.client for it in server.entries if it.entry.enabled and not it.file.project}
            tokens.update({client: tools.tokens for client in sorted(clients) if not server.is_broken_in(client)})
    return next(iter(tokens.most_common(1)), None)


def _faults(server: Server) -> list[tuple[Concern, str, Step]]:
    found: list[tuple[Concern, str, Step]] = []
    status, verdict = server.status or ServerStatus(server.name), server.verdict
    if verdict and verdict.verdict == "broken":
        found.append(("broken", _with_clients(server, verdict.cause, "broken"), "fix"))
    if status.is_down:
        concern: Concern = "broken" if status.state is State.FAILED else "warning"
        found.append((concern, _last_words(status.reason, status.last_stderr), "output"))
    elif status.trouble and status.state is not State.STOPPED:
        found.append(("warning", _last_words(status.incidents[-1].reason, status.incidents[-1].last_stderr), "output"))
    if status.health_problem:
        found.append(("warning", status.health_problem, "settings"))
    if verdict and verdict.verdict == "warning":
        found.append(("warning", _with_clients(server, verdict.cause, "warning"), "review"))
    return found


def _with_clients(server: Server, cause: str, verdict: str) -> str:
    """Names the clients if it is so only in some."""
    hit = {file.client for file, it in server.verdicts.items() if it and it.verdict == verdict}
    titles = sorted(client_by_id(client).title for client in hit)
    is_plain = hit >= {it.file.client for it in server.entries} or all(title in cause for title in titles)
    return cause if is_plain else f"{cause} ({', '.join(titles)})"


def _last_words(reason: str, stderr: tuple[str, ...]) -> str:
    if not stderr:
        return reason
    from mcptray.doctor.stderr import key_line

    line = key_line("\n".join(stderr))
    return reason if line in reason else f"{reason} {line}"
