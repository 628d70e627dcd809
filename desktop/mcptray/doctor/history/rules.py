"""The entry is sound, and the client is behind: by its process, its log and our traffic record."""

import time
from collections.abc import Iterator
from dataclasses import replace

from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import Fix, RestartClient
from mcptray.doctor.ids import FindingId
from mcptray.doctor.stdio.rules.command import gui_path
from mcptray.doctor.stdio.rules.tools import named_tools
from mcptray.doctor.values import with_command_line
from mcptray.probe.stdio import LEAVING_SECONDS


def not_restarted(evidence: Evidence) -> Iterator[Finding]:
    view, client = evidence.view, evidence.client.title
    if view.started and view.changed and view.changed > max(view.started, view.launched or 0):
        yield Finding(
            FindingId.NOT_RESTARTED,
            tr("{client} has not been restarted since its config changed", client=client),
            tr(
                "It started at {started}, and the file changed at {changed}.",
                started=_clock(view.started),
                changed=_clock(view.changed),
            ),
            tr("Quit {client} completely, also from the tray or the Dock, and start it again.", client=client),
            (_restart(evidence),),
            severity="warning",
        )


def stale_tools(evidence: Evidence) -> Iterator[Finding]:
    given, client = evidence.view.given_tools, evidence.client.title
    if given is None or evidence.run.listed is None:
        return
    now = {tool["name"] for tool in named_tools(evidence)}
    changes = [f"+{name}" for name in sorted(now - {*given})] + [f"-{name}" for name in sorted({*given} - now)]
    if changes:
        yield Finding(
            FindingId.STALE_TOOLS,
            tr("The server's tools have changed since {client} last asked", client=client),
            stderr.shorten(" ".join(changes)),
            tr("Restart {client}, or have it reset its cached tools.", client=client),
            (_restart(evidence),),
            severity="warning",
        )


def complaint_in_log(evidence: Evidence) -> Iterator[Finding]:
    """The client failed where the doctor did not."""
    line, program, client = evidence.view.complaint, evidence.launch.program, evidence.client.title
    if not line:
        return
    missing = stderr.missing_program(line)
    if program and missing and missing[0] == evidence.entry.command:
        entry = evidence.first_on_path(with_command_line(evidence.entry, program, *evidence.entry.args), program.parent)
        finding = gui_path(evidence, program, evidence.use(program, entry))
        yield replace(finding, evidence="\n".join([line, tr("It is at {path}.", path=program)]))
    else:
        yield Finding(
            FindingId.CLIENT_LOG,
            tr("The server works now, but {client}'s log says that its last start failed", client=client),
            stderr.shorten(line),
            tr(
                "Restart {client}. If it fails again, the Logs tab and `mcptray logs` show its own account.",
                client=client,
            ),
            (_restart(evidence),),
            severity="warning",
        )


def failed_start_in_log(evidence: Evidence) -> Iterator[Finding]:
    """For an entry that the doctor has not started."""
    if line := evidence.view.complaint:
        title = tr("{client}'s log says that its last start failed", client=evidence.client.title)
        yield Finding(FindingId.CLIENT_LOG, title, stderr.shorten(line), severity="warning")


def orphans(evidence: Evidence) -> Iterator[Finding]:
    leftovers = evidence.view.leftovers
    remedy = tr("A server should exit when its input ends. Behind the relay it is ended with its client.")
    if evidence.run.outlived_input and not relay_invocation(evidence.installed.entry):
        title = tr("The server keeps running after its client has gone")
        seen = tr("It was still there {seconds:.0f} s after its input was closed.", seconds=LEAVING_SECONDS)
        fixes = (evidence.mend(tr("Start it through the relay")), *evidence.ending_leftovers())
        yield Finding(FindingId.ORPHANS, title, seen, remedy, fixes, severity="warning")
    elif leftovers:
        title = tr("Copies of the server are left over from clients that have gone")
        seen = tr("Processes: {ids}", ids=", ".join(str(pid) for pid, _ in leftovers))
        yield Finding(FindingId.ORPHANS, title, seen, remedy, evidence.ending_leftovers(), severity="warning")


def _restart(evidence: Evidence) -> Fix:
    return Fix(tr("Restart {client}", client=evidence.client.title), RestartClient(), automatic=False)


def _clock(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))
