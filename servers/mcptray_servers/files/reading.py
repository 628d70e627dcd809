"""Reading a part of a file, in memory that does not grow with the file or with its lines."""

import base64
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import BinaryIO, Literal

from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ImageContent

from mcptray_servers.calls import current_call
from mcptray_servers.files.encoding import BLOCK, UTF_8, Encoding, could_be_gbk, decoded, encoding_of
from mcptray_servers.files.roots import open_regular, shown
from mcptray_servers.results import reply

USUAL_LENGTH = 50_000
GREATEST_LENGTH = 200_000
# In base64 this is just under the 5 MB that model APIs take.
LARGEST_IMAGE = 3_700_000

_IMAGE_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}


@dataclass(frozen=True)
class TextRange:
    """Which part of the text is wanted."""

    length: int
    offset: int | None = None
    line: int | None = None
    head: int | None = None
    tail: int | None = None


@dataclass(frozen=True)
class FileContent:
    path: str
    type: Literal["text", "image"]
    size_bytes: int
    encoding: str = ""
    content: str = ""
    truncated: bool = False
    next_offset: int | None = None
    note: str = ""


@dataclass(frozen=True)
class _Window:
    text: str
    # Where the rest starts, if some of what was asked for did not fit.
    next_offset: int | None = None
    advice: str = ""


def read(path: str, part: TextRange, chosen_encoding: str | None) -> CallToolResult:
    if part.tail is not None and (part.head is not None or part.line is not None):
        raise ToolError("tail cannot be combined with head or line. Make two calls.")
    with open_regular(path) as file:
        size = os.fstat(file.fileno()).st_size
        if not chosen_encoding and (image := _as_image(file, size)):
            return reply(FileContent(shown(path), "image", size), image)
        if (encoding := encoding_of(file, chosen_encoding)) is None:
            raise ToolError(
                f"{shown(path)!r} is a binary file of {size:,} bytes, so it cannot be shown as text. "
                "If it is text, with NUL bytes or in a rare encoding, name its encoding in the encoding parameter."
            )
        window = _window(file, encoding, part)
    notes = [window.advice] if window.advice else []
    if "\ufffd" in window.text:
        notes.append(f"\ufffd may stand for bytes that are not valid {encoding.name}; try the encoding parameter.")
    if encoding.is_doubtful:
        notes.append("The encoding is a guess. If the text is garbled, name another, such as gbk, big5 or cp1252.")
    elif not chosen_encoding and encoding == UTF_8 and could_be_gbk(window.text):
        notes.append("These bytes are also valid GBK. If Chinese was expected, call again with encoding=gbk.")
    if not window.text:
        notes.append("There is no text in that part of the file." if size else "The file is empty.")
    truncated = window.next_offset is not None
    note = " ".join(notes)
    content = FileContent(shown(path), "text", size, encoding.name, window.text, truncated, window.next_offset, note)
    # The file's text has a block to itself, so that nothing in it can pass for a remark of ours.
    blocks = [window.text] if window.text else []
    if notes or encoding.name != "utf-8":
        blocks.append(" ".join([f"Read as {encoding}.", *notes]))
    return reply(content, *blocks)


def _as_image(file: BinaryIO, size: int) -> ImageContent | None:
    start = file.read(12)
    mime_type = next((name for name, signature in _IMAGE_SIGNATURES.items() if re.match(signature, start)), None)
    if mime_type is None:
        return None
    if size > LARGEST_IMAGE:
        raise ToolError(f"This image has {size:,} bytes and the limit is {LARGEST_IMAGE:,}. Ask for a smaller copy.")
    data = base64.b64encode(start + file.read(LARGEST_IMAGE)).decode()
    return ImageContent(type="image", data=data, mime_type=mime_type)


def _window(file: BinaryIO, encoding: Encoding, part: TextRange) -> _Window:
    if part.tail is None:
        return _forwards(decoded(file, encoding), part)
    if part.offset is not None:
        return _forwards(decoded(file, encoding, _start_of_last_lines(file, encoding, part.tail)), part)
    # More lines than characters would not fit anyway.
    start = _start_of_last_lines(file, encoding, min(part.tail, part.length + 1))
    kept = ""
    for piece in decoded(file, encoding, start):
        kept = (kept + piece)[-part.length - 1 :]
    if len(kept) <= part.length:
        return _Window(kept)
    advice = (
        f"Truncated to the last {part.length} characters. "
        f"To read those lines from their start, call again with tail={part.tail} and offset=0."
    )
    return _Window(kept[1:], 0, advice)


def _forwards(pieces: Iterable[str], part: TextRange) -> _Window:
    lines_to_skip, characters_to_skip = (part.line or 1) - 1, part.offset or 0
    skipped, text = 0, ""
    for piece in pieces:
        start, lines_to_skip = _after_lines(piece, lines_to_skip)
        further = min(characters_to_skip, len(piece) - start)
        characters_to_skip -= further
        skipped += start + further
        text += piece[start + further :]
        if len(text) > part.length:
            break
    if part.head is not None:
        text = text[: _after_lines(text, part.head)[0]]
    if len(text) <= part.length:
        return _Window(text)
    end = skipped + part.length
    rest = f"offset={end}" + (" and no line" if part.line else "") + (" and the same tail" if part.tail else "")
    return _Window(
        text[: part.length], end, f"Truncated at {part.length} characters. For more, call again with {rest}."
    )


def _after_lines(text: str, count: int) -> tuple[int, int]:
    """The index after the first `count` lines, and how many of them `text` is short of."""
    if not count:
        return 0, 0
    if (present := text.count("\n")) < count:
        return len(text), count - present
    return len(text) - len(text.split("\n", count)[-1]), 0


def _start_of_last_lines(file: BinaryIO, encoding: Encoding, count: int) -> int:
    newline = "\n".encode(encoding.name)
    width, first = len(newline), len(encoding.mark)
    size = file.seek(0, os.SEEK_END)
    if not count:
        return size
    # Without the last character: a newline there ends the last line and starts no other.
    end = size - size % width - width
    while end > first:
        current_call().check()
        start = file.seek(max(first, end - BLOCK))
        block = file.read(end - start)
        limit = len(block)
        while (found := block.rfind(newline, 0, limit)) >= 0:
            # In UTF-16 the same bytes can be halves of two other characters.
            if found % width == 0 and not (count := count - 1):
                return start + found + width
            limit = found + width - 1
        end = start
    return first
