"""A server that runs and never answers: what it is waiting on, as far as that can be seen."""

import re

from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.causes import Cause
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.failure import failure_in
from mcptray.doctor.findings import Finding
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.signatures import Signature
from mcptray.probe.run import Reach
from mcptray.system.commands import program_name
from mcptray.system.launchers import is_package_launcher

_OF_THE_NETWORK = (Cause.CERTIFICATE, Cause.PROXY, Cause.UNKNOWN_HOST, Cause.REFUSED, Cause.UNREACHABLE)


def hang(evidence: Evidence) -> Finding:
    run, activity = evidence.run, evidence.run.activity
    stage = Stage.LIST if run.reach >= Reach.SHOOK_HANDS else Stage.HANDSHAKE
    lines = [
        tr(
            "No answer to {method} in {seconds:.0f} s.",
            method="tools/list" if stage == Stage.LIST else "initialize",
            seconds=max(run.seconds, 1),
        ),
        tr("It is busy, and has used {seconds:.1f} s of processor time.", seconds=activity.cpu_seconds)
        if _is_busy(evidence)
        else tr("It is idle, so it is waiting for something."),
        *(tr("It has started: {command}", command=stderr.shorten(child)) for child in activity.children[:3]),
        *(tr("It has a connection to {address}.", address=peer) for peer in activity.peers[:3]),
        stderr.last_lines(evidence.complaints),
        *map(stderr.shown_json, run.strays[:1]),
    ]
    what, remedy = _waiting_on(evidence)
    if not remedy:
        remedy = tr("Run its command in a terminal to see what it waits for: a prompt, a network address or a lock.")
        if run.seconds < evidence.start_limit - 1:
            remedy += " " + tr(
                "{client} would wait for {seconds:.0f} s, so it may only be slow.",
                client=evidence.client.title,
                seconds=evidence.start_limit,
            )
    if is_package_launcher([evidence.launch.command, *evidence.launch.args]) and stage == Stage.HANDSHAKE:
        remedy += " " + tr("If it was still downloading the server, the doctor has cut that short.")
    title = tr("The server runs but never answers")
    title = tr("{title}: {cause}", title=title, cause=what) if what else title
    return Finding(FindingId.HANG, title, "\n".join(lines), remedy, at=stage)


def _is_busy(evidence: Evidence) -> bool:
    return evidence.run.activity.cpu_seconds > evidence.run.seconds / 2


def _waiting_on(evidence: Evidence) -> tuple[str, str]:
    """What was seen, and what to do about it if that is known."""
    run, launch, last = evidence.run, evidence.launch, stderr.last_lines(evidence.complaints, 1)
    if re.search(r"""jsonrpc.{0,60}\bresult""", run.stderr):
        return tr("its replies go to stderr"), tr("It writes its replies to stderr. They must go to stdout.")
    if run.strays:
        remedy = tr("It does reply, but with another id. A reply must carry the id of its request.")
        return tr("its reply has the wrong id"), remedy
    if Signature.PROMPT.search(last):
        remedy = tr("No one can answer it in a client. Run it once in a terminal, or give the answer in args or env.")
        return tr("it asks “{prompt}”", prompt=last), remedy
    if Signature.ASKS_TO_SIGN_IN.search(stderr.last_lines(evidence.complaints)):
        remedy = tr("It seems to be waiting for you to sign in. Run its command once in a terminal, and do so there.")
        return tr("it asks you to sign in"), remedy
    if not launch.args and re.fullmatch(r"node|python[\d.]*|sh|bash|cmd", program_name(launch.command)):
        remedy = tr("The entry starts an interpreter with nothing to run. Add the server's script to args.")
        return tr("it has no script to run"), remedy
    if cause := next((cause for cause in _OF_THE_NETWORK if cause.search(last)), None):
        return tr("its last connection failed: {error}", error=failure_in(last).headline), tr(cause.remedy)
    if evidence.ends_in_error:
        return evidence.failure.headline, ""
    if _is_busy(evidence):
        return tr("it keeps the processor busy"), ""
    if run.activity.peers:
        remedy = tr("It is probably waiting for that address. Check the service there, and any proxy or firewall.")
        return tr("it is idle, with a connection to {address}", address=run.activity.peers[0]), remedy
    return (
        tr("its last words are “{line}”", line=evidence.failure.headline) if last == evidence.key_line != "" else ""
    ), ""
