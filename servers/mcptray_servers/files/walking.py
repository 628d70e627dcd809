"""Listing a folder, and finding names below one."""

import contextlib
import os
import stat
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Literal

from mcptray_servers.calls import current_call
from mcptray_servers.files.patterns import IGNORE_FILE, Glob, IgnoreRules
from mcptray_servers.files.protection import HOW_TO_ALLOW
from mcptray_servers.files.roots import Roots, comparable, shown

USUAL_COUNT = 200
GREATEST_COUNT = 1000
# A search then returns what it has found so far.
SEARCH_SECONDS = 10.0


@dataclass(frozen=True)
class Entry:
    name: str
    type: Literal["file", "directory", "link", "other"]
    size_bytes: int | None = None
    modified: str = ""


@dataclass(frozen=True)
class Listing:
    path: str
    entries: list[Entry]
    total: int
    truncated: bool
    note: str


@dataclass(frozen=True)
class Found:
    paths: list[str]
    truncated: bool
    note: str


def list_folder(roots: Roots, folder: str, offset: int, limit: int) -> Listing:
    with os.scandir(folder) as found:
        visible = [entry.name for entry in found if not roots.protection.hides(entry)]
    names = sorted(visible, key=lambda name: (name.casefold(), name))
    page = names[offset : offset + limit]
    end = offset + len(page)
    note = f"Truncated: {len(page)} of {len(names)} entries. For more, call again with offset={end}."
    truncated = end < len(names)
    entries = [_describe(roots, folder, name) for name in page]
    return Listing(shown(folder), entries, len(names), truncated, note if truncated else "")


def _describe(roots: Roots, folder: str, name: str) -> Entry:
    path = os.path.join(folder, name)
    # A link tells nothing about a target outside.
    with contextlib.suppress(OSError, ValueError, OverflowError):
        if real := roots.follow(path):
            status = os.stat(real)
            modified = datetime.fromtimestamp(status.st_mtime, UTC).isoformat(timespec="seconds")
            if stat.S_ISREG(status.st_mode):
                return Entry(shown(name), "file", status.st_size, modified)
            return Entry(shown(name), "directory" if stat.S_ISDIR(status.st_mode) else "other", None, modified)
    return Entry(shown(name), "link" if os.path.islink(path) else "other")


class Walk:
    """The files and folders below one whose names match, always in the same order. It enters no link."""

    def __init__(self, roots: Roots, top: str, pattern: str, *, include_ignored: bool) -> None:
        self._roots = roots
        self.top = top
        # A pattern is relative to the top, but models also write it out in full.
        prefix = os.path.join(shown(top), "")
        self._glob = Glob("/" + pattern.removeprefix(prefix) if pattern.startswith(prefix) else pattern)
        self._include_ignored = include_ignored
        self._deadline = time.monotonic() + SEARCH_SECONDS
        self._ran_out = False
        self._skipped_ignored = False
        self.unreadable = 0
        self.credentials = 0
        self.in_cloud = 0

    def is_out_of_time(self) -> bool:
        current_call().check()
        self._ran_out = time.monotonic() > self._deadline
        return self._ran_out

    def __iter__(self) -> Iterator[os.DirEntry[str]]:
        root = self._roots.root_of(self.top) or self.top
        pending = [(self.top, IgnoreRules() if self._include_ignored else IgnoreRules.above(self.top, root))]
        prefix_length = len(os.path.join(self.top, ""))
        while pending and not self.is_out_of_time():
            folder, rules = pending.pop()
            candidates, has_rules = self._scan(folder)
            if has_rules and not self._include_ignored:
                rules = rules.entering(folder)
            subfolders = []
            for entry in sorted(candidates, key=lambda entry: entry.name):
                if self.is_out_of_time():
                    return
                if self._roots.protection.hides(entry):
                    continue
                is_link = _is_link(entry)
                is_folder = not is_link and entry.is_dir()
                if not self._include_ignored and (entry.name == ".git" or rules.skips(entry.path, is_folder=is_folder)):
                    self._skipped_ignored = True
                    continue
                if is_folder:
                    subfolders.append((entry.path, rules))
                if self._glob.matches(entry.path[prefix_length:]) and (not is_link or self._roots.follow(entry.path)):
                    yield entry
            pending += reversed(subfolders)

    def files(self) -> Iterator[str]:
        """The paths of the regular files. A walk may also start at one, which is then all there is."""
        if os.path.isfile(self.top):
            return iter([self.top])
        return (entry.path for entry in self if os.path.isfile(entry))

    def conclusion(self, found: int, next_offset: int | None) -> tuple[bool, str]:
        """Whether the result is truncated, and what the model should know about it."""
        notes = []
        if next_offset is not None:
            notes.append(f"Truncated at {found} results. Narrow the search, or call again with offset={next_offset}.")
        if self._ran_out:
            notes.append(f"Stopped at the time limit of {SEARCH_SECONDS:g} s. Search a smaller folder for the rest.")
        if self.unreadable:
            notes.append(f"{self.unreadable} files or folders could not be read.")
        if self.in_cloud:
            notes.append(f"{self.in_cloud} files are only in the cloud and were not searched. read_file downloads one.")
        if self.credentials:
            notes.append(f"{self.credentials} credential files were not searched. {HOW_TO_ALLOW}")
        if self._skipped_ignored and not found:
            notes.append("What .gitignore names was skipped. To search that too, set include_ignored.")
        return next_offset is not None or self._ran_out, " ".join(notes)

    def _scan(self, folder: str) -> tuple[list[os.DirEntry[str]], bool]:
        """The entries that need a closer look, and whether there is a .gitignore. Every name passes through here."""
        candidates, has_rules, may_match = [], False, self._glob.name.match
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    name = entry.name
                    if name == IGNORE_FILE:
                        has_rules = True
                    if may_match(name if name.isascii() else comparable(name)) or entry.is_dir(follow_symlinks=False):
                        candidates.append(entry)
        except OSError:
            self.unreadable += 1
        return candidates, has_rules


def find(walk: Walk, offset: int, limit: int) -> Found:
    entries = list(islice(walk, offset, offset + limit + 1))
    paths = [shown(entry.path) + (os.sep if os.path.isdir(entry) else "") for entry in entries[:limit]]
    return Found(paths, *walk.conclusion(len(paths), offset + limit if len(entries) > limit else None))


def _is_link(entry: os.DirEntry[str]) -> bool:
    # A junction is a link too, though Python calls it a folder.
    if sys.platform == "win32" and entry.stat(follow_symlinks=False).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
        return True
    return entry.is_symlink()
