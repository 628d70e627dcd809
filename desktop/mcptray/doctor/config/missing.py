"""Rules about entries that are not in the file: they were put in another one, or the client dropped them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from mcptray.clients.table import is_shared
from mcptray.clients.traits import Decoy
from mcptray.common.i18n import tr
from mcptray.common.masking.credentials import credentials
from mcptray.doctor.config.evidence import FileEvidence
from mcptray.doctor.config.revision import Revision
from mcptray.doctor.findings import Finding, Severity
from mcptray.doctor.fixes import Fix, PutEntry, RestoreEntries, RestoreFile, StartAfresh
from mcptray.doctor.ids import FindingId
from mcptray.documents.document import set_value
from mcptray.model import Entry, Installed


class DecoyEntry(NamedTuple):
    evidence: FileEvidence
    decoy: Decoy
    entry: Entry


class Remains(NamedTuple):
    evidence: FileEvidence
    # None if the file is beyond repair.
    revision: Revision | None
    # The entries of each copy that the client made of a damaged file.
    copies: dict[Path, list[Installed]]


def wrong_file(found: DecoyEntry) -> Iterator[Finding]:
    evidence, decoy, entry = found
    client = evidence.client
    if decoy.is_certain:
        title = tr("{name} is in a file that {client} does not read", name=entry.name, client=client.title)
    else:
        title = tr("{name} is in a file that {client} may not read", name=entry.name, client=client.title)
    remedy = tr("Add it to {path}.", path=evidence.file.path)
    if decoy.needs_choice:
        remedy += " " + tr("There are several installations, so check that this is the one that you use.")
    # A project's file is often committed, so a secret goes into it only when the user says so.
    would_share = is_shared(evidence.file) and bool(credentials(entry))
    fix = Fix(
        tr("Add it to the file that {client} reads", client=client.title),
        PutEntry(entry, evidence.file),
        automatic=decoy.is_certain and not decoy.needs_choice and not would_share,
    )
    shown = tr("It is in {decoy}, but not in {path}.", decoy=decoy.path, path=evidence.file.path)
    yield Finding(
        FindingId.WRONG_FILE, title, shown, remedy, (fix,), severity="error" if decoy.is_certain else "warning"
    )


def lost_entries(remains: Remains) -> Iterator[Finding]:
    evidence, revision, copies = remains
    client, path = evidence.client, evidence.file.path
    present = revision.servers if revision else {}
    is_cut_off = revision.is_cut_off if revision else _stops_short(evidence)
    shown = tr("They were in {path} when mcptray last read it.", path=path)
    vanished = tuple(entry for entry in evidence.vanished if entry.name not in present)
    if evidence.before_blank:
        yield from () if evidence.is_section else (_emptied(evidence, evidence.before_blank.names, shown),)
    elif vanished and revision and (severity := _severity_of_loss(revision, bool(copies))):
        fix = Fix(tr("Restore the lost servers"), RestoreEntries(vanished), automatic=severity == "error")
        yield _loss(evidence, [entry.name for entry in vanished], severity, shown, fix)
    elif (is_cut_off or evidence.is_blank) and (lost := _differing(evidence.last_seen, present)):
        # What else stood in the missing part of the file is gone, so the user may prefer a backup.
        base = revision or Revision(evidence, "", "")
        yield _loss(evidence, lost, "error", shown, _restoring(replace(base, is_certain=evidence.is_blank), lost))
    elif revision and not present and (copy := next((copy for copy, found in copies.items() if found), None)):
        lost = {found.entry.name: found.raw for found in copies[copy]}
        shown = tr("{client} set the file aside as damaged: {path}", client=client.title, path=copy)
        yield _loss(evidence, lost, "error", shown, _restoring(revision, lost))
    elif is_cut_off or (evidence.is_blank and (not client.tolerance.comments or b"\0" in (evidence.content or b""))):
        emptied = replace(revision, text="{}\n" * (client.syntax == "json")) if revision and evidence.is_blank else None
        yield Finding(
            FindingId.CLIENT_REWRITES_CONFIG,
            tr("The config file is empty or cut off, as when a program is stopped while it saves"),
            tr("{path} has {count} bytes.", path=path, count=len(evidence.content or b"")),
            tr("If it held more servers, restore it from a backup or add them again."),
            (emptied.fix(tr("Start the file afresh")),) if emptied else (),
            severity="warning",
        )


def _emptied(evidence: FileEvidence, names: tuple[str, ...], shown: str) -> Finding:
    """Every edit of the file is refused until one of the two fixes has been applied."""
    restore = Fix(tr("Restore the file as it was last seen"), RestoreFile())
    afresh = Fix(tr("Start the file afresh"), StartAfresh(), automatic=False)
    remedy = tr("The file is now empty. Restore it or, if you emptied it yourself, start it afresh.")
    finding = replace(_loss(evidence, names, "error", shown, restore, remedy), fixes=(restore, afresh))
    title = tr("The config file of {client} has lost its settings", client=evidence.client.title)
    return finding if names else replace(finding, title=title)


def _stops_short(evidence: FileEvidence) -> bool:
    """Of a file that is past repair."""
    content = (evidence.content or b"").strip(b" \t\r\n\0")
    is_open = content.count(b"{") > content.count(b"}") and not content.endswith(b"}")
    return evidence.client.syntax == "json" and is_open


def _severity_of_loss(revision: Revision, has_damaged_copy: bool) -> Severity | None:
    """None where the user will have removed the entries."""
    evidence, client = revision.evidence, revision.client
    keys = revision.data if isinstance(revision.data, dict) else {}
    # An editor or the client's own remove command leaves the key of the servers, or else other servers, behind.
    saves_own_state = client.overwrites_while_running or (client.damaged_copies and client.key not in keys)
    was_reset = bool(keys) and saves_own_state and not evidence.file.project
    if evidence.is_blank or (not revision.servers and (was_reset or has_damaged_copy)):
        return "error"
    has_saved = bool(keys.keys() - {client.key}) or not revision.servers
    return "warning" if client.overwrites_while_running and has_saved else None


def _differing(seen: Mapping[str, Any], present: Mapping[str, Any]) -> dict[str, Any]:
    return {name: raw for name, raw in seen.items() if present.get(name) != raw}


def _restoring(revision: Revision, entries: Mapping[str, Any]) -> Fix:
    text = revision.text
    for name, raw in entries.items():
        text = set_value(text, revision.client.syntax, (*revision.container, name), raw)
    return revision.with_text(text).fix(tr("Restore the lost servers"))


def _loss(
    evidence: FileEvidence, names: Iterable[str], severity: Severity, shown: str, fix: Fix, remedy: str = ""
) -> Finding:
    client = evidence.client
    title = tr(
        "The config file of {client} has lost these servers: {names}", client=client.title, names=", ".join(names)
    )
    remedy = remedy or tr("Restore them. If you removed them yourself, dismiss this in mcptray's window.")
    if client.overwrites_while_running:
        remedy += " " + tr("Quit {client} first, or it writes its own copy over the file again.", client=client.title)
    return Finding(FindingId.CLIENT_REWRITES_CONFIG, title, shown, remedy, (fix,), severity=severity)
