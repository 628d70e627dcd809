"""What a server's processes are doing while it says nothing."""

import contextlib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Activity:
    pids: tuple[int, ...] = ()
    cpu_seconds: float = 0
    # Some process is running, or is ready to and waits for a core or the disk.
    is_running: bool = False
    # The command lines of the server's descendants.
    children: tuple[str, ...] = ()
    listening_ports: tuple[int, ...] = ()
    # `host:port` of each connection that it has open or is opening.
    peers: tuple[str, ...] = ()
    # The command lines of the processes that have those connections, and no children.
    connected: tuple[str, ...] = ()

    def is_idle_since(self, earlier: "Activity") -> bool:
        return not self.is_running and self.pids == earlier.pids and self.cpu_seconds - earlier.cpu_seconds < 0.015


def activity_of(pid: int, *, details: bool = False) -> Activity:
    """Blocks. Command lines and sockets cost more, so they come only with `details`."""
    import psutil

    from mcptray.common.running import UNREADABLE

    try:
        root = psutil.Process(pid)
        tree = [root, *root.children(recursive=True)]
    except UNREADABLE:
        return Activity()
    cpu_seconds, is_running = 0.0, False
    children, ports, peers, connected = [], set(), set(), set()
    for process in tree:
        with contextlib.suppress(*UNREADABLE):
            cpu_seconds += sum(process.cpu_times()[:2])
            # Only Linux tells a process that sleeps from one that runs.
            is_running |= psutil.LINUX and process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
            if not details:
                continue
            if process is not root:
                children.append(" ".join(process.cmdline()))
            for connection in process.net_connections("tcp"):
                if connection.status == psutil.CONN_LISTEN and connection.laddr:
                    ports.add(connection.laddr.port)
                elif connection.raddr:
                    peers.add(f"{connection.raddr.ip}:{connection.raddr.port}")
                    connected |= set() if process.children() else {" ".join(process.cmdline())}
    pids = tuple(process.pid for process in tree)
    return Activity(
        pids, cpu_seconds, is_running, tuple(children), tuple(sorted(ports)), tuple(sorted(peers)), tuple(connected)
    )


def seconds_queued(pids: tuple[int, ...]) -> float:
    """How long these processes have waited for a free core, which is no fault of theirs. Only Linux says."""
    nanoseconds = 0
    for pid in pids:
        with contextlib.suppress(OSError, IndexError, ValueError):
            nanoseconds += int(Path(f"/proc/{pid}/schedstat").read_bytes().split()[1])
    return nanoseconds / 1e9
