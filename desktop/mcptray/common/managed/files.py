"""Small JSON files for one server. A relay must serve its client without them, so it reads a bad one as empty."""

from __future__ import annotations

import contextlib
import json
import os
from _blake2 import blake2b  # `hashlib` would load OpenSSL, which is a quarter of the relay's memory.

from mcptray.common.endpoint import file_name_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

    from mcptray.common.atomic import StrPath

FORMAT_VERSION = 1


def digest(value: object) -> str:
    return blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=16).hexdigest()


def stem_for(name: str) -> str:
    """A file name for a server. The digest keeps `Notes` and `notes` apart where file names ignore case."""
    return f"{file_name_for(name)[:60].replace('.', '_')}-{digest(name)[:8]}"


def stamp(path: StrPath) -> tuple[int, ...] | None:
    """Changes when the file does. None if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def read(path: StrPath) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError, RecursionError), _opened(path) as file:
        if isinstance(fields := json.load(file), dict) and fields.get("version") == FORMAT_VERSION:
            return fields
    return {}


def _opened(path: StrPath) -> BinaryIO:
    try:
        return open(path, "rb")
    except PermissionError:  # On Windows, it is being replaced. Read as empty, it would show hidden tools again.
        from mcptray.common.atomic import open_to_read

        return open_to_read(path)


def write(path: StrPath, fields: dict[str, Any]) -> None:
    """Raises OSError."""
    from mcptray.common.atomic import make_private_folder, write_atomically

    make_private_folder(os.path.dirname(path))
    write_atomically(path, json.dumps({"version": FORMAT_VERSION, **fields}).encode(), private=True)


def newest_first(folder: StrPath) -> list[str]:
    try:
        paths = [entry.path for entry in os.scandir(folder) if entry.name.endswith(".json")]
    except OSError:
        return []
    return sorted(paths, key=lambda path: (stamp(path) or (0, 0))[1], reverse=True)


def keep_newest(folder: StrPath, count: int) -> None:
    for path in newest_first(folder)[count:]:
        with contextlib.suppress(OSError):
            os.unlink(path)


class Folder:
    """A folder of these files, for a reader that comes back often."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._known: dict[str, tuple[object, dict[str, Any]]] = {}

    def read(self) -> dict[str, dict[str, Any]]:
        """Each file's fields, by path. They are the same object for as long as the file is unchanged."""
        try:
            paths = [entry.path for entry in os.scandir(self.path) if entry.name.endswith(".json")]
        except OSError:
            paths = []
        earlier, self._known = self._known, {}
        for path in paths:
            now, known = stamp(path), earlier.get(path)
            self._known[path] = known if known and known[0] == now and known[1] else (now, read(path))
        return {path: fields for path, (_, fields) in self._known.items()}


class Record:
    """A file's fields as attributes. A subclass gives each its default, which stands in for one of another type.

    Not a dataclass, since importing `dataclasses` would double the relay's start-up time.
    """

    def __init__(self, **fields: Any) -> None:
        for key in type(self).__annotations__:
            default, value = getattr(self, key), fields.get(key)
            fits = type(value) is type(default) or (type(default), type(value)) == (float, int)
            setattr(self, key, value if fits else json.loads(json.dumps(default)))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)
