"""How a client spells an entry: its raw data to an `Entry`, and back."""

import copy
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from mcptray.documents.syntax import KeyPath
from mcptray.model import Entry, Transport

Raw = dict[str, Any]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Dialect:
    env_key: str = "env"
    headers_key: str = "headers"
    # We write the first, and read any.
    url_keys: tuple[str, ...] = ("url",)
    transports: tuple[Transport, ...] = ("stdio", "http", "sse")
    # What we write as `type`, for the transports that need it.
    types: Mapping[Transport, str] = field(default_factory=dict)
    # Spellings of `type` that it takes besides those.
    other_types: tuple[str, ...] = ()
    # Whether it refuses an entry with no `type`, and whether one with a wrong `type`.
    needs_type: bool = False
    checks_type: bool = True
    honours_cwd: bool
    # `command` is a list that includes the arguments.
    command_is_list: bool = False
    # Fields that must be numbers, and those besides `off_flags` that must be true or false.
    number_fields: tuple[str, ...] = ()
    switch_fields: tuple[str, ...] = ()
    # A variable that is null is one to unset.
    null_unsets: bool = False
    # Variables that it does not let an entry set.
    ignored_variables: tuple[str, ...] = ()
    # A variable may be a number.
    takes_numbers: bool = False
    # It refuses its whole file for one URL that does not parse.
    checks_urls: bool = False
    # It refuses its whole file when an entry has fields of both kinds, or a token in this field.
    stdio_fields: tuple[str, ...] = ()
    remote_fields: tuple[str, ...] = ()
    refused_token_field: str = ""
    # An entry is laid over a weaker file's of the same name, field by field.
    merges_fields: bool = False
    # The flags that switch an entry off, each with the value that does it. We write the first.
    off_flags: Mapping[str, bool] = field(default_factory=dict)
    # A list of the names that are switched off, elsewhere in the file.
    off_list: KeyPath = ()
    # A file beside the user's in which the client's own command switches servers off. We only read it.
    off_file: str = ""

    def read(self, name: str, raw: Any) -> Entry:
        """Never fails: a value of the wrong type is read as what its author must have meant."""
        fields = self._flatten(raw) if isinstance(raw, dict) else {}
        command, url = as_text(fields.get("command")), as_text(fields.get(self._url_key(fields)))
        own_keys = {"command", "args", "cwd", "type", self.env_key, self.headers_key, *self.url_keys, *self.off_flags}
        return Entry(
            name,
            command,
            as_texts(fields.get("args")),
            _named_texts(fields.get(self.env_key)),
            as_text(fields.get("cwd")) or None,
            url,
            self._remote_transport(fields) if url and not command else "stdio",
            _named_texts(fields.get(self.headers_key)),
            not any(fields.get(flag) is off for flag, off in self.off_flags.items()),
            {key: value for key, value in fields.items() if key not in own_keys},
        )

    def write(self, entry: Entry, old_raw: Any = None) -> Raw:
        """Given the entry's present data, changes only the fields that differ and keeps its shape."""
        old_raw = old_raw if isinstance(old_raw, dict) else {}
        old, fields = self.read(entry.name, old_raw), self._flatten(copy.deepcopy(old_raw))
        if entry.enabled != old.enabled and replace(entry, enabled=old.enabled) == old:
            # Only the flag, even in an entry whose shape is wrong for this client.
            self._switch(switched := dict(old_raw), entry.enabled)
            if self.read(entry.name, switched).enabled == entry.enabled:
                return switched
        new_kind = not (old.command or old.url) or old.transport != entry.transport
        url_key = self._new_url_key(entry.transport) if new_kind else self._url_key(fields)
        if new_kind:
            for key in ("type", *self.url_keys):
                fields.pop(key, None)
            _put(fields, "type", self.types.get(entry.transport))
        for key, before, after in (
            ("command", old.command, entry.command),
            ("args", list(old.args), list(entry.args)),
            (self.env_key, dict(old.env), dict(entry.env)),
            ("cwd", old.cwd, entry.cwd),
            (url_key, "" if new_kind else old.url, entry.url),
            (self.headers_key, dict(old.headers), dict(entry.headers)),
        ):
            if before != after:
                _put(fields, key, after)
            if key == "args" and new_kind and not entry.is_remote:
                fields.setdefault("args", [])
        fields = {key: value for key, value in fields.items() if key in entry.extra or key not in old.extra}
        fields |= entry.extra
        if entry.enabled != old.enabled:
            self._switch(fields, entry.enabled)
        return self._nest(fields, old_raw)

    def wrong_fields(self, raw: Any) -> list[str]:
        """The fields for which the client would reject this entry."""
        if not isinstance(raw, dict):
            return ["command"]
        fields = self._flatten(raw)
        expected = {"command": str, "args": list, "cwd": str, self.env_key: dict, self.headers_key: dict}
        return [key for key, kind in expected.items() if key in fields and not _is_text_in(kind, fields[key])]

    def entries_of(self, table: Raw) -> Raw:
        """A table of servers, without any keys of it that are not servers."""
        return table

    def is_defined_elsewhere(self, raw: Raw) -> bool:
        """Whether data with no command and no URL stands for a server that the client gets in another way."""
        return raw.get("type") == "sdk" and not self.merges_fields

    def _switch(self, fields: Raw, enabled: bool) -> None:
        for flag, off in self.off_flags.items():
            if flag in fields:
                fields[flag] = off != enabled
        if not enabled and self.off_flags and not fields.keys() & self.off_flags.keys():
            flag = next(iter(self.off_flags))
            fields[flag] = self.off_flags[flag]

    def _new_url_key(self, transport: Transport) -> str:
        return self.url_keys[0]

    def _url_key(self, fields: Raw) -> str:
        return next((key for key in self.url_keys if key in fields), self.url_keys[0])

    def _remote_transport(self, fields: Raw) -> Transport:
        if "sse" not in self.transports and "http" in self.transports:
            return "http"
        if kind := fields.get("type") if fields.get("type") != "remote" else None:
            return "sse" if kind == "sse" else "http"
        # The client tries both, and this is how servers name the older one.
        path = as_text(fields.get(self._url_key(fields))).partition("?")[0]
        return "sse" if "httpUrl" not in fields and path.rstrip("/").endswith("/sse") else "http"

    def _flatten(self, raw: Raw) -> Raw:
        """The entry with `command`, `args` and the rest side by side, as most clients have them."""
        return raw

    def _nest(self, fields: Raw, old_raw: Raw) -> Raw:
        """The reverse of `_flatten`."""
        return fields


def _put(fields: Raw, key: str, value: Any) -> None:
    if value:
        fields[key] = value
    else:
        fields.pop(key, None)


def is_url(url: str) -> bool:
    """Whether a URL parser takes it. `${env:HOST}/mcp` and `http://localhost:${env:PORT}` are no URLs."""
    try:
        address = urlsplit(url.strip())
        return bool(address.scheme) and "{" not in address.netloc.rpartition("@")[2]
    except ValueError:
        return False


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def as_texts(value: Any) -> tuple[str, ...]:
    if isinstance(value, list):
        return tuple(map(as_text, value))
    return (as_text(value),) if value else ()


def _named_texts(value: Any) -> dict[str, str]:
    return {key: as_text(item) for key, item in value.items() if item is not None} if isinstance(value, dict) else {}


def _is_text_in(kind: type, value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return isinstance(value, kind) and (not items or set(map(type, items)) == {str})
