"""Follows the text logs that a client keeps about its MCP servers, and makes each server's records of their lines."""

import contextlib
import re
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mcptray.common.logwriter.recorder import shorten_lines
from mcptray.common.masking.redaction import Redactor, redact_urls
from mcptray.common.text import plain_text, readable
from mcptray.logs.formats import LogFile, LogFormat
from mcptray.logs.levels import Group, Grouper
from mcptray.logs.records import Level, Record
from mcptray.logs.tail import Tail
from mcptray.system.host import Host

_READ_BYTES = 32 * 1024
# Servers' stderr is copied in as it comes, so a last line may never get its end.
_FINISHED_SECONDS = 2.0


@dataclass(frozen=True)
class Subject:
    """A server as one client has it."""

    name: str
    client: str
    secrets: tuple[str, ...] = ()
    # What its entries run, and our relay if that stands in front.
    commands: tuple[str, ...] = ()
    relay: str = ""
    # It is switched on, with no relay.
    is_direct: bool = False
    # The names of the project folders that have an entry of it.
    projects: tuple[str, ...] = ()
    # When a file that holds it last changed.
    edited: float = 0.0
    # The client's files have it.
    is_listed: bool = False


def unlisted(name: str, subjects: Sequence[Subject]) -> Subject:
    """For lines that are of none of a client's servers, and so may hold any one's secrets."""
    return Subject(name, subjects[0].client, tuple({secret for it in subjects for secret in it.secrets}))


class SubjectLines:
    """Collects what a client logged about one server. Clients hide nothing, so secrets are hidden here."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self._redactor = Redactor(subject.secrets)
        self._grouper = Grouper()

    def clean(self, data: bytes) -> str:
        return shorten_lines(redact_urls(self._redactor.redact(readable(plain_text(data)))))

    def add(self, when: float, level: Level | None, text: str) -> Iterator[Record]:
        """Cleaned text. With no `level` it is the server's own output, and may be part of a traceback."""
        if level:
            return self._records(self._grouper.start(when, level, text))
        return self._records(self._grouper.feed(when, text.split("\n")))

    def settle(self, *, final: bool) -> Iterator[Record]:
        if final or not self._grouper.may_go_on:
            yield from self._records(self._grouper.flush())

    def _records(self, groups: Iterator[Group]) -> Iterator[Record]:
        subject = self.subject
        return (Record(when, subject.name, "client", subject.client, level, text) for when, level, text in groups)


class TextLogs:
    """`subjects` are all of that client's servers, which tells similar names apart. `only` picks one of them.

    Without `only`, what is of none of them is given too: once, and with no server.
    """

    def __init__(
        self, host: Host, log_format: LogFormat, subjects: Sequence[Subject], only: str | None, history_bytes: int
    ) -> None:
        self._host = host
        self._format = log_format
        self._subjects = subjects
        self._names = frozenset(subject.name for subject in subjects)
        self._only = only
        self._history_bytes = history_bytes
        self._files: dict[tuple[Path, str], _FollowedFile] = {}

    def poll(self, *, final: bool) -> list[Iterator[Record]]:
        with contextlib.suppress(OSError):  # The client is tidying its folders. They are looked at again next time.
            self._files = {
                (file.path, subject.name): self._files.get((file.path, subject.name))
                or _FollowedFile(file, self._format, subject, self._names, self._history_bytes)
                for file, subject in self._find_files()
                if self._only in (None, subject.name)
            }
        return [file.read(final=final) for file in self._files.values()]

    def _find_files(self) -> list[tuple[LogFile, Subject]]:
        """A file about all servers repeats their own files, so it is read only for those that have none."""
        files = list(self._format.files(self._host))
        if not self._subjects:
            return []
        nobody = unlisted("", self._subjects)
        own = [(file, self._subject_of(file) or nobody) for file in files if file.label is not None]
        without = {*self._subjects} - {subject for _, subject in own} | {nobody}
        return own + [(file, subject) for file in files if file.label is None for subject in without]

    def _subject_of(self, file: LogFile) -> Subject | None:
        """The only server whose whole name, after its project's if the file has one, the file bears."""
        spellings = [
            (subject, spelling)
            for subject in self._subjects
            for spelling in ([f"{it}-{subject.name}" for it in subject.projects] if file.in_project else [subject.name])
        ]
        label = _simplified(file.label or "")
        exact = {subject for subject, spelling in spellings if spelling == file.label}
        matches = exact or {subject for subject, spelling in spellings if _simplified(spelling) == label}
        return matches.pop() if len(matches) == 1 else None


class _FollowedFile:
    def __init__(
        self, file: LogFile, log_format: LogFormat, subject: Subject, names: Collection[str], history_bytes: int
    ) -> None:
        self._file = file
        self._names = names
        self._parse = log_format.parse
        self._lines = SubjectLines(subject)
        self._tail = Tail(file.path, max(0, file.path.stat().st_size - history_bytes))
        self._time: float | None = None
        self._is_ours = file.label is not None or not subject.name
        self._is_history = True

    def read(self, *, final: bool) -> Iterator[Record]:
        if self._tail.has_more():
            unfinished = final or time.time() - self._tail.changed > _FINISHED_SECONDS
            if not self._is_history:
                self._time = self._tail.changed
            while data := self._tail.read(_READ_BYTES, unfinished=unfinished):
                yield from self._records(self._lines.clean(data).removeprefix("\ufeff").split("\n"))
        self._is_history = False
        yield from self._lines.settle(final=final)

    def _records(self, texts: list[str]) -> Iterator[Record]:
        lines = list(map(self._parse, texts))
        if self._time is None:
            self._time = next((line.time for line in lines if line), self._tail.changed)
        for text, line in zip(texts, lines, strict=True):
            if line:
                self._time = line.time
                owner = line.label if line.label in self._names else ""
                self._is_ours = self._file.label is not None or owner == self._lines.subject.name
            if self._is_ours:
                yield from self._lines.add(self._time, line.level if line else None, line.text if line else text)


def _simplified(name: str) -> str:
    """Clients replace what a file name cannot hold, each in its own way."""
    return re.sub(r"[\W_]", "-", name)
