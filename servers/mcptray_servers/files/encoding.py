"""A file's encoding, judged from a sample, since the file may be gigabytes long."""

import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from mcp.server.mcpserver.exceptions import ToolError

from mcptray.common.text import weigh_encoding
from mcptray_servers.calls import current_call

BLOCK = 256 * 1024
_HEAD = 8000
# This much of each end of a file is searched for text that is not plain ASCII.
_SEARCHED = 8 * 1024 * 1024
# UTF-32 is first because its mark starts with UTF-16's.
_MARKED = ("utf-32-le", "utf-32-be", "utf-8", "utf-16-le", "utf-16-be")


@dataclass(frozen=True)
class Encoding:
    name: str
    # The byte order mark that the file starts with.
    mark: bytes = b""
    # A guess from too little text.
    is_doubtful: bool = False

    def __str__(self) -> str:
        name = "gb18030 (GBK)" if self.name == "gb18030" else self.name
        return f"{name} with BOM" if self.mark else name


UTF_8 = Encoding("utf-8")


def encoding_of(file: BinaryIO, chosen: str | None = None) -> Encoding | None:
    """The encoding that was chosen, marked or guessed, in that order. None for a binary file."""
    file.seek(0)
    head = file.read(_HEAD)
    marked = next((Encoding(name, mark) for name in _MARKED if head.startswith(mark := "\ufeff".encode(name))), None)
    if chosen:
        name = _codec(chosen)
        return marked if marked and name.startswith("utf") else Encoding(name)
    if marked:
        return marked
    # The sample ends before any later NUL: a log that was emptied while open has a run of them.
    guess, is_reliable = weigh_encoding(head if b"\0" in head else _first_beyond_ascii(file).partition(b"\0")[0])
    is_binary = not guess or (b"\0" in head and not guess.startswith(("utf-16", "utf-32")))
    return None if is_binary else Encoding(str(guess), is_doubtful=not is_reliable)


def decoded(file: BinaryIO, encoding: Encoding, start: int | None = None) -> Iterator[str]:
    """The text in pieces, from the byte `start` or else from the beginning. Damaged bytes become U+FFFD."""
    decoder = codecs.getincrementaldecoder(encoding.name)(errors="replace")
    file.seek(len(encoding.mark) if start is None else start)
    while block := file.read(BLOCK):
        current_call().check()
        yield decoder.decode(block)
    yield decoder.decode(b"", final=True)


def could_be_gbk(text: str) -> bool:
    """Whether the bytes of this UTF-8 text are also common Chinese characters. 系统 in GBK is ϵͳ in UTF-8."""
    as_gbk = rb"(?:[\0-\x7f]|[\xc2-\xd7][\xa1-\xbf])*+"
    return bool(re.search("[\u0100-\u07ff]", text) and re.fullmatch(as_gbk, text.encode()))


def _codec(typed: str) -> str:
    try:
        b"text".decode(typed, errors="replace")
    except (LookupError, ValueError):
        raise ToolError(f"There is no text encoding {typed[:50]!r}. Use one such as utf-8, gbk or utf-16-le.") from None
    name = codecs.lookup(typed).name
    # These would expect, and write, a byte order mark of their own.
    return {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}.get(name, name)


def _first_beyond_ascii(file: BinaryIO) -> bytes:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    while block := file.read(BLOCK):
        if not block.isascii():
            first = next(re.finditer(rb"[\x80-\xff]", block)).start()
            # From the start of its line, since the words around it are evidence too.
            line_start = max(block.rfind(b"\n", 0, first) + 1, first - 200)
            file.seek(line_start - len(block), os.SEEK_CUR)
            return file.read(BLOCK)
        if _SEARCHED <= file.tell() < size - _SEARCHED:
            file.seek(size - _SEARCHED)
            file.readline(BLOCK)
    return b""
