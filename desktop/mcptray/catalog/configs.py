"""The servers in a piece of some client's config, whichever client's it is and however deep they sit."""

import base64
import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any
from urllib.parse import parse_qsl, unquote

from mcptray.catalog.commandlines import starts_server, without_env_command, words_of
from mcptray.catalog.draft import Draft
from mcptray.catalog.json_fields import as_text, list_in, object_in, objects_in, text_in
from mcptray.catalog.naming import named
from mcptray.catalog.placeholders import with_fields
from mcptray.clients.table import CLIENTS
from mcptray.clients.traits import Client, Snippet
from mcptray.common.errors import McptrayError
from mcptray.common.fields import Field, FieldType
from mcptray.common.i18n import tr
from mcptray.documents.repairing.edits import Reading
from mcptray.documents.repairs import repair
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
# `"name":`, with any kind of quotes and colon
_KEY = r"""["“”'＂][^"“”'＂\n]{1,200}["“”'＂]\s*[:：]"""
# A brace at the start of a line, `{"key":`, `"key": {` or `"key":` at the start of a line
_JSON_START = re.compile(
    rf"^[ \t]*(?:\[\s{{0,100}})?[{{｛]|[{{｛](?=\s*{_KEY})|{_KEY}\s*[{{｛\[]|^[ \t]*{_KEY}", re.MULTILINE
)
# `[mcp_servers.notes]`, `command = "npx"`
_TOML_START = re.compile(
    r"^[ \t]*(?:\[[\w.\"'“” -]+\][ \t]*(?:#.*)?$|(?:command|url|mcp_servers\S*) *= *\S)", re.MULTILINE
)
_TOML_LINE = re.compile(r"\s*(?:$|[\[\]{}#\"'“”]|[\w.-]+\s*[=＝])")
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[{}]')
_SERVER_FIELD = re.compile(r"""(?:command|[uU]rl)["“”'＂]?\s*[:=：＝]""")
# run_shell({"command": "ls"})
_CALL = re.compile(r"""\w\((?:["'][\w.-]+["'],)?\s*\{\s*["']?\w+["']?\s*:\s*[^\s{]""")
_ELLIPSIS_LINE = re.compile(r"^[ \t]*(?:\.{3}|…+)[^\n\"{}\[\]]*$", re.MULTILINE)
# A fragment lacks its outer braces, and a README's comments are meant: neither is worth a note.
_HARMLESS_REPAIRS = ("comment", "comment-style", "trailing-comma", "stray-comma", "missing-bracket", "stray-text")
_BUTTON_QUERY = re.compile(r"""(?:\bmcp/install|/install-mcp)\?([^\s"'<>()]+)""")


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


def listings_in(block: str) -> list[list[Candidate]]:
    """One list for each config in a block of text."""
    parts = [found for part in _objects(block) if (found := candidates_in(part))]
    are_whole = len(parts) > 1 and all(it.certainty == Certainty.LISTED for found in parts for it in found)
    listings = parts if are_whole or not (whole := candidates_in(block)) else [whole]
    is_call = _CALL.search(block)
    return [[it for it in found if it.certainty == Certainty.LISTED or not is_call] for found in listings]


def candidates_in(block: str) -> list[Candidate]:
    """Where a repair is in doubt, each reading's form of a server is offered, the likeliest first."""
    candidates: list[Candidate] = []
    for syntax, text in _config_texts(block):
        for reading in repair(text, syntax):
            if any(change.kind == "cut-off" for change in reading.changes):
                continue
            names, notes = {it.draft.name for it in candidates}, _repair_notes(reading)
            candidates += [
                replace(it, draft=replace(it.draft, notes=notes))
                for it in _candidates(reading.data, syntax)
                if not names or it.draft.name in names
            ]
        if candidates:
            break
    return candidates


def _config_texts(block: str) -> Iterator[tuple[Syntax, str]]:
    """The part of a block that is config, with blank lines for the prose so that lines keep their numbers."""
    if not _SERVER_FIELD.search(block):
        return
    block = _ELLIPSIS_LINE.sub("", block)
    if start := _TOML_START.search(block):
        lines = block[start.start() :].split("\n")
        text = "\n".join(line if _TOML_LINE.match(line) or '"""' in block else "" for line in lines)
        yield "toml", "\n" * block.count("\n", 0, start.start()) + text
    if start := _JSON_START.search(block):
        before, text = "\n" * block.count("\n", 0, start.start()), block[start.start() :]
        end = max(map(text.rfind, "}｝]")) + 1
        yield "json", before + (text[:end] if end and not re.search(_KEY, text[end:]) else text)


def _repair_notes(reading: Reading) -> tuple[str, ...]:
    first_of_kind = {change.kind: change for change in reversed(reading.changes)}
    changes = [change for kind, change in reversed(first_of_kind.items()) if kind not in _HARMLESS_REPAIRS]
    return tuple(tr("Repaired: {fault}", fault=change.description) for change in changes)


def refuse_broken(blocks: Sequence[str]) -> None:
    for block in blocks:
        readings = [repair(text, syntax) for syntax, text in _config_texts(block)]
        cut = [change for found in readings for it in found for change in it.changes if change.kind == "cut-off"]
        if cut or (readings and not any(readings)):
            raise McptrayError(
                tr("This looks like a server's JSON or TOML, but it is too damaged to read."),
                " ".join([*(change.description for change in cut[:1]), tr("Copy the whole block again.")]),
            )


def _objects(block: str) -> Iterator[str]:
    """Each outermost pair of braces, for JSON that has prose between its parts and no fences."""
    depth = start = 0
    for token in _STRING_OR_BRACE.finditer(block):
        if token[0] == "{":
            start, depth = start if depth else token.start(), depth + 1
        elif token[0] == "}" and depth:
            depth -= 1
            if not depth and token.end() - start < len(block.strip()):
                yield block[start : token.end()]


def button_configs(text: str) -> Iterator[str]:
    """The JSON in each link of an "Add to Cursor" or "Install in VS Code" button, unless it cannot be decoded."""
    for query in _BUTTON_QUERY.findall(text):
        # A plus in these links is base64's, and never a space.
        fields = dict(parse_qsl(query.replace("&amp;", "&").replace("+", "%2B")))
        config = fields.get("config") or unquote(query)
        try:
            entry = json.loads(config if config.startswith("{") else _from_base64(config))
            inputs = json.loads(fields.get("inputs", "[]"))
        except (ValueError, RecursionError):
            continue
        if isinstance(entry, dict):
            inputs = entry.pop("inputs", inputs)
            yield json.dumps({"inputs": inputs, "servers": [{"name": fields.get("name"), **entry}]})


def _from_base64(config: str) -> str:
    text = base64.urlsafe_b64decode(config + "==").decode()
    return unquote(text) if text.startswith("%") else text


def inputs_in(data: Any) -> dict[str, Field]:
    """The `inputs` of a VS Code file, by their id."""
    described = (item for holder in (data, object_in(data, "mcp")) for item in objects_in(holder, "inputs"))
    return {field.key: field for field in map(_input_field, described)}


def _candidates(data: Any, syntax: Syntax) -> Iterator[Candidate]:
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
    has_fields = bool(raw.keys() & {"args", "env", "environment", "transport"})
    # Two of these signs are needed, since "systemctl restart server" and "python report.py" each show one.
    says_so = any(re.search(r"(?i)mcp|server|stdio", word) for word in entry.argv)
    is_shaped = has_fields and (bool(path) or program_name(entry.command) in RUNNERS)
    if says_so + is_shaped + starts_server(entry.argv) > 1:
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
    url = next((fields[key] for key in _URL_KEYS if isinstance(fields.get(key), str) and fields[key]), "")
    # Much else has a `url` too.
    is_typed = _REMOTE_TYPES.fullmatch(text_in(fields, "type")) or "headers" in fields
    looks_alike = re.search(r"mcp|/sse", url) and "repository" not in path
    is_bare = fields.keys() <= {*_URL_KEYS, "name"} and len(path) < 2
    return bool(url and (_is_in_table(path) or is_typed or looks_alike or is_bare))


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
        entry = entry.with_argv((*words, *entry.args))
    return entry


def _input_field(described: dict[str, Any]) -> Field:
    """One of the `inputs` with which VS Code asks for a value."""
    key = text_in(described, "id")
    choices = tuple(text_in(option, "value") or as_text(option) for option in list_in(described, "options"))
    default = text_in(described, "default") or None
    kind: FieldType = "secret" if described.get("password") else "choice" if choices else "text"
    return Field(key, key, kind, text_in(described, "description"), required=True, default=default, choices=choices)
