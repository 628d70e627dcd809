"""Turns a command as people type it into one that a client can start, in the bare environment that it gives."""

import os
import re
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from mcptray.clients.table import client_by_id, is_shared
from mcptray.common.errors import McptrayError, UsageError
from mcptray.common.i18n import tr
from mcptray.model import ConfigFile, Entry
from mcptray.system import commands
from mcptray.system.host import Host
from mcptray.system.launchers import NODE_LAUNCHERS

# Every desktop app has these on its PATH.
_SYSTEM_FOLDERS = ("/usr/bin", "/bin", "/usr/sbin", "/sbin")
_PORTABLE_LAUNCHERS = (*NODE_LAUNCHERS, "node", "uv", "uvx", "bunx", "docker")


def make_startable(
    host: Host, file: ConfigFile, entry: Entry, cmd: bool | None = None, *, typed_in: Path | None = None
) -> tuple[Entry, list[str]]:
    """The entry to write, and notes for the user.

    `cmd` forces Windows' `cmd /c` on or off. `typed_in` is the folder where the user typed the command, from which
    its relative paths are meant.
    """
    if entry.is_remote or not entry.command:
        return entry, []
    if cmd and not host.is_windows:
        raise UsageError(tr("cmd /c exists only on Windows."), tr("Leave that option out."))
    argv = commands.unwrap_cmd(entry.argv)
    if commands.is_cmd(argv):
        if host.is_windows and cmd is not False:
            return entry, []
        raise McptrayError(
            tr("The command of {name} is a script for Windows' cmd, so cmd /c cannot be taken off.", name=entry.name),
            tr("Give the server's own command, with its folder and variables as separate settings."),
        )
    was_wrapped = argv[0] != entry.command
    if not host.is_windows and (was_wrapped or argv[0].lower().removesuffix(".cmd") in NODE_LAUNCHERS):
        argv = (re.sub(r"(?i)\.(cmd|bat|exe)$", "", PureWindowsPath(argv[0]).name), *argv[1:])
    entry = entry.with_argv(argv)
    if is_shared(file):
        notes = _portability_notes(entry)
        return (_behind_cmd(host, entry, forced=True) if cmd else entry), notes

    entry, notes = _resolved(host, file, entry, typed_in)
    is_unknown_launcher = not PureWindowsPath(entry.command).suffix and (
        was_wrapped or entry.command.lower() in NODE_LAUNCHERS
    )
    if cmd or (host.is_windows and cmd is None and (commands.is_batch_file(entry.command) or is_unknown_launcher)):
        entry = _behind_cmd(host, entry, forced=bool(cmd))
    elif cmd is None and client_by_id(file.client).behaviour.splits_command and not entry.args:
        entry = _unsplittable(host, entry)
    return entry, notes


def made_portable(entry: Entry) -> Entry:
    """For an entry that is copied into a project: a well-known launcher gets back the name that everyone has."""
    command, *args = commands.unwrap_cmd(entry.argv)
    program = PureWindowsPath(command)
    if program.stem.lower() not in _PORTABLE_LAUNCHERS or program.suffix.lower() not in ("", ".cmd", ".exe"):
        return entry
    # Only a PATH that was added so that this very program finds its interpreter.
    env = {key: text for key, text in entry.env.items() if key.upper() != "PATH" or not _is_on(command, text)}
    return replace(entry, command=program.stem, args=tuple(args), env=env)


def _is_on(command: str, path: str) -> bool:
    folder = re.sub(r"[/\\]?[^/\\]*$", "", command)
    return bool(folder) and folder in path


def _resolved(host: Host, file: ConfigFile, entry: Entry, typed_in: Path | None) -> tuple[Entry, list[str]]:
    client = client_by_id(file.client)
    if typed_in and not entry.cwd:
        entry = replace(entry, args=tuple(_anchored(arg, typed_in) for arg in entry.args))
    if client.variables.find(entry.command):
        return entry, []
    command = re.sub(r"^~(?=[/\\])", lambda _: str(host.home), entry.command)
    if os.path.dirname(command) and not PureWindowsPath(command).drive and (folder := entry.cwd or typed_in):
        command = command if os.path.isabs(command) else os.path.normpath(os.path.join(folder, command))
    program = commands.find_command(host, command, entry.env.get(_path_key(host, entry), ""))
    program = program or commands.find_command(host, command)
    if program is None:
        note = tr("{command} was not found on this computer, so it is written as given.", command=entry.command)
        return entry, [note]
    return _with_interpreter_on_path(host, replace(entry, command=str(program)), program), []


def _anchored(argument: str, folder: Path) -> str:
    """An argument that is plainly a path from `folder`, made absolute: clients start a server somewhere else."""
    path = os.path.normpath(os.path.join(folder, argument))
    is_path = re.match(r"\.\.?([/\\]|$)", argument) or (Path(argument).suffix and os.path.isfile(path))
    return path if is_path and not os.path.isabs(argument) and os.path.exists(path) else argument


def _unsplittable(host: Host, entry: Entry) -> Entry:
    """Gives a program with a space in its path an argument, by making it one."""
    if " " not in entry.command or not os.path.isfile(entry.command):
        return entry
    if host.is_windows:
        return _behind_cmd(host, entry, forced=True)
    return replace(entry, command="/usr/bin/env", args=(entry.command,))


def _with_interpreter_on_path(host: Host, entry: Entry, program: Path) -> Entry:
    """An absolute npx is not enough: it looks for node on PATH, and must find the one that it came with."""
    name = "node" if program.stem.lower() in NODE_LAUNCHERS else _interpreter_of(program)
    interpreter = commands.find_command(host, name, str(program.parent)) or commands.find_command(host, name)
    if interpreter is None:
        return entry
    key, folder = _path_key(host, entry), str(interpreter.parent)
    if key in entry.env:
        if commands.find_command(host, name, entry.env[key]):
            return entry
        rest = [entry.env[key]]
    elif host.is_windows:
        # Windows gives desktop apps the same PATH as it gave us.
        if commands.find_command(host, name, host.getenv("PATH")) == interpreter:
            return entry
        rest = commands.path_folders(host, host.getenv("PATH"))
    elif folder in _SYSTEM_FOLDERS:
        return entry
    else:
        homebrew = ["/opt/homebrew/bin"] if host.os == "macos" else []
        rest = [str(program.parent), *homebrew, "/usr/local/bin", *_SYSTEM_FOLDERS]
    return replace(entry, env={**entry.env, key: host.path_separator.join(dict.fromkeys([folder, *rest]))})


def _interpreter_of(program: Path) -> str:
    """The NAME of a script that starts with `#!/usr/bin/env NAME`."""
    try:
        with program.open("rb") as script:
            found = re.match(rb"#! ?\S*/env +(?:-S +)?([\w.-]+)", script.read(200))
    except OSError:
        return ""
    return found[1].decode() if found else ""


def _path_key(host: Host, entry: Entry) -> str:
    return next((key for key in entry.env if host.is_windows and key.upper() == "PATH"), "PATH")


def _behind_cmd(host: Host, entry: Entry, *, forced: bool) -> Entry:
    argv = entry.argv
    if not (character := commands.corrupted_by_cmd(argv)):
        argv = commands.wrap_in_cmd(argv)
    elif not forced and (direct := commands.without_batch_file(host, Path(entry.command))):
        argv = (*direct, *entry.args)
    else:
        raise McptrayError(
            tr(
                "{command} would start through cmd /c, which corrupts the character {character} in its command line.",
                command=entry.command,
                character=repr(character),
            ),
            tr("Pass that value in an environment variable, or name the .exe program that the command runs."),
        )
    return entry.with_argv(argv)


def _portability_notes(entry: Entry) -> list[str]:
    words = (entry.command, *entry.args, entry.cwd or "")
    local = next((word for word in words if os.path.isabs(word) or PureWindowsPath(word).drive), None)
    if local is None:
        return []
    return [
        tr(
            "{name} needs a path of this computer ({path}), so it will not work for others who share this project.",
            name=entry.name,
            path=local,
        )
    ]
