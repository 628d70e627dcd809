"""Tries a fix before it is written, with the faults that were hidden behind it; and applies those that edit no file."""

import asyncio
import os
import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mcptray.common.atomic import is_link, remove_folder
from mcptray.common.errors import McptrayError
from mcptray.common.fields import check_values
from mcptray.common.i18n import tr
from mcptray.common.masking.redaction import redact
from mcptray.doctor import stderr
from mcptray.doctor.diagnosis import Diagnosis
from mcptray.doctor.findings import Finding, Report
from mcptray.doctor.fixes import (
    BridgeEntry,
    EnableEntry,
    Fix,
    OneOf,
    PutEntry,
    RenameEntry,
    RestoreEntries,
    RestoreFile,
    RewriteFile,
    SetSetting,
)
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.values import with_values
from mcptray.probe.stderr import StderrRecord
from mcptray.system.host import Host
from mcptray.system.processes import spawn

_MOST_STEPS = 10
_FILE_STAGES = (Stage.FILE, Stage.SYNTAX, Stage.ENABLED)
_ANSWER = re.compile("\0([^\0]+)\0")


@dataclass(frozen=True)
class Step:
    finding: Finding
    fix: Fix

    def key(self, report: Report) -> tuple[object, ...]:
        """The same for this step in a later diagnosis."""
        subject = self.repaired_entry or self.edits_file or report.server
        return report.file, self.finding.id, self.finding.title, self.fix.summary, subject

    @property
    def edits_file(self) -> bool:
        return isinstance(self.fix.change, RewriteFile | SetSetting | RestoreEntries | RestoreFile)

    @property
    def repaired_entry(self) -> str | None:
        return self.fix.change.entry if isinstance(self.fix.change, RewriteFile) else None


@dataclass(frozen=True)
class Treatment:
    """Fixes for one entry, each on top of the one before, so that the last one's change holds them all."""

    steps: tuple[Step, ...]
    # The diagnosis of the entry as they would leave it. None where there is nothing that can be tried.
    trial: Report | None
    works: bool


def answered(fix: Fix, answers: Mapping[str, Any]) -> Fix:
    """The fix with the user's answers in place. Raises FieldError."""
    if not fix.questions or not isinstance(fix.change, PutEntry | BridgeEntry | OneOf):
        return fix
    values = check_values(fix.questions, answers)
    if isinstance(fix.change, OneOf):
        return replace(fix, change=fix.change.changes[values[fix.questions[0].key]], questions=())

    def fill(text: str) -> str:
        return _ANSWER.sub(lambda slot: str(values.get(slot[1], "")), text)

    entry = with_values(fix.change.entry, lambda value: fill(value.text))
    extra = {key: fill(value) if isinstance(value, str) else value for key, value in entry.extra.items()}
    return replace(fix, change=replace(fix.change, entry=replace(entry, extra=extra)), questions=())


async def treat(diagnosis: Diagnosis, report: Report, step: Step, *, warnings_too: bool) -> Treatment:
    # The entry that a trial would start is read in the guessed encoding, which need not be the chosen one.
    is_reencoded = any(isinstance(fix.change, OneOf) for fix in step.finding.fixes)
    trial = None if is_reencoded else await _trial(diagnosis, report, step.fix)
    if trial is None or not _cures(step.finding, report, trial):
        return Treatment((step,), trial, works=trial is None)
    steps, refused = [step], []
    while isinstance(steps[-1].fix.change, PutEntry) and len(steps) < _MOST_STEPS:
        candidates = (found for found in automatic_steps(trial, warnings_too) if isinstance(found.fix.change, PutEntry))
        if (following := next((found for found in candidates if found not in refused), None)) is None:
            break
        after = await _trial(diagnosis, trial, following.fix)
        if after and _cures(following.finding, trial, after):
            steps.append(following)
            trial = after
        else:
            refused.append(following)
    return Treatment(tuple(steps), trial, works=True)


def next_round(reports: Sequence[Report], failed: Container[object]) -> list[tuple[Report, Step]]:
    """The steps that can be taken together. In each file, the text is repaired before any entry is fixed."""
    by_file: dict[Path, list[tuple[Report, Step]]] = {}
    for report in reports:
        steps = [step for step in automatic_steps(report) if step.key(report) not in failed]
        # A flaw that makes the client refuse the file is also the first finding of every other entry.
        own = [step for step in steps if step.repaired_entry and step.repaired_entry == report.server]
        if steps:
            step = own[0] if own and steps[0].repaired_entry else steps[0]
            by_file.setdefault(report.file.path, []).append((report, step))
    return [pair for pairs in by_file.values() for pair in _compatible(pairs)]


def _compatible(pairs: list[tuple[Report, Step]]) -> list[tuple[Report, Step]]:
    """One repair of the whole text, or else one of each entry's text, or else one fix for each entry."""
    of_text = [(report, step) for report, step in pairs if step.edits_file]
    if not of_text or of_text[0][1].repaired_entry is None:
        return of_text[:1] or pairs
    return [(report, step) for report, step in of_text if step.repaired_entry == report.server] or of_text[:1]


def automatic_steps(report: Report, warnings_too: bool = True) -> list[Step]:
    severities = ("error", "warning") if warnings_too else ("error",)
    return [
        Step(finding, fix)
        for finding in report.findings
        for fix in finding.fixes
        if finding.severity in severities and fix.automatic and not fix.questions
    ]


async def _trial(diagnosis: Diagnosis, report: Report, fix: Fix) -> Report | None:
    installed, change = report.installed, fix.change
    if installed is None or report.needs_consent or not (installed.entry.enabled or isinstance(change, EnableEntry)):
        return None
    match change:
        case PutEntry(entry, file):
            return await diagnosis.trial(replace(installed, entry=entry, file=file or installed.file))
        case BridgeEntry(entry):
            return await diagnosis.trial(replace(installed, entry=entry), bridged=True)
        case RenameEntry(name):
            return await diagnosis.trial(replace(installed, entry=replace(installed.entry, name=name)))
        case EnableEntry():
            return await diagnosis.trial(installed)
        # An entry that already lists its tools has nothing more to show.
        case RewriteFile() | SetSetting() if not report.tools:
            return await diagnosis.trial(report.repaired or installed)
    return None


def _cures(finding: Finding, before: Report, after: Report) -> bool:
    """The finding has gone, and the server gets at least as far. A fault further on was only hidden by it."""
    if finding.is_among(after.findings) or any(found.id == FindingId.DOCTOR_ERROR for found in after.findings):
        return False
    if finding.stage in _FILE_STAGES:
        return True
    new_errors = [
        found for found in after.findings if found.severity == "error" and not found.is_among(before.findings)
    ]
    return not any(finding.severity != "error" or _depth(found) < _depth(finding) for found in new_errors)


def _depth(finding: Finding) -> int:
    """Until a server has answered, one failure is no further along than another."""
    return max(list(Stage).index(finding.stage), list(Stage).index(Stage.HANDSHAKE))


def clear_cache(folder: Path) -> None:
    # The path came from a server's stderr, so nothing but one package's folder in an npx cache may go.
    real = Path(os.path.realpath(folder))
    if real.parent.name != "_npx" or is_link(folder):
        raise McptrayError(tr("{path} is not a folder of npx's cache.", path=folder))
    if real.exists():
        remove_folder(real)


async def install_packages(host: Host, argv: Sequence[str]) -> None:
    said = StderrRecord()

    async def drain(stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(65536):
            said.add(chunk)

    async with await spawn(argv, host.env, host.home) as child:
        child.stdin.close()
        await asyncio.gather(drain(child.stdout), drain(child.stderr))
        ending = await child.wait()
    if ending.code:
        raise McptrayError(
            tr("The packages could not be installed."), redact(stderr.key_line(said.text)) or str(ending)
        )
