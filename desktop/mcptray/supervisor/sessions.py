"""The clients' sessions, as their relays report them, and their part in each server's status."""

import contextlib
import os
import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil

from mcptray.common.managed import files
from mcptray.common.managed.options import Order
from mcptray.common.managed.reports import SessionReport
from mcptray.common.running import UNREADABLE
from mcptray.supervisor.incidents import Incidents
from mcptray.supervisor.metrics import ProcessTable, resident_bytes
from mcptray.supervisor.state import State
from mcptray.supervisor.status import Fault, ServerStatus, SessionStatus, relays_reason

# A killed relay changes no file, so this often the processes are looked at too.
_SWEEP_SECONDS = 3.0
# A tree is measured when its session changes, and then after as long as it had been unchanged, up to this.
_SLOWEST_MEASURING_SECONDS = 30.0
# The first that any session is in stands for the server.
_TELLING_FIRST = (
    State.FAILED,
    State.UNHEALTHY,
    State.BACKOFF,
    State.RUNNING,
    State.STARTING,
    State.IDLE,
    State.STOPPED,
)


@dataclass(frozen=True)
class Sessions:
    """All that the relays' files say at one moment, by server name."""

    by_name: Mapping[str, tuple[SessionStatus, ...]] = field(default_factory=dict)
    faults: Mapping[str, tuple[Fault, ...]] = field(default_factory=dict)
    stopped: frozenset[str] = frozenset()
    # By pid.
    shared_memory: Mapping[int, int] = field(default_factory=dict)

    def joined(self, supervised: Sequence[ServerStatus], has_supervisor: bool) -> list[ServerStatus]:
        """The supervisor's statuses with their sessions, then every other server of which something is known."""
        others = {*self.by_name, *self.faults, *self.stopped} - {status.name for status in supervised}
        statuses = [self._with_sessions(status, has_supervisor) for status in supervised]
        for name in sorted(others, key=str.casefold):
            # A stop holds for a later session only while there is a supervisor.
            state = State.STOPPED if has_supervisor and name in self.stopped else State.IDLE
            statuses.append(self._with_sessions(ServerStatus(name, state=state, is_managed=True), False))
        return statuses

    def _with_sessions(self, status: ServerStatus, is_supervised: bool) -> ServerStatus:
        sessions = self.by_name.get(status.name, ())
        shared = {it.pid for it in sessions if it.is_shared and it.pid and it.pid != status.pid}
        memory = sum(it.memory_bytes for it in sessions) + sum(self.shared_memory.get(pid, 0) for pid in shared)
        status = replace(
            status,
            sessions=sessions,
            incidents=self.faults.get(status.name, ()),
            total_memory_bytes=memory + sum(status.memory_bytes[-1:]),
            last_call_at=max((it.last_call_at for it in sessions if it.last_call_at), default=None),
        )
        if is_supervised or not sessions:
            return status
        telling = min(sessions, key=lambda it: (_TELLING_FIRST.index(it.state), not it.reason))
        running = next((it for it in (telling, *sessions) if it.pid), None)
        shared_restarts = max((it.restarts for it in sessions if it.is_shared), default=0)
        return replace(
            status,
            state=telling.state,
            pid=running.pid if running else None,
            tools=max(it.tools for it in sessions),
            restarts=shared_restarts + sum(it.restarts for it in sessions if not it.is_shared),
            uptime=running.uptime if running else 0.0,
            reason=telling.reason,
            last_stderr=telling.last_stderr,
            latency_ms=(running.latency_ms,) if running and running.latency_ms else (),
            memory_bytes=(memory,),
            clients=tuple(sorted(it.client for it in sessions)),
        )


class SessionBoard:
    """Blocks on files and on the process table, and reads again only what has changed. Any thread may use it."""

    def __init__(self, data_dir: Path) -> None:
        self.incidents = Incidents(data_dir)
        self._data_dir = data_dir
        self._reports = files.Folder(SessionReport.folder(data_dir))
        self._orders = files.Folder(os.path.dirname(Order.path(data_dir, "")))
        self._lock = threading.RLock()
        self._table = ProcessTable()
        self.latest = Sessions()
        self._stamps: list[object] = []
        self._swept_at = 0.0
        # By path: the fields last read, and what was made of them.
        self._parsed: dict[str, tuple[object, SessionReport]] = {}
        # By a tree's root: what it was measured for, since when, when it is next due, and its bytes.
        self._measured: dict[int, tuple[object, float, float, int]] = {}

    @property
    def is_due(self) -> bool:
        """Whether `look` may have news. Quick enough for the event loop."""
        is_old = bool(self.latest.by_name) and time.monotonic() > self._swept_at + _SWEEP_SECONDS
        return is_old or self._read_stamps() != self._stamps

    def look(self, *, afresh: bool = False) -> Sessions:
        with self._lock:
            if afresh or self.is_due:
                self._stamps, self._swept_at = self._read_stamps(), time.monotonic()
                self.latest = self._read()
            return self.latest

    def reports(self) -> list[SessionReport]:
        """Of the relays that still run, oldest first. The files of the others are deleted."""
        with self._lock:
            found, earlier, self._parsed = self._reports.read(), self._parsed, {}
            if found:
                self._table.refresh()
            for path, fields in found.items():
                known = earlier.get(path)
                report = known[1] if known and known[0] is fields else SessionReport(**fields)
                if not report.relay_pid:
                    continue  # Damaged, or a newer relay's.
                if (known and self._is_measured_alive(report)) or _is_its_relay(report):
                    self._parsed[path] = (fields, report)
                else:
                    with contextlib.suppress(OSError):
                        os.unlink(path)
            return sorted((report for _, report in self._parsed.values()), key=lambda report: report.began_at)

    def release_stopped(self) -> None:
        for name in self._stopped():
            with contextlib.suppress(OSError):
                Order.give(self._data_dir, name, "release")

    def _is_measured_alive(self, report: SessionReport) -> bool:
        """A process that has ended, and that its parent has not collected, is still listed but has no memory."""
        measured = self._measured.get(report.relay_pid)
        return measured is not None and measured[-1] > 0 and self._table.has(report.relay_pid)

    def _read(self) -> Sessions:
        reports = self.reports()
        trees: dict[int, object] = {it.pid: "shared" for it in reports if it.is_shared and it.pid}
        shared = list(trees)
        trees |= {it.relay_pid: (it.state, it.pid) for it in reports}
        self._measured = {root: self._measure(root, occasion) for root, occasion in trees.items()}
        by_name = defaultdict(list)
        for report in reports:
            by_name[report.name].append(session_of(report, self._measured[report.relay_pid][-1]))
        return Sessions(
            {name: tuple(sessions) for name, sessions in by_name.items()},
            self.incidents.standing(),
            self._stopped(),
            {pid: self._measured[pid][-1] for pid in shared},
        )

    def _measure(self, root: int, occasion: object) -> tuple[object, float, float, int]:
        now = time.monotonic()
        measured = self._measured.get(root)
        since = measured[1] if measured and measured[0] == occasion else now
        if measured and measured[0] == occasion and now < measured[2]:
            return measured
        due = now + min(now - since, _SLOWEST_MEASURING_SECONDS)
        return occasion, since, due, resident_bytes(self._table.tree(root))

    def _stopped(self) -> frozenset[str]:
        with self._lock:
            orders = self._orders.read().values()
        return frozenset(str(it["name"]) for it in orders if it.get("is_stopped") is True and "name" in it)

    def _read_stamps(self) -> list[object]:
        return [files.stamp(path) for path in (self._reports.path, self._orders.path, *self.incidents.paths)]


def session_of(report: SessionReport, memory_bytes: int = 0) -> SessionStatus:
    return SessionStatus(
        report.client,
        report.pid or None,
        State(report.state) if report.state in _TELLING_FIRST else State.IDLE,
        report.relay_pid,
        report.is_shared,
        memory_bytes,
        report.restarts,
        report.tools,
        report.running_since or None,
        report.last_call_at or None,
        relays_reason(report.reason),
        tuple(map(str, report.last_stderr)),
        report.latency_ms,
    )


def _is_its_relay(report: SessionReport) -> bool:
    """By its command line and not its age, which a change of the clock would upset."""
    try:
        words = psutil.Process(report.relay_pid).cmdline()
    except (*UNREADABLE, ValueError, OverflowError):
        return False
    return "--data" in words and "--client" in words and report.name in words
