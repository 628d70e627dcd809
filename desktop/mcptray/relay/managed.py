"""The process of a managed server: the entry's own command, with its keys filled in."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator, Mapping

from mcptray.common.managed.files import digest, stamp
from mcptray.common.managed.references import REFERENCE, references_in
from mcptray.protocol.invocation import Invocation
from mcptray.relay.client import ClientSide
from mcptray.relay.connections import NoProcessError, OwnProcess, ServerConnection
from mcptray.relay.locked import LockedCommand
from mcptray.relay.sources import Source

# Variables that systems, terminals and clients set by themselves, many of them anew for each session.
_INCIDENTAL = (
    r"(?i)_.*|PATH(EXT)?|(OLD)?PWD|SHLVL|SHELL|TERM.*|COLOR.*|HOME.*|USER.*|LOGNAME|LANG|LC_.*|TMP(DIR)?|TEMP|DISPLAY"
    r"|(XDG|XPC|SSH|DBUS|WAYLAND|GNOME|KDE|GIO|WT|ITERM|TMUX|VSCODE|ELECTRON|MCPTRAY)(_.*)?|.*_(SESSION|PID|PORT_ID)(_ID)?"
    r"|(LOCAL)?APPDATA|SYSTEM(ROOT|DRIVE)|PROGRAM.*|PROCESSOR_.*|COMSPEC|WINDIR|INVOCATION_ID|JOURNAL_STREAM"
    r"|AI_AGENT|CLAUDECODE|CLAUDE_PROJECT_DIR|CLAUDE_CODE_(?!OAUTH).*|COREPACK_ENABLE_AUTO_PIN"
    r"|NoDefaultCurrentDirectoryInExePath|SESSIONNAME|EFC_.*|CHROME_CRASHPAD_PIPE_NAME|SECURITYSESSIONID|LaunchInstanceID"
)
# What counts as source in a watched folder. Not data or logs, which the server itself may write there.
_SOURCE_FILE = (
    r"(?i).*\.(py|[cm]?[jt]sx?|go|rs|java|jar|kts?|cs|dll|rb|php|swift|lua|exs?|sh|ps1|toml)|package\.json|\.env"
)
_NOT_SOURCE_FOLDERS = ("node_modules", "__pycache__", "venv", "site-packages")
_MOST_WATCHED_ENTRIES = 20_000


class ManagedSource(Source):
    is_managed = True

    def __init__(self, invocation: Invocation, client: ClientSide) -> None:
        # The watched folder, the digest of its source, and when that is next worth taking again.
        self._watched = ("", "", 0.0)
        # Whether the latest connection was chosen with sharing on, and whether mcptray was last seen running.
        self._could_share = self._can_share = False
        self._locked = LockedCommand(invocation, _folder())
        super().__init__(invocation, client)

    def identity(self) -> object:
        variables = self._own_variables(os.environ)
        named = [word.rpartition("=")[2] for word in self._invocation.command]
        files = [stamp(path) for path in named if os.path.isfile(path)]
        return [self._invocation.command, self.mends, variables, _folder(), self.version, files]

    def launch(self) -> tuple[list[str], dict[str, str]]:
        """The command and the environment to start. This may wait for the keychain. Raises NoProcessError."""
        command = list(self._invocation.command)
        # Python takes a source file that was saved twice within a second for unchanged.
        env = dict(os.environ) | ({"PYTHONDONTWRITEBYTECODE": "1"} if self.options.watch else {})
        if self.options.lock:
            command, env = self._locked.applied(env, self._client.log.event)
        places = [*env.items(), *zip(["", *command], command, strict=False)]
        keys = {found: self._key(found, label, text) for label, text in places for found in references_in(text)}
        self._hide(keys.values())

        def filled(text: str) -> str:
            return re.sub(REFERENCE, lambda found: keys[found[0]], text)

        return list(map(filled, command)), {name: filled(value) for name, value in env.items()}

    def open(self) -> ServerConnection:
        command, env = self.launch()
        if self._wants_sharing and (shared := self._join(command, env)):
            return shared
        self._could_share = self._can_share = self._wants_sharing and self._has_supervisor()
        try:
            process = OwnProcess(self._client, command, env)
        except (OSError, ValueError) as error:
            name, reason = self._invocation.name, getattr(error, "strerror", error)
            raise NoProcessError(
                f"The server '{name}' could not be started: {self._invocation.command[0]}: {reason}. "
                f"Run `mcptray doctor {name}` to find the cause."
            ) from error
        self._client.log.event(f"Started as process {process.pid}.")
        return process

    def look_around(self) -> None:
        self._can_share = self._wants_sharing and self._has_supervisor()

    def is_outdated(self, connection: ServerConnection) -> bool:
        if connection.is_shared:
            return not self._wants_sharing
        self._could_share &= self._can_share
        return self._wants_sharing and self._can_share and not self._could_share

    @property
    def _wants_sharing(self) -> bool:
        return self.options.share and not self._invocation.is_trial

    def _join(self, command: list[str], env: dict[str, str]) -> ServerConnection | None:
        from mcptray.relay.sharing.joining import join

        invocation = self._invocation
        order = {"data_dir": invocation.data_dir, "name": invocation.name, "command": command, "env": env}
        more = {"folder": _folder(), "mends": self.mends, "secrets": [*invocation.secrets(), *self._secrets]}
        return join(self._client, order | more, self._own_variables(env), [self.order.generation, self.version])

    def _own_variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """Those that the entry may have set."""
        inherited, is_incidental = set(self.options.inherited), re.compile(_INCIDENTAL).fullmatch
        return {name: value for name, value in env.items() if not (name in inherited or is_incidental(name))}

    def _read_version(self) -> object:
        folder, source, valid_until = self._watched
        if self.options.watch and (folder != self.options.watch or time.monotonic() > valid_until):
            started = time.monotonic()
            source = digest(sorted(_source_stamps(self.options.watch)))
            # A large folder is read less often, so that watching takes at most a twentieth of the time.
            self._watched = (self.options.watch, source, started + 20 * (time.monotonic() - started))
        return [source if self.options.watch else "", self._locked.version() if self.options.lock else ""]

    def _key(self, reference: str, label: str, text: str) -> str:
        """`label` is the variable's name, or the argument before."""
        from mcptray.common.errors import McptrayError
        from mcptray.common.secrets import SecretStore

        name = self._invocation.name
        if text != os.environ.get(label):
            before = text.partition(reference)[0].rstrip("=: ")
            label = before if before.startswith("-") else label if label.startswith("-") else "an argument"
        try:
            key = SecretStore(self._invocation.data_dir).get(reference)
        except McptrayError as error:
            raise NoProcessError(f"The server '{name}' needs its key for {label}. {error}") from error
        if not key:
            raise NoProcessError(
                f"The server '{name}' needs its key for {label}, which is missing from mcptray's secrets. "
                f"Give it again with `mcptray secrets set {name}`, or in the window."
            )
        return key


def _folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return ""


def _source_stamps(root: str) -> Iterator[tuple[str, tuple[int, ...]]]:
    is_source, seen = re.compile(_SOURCE_FILE).fullmatch, 0
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_SOURCE_FOLDERS)
        yield from ((path, stamp(path) or ()) for path in (os.path.join(folder, n) for n in names if is_source(n)))
        if (seen := seen + len(folders) + len(names)) > _MOST_WATCHED_ENTRIES:
            return
