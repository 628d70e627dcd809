"""Rules about sound entries that a client still does not start: refused names, switches and trust."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mcptray.clients.shapes import suggested_name
from mcptray.clients.surroundings import switch_of
from mcptray.clients.table import is_shared
from mcptray.clients.traits import APPROVE, Settings, Switch
from mcptray.common.i18n import tr
from mcptray.doctor.config.revision import EntryEvidence, Revision
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import EnableEntry, Fix, PutEntry, RenameEntry, RewriteFile, ValueEdit
from mcptray.doctor.ids import FindingId, Stage
from mcptray.documents.repairing.duplicates import free_name
from mcptray.documents.syntax import value_at


def refused_name(subject: EntryEvidence) -> Iterator[Finding]:
    revision, client, name = subject.revision, subject.client, subject.name
    if name in client.names.reserved:
        title = tr("{client} keeps the name {name} for a server of its own", client=client.title, name=name)
        remedy = tr("Give the server another name.")
    elif not client.names.loads_any and not re.fullmatch(client.names.pattern, name):
        title = tr("{client} never starts a server called “{name}”", client=client.title, name=name)
        remedy = tr("Use only these characters in its name: {allowed}", allowed=client.names.allowed or "a-z 0-9 -")
    else:
        return
    better = client.names.accepted(name) or suggested_name(subject.raw)
    better = free_name(better, revision.servers) if better in revision.servers else better
    fix = Fix(tr("Rename it to {name}", name=better), RenameEntry(better))
    yield Finding(FindingId.SERVER_NAME, title, revision.quote_key(subject.path), remedy, (fix,))


def switched_off(subject: EntryEvidence) -> Iterator[Finding]:
    revision, name, installed = subject.revision, subject.name, subject.parked or subject.installed
    evidence = revision.evidence
    dialect, summary = evidence.client.dialect, tr("Switch it on")
    fix = Fix(summary, EnableEntry(), automatic=False)
    if not (installed.entry.command or installed.entry.url):
        return  # Switched on, it would have nothing to start.
    if installed.parked:
        shown = tr("You switched it off in mcptray, which keeps its entry.")
    elif not installed.entry.enabled:
        shown = revision.quote_key((*subject.path, *(flag for flag in dialect.off_flags if flag in installed.raw)))
        if dialect.off_list and dialect.read(name, installed.raw).enabled:
            shown = revision.quote_key(dialect.off_list)
    elif switch := switch_of(evidence.around, Settings(evidence.file, revision.data), name):
        yield _switched_elsewhere(subject, switch)
        return
    else:
        return
    title = tr("{name} is switched off in {client}", name=name, client=evidence.client.title)
    yield Finding(
        FindingId.DISABLED, title, shown, tr("Switch it on if you want its tools."), (fix,), severity="warning"
    )


def _switched_elsewhere(subject: EntryEvidence, switch: Switch) -> Finding:
    name, client = subject.name, subject.client.title
    if switch.state == "unknown":
        title = tr("mcptray cannot tell whether {name} is switched on in {client}", name=name, client=client)
        remedy = tr("Look at the list of servers in {client}, and at this setting.", client=client)
        return Finding(FindingId.SWITCH_UNKNOWN, title, switch.place, remedy, severity="warning")
    if switch.state == "pending":
        title = tr("{name} waits for your approval in {client}", name=name, client=client)
        remedy = tr(APPROVE, client=client)
    else:
        title = tr("{name} is switched off in {client}", name=name, client=client)
        remedy = tr("Switch it on if you want its tools.")
    fixes = (_settings_fix(tr("Switch it on"), switch),) if switch.turn_on else ()
    return Finding(FindingId.DISABLED, title, switch.place, remedy, fixes, severity="warning")


def project_gone(subject: EntryEvidence) -> Iterator[Finding]:
    """Claude Code keeps a project's servers in the user's file long after the folder is deleted."""
    evidence = subject.revision.evidence
    if evidence.is_section and not evidence.folder_exists:
        yield Finding(
            FindingId.WORKING_DIRECTORY,
            tr("{name} belongs to a project folder that no longer exists", name=subject.name),
            tr("There is no folder {path}.", path=evidence.file.project),
            tr("If the project has moved, add the server again in its new folder."),
            severity="warning",
            at=Stage.ENABLED,
        )


def distrusted_folder(revision: Revision) -> Iterator[Finding]:
    """In such a folder the client starts not even the user's own servers. Of a folder with no record, it asks."""
    evidence, client, folder = revision.evidence, revision.client, revision.evidence.around.folder
    if evidence.file.project or not (client.distrust_stops_all and client.trust and folder and revision.servers):
        return
    trust = client.trust(replace(evidence.around, user=Settings(evidence.file, revision.data)), folder)
    if trust and trust.is_trusted is False:
        yield Finding(
            FindingId.UNTRUSTED_PROJECT,
            tr("{client} starts no server in this folder, because it is not trusted", client=evidence.client.title),
            tr("{path} does not record {folder} as trusted.", path=trust.record.file.path, folder=folder),
            tr("Start {client} in another folder, or change this folder's trust in it.", client=evidence.client.title),
            severity="warning",
        )


def untrusted_project(subject: EntryEvidence) -> Iterator[Finding]:
    evidence, client = subject.revision.evidence, subject.client
    project, user = evidence.file.folder, evidence.around.user
    trust = client.trust(evidence.around, project) if client.trust and project and is_shared(evidence.file) else None
    if not (user and trust) or trust.is_trusted:
        return
    summary = tr("Trust this folder in {client}", client=client.title)
    fixes = [_settings_fix(summary, trust.grant)] if trust.grant else []
    if subject.name not in (value_at(user.data, (client.key,)) or ()):
        copy = PutEntry(subject.installed.entry, user.file)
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
    assert switch.turn_on
    present = value_at(switch.settings.data, switch.path)
    edit = ValueEdit(switch.path, present, switch.turn_on(present))
    return Fix(summary, RewriteFile(switch.settings.file, edit=edit), automatic=False)
