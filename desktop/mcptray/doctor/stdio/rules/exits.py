"""The server leaves, or says nothing. The last rules here explain whatever no other rule does."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.common.i18n import tr, tr_noop
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.findings import Finding, Severity
from mcptray.doctor.fixes import Fix, StartServer
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.signatures import Signature
from mcptray.doctor.stdio.rules.launchers import without_container_name
from mcptray.doctor.values import with_command_line
from mcptray.probe.run import Reach, Run
from mcptray.system.commands import program_name
from mcptray.system.launchers import is_package_launcher, script_of
from mcptray.system.processes import Exit

_GENERAL_ADVICE = tr_noop("Look the message up in the server's documentation, or send its author this report.")


def known_errors(evidence: Evidence) -> Iterator[Finding]:
    for sign in Signature if evidence.run.ending == "exited" else ():
        if sign.title and (found := evidence.said(sign)):
            yield Finding(sign.fault, tr(sign.title), stderr.shorten(found.string), tr(sign.remedy))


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
    # A pipe or a wrapper can hide the code of a server that crashed.
    if run.exit_code != 0 or run.reach > Reach.STARTED or stderr.has_traceback(run.stderr):
        return
    lines = [tr("It exited with code 0 while its input was still open."), stderr.last_lines(evidence.complaints, 3)]
    remedy = tr("Check that the entry names the file which starts the server, and that this file calls run().")
    fixes: list[Fix] = []
    named = script_of(entry.argv)
    if facts.script and facts.real_script and facts.real_script != facts.script:
        lines.append(tr("{path} is a link to {target}.", path=facts.script, target=facts.real_script))
        remedy = tr(
            "A script that compares its own path with the command line fails behind a link. Name the real file."
        )
        # npx empties its cache, so a path in there would not last.
        if "_npx" not in facts.real_script.parts:
            fixes += _running(evidence, named, str(facts.real_script))
    elif facts.script and facts.script.suffix == ".py" and not re.search(r"(?m)^[^#\n]*\brun\w*\(", facts.source):
        lines.append(tr("{path} never calls run().", path=facts.script))
    elif re.search(r"(?m) &[ \t]*$", "\n".join([facts.source, *entry.args])):
        remedy = tr("& puts the server in the background, where it gets no input. Start it with exec.")
    for other in facts.entry_points:
        fixes += [replace(fix, automatic=False) for fix in _running(evidence, named, str(other))]
    title = tr("The server exits without serving")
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
    if run.ending == "timeout":
        return _hang(evidence)
    finding = crash(run, "error")
    if absent := [path for path in evidence.folders.absent if path in evidence.complaints]:
        lines = [finding.evidence, *(tr("The argument {path} names no file or folder.", path=path) for path in absent)]
        return replace(finding, evidence="\n".join(lines), remedy=tr("Correct that path, or create what it names."))
    return finding


def crash(run: Run, severity: Severity) -> Finding:
    stage, said = _stage_of(run), run.complaints
    if run.refusal:
        title = (
            tr("The server refuses the handshake")
            if stage == Stage.HANDSHAKE
            else tr("The server's tool list is not a list")
        )
        ending = stderr.shown_json(run.refusal)
    elif run.exit_code is None:
        title, ending = tr("The server closes its output without answering"), ""
    else:
        title = (
            tr("The server crashes as it starts")
            if stage == Stage.START
            else tr("The server crashes after the handshake")
        )
        ending = str(Exit(run.exit_code))
    seen = stderr.explanation(said) or tr("It printed nothing.")
    advice = (sign.remedy for sign in Signature if sign.remedy and not sign.title and sign.search(seen))
    remedy = tr(next(advice, _GENERAL_ADVICE))
    return Finding(FindingId.CRASH, title, f"{seen}\n{ending}", remedy, severity=severity, at=stage)


def _stage_of(run: Run) -> Stage:
    if run.reach >= Reach.SHOOK_HANDS:
        return Stage.LIST
    return Stage.HANDSHAKE if run.refusal or run.ending == "timeout" else Stage.START


def _hang(evidence: Evidence) -> Finding:
    run, activity, stage = evidence.run, evidence.run.activity, _stage_of(evidence.run)
    lines = [
        tr(
            "No answer to {method} in {seconds:.0f} s.",
            method="tools/list" if stage == Stage.LIST else "initialize",
            seconds=max(run.seconds, 1),
        ),
        tr("It is busy, and has used {seconds:.1f} s of processor time.", seconds=activity.cpu_seconds)
        if activity.cpu_seconds > run.seconds / 2
        else tr("It is idle, so it is waiting for something."),
        *(tr("It has started: {command}", command=stderr.shorten(child)) for child in activity.children[:3]),
        *(tr("It has a connection to {address}.", address=peer) for peer in activity.peers[:3]),
        stderr.last_lines(evidence.complaints),
    ]
    words = [evidence.launch.command, *evidence.launch.args]
    if Signature.ASKS_TO_SIGN_IN.search(stderr.last_lines(evidence.complaints)):
        remedy = tr("It seems to be waiting for you to sign in. Run its command once in a terminal, and do so there.")
    elif re.search(r"""jsonrpc.{0,60}\bresult""", run.stderr):
        remedy = tr("It writes its replies to stderr. They must go to stdout.")
    elif run.strays:
        lines.append(stderr.shown_json(run.strays[0]))
        remedy = tr("It does reply, but with another id. A reply must carry the id of its request.")
    elif len(words) == 1 and re.fullmatch(r"node|python[\d.]*|sh|bash|cmd", program_name(words[0])):
        remedy = tr("The entry starts an interpreter with nothing to run. Add the server's script to args.")
    else:
        remedy = tr("Run its command in a terminal to see what it waits for: a prompt, a network address or a lock.")
        if run.seconds < evidence.start_limit - 1:
            remedy += " " + tr(
                "{client} would wait for {seconds:.0f} s, so it may only be slow.",
                client=evidence.client.title,
                seconds=evidence.start_limit,
            )
    if is_package_launcher(words) and stage == Stage.HANDSHAKE:
        remedy += " " + tr("If it was still downloading the server, the doctor has cut that short.")
    return Finding(FindingId.HANG, tr("The server runs but never answers"), "\n".join(lines), remedy, at=stage)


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
