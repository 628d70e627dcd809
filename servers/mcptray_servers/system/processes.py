"""The busiest processes.

Their arguments are left out altogether. No rule could tell every secret in them (`mysql -pHunter2`) from plain text.
"""

import contextlib
import os
import time
from dataclasses import dataclass
from typing import Literal

import psutil

from mcptray.common.running import UNREADABLE
from mcptray_servers.calls import current_call
from mcptray_servers.system.machine import SAMPLE_SECONDS, local_time

MOST = 200

Order = Literal["cpu", "memory"]


@dataclass(frozen=True)
class Process:
    pid: int
    name: str
    user: str
    state: str
    cpu_percent: float
    memory_bytes: int
    started: str


@dataclass(frozen=True)
class ProcessList:
    processes: list[Process]
    total: int
    truncated: bool
    note: str


def top(order: Order, limit: int, name_part: str) -> ProcessList:
    # Not process_iter(): its objects are shared between calls, which would spoil each other's CPU readings.
    sampled = []
    for pid in filter(None, psutil.pids()):  # Process 0 stands for idle time.
        with contextlib.suppress(*UNREADABLE):
            process = psutil.Process(pid)
            if name_part.casefold() in _name(process).casefold():
                process.as_dict(["cpu_percent"])
                sampled.append(process)
    time.sleep(SAMPLE_SECONDS)
    found = []
    for process in sampled:
        current_call().check()
        with contextlib.suppress(*UNREADABLE):
            found.append(_describe(process))
    found.sort(key=lambda it: (it.cpu_percent if order == "cpu" else 0, it.memory_bytes), reverse=True)
    shown = found[: min(limit, MOST)]
    truncated = len(shown) < len(found)
    note = f"The first {len(shown)} of {len(found)}. For others, raise limit (up to {MOST}) or give a name."
    return ProcessList(shown, len(found), truncated, note if truncated else "")


def _describe(process: psutil.Process) -> Process:
    # What we may not see of another user's process is None.
    facts = process.as_dict(["username", "status", "cpu_percent", "memory_info", "create_time"])
    return Process(
        pid=process.pid,
        name=_name(process),
        user=facts["username"] or "",
        state=facts["status"] or "",
        cpu_percent=facts["cpu_percent"] or 0.0,
        memory_bytes=facts["memory_info"].rss if facts["memory_info"] else 0,
        started=local_time(facts["create_time"]) if facts["create_time"] else "",
    )


def _name(process: psutil.Process) -> str:
    """A program that rewrites its title, as npm does, has its arguments in its name. Its file's name is safe."""
    name = process.name()
    if " " not in name or psutil.WINDOWS:
        return name
    return os.path.basename(process.as_dict(["exe"])["exe"] or "") or name.partition(" ")[0]
