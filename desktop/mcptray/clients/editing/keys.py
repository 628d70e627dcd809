"""Keeps the keys of a managed entry out of its file, and in the secret store for as long as anything refers to them."""

import contextlib
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcptray.clients.editing.edit import FileEdit
from mcptray.clients.editing.plan import Plan
from mcptray.clients.editing.sharing import credentials_with
from mcptray.clients.parking import Parking
from mcptray.clients.reading import snapshot_unless_broken
from mcptray.clients.traits import Client
from mcptray.clients.wrapping.managed import (
    filled,
    is_managed,
    key_labels,
    key_store,
    managed_entry,
    stored_keys,
    with_keys,
    with_same_keys,
)
from mcptray.clients.wrapping.relay import behind_same_relay, without_relay
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.common.managed.references import REFERENCE, new_reference, references_in
from mcptray.common.secrets import SecretStore
from mcptray.model import Entry
from mcptray.system.host import Host


def as_written(
    host: Host, client: Client, entry: Entry, old: Entry | None, secrets: Sequence[str] = ()
) -> tuple[Entry, dict[str, str]]:
    """The entry for a file in which it replaces `old`, and the keys to store for it, by reference.

    A managed entry gets a reference of its own for each key. Any other gets the keys that its references stand for.
    `secrets` are values that a form called secret.
    """
    if not is_managed(entry):
        return with_keys(host, entry) if key_labels(entry) and entry != old else entry, {}
    ours = SecretStore(host.data_dir).path
    own = key_labels(old) if old and key_store(host, old).path == ours else {}
    has_foreign = not key_labels(entry).keys() <= own.keys()
    has_all = key_labels(entry).keys() == own.keys()
    if has_all and not credentials_with(without_relay(entry), secrets):
        return entry if old else managed_entry(host, client.id, entry), {}
    earlier: dict[str, str] = {}
    with contextlib.suppress(McptrayError):  # With the keychain locked, the keys just get new references.
        earlier = stored_keys(host, old) if old and own else {}
    if has_foreign:
        kept = entry.with_texts(lambda text: re.sub(REFERENCE, lambda it: "" if it[0] in own else it[0], text))
        with_keys(host, kept)  # Names one that is missing.
        foreign = stored_keys(host, kept)
        entry, secrets = filled(entry, foreign), [*secrets, *foreign.values()]
    if old is None or key_store(host, entry).path != ours:
        entry = managed_entry(host, client.id, entry)
    spare = {reference: key for reference, key in earlier.items() if reference not in key_labels(entry)}
    inner, keys = _referred(client, without_relay(entry), [*secrets, *spare.values()], spare)
    return behind_same_relay(entry, inner), keys


def with_present_keys(host: Host, undoing: Plan) -> Plan:
    """For a plan that takes managing back. The backup has the keys of that time, which may have been replaced since."""
    file, parking = undoing.file, dict(undoing.parking)
    plan = replace(undoing, again=lambda: with_present_keys(host, undoing.again()))
    now, result = snapshot_unless_broken(file, plan.before), snapshot_unless_broken(file, plan.after)
    if not (now and result):
        return plan
    dialect, edit, parked_now = result.client.dialect, FileEdit(result), Parking(host).of(file)
    for name in plan.names:
        raw_now = now.servers.get(name) or (name in parked_now and parked_now[name].raw)
        raw = kept.raw if (kept := parking.get(name)) else result.servers.get(name)
        managed, entry = dialect.read(name, raw_now), dialect.read(name, raw)
        if raw and is_managed(managed) and not is_managed(entry):
            keys = stored_keys(host, managed)
            plan = plan.with_secrets(keys.values())
            if (present := with_same_keys(entry, managed, keys)) == entry:
                continue
            if kept:
                parking[name] = replace(kept, text=json.dumps(dialect.write(present, raw), ensure_ascii=False))
            else:
                edit.set((*edit.table, name), dialect.write(present, raw))
    return replace(plan, after=edit.finish().content, parking=parking)


def store_keys(host: Host, keys: Mapping[str, str]) -> list[str]:
    """Returns what the user must be told."""
    store = SecretStore(host.data_dir)
    places = {store.set(reference, key) for reference, key in keys.items()}
    notice = tr(
        "No keychain is available, so the secret is in the file {path}, which only you can read.", path=store.path
    )
    return [notice] if "file" in places else []


def forget_keys(host: Host, references: Iterable[str]) -> None:
    for reference in references:
        SecretStore(host.data_dir).delete(reference)


def forget_unused_keys(host: Host, files: Iterable[Path], among: Collection[str] | None = None) -> None:
    """Keeps those that the clients' `files`, a disabled entry, the history or a copy in `seen/` refers to.

    Call it with the lock on changes held. If one of those cannot be read, all stay.
    """
    with contextlib.suppress(OSError, McptrayError):
        unused = {
            name
            for name in SecretStore(host.data_dir).names()
            if references_in(name) and (among is None or name in among)
        }
        own = ("parked.json", "history.json", "seen/*", "backups/*")
        for path in [*files, *(path for pattern in own for path in host.data_dir.glob(pattern))]:
            if unused and path.is_file():
                # Without its zeros, UTF-16 reads as ASCII.
                unused -= set(references_in(path.read_bytes().replace(b"\0", b"").decode("latin-1")))
        forget_keys(host, unused)


def _referred(
    client: Client, entry: Entry, secrets: Sequence[str], spare: dict[str, str]
) -> tuple[Entry, dict[str, str]]:
    """A key that has not changed keeps its reference, from `spare`."""
    args, env, command = dict(enumerate(entry.args)), dict(entry.env), {"": entry.command}
    places: dict[str, dict[Any, str]] = {"args": args, "env": env, "command": command}
    found = [it for it in credentials_with(entry, secrets) if it.place in places and not references_in(it.value)]
    # What the client fills in has to stay where the client sees it.
    found = [it for it in found if not client.variables.find(it.value)]
    references, keys = [], {}
    for credential in found:
        reference = next((it for it, key in spare.items() if key == credential.value), None) or new_reference()
        if spare.pop(reference, None) is None:
            keys[reference] = credential.value
        references.append(reference)
    for credential, reference in reversed(list(zip(found, references, strict=True))):
        text = places[credential.place][credential.key]
        places[credential.place][credential.key] = text[: credential.start] + reference + text[credential.end :]
    return replace(entry, command=command[""], args=tuple(args.values()), env=env), keys
