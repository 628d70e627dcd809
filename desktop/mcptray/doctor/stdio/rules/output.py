"""What else is on stdout besides well-framed messages."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.findings import Finding, Severity, severity_of
from mcptray.doctor.fixes import Fix
from mcptray.doctor.ids import FindingId
from mcptray.doctor.signatures import Signature
from mcptray.doctor.stdio.rules.transport import header_framing
from mcptray.doctor.values import with_env
from mcptray.protocol.framing import MOST_BYTES

# What gives a library's banner away, and the variables that silence it.
_QUIET_VARIABLES = {
    r"\[dotenv@|injecting env": {"DOTENV_CONFIG_QUIET": "true"},
    r"^> \S+@\S+ ": {"npm_config_loglevel": "silent"},
    r"^pygame \d": {"PYGAME_HIDE_SUPPORT_PROMPT": "1"},
}


def framing(evidence: Evidence) -> Iterator[Finding]:
    if not (defects := evidence.run.defects):
        return
    fixes = (evidence.mend(tr("Have the relay reframe its messages"), "framing"),)
    remedy = tr("MCP wants each message as one line of JSON that ends in a newline.")
    if headers := defects.get("headers"):
        finding = header_framing(evidence, _shown(headers.sample), "framing")
        # If each body ends in a newline, a client skips the headers as it would a banner.
        is_fatal = "unterminated" in defects or "pretty" in defects
        yield finding if is_fatal else replace(finding, severity="warning")
    elif pretty := defects.get("pretty"):
        title = tr("The server spreads each message over several lines")
        yield Finding(FindingId.PRETTY_JSON, title, _shown(pretty.sample[:120]), remedy, fixes)
    elif unterminated := defects.get("unterminated"):
        title = tr("The server does not end its messages with a newline")
        yield Finding(FindingId.MISSING_NEWLINE, title, _shown(unterminated.sample), remedy, fixes)
    if envelope := defects.get("envelope"):
        title = tr("The server's replies are not JSON-RPC")
        remedy = tr('Each message needs the field "jsonrpc": "2.0".')
        yield Finding(FindingId.STDOUT_NOISE, title, _shown(envelope.sample), remedy, fixes)


def noise(evidence: Evidence) -> Iterator[Finding]:
    run = evidence.run
    severity: Severity = "warning"
    if defect := run.defects.get("glued"):
        # A client that loses only the answer to `server/discover` waits, and then starts over in the older way.
        # With a limit of only twice that wait, Codex starts a new process for it, and loses that reply too.
        goes_on = evidence.start_limit > 2 * (evidence.behaviour.discover_seconds or 0)
        is_survived = defect.position == 0 and run.discover is not None and not run.is_modern and goes_on
        severity = "warning" if is_survived else "error"
        title = tr("Stray text on stdout runs into a reply and ruins it")
    elif defect := run.defects.get("noise"):
        severity = severity_of(evidence.behaviour.outcome("banner"))
        title = tr("The server prints other text on stdout")
        if evidence.behaviour.skips_banner and not defect.sample.lstrip().startswith(b"{"):
            severity = "info"
    else:
        return
    yield _noise(evidence, severity, title, defect.sample)


def parting_words(evidence: Evidence) -> Iterator[Finding]:
    if sample := evidence.run.parting_words:
        title = tr("The server prints other text on stdout as it exits")
        remedy = tr("No client reads that text, so nothing needs to change.")
        yield Finding(FindingId.STDOUT_NOISE, title, _shown(sample), remedy, severity="info")


def unreadable_output(evidence: Evidence) -> Iterator[Finding]:
    run = evidence.run
    if run.ending == "flood":
        title = tr("The server floods stdout: over {size} MB with no message", size=MOST_BYTES // 2**20)
        sample = next((defect.sample for defect in run.defects.values()), b"")
        yield replace(_noise(evidence, "error", title, sample), fixes=(), proof="none")
    elif garbled := run.defects.get("garbled"):
        if not _is_utf_8(garbled.sample) or b"\0" in garbled.sample:
            yield _encoding(evidence, "error", _shown(garbled.sample))
        else:
            title, remedy = tr("The server's replies are not JSON-RPC"), tr("It must write them with a JSON library.")
            yield Finding(FindingId.STDOUT_NOISE, title, _shown(garbled.sample), remedy)


def _noise(evidence: Evidence, severity: Severity, title: str, sample: bytes) -> Finding:
    fixes: list[Fix] = [
        evidence.edit(tr("Silence it with {names}", names=", ".join(variables)), with_env(evidence.entry, **variables))
        for sign, variables in _QUIET_VARIABLES.items()
        if re.search(sign, sample.decode(errors="replace"))
    ]
    return Finding(
        FindingId.STDOUT_NOISE,
        title,
        _shown(sample),
        tr("stdout is for the protocol alone. The server should print everything else to stderr."),
        (*fixes, evidence.mend(tr("Have the relay drop the stray text"), "noise")),
        severity=severity,
    )


def unicode_error(evidence: Evidence) -> Iterator[Finding]:
    if found := evidence.said(Signature.UNICODE_ERROR):
        yield replace(_encoding(evidence, "error", stderr.explanation(evidence.complaints)), symptom=found[0])
    elif not re.match(r"(?i)utf.?8(?::|$)", chosen := evidence.launch.env.get("PYTHONIOENCODING") or "utf-8"):
        yield replace(_encoding(evidence, "error", f"PYTHONIOENCODING → {chosen}"), proof="needed")


def legacy_encoding(evidence: Evidence) -> Iterator[Finding]:
    if defect := evidence.run.defects.get("encoding"):
        yield _encoding(evidence, severity_of(evidence.behaviour.outcome("not-utf-8")), _shown(defect.sample))


def _encoding(evidence: Evidence, severity: Severity, seen: str) -> Finding:
    entry = with_env(evidence.entry, PYTHONUTF8=1, PYTHONIOENCODING="utf-8")
    if any(arg.endswith(".jar") for arg in entry.args):
        entry = with_env(evidence.entry, JAVA_TOOL_OPTIONS="-Dfile.encoding=UTF-8 -Dstdout.encoding=UTF-8")
    return Finding(
        FindingId.ENCODING,
        tr("The server uses a legacy encoding, not UTF-8"),
        seen,
        tr("MCP is always UTF-8. Text in other languages is garbled, or stops the server."),
        (evidence.edit(tr("Have it use UTF-8"), entry),),
        severity=severity,
    )


def replies_to_notifications(evidence: Evidence) -> Iterator[Finding]:
    if evidence.run.strays and evidence.run.handshake is not None:
        yield Finding(
            FindingId.REPLY_TO_NOTIFICATION,
            tr("The server answers a notification"),
            f"notifications/initialized → {stderr.shown_json(evidence.run.strays[0])}",
            tr("A message without an id must get no reply. Some clients disconnect when it does."),
            (evidence.mend(tr("Have the relay drop such replies"), "notification-replies"),),
            severity=severity_of(evidence.behaviour.outcome("notification-reply")),
        )


def _is_utf_8(sample: bytes) -> bool:
    return "\ufffd" not in sample.decode(errors="replace")[:-1]


def _shown(sample: bytes) -> str:
    """With the bytes that are not text, control characters and the invisible byte order mark spelt out."""
    text = sample.decode(errors="backslashreplace").replace("\ufeff", r"\xef\xbb\xbf (BOM) ")
    return re.sub(r"[\0-\x08\x0b\x0c\x0e-\x1f]", lambda control: f"\\x{ord(control[0]):02x}", text)
