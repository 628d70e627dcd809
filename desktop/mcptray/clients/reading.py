"""Reads a client's file."""

import functools
import itertools
import os
import stat
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mcptray.clients.table import client_by_id, servers_path
from mcptray.clients.traits import Client
from mcptray.common.atomic import open_to_read
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.documents import jsonc
from mcptray.documents.document import Decoded, decode, parse
from mcptray.documents.syntax import MAX_BYTES, DocumentError, LimitError, Syntax, position, value_at
from mcptray.model import ConfigFile, Entry, Installed


class BrokenFileError(McptrayError):
    """A client's file cannot be used, and is left as it is. `line` and `column` are 0 when there is no one place."""

    def __init__(self, title: str, remedy: str = "", line: int = 0, column: int = 0) -> None:
        super().__init__(title, remedy)
        self.line = line
        self.column = column


@dataclass(frozen=True)
class Listing:
    file: ConfigFile
    exists: bool
    servers: tuple[Installed, ...] = ()
    error: BrokenFileError | None = None
    # Why the client may not be able to read a file that we can.
    warnings: tuple[str, ...] = ()
    # A plugin's, whose servers only the client can start.
    is_sealed: bool = False


@dataclass(frozen=True)
class Snapshot:
    """A file's content at one moment, parsed. `data` is shared between readers: never change it."""

    file: ConfigFile
    # None if the file does not exist.
    content: bytes | None
    decoded: Decoded
    data: dict[str, Any]

    @property
    def client(self) -> Client:
        return client_by_id(self.file.client)

    @property
    def servers(self) -> dict[str, Any]:
        """Each entry's raw data, by name."""
        return self.client.dialect.entries_of(value_at(self.data, servers_path(self.file)) or {})

    @property
    def off_list(self) -> list[Any]:
        """The names that the file lists as switched off."""
        path = self.client.dialect.off_list
        names = value_at(self.data, path) if path else None
        return names if isinstance(names, list) else []

    def entry(self, name: str) -> Entry:
        entry = self.client.dialect.read(name, self.servers[name])
        return replace(entry, enabled=False) if name in self.off_list or self.is_off_in_client(name) else entry

    def is_off_in_client(self, name: str) -> bool:
        return value_at(self._off_file, (name.lower(), "enabled")) is False

    @functools.cached_property
    def _off_file(self) -> Any:
        name = self.client.dialect.off_file
        try:
            return name and parse(read_content(self.file.path.with_name(name)) or b"", "json")
        except McptrayError:
            return None

    def installed(self) -> list[Installed]:
        return [Installed(self.file, self.entry(name), raw) for name, raw in self.servers.items()]


def read_content(path: Path) -> bytes | None:
    """None if the file does not exist. Of one that is too large, only enough to tell that."""
    try:
        # Opening a pipe would wait for ever.
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise BrokenFileError(tr("{path} is not a file.", path=path), tr("Move it away, then try again."))
        with open_to_read(path) as opened:
            return opened.read(MAX_BYTES + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        title = tr("{path} cannot be read: {reason}", path=path, reason=error.strerror)
        raise BrokenFileError(title, tr("Check the permissions of the file and of its folder.")) from error


def is_blank(content: bytes | None) -> bool:
    """Whether a file exists and holds only white space, a byte order mark, or the zeros that a power cut leaves."""
    return content is not None and not content.strip(b" \t\r\n\0\xef\xbb\xbf\xfe\xff")


def snapshot_of(file: ConfigFile, content: bytes | None) -> Snapshot:
    """Raises BrokenFileError. Only a missing or blank file counts as empty."""
    client = client_by_id(file.client)
    try:
        decoded, data = _parsed(content or b"", client.syntax)
    except DocumentError as error:
        raise _broken(file, error) from error
    if not isinstance(data, dict):
        raise _broken(file, DocumentError(tr("its content is not an object in braces"), 1, 1))
    path = servers_path(file)
    for depth in range(1, len(path) + 1):
        if not isinstance(value_at(data, path[:depth]), dict | None):
            key = path[depth - 1]
            place = position(decoded.text, max(decoded.text.find(key), 0))
            raise _broken(file, DocumentError(tr("{key} must hold servers by name", key=key), *place))
    return Snapshot(file, content, decoded, data)


def snapshot_unless_broken(file: ConfigFile, content: bytes | None) -> Snapshot | None:
    try:
        return snapshot_of(file, content)
    except BrokenFileError:
        return None


def client_warnings(snapshot: Snapshot) -> list[str]:
    """What the client would choke on, though we can read it."""
    client, decoded = snapshot.client, snapshot.decoded
    faults = []
    if decoded.encoding != "utf-8":
        faults.append(tr("it is saved as {encoding}, not UTF-8", encoding=decoded.encoding.upper()))
    elif decoded.has_bom and client.tolerance.bom is False:
        faults.append(tr("it starts with a byte order mark (BOM)"))
    if client.tolerance.comments is False and (line := _leniencies(decoded.text)[0]):
        faults.append(tr("it has a comment on line {line}", line=line))
    if client.tolerance.trailing_commas is False and (line := _leniencies(decoded.text)[1]):
        faults.append(tr("it has a trailing comma on line {line}", line=line))
    if client.tolerance.invalid_entry is False:
        wrong_types = (
            tr("the {field} of {name} has the wrong type", field=wrong[0], name=name)
            for name, raw in snapshot.servers.items()
            if (wrong := client.dialect.wrong_fields(raw))
        )
        faults += itertools.islice(wrong_types, 3)
    if not faults:
        return []
    return [
        tr(
            "{client} cannot read {path}, so none of its servers will work: {reason}. "
            "Run `mcptray doctor --client {id} --fix`, or Diagnose in the window, to repair it.",
            client=client.title,
            path=snapshot.file.path,
            reason="; ".join(faults),
            id=client.id,
        )
    ]


@functools.lru_cache(maxsize=1)
def _leniencies(text: str) -> tuple[int, int]:
    """The lines of the first comment and of the first trailing comma. 0 where there is none."""
    firsts: dict[str, int] = {}
    for start, _ in jsonc.extras(text):
        firsts.setdefault(text[start], start)
        if len(firsts) == 2:
            break
    comment, comma = (position(text, firsts[mark])[0] if mark in firsts else 0 for mark in "/,")
    return comment, comma


# One change reads the same content several times: to plan, to check the result and to apply it.
@functools.lru_cache(maxsize=2)
def _parsed(content: bytes, syntax: Syntax) -> tuple[Decoded, Any]:
    decoded = decode(content)
    return decoded, parse(decoded.text, syntax)


def _broken(file: ConfigFile, error: DocumentError) -> BrokenFileError:
    title = tr("{path} cannot be read: {reason}", path=file.path, reason=error.title)
    if isinstance(error, LimitError):
        return BrokenFileError(title, tr("The file was left as it is. Check that it is the right one."))
    remedy = tr(
        "The file was left as it is. Run `mcptray doctor --client {id}`, or Diagnose in the window, to repair it.",
        id=file.client,
    )
    return BrokenFileError(title, remedy, error.line, error.column)
