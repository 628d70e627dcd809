"""The server is willing to talk, but not in the way that the client does."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from mcptray.common.i18n import tr
from mcptray.common.regexes import regex
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import Fix, PutEntry
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.values import with_command_line, with_env, with_values
from mcptray.model import Entry
from mcptray.probe.run import Reach
from mcptray.protocol.eras import MODERN_VERSION

LOCAL_URL = regex(r"https?://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d+)(/[\w./-]*)?")
_HTTP_WORD = r"(?i)(?:sse|http|streamable[-_]?http|http[-_]?stream)"
_STDIO_ARGUMENTS = {
    ("--transport", "stdio"): r"--transport\b",
    ("--stdio",): r"--stdio\b",
    ("stdio",): r"""argv.{0,40}['"]stdio['"]|['"]stdio['"].{0,20}argv|(?i:usage:).*\bstdio\b""",
}


def serves_http(evidence: Evidence) -> Iterator[Finding]:
    run, url = evidence.run, evidence.experiments.url
    logged = evidence.said(LOCAL_URL)
    if run.ending != "timeout" or run.reach > Reach.STARTED or not (run.activity.listening_ports or logged):
        return
    lines = [tr("It listens on port {port}.", port=port) for port in run.activity.listening_ports[:3]]
    lines += [logged.string] if logged else []
    # No option is worth trying on a script whose only call of run() names the transport.
    calls = re.findall(r"\.run\((.*)", evidence.folders.source)
    is_settled = len(calls) == 1 and re.match(rf"""(?:transport=)?['"]{_HTTP_WORD[4:]}['"] *[,)]""", calls[0])
    entries = () if is_settled else _with_stdio(evidence.entry, f"{evidence.complaints}\n{evidence.folders.source}")
    fixes = [evidence.edit(tr("Have it use stdio"), entry) for entry in entries]
    if url and "http" in evidence.client.dialect.transports:
        remote = Entry(evidence.entry.name, url=url, transport="sse" if url.endswith("/sse") else "http")
        fixes.append(Fix(tr("Connect to {url}; you start the server yourself", url=url), PutEntry(remote), False))
    finding = Finding(
        FindingId.TRANSPORT_MISMATCH,
        tr("The server speaks HTTP, and the entry expects stdio"),
        "\n".join(lines),
        tr("Start it with its option for stdio. Or keep it running yourself, and give the client its URL."),
        tuple(fixes),
        at=Stage.HANDSHAKE,
    )
    # A server that waits for a sign-in listens too, for the browser.
    is_plain = url or (
        run.activity.listening_ports and not re.search(r"(?i)authoriz|oauth|debugger", evidence.complaints)
    )
    if is_plain or not run.activity.listening_ports:
        yield replace(finding, proof="optional" if url else "needed")
    if not url and not evidence.ends_in_error and (is_plain or re.search(r"(?i)listen|running|serving", lines[0])):
        yield replace(
            finding, title=tr("The server waits on a port and not on stdio: it probably speaks HTTP"), fixes=()
        )


def _with_stdio(entry: Entry, own_words: str) -> Iterator[Entry]:
    """An argument is added only if the server's output or source has it: another could be taken for a file to write."""
    switched = with_values(
        entry, lambda value: re.sub(rf"(?i)(^|^--?[\w-]+=){_HTTP_WORD[4:]}$", r"\1stdio", value.text)
    )
    flagless = re.sub(rf"(?i)\0--(?:{_HTTP_WORD[4:]}|port)(?:[=\0][\d.:]+)?(?=\0|$)", "", "\0".join(["", *entry.args]))
    without = replace(entry, args=tuple(flagless.split("\0")[1:]))
    yield from (changed for changed in (switched, without) if changed != entry)
    for words, sign in _STDIO_ARGUMENTS.items():
        if re.search(sign, own_words):
            yield replace(without, args=(*without.args, *words))
    yield with_env(entry, **dict.fromkeys(["MCP_TRANSPORT", *re.findall(r"\b\w*TRANSPORT\w*", own_words)[:3]], "stdio"))


def held_back_replies(evidence: Evidence) -> Iterator[Finding]:
    experiments, entry = evidence.experiments, evidence.entry
    if evidence.run.ending != "timeout":
        return
    fixes = [evidence.edit(tr("Switch Python's buffering off"), with_env(entry, PYTHONUNBUFFERED=1))]
    if experiments.answers_at_end_of_input:
        seen = tr("It says nothing while its input is open, and answers once that is closed.")
        if (stdbuf := evidence.command.elsewhere.get("stdbuf")) and not evidence.runs_python:
            line_buffered = with_command_line(entry, stdbuf, "-oL", entry.command, *entry.args)
            fixes.append(evidence.edit(tr("Run it with {name}", name="stdbuf"), line_buffered))
    elif evidence.run.reach == Reach.SHOOK_HANDS and evidence.runs_python:
        seen = tr("It answers tools/list only when its output is not buffered.")
    else:
        return
    yield Finding(
        FindingId.STDOUT_BUFFERING,
        tr("The server's replies are stuck in its output buffer"),
        seen,
        tr("The server must flush stdout after each message."),
        tuple(fixes),
        proof="optional" if experiments.answers_when_buffer_fills else "needed",
    )
    if experiments.answers_at_end_of_input:
        title = tr("The server reads all of its input before it answers")
        remedy = tr("A client keeps stdin open. The server must read one line at a time, and answer each.")
        yield Finding(FindingId.READS_TO_EOF, title, seen, remedy)


def ignored_first_request(evidence: Evidence) -> Iterator[Finding]:
    """With any mend of the handshake, the relay asks under an id of its own."""
    if evidence.experiments.ignores_id_zero:
        yield Finding(
            FindingId.HANG,
            tr("The server ignores a request whose id is 0"),
            tr("It answers initialize with the id 1, and {client} begins with 0.", client=evidence.client.title),
            tr("Only a message with no id at all is a notification. A test such as `if (!id)` also catches 0."),
            (_handshake_mend(evidence, tr("Have the relay translate the handshake"), "version"),),
            proof="none",
        )


def bridged_url(evidence: Evidence) -> Iterator[Finding]:
    if finding := evidence.experiments.remote_fault:
        yield replace(finding, proof="none")


def bridges_transport(evidence: Evidence) -> Iterator[Finding]:
    """mcp-remote names its strategy as it starts, and turns to the other transport only after a 404 or 405."""
    entry = evidence.entry
    if evidence.said("transport strategy: ") and "--transport" not in entry.args:
        for name, strategy in (("SSE", "sse-only"), ("Streamable HTTP", "http-only")):
            chosen = replace(entry, args=(*entry.args, "--transport", strategy))
            yield Finding(
                FindingId.SSE_VS_STREAMABLE,
                tr("The address works only over {transport}, which the bridge does not settle on", transport=name),
                evidence.key_line,
                tr("Tell the bridge which transport to use."),
                (evidence.edit(tr("Add {words} to args", words=f"--transport {strategy}"), chosen),),
                proof="needed",
            )


def expects_headers(evidence: Evidence) -> Iterator[Finding]:
    if evidence.experiments.needs_headers:
        seen = tr("It does not answer a request on one line, and answers one that has a Content-Length header.")
        yield replace(header_framing(evidence, seen, "framing-in"), proof="none")


def header_framing(evidence: Evidence, seen: str, mend: str) -> Finding:
    return Finding(
        FindingId.CONTENT_LENGTH_FRAMING,
        tr("The server frames its messages with Content-Length headers"),
        seen,
        tr("That is how language servers talk. MCP wants one JSON message on each line, and no headers."),
        (evidence.mend(tr("Have the relay reframe its messages"), mend),),
    )


def refused_handshake(evidence: Evidence) -> Iterator[Finding]:
    experiments, client, asked = evidence.experiments, evidence.client.title, evidence.behaviour.protocol
    refusal = evidence.run.refusal
    said = json.dumps(refusal.get("error"), ensure_ascii=False) if refusal else evidence.key_line
    is_silent = not refusal and evidence.run.ending == "timeout"
    seen = f"initialize ({asked}) → {tr('No answer.') if is_silent else stderr.shorten(said)}"
    if experiments.is_modern_only:
        yield Finding(
            FindingId.PROTOCOL_2026,
            tr(
                "The server speaks only protocol {version}, and {client} does not",
                version=MODERN_VERSION,
                client=client,
            ),
            "\n".join([seen, tr("It answers server/discover.")]),
            tr("Use a release of the server that also takes the older handshake, or update {client}.", client=client),
            (
                _handshake_mend(
                    evidence, tr("Have the relay translate the handshake"), "discover" if refusal else "stateless"
                ),
            ),
        )
    elif version := experiments.accepted_version:
        mends = ("version",) if refusal and evidence.run.exit_code is None else ("version", f"ask-{version}")
        yield Finding(
            FindingId.PROTOCOL_VERSION,
            tr("The server refuses {client}'s protocol version", client=client),
            "\n".join([seen, tr("It accepts {version}.", version=version)]),
            tr("Update the server: it should answer with a version that it has, not with an error."),
            (_handshake_mend(evidence, tr("Have the relay agree on a version"), *mends),),
            proof="none",
        )
    elif refusal and evidence.run.reach == Reach.ANSWERED and re.search(r"(?i)version", said):
        title = tr("The server refuses {client}'s protocol version", client=client)
        remedy = tr("It accepts no published version of the protocol. Update the server.")
        yield Finding(FindingId.PROTOCOL_VERSION, title, seen, remedy)


def _handshake_mend(evidence: Evidence, summary: str, *mends: str) -> Fix:
    """The relay must be able to read the replies that it is to mend."""
    is_noisy = not evidence.run.defects.keys().isdisjoint({"noise", "glued"})
    return evidence.mend(summary, *mends, *(["noise"] if is_noisy else ["framing"] if evidence.run.defects else []))
