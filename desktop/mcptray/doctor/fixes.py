"""Fixes as data. A rule only describes a change; `fixing` tries it, and the service applies it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from mcptray.common.fields import Field
from mcptray.documents.document import set_value
from mcptray.documents.encoding import decode
from mcptray.documents.syntax import Syntax
from mcptray.model import ConfigFile, Entry


def answer(key: str) -> str:
    """Stands, inside a string of a fix's entry, for the user's answer to the question with this key."""
    return f"\0{key}\0"


class Change:
    """What a fix does."""


@dataclass(frozen=True)
class PutEntry(Change):
    """Writes the entry over the one of that name: in `file`, or else in the file of the report."""

    entry: Entry
    file: ConfigFile | None = None


@dataclass(frozen=True)
class BridgeEntry(Change):
    """Replaces a remote entry by one that reaches it through our bridge. Its secrets are stored only when applied."""

    entry: Entry


@dataclass(frozen=True)
class RewriteFile(Change):
    """Changes a file's text, which need not parse. `rewrite` is given the bytes that are there when it is applied."""

    file: ConfigFile
    rewrite: Callable[[bytes], bytes]
    # The only entry that it edits, if it still applies after the others have been edited.
    entry: str | None = None


@dataclass(frozen=True)
class SetSetting(Change):
    """Sets a top-level key in the file of the report, which may bear on every entry in it."""

    key: str
    value: int

    def applied_to(self, syntax: Syntax, content: bytes) -> bytes:
        decoded = decode(content)
        return decoded.encode(set_value(decoded.text, syntax, (self.key,), self.value))


@dataclass(frozen=True)
class RenameEntry(Change):
    name: str


@dataclass(frozen=True)
class EnableEntry(Change):
    pass


@dataclass(frozen=True)
class RestoreEntries(Change):
    """Puts back entries that the client dropped from its file."""

    entries: tuple[Entry, ...]


@dataclass(frozen=True)
class RestoreFile(Change):
    """Gives a blank file all the content that it last had."""


@dataclass(frozen=True)
class StartAfresh(Change):
    """Makes a blank file a valid, empty one, and stops expecting what it held."""


@dataclass(frozen=True)
class RestartClient(Change):
    pass


@dataclass(frozen=True)
class StartServer(Change):
    """Starts a bundled server that the user stopped."""

    name: str


@dataclass(frozen=True)
class EndProcesses(Change):
    # Each id with its start time, since the system reuses ids.
    processes: tuple[tuple[int, float], ...]


@dataclass(frozen=True)
class ClearCache(Change):
    """Deletes one package's folder in a launcher's cache, and has the launcher download it again."""

    folder: Path


@dataclass(frozen=True)
class InstallPackages(Change):
    argv: tuple[str, ...]


@dataclass(frozen=True)
class OneOf(Change):
    """Whichever of these the answer to the fix's one question names."""

    changes: Mapping[str, RewriteFile]


@dataclass(frozen=True)
class Fix:
    # What it does, in the imperative: the text of its button.
    summary: str
    change: Change
    # Whether `--fix` may apply it unasked.
    automatic: bool = True
    questions: tuple[Field, ...] = ()
