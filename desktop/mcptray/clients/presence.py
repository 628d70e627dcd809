"""Which clients are installed, and which are running."""

import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from mcptray.clients.table import CLIENTS
from mcptray.clients.traits import Client
from mcptray.common.running import UNREADABLE, all_processes
from mcptray.model import ConfigFile
from mcptray.system.commands import find_command
from mcptray.system.host import Host
from mcptray.system.launchers import script_index


@dataclass(frozen=True)
class RunningApp:
    process: psutil.Process
    # Seconds since 1970.
    started: float


def is_installed(host: Host, client: Client, file: ConfigFile) -> bool:
    """Whether its program or its settings are here. Settings can outlive the program."""
    folder = file.path.parent
    if os.path.exists(file.path) or (folder != host.home and os.path.isdir(folder)):
        return True
    app_folders = {
        "macos": [Path("/Applications"), host.home / "Applications"],
        "windows": [host.local_app_dir],
        "linux": [],
    }
    if any(any(folder.glob(app)) for folder in app_folders[host.os] for app in client.apps):
        return True
    return any(find_command(host, command) for command in client.commands)


def running_clients(host: Host, among: Sequence[Client] = CLIENTS) -> dict[str, list[RunningApp]]:
    """By client id, the main processes that use this home's files."""
    matched: dict[int, tuple[Client, psutil.Process]] = {}
    for process in all_processes():
        with contextlib.suppress(*UNREADABLE):
            if (client := client_of(process, among)) and _uses_home(host, process):
                matched[process.pid] = (client, process)
    running: dict[str, list[RunningApp]] = {client.id: [] for client in CLIENTS}
    for client, process in matched.values():
        with contextlib.suppress(*UNREADABLE):
            parent = matched.get(process.ppid())
            if parent is None or parent[0] is not client:
                running[client.id].append(RunningApp(process, process.create_time()))
    return running


def client_of(process: psutil.Process, among: Sequence[Client] = CLIENTS) -> Client | None:
    """The client whose program the process runs. May raise what psutil raises."""
    argv = process.cmdline()
    if not argv or any(" --type=" in f" {word}" for word in argv):
        # A zombie, or one of an Electron app's helpers.
        return None
    programs = [process.exe(), argv[0], *_script(process, argv)]
    # Only a process that one of them may be needs the other clients' patterns, one of which may fit it better.
    client = client_for_programs(programs, among) and client_for_programs(programs)
    return client if client in among else None


def client_for_programs(programs: Sequence[str], among: Sequence[Client] = CLIENTS) -> Client | None:
    paths = ["/" + program.replace("\\", "/").lower() for program in programs]
    for client in among:
        if any(re.search(f"{pattern}$", path) for pattern in client.processes for path in paths):
            return client
    return None


def _script(process: psutil.Process, argv: Sequence[str]) -> list[str]:
    """The file that an interpreter runs. `node ~/code/cursor` runs a folder: somebody's project of that name."""
    index = script_index(argv)
    if index is None:
        return []
    script = argv[index] if os.path.isabs(argv[index]) else os.path.join(process.cwd(), argv[index])
    return [] if os.path.isdir(script) else [argv[index]]


def _uses_home(host: Host, process: psutil.Process) -> bool:
    """Another user's client, or one that runs with another home, reads other files and is not ours to quit."""
    home = None
    with contextlib.suppress(*UNREADABLE):
        home = process.environ().get("USERPROFILE" if os.name == "nt" else "HOME")
    if not home:
        # Electron overwrites the environment that the system shows.
        is_ours = process.username() == psutil.Process().username()
        home = os.path.expanduser("~" if os.name == "nt" else f"~{process.username()}") if is_ours else None
    return home is not None and Path(home) == host.home
