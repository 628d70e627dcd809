"""The server leaves, or says nothing. The last rules here explain whatever no other rule does."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.common.i18n import tr, tr_noop
from mcptray.common.regexes import regex
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.failure import failure_in
from mcptray.doctor.findings import Finding, Severity
from mcptray.doctor.fixes import Fix, StartServer
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.signatures import Signature
from mcptray.doctor.stdio.rules.launchers import without_container_name
from mcptray.doctor.stdio.rules.waiting import hang
from mcptray.doctor.values import with_command_line
from mcptray.probe.run import Reach, Run
from mcptray.system.launchers import is_package_launcher, script_of
from mcptray.system.processes import Exit

# if (import.meta.url === `file://${process.argv[1]}`)
_MAIN_MODULE_CHECK = regex(r"(?m)^(?=.{0,200}import\.meta\.url).{0,200}process\.argv\[1\].*")
_GENERAL_ADVICE = tr_noop("Look the message up in the server's documentation, or send its author this report.")


def second_copy(evidence: Evidence) -> Iterator[Finding]:
    if evidence.run.ending == "exited" and (line := stderr.collision(evidence.complaints)):
        # The copy that a client runs is healthy, and it is only ours that cannot start beside it.
        severity: Severity = "warning" if evidence.view.copies else "error"
        yield replace(taken_resource(evidence, line, severity), symptom=line)


def taken_resource(evidence: Evidence, line: str, severity: Severity) -> Finding:
    lines = [stderr.shorten(line)]
    if holder := evidence.experiments.port_holder:
        lines.append(tr("Process {pid} ({name}) has that port.", pid=holder[0], name=holder[1]))
    if evidence.view.copies:
        lines.append(tr("A client is running this server now, as process {pid}.", pid=evidence.view.copies[0][0]))
    unnamed = without_container_name(evidence.entry)
    fixes = [evidence.edit(tr("Leave the container's name out"), unnamed)] if unnamed != evidence.entry else []
    return Finding(
        FindingId.SINGLE_INSTANCE,
        tr("The server cannot start while another process has its port, lock or name"),
        "\n".join(lines),
        tr("Each client starts its own copy, and some start two. End the other process, or give each its own port."),
        (*fixes, *evidence.ending_leftovers()),
        severity=severity,
    )


def silent_exit(evidence: Evidence) -> Iterator[Finding]:
    run, facts, entry = evidence.run, evidence.folders, evidence.entry
    # A pipe or a wrapper can hide the code of a server that crashed, and some exit with 0 after an error.
    if run.exit_code != 0 or run.reach > Reach.STARTED:
        return
    lines = [tr("It exited with code 0 while its input was still open."), stderr.last_lines(evidence.complaints, 3)]
    title, named = tr("The server exits without serving"), script_of(entry.argv)
    remedy = tr("Check that the entry names the file which starts the server, and that this file calls run().")
    # npx empties its cache, so a path in there would not last.
    if facts.real_script and facts.real_script != facts.script and "_npx" not in facts.real_script.parts:
        yield Finding(
            FindingId.SILENT_EXIT,
            tr("The server exits without serving when it is started through a link"),
            "\n".join([*lines, tr("{path} is a link to {target}.", path=facts.script, target=facts.real_script)]),
            tr("A script that compares its own path with the command line fails behind a link. Name the real file."),
            tuple(_running(evidence, named, str(facts.real_script))),
            proof="needed",
        )
    if evidence.failure.is_error:
        return
    if facts.script and facts.script.suffix == ".py" and not re.search(r"(?m)^[^#\n]*\brun\w*\(", facts.source):
        lines.append(tr("{path} never calls run().", path=facts.script))
    elif re.search(r"(?m) &[ \t]*$", "\n".join([facts.source, *entry.args])):
        remedy = tr("& puts the server in the background, where it gets no input. Start it with exec.")
    elif check := _MAIN_MODULE_CHECK.search(facts.source):
        title = tr("The server exits without serving: its script starts only if it is the main module")
        lines.append(stderr.shorten(check[0].strip()))
        remedy = tr(
            "That check is probably false here, as it is on Windows or with a space in the path. Tell the author."
        )
    elif is_package_launcher(entry.argv):
        remedy = tr(
            "It may need a subcommand. Or it compares its own path with the command line, which fails behind the "
            "launcher's link: then install it, and name its real file."
        )
    fixes = [
        replace(fix, automatic=False) for other in facts.entry_points for fix in _running(evidence, named, str(other))
    ]
    yield Finding(FindingId.SILENT_EXIT, title, "\n".join(lines), remedy, tuple(fixes))


def _running(evidence: Evidence, named: str, script: str) -> Iterator[Fix]:
    entry, summary = evidence.entry, tr("Run {path}", path=script)
    if named:
        yield evidence.edit(summary, replace(entry, args=tuple(script if arg == named else arg for arg in entry.args)))
        return
    if (node := evidence.command.elsewhere.get("node")) and b"node" in evidence.command.head.partition(b"\n")[0]:
        yield evidence.edit(summary, with_command_line(entry, node, script, *entry.args))
    yield evidence.edit(summary, replace(entry, command=script))


def unfinished_download(evidence: Evidence) -> Iterator[Finding]:
    run = evidence.run
    if run.was_downloading:
        yield Finding(
            FindingId.SLOW_START,
            tr("The server was still being downloaded, and the doctor cut that short"),
            "\n".join(
                [tr("It was stopped after {seconds:.0f} s.", seconds=run.seconds), stderr.last_lines(run.stderr, 3)]
            ),
            tr("Diagnose again with no time limit, so that the download can finish and leave no half-installed copy."),
            severity="error" if run.seconds > evidence.start_limit else "warning",
            proof="none",
        )


def unexplained(evidence: Evidence) -> Finding:
    run = evidence.run
    if run.spawn_error:
        title = tr("The system cannot run this program")
        return Finding(FindingId.CRASH, title, str(run.spawn_error), tr("Install it, or correct the command."))
    return hang(evidence) if run.ending == "timeout" else crash(run, "error")


def crash(run: Run, severity: Severity) -> Finding:
    stage, said = _stage_of(run), run.complaints
    if run.refusal and stage == Stage.HANDSHAKE:
        title, ending = tr("The server refuses the handshake"), stderr.shown_json(run.refusal)
    elif run.refusal:
        title = (
            tr("The server fails when it is asked for its tools")
            if "error" in run.refusal
            else tr("The server's tool list is not a list")
        )
        ending = stderr.shown_json(run.refusal)
    elif run.exit_code is None:
        title, ending = tr("The server closes its output without answering"), ""
    else:
        title = (
            tr("The server fails as it starts") if stage == Stage.START else tr("The server fails after the handshake")
        )
        ending = str(Exit(run.exit_code))
    failure = failure_in(said)
    # Whatever it said last may be only a banner, unless it then chose to exit.
    if failure.is_error or (failure.line and (run.refusal or 0 < (run.exit_code or 0) < 128)):
        title = tr("{title}: {cause}", title=title, cause=failure.headline)
    is_relative = Signature.RELATIVE_IMPORT.search(failure.line)
    remedy = tr("The file is part of a package. Start it with python -m, and set PYTHONPATH.") if is_relative else ""
    seen = stderr.explanation(said) or tr("It printed nothing.")
    return Finding(
        FindingId.CRASH, title, f"{seen}\n{ending}", remedy or tr(_GENERAL_ADVICE), severity=severity, at=stage
    )


def _stage_of(run: Run) -> Stage:
    if run.reach >= Reach.SHOOK_HANDS:
        return Stage.LIST
    return Stage.HANDSHAKE if run.refusal or run.ending == "timeout" else Stage.START


def stopped(evidence: Evidence) -> Iterator[Finding]:
    invocation = relay_invocation(evidence.entry)
    if invocation and "stopped by the user" in evidence.complaints:
        name = invocation.name
        yield Finding(
            FindingId.STOPPED,
            tr("You stopped this server in mcptray"),
            tr("The server {name} is stopped.", name=name),
            tr("Start it in the window, or with `mcptray start {name}`.", name=name),
            (Fix(tr("Start it"), StartServer(name), automatic=False),),
            proof="none",
        )


def own_report(evidence: Evidence) -> Iterator[Finding]:
    if problem := evidence.run.problem:
        title = tr("The server lists its tools, but says that they cannot work")
        yield Finding(FindingId.SERVER_HEALTH, title, problem, tr("Correct the server's settings."), severity="warning")
