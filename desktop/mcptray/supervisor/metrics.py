"""CPU and memory of a whole process tree."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterable

import psutil

from mcptray.common.running import UNREADABLE

# A number that was freed and given out again between two refreshes is mistaken for at most this long.
_TABLE_SECONDS = 300.0


def resident_bytes(processes: Iterable[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with contextlib.suppress(*UNREADABLE):
            total += process.memory_info().rss
    return total


class ProcessTable:
    """Who is whose child, for measuring many trees at once. A refresh reads only the processes that are new."""

    def __init__(self) -> None:
        self._pids: set[int] = set()
        self._known: dict[int, tuple[psutil.Process, int]] = {}
        self._children: dict[int, list[psutil.Process]] | None = None
        self._forget_at = 0.0

    def refresh(self) -> None:
        if time.monotonic() > self._forget_at:
            self._known, self._pids, self._forget_at = {}, set(), time.monotonic() + _TABLE_SECONDS
        if (pids := set(psutil.pids())) != self._pids:
            self._pids, self._children = pids, None

    def has(self, pid: int) -> bool:
        return pid in self._pids

    def tree(self, root: int) -> list[psutil.Process]:
        """That process and its descendants. Empty if it has ended."""
        children = self._children = self._read_children() if self._children is None else self._children
        members = [self._known[root][0]] if root in self._known else []
        for member in members:
            members += [child for child in children.get(member.pid, ()) if child.pid != root]
        return members

    def _read_children(self) -> dict[int, list[psutil.Process]]:
        self._known = {pid: known for pid, known in self._known.items() if pid in self._pids}
        for pid in self._pids - self._known.keys():
            with contextlib.suppress(*UNREADABLE):
                process = psutil.Process(pid)
                self._known[pid] = (process, process.ppid())
        children = defaultdict(list)
        for process, parent in self._known.values():
            with contextlib.suppress(*UNREADABLE):
                # On Windows an orphan keeps its parent's number, which a later process may have been given.
                if parent in self._known and self._known[parent][0].create_time() <= process.create_time():
                    children[parent].append(process)
        return children


class TreeMeter:
    """Asking psutil for descendants reads every process on the computer. After the first time, this reads only the new
    ones, which also keeps a descendant whose parent has exited.
    """

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._known_pids: set[int] = set()
        self._members: dict[int, psutil.Process] = {}
        self._cpu_seconds: dict[int, float] = {}
        self._sampled_at: float | None = None

    def sample(self) -> tuple[float, int]:
        """Percent of one core since the last sample (0 at the first), and resident bytes."""
        now, cpu_seconds, memory = time.monotonic(), {}, 0
        with contextlib.suppress(*UNREADABLE):
            self._update_members()
        for pid, member in self._members.items():
            with contextlib.suppress(*UNREADABLE):
                times = member.cpu_times()
                cpu_seconds[pid] = times.user + times.system
                memory += member.memory_info().rss
        used = sum(max(0.0, seconds - self._cpu_seconds.get(pid, 0.0)) for pid, seconds in cpu_seconds.items())
        elapsed = 0.0 if self._sampled_at is None else now - self._sampled_at
        self._cpu_seconds, self._sampled_at = cpu_seconds, now
        return round(100 * used / elapsed, 1) if elapsed else 0.0, memory

    def _update_members(self) -> None:
        pids = set(psutil.pids())
        new_pids, self._known_pids = pids - self._known_pids, pids
        if not self._members:
            root = psutil.Process(self._pid)
            self._members = {member.pid: member for member in (root, *root.children(recursive=True))}
            return
        self._members = {pid: member for pid, member in self._members.items() if pid in pids}
        parents = {}
        for pid in new_pids:
            with contextlib.suppress(*UNREADABLE):
                process = psutil.Process(pid)
                parents[process] = process.ppid()
        while joining := [process for process, parent in parents.items() if parent in self._members]:
            for process in joining:
                self._members[process.pid] = process
                del parents[process]
