"""Reads what a failing server printed: the line that matters, and the signs of particular faults."""

import json
import re
from pathlib import PureWindowsPath

from mcptray.doctor.signatures import Signature

_LONGEST_LINE = 400
_ERROR_LINE = re.compile(r"^(?:Uncaught )?(?:[\w.]*(?:Error|Exception)\b|panic:|thread '.*' panicked|(?i:fatal))")
_SOUNDS_BAD = re.compile(
    r"(?i)error|exception|fatal|fail|cannot|can't|could not|unable|invalid|denied|missing|not found|required|refused"
    r"|错误|失败|无法|缺少"
)
_SAYS_NOTHING = re.compile(
    r"^(?:at |Node\.js v\d|npm (?:error|ERR!) (?:A complete log|code|path|command|errno|syscall)|npm notice"
    r"|Traceback|During handling|The above exception|ExceptionGroup|File \"|[\^~}\]+-]+$|\W*\d+ -{4,})"
)
_PYTHON_FRAME = re.compile(r'File "([^"\n]+)", line (\d+)')
_NODE_FRAME = re.compile(r"(?m)(?:^|\(|at )(?:file://)?((?:[A-Za-z]:)?[/\\][^\n()]*?\.[cm]?[jt]s):(\d+)")
# Node prints these under an error's own line, which says more.
_ERROR_PROPERTY = re.compile(r"code: '\w+',?")
_LIBRARY = re.compile(r"site-packages|dist-packages|node_modules|[/\\]lib[/\\](?:python[\d.]+|asyncio)|\\Lib\\|^<")


def lines_of(text: str) -> list[str]:
    """Without the source lines that a traceback quotes, which would match signs that the server never gave."""
    lines, after_frame, after_heading = [], False, False
    for raw in text.split("\n"):
        line = re.sub(r"^\s*\| ", "", raw[:2000])  # The margin of an exception group.
        is_source = (after_frame and line.startswith("    ")) or (after_heading and not _ERROR_LINE.match(line))
        if line.strip() and not is_source:
            lines.append(line.strip())
        after_frame, after_heading = bool(_PYTHON_FRAME.search(line)), bool(_NODE_FRAME.fullmatch(line))
    return lines


def find(text: str, sign: Signature | str | re.Pattern[str]) -> re.Match[str] | None:
    """The match in the last line that has one. Its `string` is that line."""
    pattern = sign.pattern if isinstance(sign, Signature) else sign
    lines = sorted(lines_of(text), key=lambda line: not _ERROR_PROPERTY.fullmatch(line))
    return next(filter(None, (re.search(pattern, line) for line in reversed(lines))), None)


def shorten(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…"


def shown_json(value: object) -> str:
    return shorten(json.dumps(value, ensure_ascii=False))


def key_line(text: str) -> str:
    """The one line that best says why the server failed."""
    lines = [line for line in lines_of(text) if not _SAYS_NOTHING.match(line)]
    errors = [line for line in lines if _ERROR_LINE.match(line)] or [line for line in lines if _SOUNDS_BAD.search(line)]
    return shorten((errors or lines or [""])[-1])


def location(text: str) -> str:
    """`file:line` of the innermost frame, in the server's own code if any is."""
    frames = _PYTHON_FRAME.findall(text)[::-1] or _NODE_FRAME.findall(text)
    own = [frame for frame in frames if not _LIBRARY.search(frame[0])]
    return ":".join((own or frames)[0]) if frames else ""


def has_traceback(text: str) -> bool:
    return bool(location(text) and _ERROR_LINE.match(key_line(text)))


def explanation(text: str) -> str:
    return "\n".join(filter(None, [key_line(text), location(text)]))


def last_lines(text: str, count: int = 5) -> str:
    return "\n".join(map(shorten, lines_of(text)[-count:]))


def missing_program(text: str) -> tuple[str, str] | None:
    """The name of a program that the server's launcher could not find, and the line that says so."""
    found = find(text, Signature.MISSING_PROGRAM)
    return (PureWindowsPath(found[found.lastgroup or 0]).name, found.string) if found else None


def missing_module(text: str) -> re.Match[str] | None:
    """Its first group is the top-level Python package that could not be imported."""
    return find(text, Signature.MISSING_MODULE)


def is_fault_of_code(text: str) -> bool:
    """Whether the server's code could not be loaded, or has a plain bug: no value or message is to blame for that."""
    line = key_line(text)
    return bool(Signature.NOT_LOADED.search(line) or Signature.BUG.search(line))


def collision(text: str) -> str:
    """The line that says that a port, lock or name is taken."""
    found = find(text, Signature.COLLISION)
    return found.string if found else ""


def port_in(line: str) -> int | None:
    found = re.search(r"(?i)(?:port\W{0,3}|端口\W{0,2}|(?:\d\.\d+|::|localhost|\]|tcp ):|', )(\d{2,5})\b", line)
    return int(found[1]) if found else None


def is_same_kind(before: str, after: str) -> bool:
    """Whether two failures differ only in a path, as when a script is still not found, or a module still missing."""
    shapes = [re.sub(r"""[^\s'"]*[/\\][^'"]*""", "PATH", key_line(text)) for text in (before, after)]
    names = [re.findall(r"""[^\s/\\'"]+(?=['"]|$)""", key_line(text)) for text in (before, after)]
    return shapes[0] == shapes[1] and names[0] == names[1]


def is_setback(before: str, after: str) -> bool:
    """Whether Python now lacks a module at a place in the script that it had reached, or passed, before."""
    places = [
        [int(line) for file, line in _PYTHON_FRAME.findall(text) if "runpy" not in file] for text in (before, after)
    ]
    return bool(missing_module(after) and places[0]) and places[1] <= places[0]
