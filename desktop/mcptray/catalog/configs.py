"""The servers in a piece of some client's config, whichever client's it is and however deep they sit."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from mcptray.catalog.commandlines import named, starts_server, without_env_command
from mcptray.catalog.draft import Draft
from mcptray.catalog.json_fields import as_text, list_in, object_in, objects_in, text_in
from mcptray.catalog.placeholders import with_fields
from mcptray.catalog.shell import words_of
from mcptray.clients.table import CLIENTS
from mcptray.clients.traits import Client, Snippet
from mcptray.common.fields import Field, FieldType
from mcptray.documents.syntax import KeyPath, Syntax
from mcptray.model import Entry
from mcptray.system.commands import program_name
from mcptray.system.launchers import RUNNERS

_URL_KEYS = ("url", "serverUrl", "httpUrl")
_TABLE_OF_SERVERS = re.compile(r"(?i).*(?:servers?|mcp)")
_REMOTE_TYPES = re.compile(r"(?i)sse|remote|.*http")
# Whoever installs a server wants it switched on.
_NEEDLESS_KEYS = ("name", "source", "enabled", "disabled", "isActive")
_DEEPEST = 8
# What a README's sample of a tool call keeps its values under.
_CALL_KEYS = {"arguments", "params", "parameters", "input", "tool_input", "result", "request", "response"}


class Certainty(IntEnum):
    """How sure it is that an object with a `command` or a `url` is a server: a tool's arguments have them too."""

    # It has an entry's fields, but so might a tool call.
    POSSIBLE = 1
    # It also starts or contacts something that looks like a server.
    LIKELY = 2
    # It is under a key such as `mcpServers`, or in an `mcp add` line.
    LISTED = 3


@dataclass(frozen=True)
class Candidate:
    draft: Draft
    certainty: Certainty = Certainty.LISTED


def inputs_in(data: Any) -> dict[str, Field]:
    """The `inputs` of a VS Code file, by their id."""
    described = (item for holder in (data, object_in(data, "mcp")) for item in objects_in(holder, "inputs"))
    return {field.key: field for field in map(_input_field, described)}


def candidates_in(data: Any, syntax: Syntax) -> Iterator[Candidate]:
    inputs = inputs_in(data)
    for path, raw in _servers(data, ()):
        client = _likeliest_client(path, raw, syntax)
        name = path[-1] if path and not _is_nameless(path) else text_in(raw, "name")
        entry = client.dialect.read(name, _respelt(raw, client.dialect.env_key, client.dialect.headers_key))
        entry = named(without_env_command(_split(entry, raw)))
        if entry.command not in ("...", "…") and (certainty := _certainty(path, raw, entry)):
            yield Candidate(with_fields(Draft(entry, dialect=client.id), inputs), certainty)


def _certainty(path: KeyPath, raw: dict[str, Any], entry: Entry) -> Certainty | None:
    if _is_nameless(path) or any(map(_TABLE_OF_SERVERS.fullmatch, path[:-1])):
        return Certainty.LISTED
    if entry.is_remote:
        is_likely = _REMOTE_TYPES.fullmatch(text_in(raw, "type")) or re.search(r"//mcp\.|/(?:mcp|sse)\b", entry.url)
        return Certainty.LIKELY if is_likely else Certainty.POSSIBLE
    words = (entry.command, *entry.args)
    has_fields = bool(raw.keys() & {"args", "env", "environment", "transport"})
    says_so = any(re.search(r"(?i)mcp|server|stdio", word) for word in words)
    if starts_server(words) and (says_so or (has_fields and (path or program_name(entry.command) in RUNNERS))):
        return Certainty.LIKELY
    if path and has_fields and says_so:
        return Certainty.LIKELY
    return Certainty.POSSIBLE if has_fields or (len(path) == 1 and not entry.args) else None


def _servers(data: Any, path: KeyPath) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    if len(path) > _DEEPEST:
        return
    if isinstance(data, list):
        for item in data:
            yield from _servers(item, (*path, text_in(item, "name")))
    elif isinstance(data, dict):
        if path[-2:-1] == ("mcpServers",) and not data.get("command"):
            # Cherry Studio's name for it. Anywhere else it is the address of some API.
            data = {"url" if key == "baseUrl" else key: value for key, value in data.items()}
        is_server = _is_server(data, path)
        if is_server:
            yield path, data
        for key, value in data.items():
            # A server that a missing brace has put inside another is still a server.
            if not is_server or (key not in ("transport", "command", "env") and text_in(value, "command")):
                yield from _servers(value, (*path, key))


def _is_server(raw: dict[str, Any], path: KeyPath) -> bool:
    if _CALL_KEYS.intersection(path[:-1] if _is_in_table(path) else path):
        return False
    fields = raw | object_in(raw, "transport")
    command = fields.get("command")
    if command and (isinstance(command, str | list) or text_in(command, "path")):
        # Hooks, tasks and a tool's options also have a command.
        is_in_place = len(path) < 3 or "args" in fields or any(map(_TABLE_OF_SERVERS.fullmatch, path))
        return is_in_place and (not path or path[0] not in ("hooks", "tasks", "statusLine", "lsp"))
    if not any(isinstance(fields.get(key), str) and fields[key] for key in _URL_KEYS):
        return False
    # Much else has a `url` too.
    is_typed = _REMOTE_TYPES.fullmatch(text_in(fields, "type")) or "headers" in fields
    looks_alike = re.search(r"mcp|/sse", " ".join(text_in(fields, key) for key in _URL_KEYS))
    is_bare = fields.keys() <= {*_URL_KEYS, "name"} and len(path) < 2
    return bool(_is_in_table(path) or is_typed or (looks_alike and "repository" not in path) or is_bare)


def _is_in_table(path: KeyPath) -> bool:
    return any(_TABLE_OF_SERVERS.fullmatch(key) for key in path[-2:])


def _is_nameless(path: KeyPath) -> bool:
    """Whether the entry has lost its name, and sits directly under the key of all servers."""
    return any(path == (client.key,) for client in CLIENTS)


def _likeliest_client(path: KeyPath, raw: dict[str, Any], syntax: Syntax) -> Client:
    snippet = Snippet(raw, json.dumps(raw, default=str), path[-2] if len(path) > 1 else "", syntax)
    return max(CLIENTS, key=lambda client: client.likeness(snippet))


def _respelt(raw: dict[str, Any], env_key: str, headers_key: str) -> dict[str, Any]:
    """With the names that other clients, or an author's memory, give to the same fields."""
    spellings = {"env": env_key, "environment": env_key, "envs": env_key, "arguments": "args"}
    spellings |= {"headers": headers_key, "http_headers": headers_key}
    respelt = {spellings.get(key, key): value for key, value in raw.items() if key not in _NEEDLESS_KEYS}
    if isinstance(respelt.get("transport"), str):
        respelt["type"] = respelt.pop("transport")
    return respelt


def _split(entry: Entry, raw: dict[str, Any]) -> Entry:
    """READMEs put a whole command line into `command`, or all the arguments into one string."""
    if isinstance(raw.get("args"), str) and entry.args and not os.path.exists(entry.args[0]):
        entry = replace(entry, args=tuple(words_of(entry.args[0]) or entry.args))
    entry = replace(entry, command=entry.command.strip(), url=entry.url.strip())
    words = words_of(entry.command) or []
    starts_with_program = len(words) > 1 and (re.fullmatch(r"[\w.-]+", words[0]) or os.path.isfile(words[0]))
    if starts_with_program and not os.path.exists(entry.command):
        entry = replace(entry, command=words[0], args=(*words[1:], *entry.args))
    return entry


def _input_field(described: dict[str, Any]) -> Field:
    """One of the `inputs` with which VS Code asks for a value."""
    key = text_in(described, "id")
    choices = tuple(text_in(option, "value") or as_text(option) for option in list_in(described, "options"))
    default = text_in(described, "default") or None
    kind: FieldType = "secret" if described.get("password") else "choice" if choices else "text"
    return Field(key, key, kind, text_in(described, "description"), required=True, default=default, choices=choices)
