"""Tells what a client left behind from a process that only has the same command line and no parent.

A leftover may be ended, so whatever speaks against it decides.
"""

import contextlib
import os
import re
from pathlib import Path

import psutil

from mcptray.clients.launch.environment import normalised
from mcptray.clients.launch.launch import Launch
from mcptray.model import Installed
from mcptray.supervisor.process_matching import is_launcher
from mcptray.system.commands import is_same_file, program_name
from mcptray.system.host import Host


def is_leftover_of(host: Host, process: psutil.Process, installed: Installed, launch: Launch) -> bool:
    """For a process with the entry's command line, whose parent has gone. May raise what psutil raises."""
    env, folder = process.environ(), Path(process.cwd())
    return (
        not _is_meant_to_stay(process, env)
        and _has_variables(host, env, installed, launch)
        and _runs_program(process, folder, launch)
        and (is_same_file(folder, launch.cwd) or not _depends_on_folder(folder, launch))
    )


def _is_meant_to_stay(process: psutil.Process, env: dict[str, str]) -> bool:
    """A service of systemd or launchd, a container's process, or one that the user started with nohup."""
    job = env.get("XPC_SERVICE_NAME", "0")
    if env.get("SYSTEMD_EXEC_PID") == str(process.pid) or not (job == "0" or job.startswith("application.")):
        return True
    # bash and zsh put the command that they started in `_`. Node stops ignoring SIGHUP, so that sign alone misses it.
    is_detached = os.path.basename(env.get("_", "")) in ("nohup", "setsid") and env["_"] != os.environ.get("_")
    with contextlib.suppress(OSError):  # Only Linux has these files.
        if os.readlink(f"/proc/{process.pid}/ns/pid") != os.readlink("/proc/self/ns/pid"):
            return True
        has_client_input = os.readlink(f"/proc/{process.pid}/fd/0").startswith(("pipe:", "socket:"))
        is_detached |= _ignores_hangup(process.pid) and not _ignores_hangup(os.getpid())
        return is_detached and not has_client_input
    return is_detached


def _ignores_hangup(pid: int) -> bool:
    # The lowest bit of "SigIgn: 0000000000001001" is SIGHUP.
    return re.search(rb"SigIgn:\s*\w*[13579bdf]\n", Path(f"/proc/{pid}/status").read_bytes()) is not None


def _has_variables(host: Host, env: dict[str, str], installed: Installed, launch: Launch) -> bool:
    """This home, and the values that the entry spells out. With others it serves another database or account."""
    home = "USERPROFILE" if os.name == "nt" else "HOME"
    if home in env and home not in installed.entry.env and Path(env[home]) != host.home:
        return False
    literal = {
        name: value for name, value in normalised(host, installed.entry.env).items() if launch.env.get(name) == value
    }
    # Launchers add to PATH.
    return all(env.get(name) == value for name, value in literal.items() if name.upper() != "PATH")


def _runs_program(process: psutil.Process, folder: Path, launch: Launch) -> bool:
    """The very file that the entry names, and not another of that name. A launcher hands over to other files."""
    if launch.program is None or is_launcher(launch.command):
        return True
    return any(is_same_file(folder / word, launch.program) for word in (process.exe(), *process.cmdline()))


def _depends_on_folder(folder: Path, launch: Launch) -> bool:
    """`node index.js` and `npm start` are different programs in different folders."""
    if re.search(
        rf"""(?:--directory|\bcd(?: /d)?)[ =]["']?{re.escape(str(folder))}/?["'\s;&]""", " ".join(launch.args)
    ):
        return False  # The command itself goes there: `uv --directory FOLDER run`, or `cd FOLDER &&`.
    words = [word for word in launch.args if word and not os.path.isabs(word)]
    if {"run", "start"} & set(words) and program_name(launch.command) not in ("docker", "podman"):
        return not any(os.path.isabs(word) and os.path.isfile(word) for word in launch.args)
    words = words[-1].split() if words and re.fullmatch(r"-l?c", words[0]) else words
    # `python -m notes.server` runs notes/server.py.
    names = [name for word in words for name in (word, f"{word}.js", word.replace(".", "/") + ".py")]
    return any(os.path.exists(place / name) for place in (folder, launch.cwd) for name in names)
