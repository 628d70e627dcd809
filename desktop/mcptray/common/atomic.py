"""Writes that leave the old file or the new one, whenever they are interrupted."""

from __future__ import annotations

import atexit
import contextlib
import os
import re
import stat
import sys
import time
from collections.abc import Callable, Iterator

TYPE_CHECKING = False  # Importing `typing` would add to the memory of every relay.
if TYPE_CHECKING:
    from typing import BinaryIO, TypeVar

    T = TypeVar("T")

StrPath = str | os.PathLike[str]

# Windows keeps a user's folders private by itself. There, 0o700 from an elevated terminal would lock the user out.
_PRIVATE_FOLDER = 0o777 if sys.platform == "win32" else 0o700
_JUNCTION = 0xA0000003
_PAUSE_SECONDS = 0.05
_TEMPORARY_NAME = re.compile(r"\.mcptray-[0-9a-f]{12}\.tmp")
# A temporary file that nobody has written for this long has lost its process.
_LEFTOVER_SECONDS = 30
_unfinished: set[str] = set()


def when_free(action: Callable[[], T], attempts: int = 40) -> T:
    """Windows refuses to rename or delete a file that any program has open, even a reader or a virus scanner."""
    for _ in range(attempts - 1 if sys.platform == "win32" else 0):
        with contextlib.suppress(PermissionError):
            return action()
        time.sleep(_PAUSE_SECONDS)
    return action()


def open_to_read(path: StrPath) -> BinaryIO:
    """On Windows a file cannot be opened for the moment in which it is being replaced."""
    return when_free(lambda: open(path, "rb"), attempts=10)


def make_private_folder(path: StrPath) -> None:
    """Creates a folder, and any missing parents, that only this user can enter."""
    path = os.path.abspath(path)
    if not os.path.isdir(path):
        if (parent := os.path.dirname(path)) != path:
            make_private_folder(parent)
        os.makedirs(path, mode=_PRIVATE_FOLDER, exist_ok=True)


@contextlib.contextmanager
def scratch_folder(parent: StrPath) -> Iterator[str]:
    """For what is then moved into `parent`. On Windows it would take along the rights of a folder of `tempfile`'s."""
    make_private_folder(folder := os.path.join(parent, f".unfinished-{os.urandom(4).hex()}"))
    try:
        yield folder
    finally:
        with contextlib.suppress(OSError):
            remove_folder(folder)


def remove_folder(path: StrPath) -> None:
    """With all that is in it. Windows balks at a long path, at a read-only file, and at one that is open."""
    import shutil

    if sys.platform != "win32":
        return shutil.rmtree(path)
    whole = os.path.abspath(path)
    whole = whole if whole.startswith("\\\\") else "\\\\?\\" + whole

    def insist(remove: Callable[[str], object], name: str, _: object) -> None:
        if remove not in (os.unlink, os.rmdir):
            raise
        os.chmod(name, stat.S_IWRITE)
        when_free(lambda: remove(name))

    return shutil.rmtree(whole, onerror=insist)


def is_link(path: StrPath) -> bool:
    """A junction is one too, though Python calls it a folder and walks into it."""
    with contextlib.suppress(OSError):
        status = os.lstat(path)
        return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION
    return False


@contextlib.contextmanager
def replacing(
    path: StrPath, *, private: bool = False, restrict: bool = False, last_look: Callable[[], None] = lambda: None
) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends without an error.

    A symbolic link stays a link, and an existing file keeps its mode and owner. `private` keeps a new file to its
    owner, and `restrict` an existing one too. `last_look` runs just before each try at the rename, and calls it off by
    raising.
    """
    target = os.path.realpath(path)
    try:
        old = os.stat(target)
    except FileNotFoundError:
        old = None
    folder = os.path.dirname(target)
    remove_leftovers(folder)
    temporary = os.path.join(folder, f".mcptray-{os.urandom(6).hex()}.tmp")
    mode = 0o600 if private or restrict or old else 0o666
    unnamed = _open_unnamed(folder, mode)

    def rename() -> None:
        last_look()
        if unnamed is not None:
            # With a descriptor for a folder, which is ignored, Python calls linkat, and only that follows the link.
            os.link(f"/proc/self/fd/{unnamed}", temporary, src_dir_fd=unnamed)
        os.replace(temporary, target)

    def create(name: str, flags: int) -> int:
        return os.open(name, flags, mode) if unnamed is None else os.dup(unnamed)

    _unfinished.add(temporary)
    try:
        with open(temporary, "xb", opener=create) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if sys.platform != "win32" and old:
                with contextlib.suppress(PermissionError):
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode) & (0o700 if restrict else 0o7777))
        when_free(rename)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise
    finally:
        _unfinished.discard(temporary)
        if unnamed is not None:
            os.close(unnamed)


def write_atomically(path: StrPath, data: bytes, *, private: bool = False, restrict: bool = False) -> None:
    with replacing(path, private=private, restrict=restrict) as file:
        file.write(data)


def _open_unnamed(folder: str, mode: int) -> int | None:
    """A file with no name yet, of which even SIGKILL leaves nothing. Most of Linux's file systems have them."""
    if sys.platform == "linux" and os.path.isdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


@atexit.register
def remove_unfinished() -> None:
    """For a process that ends while another of its threads is writing."""
    for temporary in list(_unfinished):
        with contextlib.suppress(OSError):
            os.unlink(temporary)


def remove_leftovers(folder: StrPath) -> None:
    """Removes the copies that killed processes left. In a project, one could be committed with its secrets."""
    with contextlib.suppress(OSError):
        for name in filter(_TEMPORARY_NAME.fullmatch, os.listdir(folder)):
            with contextlib.suppress(OSError):
                if time.time() - os.lstat(leftover := os.path.join(folder, name)).st_mtime > _LEFTOVER_SECONDS:
                    os.unlink(leftover)
