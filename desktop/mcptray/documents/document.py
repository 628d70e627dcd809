"""Decodes, reads and edits JSONC and TOML. An edit keeps all other text, the encoding and the byte order mark."""

import contextlib
import gc
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mcptray.common.i18n import tr
from mcptray.documents.syntax import MAX_BYTES, MAX_DEPTH, DocumentError, KeyPath, Syntax, position, too_deep, too_large

if TYPE_CHECKING:
    from mcptray.documents.json_editor import JsonEditor
    from mcptray.documents.toml_editor import TomlEditor

_BOM = "\ufeff"


@dataclass(frozen=True)
class Decoded:
    # Without the byte order mark.
    text: str
    encoding: str = "utf-8"
    has_bom: bool = False

    def encode(self, text: str) -> bytes:
        """Other text, saved the way that this was."""
        return (_BOM + text if self.has_bom else text).encode(self.encoding)


def decode(content: bytes) -> Decoded:
    if len(content) > MAX_BYTES:
        raise too_large()
    encoding = json.detect_encoding(content).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        # These two codecs would write this computer's byte order, not the file's.
        encoding += "-le" if content.startswith(b"\xff") else "-be"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        readable = content[: error.start].decode(encoding)
        reason = tr("the text is not saved as {encoding}", encoding=encoding.upper())
        raise DocumentError(reason, *position(readable, len(readable))) from error
    return Decoded(text.removeprefix(_BOM), encoding, text.startswith(_BOM))


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Parsed data has no cycles, and looking for them while it grows takes longer than the parsing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def parse(source: bytes | str, syntax: Syntax) -> Any:
    """The document's data; an empty object if it is blank. Raises DocumentError."""
    text = decode(source).text if isinstance(source, bytes) else source
    if len(text) > MAX_BYTES:
        raise too_large()
    if not text:
        return {}  # Most clients have no file, which is no reason to load a parser.
    try:
        if syntax == "toml":
            from mcptray.documents import toml

            data = toml.parse(text)
        else:
            from mcptray.documents import jsonc

            data = jsonc.parse(text)
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:  # A number of thousands of digits.
        raise DocumentError(str(error).partition(";")[0]) from error
    _check_depth(data)
    return data


@_collector_paused()
def set_value(text: str, syntax: Syntax, path: KeyPath, value: Any) -> str:
    """Creates any missing parents. Of a value that is there, only the parts that differ are written anew."""
    return _editor(text, syntax).set(path, value)


@_collector_paused()
def remove_value(text: str, syntax: Syntax, path: KeyPath) -> str:
    """Removing what is absent changes nothing."""
    return _editor(text, syntax).remove(path)


def rename_key(text: str, syntax: Syntax, path: KeyPath, new_key: str) -> str:
    return _editor(text, syntax).rename(path, new_key)


def _editor(text: str, syntax: Syntax) -> "JsonEditor | TomlEditor":
    if syntax == "toml":
        from mcptray.documents.toml_editor import TomlEditor

        return TomlEditor(text)
    from mcptray.documents.json_editor import JsonEditor

    return JsonEditor(text)


def _check_depth(data: Any) -> None:
    level = [data]
    for _ in range(MAX_DEPTH):
        # What the lists and dicts of one level hold, gathered ten times as fast as by a loop.
        level = gc.get_referents(*level)
    if any(isinstance(value, dict | list) for value in level):
        raise too_deep()
