"""Crashes, failed starts and failing calls: which still stand, and which the user has yet to be told of."""

import contextlib
import threading
from collections import defaultdict
from pathlib import Path
from typing import TypedDict

from mcptray.common import stored
from mcptray.common.managed import files
from mcptray.common.managed.reports import Incident
from mcptray.supervisor.status import Fault, relays_reason

_FORMAT_VERSION = 1
# Incidents of one server that follow each other within this time are one event: a crash loop, or several sessions.
_QUIET_SECONDS = 300.0
_SAME_END_SECONDS = 30.0


class _Seen(TypedDict, total=False):
    told: dict[str, float]
    dismissed: dict[str, float]


class Incidents:
    """Blocks on files. `incidents-seen.json` has, for each server, the time of its last told and dismissed incident."""

    def __init__(self, data_dir: Path) -> None:
        self._folder = files.Folder(Incident.folder(data_dir))
        self._seen_path = data_dir / "incidents-seen.json"
        self.paths = (self._folder.path, self._seen_path)
        self._lock = threading.RLock()

    def standing(self) -> dict[str, tuple[Fault, ...]]:
        """By server, oldest first: those that the user has not dismissed."""
        dismissed: dict[str, float] = {}
        ends: dict[tuple[str, int], float] = {}
        by_name = defaultdict(list)
        with self._lock:
            with contextlib.suppress(stored.StoredFileError):  # `take_news` reports it.
                dismissed = self._seen()["dismissed"]
            incidents = [Incident(**fields) for fields in self._folder.read().values()]
        for it in sorted(incidents, key=lambda incident: incident.time):
            is_repeat = it.pid and it.time - ends.get((it.name, it.pid), 0.0) < _SAME_END_SECONDS
            ends[it.name, it.pid] = it.time
            if it.name and not is_repeat and it.time > dismissed.get(it.name, 0.0):
                # Failing calls are quoted in the server's own words.
                reason = it.reason if it.kind == "failing-calls" else relays_reason(it.reason)
                by_name[it.name].append(Fault(it.kind, it.time, it.client, reason, tuple(map(str, it.last_stderr))))
        return {name: tuple(faults) for name, faults in by_name.items()}

    def take_news(self) -> dict[str, Fault]:
        """For each server with an event that has not been told, its latest incident. From now on it has been told."""
        with self._lock:
            seen, news, latest = self._seen(), {}, {}
            for name, faults in self.standing().items():
                times = [fault.time for fault in faults]
                told = seen["told"].get(name, 0.0)
                if times[-1] > told:
                    latest[name] = times[-1]
                pairs = zip([0.0, *times], times, strict=False)
                if any(time > told and time - before > _QUIET_SECONDS for before, time in pairs):
                    news[name] = faults[-1]
            if latest:
                stored.save(self._seen_path, _FORMAT_VERSION, seen | {"told": seen["told"] | latest})
        return news

    def dismiss(self, name: str, until: float) -> None:
        """That server's incidents up to that time no longer stand, and its next one is news."""
        with self._lock:
            seen = self._seen()
            stored.save(self._seen_path, _FORMAT_VERSION, seen | {"dismissed": seen["dismissed"] | {name: until}})

    def _seen(self) -> dict[str, dict[str, float]]:
        return {"told": {}, "dismissed": {}} | stored.load(self._seen_path, _FORMAT_VERSION, _Seen)
