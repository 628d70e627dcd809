"""Results go to stdout and messages to stderr: with tables and colour on a terminal, plain in a pipe.

All text passes through `printable`, so a server cannot send escape sequences to the user's terminal.
"""

import contextlib
import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any, Literal, NamedTuple

import click

Tone = Literal["plain", "good", "warning", "bad", "quiet"]

_COLOURS: dict[Tone, str | None] = {
    "plain": None,
    "good": "green",
    "warning": "yellow",
    "bad": "red",
    "quiet": "bright_black",
}
_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_spinners: list[Any] = []


class Cell(NamedTuple):
    text: str
    tone: Tone = "plain"


def printable(text: str) -> str:
    return re.sub(_CONTROLS, lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def is_terminal(stream: IO[str] | None) -> bool:
    if stream is None or not stream.isatty():
        return False
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        # There `isatty` is also true of NUL.
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong())))
    return True


def is_interactive() -> bool:
    """Whether we may prompt."""
    return is_terminal(sys.stdin) and is_terminal(sys.stderr)


def agrees(question: str) -> bool:
    """False where nobody can be asked."""
    if not is_interactive():
        return False
    with contextlib.ExitStack() as paused:
        for spinner in _spinners:  # It would draw over the question.
            spinner.stop()
            paused.callback(spinner.start)
        return click.confirm(printable(question), err=True)


def result(text: str = "", tone: Tone = "plain") -> None:
    click.secho(printable(text), fg=_COLOURS[tone])


def message(text: str, tone: Tone = "plain") -> None:
    click.secho(printable(text), fg=_COLOURS[tone], err=True)


def error(text: str) -> None:
    """The first line says what is wrong, and the rest what to do."""
    title, _, remedy = text.partition("\n")
    message(title, "bad")
    if remedy:
        message(remedy)


def as_json(data: Any) -> None:
    # PowerShell reads a pipe in the legacy code page, where UTF-8 is garbled and can swallow a closing quote.
    text = json.dumps(data, indent=2, ensure_ascii=sys.platform == "win32" and not is_terminal(sys.stdout))
    click.echo(re.sub(_CONTROLS, lambda match: f"\\u{ord(match[0]):04x}", text))


def diff(text: str) -> None:
    tones: dict[str, Tone] = {"+": "good", "-": "bad", "@": "quiet"}
    for line in text.removesuffix("\n").split("\n"):
        result(line.removesuffix("\r"), tones.get(line[:1], "plain"))


def table(headings: Sequence[str], rows: Sequence[Sequence[str | Cell]]) -> None:
    """In a pipe: one row a line, tab-separated, with no headings."""
    cells = [[cell if isinstance(cell, Cell) else Cell(cell) for cell in row] for row in rows]
    if not is_terminal(sys.stdout):
        for row in cells:
            click.echo("\t".join(re.sub(r"[\t\n]", " ", printable(cell.text)) for cell in row))
        return
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    drawn = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in cells:
        drawn.add_row(*(Text(printable(cell.text), style=_COLOURS[cell.tone] or "") for cell in row))
    Console().print(drawn)


@contextlib.contextmanager
def progress(text: str) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal, and nothing in a pipe. Yields a function that changes its text."""
    if not is_terminal(sys.stderr):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(printable(text))) as status:
        _spinners.append(status)
        try:
            yield lambda update: status.update(Text(printable(update), no_wrap=True, overflow="ellipsis"))
        finally:
            _spinners.remove(status)
