"""An entry, its client and the host, turned into the process that this client would start."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from mcptray.clients.behaviour import Behaviour
from mcptray.clients.launch.environment import (
    Expander,
    Unresolved,
    assumed_environment,
    expand_tilde,
    inherited,
    normalised,
    read_env_file,
)
from mcptray.clients.launch.own_variables import with_own_variables
from mcptray.clients.table import launching_client
from mcptray.common.masking.redaction import redact_args, secret_arguments, secret_values
from mcptray.common.shellwords import join_words
from mcptray.model import Installed
from mcptray.system.commands import find_command, is_batch_file, path_folders
from mcptray.system.host import Host


@dataclass(frozen=True)
class Launch:
    # After the client has expanded what it expands.
    command: str
    args: tuple[str, ...]
    env: Mapping[str, str]
    cwd: Path
    # The file that the command names, under this PATH and folder; None if there is none.
    program: Path | None
    # What to spawn.
    argv: tuple[str, ...]
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    unresolved: tuple[Unresolved, ...] = ()
    unreadable_env_file: Path | None = None

    @cached_property
    def secrets(self) -> list[str]:
        """The values to hide in whatever this server prints."""
        return [*secret_values(self.env, self.headers), *secret_arguments([self.url, self.command, *self.args])]

    @cached_property
    def command_line(self) -> str:
        return self.shown([self.command, *self.args])

    def shown(self, words: list[str]) -> str:
        """A command for people to read: quoted as their system quotes, and without this server's secrets."""
        return join_words(redact_args(words, self.secrets), to_paste=True)


def launch_for(
    host: Host,
    installed: Installed,
    client_env: Mapping[str, str] | None = None,
    *,
    is_wrapped: bool = False,
    moved_to: str = "",
) -> Launch:
    """`client_env` is the client's own environment, where that is known. Starts nothing, and never raises.

    `is_wrapped` says that a wrapper stands in front of the entry, and `moved_to` to which folder that changes.
    """
    entry, project = installed.entry, installed.file.folder
    client = launching_client(installed)
    behaviour = client.behaviour
    if client_env is None:
        client_env = with_own_variables(host, installed.file, assumed_environment(host, behaviour))
    own_env = normalised(host, client_env)
    folder = project or _start_folder(host, behaviour)
    expander = Expander(host, client, own_env, folder, installed.file.path.parent)
    tilde = behaviour.expands_tilde == "always" or (behaviour.expands_tilde == "in-project" and project is not None)

    def expand_path(value: str) -> str:
        return expand_tilde(host, expander.expand(value)) if tilde else expander.expand(value)

    env = inherited(host, client, entry, own_env)
    if name := client.own_variables.project_folder:
        env[name] = str(folder)
    unreadable = None
    if isinstance(env_file := entry.extra.get(client.features.get("env_file", "")), str):
        from_file = read_env_file(path := folder / expand_path(env_file))
        unreadable = path if from_file is None else None
        env |= normalised(host, from_file or {})
    own = normalised(
        host, {name: expander.expand_value(value) for name, value in {**entry.env, **installed.added_env}.items()}
    )
    own = {name: value for name, value in own.items() if name.upper() not in client.dialect.ignored_variables}
    if behaviour.appends_path and "PATH" in own and "PATH" in env:
        own["PATH"] = env["PATH"] + host.path_separator + own["PATH"]
    env |= own

    words = [entry.command, *entry.args]
    if behaviour.splits_command and not entry.args and not is_wrapped:
        words = entry.command.split() or words
    command, *args = map(expand_path, words)
    cwd = folder / expand_path(entry.cwd) if entry.cwd and client.dialect.honours_cwd else folder
    cwd /= moved_to
    program = _program(host, command, env, cwd)
    argv = (str(program or command), *args)
    if behaviour.batch_files == "plain-cmd" and host.is_windows and program and is_batch_file(program):
        argv = (host.getenv("COMSPEC", "cmd.exe"), "/C", *argv)
    url, headers = (
        expander.expand(entry.url),
        {name: expander.expand_value(value) for name, value in entry.headers.items()},
    )
    return Launch(command, tuple(args), env, cwd, program, argv, url, headers, tuple(expander.unresolved), unreadable)


def _start_folder(host: Host, behaviour: Behaviour) -> Path:
    if behaviour.start_folder == "root":
        system = Path(host.getenv("SYSTEMROOT", r"C:\Windows"), "System32")
        return system if host.is_windows and system.is_dir() else Path(host.home.anchor)
    if behaviour.start_folder == "current":
        # A terminal client starts where the user is. A window opened from the desktop is nowhere in particular.
        try:
            current = Path.cwd()
        except OSError:
            return host.home
        return host.home if current == Path(current.anchor) else current
    return host.home


def _program(host: Host, command: str, env: Mapping[str, str], cwd: Path) -> Path | None:
    """A file that cannot be executed still counts, since that is another fault than a missing one."""
    if not command or "\0" in command:
        return None
    if "/" not in command and not (host.is_windows and "\\" in command):
        search = env.get("PATH", os.defpath)
        files = () if host.is_windows else (Path(folder, command) for folder in path_folders(host, search))
        return find_command(host, command, search) or next(filter(os.path.isfile, files), None)
    path = cwd / command
    found = find_command(host, str(path)) if host.is_windows else None
    return found or (path if os.path.exists(path) else None)
