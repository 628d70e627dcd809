"""A file being edited in memory: its text, and beside it the data that this text must turn out to hold."""

import re
from typing import Any

from mcptray.clients.parking import Parked
from mcptray.clients.reading import BrokenFileError, Snapshot, snapshot_of
from mcptray.clients.table import servers_path
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.documents import document
from mcptray.documents.json_editor import JsonEditor, Verbatim
from mcptray.documents.syntax import MAX_BYTES, KeyPath, value_at

ABSENT: Any = object()


class FileEdit:
    def __init__(self, snapshot: Snapshot) -> None:
        self.original = snapshot
        self.data = snapshot.data
        self.table = servers_path(snapshot.file)
        self._text = snapshot.decoded.text
        self._syntax = snapshot.client.syntax
        self._paths: list[KeyPath] = []

    @property
    def servers(self) -> dict[str, Any]:
        return value_at(self.data, self.table) or {}

    def set(self, path: KeyPath, value: Any) -> None:
        """`ABSENT` removes the value."""
        if value is ABSENT:
            self._text = document.remove_value(self._text, self._syntax, path)
        else:
            self._text = document.set_value(self._text, self._syntax, path, value)
        self._expect(path, value)

    def rename(self, old: str, new: str) -> None:
        self._text = document.rename_key(self._text, self._syntax, (*self.table, old), new)
        self._expect((*self.table, new), self.servers[old])
        self._expect((*self.table, old), ABSENT)

    def park(self, name: str) -> Parked:
        """Takes an entry out, and returns it as it was written."""
        names = list(self.servers)
        following = names[names.index(name) + 1 :]
        parked = Parked(JsonEditor(self._text).text_at((*self.table, name)), following[0] if following else None)
        self.set((*self.table, name), ABSENT)
        return parked

    def unpark(self, name: str, parked: Parked) -> None:
        self._text = JsonEditor(self._text).set((*self.table, name), Verbatim(parked.text), parked.followed_by)
        self._expect((*self.table, name), parked.raw)

    def list_as_off(self, name: str, is_off: bool) -> None:
        """For a client that lists the names that are switched off."""
        path = self.original.client.dialect.off_list
        listed = value_at(self.data, path) if path else None
        names = listed if isinstance(listed, list) else []
        if path and is_off != (name in names):
            self.set(path, [*names, name] if is_off else [other for other in names if other != name])

    def holds_intended_data(self, candidate: Snapshot) -> bool:
        found, intended = candidate.data, self.data
        for path in self._paths:
            found, intended = without_empty(found, path[:-1]), without_empty(intended, path[:-1])
        return found == intended

    def finish(self) -> Snapshot:
        """The new content, once it is shown to hold the old data with the intended changes and no others."""
        file = self.original.file
        if self.holds_intended_data(self.original):
            return self.original
        if re.search("[\ud800-\udfff]", self._text):
            raise McptrayError(
                tr("A value is not valid Unicode text, so {path} cannot hold it.", path=file.path),
                tr("If it is the name of a file or folder, rename that."),
            )
        content = self.original.decoded.encode(self._text)
        if len(content) > MAX_BYTES:
            raise McptrayError(
                tr("{path} would grow past the limit of {size} MB.", path=file.path, size=MAX_BYTES // 1024 // 1024),
                tr("The file was left as it is. Check that it is the right one."),
            )
        try:
            if self.holds_intended_data(result := snapshot_of(file, content)):
                return result
        except BrokenFileError:
            pass
        raise McptrayError(
            tr("{path} is laid out in a way that mcptray cannot edit safely.", path=file.path),
            tr("Nothing was changed. Edit {path} by hand instead.", path=file.path),
        )

    def _expect(self, path: KeyPath, value: Any) -> None:
        self.data = with_value(self.data, path, value)
        self._paths.append(path)


def with_value(data: Any, path: KeyPath, value: Any) -> Any:
    """A copy of the data with one value changed, or with `ABSENT` removed. All else is shared."""
    if not path:
        return value
    if value is ABSENT and value_at(data, path, ABSENT) is ABSENT:
        return data
    changed = dict(data) if isinstance(data, dict) else {}
    changed[path[0]] = with_value(changed.get(path[0]), path[1:], value)
    if changed[path[0]] is ABSENT:
        del changed[path[0]]
    return changed


def without_empty(data: Any, path: KeyPath) -> Any:
    """The data without any empty table along `path`. In TOML, a table can go when its last entry does."""
    for depth in range(len(path), 0, -1):
        if value_at(data, path[:depth]) in ({}, []):
            data = with_value(data, path[:depth], ABSENT)
    return data
