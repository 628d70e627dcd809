"""Rules about sound entries that a client still does not start: refused names, switches and trust."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mcptray.clients.shapes import suggested_name
from mcptray.clients.table import client_by_id, is_shared
from mcptray.clients.traits import Settings, Switch
from mcptray.common.i18n import tr
from mcptray.doctor.config.revision import Draft
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import EnableEntry, Fix, PutEntry, RenameEntry, RewriteFile
from mcptray.doctor.ids import FindingId, Stage
from mcptray.documents.document import parse, set_value, value_at
from mcptray.documents.encoding import decode
from mcptray.documents.repairing.duplicates import free_name
from mcptray.model import Installed


def refused_name(draft: Draft, installed: Installed) -> Iterator[Finding]:
    client, name = draft.evidence.client, installed.entry.name
    if name in client.names.reserved:
        title = tr("{client} keeps the name {name} for a server of its own", client=client.title, name=name)
        remedy, better = tr("Give the server another name."), "my-" + name.lower().replace(" ", "-")
    elif not client.names.loads_any and not re.fullmatch(client.names.pattern, name):
        title = tr("{client} never starts a server called “{name}”", client=client.title, name=name)
        remedy = tr("Use only these characters in its name: {allowed}", allowed=client.names.allowed or "a-z 0-9 -")
        better = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-").lower() or suggested_name(installed.raw)
    else:
        return
    better = free_name(better, draft.servers) if better in draft.servers else better
    fix = Fix(tr("Rename it to {name}", name=better), RenameEntry(better))
    yield Finding(FindingId.SERVER_NAME, title, _line_of(draft, name), remedy, (fix,))


def switched_off(draft: Draft, installed: Installed) -> Iterator[Finding]:
    evidence, name = draft.evidence, installed.entry.name
    dialect, summary = evidence.client.dialect, tr("Switch it on")
    fix = Fix(summary, EnableEntry(), automatic=False)
    if installed.parked:
        shown = tr("You switched it off in mcptray, which keeps its entry.")
    elif not installed.entry.enabled:
        shown = _line_of(draft, name, *(flag for flag in dialect.off_flags if flag in installed.raw))
        if dialect.off_list and dialect.read(name, installed.raw).enabled:
            shown = draft.quote_key(dialect.off_list)
    elif switch := next(
        iter(evidence.client.switches(evidence.around, Settings(evidence.file, draft.data), name)), None
    ):
        shown = f"{switch.settings.file.path}: {' → '.join(switch.path)}"
        fix = _settings_fix(summary, switch)
    else:
        return
    title = tr("{name} is switched off in {client}", name=name, client=evidence.client.title)
    yield Finding(
        FindingId.DISABLED, title, shown, tr("Switch it on if you want its tools."), (fix,), severity="warning"
    )


def project_gone(draft: Draft, installed: Installed) -> Iterator[Finding]:
    """Claude Code keeps a project's servers in the user's file long after the folder is deleted."""
    evidence = draft.evidence
    if evidence.is_section and not evidence.folder_exists:
        yield Finding(
            FindingId.WORKING_DIRECTORY,
            tr("{name} belongs to a project folder that no longer exists", name=installed.entry.name),
            tr("There is no folder {path}.", path=evidence.file.project),
            tr("If the project has moved, add the server again in its new folder."),
            severity="warning",
            at=Stage.ENABLED,
        )


def distrusted_folder(draft: Draft) -> Iterator[Finding]:
    """In such a folder the client starts not even the user's own servers. Of a folder with no record, it asks."""
    evidence, client, folder = draft.evidence, draft.evidence.client, draft.evidence.around.folder
    if evidence.file.project or not (client.distrust_stops_all and client.trust and folder and draft.servers):
        return
    trust = client.trust(replace(evidence.around, user=Settings(evidence.file, draft.data)), folder)
    if trust and trust.is_trusted is False:
        yield Finding(
            FindingId.UNTRUSTED_PROJECT,
            tr("{client} starts no server in this folder, because it is not trusted", client=evidence.client.title),
            tr("{path} does not record {folder} as trusted.", path=trust.record.file.path, folder=folder),
            tr("Start {client} in another folder, or change this folder's trust in it.", client=evidence.client.title),
            severity="warning",
        )


def untrusted_project(draft: Draft, installed: Installed) -> Iterator[Finding]:
    evidence, client = draft.evidence, draft.evidence.client
    project, user = evidence.file.project, evidence.around.user
    trust = client.trust(evidence.around, project) if client.trust and project and is_shared(evidence.file) else None
    if not (user and trust) or trust.is_trusted:
        return
    summary = tr("Trust this folder in {client}", client=client.title)
    fixes = [_settings_fix(summary, trust.grant)] if trust.grant else []
    if installed.entry.name not in (value_at(user.data, (client.key,)) or ()):
        copy = PutEntry(installed.entry, user.file)
        fixes.append(Fix(tr("Add the server to your own config file instead"), copy, automatic=False))
    yield Finding(
        FindingId.UNTRUSTED_PROJECT,
        tr("{client} ignores this project's servers, because the folder is not trusted", client=client.title),
        tr("{path} does not record {folder} as trusted.", path=trust.record.file.path, folder=project),
        tr(
            "If you trust whoever wrote this project, open it in {client} and accept the question.", client=client.title
        ),
        tuple(fixes),
    )


def _settings_fix(summary: str, switch: Switch) -> Fix:
    settings, path, change = switch
    syntax = client_by_id(settings.file.client).syntax

    def rewrite(content: bytes) -> bytes:
        decoded = decode(content)
        value = change(value_at(parse(decoded.text, syntax), path, []))
        return decoded.encode(set_value(decoded.text, syntax, path, value))

    return Fix(summary, RewriteFile(settings.file, rewrite), automatic=False)


def _line_of(draft: Draft, *keys: str) -> str:
    return draft.quote_key((*draft.evidence.container, *keys))
