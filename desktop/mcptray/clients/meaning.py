"""What an entry means, apart from how its client spells it and from what we put in front of it."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import TypeVar

from mcptray.clients.launch.startable import made_portable, make_startable
from mcptray.clients.table import CLIENTS, client_by_id, is_shared
from mcptray.clients.translation import translate
from mcptray.clients.variables import Variable
from mcptray.clients.wrapping.bridge import BRIDGE_FEATURES, bridge_invocation
from mcptray.clients.wrapping.relay import Wrapping, without_relay
from mcptray.common.i18n import tr
from mcptray.common.managed.references import REFERENCE, references_in
from mcptray.common.masking.redaction import MASK, redact_entry
from mcptray.common.shellwords import join_words
from mcptray.model import Entry, Installed
from mcptray.system.commands import program_name, unwrap_cmd
from mcptray.system.host import Host
from mcptray.system.launchers import package_name, parse_call

# The client in whose dialect meanings are written: `${NAME}` and `${NAME:-default}` say all that any other can.
NEUTRAL = next(it for it in CLIENTS if it.variables.has_defaults and it.variables.keeps_unset)
# Codex's ways to say what other clients say with a variable in `env` or `headers`.
VARIABLE_FEATURES = ("passed_variables", "header_variables", "token_variable")
_BRIDGE_KEY = r"bridge/.+/\d+"

# Stored secrets by their names in the secret store.
Keys = Mapping[str, str]
V = TypeVar("V")


def key_names(entry: Entry) -> list[str]:
    """The stored secrets that an entry uses."""
    bridge = bridge_invocation(without_relay(entry))
    headers = [key for _, key in bridge.secret_headers] if bridge else []
    return [*headers, *(reference for text in entry.texts for reference in references_in(text))]


def unwrapped(installed: Installed, keys: Keys) -> Entry:
    """The server's own entry, still in its client's dialect. A stored secret that is not among `keys` stays a name."""
    wrapping, entry = Wrapping.of(installed.entry)
    if bridge := bridge_invocation(entry):
        headers = dict(bridge.headers) | {header: keys.get(key, key) for header, key in bridge.secret_headers}
        extra = {**entry.extra, **bridge.features}
        return Entry(entry.name, "", (), {}, None, bridge.url, bridge.transport, headers, entry.enabled, extra)
    words = entry.command.split()
    if client_by_id(installed.file.client).behaviour.splits_command and words and not entry.args:
        entry = entry.with_argv(words)
    entry = replace(entry.with_argv(unwrap_cmd(entry.argv)), cwd=wrapping.folder or entry.cwd)
    return entry.with_texts(lambda text: re.sub(REFERENCE, lambda found: keys.get(found[0], found[0]), text))


def meaning(host: Host, installed: Installed, keys: Keys) -> Entry:
    """Unwrapped, in the neutral dialect, and without its client's own fields."""
    entry, client = unwrapped(installed, keys), client_by_id(installed.file.client)
    fields = [client.features[it] for it in VARIABLE_FEATURES if it in client.features]
    entry = replace(entry, extra={key: value for key, value in entry.extra.items() if key in fields})
    # The folder travels as an argument, since the neutral client has no field for it.
    carried, _ = translate(host, replace(entry, args=(*entry.args, entry.cwd or "")), client.id, NEUTRAL.id)

    def at_home(variable: Variable) -> str:
        return str(host.home) if variable.name in ("HOME", "USERPROFILE") else variable.text

    carried = carried.with_texts(lambda text: NEUTRAL.variables.substitute(text, at_home))
    return replace(carried, args=carried.args[:-1], cwd=carried.args[-1] or None, extra={})


def compared(meanings: Sequence[Entry]) -> list[dict[str, str]]:
    """The fields of each, by names such as `args` and `env.TOKEN`. Equal text is equal meaning."""
    bare = {program_name(it.command) for it in meanings if PureWindowsPath(it.command).name == it.command}

    def fields(entry: Entry) -> dict[str, str]:
        # Two paths are two programs, but a path is what its bare name was found to be.
        command = made_portable(entry).command
        is_named = program_name(command) in bare or command != entry.command
        return _fields(replace(entry, command=program_name(command) if is_named else command), json.dumps(entry.args))

    return list(map(fields, meanings))


def shown_fields(entry: Entry, keys: Keys) -> dict[str, str]:
    """The same fields of a meaning, with secrets masked."""
    entry = redact_entry(entry, keys.values())
    entry = entry.with_texts(lambda text: re.sub(rf"{REFERENCE}|^{_BRIDGE_KEY}$", MASK, text))
    return _fields(entry, join_words(entry.args))


def differing(first: Mapping[str, str], second: Mapping[str, str]) -> list[str]:
    """A secret that could not be read is not said to differ."""
    names = (name for name in {**first, **second} if first.get(name) != second.get(name))
    return [
        name
        for name in names
        if not (name in first and name in second)
        or not (_may_be(first[name], second[name]) or _may_be(second[name], first[name]))
    ]


def identity(entry: Entry) -> str:
    """The package or address of a meaning, without a version, or else its whole command line."""
    if entry.is_remote:
        return entry.url.partition("?")[0].rstrip("/")
    if (call := parse_call(entry.argv)) and call.package:
        name = package_name(call.package)
        return f"{call.launcher.source}:{re.sub(r':[^/]*$', '', name) if call.launcher.source == 'oci' else name}"
    return join_words([program_name(entry.command), *entry.args]) if entry.args else entry.command


def carried_over(
    host: Host, source: Entry, target: Installed, keys: Keys, fields: Collection[str]
) -> tuple[Entry, bool, list[str]]:
    """The target's entry with those fields of the meaning `source`, whether it needs the bridge, and notes.

    All else stays as the target spells it. An entry that needs the bridge is still remote.
    """
    client, own = client_by_id(target.file.client), unwrapped(target, keys)
    had_bridge = bridge_invocation(without_relay(target.entry)) is not None
    is_bridged = source.is_remote and (had_bridge or source.transport not in client.dialect.transports)
    if source.is_remote != own.is_remote:
        whole, notes = translate(host, replace(source, extra={}), NEUTRAL.id, client.id, bridged=is_bridged)
        whole, more = make_startable(host, target.file, replace(whole, name=own.name, enabled=own.enabled))
        return whole, is_bridged, notes + more

    def spelt(entry: Entry) -> tuple[Entry, list[str]]:
        return translate(host, replace(entry, cwd=None), NEUTRAL.id, client.id, bridged=is_bridged)

    mine = wanted = meaning(host, target, keys)
    notes, known = [], spelt(mine)[1]
    for field in fields:
        lacking = [note for note in spelt(_with_field(mine, source, field))[1] if note not in known]
        # A variable that the client cannot fill in would replace a value that works.
        if lacking and field in _fields(mine, "args"):
            notes.append(tr("{client} keeps its own {field}.", client=client.title, field=field) + " " + lacking[0])
        else:
            wanted, notes = _with_field(wanted, source, field), notes + lacking
    if wanted == mine:
        return target.entry, False, notes
    before, after = spelt(mine)[0], spelt(wanted)[0]
    words = dict(zip(before.args, own.args, strict=False))
    entry = replace(
        own,
        command=own.command if after.command == before.command else after.command,
        args=tuple(words.get(word, word) for word in after.args),
        env=_changed(target.entry.env, before.env, after.env),
        url=own.url if after.url == before.url else after.url,
        transport=after.transport,
        headers=_changed(own.headers, before.headers, after.headers),
        extra=_changed(own.extra, before.extra, after.extra),
        cwd=target.entry.cwd,
    )
    if entry.is_remote:
        extra = {key: it for key, it in entry.extra.items() if is_bridged or key not in BRIDGE_FEATURES.values()}
        return replace(entry, extra=extra), is_bridged, notes
    wrapping, inner = Wrapping.of(target.entry)
    if entry.argv == own.argv and not references_in(" ".join(inner.argv)):
        entry = entry.with_argv(inner.argv)
    elif entry.command != own.command or inner.argv[0] != own.command or host.is_windows:
        entry = made_portable(entry) if is_shared(target.file) else entry
        entry, more = make_startable(host, target.file, entry)
        notes += more
    if wanted.cwd != mine.cwd:
        folder = wanted.cwd and translate(host, Entry("", wanted.cwd), NEUTRAL.id, client.id)[0].command
        entry = replace(entry, cwd=folder if client.dialect.honours_cwd else None)
        wrapping = Wrapping(target.entry, "" if entry.cwd else folder or "", host.is_windows)
    return wrapping.around(entry), False, notes


def _fields(entry: Entry, args: str) -> dict[str, str]:
    """PATH is left out: it only says where this computer has the command."""
    if entry.is_remote:
        headers = {f"headers.{name.title()}": value for name, value in entry.headers.items()}
        return {"url": entry.url, "transport": entry.transport, **headers}
    env = {f"env.{name}": value for name, value in entry.env.items() if name.upper() != "PATH"}
    return {"command": entry.command, "args": args, **env, **({"cwd": entry.cwd} if entry.cwd else {})}


def _may_be(text: str, other: str) -> bool:
    parts = re.split(rf"{REFERENCE}|^{_BRIDGE_KEY}$", text)
    return len(parts) > 1 and bool(re.fullmatch(".+".join(map(re.escape, parts)), other, re.DOTALL))


def _with_field(entry: Entry, source: Entry, field: str) -> Entry:
    table, _, name = field.partition(".")
    if not name:
        return replace(entry, **{field: getattr(source, field)})
    fold = str.title if table == "headers" else str
    others = {key: value for key, value in getattr(entry, table).items() if fold(key) != name}
    pairs = others | {key: value for key, value in getattr(source, table).items() if fold(key) == name}
    return replace(entry, headers=pairs) if table == "headers" else replace(entry, env=pairs)


def _changed(own: Mapping[str, V], before: Mapping[str, V], after: Mapping[str, V]) -> dict[str, V]:
    """`own` with what turned `before` into `after`."""
    kept = {key: value for key, value in own.items() if key in after or key not in before}
    return kept | {key: value for key, value in after.items() if before.get(key) != value}
