"""From a draft and the user's values to the entry that one client can start."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcptray.catalog.draft import Draft, slot
from mcptray.catalog.json_fields import as_text
from mcptray.clients.launch.startable import made_portable, make_startable
from mcptray.clients.table import client_by_id, is_shared
from mcptray.clients.traits import Client
from mcptray.clients.translation import only_bridge_carries, translate
from mcptray.clients.wrapping.relay import bundled_entry
from mcptray.common.fields import FieldError, check_values
from mcptray.common.i18n import tr
from mcptray.common.masking.redaction import MASK, redact_data, redact_entry
from mcptray.common.shellwords import join_words
from mcptray.common.text import escaped
from mcptray.model import ConfigFile, Entry
from mcptray.system.host import Host


def checked_values(draft: Draft, values: Mapping[str, Any]) -> dict[str, Any]:
    """A folder must exist. A file need not, since many servers create theirs."""
    checked = check_values(draft.fields, values, paths_must_exist=False)
    folders = [field for field in draft.fields if field.type == "folder" and values.get(field.key)]
    check_values(folders, {field.key: values[field.key] for field in folders})
    return checked


def needs_bridge(draft: Draft, file: ConfigFile) -> bool:
    """The bridge is a path on this computer, so a shared file gets it only where the client cannot connect at all."""
    if draft.entry.transport not in client_by_id(file.client).dialect.transports:
        return True
    return bool(draft.dialect) and not is_shared(file) and only_bridge_carries(draft.entry, draft.dialect, file.client)


def fitted(
    host: Host, draft: Draft, values: Mapping[str, Any], file: ConfigFile, cmd: bool | None = None
) -> tuple[Entry, list[str]]:
    """The entry for `file`, and notes for the user. One that `needs_bridge` is still remote."""
    if draft.kind:
        added, notes = translate(host, draft.entry, draft.dialect or file.client, file.client)
        ours = replace(bundled_entry(host, file.client, draft.name), env=added.env, cwd=added.cwd, extra=added.extra)
        entry, start_notes = make_startable(host, file, ours, cmd)
        return entry, notes + start_notes
    client, entry = client_by_id(file.client), replace(draft.filled(values), enabled=True)
    is_bridged, folder = needs_bridge(draft, file), Path(entry.cwd) if entry.cwd else draft.folder
    notes = []
    if draft.dialect or is_bridged:
        entry, notes = translate(host, entry, draft.dialect or client.id, client.id, bridged=is_bridged)
        entry = made_portable(entry) if is_shared(file) else entry
    _require_values(draft, values, entry, client, is_bridged)
    entry, start_notes = make_startable(host, file, entry, cmd, typed_in=folder)
    if draft.bundle is None or draft.bundle.folder.exists() or is_shared(file):
        notes += start_notes  # Otherwise they would miss a program that is not unpacked yet.
    return entry, notes


def shown(host: Host, entry: Entry, secrets: list[str]) -> str:
    """What will run, or be contacted, for the user to read before it does. Secrets are masked."""

    entry = redact_entry(entry, secrets)
    if entry.is_remote:
        lines = [entry.url, *(f"{name}: {value}" for name, value in entry.headers.items())]
    else:
        lines = [f"cd {join_words([entry.cwd], windows=host.is_windows)}"] if entry.cwd else []
        lines += [f"{name}={value}" for name, value in entry.env.items()]
        lines.append(join_words(entry.argv, windows=host.is_windows))
    # Fields such as `trust` and `autoApprove` let its tools run unasked.
    extra = redact_data(entry.extra, secrets)
    lines += [f"{key}: {as_text(value)}" for key, value in extra.items() if value]
    return "\n".join(map(escaped, lines))


def preview(host: Host, draft: Draft, typed: Mapping[str, Any]) -> str:
    """`shown` for a form that is still being filled: a required value that is missing stays as its slot."""
    values: dict[str, Any] = {}
    for field in draft.fields:
        value = typed.get(field.key)
        if value not in (None, "", []):
            values[field.key] = MASK if field.type == "secret" else value
        elif field.default is not None:
            values[field.key] = field.default
        elif field.required:
            values[field.key] = slot(field.key)
    return shown(host, draft.filled(values), [])


def _require_values(draft: Draft, values: Mapping[str, Any], entry: Entry, client: Client, is_bridged: bool) -> None:
    """A variable that the client cannot fill in would reach the server as its own name."""
    problems = {}
    for key, variable in draft.variables.items():
        is_left = any(
            variable in text and not (client.variables.env_form and client.variables.find(text)) for text in entry.texts
        )
        if key not in values and (is_left or is_bridged):
            problems[key] = tr(
                "{client} cannot fill in {variable}, so a value is required.", client=client.title, variable=variable
            )
    if problems:
        raise FieldError(problems)
