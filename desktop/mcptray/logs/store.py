"""The latest records, in memory, each under a sequence number that never changes."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from mcptray.logs.records import LEVELS, SOURCES, Call, Level, Record, Source

CAPACITY = 200_000
MOST_CHARACTERS = 64_000_000


@dataclass(frozen=True)
class Filter:
    lowest_level: Level = "debug"
    sources: frozenset[Source] = frozenset(SOURCES)
    # Found in any case, in the text or in a call's JSON.
    search: str = ""
    client: str | None = None

    def accepts(self, record: Record) -> bool:
        return bool(self.positions([record]))

    def positions(self, rows: Iterable[tuple[Any, ...]], start: int = 0) -> list[int]:
        """Which of `rows`, counted from `start`, pass. One loop, since a call for each row is much slower."""
        levels, sources, wanted = LEVELS[LEVELS.index(self.lowest_level) :], self.sources, self.client
        search = self.search.lower()
        return [
            position
            for position, (_, _, source, client, level, text, call) in enumerate(rows, start)
            if level in levels
            and source in sources
            and (wanted is None or client == wanted)
            and (not search or search in text.lower() or (call and _in_json(search, Call._make(call))))
        ]


class LogStore:
    """One thread adds while another reads.

    Records are kept as plain tuples. The garbage collector stops tracking those, but not a named tuple or an object,
    and a full collection that walked 200,000 of them would freeze the window.
    """

    def __init__(self, capacity: int = CAPACITY, most_characters: int = MOST_CHARACTERS) -> None:
        self._capacity = capacity
        self._most_characters = most_characters
        self._lock = threading.Lock()
        self._rows: list[tuple[Any, ...]] = []
        self._sizes: list[int] = []
        self._characters = 0
        self._first = 0

    def span(self) -> range:
        """The sequence numbers that are held."""
        with self._lock:
            return range(self._first, self._first + len(self._rows))

    def extend(self, records: Iterable[Record]) -> None:
        rows, sizes = [], []
        for record in records:
            call = record.call
            rows.append((*record[:-1], tuple(call)) if call else tuple(record))
            sizes.append(len(record.text) + (len(call.request) + len(call.reply) if call else 0))
        with self._lock:
            self._rows += rows
            self._sizes += sizes
            dropped = max(0, len(self._rows) - self._capacity)
            self._characters += sum(sizes) - sum(self._sizes[:dropped])
            while self._characters > self._most_characters and dropped < len(self._rows) - 1:
                self._characters -= self._sizes[dropped]
                dropped += 1
            del self._rows[:dropped], self._sizes[:dropped]
            self._first += dropped

    def copy(self) -> "LogStore":
        """What is held now, safe from a flood while it is being saved."""
        copy = LogStore(self._capacity, self._most_characters)
        with self._lock:
            copy._rows, copy._sizes = self._rows.copy(), self._sizes.copy()
            copy._characters, copy._first = self._characters, self._first
        return copy

    def get(self, sequence: int) -> Record | None:
        """The record with that sequence number, or None once it has been dropped for newer ones."""
        with self._lock:
            if not 0 <= sequence - self._first < len(self._rows):
                return None
            *fields, call = self._rows[sequence - self._first]
        return Record._make((*fields, call and Call._make(call)))

    def select(self, wanted: Filter, sequences: range) -> list[int]:
        """Those of `sequences` that are held and pass the filter."""
        with self._lock:
            start = max(sequences.start, self._first)
            rows = self._rows[start - self._first : max(0, sequences.stop - self._first)]
        return wanted.positions(rows, start)


def _in_json(search: str, call: Call) -> bool:
    return search in call.request.lower() or search in call.reply.lower()
