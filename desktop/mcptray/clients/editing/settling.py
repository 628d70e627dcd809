"""Reads a file that is about to be edited. Some clients save in place, so it may be blank or half written just now."""

import contextlib
import os
import sys
import time

from mcptray.clients.editing.seen import SeenEntries
from mcptray.clients.reading import BrokenFileError, is_blank, read_content, snapshot_of
from mcptray.clients.table import client_by_id
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.model import ConfigFile

WAIT_SECONDS = 2.0
# Looking through every process is slow, so a file that has been still for this long is taken as saved.
_STILL_SECONDS = 60


def settled_content(seen: SeenEntries, file: ConfigFile, *, repairing: bool = False) -> bytes | None:
    """The content once no save is under way. Refuses a file that had content when last seen and stays blank.

    When `repairing`, a blank or broken file is expected, and only a program that is still writing it is waited for.
    """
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
    try:
        snapshot_of(file, content)
    except BrokenFileError:
        return True
    return is_blank(content)


def _is_being_written(file: ConfigFile) -> bool:
    """Whether a process has the file open to write. Windows needs no look: it refuses to replace an open file."""
    target = os.path.realpath(file.path)
    with contextlib.suppress(OSError):
        if sys.platform != "win32" and time.time() - os.stat(target).st_mtime < _STILL_SECONDS:
            import psutil

            # Only Linux gives the mode. The files of another user's process come as None.
            opened = (it for process in psutil.process_iter(["open_files"]) for it in process.info["open_files"] or ())
            return any(it.path == target and getattr(it, "mode", "w") != "r" for it in opened)
    return False
