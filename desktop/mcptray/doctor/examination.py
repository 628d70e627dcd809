"""One entry's way through the stages: gather evidence, ask the rules, and try what they suspect."""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mcptray.catalog.placeholders import find_placeholder
from mcptray.clients.launch.launch import launch_for
from mcptray.clients.table import is_shared
from mcptray.clients.wrapping.relay import Wrapping, relay_invocation
from mcptray.common.i18n import tr
from mcptray.common.masking.redaction import Redactor, redact_url
from mcptray.doctor import stderr
from mcptray.doctor.evidence import ClientView, CommandFacts, Evidence
from mcptray.doctor.findings import Finding, Progress, Report
from mcptray.doctor.fixes import Fix, PutEntry
from mcptray.doctor.ids import Stage
from mcptray.doctor.locks import Locks, with_locks
from mcptray.doctor.managed import hidden_tools, with_managing
from mcptray.doctor.reporting import report_of
from mcptray.doctor.rules import When, ask
from mcptray.doctor.stdio.capabilities import refused_capability
from mcptray.doctor.stdio.experiments import observe
from mcptray.doctor.stdio.files import command_facts, folder_facts, moved_launcher, script_facts
from mcptray.doctor.stdio.interpreters import runtime_facts
from mcptray.doctor.stdio.rules.exits import unexplained
from mcptray.doctor.stdio.rules.handshake import slow_start
from mcptray.doctor.stdio.rules.tools import visible_tools
from mcptray.doctor.stdio.runner import OutOfTrialsError, Runner, Scheduler
from mcptray.doctor.values import values_of
from mcptray.model import Installed
from mcptray.probe.run import ProbeSteps, Reach, Run
from mcptray.protocol.messages import part
from mcptray.supervisor.health import reported_problem
from mcptray.system.host import Host

# Without a time limit of the user's, we wait a little longer than the client would, to tell slow from hung.
_EXTRA_SECONDS = 15
_SHORTEST_WAIT, _LONGEST_WAIT = 30, 75
_REMOTE_SECONDS = 15
_VERSION_LIMIT = re.compile(r"\w*[<>]=?[\d.]+")
_NEXT_STAGE = {Reach.STARTED: Stage.HANDSHAKE, Reach.SHOOK_HANDS: Stage.LIST, Reach.LISTED: Stage.TOOLS}


@dataclass(frozen=True)
class ExaminationOptions:
    timeout: float | None = None
    deep: bool = False
    on_progress: Callable[[Progress], None] | None = None
    # Whether a bundled server is asked how it is, which may have it connect to its database.
    asks_health: bool = False
    # A server's name to the ids of its muted warnings.
    muted: Mapping[str, Sequence[str]] = field(default_factory=dict)
    locks: Locks | None = None


class Examination:
    def __init__(
        self,
        host: Host,
        scheduler: Scheduler,
        options: ExaminationOptions,
        installed: Installed,
        view: ClientView,
        keys: Sequence[str] = (),
    ) -> None:
        """A managed entry is given with its `keys` filled in."""
        self._scheduler, self._options, self._installed = scheduler, options, installed
        self._evidence = evidence = first_evidence(host, installed, view)
        # A sample value or a reference is no secret, and is what the user needs to see.
        public = {*evidence.samples, *(found.variable.text for found in evidence.launch.unresolved)}
        self._redactor = Redactor(secret for secret in (*evidence.launch.secrets, *keys) if secret not in public)
        self._hidden = hidden_tools(installed)

    async def report(self, *, bridged: bool = False) -> Report:
        """`bridged` judges a remote entry as our bridge would reach it."""
        self._enter(Stage.COMMAND)
        findings = await (self._remote(bridged) if self._installed.entry.is_remote else self._local())
        evidence = self._evidence
        findings += [found for found in self._ask(When.ENTRY) if all(found.id != other.id for other in findings)]
        findings = [with_managing(found, evidence) for found in findings]
        if self._options.locks:
            findings = await with_locks(findings, self._installed, self._options.locks)
        report = report_of(self._installed, findings, self._redactor.redact, reached=_last_stage(evidence.run))
        return replace(
            report,
            tools=tuple(it for it in visible_tools(evidence) if it.get("name") not in self._hidden)
            if report.verdict != "broken"
            else (),
            command_line=self._redactor.redact(redact_url(evidence.launch.url))
            or self._redactor.redact(evidence.launch.command_line),
            stderr=self._redactor.redact(evidence.run.stderr),
            seconds=evidence.run.seconds if evidence.run.works and not evidence.entry.is_remote else None,
        )

    async def _remote(self, bridged: bool) -> list[Finding]:
        from mcptray.doctor.remote.check import check_remote

        evidence = self._evidence
        checked = await check_remote(
            evidence.host, self._installed, self._options.timeout or _REMOTE_SECONDS, bridged=bridged
        )
        findings = list(checked.findings)
        if checked.listed is None:
            # A reference or a sample value that the client sends as it is would be why it is refused.
            causes = [replace(found, severity="error") for found in self._ask(When.ENTRY)]
            is_refused = any(found.severity == "error" for found in findings)
            return [*causes, *findings] if is_refused else findings
        run = Run(initialize={"result": checked.handshake or {}}, listed=checked.listed)
        run.offers_more = not run.tools and bool({"resources", "prompts"} & run.capabilities.keys())
        self._evidence = replace(evidence, run=run)
        empty = [] if run.works else self._ask(When.EMPTY_REMOTE)
        return [*findings, *empty, *self._ask(When.TOOLS)]

    async def _local(self) -> list[Finding]:
        evidence = self._evidence
        if blocking := self._ask(When.BEFORE_LAUNCH):
            return blocking[:1]
        runner = Runner(self._scheduler, evidence, _script(evidence, self._options), self._note)
        if evidence.launch.program is None:
            # Behind the relay or a shell, it is not our own spawn that would fail.
            evidence = replace(evidence, run=Run(spawn_error=FileNotFoundError(evidence.launch.command)))
        else:
            self._enter(Stage.START)
            evidence = await observe(
                runner,
                evidence,
                lambda lines: self._tell(stderr=self._redactor.redact(lines)),
                lambda reach: self._enter(_NEXT_STAGE[reach]),
            )
        if evidence.run.works:
            evidence = await _with_slowness_confirmed(runner, evidence)
            _leave_out(self._hidden, evidence.run)
            self._evidence = replace(evidence, folders=script_facts(evidence))
            if evidence.host.is_windows and evidence.behaviour.batch_files == "unsure":
                self._evidence = replace(self._evidence, command=await asyncio.to_thread(command_facts, evidence))
            return self._ask(When.STDIO, When.TOOLS, When.PROCESSES)
        command, folders = await asyncio.to_thread(lambda: (command_facts(evidence), folder_facts(evidence)))
        evidence = replace(evidence, command=command, folders=folders)
        if not evidence.run.spawn_error:
            evidence = replace(evidence, runtimes=await runtime_facts(evidence))
        self._evidence = evidence
        suspects = self._ask(When.NOT_STARTED if evidence.run.spawn_error else When.NO_TOOLS)
        cause = await _root_cause(runner, evidence, suspects)
        cause = await refused_capability(runner, evidence, cause) or cause
        besides = self._ask(When.STDIO, When.PROCESSES) if evidence.run.listed else self._ask(When.PROCESSES)
        return [cause, *(found for found in besides if found.id != cause.id)]

    def _ask(self, *points: When) -> list[Finding]:
        return [finding for when in points for finding in ask(when, self._evidence)]

    def _enter(self, stage: Stage) -> None:
        stages = list(Stage)
        for earlier in stages[: stages.index(stage)][-3 if stage == Stage.COMMAND else -1 :]:
            self._tell(stage=earlier, state="passed")
        self._tell(stage=stage, state="running")

    def _note(self, text: str) -> None:
        self._tell(note=self._redactor.redact(text))

    def _tell(self, **what: Any) -> None:
        if self._options.on_progress:
            self._options.on_progress(Progress(self._installed.file, self._installed.entry.name, **what))


def first_evidence(host: Host, installed: Installed, view: ClientView) -> Evidence:
    wrapping, entry = Wrapping.of(installed.entry)
    inner = replace(installed, entry=entry)
    launch = launch_for(host, inner, view.env, is_wrapped=inner != installed, moved_to=wrapping.folder)
    # What we wrote for a bundled server holds no sample values, whatever its paths look like.
    values = [] if relay_invocation(entry) else values_of(entry)
    samples = {value.text: sample for value in values if (sample := find_placeholder(value.text))}
    evidence = Evidence(host, installed, view, wrapping, entry, launch, samples)
    return replace(evidence, command=CommandFacts(moved_launcher=moved_launcher(evidence)))


def _script(evidence: Evidence, options: ExaminationOptions) -> ProbeSteps:
    behaviour, limit = evidence.behaviour, evidence.start_limit
    wait = max(limit + _EXTRA_SECONDS, _SHORTEST_WAIT)
    wait = options.timeout or (wait if limit != behaviour.start_seconds else min(wait, _LONGEST_WAIT))
    # A terminal client's project is the folder that it is started in.
    here = evidence.launch.cwd if behaviour.start_folder == "current" else None
    return replace(
        ProbeSteps.like(behaviour, wait, evidence.installed.file.project or here),
        patient=options.timeout is None,
        linger="always" if options.deep else "if-empty",
        asks_problem=reported_problem if options.asks_health and relay_invocation(evidence.entry) else None,
    )


async def _with_slowness_confirmed(runner: Runner, evidence: Evidence) -> Evidence:
    """One slow start may be a cold cache or a busy computer, so the quicker of two counts."""
    first = evidence.run
    if evidence.experiments.failed_first or not any(slow_start(evidence)):
        return evidence
    runner.note(tr("It was slow. Starting it once more…"))
    try:
        second = await runner.run(replace(runner.script, linger="never", asks_problem=None))
    except OutOfTrialsError:
        return evidence
    if not second.works or second.seconds >= first.seconds:
        return evidence
    return replace(evidence, run=replace(first, seconds=second.seconds, handshake_seconds=second.handshake_seconds))


def _leave_out(hidden: frozenset[str], run: Run) -> None:
    """A hidden tool never reaches the client, so its flaws are none. An emptied list would look like a fault."""
    for pages in filter(None, (run.listed, run.later)):
        pages.items = [tool for tool in pages.items if str(part(tool).get("name")) not in hidden] or pages.items


def _last_stage(run: Run) -> Stage:
    return Stage.USE if run.works else Stage.COMMAND


async def _root_cause(runner: Runner, evidence: Evidence, suspects: Sequence[Finding]) -> Finding:
    """The first suspect that a fix confirms, or else the first that can stand without proof."""
    runner.turn_to_fixes()
    unproved = None
    for finding in suspects:
        if finding.proof == "none":
            return finding
        testable = [fix for fix in finding.fixes if _is_testable(evidence, fix)]
        others = tuple(fix for fix in finding.fixes if fix not in testable)
        if helpful := await _best_fix(runner, evidence.run, finding.symptom, testable):
            return replace(finding, fixes=(helpful, *others))
        if finding.proof == "optional" and unproved is None:
            unproved = replace(finding, fixes=others)
            if stderr.is_conclusive(evidence.complaints):
                break
    found = unproved or unexplained(evidence)
    if runner.was_cut_short:
        note = tr("The doctor reached its limit of time or starts, and left some things untried.")
        return replace(found, evidence=f"{found.evidence}\n{note}")
    return found


def _is_testable(evidence: Evidence, fix: Fix) -> bool:
    """A fix that the user must choose may run other code, so it is tried only once chosen."""
    is_for_user = not fix.automatic and not is_shared(evidence.installed.file)
    return isinstance(fix.change, PutEntry) and not (fix.questions or fix.change.entry.is_remote or is_for_user)


async def _best_fix(runner: Runner, failed: Run, symptom: str, fixes: Sequence[Fix]) -> Fix | None:
    best, furthest = None, failed.rank_beside(failed)
    for fix in fixes:
        assert isinstance(fix.change, PutEntry)
        runner.note(tr("Trying: {fix}", fix=fix.summary))
        try:
            trial = await runner.run(runner.fix_script(failed), fix.change.entry)
        except OutOfTrialsError:
            break
        if trial.works:
            return fix
        # The launcher cannot get a version that the fix asks for.
        if any(arg in trial.complaints for arg in fix.change.entry.args if _VERSION_LIMIT.fullmatch(arg)):
            continue
        if trial.rank_beside(failed) > furthest or (best is None and _is_past(trial, failed, symptom)):
            best, furthest = fix, trial.rank_beside(failed)
    return best


def _is_past(trial: Run, failed: Run, symptom: str) -> bool:
    """Whether it still fails, but no longer in this way: another fault was hidden behind this one."""
    if not symptom or symptom not in failed.complaints or trial.reach < failed.reach:
        return False
    before, after = failed.complaints, trial.complaints
    return symptom not in after and not stderr.is_same_kind(before, after) and not stderr.is_setback(before, after)
