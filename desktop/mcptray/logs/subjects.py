"""The servers to look for in a client's own log, and how its lines become their records."""

from collections.abc import Iterator
from dataclasses import dataclass

from mcptray.common.logwriter.recorder import shorten_lines
from mcptray.common.masking.redaction import Redactor, redact_urls
from mcptray.common.text import plain_text, readable
from mcptray.logs.levels import Group, Grouper
from mcptray.logs.records import Level, Record


@dataclass(frozen=True)
class Subject:
    """A server as one client has it."""

    name: str
    client: str
    command: str = ""
    secrets: tuple[str, ...] = ()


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
