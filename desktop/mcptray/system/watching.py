"""Tells when the content of some files changes, including files and folders that do not exist yet."""

import contextlib
import os
import threading
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from mcptray.common.stored import StoredFileError
from mcptray.system.host import Host

# An editor saves in several steps.
_SETTLE_SECONDS = 0.15
# Network drives send no events, and the system may refuse another watch.
_POLL_SECONDS = 5.0
_POLL_SECONDS_WITHOUT_EVENTS = 1.5
_LARGEST_COMPARED = 64 * 1024 * 1024

# Its size comes first.
_Stat = tuple[int, ...]


class FileWatcher(FileSystemEventHandler):
    """Watches the files' folders, since editors save by replacing the file. `paths` is asked again after each event."""

    def __init__(self, host: Host, paths: Callable[[], Sequence[Path]], on_change: Callable[[], None]) -> None:
        # macOS can only watch a folder with all that is below it, and one of these folders is the user's home.
        self._uses_events = host.os != "macos"
        self._paths = paths
        self._on_change = on_change
        self._observer = Observer()
        self._watches: dict[Path, ObservedWatch] = {}
        # A folder that is deleted and made again needs a new watch. Its inode does not tell, as it is often reused.
        self._folder_went = threading.Event()
        self._relevant: set[Path] = set()
        self._stats: dict[Path, _Stat | None] = {}
        self._contents: dict[Path, object] = {}
        self._stirred = threading.Event()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="file-watcher", daemon=True)

    def start(self) -> None:
        self._observer.start()
        self._look()
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._stirred.set()
        if threading.current_thread() is not self._thread:
            self._thread.join()
        self._observer.stop()
        self._observer.join()

    def on_any_event(self, event: FileSystemEvent) -> None:
        # Our own reading opens and closes files, and a folder is "modified" by anything in it.
        if event.event_type in ("created", "deleted", "moved") or (
            event.event_type == "modified" and not event.is_directory
        ):
            paths = {Path(os.fsdecode(path)) for path in (event.src_path, event.dest_path) if path}
            if paths & self._relevant:
                if event.is_directory and event.event_type != "created":
                    self._folder_went.set()
                self._stirred.set()

    def _run(self) -> None:
        while True:
            self._stirred.wait(_POLL_SECONDS if self._uses_events else _POLL_SECONDS_WITHOUT_EVENTS)
            if self._stopped.wait(_SETTLE_SECONDS):
                return
            if self._stirred.is_set() or self._differs():
                self._stirred.clear()
                if self._look():
                    self._on_change()

    def _wanted(self) -> set[Path]:
        try:
            return set(self._paths())
        except StoredFileError:
            return set(self._contents)

    def _differs(self) -> bool:
        """Cheaper than `_look`, which also follows links and places the watches."""
        return {path: _stat(path) for path in self._wanted()} != self._stats

    def _look(self) -> bool:
        paths = self._wanted()
        # A linked file is edited where the link leads.
        places = {place for path in paths for place in (path, Path(os.path.realpath(path)))}
        self._relevant = {relevant for place in places for relevant in (place, *place.parents)}
        if self._uses_events:
            self._watch_folders(places)
        stats = {path: _stat(path) for path in paths}
        before, self._contents = self._contents, {path: self._fingerprint(path, stats[path]) for path in paths}
        # A file that could not be read is tried again.
        self._stats = {path: stat for path, stat in stats.items() if not stat or self._contents[path] is not None}
        return self._contents != before

    def _watch_folders(self, places: set[Path]) -> None:
        wanted = _nearest_folders(places)
        stale = set(self._watches) if self._folder_went.is_set() else self._watches.keys() - wanted
        self._folder_went.clear()
        for folder in stale:
            with contextlib.suppress(KeyError, OSError):
                self._observer.unschedule(self._watches.pop(folder))
        for folder in wanted - self._watches.keys():
            with contextlib.suppress(OSError):
                self._watches[folder] = self._observer.schedule(self, str(folder))
        if _nearest_folders(places) != wanted:
            self._stirred.set()  # A folder came or went before its parent was watched.

    def _fingerprint(self, path: Path, stat: _Stat | None) -> object:
        if stat is None:
            return None
        if self._stats.get(path) == stat:
            return self._contents[path]
        try:
            return zlib.crc32(path.read_bytes()) if path.is_file() and stat[0] <= _LARGEST_COMPARED else stat
        except OSError:
            return None


def _stat(path: Path) -> _Stat | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino


def _nearest_folders(places: set[Path]) -> set[Path]:
    found = (next(filter(os.path.isdir, place.parents), None) for place in places)
    return {folder for folder in found if folder}
