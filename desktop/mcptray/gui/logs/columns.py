"""What the columns of the two views show of a record."""

import functools
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from PySide6.QtGui import QColor

from mcptray.common.i18n import tr, tr_noop
from mcptray.gui.looks import CLIENT_TITLES
from mcptray.gui.theme import colour
from mcptray.logs.calls import arguments_text
from mcptray.logs.levels import headline
from mcptray.logs.records import Call, Record, clock_text, duration_text, outcome_title, size_text

LEVEL_TITLES = {
    "debug": tr_noop("Debug"),
    "info": tr_noop("Info"),
    "warning": tr_noop("Warning"),
    "error": tr_noop("Error"),
}
_TEXT_COLOURS = {"debug": "quiet", "info": "text", "warning": "warning", "error": "bad"}
_LEVEL_ICONS = {"warning": "warning", "error": "bad"}
_OUTCOME_ICONS = {"ok": "good", "error": "bad", "unanswered": "bad", "waiting": "warning", "stray": "warning"}


class RecordCell(NamedTuple):
    text: str
    # A field of the theme's colours.
    colour: str = "quiet"
    # A tone, whose icon goes in front.
    icon: str = ""
    # Shown after the text, which is cut to leave room for it.
    note: str = ""


@dataclass(frozen=True)
class RecordColumn:
    title: str
    # From the record, and what is being searched for.
    cell: Callable[[Record, str], RecordCell]
    # Text as wide as the column. The one column with none takes the rest.
    sample: str = ""
    is_code: bool = False
    is_number: bool = False
    # In a narrow table only the icon is left.
    has_icon: bool = False
    is_hidden_when_narrow: bool = False


def marker_colour() -> QColor:
    """Behind what a search found: the warning colour at full brightness, and see-through."""
    return QColor.fromHsv(colour("warning").hue(), 255, 255, 90)


def source_title(record: Record) -> str:
    client = CLIENT_TITLES.get(record.client, record.client)
    if record.source == "client":
        return tr("{client} log", client=client)
    if record.source == "traffic":
        return client or "mcptray"
    return tr("Event") if record.source == "event" else record.source


def _time(record: Record, _search: str) -> RecordCell:
    date, _, clock = clock_text(record.time, with_date=True).partition(" ")
    return RecordCell(clock if date == time.strftime("%Y-%m-%d") else f"{date[5:]} {clock[:5]}")


def _level(record: Record, _search: str) -> RecordCell:
    icon = _LEVEL_ICONS.get(record.level, "")
    return RecordCell(tr(LEVEL_TITLES[record.level]), icon or "quiet", icon)


def _source(record: Record, _search: str) -> RecordCell:
    return RecordCell(source_title(record))


def _message(record: Record, search: str) -> RecordCell:
    more = record.text.count("\n")
    note = tr("{count} lines", count=more + 1) if more else ""
    return RecordCell(_line_to_show(record.text, search), _TEXT_COLOURS[record.level], note=note)


@functools.lru_cache(maxsize=200)
def _line_to_show(text: str, search: str) -> str:
    line = headline(text).removeprefix("tools/call ")
    if search not in line.lower():
        line = next((other.strip() for other in text.split("\n") if search in other.lower()), line)
    return line


def _of_call(cell: Callable[[Record, Call], RecordCell]) -> Callable[[Record, str], RecordCell]:
    return lambda record, _search: cell(record, record.call) if record.call else RecordCell("")


def _outcome(record: Record, call: Call) -> RecordCell:
    # A refusal that is routine, such as of a list that the server does not offer, is no cause for alarm.
    icon = "" if record.level == "debug" and call.outcome != "ok" else _OUTCOME_ICONS.get(call.outcome, "")
    return RecordCell(outcome_title(call), icon if icon in ("bad", "warning") else "quiet", icon)


def _call(record: Record, call: Call) -> RecordCell:
    words = (call.target, arguments_text(call)) if call.method == "tools/call" else (call.method, call.target)
    arrow = "← " if call.sender == "server" else ""
    return RecordCell(
        arrow + (" ".join(filter(None, words)) or call.method), "quiet" if record.level == "debug" else "text"
    )


def _duration(_record: Record, call: Call) -> RecordCell:
    return RecordCell("" if call.milliseconds is None else duration_text(call.milliseconds), "text")


def _size(_record: Record, call: Call) -> RecordCell:
    return RecordCell(size_text(call.reply_bytes) if call.reply_bytes else "")


TIME = RecordColumn(tr_noop("Time"), _time, "00:00:00.000", is_code=True)
SERVER = RecordColumn(tr_noop("Server"), lambda record, _: RecordCell(record.server, "text"), "filesystem-1")
LEVEL = RecordColumn(tr_noop("Level"), _level, "Warning", has_icon=True)
SOURCE = RecordColumn(tr_noop("Source"), _source, "Claude Desktop log", is_hidden_when_narrow=True)
MESSAGE = RecordColumn(tr_noop("Message"), _message, is_code=True)
OUTCOME = RecordColumn(tr_noop("Result"), _of_call(_outcome), "Notification", has_icon=True)
CLIENT = RecordColumn(tr_noop("Client"), _source, "Claude Desktop")
CALL = RecordColumn(tr_noop("Call"), _of_call(_call), is_code=True)
DURATION = RecordColumn(tr_noop("Duration"), _of_call(_duration), "Duration", is_number=True)
SIZE = RecordColumn(tr_noop("Reply"), _of_call(_size), "000.0 kB", is_number=True, is_hidden_when_narrow=True)
