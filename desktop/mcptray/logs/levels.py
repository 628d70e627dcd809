"""Recognises the level of a line of output, and which lines belong together."""

import time
from collections.abc import Iterable, Iterator

from mcptray.common.regexes import regex
from mcptray.logs.records import LEVEL_OF, LEVELS, Level, level_named

MOST_LINES = 500
# Lines further apart than this are never one record.
_LONGEST_GAP_SECONDS = 1.0
_SETTLE_SECONDS = 0.25
_LABEL_WITHIN = 120

_ANY_NAME = "|".join(LEVEL_OF)
# Every label has one of these in it. Finding them is several times faster than trying the pattern everywhere.
_HINTS = (
    *("inf", "err", "warn", "wrn", "debug", "dbg", "trace", "verbose", "notice", "fatal", "crit", "severe", "panic"),
    *("exception", "level", "调试", "信息", "警告", "错误", "严重"),
)
_LONGEST_LEAD = len('severity": "')
_TIMED_LABEL = regex(rf"[\d\s:.,/TZ+\[\]|-]*+({_ANY_NAME.upper()})[\s\]:]")
_LABEL = regex(
    rf"(?<![\w=])(?P<capitals>{_ANY_NAME.upper()})\b(?![_=-]|\.\w)"
    rf"|(?i:(?:[\[<(【]|\b(?:level|levelname|severity|lvl)\"?[=:] ?\"?|^npm )\s?(?P<marked>{_ANY_NAME})\b)"
    rf"|(?i:(?:^|[\]\d:|-] )(?P<before_colon>{_ANY_NAME})(?:[:：]|\[| \|| -))"
    r'|"level": ?(?P<number>[1-6])0\b'
    r"|(?P<warning>\wWarning: )"
    r"|(?P<error>\w(?:Error|Exception)(?::| \[|$)|\.(?:Error|Exception):|^(?:Error|Fatal|Exception) )"
)
# As pino and bunyan number them.
_NUMBERED: dict[str, Level] = {"1": "debug", "2": "debug", "3": "info", "4": "warning", "5": "error", "6": "error"}

_TRACEBACK = ("Traceback (most recent call last)", "  + Exception Group Traceback")
_CHAINED = ("During handling of the above", "The above exception was", "Caused by: ", "Require stack:", "goroutine ")
_STARTS_TO_CHECK = frozenset(" \tTDCRgN-}])")
# Node starts with the place, then shows that line of source and points into it, then gives the error.
_NODE_PLACE = regex(r"(?:(?:file:|/|[A-Z]:\\).*\.[cm]?[jt]s|node:[\w/]+):\d+$")
_GO_FRAME = regex(r"[\w./*()-]+\(.*\)$|created by ")


def level_of(line: str) -> Level | None:
    """The level that a line is labelled with. One that merely speaks of an error has none."""
    if usual := _TIMED_LABEL.match(line):
        return LEVEL_OF[usual[1].lower()]
    lower = line[:_LABEL_WITHIN].lower()
    hint = min(map(lower.find, filter(lower.__contains__, _HINTS)), default=None)
    if hint is None or not (label := _LABEL.search(line, max(0, hint - _LONGEST_LEAD), _LABEL_WITHIN)):
        return None
    kind = label.lastgroup
    assert kind is not None
    if kind == "number":
        return _NUMBERED[label[kind]]
    return level_named(kind if kind in LEVELS else label[kind])


Group = tuple[float, Level, str]


class Grouper:
    """Joins a stream's lines into records: (time, level, text). The latest is held back until the next one starts."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._level: Level | None = None
        self._time = 0.0
        self._last_time = 0.0
        self._awaits_message = False
        self._in_go_panic = False
        self._node_lines_to_come = 0

    @property
    def may_go_on(self) -> bool:
        """Whether the latest line is so recent that the rest of its traceback may be on its way."""
        return bool(self._lines) and abs(time.time() - self._last_time) < _SETTLE_SECONDS

    def feed(self, when: float, lines: Iterable[str]) -> Iterator[Group]:
        if when - self._last_time > _LONGEST_GAP_SECONDS:
            yield from self.flush()
        self._last_time = when
        for line in lines:
            if not line or line.isspace():
                continue
            is_plain = line[0] not in _STARTS_TO_CHECK and not (
                self._awaits_message or self._in_go_panic or self._node_lines_to_come
            )
            if not is_plain and self._lines and len(self._lines) < MOST_LINES and self._continues(line):
                self._lines.append(line)
                continue
            if self._lines:
                yield self._time, self._level or "info", "\n".join(self._lines)
            self._lines, self._time, self._in_go_panic = [line], when, False
            self._node_lines_to_come = 2 if _NODE_PLACE.match(line) else 0
            self._awaits_message = not is_plain and line.startswith(_TRACEBACK)
            self._level = "error" if self._awaits_message else level_of(line)

    def start(self, when: float, level: Level, line: str) -> Iterator[Group]:
        """A line that is known to start a record."""
        yield from self.flush()
        self._lines, self._level, self._time, self._last_time = [line], level, when, when
        self._awaits_message, self._in_go_panic, self._node_lines_to_come = False, False, 0

    def flush(self) -> Iterator[Group]:
        if self._lines:
            lines, self._lines = self._lines, []
            yield self._time, self._level or "info", "\n".join(lines)

    def _continues(self, line: str) -> bool:
        if self._node_lines_to_come:
            self._node_lines_to_come -= 1
            self._awaits_message = not self._node_lines_to_come
            return True
        if line.startswith(_TRACEBACK):
            # It belongs to the error that announces it, but not to a finished traceback before it.
            announced = len(self._lines) == 1 and self._level in ("warning", "error")
            self._awaits_message = True
            return announced or self._lines[-1].startswith(_CHAINED)
        if line[0] in " \t":
            return self._continues_indented(line.strip())
        if self._awaits_message:
            self._awaits_message = False
            self._level = self._level or level_of(line)
            return True
        if line.startswith(_CHAINED):
            self._in_go_panic = line.startswith("goroutine ")
            return self._level in ("warning", "error")
        if self._in_go_panic:
            return _GO_FRAME.match(line) is not None
        if line.startswith("- "):
            return self._level == "error" and any(earlier == "Require stack:" for earlier in self._lines[:8])
        return len(self._lines) > 1 and (line.rstrip(",; ") in ("}", "]", ")", "})") or line.startswith("Node.js v"))

    def _continues_indented(self, text: str) -> bool:
        if self._awaits_message:
            return True
        if text.startswith("at ") and text.endswith((")", *"0123456789")):
            self._level = self._level or "error"
        # Some loggers pad the level, or leave out a time that has not changed.
        word = text.partition(" ")[0]
        return not (word.isupper() and level_named(word))


def headline(text: str) -> str:
    """The one line of a record that says most: a traceback's error, or else the first."""
    if "\n" not in text:
        return text
    lines = text.split("\n")
    if level_of(lines[0]) is None:
        errors = [line for line in lines if line[:1] not in " \t" and level_of(line) == "error"]
        if errors or lines[0].startswith(_TRACEBACK):
            return (errors or lines)[-1]
    return lines[0]
