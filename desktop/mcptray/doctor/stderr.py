"""Reads what a failing server printed: the line that matters, and the signs of particular faults."""

import json
import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

from mcptray.common.regexes import regex
from mcptray.doctor.failure import ERROR_LINE, NODE_FRAME, PYTHON_FRAME, failure_in, lines_of
from mcptray.doctor.signatures import Signature
from mcptray.system.commands import program_name

_LONGEST_LINE = 400
# Node prints these under an error's own line, which says more.
_ERROR_PROPERTY = regex(r"code: '\w+',?")
_LIBRARY = regex(r"site-packages|dist-packages|node_modules|[/\\]lib[/\\](?:python[\d.]+|asyncio)|\\Lib\\|^<")
_LAUNCHERS = {
    "npm": (("npx", "npm", "pnpm", "pnpx"), Signature.OF_NPM),
    "uv": (("uv", "uvx"), Signature.OF_UV),
    "Docker": (("docker", "podman"), Signature.OF_DOCKER),
    "bun": (("bun", "bunx"), Signature.OF_BUN),
    "Deno": (("deno",), Signature.OF_DENO),
    "Java": (("java",), Signature.OF_JAVA),
    "dotnet": (("dotnet", "dnx"), Signature.OF_DOTNET),
    "pipx": (("pipx",), Signature.OF_PIPX),
    "Go": (("go",), Signature.OF_GO),
}
_CONCLUSIVE = (
    Signature.NEEDS_NEWER_JAVA,
    Signature.NEEDS_PERMISSION,
    Signature.LACKS_SOCKS,
    Signature.INVALID_NAME,
    Signature.OTHER_PROGRAM,
)


def find(text: str, sign: Signature | str | re.Pattern[str]) -> re.Match[str] | None:
    """The match in the last line that has one. Its `string` is that line."""
    search = (re.compile(sign) if isinstance(sign, str) else sign).search
    lines = sorted(lines_of(text), key=lambda line: not _ERROR_PROPERTY.fullmatch(line))
    return next(filter(None, map(search, reversed(lines))), None)


def in_failure(text: str, sign: Signature) -> re.Match[str] | None:
    """The same within the error that ended it, the root first. What it logged before that proves nothing."""
    failure = failure_in(text)
    return next(filter(None, map(sign.search, (failure.line, *failure.lines))), None)


def shorten(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…"


def shown_json(value: object) -> str:
    return shorten(json.dumps(value, ensure_ascii=False))


def key_line(text: str) -> str:
    """The one line that best says why the server failed."""
    return shorten(failure_in(text).line)


def location(text: str) -> str:
    """`file:line` of the innermost frame, in the server's own code if any is."""
    frames = PYTHON_FRAME.findall(text)[::-1] or NODE_FRAME.findall(text)
    own = [frame for frame in frames if not _LIBRARY.search(frame[0])]
    return ":".join((own or frames)[0]) if frames else ""


def has_traceback(text: str) -> bool:
    return bool(location(text) and ERROR_LINE.match(key_line(text)))


def explanation(text: str) -> str:
    return "\n".join(filter(None, [*map(shorten, failure_in(text).lines), location(text)]))


def failed_launcher(text: str, argv: Sequence[str]) -> str:
    """The launcher whose own error this is. It must be in the command, since a server may run one too."""
    programs = {program_name(word) for arg in argv for word in (arg, *arg.split()[:1])}
    if failure_in(text).is_error and re.search("Lifecycle script|ELIFECYCLE", text):
        return ""
    spoke = (name for name, (commands, sign) in _LAUNCHERS.items() if programs & set(commands) and find(text, sign))
    return next(spoke, "")


def is_conclusive(text: str) -> bool:
    """Whether the error can mean only one thing, so that no experiment could add to it."""
    return any(find(text, sign) for sign in _CONCLUSIVE)


def is_in_library(text: str) -> bool:
    """Whether the error arose in an installed package, with no frame in code of the user's own."""
    files = [file for file, _ in PYTHON_FRAME.findall(text) if not re.search(r"[/\\](?:bin|Scripts)[/\\]", file)]
    return any("-packages" in file for file in files) and all(map(_LIBRARY.search, files))


def last_lines(text: str, count: int = 5) -> str:
    return "\n".join(map(shorten, lines_of(text)[-count:]))


def missing_program(text: str) -> tuple[str, str] | None:
    """The name of a program that the server's launcher could not find, and the line that says so."""
    found = find(text, Signature.MISSING_PROGRAM)
    return (PureWindowsPath(found[found.lastgroup or 0]).name, found.string) if found else None


def missing_module(text: str) -> re.Match[str] | None:
    """Its first group is the top-level Python package that could not be imported."""
    found, root = in_failure(text, Signature.MISSING_MODULE), failure_in(text).line
    # An import that failed on the way to another error may have been optional.
    return found if found and (found[1] in root or re.search(r"(?i)import|install|安装", root)) else None


def is_fault_of_code(text: str) -> bool:
    """Whether the server's code could not be loaded, or has a plain bug: no value or message is to blame for that."""
    line = key_line(text)
    return bool(Signature.NOT_LOADED.search(line) or Signature.BUG.search(line))


def collision(text: str) -> str:
    """The line that says that a port, lock or name is taken."""
    found = in_failure(text, Signature.COLLISION)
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
        [int(line) for file, line in PYTHON_FRAME.findall(text) if "runpy" not in file] for text in (before, after)
    ]
    return bool(missing_module(after) and places[0]) and places[1] <= places[0]
