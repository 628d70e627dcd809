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


@dataclass(frozen=True)
class Installed:
    """An entry, and the file that holds it."""

    file: ConfigFile
    entry: Entry
    # The entry exactly as parsed, in the client's own shape and with any wrong types.
    raw: Any = None
    # Disabled in a client that has no flag for it: out of the file and kept by us.
    parked: bool = False
