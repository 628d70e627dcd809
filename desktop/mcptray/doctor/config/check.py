"""Judges one file as its client would: from its bytes to the entries that the client goes on to start."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mcptray.clients.reading import BrokenFileError, Listing, snapshot_of
from mcptray.clients.shapes import is_entry
from mcptray.common.i18n import tr
from mcptray.doctor.config import activation as standing
from mcptray.doctor.config import fields, value_types
from mcptray.doctor.config import missing as elsewhere
from mcptray.doctor.config.entries import Flaw, Subject
from mcptray.doctor.config.evidence import FileEvidence, gather
from mcptray.doctor.config.placement import placed_draft
from mcptray.doctor.config.revision import Draft, Fault
from mcptray.doctor.config.slipped import rejoined_draft
from mcptray.doctor.config.syntax import decoded_draft, parsed_draft, parsed_once
from mcptray.doctor.findings import Finding, Severity
from mcptray.doctor.fixes import Fix, RewriteFile
from mcptray.doctor.ids import FindingId, Stage
from mcptray.documents.document import rename_key, set_value, value_at
from mcptray.documents.encoding import decode
from mcptray.documents.repairing.moves import with_comments_of
from mcptray.documents.syntax import DocumentError
from mcptray.model import ConfigFile, Entry, Installed
from mcptray.system.host import Host

# Each is given the entry with the flaws of those before it corrected.
FIELD_RULES: tuple[Callable[[Subject], Iterator[Flaw]], ...] = (
    value_types.variable_names,
    fields.misspelt_fields,
    fields.address_as_command,
    fields.misplaced_fields,
    fields.misplaced_variables,
    value_types.text_values,
    value_types.word_lists,
    value_types.numbers_and_switches,
    fields.transport_type,
    fields.smart_punctuation,
    value_types.other_types,
    fields.mixed_transports,
    fields.nothing_to_start,
)
STANDING_RULES = (standing.project_gone, standing.untrusted_project, standing.switched_off, standing.refused_name)
_MOST_FLAWS_PER_RULE = 8


@dataclass(frozen=True)
class CheckedServer:
    # As the client starts it, or if it does not, as it will be once the file is repaired.
    installed: Installed
    # The root cause first. They include a fault of the whole file that hides this entry.
    findings: tuple[Finding, ...]
    # Whether the client goes on to start it.
    is_loaded: bool
    # As it will be after every fix.
    repaired: Installed
    # Faults that it starts with: the likely cause if it then fails, and otherwise warnings.
    suspicions: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class FileCheck:
    file: ConfigFile
    # Faults of the whole file.
    findings: tuple[Finding, ...]
    # Every entry that could be recovered, from wrong keys and wrong files too.
    servers: tuple[CheckedServer, ...]
    # Whether the client loads anything from the file.
    is_readable: bool


def check_file(
    host: Host, file: ConfigFile, listing: Listing | None = None, vanished: Sequence[Entry] = ()
) -> FileCheck:
    """Only reads. `listing` supplies the entries that we keep while they are switched off."""
    parked = [installed for installed in listing.servers if installed.parked] if listing else []
    return judge(gather(host, file, vanished), parked)


def judge(evidence: FileEvidence, parked: Sequence[Installed] = ()) -> FileCheck:
    draft, faults, corrected = _repaired(evidence)
    fatal = [fault.finding for fault in faults if fault.effect == "fatal"]
    servers: dict[str, CheckedServer] = {}
    if draft:
        as_written = _as_written(draft)
        for name, raw in corrected.items():
            own = [fault for fault in faults if name in fault.servers]
            if draft.is_garbled and not fatal and as_written.get(name, raw) != draft.servers[name]:
                own.insert(0, replace(faults[0], effect="suspect"))
            servers[name] = _checked(draft, name, raw, as_written.get(name, raw), own, fatal)
        for kept in parked:
            servers.setdefault(
                kept.entry.name, CheckedServer(kept, tuple(standing.switched_off(draft, kept)), False, kept)
            )
    for decoy, content in evidence.decoys:
        for found in _entries_in(evidence, content):
            finding = elsewhere.wrong_file(evidence, decoy, found.entry)
            finding = _unfixable(finding) if _is_guessed(content, found) else finding
            servers.setdefault(found.entry.name, CheckedServer(found, (*fatal[:1], finding), False, found))
    copies = {
        path: [found for found in _entries_in(evidence, content) if not _is_guessed(content, found)]
        for path, content in evidence.damaged_copies
    }
    findings = [] if evidence.is_section else [fault.finding for fault in faults if not fault.servers]
    losses = elsewhere.lost_entries(evidence, draft, copies)
    findings += map(_unfixable, losses) if draft and draft.is_garbled else losses
    findings += standing.distrusted_folder(draft) if draft else ()
    findings.sort(key=lambda finding: (finding.severity != "error", finding.stage != Stage.FILE))
    return FileCheck(evidence.file, tuple(findings), tuple(servers.values()), is_readable=not fatal)


def _repaired(evidence: FileEvidence) -> tuple[Draft | None, list[Fault], dict[str, Any]]:
    """The file with its syntax and keys repaired, all faults on the way, and each entry with its fields corrected."""
    if error := evidence.unreadable:
        title = tr("{client} cannot open its config file", client=evidence.client.title)
        return (
            None,
            [Fault(Finding(FindingId.CONFIG_SYNTAX, title, error.title, error.remedy, at=Stage.FILE), "fatal")],
            {},
        )
    draft, faults = decoded_draft(evidence)
    is_garbled = draft is not None and draft.is_garbled
    for step in (parsed_draft, placed_draft, rejoined_draft):
        if draft:
            draft, more = step(draft)
            faults += more
    faults = faults if is_garbled else _with_writable_fixes(evidence, faults)
    corrected = {}
    for name, raw in draft.servers.items() if draft else ():
        assert draft
        if not fields.is_no_server(subject := Subject(draft, name, raw)):
            is_hidden = any(fault.effect == "hides" and name in fault.servers for fault in faults)
            corrected[name], more = _corrected(subject, is_hidden)
            faults += more
    if is_garbled:
        faults[1:] = [replace(fault, finding=_unfixable(fault.finding)) for fault in faults[1:]]
    return draft, faults, corrected


def _unfixable(finding: Finding) -> Finding:
    """Any fix would write the text in the guessed encoding, so the user chooses the encoding first."""
    remedy = f"{finding.remedy} {tr('mcptray can fix this once that file is saved as UTF-8.')}"
    return replace(finding, remedy=remedy, fixes=()) if finding.fixes else finding


def _with_writable_fixes(evidence: FileEvidence, faults: list[Fault]) -> list[Fault]:
    """A file that is still broken is never written, so such a fix gives way to that of the next fault."""
    following: tuple[Fix, ...] = ()
    kept = []
    for fault in reversed(faults):
        if not fault.servers and fault.finding.severity != "info":
            following = (
                fault.finding.fixes if all(_is_writable(evidence, fix) for fix in fault.finding.fixes) else following
            )
            fault = replace(fault, finding=replace(fault.finding, fixes=following))
        kept.append(fault)
    return kept[::-1]


def _is_writable(evidence: FileEvidence, fix: Fix) -> bool:
    assert isinstance(fix.change, RewriteFile)
    try:
        snapshot_of(evidence.file, fix.change.rewrite(evidence.content or b""))
    except BrokenFileError:
        return False
    return True


def _corrected(subject: Subject, is_hidden: bool) -> tuple[Any, list[Fault]]:
    faults, flaws = [], list[Flaw]()
    for rule in (value_types.whole_entry, *FIELD_RULES):
        for _ in range(_MOST_FLAWS_PER_RULE):
            if (flaw := next(rule(subject), None)) is None:
                break
            # An entry that the client does not see cannot make it refuse the file.
            if is_hidden and flaw.effect == "fatal":
                flaw = replace(flaw, effect="hides")
            flaws.append(flaw)
            faults.append(Fault(_finding(subject, tuple(flaws)), flaw.effect, (subject.name,)))
            if flaw.corrected is None:
                return subject.raw, faults
            subject = replace(subject, raw=flaw.corrected)
    return subject.raw, faults


def _finding(subject: Subject, flaws: tuple[Flaw, ...]) -> Finding:
    """About the last flaw. Its fix includes the corrections before it."""
    draft, flaw, syntax = subject.draft, flaws[-1], subject.client.syntax

    def edit(old_text: str) -> str:
        text = old_text
        for old, new in (pair for earlier in flaws for pair in earlier.renamed.items()):
            text = rename_key(text, syntax, (*subject.path, old), new)
        return with_comments_of(old_text, set_value(text, syntax, subject.path, flaw.corrected), syntax)

    automatic = all(earlier.automatic for earlier in flaws)
    fixes = () if flaw.corrected is None else (draft.fix_at(subject.path, edit, flaw.summary, automatic=automatic),)
    remedy = flaw.remedy
    if flaw.effect == "fatal":
        remedy += " " + tr(
            "Because of this fault in {name}, {client} loads none of its servers.",
            name=subject.name,
            client=subject.client.title,
        )
    severity: Severity = "warning" if flaw.effect == "suspect" else "error"
    return Finding(
        flaw.id,
        flaw.title,
        draft.quote_key(subject.path + flaw.place),
        remedy,
        fixes,
        severity=severity,
        at=Stage.SYNTAX,
    )


def _as_written(draft: Draft) -> dict[str, Any]:
    text = (draft.evidence.content or b"").decode(errors="replace") if draft.is_garbled else draft.original
    try:
        return replace(draft, data=parsed_once(text, draft.evidence.client.syntax)).servers
    except DocumentError:
        return {}


def _checked(draft: Draft, name: str, raw: Any, written: Any, own: list[Fault], fatal: list[Finding]) -> CheckedServer:
    repaired = _installed(draft, name, raw)
    obstacles = (
        [finding for rule in STANDING_RULES for finding in rule(draft, repaired)] if isinstance(raw, dict) else []
    )
    obstacles = list(map(_unfixable, obstacles)) if draft.is_garbled else obstacles
    is_loaded = not fatal and not obstacles and all(fault.effect != "hides" for fault in own)
    suspicions = tuple(fault.finding for fault in own if fault.effect == "suspect" and is_loaded)
    findings = [
        *fatal[:1],
        *(fault.finding for fault in own if not (is_loaded and fault.effect == "suspect")),
        *obstacles,
    ]
    unique = sorted({id(finding): finding for finding in findings}.values(), key=lambda it: it.severity != "error")
    return CheckedServer(
        _installed(draft, name, written) if is_loaded else repaired, tuple(unique), is_loaded, repaired, suspicions
    )


def _installed(draft: Draft, name: str, raw: Any) -> Installed:
    dialect = draft.evidence.client.dialect
    entry = dialect.read(name, raw)
    # With both, a client that goes by the type ignores the command.
    if entry.command and entry.url and raw.get("type") in ("http", "sse") and "http" in dialect.types:
        entry = replace(entry, transport=raw["type"])
    switched_off = value_at(draft.data, dialect.off_list) if dialect.off_list else None
    if isinstance(switched_off, list) and name in switched_off:
        entry = replace(entry, enabled=False)
    return Installed(draft.evidence.file, entry, raw)


def _entries_in(evidence: FileEvidence, content: bytes) -> list[Installed]:
    """What another file holds, as entries of this one."""
    draft, _, corrected = _repaired(FileEvidence(evidence.file, content, is_decoy=True, names_file=evidence.names_file))
    return [_installed(draft, name, raw) for name, raw in corrected.items() if draft and is_entry(raw)]


def _is_guessed(content: bytes, found: Installed) -> bool:
    """Whether an entry of another file has text that rests on a guess at that file's encoding."""
    try:
        decode(content)
    except DocumentError:
        return not str((found.entry.name, found.raw)).isascii()
    return False
