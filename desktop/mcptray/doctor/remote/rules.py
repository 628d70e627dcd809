"""Rules about a remote entry. Each judges the evidence, and does no I/O."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import urlsplit

from mcptray.common.i18n import tr, tr_noop
from mcptray.common.masking.redaction import redact_url
from mcptray.common.shellwords import split_words
from mcptray.doctor.findings import BridgeEntry, Finding, Fix, PutEntry, Severity, Stage
from mcptray.doctor.remote.evidence import RemoteEvidence
from mcptray.doctor.remote.manners import host_of, is_loopback
from mcptray.doctor.remote.wording import account_of, transport_name
from mcptray.model import Entry
from mcptray.probe.remote import Attempt, Trouble
from mcptray.protocol.eras import KNOWN_LEGACY_VERSIONS, MODERN_VERSION

_UNREACHABLE: dict[Trouble, tuple[str, str]] = {
    "no-such-host": (
        tr_noop("The name {host} cannot be found"),
        tr_noop("Check the address for a typing error, and that this computer is online."),
    ),
    "refused": (
        tr_noop("Nothing is listening at {host}"),
        tr_noop("A client never starts a server that it knows by its URL. Start the server, or correct the port."),
    ),
    "certificate": (
        tr_noop("The certificate of {host} is not trusted"),
        tr_noop("If your network or the server has a certificate authority of its own, give it to the client."),
    ),
    "not-tls": (
        tr_noop("{host} does not speak HTTPS"),
        tr_noop("Check whether the address should start with http://."),
    ),
    "timeout": (tr_noop("{host} does not answer in time"), tr_noop("Check the network, any proxy, and the server.")),
    "broken": (tr_noop("The connection to {host} fails"), tr_noop("Check the network, any proxy, and the server.")),
}


def entry_shape(evidence: RemoteEvidence, bridged: bool) -> Iterator[Finding]:
    client, entry = evidence.manners.client, _as_it_works(evidence)
    shown = f"url → {redact_url(entry.url)}"
    if bridged:
        return
    if client.dialect.transports == ("stdio",):
        title = tr("{client} does not take a URL in its config file", client=client.title)
        remedy = tr("Reach it through mcptray's bridge, or add it on the client's Connectors screen.")
        yield Finding("remote-entry-shape", "error", Stage.SYNTAX, title, shown, remedy, (_bridge(evidence),))
    elif client.behaviour.untyped_url == "refused" and not evidence.manners.raw.get("type"):
        right = client.dialect.types[entry.transport]
        fix = Fix(tr("Set the type to {right}", right=right), PutEntry(entry))
        title = tr("{client} needs a type in this entry", client=client.title)
        remedy = tr('Write "type": "{right}".', right=right)
        yield Finding("remote-entry-shape", "error", Stage.SYNTAX, title, shown, remedy, (fix,))


def not_an_address(evidence: RemoteEvidence) -> Iterator[Finding]:
    if evidence.own:
        return
    entry, url = evidence.manners.entry, evidence.manners.target.url
    shown, has_variable = f"url → {redact_url(url)}", url != entry.url.strip()
    title = tr("The URL is not a web address")
    remedy = tr("Write it in full, with http:// or https:// and without spaces.")

    def use(meant: str) -> tuple[Fix, ...]:
        fix = Fix(tr("Use {url}", url=redact_url(meant)), PutEntry(replace(entry, url=meant)))
        return () if has_variable else (fix,)

    if evidence.manners.raw.get("type") == "ws" and re.match("wss?://", url):
        title = tr("The doctor cannot check a WebSocket server")
        yield Finding("unreachable", "info", Stage.COMMAND, title, shown)
    elif host_of(plain := unicodedata.normalize("NFKC", url).replace("。", ".")):
        yield Finding("smart-punctuation", "error", Stage.COMMAND, title, shown, remedy, use(plain))
    elif re.match(r"(?:localhost|[\w.-]+\.\w+)(?::\d+)?(?:/\S*)?$", url) and not url.endswith((".py", ".js")):
        meant = f"{'http' if is_loopback(f'http://{url}') else 'https'}://{url}"
        yield Finding("remote-entry-shape", "error", Stage.COMMAND, title, shown, remedy, use(meant))
    elif has_variable or re.match(r"(?!file:|stdio:)[a-z]{2,}:/|[${<]|$", url):
        yield Finding("remote-entry-shape", "error", Stage.COMMAND, title, shown, remedy)
    else:
        line = re.sub(r"^(?:file|stdio):(?://)?", "", url)
        words = split_words(line) or line.split() or [line]
        local = replace(entry, command=words[0], args=tuple(words[1:]), url="", transport="stdio", headers={})
        yield Finding(
            "transport-mismatch",
            "error",
            Stage.COMMAND,
            tr("The URL is a program, not a web address"),
            shown,
            tr("A program that speaks on stdio belongs in command and args."),
            (Fix(tr("Start it as a command"), PutEntry(local), automatic=False),),
        )


def unsendable_header(evidence: RemoteEvidence) -> Iterator[Finding]:
    for name, value in evidence.manners.target.headers.items():
        if odd := re.search(r"[^\t -~]", name + value):
            yield Finding(
                "remote-entry-shape",
                "error",
                Stage.COMMAND,
                tr("The header {header} has a character that HTTP does not allow", header=name),
                f"U+{ord(odd[0]):04X} {unicodedata.name(odd[0], '')}".rstrip(),
                tr("Paste its value again, with only ASCII characters and no line break."),
            )


def loopback_network(evidence: RemoteEvidence) -> Iterator[Finding]:
    own, better = evidence.own, evidence.better
    if not own or not better or (better.target.proxy, _origin(better)) == (own.target.proxy, _origin(own)):
        return
    if not is_loopback(own.target.url) or (own.is_connected and not own.target.proxy):
        return
    shown = f"{account_of(own)}\n{account_of(better)}"
    url = better.target.url
    fixes = (Fix(tr("Use {url}", url=redact_url(url)), PutEntry(_as_it_works(evidence))),)
    if own.target.proxy:
        yield Finding(
            "loopback-network",
            "error",
            Stage.START,
            tr("A proxy is in the way of this computer's own server"),
            shown,
            tr(
                "Set NO_PROXY=localhost,127.0.0.1,::1 in the environment of {client} itself, not in the entry.",
                client=evidence.manners.client.title,
            ),
            () if evidence.manners.proxy_for(url) else fixes,
        )
    else:
        title = tr("The server listens at {right}, not at {wrong}", right=_origin(better), wrong=_origin(own))
        finding_id = "loopback-network" if host_of(url) != host_of(own.target.url) else "unreachable"
        yield Finding(finding_id, "error", Stage.START, title, shown, tr("Use the address that answers."), fixes)


def protocol_version(evidence: RemoteEvidence) -> Iterator[Finding]:
    own, better, client = evidence.own, evidence.better, evidence.manners.client
    if not own:
        return
    wanted, update = own.target.version, tr("Update the server, or ask whoever runs it to.")
    if better and better.target.version != wanted:
        shown = f"{account_of(own)}\n{account_of(better)}"
        if better.target.version:
            title = tr(
                "The server refuses protocol {version}, which {client} asks for", version=wanted, client=client.title
            )
            yield Finding("protocol-version", "error", Stage.HANDSHAKE, title, shown, update)
        else:
            title = tr(
                "The server speaks only protocol {version}, and {client} does not",
                version=MODERN_VERSION,
                client=client.title,
            )
            remedy = tr("Reach it through mcptray's bridge, which translates.")
            yield Finding("protocol-2026", "error", Stage.HANDSHAKE, title, shown, remedy, (_bridge(evidence),))
    elif (
        wanted
        and own.handshake is not None
        and (answered := own.handshake.get("protocolVersion")) not in KNOWN_LEGACY_VERSIONS
    ):
        outcome = client.behaviour.outcome("unknown-version")
        if outcome != "ok":
            title = tr(
                "The server answers with protocol {version}, which {client} does not know",
                version=answered,
                client=client.title,
            )
            severity: Severity = "error" if outcome == "all" else "warning"
            yield Finding("protocol-version", severity, Stage.HANDSHAKE, title, f"protocolVersion → {answered}", update)


def wrong_transport(evidence: RemoteEvidence) -> Iterator[Finding]:
    own, better, manners = evidence.own, evidence.better, evidence.manners
    if not own or not better or own.status in (401, 403) or better.target.version != own.target.version:
        return
    found, entry, client = better.target, _as_it_works(evidence), manners.client
    is_same_url = found.url == own.target.url
    if found.transport not in client.dialect.transports and not manners.is_bridged:
        title = tr("The server speaks the older SSE transport, which {client} does not support", client=client.title)
        remedy, fix = tr("Reach it through mcptray's bridge, which translates."), _bridge(evidence)
    elif is_same_url:
        title = tr(
            "The server speaks {right}, but the entry tells {client} to use {wrong}",
            right=transport_name(found.transport),
            client=client.title,
            wrong=transport_name(own.target.transport),
        )
        remedy = tr("Correct the entry's type.")
        fix = Fix(tr("Use {transport}", transport=transport_name(found.transport)), PutEntry(entry))
    else:
        title = tr(
            "The server speaks {transport} at another path: {url}",
            transport=transport_name(found.transport),
            url=redact_url(found.url),
        )
        remedy, fix = (
            tr("Use the address that answers."),
            Fix(tr("Use {url}", url=redact_url(found.url)), PutEntry(entry)),
        )
    severity: Severity = "warning" if is_same_url and manners.is_unsure else "error"
    shown = f"{account_of(own)}\n{account_of(better)}"
    yield Finding("sse-vs-streamable", severity, Stage.HANDSHAKE, title, shown, remedy, (fix,))


def unreachable(evidence: RemoteEvidence) -> Iterator[Finding]:
    own, entry = evidence.own, evidence.manners.entry
    if not own or own.listed:
        return
    host = urlsplit(own.target.proxy if own.target.proxy and not own.is_connected else own.target.url).netloc
    host, shown = host.rpartition("@")[2], account_of(own)
    stage = Stage.LIST if own.handshake is not None else Stage.HANDSHAKE if own.is_connected else Stage.START
    is_local_gap = own.trouble == "refused" and is_loopback(own.target.url) and not own.target.proxy
    if is_local_gap and entry.command:
        local = replace(entry, url="", transport="stdio", headers={})
        title = tr(
            "The entry's type makes {client} ignore its command and use a URL where nothing listens",
            client=evidence.manners.client.title,
        )
        remedy = tr("A program that speaks on stdio belongs in command and args.")
        yield Finding(
            "transport-mismatch",
            "error",
            stage,
            title,
            shown,
            remedy,
            (Fix(tr("Start it as a command"), PutEntry(local)),),
        )
    elif own.trouble:
        title, remedy = _UNREACHABLE[own.trouble]
        yield Finding("unreachable", "error", stage, tr(title, host=host), shown, tr(remedy))
        if is_local_gap:
            title = tr("If the server is running, it may speak on stdio instead of HTTP")
            remedy = tr("A program that speaks on stdio belongs in command and args.")
            yield Finding("transport-mismatch", "info", stage, title, remedy=remedy)
    elif own.rpc_error or (own.status or 0) >= 500 or own.status == 429 or own.handshake is not None:
        remedy = tr("The fault is on the server's side. Try again later, or tell whoever runs it.")
        yield Finding("unreachable", "error", stage, tr("{host} answers with an error", host=host), shown, remedy)
    else:
        remedy = tr("Copy the address from the server's instructions again. It often ends in /mcp or /sse.")
        yield Finding("unreachable", "error", stage, tr("There is no MCP server at this address"), shown, remedy)


def failed_listing(evidence: RemoteEvidence) -> Iterator[Finding]:
    listed = evidence.own.listed if evidence.own else None
    if not evidence.own or not listed or listed.failure is None or listed.items:
        return
    capabilities = (evidence.own.handshake or {}).get("capabilities")
    # A server that offers only resources or prompts need not know the request.
    if (
        isinstance(capabilities, dict)
        and "tools" not in capabilities
        and capabilities.keys() & {"resources", "prompts"}
    ):
        return
    remedy = tr("The fault is on the server's side. Try again later, or tell whoever runs it.")
    shown = f"tools/list → {str(listed.failure.get('error', listed.failure))[:300]}"
    yield Finding("unreachable", "error", Stage.LIST, tr("The server does not give its tool list"), shown, remedy)


def notification_reply(evidence: RemoteEvidence) -> Iterator[Finding]:
    if evidence.own and evidence.own.notification_reply and not evidence.manners.is_bridged:
        yield Finding(
            "reply-to-notification",
            "warning",
            Stage.HANDSHAKE,
            tr("The server answers a notification, and some clients then disconnect"),
            f"notifications/initialized → {evidence.own.notification_reply[:300].strip()}",
            tr("The server should answer with HTTP 202 and no body. mcptray's bridge hides the reply."),
            (_bridge(evidence),),
        )


def _origin(attempt: Attempt) -> str:
    address = urlsplit(attempt.target.url)
    return f"{address.scheme}://{address.netloc.rpartition('@')[2]}"


def _bridge(evidence: RemoteEvidence) -> Fix:
    """The bridge is a path on this computer, so it goes into a shared file only by choice."""
    change = BridgeEntry(_as_it_works(evidence))
    return Fix(tr("Connect through mcptray's bridge"), change, automatic=not evidence.manners.is_shared)


def _as_it_works(evidence: RemoteEvidence) -> Entry:
    """The entry with the address and the transport that answered, in this client's spelling."""
    manners, found = evidence.manners, evidence.better or evidence.own
    entry = manners.entry
    if found and found.handshake is not None:
        entry = replace(entry, transport=found.target.transport)
        if found.target.url != manners.target.url:
            entry = replace(entry, url=_rewritten(entry.url, manners.target.url, found.target.url))
    kind = manners.client.dialect.types.get(entry.transport)
    # Said outright, since a type that was only guessed from the URL is not written by itself.
    is_flat = not isinstance(manners.raw.get("transport"), dict) and "httpUrl" not in manners.raw
    return replace(entry, extra={**entry.extra, "type": kind}) if kind and is_flat else entry


def _rewritten(written: str, expanded: str, better: str) -> str:
    """Keeps the query as it is written, so that a variable in it is not replaced by its secret."""
    if written == expanded or "?" not in written:
        return better
    return f"{better.partition('?')[0]}?{written.partition('?')[2]}"
