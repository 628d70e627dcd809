"""Judges one file as its client would: from its bytes to the entries that the client goes on to start.

The file is repaired step by step, in memory, and each rule is given it with the faults before that rule repaired.
"""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from mcptray.clients.reading import BrokenFileError, Listing, snapshot_of
from mcptray.clients.shapes import is_entry
from mcptray.common.i18n import tr
from mcptray.doctor.config import layering
from mcptray.doctor.config.encoding import decoding_of
from mcptray.doctor.config.evidence import FileEvidence, gather
from mcptray.doctor.config.fields import is_no_server
from mcptray.doctor.config.missing import DecoyEntry, Remains
from mcptray.doctor.config.revision import EntryEvidence, Fault, Revision
from mcptray.doctor.config.syntax import parsed_once, parsing_of
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import Fix, RewriteFile
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.rules import RULES, When, ask
from mcptray.documents.document import decode
from mcptray.documents.syntax import DocumentError
from mcptray.model import ConfigFile, Entry, Installed
from mcptray.system.host import Host

_MOST_FAULTS_PER_RULE = 8
_Finding = TypeVar("_Finding", bound=Finding)
# Whether a text is the path of a file that exists.
_NamesFile = Callable[[str], bool]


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
    evidence = gather(host, file, vanished)
    if listing and (file.plugin or file.owner):
        if listing.error:
            unreadable = Finding(FindingId.CONFIG_SYNTAX, listing.error.title, "", listing.error.remedy)
            return FileCheck(file, (unreadable,), (), is_readable=True)
        evidence = layering.as_own_file(evidence, listing)
    check = judge(evidence, parked, lambda text: os.path.exists((evidence.around.folder or host.home) / text))
    if not listing:
        return check
    listed = {it.entry.name: it for it in listing.servers}
    servers = (_among_layers(it, listed.get(it.installed.entry.name), listing) for it in check.servers)
    return replace(check, servers=tuple(servers))


def _among_layers(server: CheckedServer, listed: Installed | None, listing: Listing) -> CheckedServer:
    """With what the client's other files, or the entry's plugin, do to it."""
    if listed is None or listed.parked:
        return server
    installed = replace(server.installed, added_env=listed.added_env)
    findings = server.findings
    if listed.switched_in or (listed.file.plugin and not listed.entry.enabled):
        installed = replace(installed, entry=replace(installed.entry, enabled=listed.entry.enabled))
    if obstacle := layering.obstacle(listed, is_sealed=listing.is_sealed):
        kept = (it for it in findings if it.id != FindingId.DISABLED and it.severity == "error")
        return replace(server, installed=installed, findings=(*kept, obstacle), is_loaded=False, suspicions=())
    return replace(server, installed=installed)


def judge(
    evidence: FileEvidence, parked: Sequence[Installed] = (), names_file: _NamesFile = lambda _: False
) -> FileCheck:
    revision, faults, entries = _repaired(evidence, names_file)
    fatal = [fault for fault in faults if fault.effect == "fatal"][:1]
    as_written = _as_written(revision) if revision else {}
    servers = {entry.name: _checked(entry, faults, fatal, as_written) for entry in entries}
    for kept in parked:
        if revision and kept.entry.name not in servers:
            off = ask(When.PARKED, EntryEvidence(revision, kept.entry.name, kept.raw, parked=kept))
            servers[kept.entry.name] = CheckedServer(kept, tuple(off), False, kept)
    for decoy, content in evidence.decoys:
        for found in _entries_in(evidence, content, names_file):
            elsewhere = ask(When.DECOY, DecoyEntry(evidence, decoy, found.entry))
            elsewhere = _without_fixes(elsewhere) if _is_guessed(content, found) else elsewhere
            servers.setdefault(found.entry.name, CheckedServer(found, (*fatal, *elsewhere), False, found))
    copies = {
        path: [found for found in _entries_in(evidence, content, names_file) if not _is_guessed(content, found)]
        for path, content in evidence.damaged_copies
    }
    findings: list[Finding] = [] if evidence.is_section else [fault for fault in faults if not fault.servers]
    losses = ask(When.LOSSES, Remains(evidence, revision, copies))
    findings += _without_fixes(losses) if revision and revision.is_garbled else losses
    findings += ask(When.FOLDER, revision) if revision else ()
    findings.sort(key=lambda finding: (finding.severity != "error", finding.stage != Stage.FILE))
    return FileCheck(evidence.file, tuple(findings), tuple(servers.values()), is_readable=not fatal)


def _repaired(
    evidence: FileEvidence, names_file: _NamesFile
) -> tuple[Revision | None, list[Fault], list[EntryEvidence]]:
    """The file with its syntax and keys repaired, all faults on the way, and each entry with its fields corrected."""
    decoding = decoding_of(evidence, names_file)
    revision, faults, entries = decoding.revision, _faults(ask(When.BYTES, decoding)), []
    if revision:
        parsing = parsing_of(revision)
        revision, faults = parsing.repaired, faults + _faults(ask(When.SYNTAX, parsing))
    for rule in RULES[When.KEYS] if revision else ():
        for fault in _faults(rule(revision)):
            faults.append(fault)
            revision = fault.after or revision
    faults = faults if decoding.choices else _with_writable_fixes(evidence, faults)
    for entry in _entries_of(revision, faults, names_file) if revision else ():
        corrected, more = _corrected(entry)
        entries.append(corrected)
        faults += more
    return revision, faults[:1] + _without_fixes(faults[1:]) if decoding.choices else faults, entries


def _faults(findings: Iterable[Finding]) -> list[Fault]:
    return [finding for finding in findings if isinstance(finding, Fault)]


def _entries_of(revision: Revision, faults: list[Fault], names_file: _NamesFile) -> list[EntryEvidence]:
    hidden = {name for fault in faults if fault.effect == "hides" for name in fault.servers}
    entries = (
        EntryEvidence(revision, name, raw, frozenset(filter(names_file, _texts_with_spaces(raw))), name in hidden)
        for name, raw in revision.servers.items()
    )
    return [entry for entry in entries if not is_no_server(entry)]


def _texts_with_spaces(raw: Any) -> list[str]:
    """Those of an entry's own values that a rule may split into words."""
    holder = raw[0] if isinstance(raw, list) and raw else raw
    values = holder.values() if isinstance(holder, dict) else [holder]
    return [value for value in values if isinstance(value, str) and re.search(r"[\s'\"]", value)]


def _corrected(entry: EntryEvidence) -> tuple[EntryEvidence, list[Fault]]:
    """It stops at a fault that has no correction, since the later rules rely on the earlier ones."""
    faults: list[Fault] = []
    for rule in RULES[When.FIELDS]:
        for _ in range(_MOST_FAULTS_PER_RULE):
            if not isinstance(fault := next(rule(entry), None), Fault):
                break
            faults.append(fault)
            if fault.after is None:
                return entry, faults
            entry = fault.after
    return entry, faults


def _checked(
    entry: EntryEvidence, faults: list[Fault], fatal: list[Fault], as_written: dict[str, Any]
) -> CheckedServer:
    revision, repaired = entry.revision, entry.installed
    own = [fault for fault in faults if entry.name in fault.servers]
    written = as_written.get(entry.name, entry.raw)
    obstacles = ask(When.ACTIVATION, entry) if isinstance(entry.raw, dict) else []
    if revision.is_garbled:
        obstacles = _without_fixes(obstacles)
        if not fatal and written != revision.servers[entry.name]:
            own.insert(0, replace(faults[0], effect="suspect"))
    is_stopped = any(it.id != FindingId.SWITCH_UNKNOWN for it in obstacles)
    is_loaded = not fatal and not is_stopped and all(fault.effect != "hides" for fault in own)
    suspicions = tuple(fault for fault in own if fault.effect == "suspect" and is_loaded)
    others = (fault for fault in own if fault not in (*fatal, *suspicions))
    findings = sorted([*fatal, *others, *obstacles], key=lambda it: it.severity != "error")
    started = replace(entry, raw=written).installed if is_loaded else repaired
    return CheckedServer(started, tuple(findings), is_loaded, repaired, suspicions)


def _as_written(revision: Revision) -> dict[str, Any]:
    """The entries as the client reads them now."""
    text = (revision.evidence.content or b"").decode(errors="replace") if revision.is_garbled else revision.original
    try:
        return replace(revision, data=parsed_once(text, revision.client.syntax)).servers
    except DocumentError:
        return {}


def _without_fixes(findings: Sequence[_Finding]) -> list[_Finding]:
    """Any fix would write the text in the guessed encoding, so the user chooses the encoding first."""
    note = tr("mcptray can fix this once that file is saved as UTF-8.")
    return [replace(it, remedy=f"{it.remedy} {note}", fixes=()) if it.fixes else it for it in findings]


def _with_writable_fixes(evidence: FileEvidence, faults: list[Fault]) -> list[Fault]:
    """A file that is still broken is never written, so such a fix gives way to that of the next fault."""
    following: tuple[Fix, ...] = ()
    kept = []
    for fault in reversed(faults):
        if not fault.servers and fault.severity != "info":
            following = fault.fixes if all(_is_writable(evidence, fix) for fix in fault.fixes) else following
            fault = replace(fault, fixes=following)
        kept.append(fault)
    return kept[::-1]


def _is_writable(evidence: FileEvidence, fix: Fix) -> bool:
    assert isinstance(fix.change, RewriteFile)
    try:
        snapshot_of(evidence.file, fix.change.rewrite(evidence.content or b""))
    except BrokenFileError:
        return False
    return True


def _entries_in(evidence: FileEvidence, content: bytes, names_file: _NamesFile) -> list[Installed]:
    """What another file holds, as entries of this one."""
    _, _, entries = _repaired(FileEvidence(evidence.file, content, is_decoy=True), names_file)
    return [entry.installed for entry in entries if is_entry(entry.raw)]


def _is_guessed(content: bytes, found: Installed) -> bool:
    """Whether an entry of another file has text that rests on a guess at that file's encoding."""
    try:
        decode(content)
    except DocumentError:
        return not str((found.entry.name, found.raw)).isascii()
    return False
