"""Creating, appending to and editing files, without changing a byte that was not meant."""

import contextlib
import os
import re
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import BinaryIO

from mcp.server.mcpserver.exceptions import ToolError

from mcptray.common.atomic import remove_leftovers, replacing
from mcptray_servers.calls import current_call
from mcptray_servers.files.encoding import UTF_8, Encoding, could_be_gbk, decoded, encoding_of
from mcptray_servers.files.roots import CAUTIOUS, open_regular, require_regular, shown

LONGEST_CONTENT = 16_000_000
LARGEST_EDITED = 32_000_000

# The program that wrote a file may not know the characters that the wider encoding adds.
_NARROWER = {"gb18030": "gbk", "big5hkscs": "cp950", "euc_jis_2004": "euc_jp", "shift_jis_2004": "cp932"}
_PAUSE_SECONDS = 0.005
_CHANGED = "Another program changed the file just now, so nothing was written. Read it again first."

# This process's calls queue here, and only the first of them polls the lock that other processes share.
_one_writer = threading.Lock()


@dataclass(frozen=True)
class Written:
    path: str
    created: bool
    size_bytes: int
    encoding: str


def write(path: str, content: str, *, may_replace: bool) -> Written:
    with _writing(path) as old:
        if old and not may_replace:
            raise ToolError(
                f"{shown(path)!r} exists, and writing would replace all of it. If the user wants that, "
                "call again with confirm=true. To change a part, use edit_file or append_file."
            )
        return _save(path, old, _encode(content, UTF_8), UTF_8)


def append(path: str, content: str, chosen_encoding: str | None) -> Written:
    """Writes in place, so that a program that has the file open, such as for its log, goes on writing to it."""
    with _writing(path) as old:
        if old is None:
            text, encoding = "", UTF_8
        elif old.st_size <= LARGEST_EDITED:
            _, text, encoding = _load(path, chosen_encoding)
        else:
            with open_regular(path) as file:
                encoding = _text_encoding(file, chosen_encoding)
                text = next(decoded(file, encoding))
        if not chosen_encoding:
            _require_known_encoding(text, encoding, content)
        data = _encode(_with_newlines_of(text, content), encoding)
        remove_leftovers(os.path.dirname(path))
        current_call().check()
        with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags | CAUTIOUS, 0o666)) as end:
            if os.path.realpath(path) != path:
                raise ToolError(_CHANGED)
            if (written := end.write(data)) != len(data):
                # Unless another program has appended since.
                if end.tell() == os.fstat(end.fileno()).st_size:
                    end.truncate(end.tell() - written)
                raise ToolError("The disk is full, so the text was not added. Tell the user.")
            os.fsync(end.fileno())
            return Written(shown(path), old is None, end.tell(), encoding.name)


def edit(path: str, old_text: str, new_text: str, chosen_encoding: str | None) -> Written:
    if not old_text:
        raise ToolError("old is empty. Give the exact text to replace, or use append_file to add at the end.")
    if require_regular(path).st_size > LARGEST_EDITED:
        raise ToolError(f"Files over {LARGEST_EDITED:,} bytes cannot be edited. Ask the user to change this one.")
    with _writing(path) as old:
        raw, text, encoding = _load(path, chosen_encoding)
        start, end = _only_occurrence(text, old_text)
        if not chosen_encoding:
            # Under a wrong guess, a cut that follows a byte beyond ASCII may be in the middle of a character.
            _require_known_encoding(text, encoding, new_text + text[start - 1 : start] + text[end - 1])
        before, after = text[:start].encode(encoding.name), text[end:].encode(encoding.name)
        changed = _encode(_with_newlines_of(text, new_text), encoding)
        return _save(path, old, encoding.mark + before + changed + after, encoding, raw)


@contextlib.contextmanager
def _writing(path: str) -> Iterator[os.stat_result | None]:
    """Keeps every other `files` server from writing. Yields the file's status, or None if there is no file yet."""
    with contextlib.suppress(FileExistsError):
        os.makedirs(os.path.dirname(path), exist_ok=True)
    with _one_writer, contextlib.ExitStack() as held:
        while not _try_to_lock(os.path.dirname(path), held):
            current_call().check()
            time.sleep(_PAUSE_SECONDS)
        old = require_regular(path) if os.path.lexists(path) else None
        # Replacing a file needs only the folder's permission, so the file's own is checked here.
        if old and not (old.st_mode & 0o222 and os.access(path, os.W_OK)):
            raise ToolError(f"{shown(path)!r} is read-only. Ask the user to make it writable.")
        yield old


def _try_to_lock(folder: str, held: contextlib.ExitStack) -> bool:
    """The lock is the folder's, since a file's would be replaced with it. It leaves nothing in the folder."""
    if sys.platform == "win32":
        from filelock import FileLock, Timeout

        # Windows cannot lock a folder, so one lock in the user's temporary folder stands for them all.
        with contextlib.suppress(Timeout):
            return bool(held.enter_context(FileLock(f"{tempfile.gettempdir()}/mcptray-files.lock", blocking=False)))
        return False
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        os.close(descriptor)
        # Some network drives have no locks. The last look before a replacement still applies there.
        return not isinstance(error, BlockingIOError)
    held.callback(os.close, descriptor)
    return True


def _load(path: str, chosen_encoding: str | None) -> tuple[bytes, str, Encoding]:
    with open_regular(path) as file:
        encoding = _text_encoding(file, chosen_encoding)
        file.seek(0)
        raw = file.read()
    for name in (_NARROWER.get(encoding.name, encoding.name), encoding.name):
        with contextlib.suppress(UnicodeError):
            text = raw.removeprefix(encoding.mark).decode(name)
            if encoding.mark + text.encode(name) == raw:
                return raw, text, replace(encoding, name=name)
    raise ToolError(
        f"The file is not valid {encoding.name} throughout, so saving it could damage other text. "
        "Nothing was changed. Ask the user to save it as UTF-8."
    )


def _text_encoding(file: BinaryIO, chosen: str | None) -> Encoding:
    if encoding := encoding_of(file, chosen):
        return encoding
    raise ToolError("The file is binary, or in an unknown encoding. Nothing was changed. Choose a text file.")


def _require_known_encoding(text: str, encoding: Encoding, written: str) -> None:
    """Writing in a wrongly guessed encoding would leave a file that no encoding reads. ASCII is the same in all."""
    may_be_gbk = encoding == UTF_8 and re.search("[\u3000-\u9fff]", written) and could_be_gbk(text)
    if may_be_gbk or (encoding.is_doubtful and not written.isascii()):
        sample = re.search(r".{0,20}[^\0-\x7f].{0,40}|$", text)
        raise ToolError(
            f"The file's encoding is uncertain, so nothing was changed. As {encoding.name} it reads "
            f"{sample and sample[0]!r}. If that is right, call again with encoding={encoding.name}. "
            "If not, find the right one, such as gbk, with read_file, or ask the user."
        )


def _only_occurrence(text: str, wanted: str) -> tuple[int, int]:
    """Where `wanted` starts and ends. Models write LF whatever the file has, so LF and CRLF match each other."""
    plain, wanted = text.replace("\r\n", "\n"), wanted.replace("\r\n", "\n")
    start = plain.find(wanted)
    if start < 0:
        raise ToolError("The old text was not found, so nothing was changed. Read the file and copy the text exactly.")
    if (again := plain.find(wanted, start + 1)) >= 0:
        first, second = (plain.count("\n", 0, index) + 1 for index in (start, again))
        raise ToolError(
            f"The old text occurs more than once (at lines {first} and {second}), so nothing was changed. "
            "Include more of the text around it, to make it unique."
        )

    def in_text(index: int) -> int:
        rest_from_line = text.split("\n", plain.count("\n", 0, index))[-1]
        column = index - plain.rfind("\n", 0, index) - 1
        return len(text) - len(rest_from_line) + column

    return in_text(start), in_text(start + len(wanted))


def _with_newlines_of(text: str, addition: str) -> str:
    if "\n" not in text:
        return addition
    newline = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
    return addition.replace("\r\n", "\n").replace("\n", newline)


def _encode(content: str, encoding: Encoding) -> bytes:
    if len(content) > LONGEST_CONTENT:
        raise ToolError(f"One call can write {LONGEST_CONTENT:,} characters. Write the rest with append_file.")
    try:
        return content.encode(encoding.name)
    except UnicodeEncodeError as error:
        raise ToolError(
            f"The file's encoding, {encoding.name}, has no {content[error.start]!r}. Nothing was changed. "
            "Leave that character out, or ask the user to save the file as UTF-8."
        ) from None


def _save(path: str, old: os.stat_result | None, data: bytes, encoding: Encoding, raw: bytes | None = None) -> Written:
    """`raw` is the content that `data` was made from. A coarse clock can hide a change from the file's status."""

    def last_look() -> None:
        current_call().check()
        if raw is not None:
            with open_regular(path) as present:
                if present.read() != raw:
                    raise ToolError(_CHANGED)
        now = os.lstat(path) if os.path.lexists(path) else None
        if _version(now) != _version(old) or os.path.realpath(path) != path:
            raise ToolError(_CHANGED)

    with replacing(path, last_look=last_look) as file:
        file.write(data)
    return Written(shown(path), old is None, len(data), encoding.name)


def _version(status: os.stat_result | None) -> tuple[int, int, int] | None:
    return (status.st_ino, status.st_size, status.st_mtime_ns) if status else None
