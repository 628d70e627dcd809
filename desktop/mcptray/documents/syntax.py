"""What the readers and editors of both syntaxes share: names, limits and the error."""

from typing import Any, Literal

from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr

Syntax = Literal["json", "toml"]
# The keys that lead from the top of a document to one value.
KeyPath = tuple[str, ...]

MAX_BYTES = 64 * 1024 * 1024
MAX_DEPTH = 200


class DocumentError(McptrayError):
    """The text is not a document. `line` and `column` count from 1, and are 0 when no one place is at fault."""

    def __init__(self, reason: str, line: int = 0, column: int = 0) -> None:
        located = tr("line {line}, column {column}: {reason}", line=line, column=column, reason=reason)
        super().__init__(located if line else reason)
        self.reason = reason
        self.line = line
        self.column = column


class LimitError(DocumentError):
    """The document is too large or too deeply nested. No repair helps."""


def too_large() -> LimitError:
    return LimitError(tr("it is larger than the limit of {size} MB", size=MAX_BYTES // 1024 // 1024))


def too_deep() -> LimitError:
    return LimitError(tr("it is nested deeper than the limit of {depth} levels", depth=MAX_DEPTH))


def value_at(data: Any, path: KeyPath, default: Any = None) -> Any:
    for key in path:
        if not isinstance(data, dict) or key not in data:
            return default
        data = data[key]
    return data


def position(text: str, offset: int) -> tuple[int, int]:
    """The line and column of an offset."""
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def newline_of(text: str) -> str:
    return "\r\n" if text[: text.find("\n") + 1].endswith("\r\n") else "\n"
