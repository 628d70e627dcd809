"""What can be known of a client. Each module in `known/` fills this in for one.

A trait has a default only where that means "this client has no such quirk". All others must be stated.
"""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mcptray.clients.behaviour import Behaviour
from mcptray.clients.dialects import Dialect
from mcptray.clients.sources import Sources, object_in
from mcptray.clients.variables import Variables
from mcptray.common.i18n import tr_noop
from mcptray.documents.syntax import KeyPath, Syntax, value_at
from mcptray.logs.formats import LogDatabase, LogFormat
from mcptray.model import ConfigFile
from mcptray.system.host import Host

NEW_SESSION = tr_noop("Start a new {client} session to use the change.")
RELOADS = tr_noop("{client} picks up the change by itself.")
TRUST_FOLDER = tr_noop("{client} uses a project's servers only after you trust that folder in it.")
APPROVE = tr_noop("{client} starts a project's server only after you approve it there.")


class Tolerance(NamedTuple):
    """What the client accepts in its file. None where nobody has measured it."""

    bom: bool | None
    comments: bool | None
    trailing_commas: bool | None
    # Whether the other servers still work when one entry is invalid.
    invalid_entry: bool | None


class NameRule(NamedTuple):
    # A regular expression for a server's whole name, and the same in words.
    pattern: str = r".+"
    allowed: str = ""
    reserved: tuple[str, ...] = ()
    # Only its own `add` command applies the pattern: a name that is already in the file loads.
    loads_any: bool = False

    def accepted(self, name: str) -> str:
        """`name` if the client takes it, or else one like it: `my-notes` for `My Notes`. Empty if nothing is left."""
        if name not in self.reserved and re.fullmatch(self.pattern, name):
            return name
        plain = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")
        return f"my-{plain}" if name in self.reserved or plain in self.reserved else plain


class Decoy(NamedTuple):
    """A file that people put servers in, and that the client does not read."""

    path: Path
    # False where some version or mode of the client does read it, or the user may keep it on purpose.
    is_certain: bool = True
    # There is more than one file that the client may be reading, so the user must say which.
    needs_choice: bool = False


class Snippet(NamedTuple):
    """An entry from a README: its data, the same as JSON, the key that it was under, and the text's syntax."""

    raw: dict[str, Any]
    text: str
    table: str
    syntax: Syntax


class Settings(NamedTuple):
    """One of a client's files, parsed."""

    file: ConfigFile
    data: dict[str, Any]


class Switch(NamedTuple):
    """A setting that keeps a server from starting, and what makes of its value one that does not."""

    settings: Settings
    path: KeyPath
    # None where that is for the user to do in the client: an approval, a policy, or a database.
    turn_on: Callable[[Any], Any] | None = None
    # "pending": the client has yet to ask the user. "unknown": we cannot tell what it makes of the setting.
    state: Literal["off", "pending", "unknown"] = "off"

    @property
    def place(self) -> str:
        return f"{self.settings.file.path}: {' → '.join(self.path)}".removesuffix(": ")


class OwnVariables(NamedTuple):
    """What a client adds to its own environment as it starts, and so has for references and for its servers."""

    # Given the user's file and the folder that it runs in, the .env files that it loads, strongest first.
    env_files: Callable[[Host, Path, Path], Sequence[Path]] = lambda *_: ()
    # It takes the `env` of its `settings_layers`.
    in_settings: bool = False
    # Those win over the variables that it was started with.
    replace_inherited: bool = False
    # A variable that gives each server the project's folder. Only a plugin's entry can refer to it.
    project_folder: str = ""


class Trust(NamedTuple):
    # None if nothing is recorded about the folder, so that the client will ask.
    is_trusted: bool | None
    record: Settings
    grant: Switch | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Surroundings:
    """What decides, outside an entry, whether its client starts it."""

    # The user's own file, and `Client.settings_files` by name. One that is broken is missing.
    user: Settings | None = None
    beside: Mapping[str, Settings] = field(default_factory=dict)
    # The project, or else the folder that a terminal client would be started in; and the repository around it.
    folder: Path | None = None
    repository: Path | None = None
    is_windows: bool = False
    # `Client.settings_layers`, and those of them or of `beside` that cannot be read.
    layers: tuple[Settings, ...] = ()
    unreadable: tuple[Path, ...] = ()
    # `Client.programs`.
    programs: tuple[str, ...] = ("",)

    def lists(self, *path: str) -> list[tuple[Settings, list[Any]]]:
        """Each layer that has a list under these keys, with that list."""
        return [(layer, found) for layer in self.layers if isinstance(found := value_at(layer.data, path), list)]

    def recorded(self, records: Any, folders: Iterable[Path | None]) -> list[str]:
        """The keys of `records` that name one of these folders, in that order."""

        def comparable(folder: object) -> str:
            text = str(folder).removeprefix("\\\\?\\").replace("\\", "/").rstrip("/")
            return text.lower() if self.is_windows else text

        keys = {comparable(key): key for key in records} if isinstance(records, dict) else {}
        return [keys[name] for folder in folders if folder and (name := comparable(folder)) in keys]


# Generating == and repr for so many fields would slow every command's start.
@dataclass(frozen=True)
class Mark:
    """Stands for a client where its name has no room: white letters on a tile. It is ours, and nobody's logo."""

    letters: str
    colour: str
    # A disc, a rounded tile or a square.
    shape: Literal["chat", "editor", "terminal"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Client:
    id: str
    title: str
    mark: Mark
    # Its place in lists. Where two clients fit a process or a snippet equally well, the earlier wins.
    rank: int
    # The window offers it even on a computer where no client was found.
    is_popular: bool = False

    # The user's file that the client reads, then any that it once read.
    user_files: Callable[[Host], list[Path]]
    # The others of those are instead the files of editions that run side by side.
    has_editions: bool = False
    # Relative to a project's folder. Empty if the client has none.
    project_file: str
    # It reads the project's file under the suffix .jsonc too.
    takes_jsonc: bool = False
    # The key under which the user's file also has servers for single projects, by folder.
    projects_key: str = ""
    sources: Sources = field(default_factory=Sources)
    syntax: Syntax
    # The key of its servers.
    key: str
    # Its files hold other settings too, some of which have a command or a URL.
    holds_other_settings: bool
    # An `env` at the top of its file may be a setting of its own, and not one that slipped out of an entry.
    has_own_env: bool
    tolerance: Tolerance
    # It reads its file once, and later writes back what it read.
    overwrites_while_running: bool = False
    # It replaces a file that it cannot parse, and keeps a copy under one of these patterns, from that file's folder.
    damaged_copies: tuple[str, ...] = ()
    # Look-alike files: names beside the user's file, other places given its path, and paths in a project.
    decoys_beside: tuple[str, ...] = ()
    decoys_elsewhere: Callable[[Host, Path], list[Decoy]] | None = None
    project_decoys: tuple[str, ...] = ()

    dialect: Dialect
    names: NameRule
    variables: Variables
    own_variables: OwnVariables = field(default_factory=OwnVariables)
    # The client's own fields for what several clients can do: see `translation.py`.
    features: Mapping[str, str]
    # How surely a snippet is written for it: 0 not, 1-2 it may be, 3-4 by its variables, 5-6 by a field, 7-9 by shape.
    likeness: Callable[[Snippet], int] = lambda _: 0

    # The names of files beside the user's that `trust` and `switches` need.
    settings_files: tuple[str, ...] = ()
    # Given the user's file and the folder that it runs in, the settings that it lays over each other, weakest first.
    settings_layers: Callable[[Host, Path, Path], Sequence[Path]] = lambda *_: ()
    # For a layer that is an editor's state database, the keys to read. Each holds a list.
    state_keys: tuple[str, ...] = ()
    # Whether it trusts that folder. None if it needs no trust, or we cannot read where it keeps that.
    trust: Callable[[Surroundings, Path], Trust | None] | None
    # In a folder that it distrusts, it does not start the user's own servers either.
    distrust_stops_all: bool = False
    # What switches off the named server of that file, apart from its entry and `Dialect.off_list`.
    switches: Callable[[Surroundings, Settings, str], Iterable[Switch]] = lambda *_: ()

    # Signs that it is installed: commands on PATH, and patterns under the folders that hold applications.
    commands: tuple[str, ...]
    apps: tuple[str, ...] = ()
    # Regular expressions for the end of its executable's path, in lower case and with forward slashes.
    processes: tuple[str, ...]
    # What the user must do after a change, and what else a project's file needs before the client heeds it.
    advice: str
    project_advice: str = ""
    behaviour: Behaviour
    # Other programs that read the same file and launch in another way, each as a change to these traits.
    variants: Mapping[str, Callable[["Client"], "Client"]] = field(default_factory=dict)
    # Which of those are on this computer, with "" for the client itself. An entry must work in all of them.
    programs: Callable[[Host], Sequence[str]] = lambda _: ("",)
    # None if it keeps no log of its servers that we can read.
    logs: LogFormat | LogDatabase | None


def nearest_env_file(folder: Path, own_folder: str) -> list[Path]:
    """The first `.gemini/.env` or `.env` from a folder upwards, as Gemini CLI and its forks look for one."""
    paths = (place / name for place in (folder, *folder.parents) for name in (f"{own_folder}/.env", ".env"))
    return [path for path in paths if os.path.isfile(path)][:1]


def editor_state_files(user_folder: Path, folder: Path) -> list[Path]:
    """The state databases of VS Code or a fork: the global one, then that of this folder's workspace.

    For a folder that is in no workspace, it is that of the workspace used last.
    """
    from urllib.parse import unquote

    workspaces = {}
    with contextlib.suppress(OSError):
        for path in sorted(user_folder.glob("workspaceStorage/*/state.vscdb"), key=os.path.getmtime):
            workspaces[unquote(str(object_in(path.with_name("workspace.json")).get("folder", path))).lower()] = path
    around = (unquote(it.absolute().as_uri()).lower() for it in (folder, *folder.parents))
    found = [workspaces[uri] for uri in around if uri in workspaces][:1] or [*workspaces.values()][-1:]
    return [user_folder / "globalStorage" / "state.vscdb", *found]


def json_or_jsonc(path: Path) -> Path:
    commented = path.with_suffix(".jsonc")
    return commented if os.path.exists(commented) and not os.path.exists(path) else path
