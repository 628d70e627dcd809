"""Fixes as data. A rule only describes a change; `fixing` tries it, and the service applies it."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcptray.clients.table import client_by_id
from mcptray.common.errors import ConflictError
from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.documents.document import Decoded, decode, parse, rename_key, set_value
from mcptray.documents.repairing.moves import moved, with_comments_of
from mcptray.documents.syntax import DocumentError, KeyPath, Syntax, value_at
from mcptray.model import ConfigFile, Entry


def answer(key: str) -> str:
    """Stands, inside a string of a fix's entry, for the user's answer to the question with this key."""
    return f"\0{key}\0"


class FixChange:
    """What a fix does."""


@dataclass(frozen=True)
class PutEntry(FixChange):
    """Writes the entry over the one of that name: in `file`, or else in the file of the report."""

    entry: Entry
    file: ConfigFile | None = None


@dataclass(frozen=True)
class BridgeEntry(FixChange):
    """Replaces a remote entry by one that reaches it through our bridge. Its secrets are stored only when applied."""

    entry: Entry


@dataclass(frozen=True)
class ValueEdit:
    """Replaces or moves one value of a file. It applies for as long as that value is still `expected`."""

    path: KeyPath
    expected: Any = field(repr=False)
    value: Any = field(default=None, repr=False)
    # Pairs of keys inside the value that are only renamed, so that their text and comments stay.
    renames: tuple[tuple[str, str], ...] = ()
    # If set, the value goes there as it is, once `removals` have made room.
    new_path: KeyPath = ()
    removals: tuple[KeyPath, ...] = ()

    def applied_to(self, text: str, syntax: Syntax) -> str:
        if self.new_path:
            return moved(text, syntax, {self.path: self.new_path}, self.removals)
        renamed = text
        for old, new in self.renames:
            renamed = rename_key(renamed, syntax, (*self.path, old), new)
        return with_comments_of(text, set_value(renamed, syntax, self.path, self.value), syntax)


@dataclass(frozen=True)
class RewriteFile(FixChange):
    """Turns the bytes `before`, which need not parse, into `repaired` with `edit` made in it."""

    file: ConfigFile
    before: bytes | None = field(default=None, repr=False)
    repaired: Decoded = field(default=Decoded(""), repr=False)
    edit: ValueEdit | None = None
    # The only entry that it edits, if it still applies after the others have been edited.
    entry: str | None = None

    def rewrite(self, content: bytes) -> bytes:
        """Given the bytes that are there now. Raises ConflictError if the change no longer fits them."""
        syntax, repaired = client_by_id(self.file.client).syntax, self.repaired
        if not self.edit:
            if content in (self.before, after := repaired.encode(repaired.text)):
                return after
        elif content == self.before:
            return repaired.encode(self.edit.applied_to(repaired.text, syntax))
        else:
            with contextlib.suppress(DocumentError):
                now = decode(content)
                if value_at(parse(now.text, syntax), self.edit.path) == self.edit.expected:
                    return now.encode(self.edit.applied_to(now.text, syntax))
        raise ConflictError(tr("{path} has changed since it was checked.", path=self.file.path), tr("Diagnose again."))


@dataclass(frozen=True)
class SetSetting(FixChange):
    """Sets a top-level key in the file of the report, which may bear on every entry in it."""

    key: str
    value: int

    def applied_to(self, syntax: Syntax, content: bytes) -> bytes:
        decoded = decode(content)
        return decoded.encode(set_value(decoded.text, syntax, (self.key,), self.value))


@dataclass(frozen=True)
class RenameEntry(FixChange):
    name: str


@dataclass(frozen=True)
class ManageEntry(FixChange):
    """Does what `mcptray manage` does, with its check."""


@dataclass(frozen=True)
class LockAsReleased(FixChange):
    """Installs the package with the dependencies of its release day and, if that lists tools, manages the entry."""


@dataclass(frozen=True)
class ReinstallLocked(FixChange):
    pass


@dataclass(frozen=True)
class EnableEntry(FixChange):
    pass


@dataclass(frozen=True)
class RemoveEntry(FixChange):
    name: str


@dataclass(frozen=True)
class RestoreEntries(FixChange):
    """Puts back entries that the client dropped from its file."""

    entries: tuple[Entry, ...]


@dataclass(frozen=True)
class RestoreFile(FixChange):
    """Gives a blank file all the content that it last had."""


@dataclass(frozen=True)
class StartAfresh(FixChange):
    """Makes a blank file a valid, empty one, and stops expecting what it held."""


@dataclass(frozen=True)
class RestartClient(FixChange):
    pass


@dataclass(frozen=True)
class StartServer(FixChange):
    """Starts a bundled server that the user stopped."""

    name: str


@dataclass(frozen=True)
class EndProcesses(FixChange):
    # Each id with its start time, since the system reuses ids.
    processes: tuple[tuple[int, float], ...]


@dataclass(frozen=True)
class ClearCache(FixChange):
    """Deletes one package's folder in a launcher's cache, and has the launcher download it again."""

    folder: Path


@dataclass(frozen=True)
class InstallPackages(FixChange):
    argv: tuple[str, ...]


@dataclass(frozen=True)
class OneOf(FixChange):
    """Whichever of these the answer to the fix's one question names."""

    changes: Mapping[str, RewriteFile]


@dataclass(frozen=True)
class Fix:
    # What it does, in the imperative: the text of its button.
    summary: str
    change: FixChange
    # Whether `--fix` may apply it unasked.
    automatic: bool = True
    questions: tuple[Field, ...] = ()
