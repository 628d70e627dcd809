"""What each client's file held when we last saw it, kept in `seen/`, to notice what left it without our doing.

Some clients save in place, so a file that is about to be edited may also be blank or half written for a moment.
"""

import contextlib
import json
import os
import sys
import time
import zlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from mcptray.clients.layers import require_editable
from mcptray.clients.parking import file_key
from mcptray.clients.reading import (
    BrokenFileError,
    Listing,
    is_blank,
    read_content,
    snapshot_of,
    snapshot_unless_broken,
)
from mcptray.clients.table import client_by_id, is_shared, servers_path
from mcptray.common import stored
from mcptray.common.atomic import make_private_folder, write_atomically
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.documents.document import set_value
from mcptray.model import ConfigFile
from mcptray.system.host import Host

FORMAT_VERSION = 1

WAIT_SECONDS = 2.0
# Looking through every process is slow, so a file that has been still for this long is taken as saved.
_STILL_SECONDS = 60


@dataclass(frozen=True)
class Vanished:
    file: ConfigFile
    # Each entry's raw data as it was last seen, by name.
    entries: Mapping[str, Any] = field(repr=False)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.entries)


@dataclass(frozen=True)
class LastSeen:
    """A whole file, as it was when it last had content."""

    content: bytes = field(repr=False)
    # Its servers.
    names: tuple[str, ...]


class _Stored(TypedDict):
    path: NotRequired[str]
    entries: NotRequired[dict[str, Any]]


class SeenEntries:
    """A second copy only: one that is damaged or from a later release is left alone, and all goes on without it."""

    def __init__(self, host: Host) -> None:
        self._folder = host.data_dir / "seen"

    def observe(
        self,
        file: ConfigFile,
        present: Mapping[str, Any],
        forget: Collection[str] = (),
        *,
        remember: bool = True,
        on_fault: Callable[[str], None] = lambda _: None,
    ) -> dict[str, Any]:
        """Remembers the entries that are present, and returns those that were there before and are not now."""
        try:
            seen = self._load(file)
        except stored.StoredFileError as error:
            on_fault(str(error))
            return {}
        if seen == present:
            return {}
        gone = {name: raw for name, raw in seen.items() if name not in present and name not in forget}
        if gone:
            # The same data under a new name is an entry that the user renamed.
            added = {_as_json(raw) for name, raw in present.items() if name not in seen}
            gone = {name: raw for name, raw in gone.items() if _as_json(raw) not in added}
        if remember and (remembered := {**present, **gone}) != seen:
            self._save(file, remembered)
        return gone

    def vanished(
        self, listing: Listing, remember: bool = True, on_fault: Callable[[str], None] = lambda _: None
    ) -> dict[str, Any]:
        if listing.error or listing.file.plugin or listing.file.owner:
            return {}
        present = {server.entry.name: server.raw for server in listing.servers if not server.parked}
        parked = [server.entry.name for server in listing.servers if server.parked]
        return self.observe(listing.file, present, forget=parked, remember=remember, on_fault=on_fault)

    def dismiss(self, listing: Listing, names: Collection[str]) -> None:
        """Forgets the named entries that vanished, or all. With the last of them, a blank file is accepted as it is."""
        file, gone = listing.file, self.vanished(listing).keys()
        dismissed = gone & (names or gone)
        if gone and dismissed == gone and is_blank(read_content(file.path)):
            self.set_aside(file)
        self._save(file, {name: raw for name, raw in self._load(file).items() if name not in dismissed})

    def last_seen(self, file: ConfigFile) -> LastSeen | None:
        """None if the file was never seen with content, or was emptied on purpose."""
        with contextlib.suppress(BrokenFileError):
            if (content := read_content(self._copy(file))) is not None:
                return None if is_blank(content) else LastSeen(content, tuple(snapshot_of(file, content).servers))
        # With no usable copy, as after an upgrade, the entries are all that is known.
        with contextlib.suppress(stored.StoredFileError):
            whole = file if is_shared(file) else replace(file, project=None)
            if entries := self._load(whole):
                text = set_value("", client_by_id(file.client).syntax, servers_path(whole), entries)
                return LastSeen(text.encode(errors="backslashreplace"), tuple(entries))
        return None

    def copy_file(self, file: ConfigFile) -> None:
        """Keeps the file as it is now, unless it is missing, blank or broken."""
        if file.plugin or file.owner:
            return
        with contextlib.suppress(BrokenFileError):
            content = read_content(file.path)
            if content and content != read_content(self._copy(file)) and not is_damaged(file, content):
                self._write(self._copy(file), content)

    def set_aside(self, file: ConfigFile) -> None:
        """The file was emptied on purpose, so it is no longer expected to have content."""
        if last := self.last_seen(file):
            self._write(self.aside_path(file), last.content)
            self._write(self._copy(file), b"")

    def aside_path(self, file: ConfigFile) -> Path:
        return self._copy(file).with_suffix(".emptied")

    def _copy(self, file: ConfigFile) -> Path:
        """By path alone, since the sections of one file share it."""
        return self._folder / f"{file.client}-{zlib.crc32(os.fsencode(file.path)):08x}.copy"

    def _path(self, file: ConfigFile) -> Path:
        key = f"{file_key(file)}:{file.path}".encode(errors="backslashreplace")
        return self._folder / f"{file.client}-{zlib.crc32(key):08x}.json"

    def _load(self, file: ConfigFile) -> dict[str, Any]:
        entries: dict[str, Any] = stored.load(self._path(file), FORMAT_VERSION, _Stored).get("entries", {})
        return entries

    def _save(self, file: ConfigFile, entries: Mapping[str, Any]) -> None:
        # Not by `stored.save`, whose indenting takes seconds for a very large file.
        text = _as_json({"version": FORMAT_VERSION, "path": str(file.path), "entries": entries})
        self._write(self._path(file), text.encode())

    def _write(self, path: Path, content: bytes) -> None:
        with contextlib.suppress(OSError):
            make_private_folder(self._folder)
            write_atomically(path, content, private=True)


def _as_json(data: Any) -> str:
    """TOML's dates become text."""
    return json.dumps(data, default=str, check_circular=False)


def settled_content(seen: SeenEntries, file: ConfigFile, *, repairing: bool = False) -> bytes | None:
    """The content once no save is under way. Refuses a file that had content when last seen and stays blank.

    When `repairing`, a blank or broken file is expected, and only a program that is still writing it is waited for.
    """
    require_editable(file)
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        content = read_content(file.path)
        damaged = is_damaged(file, content)
        # JSON that parses is whole, but TOML can be cut at any line.
        if content is None or not (damaged or client_by_id(file.client).syntax == "toml"):
            return content
        was_whole = damaged and not repairing and seen.last_seen(file) is not None
        is_saving = not was_whole and (_is_being_written(file) or read_content(file.path) != content)
        if not (was_whole or is_saving):
            return content
        if time.monotonic() > deadline:
            break
        time.sleep(0.05)
    if is_saving:
        raise busy_error(file)
    if not is_blank(content):
        return content  # Parsing it names the line and the column.
    raise BrokenFileError(
        tr("{path} is blank, but it had content when mcptray last read it.", path=file.path),
        tr(
            "Nothing was changed. If {client} is saving it, try again. Otherwise run "
            "`mcptray doctor --client {id} --fix`, or Diagnose in the window, to restore it or to start afresh.",
            client=client_by_id(file.client).title,
            id=file.client,
        ),
    )


def busy_error(file: ConfigFile) -> McptrayError:
    return McptrayError(
        tr("Another program keeps changing {path}.", path=file.path),
        tr("Nothing was changed. Close that client, then try again."),
    )


def is_damaged(file: ConfigFile, content: bytes | None) -> bool:
    """Whether the content is blank or does not parse."""
    return is_blank(content) or not snapshot_unless_broken(file, content)


def _is_being_written(file: ConfigFile) -> bool:
    """Whether a process has the file open to write. Windows needs no look: it refuses to replace an open file."""
    target = os.path.realpath(file.path)
    with contextlib.suppress(OSError):
        if sys.platform != "win32" and time.time() - os.stat(target).st_mtime < _STILL_SECONDS:
            from mcptray.common.running import UNREADABLE, all_processes

            for process in all_processes():
                with contextlib.suppress(*UNREADABLE):
                    # Only Linux gives the mode.
                    if any(it.path == target and getattr(it, "mode", "w") != "r" for it in process.open_files()):
                        return True
    return False
