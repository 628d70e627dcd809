"""The processes on this computer, any of which may end, or keep its facts from us, while we look."""

import contextlib
from collections.abc import Iterator

import psutil

# On macOS psutil raises SystemError, now and then, for a command line or an environment that it cannot read.
UNREADABLE = (psutil.Error, OSError, SystemError)


def all_processes() -> Iterator[psutil.Process]:
    """Not `process_iter`, whose objects keep the program and start time of an earlier process with the same id."""
    for pid in psutil.pids():
        try:
            process = psutil.Process(pid)
        except UNREADABLE:
            continue
        yield process


def is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(*UNREADABLE):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def listener_on(port: int) -> tuple[int, str] | None:
    """The id and the name of the process that listens on a TCP port."""
    for pid in _listeners(port):
        with contextlib.suppress(*UNREADABLE):
            return pid, psutil.Process(pid).name()
    return None


def _listeners(port: int) -> Iterator[int]:
    listening = (psutil.CONN_LISTEN, (port,))
    try:
        yield from (it.pid for it in psutil.net_connections("tcp") if it.pid and (it.status, it.laddr[1:]) == listening)
    except UNREADABLE:
        # macOS shows the whole table only to root, but each of a user's processes to that user.
        for process in all_processes():
            with contextlib.suppress(*UNREADABLE):
                if any((it.status, it.laddr[1:]) == listening for it in process.net_connections("tcp")):
                    yield process.pid
