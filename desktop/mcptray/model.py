"""The values that most layers pass around."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

Transport = Literal["stdio", "http", "sse"]


@dataclass(frozen=True)
class Entry:
    """One server as a client's file describes it, under field names that are the same for every client.

    Values are as written, so variables are still in that client's syntax.
    """

    name: str
    command: str = ""
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str | None = None
    url: str = ""
    transport: Transport = "stdio"
    headers: Mapping[str, str] = field(default_factory=dict)
    enabled: bool = True
    # Every other field (timeouts, env_vars, envFile...), under the client's own names.
    extra: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_remote(self) -> bool:
        return self.transport != "stdio"

    @property
    def argv(self) -> tuple[str, ...]:
        return (self.command, *self.args)

    @property
    def texts(self) -> list[str]:
        return [*self.argv, *self.env.values(), self.cwd or "", self.url, *self.headers.values()]

    def with_texts(self, change: Callable[[str], str]) -> "Entry":
        return replace(
            self.with_argv([change(word) for word in self.argv]),
            env={name: change(text) for name, text in self.env.items()},
            cwd=self.cwd and change(self.cwd),
            url=change(self.url),
            headers={name: change(text) for name, text in self.headers.items()},
        )

    def with_argv(self, argv: Sequence[str]) -> "Entry":
        return replace(self, command=argv[0], args=tuple(argv[1:]))


@dataclass(frozen=True)
class ConfigFile:
    """A file that a client reads. `project` is None for the user's own file."""

    client: str
    path: Path
    project: Path | None = None
    # The keys of its table of servers, if that is a second one beside the usual.
    table: tuple[str, ...] = ()
    # The rest says how the client comes to read it, and is no part of its identity.
    # It is not the file into which a new server goes.
    is_extra: bool = field(default=False, compare=False)
    # The plugin or extension that it belongs to. Such a file is never edited.
    plugin: str = field(default="", compare=False)
    # The profile under which alone it applies.
    profile: str = field(default="", compare=False)
    # The client whose project file this is, if that is another. It is read and edited by that one's rules.
    owner: str = field(default="", compare=False)
    # The folder below `project` in which the client runs, if it finds this file by looking upwards.
    started_in: Path | None = field(default=None, compare=False)

    @property
    def folder(self) -> Path | None:
        return self.started_in or self.project

    @property
    def is_own(self) -> bool:
        """It is the user's, and holds in every project."""
        return not (self.project or self.plugin or self.profile)

    @property
    def as_owned(self) -> "ConfigFile":
        return replace(self, client=self.owner, owner="") if self.owner else self


@dataclass(frozen=True)
class Installed:
    """An entry, and the file that holds it."""

    file: ConfigFile
    entry: Entry
    # The entry exactly as parsed, in the client's own shape and with any wrong types.
    raw: Any = None
    # Disabled in a client that has no flag for it: out of the file and kept by us.
    parked: bool = False
    # Which of several programs that share the file it is judged for: a key of `Client.variants`.
    program: str = field(default="", compare=False, kw_only=True)
    # The file whose entry of this name the client uses instead.
    overridden_by: ConfigFile | None = field(default=None, compare=False)
    # For a client that merges the entries of one name: the other file whose switch decides, and what others add to env.
    switched_in: ConfigFile | None = field(default=None, compare=False)
    added_env: Mapping[str, str] = field(default_factory=dict, compare=False)
