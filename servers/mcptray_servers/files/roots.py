"""The allowed folders, and the only ways in which a path from a model reaches the disk."""

import contextlib
import os
import re
import stat
import sys
import unicodedata
from collections.abc import Sequence
from pathlib import PurePath
from typing import BinaryIO
from urllib.parse import quote_from_bytes
from urllib.request import url2pathname

from mcp.server.mcpserver.exceptions import ToolError

from mcptray_servers.files.protection import Protection

LONGEST_PATH = 4096
# Should the file turn into a FIFO or a link after we looked at it, opening neither waits nor follows.
CAUTIOUS = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0)
_DATALESS_ON_MACOS = 0x40000000
# The attributes OFFLINE, RECALL_ON_OPEN and RECALL_ON_DATA_ACCESS.
_DATALESS_ON_WINDOWS = 0x1000 | 0x40000 | 0x400000


def shown(path: str) -> str:
    """A path as the model sees it, and may send it back: a byte that is not text is written as %XX."""
    return re.sub("[\ud800-\udfff]", lambda match: quote_from_bytes(os.fsencode(match[0])), path)


def comparable(name: str) -> str:
    """The same for names that look the same. macOS puts a narrow space before AM and PM in a screenshot's name."""
    return name if name.isascii() else re.sub("[\xa0\u202f]", " ", unicodedata.normalize("NFC", shown(name)))


class Roots:
    def __init__(self, folders: Sequence[str], protection: Protection) -> None:
        self.protection = protection
        self.folders = list(dict.fromkeys(map(os.path.realpath, folders)))
        self._drives = {PurePath(folder).drive.lower() for folder in (*folders, *self.folders)}

    def __str__(self) -> str:
        return ", ".join(map(shown, self.folders))

    def root_of(self, real_path: str) -> str | None:
        """The outermost allowed folder that holds a path with no links in it."""
        parts = _parts(real_path)
        holders = [root for root in self.folders if parts[: len(_parts(root))] == _parts(root)]
        return min(holders, key=len, default=None)

    def resolve(self, typed: str) -> str:
        """The real path, which need not exist. A relative path starts at the first folder that has it."""
        if typed.startswith("file:///"):
            typed = url2pathname(typed.removeprefix("file://"))
        if "\0" in typed or len(typed) > LONGEST_PATH:
            raise ToolError(f"That is not a path. Give one of at most {LONGEST_PATH} characters, inside {self}.")
        if typed == "~" or typed.startswith(("~/", f"~{os.sep}")):
            typed = os.path.expanduser(typed)
        drive = PurePath(typed).drive.lower()
        # Merely looking at \\host\share would make Windows sign in to that host.
        if not drive.startswith("\\\\") or drive in self._drives:
            paths = [_as_on_disk(path) for path in dict.fromkeys(os.path.join(root, typed) for root in self.folders)]
            path = next(filter(os.path.lexists, paths), paths[0])
            if real := self._inside(path):
                self.protection.check(path, real, typed)
                return real
        raise ToolError(f"{typed!r} is outside the allowed folders, or is a link that leads out. Stay inside {self}.")

    def follow(self, path: str) -> str | None:
        """Where `path` really is, if that is inside and is not mcptray's own data."""
        real = self._inside(path)
        return None if real is None or self.protection.is_own_data(real) else real

    def _inside(self, path: str) -> str | None:
        real = os.path.realpath(path)
        inside = real if self.root_of(real) else self._in_roots_case(real)
        # At a loop of links realpath gives up, and leaves the links in the rest of the path unresolved.
        return inside if inside and os.path.realpath(inside) == inside else None

    def _in_roots_case(self, real: str) -> str | None:
        """macOS leaves a path in the letter case that it was given. Whether that matters is for the disk to say."""
        names = PurePath(real).parts
        for root in self.folders:
            depth = len(PurePath(root).parts)
            start = os.path.join(*names[:depth])
            with contextlib.suppress(OSError):
                if comparable(start).casefold() == comparable(root).casefold() and os.path.samefile(start, root):
                    return os.path.join(root, *names[depth:])
        return None

    def file_to_write(self, typed: str) -> str:
        if typed.endswith(("/", os.sep)):
            raise ToolError(f"{typed[:300]!r} names a folder. Give a file in it: missing folders are made on the way.")
        self.protection.check_writable(real := self.resolve(typed), typed)
        return real

    def folder(self, typed: str) -> str:
        path = self.resolve(typed)
        if os.path.isdir(path):
            return path
        if os.path.exists(path):
            raise ToolError(f"{shown(path)!r} is not a folder. Give the folder that holds it, or use read_file.")
        raise ToolError(f"There is no folder {shown(path)!r}. Look for it with list_directory or find_files.")


def require_regular(path: str) -> os.stat_result:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        raise ToolError(f"There is no file {shown(path)!r}. Look for it with list_directory or find_files.") from None
    if stat.S_ISDIR(status.st_mode):
        raise ToolError(f"{shown(path)!r} is a folder. Use list_directory to see the files in it.")
    if not stat.S_ISREG(status.st_mode):
        raise ToolError(f"{shown(path)!r} is a pipe, socket or device, not a regular file. Choose a regular file.")
    return status


def is_only_in_cloud(path: str) -> bool:
    """Whether reading the file would have iCloud, OneDrive or their like download it."""
    status = os.lstat(path)
    flags, attributes = getattr(status, "st_flags", 0), getattr(status, "st_file_attributes", 0)
    return bool(flags & _DATALESS_ON_MACOS or attributes & _DATALESS_ON_WINDOWS)


def open_regular(path: str) -> BinaryIO:
    """Opens a path that `Roots` has resolved, if it is still a regular file and still has no link in it."""
    require_regular(path)
    file = open(path, "rb", opener=lambda name, flags: os.open(name, flags | CAUTIOUS))  # noqa: SIM115
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode) or os.path.realpath(path) != path:
        file.close()
        raise ToolError(f"{shown(path)!r} was replaced while it was being opened. Try again.")
    return file


def _parts(path: str) -> list[str]:
    # macOS takes a name in either Unicode form. Elsewhere those are two different folders.
    same = unicodedata.normalize("NFC", path) if sys.platform == "darwin" else os.path.normcase(path)
    return same.rstrip(os.sep).split(os.sep)


def _as_on_disk(path: str) -> str:
    """`path`, with each name that does not exist replaced by one that looks the same."""
    if (path.isascii() and "%" not in path and " " not in path) or os.path.lexists(path):
        return path
    found, *names = PurePath(path).parts
    for name in names:
        if not os.path.lexists(os.path.join(found, name)):
            with contextlib.suppress(OSError):
                name = min(
                    (other for other in os.listdir(found) if comparable(other) == comparable(name)), default=name
                )
        found = os.path.join(found, name)
    return found
