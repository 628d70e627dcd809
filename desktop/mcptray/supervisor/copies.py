"""The server processes that clients have started, and those that outlived their client."""

import contextlib
import os
from collections.abc import Sequence
from functools import cache

import psutil

from mcptray.clients.launch.launch import Launch, launch_for
from mcptray.clients.presence import client_of
from mcptray.clients.traits import Client
from mcptray.common.children import MARK_VARIABLE
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.common.running import UNREADABLE, all_processes, is_alive
from mcptray.model import Installed
from mcptray.supervisor.leftovers import is_leftover_of
from mcptray.supervisor.metrics import ProcessTable, resident_bytes
from mcptray.supervisor.process_matching import is_process_of
from mcptray.supervisor.status import Copy
from mcptray.system.host import Host

# A process whose parent has gone is given to one of these.
_REAPERS = ("systemd", "init", "launchd", "tini", "dumb-init", "docker-init")
# Between a client and its server there may be a helper process and a shell.
_GENERATIONS_TO_CLIENT = 3
_END_SECONDS = 2.0


def find_copies(host: Host, installed: Sequence[Installed]) -> list[Copy]:
    """One for each tree of this user's processes that matches an entry. What mcptray itself runs is left out."""
    launches = [(server, launch_for(host, server)) for server in installed if not server.entry.is_remote]
    # Sessions repeat command lines, and share their clients.
    matcher, clients = cache(is_process_of), cache(_client_of)
    matches: dict[psutil.Process, list[tuple[Installed, Launch]]] = {}
    for process in all_processes() if launches else ():
        with contextlib.suppress(*UNREADABLE):
            cmdline = tuple(process.cmdline())
            entries = [pair for pair in launches if matcher((pair[1].command, *pair[1].args), cmdline)]
            if entries and _may_be_a_copy(process):
                matches[process] = entries
    copies, table = [], ProcessTable()
    table.refresh()
    for process, entries in matches.items():
        with contextlib.suppress(*UNREADABLE):
            ancestors, members = process.parents()[:_GENERATIONS_TO_CLIENT], table.tree(process.pid)
            if matches.keys().isdisjoint(ancestors) and process in members:
                copies += _described(host, members, {it: clients(it) for it in ancestors}, entries)
    return sorted(copies, key=lambda copy: (copy.server, copy.started_at))


def end_tree(pid: int, started_at: float) -> None:
    """Asks first, and kills what is still there after a moment."""
    try:
        root = psutil.Process(pid)
        left = [root, *root.children(recursive=True)] if root.create_time() == started_at else []
    except psutil.NoSuchProcess:
        return
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in left:
            with contextlib.suppress(*UNREADABLE):
                end(process)
        left = [process for process in psutil.wait_procs(left, _END_SECONDS)[1] if is_alive(process)]
    if left:
        raise McptrayError(
            tr("Process {pid} could not be ended.", pid=left[0].pid), tr("End it with the system's task manager.")
        )


def _may_be_a_copy(process: psutil.Process) -> bool:
    if process.username() != psutil.Process().username():
        return False
    with contextlib.suppress(OSError):
        if os.readlink(f"/proc/{process.pid}/fd/0").startswith(("/dev/pts/", "/dev/tty")):
            return False  # The user is trying it in a terminal.
    with contextlib.suppress(*UNREADABLE):
        # A mark that we inherited ourselves says nothing.
        return process.environ().get(MARK_VARIABLE) in (None, os.environ.get(MARK_VARIABLE))
    return True


def _described(
    host: Host,
    members: list[psutil.Process],
    ancestors: dict[psutil.Process, Client | None],
    entries: list[tuple[Installed, Launch]],
) -> list[Copy]:
    """Empty for a process with no owner that is not shown to be a leftover: it is somebody's own."""
    process, parent = members[0], next(iter(ancestors), None)
    client = next(filter(None, ancestors.values()), None)
    if parent is None or ((parent.pid == 1 or parent.name() in _REAPERS) and not ancestors[parent]):
        client, owner = None, ""
        entries = [pair for pair in entries if is_leftover_of(host, process, *pair)]
        if not entries:
            return []
    else:
        owner = client.title if client else parent.name()
    server, launch = next((pair for pair in entries if client and pair[0].file.client == client.id), entries[0])
    copy = Copy(
        server.entry.name,
        process.pid,
        process.create_time(),
        launch.shown([word for word in process.cmdline() if word]),
        client.id if client else "",
        owner,
        resident_bytes(members),
        len(members),
        is_leftover=not owner,
    )
    return [copy]


def _client_of(process: psutil.Process) -> Client | None:
    with contextlib.suppress(*UNREADABLE):
        return client_of(process)
    return None
