"""Rules about entries and fields that are in the right file, under a key where the client does not look."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mcptray.clients.shapes import is_container_key, is_entry, is_entry_field, plain, role_of, suggested_name, without
from mcptray.common.i18n import tr
from mcptray.doctor.config.revision import Fault, Revision, fault
from mcptray.doctor.fixes import Fix, ValueEdit
from mcptray.doctor.ids import FindingId
from mcptray.documents.document import remove_value, set_value
from mcptray.documents.repairing.duplicates import free_name
from mcptray.documents.repairing.moves import moved, with_comments_of
from mcptray.documents.syntax import KeyPath, value_at

# Each move costs a pass over the file.
_MOST_FIELD_MOVES = 50
_MOST_MOVES = 200
# One entry can hide in another that is itself misplaced.
_ROUNDS = 3
# Where people keep entries that they do not want to run.
_PARKED = re.compile(r"(?i)^[_/#]|disabled|inactive|unused|backup|bak$|old$|off$|example|archive")


@dataclass(frozen=True)
class Stray:
    name: str
    raw: dict[str, Any]
    path: KeyPath
    # It has no name, and its fields lie loose in the object at `path`.
    is_loose: bool = False


def misplaced_entries(revision: Revision) -> Iterator[Fault]:
    for _ in range(_ROUNDS):
        strays = [
            stray
            for stray in _stray_entries(revision)
            if stray.name not in revision.servers or _is_in_place(revision, stray)
        ]
        strays = list({stray.name: stray for stray in reversed(strays[:_MOST_MOVES])}.values())[::-1]
        if not strays:
            break
        after = revision.with_text(_with_strays_moved(revision, strays))
        yield from (_misplaced(revision, after, stray) for stray in strays)
        revision = after


def second_definitions(revision: Revision) -> Iterator[Fault]:
    """An entry in the wrong place whose name is taken by a different one."""
    for stray in _stray_entries(revision):
        if revision.servers.get(stray.name, stray.raw) != stray.raw and not stray.is_loose:
            yield _collision(revision, stray)


def _stray_entries(revision: Revision) -> Iterator[Stray]:
    evidence = revision.evidence
    base, key = evidence.container[:-1], evidence.container[-1]
    root = value_at(revision.data, base)
    if not isinstance(root, dict) or evidence.file.table:
        return
    holds_only_servers = not evidence.client.holds_other_settings or evidence.file.path.name == ".mcp.json"
    holds_only_servers &= not evidence.is_decoy
    if is_entry(root) and not evidence.is_decoy and (holds_only_servers or "args" in root):
        yield _loose(root, base)
    for name, value in root.items():
        path = (*base, name)
        if name == key:
            yield from _inside_container(revision, value, path)
        elif (
            not isinstance(value, dict)
            or _PARKED.search(name)
            or name in ("projects", *evidence.client.sources.inner_table[:1])
        ):
            continue
        elif name.startswith((f"{key}.", "mcp_servers.")) and is_entry(value):
            yield Stray(name.partition(".")[2], value, path)
        elif is_entry(value):
            is_server = holds_only_servers or (_is_plainly_server(value) and not evidence.is_decoy)
            if is_server and value.get("type") != "command":
                yield Stray(suggested_name(value) if is_container_key(name) else name, value, path)
        else:
            yield from _under_other_key(value, path, holds_only_servers or is_container_key(name))


def _is_plainly_server(value: dict[str, Any]) -> bool:
    return bool(value.keys() & {"command", "url"}) and sum(map(is_entry_field, value)) * 2 > len(value)


def _loose(holder: dict[str, Any], path: KeyPath) -> Stray:
    raw = {key: value for key, value in holder.items() if is_entry_field(key) and not is_entry(value)}
    return Stray(suggested_name(raw), raw, path, is_loose=True)


def _under_other_key(table: dict[str, Any], path: KeyPath, is_container: bool) -> Iterator[Stray]:
    for name, value in table.items():
        if is_entry(value) and is_container:
            yield Stray(name, value, (*path, name))
        elif isinstance(value, dict) and len(path) < 4 and is_container_key(name):
            yield from _under_other_key(value, (*path, name), is_container or plain(name) == "mcpservers")


def _inside_container(revision: Revision, servers: Any, path: KeyPath) -> Iterator[Stray]:
    if not isinstance(servers, dict):
        return
    if isinstance(servers.get("command"), str | list) or isinstance(servers.get("url"), str):
        yield _loose(servers, path)
    for name, raw in revision.client.dialect.entries_of(servers).items():
        if not isinstance(raw, dict):
            continue
        # TOML takes the dot in `[mcp_servers.a.b]` for one more level.
        is_dotted = revision.client.syntax == "toml" and not is_entry(raw) and not is_container_key(name)
        for inner_path, inner in _entries_inside(raw, ()):
            keys = [key for key in inner_path if not is_container_key(key)] or inner_path
            yield Stray(".".join((name, *keys)) if is_dotted else keys[-1], inner, (*path, name, *inner_path))


def _entries_inside(holder: dict[str, Any], path: KeyPath) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    for key, value in holder.items():
        if not isinstance(value, dict) or len(path) > 2:
            continue
        if role_of(key) == "env" or not is_entry_field(key):
            if role_of(key) != "env" and is_entry(value) and (not is_entry(holder) or _is_plainly_server(value)):
                yield (*path, key), value
            else:
                yield from _entries_inside(value, (*path, key))


def _is_in_place(revision: Revision, stray: Stray) -> bool:
    """Whether the name is taken only by the wrapper around the stray itself, as in `"a": {"a": {...}}`."""
    wrapper = (*revision.container, stray.name)
    return stray.path[:-1] == wrapper and len(revision.servers[stray.name]) == 1


def _with_strays_moved(revision: Revision, strays: list[Stray]) -> str:
    container, syntax = revision.container, revision.client.syntax
    present = value_at(revision.data, container)
    holder = strays[0].path[:-1]
    takes_all = value_at(revision.data, holder) == {stray.name: stray.raw for stray in strays}
    if takes_all and not present and len(holder) == len(container):
        return moved(revision.text, syntax, {holder: container}, [container])
    moves: dict[KeyPath, KeyPath] = {}
    for stray in strays:
        new = (*container, stray.name)
        if stray.is_loose or stray.path[:-1] == new:
            moves |= {(*stray.path, key): (*new, key) for key in stray.raw}
        else:
            moves[stray.path] = new
    return moved(revision.text, syntax, moves, [container] if present is None else [])


def _misplaced(before: Revision, after: Revision, stray: Stray) -> Fault:
    client, key = before.client, before.container[-1]
    place = ".".join(stray.path[:-1])
    is_nested = stray.path[: len(before.container)] == before.container
    if stray.is_loose:
        title = tr(
            "A server's settings are in the file without a name, so {client} does not see it", client=client.title
        )
    elif is_nested and stray.name != stray.path[-1]:
        title = tr("The dot in the name {name} makes a table inside a table", name=stray.name)
    elif is_nested:
        title = tr(
            "{name} is nested inside {place}, where {client} does not look",
            name=stray.name,
            place=place,
            client=client.title,
        )
    elif place:
        title = tr(
            "{name} is under {place}, but {client} reads {key}",
            name=stray.name,
            place=place,
            client=client.title,
            key=key,
        )
    else:
        title = tr(
            "{name} is outside {key}, where {client} looks for servers", name=stray.name, client=client.title, key=key
        )
    # What is left around it is no valid entry, and some clients then refuse the whole file.
    wrapper = value_at(before.data, stray.path[: len(before.container) + 1])
    is_fatal = is_nested and client.tolerance.invalid_entry is False and (stray.is_loose or not is_entry(wrapper))
    return fault(
        FindingId.WRONG_KEY,
        "fatal" if is_fatal else "hides",
        title,
        before.quote_key((*stray.path, *list(stray.raw)[:1]) if stray.is_loose else stray.path),
        tr("Put it directly under {key}, as {name}.", key=key, name=stray.name),
        after.fix(tr("Move it under {key}", key=key)),
        about=stray.name,
        after=after,
    )


def _collision(revision: Revision, stray: Stray) -> Fault:
    client, container = revision.client, revision.container
    own, spare = (*container, stray.name), free_name(stray.name, revision.servers)

    def move(summary: str, new: KeyPath, *removals: KeyPath) -> Fix:
        edit = ValueEdit(stray.path, stray.raw, new_path=new, removals=removals)
        return revision.fix(summary, edit, automatic=False)

    fixes = [move(tr("Keep both, and call the other one {name}", name=spare), (*container, spare))]
    if stray.path[: len(own)] != own:
        fixes.append(move(tr("Use the other definition instead"), own, own))
    return fault(
        FindingId.WRONG_KEY,
        "none",
        tr("Another definition of {name} is where {client} does not look", name=stray.name, client=client.title),
        revision.quote_key(stray.path),
        tr("Only the one directly under {key} is used. Choose which you want.", key=container[-1]),
        *fixes,
        about=stray.name,
    )


def unnamed_servers(revision: Revision) -> Iterator[Fault]:
    """The servers must be an object of entries by name, and so must the file."""
    client, container = revision.client, revision.container
    is_root = not isinstance(revision.data, dict)
    given = revision.data if is_root else value_at(revision.data, container, {})
    if isinstance(given, dict):
        return
    servers = _by_name(given)
    after = None
    if servers is not None:
        emptied = "" if is_root else remove_value(revision.text, client.syntax, container)
        text = with_comments_of(revision.text, set_value(emptied, client.syntax, container, servers), client.syntax)
        after = revision.with_text(text, is_certain=not servers)
    yield fault(
        FindingId.WRONG_TYPE,
        "fatal",
        tr(
            "{client} needs {key} to hold servers by name, not a list or a single value",
            client=client.title,
            key=container[-1],
        ),
        revision.quote_key(() if is_root else container),
        tr("Write each server under its name, as a key of {key}.", key=container[-1]),
        *([after.fix(tr("Write the servers by name"))] if after else []),
        after=after,
    )


def _by_name(given: Any) -> dict[str, Any] | None:
    """None if that would lose something."""
    if not isinstance(given, list):
        return None if given else {}
    servers: dict[str, Any] = {}
    for item in given:
        if is_entry(item):
            named = {suggested_name(item): without(item, "name")}
        elif isinstance(item, dict) and all(isinstance(value, dict) for value in item.values()):
            named = item
        else:
            return None
        for name, raw in named.items():
            servers[free_name(name, servers) if name in servers else name] = raw
    return servers


def fields_outside_entries(revision: Revision) -> Iterator[Fault]:
    """A brace in the wrong place leaves a field among the servers, or beside them."""
    client, container = revision.client, revision.container
    for _ in range(_MOST_FIELD_MOVES):
        if (found := next(_stray_fields(revision), None)) is None:
            break
        path, owner, is_certain = found
        text = moved(revision.text, client.syntax, {path: (*container, owner, path[-1])})
        after = revision.with_text(text, is_certain=is_certain)
        # Among the servers it is taken for an entry, and an invalid one.
        is_fatal = path[: len(container)] == container and client.tolerance.invalid_entry is False
        yield fault(
            FindingId.WRONG_KEY,
            "fatal" if is_fatal else "suspect",
            tr("{field} is outside the entry of {name}, so the server does not get it", field=path[-1], name=owner),
            revision.quote_key(path),
            tr("Put it inside that entry, next to its command."),
            after.fix(tr("Move {field} into {name}", field=path[-1], name=owner)),
            about=owner,
            after=after,
        )
        revision = after


def _stray_fields(revision: Revision) -> Iterator[tuple[KeyPath, str, bool]]:
    """Each field's place, the entry that it was meant for, and whether that is beyond doubt."""
    evidence, servers = revision.evidence, revision.servers
    entries = [name for name, raw in servers.items() if is_entry(raw)]
    # Then the loose fields are an entry of their own, which lacks a name.
    has_loose_entry = is_entry(servers)
    previous = ""
    for name, raw in servers.items():
        if name in entries:
            previous = name
        elif previous and is_entry_field(name) and name not in servers[previous] and not has_loose_entry:
            yield (*evidence.container, name), previous, True
        elif evidence.client.syntax == "toml" and not evidence.file.project and isinstance(raw, dict):
            # `[mcp_servers.NAME.env]` with the name mistyped, or left as it was in the example.
            alike = difflib.get_close_matches(name, entries, 1, 0.75)
            for owner in alike or filter(None, [previous]):
                if raw.keys() in ({"env"}, {"http_headers"}) and raw.keys().isdisjoint(servers[owner]):
                    yield (*evidence.container, name, *raw), owner, bool(alike)
    is_loose = (
        not evidence.client.has_own_env
        and not evidence.is_decoy
        and isinstance(value_at(revision.data, ("env",)), dict)
    )
    if is_loose and previous and "command" in servers[previous] and "env" not in servers[previous]:
        yield ("env",), previous, len(entries) == 1
