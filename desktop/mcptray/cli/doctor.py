"""`mcptray doctor`."""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from mcptray.cli import asking, output
from mcptray.cli.options import (
    allow_secret_option,
    json_option,
    restart_option,
)
from mcptray.common.errors import McptrayError, NotFoundError, UsageError
from mcptray.common.i18n import tr
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.common.fields import Field
    from mcptray.doctor.findings import Progress, Report
    from mcptray.service.doctor import AppliedFix

_Result = TypeVar("_Result")


@click.command("doctor")
@click.argument("name", required=False)
@click.option("--client", "clients", metavar="ID", multiple=True, help="Only this client. Repeats.")
@click.option(
    "--project", type=click.Path(path_type=Path), metavar="DIR", help="This project's files, not the current folder's."
)
@click.option("--allow-project", is_flag=True, help="Also start the entries in a project's files.")
@click.option(
    "--timeout", type=click.FloatRange(0, 3600, min_open=True), metavar="S", help="The longest wait for a server."
)
@click.option("--deep", is_flag=True, help="Also wait for late tools, and try a second copy and the end of input.")
@click.option("--advice", is_flag=True, help="Also show advice for the server's author.")
@click.option("--fix", is_flag=True, help="Apply every automatic fix, then report afresh.")
@click.option(
    "--apply", "finding_id", metavar="FINDING[:N]", help="Apply that finding's first or Nth fix, automatic or not."
)
@click.option("--answer", "answers", metavar="KEY=VALUE", multiple=True, help="A value that the fix asks for.")
@click.option("--dry-run", is_flag=True, help="Try the fixes and print their diffs, but change nothing.")
@restart_option
@allow_secret_option
@json_option
@click.option("--report", "as_markdown", is_flag=True, help="Print Markdown for a bug report, without secrets.")
@click.pass_obj
def doctor_command(
    service: Service,
    /,
    name: str | None,
    clients: Sequence[str],
    allow_project: bool,
    advice: bool,
    fix: bool,
    finding_id: str | None,
    answers: Sequence[str],
    dry_run: bool,
    restart: bool,
    allow_secret: bool,
    as_json: bool,
    as_markdown: bool,
    **options: Any,
) -> None:
    """Find out why a client's tool list is empty, and fix it.

    Starts each server as its client would, and calls no tool. Exits with 1 if anything is broken.
    """
    if (as_json and as_markdown) or (fix and finding_id):
        raise UsageError(tr("Use only one of --json and --report, and only one of --fix and --apply."))
    if options["timeout"] is not None and not options["timeout"] > 0:
        raise UsageError(tr("--timeout needs a number of seconds."))
    if (answers and not finding_id) or ((dry_run or restart) and not (fix or finding_id)):
        raise UsageError(tr("--dry-run and --restart need --fix or --apply, and --answer needs --apply."))
    from mcptray.cli import doctor_output

    doctor = service.doctor
    options["consent"] = allow_project
    fixed: list[AppliedFix] = []
    problems: list[str] = []

    def diagnose() -> Sequence[Report]:
        if not fix:
            return _run(lambda on_progress: doctor.diagnose(name, clients, **options, on_progress=on_progress))
        run = _run(
            lambda on_progress: doctor.fix_all(
                name, clients, **options, dry_run=dry_run, restart=restart, on_progress=on_progress
            )
        )
        fixed[:], problems[:] = [*(() if dry_run else fixed), *run.fixed], run.problems
        return run.reports

    try:
        reports = diagnose()
    except NotFoundError:
        if as_json:
            output.as_json(doctor_output.described([], []))
        raise
    if _consents(reports):
        options["consent"] = True
        reports = diagnose()
    apply = partial(
        _apply, service, timeout=options["timeout"], dry_run=dry_run, restart=restart, allow_secret=allow_secret
    )
    if fix and not (as_json or as_markdown) and (chosen := _ask_encodings(reports, apply)):
        fixed += chosen
        reports = reports if dry_run else diagnose()
    if finding_id:
        fixed = [apply(reports, finding_id, answers)]
        name = fixed[0].planned.trial.server if name and fixed[0].planned.trial else name
        reports = reports if dry_run else diagnose()

    if as_json:
        output.as_json(doctor_output.described(reports, fixed))
    elif as_markdown:
        output.result(doctor.markdown(reports).rstrip())
    else:
        for one in fixed:
            doctor_output.show_fix(one)
        doctor_output.show_reports(reports, in_full=name is not None, advice=advice)
        doctor_output.show_totals(reports)
        if hint := _hint(reports, fixed, has_tried=fix and not dry_run):
            output.message(hint)
    if old_copy := service.moving.offer():
        problems.append(f"{old_copy}\n{tr('To use this copy instead, run `mcptray repoint`.')}")
    for problem in problems:
        output.message(problem, "warning")
    # An earlier change's warnings are about faults that the later ones have repaired.
    latest = {one.applied.file: one.applied for one in fixed if one.applied}
    notes = (text for applied in latest.values() for text in (*applied.warnings, applied.advice))
    for text in dict.fromkeys(filter(None, notes)):
        output.message(text)
    if any(report.verdict == "broken" for report in reports):
        raise click.exceptions.Exit(1)


@click.command("mute")
@click.argument("name")
@click.argument("finding")
@click.option("--off", is_flag=True, help="Have the warning count again.")
@click.pass_obj
def mute_command(service: Service, /, name: str, finding: str, off: bool) -> None:
    """Keep a warning from counting in a server's verdict."""
    service.doctor.mute(name, finding, not off)
    if off:
        output.result(tr("The warning {id} counts for {name} again.", id=finding, name=name))
    else:
        output.result(tr("The warning {id} no longer counts for {name}.", id=finding, name=name))


def _hint(reports: Sequence[Report], fixed: Sequence[AppliedFix], *, has_tried: bool) -> str:
    if any(one.applied for one in fixed):
        return tr("`mcptray undo` takes back the latest change.")
    if fixed:
        return ""
    if not reports:
        return tr("No client has a server yet. Try `mcptray install system --client ID`.")
    is_fixable = any(found.fixable and found.severity != "info" for report in reports for found in report.findings)
    return tr("Run this again with --fix to apply the automatic fixes.") if is_fixable and not has_tried else ""


def _run(start: Callable[[Callable[[Progress], None]], Coroutine[Any, Any, _Result]]) -> _Result:
    import asyncio

    with output.progress(tr("Diagnosing…")) as show:
        # What each unfinished entry is doing, the latest news last.
        busy: dict[object, str] = {}

        def on_progress(progress: Progress) -> None:
            key, said = (progress.file, progress.server), progress.stderr.strip().rpartition("\n")[2]
            if progress.report:
                busy.pop(key, None)
            elif text := progress.note or said or (progress.stage and progress.stage.label):
                busy.pop(key, None)
                busy[key] = f"{progress.server} ({progress.file.client}): {text}"
            if busy:
                show(f"[{len(busy)}] " * (len(busy) > 1) + next(reversed(busy.values())))

        async def until_signalled() -> _Result:
            # Each server is in a process group of its own, so only unwinding ends it.
            if sys.platform != "win32" and (task := asyncio.current_task()):
                for number in (signal.SIGTERM, signal.SIGHUP):
                    asyncio.get_running_loop().add_signal_handler(number, task.cancel)
            return await start(on_progress)

        try:
            return asyncio.run(until_signalled())
        except asyncio.CancelledError:
            raise click.Abort from None


def _consents(reports: Sequence[Report]) -> bool:
    from mcptray.doctor.ids import FindingId

    waiting = [
        (report, found) for report in reports for found in report.findings if found.id == FindingId.NEEDS_CONSENT
    ]
    if not waiting or not output.is_interactive():
        return False
    for report, finding in waiting:
        output.message(f"{report.file.path}: {report.server}: {finding.evidence}")
    return output.agrees(tr("These come from a project's files. Start them?"))


def _ask_encodings(reports: Sequence[Report], apply: Callable[..., AppliedFix]) -> list[AppliedFix]:
    """At a terminal, `--fix` asks for the encoding of each file that is not Unicode."""
    from mcptray.doctor.fixes import OneOf

    waiting = {
        report.file.path: (report, finding, fix.questions[0])
        for report in reports
        for finding in report.findings
        for fix in finding.fixes
        if isinstance(fix.change, OneOf) and output.is_interactive()
    }
    fixed = []
    for report, finding, question in waiting.values():
        output.message(f"{finding.title}\n{finding.evidence}")
        prompt = tr("{question} (Enter leaves the file as it is)", question=question.title)
        choice = click.Choice(["", *question.choices], case_sensitive=False)
        if answer := click.prompt(prompt, "", type=choice, show_choices=False, show_default=False, err=True):
            fixed.append(apply([report], finding.id, [f"{question.key}={answer}"]))
    return fixed


def _apply(
    service: Service,
    reports: Sequence[Report],
    choice: str,
    answers: Sequence[str],
    *,
    timeout: float | None,
    dry_run: bool,
    restart: bool,
    allow_secret: bool,
) -> AppliedFix:
    from mcptray.service.doctor import AppliedFix

    finding_id, _, number = choice.partition(":")
    matches = [
        (report, found) for report in reports for found in report.findings if found.id == finding_id and found.fixes
    ]
    if not matches:
        raise NotFoundError(tr("There is no finding {id} with a fix.", id=finding_id))
    report, finding = matches[0]
    if any(other.server != report.server or other.file != report.file for other, found in matches if found != finding):
        raise UsageError(
            tr("Several entries have the finding {id}.", id=finding_id),
            tr("Name the server, and its client with --client."),
        )
    fixes = {str(index): fix for index, fix in enumerate(finding.fixes, 1)}
    if (fix := fixes.get(number or "1")) is None:
        raise UsageError(tr("The finding {id} has {count} fixes.", id=finding_id, count=len(fixes)))
    if output.is_interactive() and not answers and any(question.choices for question in fix.questions):
        output.message(finding.evidence)
    values = _answers(fix.questions, dict(answer.partition("=")[::2] for answer in answers))
    doctor = service.doctor
    planned = _run(
        lambda on_progress: doctor.plan_fix(report, finding, values, fix=fix, timeout=timeout, on_progress=on_progress)
    )
    if not planned.works:
        still = "\n".join(
            f"{found.title}\n{found.evidence}" for found in (planned.trial.findings[:1] if planned.trial else ())
        )
        raise McptrayError(tr("“{fix}” was tried, and did not help.", fix=fix.summary), still)
    if dry_run:
        return AppliedFix(planned, None)
    return _run(lambda tell: doctor.apply_fix(planned, restart=restart, allow_secret=allow_secret, on_progress=tell))


def _answers(questions: Sequence[Field], given: dict[str, str]) -> dict[str, str]:
    """A secret comes from a prompt or from stdin, since a command line is seen by others and kept in history."""
    values = dict(given)
    for question in questions:
        is_secret = question.type == "secret"
        if is_secret and question.key in given:
            raise UsageError(tr("{key} is a secret. Enter it at the prompt, or pipe it in.", key=question.key))
        if question.key in given:
            continue
        if output.is_interactive():
            title = output.printable(question.title)
            values[question.key] = click.prompt(title, question.default, hide_input=is_secret, err=True)
        elif is_secret and sys.stdin is not None and not sys.stdin.isatty():
            values[question.key] = asking.first_line(sys.stdin.buffer.readline()).strip()
        elif question.default is None:
            title = tr("This fix needs a value: {question}", question=question.title)
            raise UsageError(title, tr("Give it with --answer {key}=VALUE.", key=question.key))
    return values
