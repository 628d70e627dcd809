"""Rules about a remote entry. Each judges the evidence, and does no I/O."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from mcptray.common.fields import Field
from mcptray.common.i18n import tr, tr_noop
from mcptray.common.masking.patterns import is_secret_name
from mcptray.common.masking.redaction import redact, redact_url
from mcptray.common.shellwords import split_words
from mcptray.doctor.findings import Finding, Severity, severity_of
from mcptray.doctor.fixes import BridgeEntry, Fix, PutEntry, answer
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.remote.connection import ConnectionSettings, host_of, is_loopback
from mcptray.doctor.remote.evidence import RemoteEvidence, account_of, transport_name
from mcptray.doctor.remote.refusals import is_about_credentials, meaning_of
from mcptray.model import Entry
from mcptray.protocol.eras import KNOWN_LEGACY_VERSIONS, MODERN_VERSION

if TYPE_CHECKING:
    from mcptray.probe.remote import Attempt, Trouble

_UNREACHABLE: dict[Trouble, tuple[str, str]] = {
    "no-such-host": (
        tr_noop("The name {host} cannot be found"),
        tr_noop("Check the address for a typing error, and that this computer is online."),
    ),
    "refused": (
        tr_noop("Nothing is listening at {host}"),
        tr_noop("A client never starts a server that it knows by its URL. Start the server, or correct the port."),
    ),
    "not-tls": (
        tr_noop("{host} does not speak HTTPS"),
        tr_noop("Check whether the address should start with http://."),
    ),
    "timeout": (tr_noop("{host} does not answer in time"), tr_noop("Check the network, any proxy, and the server.")),
    "broken": (tr_noop("The connection to {host} fails"), tr_noop("Check the network, any proxy, and the server.")),
}


def entry_shape(evidence: RemoteEvidence) -> Iterator[Finding]:
    client, entry = evidence.connection.client, _as_it_works(evidence)
    shown = f"url → {redact_url(entry.url)}"
    if evidence.is_bridge_trial:
        return
    if client.dialect.transports == ("stdio",):
        title = tr("{client} does not take a URL in its config file", client=client.title)
        remedy = tr("Reach it through mcptray's bridge, or add it on the client's Connectors screen.")
        yield Finding(FindingId.REMOTE_ENTRY_SHAPE, title, shown, remedy, (_bridge(evidence),), at=Stage.SYNTAX)
    elif client.behaviour.untyped_url == "refused" and not evidence.connection.raw.get("type"):
        right = client.dialect.types[entry.transport]
        fix = Fix(tr("Set the type to {right}", right=right), PutEntry(entry))
        title = tr("{client} needs a type in this entry", client=client.title)
        remedy = tr('Write "type": "{right}".', right=right)
        yield Finding(FindingId.REMOTE_ENTRY_SHAPE, title, shown, remedy, (fix,), at=Stage.SYNTAX)


def not_an_address(evidence: RemoteEvidence) -> Iterator[Finding]:
    if evidence.own:
        return
    entry, url = evidence.connection.entry, evidence.connection.target.url
    shown, has_variable = f"url → {redact_url(url)}", url != entry.url.strip()
    title = tr("The URL is not a web address")
    remedy = tr("Write it in full, with http:// or https:// and without spaces.")

    def use(meant: str) -> tuple[Fix, ...]:
        fix = Fix(tr("Use {url}", url=redact_url(meant)), PutEntry(replace(entry, url=meant)))
        return () if has_variable else (fix,)

    if evidence.connection.raw.get("type") == "ws" and re.match("wss?://", url):
        title = tr("The doctor cannot check a WebSocket server")
        yield Finding(FindingId.UNREACHABLE, title, shown, severity="info", at=Stage.COMMAND)
    elif host_of(plain := unicodedata.normalize("NFKC", url).replace("。", ".")):
        yield Finding(FindingId.SMART_PUNCTUATION, title, shown, remedy, use(plain), at=Stage.COMMAND)
    elif re.match(r"(?:localhost|[\w.-]+\.\w+)(?::\d+)?(?:/\S*)?$", url) and not url.endswith((".py", ".js")):
        meant = f"{'http' if is_loopback(f'http://{url}') else 'https'}://{url}"
        yield Finding(FindingId.REMOTE_ENTRY_SHAPE, title, shown, remedy, use(meant))
    elif has_variable or re.match(r"(?!file:|stdio:)[a-z]{2,}:/|[${<]|$", url):
        yield Finding(FindingId.REMOTE_ENTRY_SHAPE, title, shown, remedy)
    else:
        line = re.sub(r"^(?:file|stdio):(?://)?", "", url)
        words = split_words(line) or line.split() or [line]
        local = replace(entry, command=words[0], args=tuple(words[1:]), url="", transport="stdio", headers={})
        yield Finding(
            FindingId.TRANSPORT_MISMATCH,
            tr("The URL is a program, not a web address"),
            shown,
            tr("A program that speaks on stdio belongs in command and args."),
            (Fix(tr("Start it as a command"), PutEntry(local), automatic=False),),
        )


def unsendable_header(evidence: RemoteEvidence) -> Iterator[Finding]:
    for name, value in evidence.connection.target.headers.items():
        if odd := re.search(r"[^\t -~]", name + value):
            yield Finding(
                FindingId.REMOTE_ENTRY_SHAPE,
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
            FindingId.LOOPBACK_NETWORK,
            tr("A proxy is in the way of this computer's own server"),
            shown,
            tr(
                "Set NO_PROXY=localhost,127.0.0.1,::1 in the environment of {client} itself, not in the entry.",
                client=evidence.connection.client.title,
            ),
            () if evidence.connection.proxy_for(url) else fixes,
        )
    else:
        title = tr("The server listens at {right}, not at {wrong}", right=_origin(better), wrong=_origin(own))
        finding_id = FindingId.LOOPBACK_NETWORK if host_of(url) != host_of(own.target.url) else FindingId.UNREACHABLE
        yield Finding(finding_id, title, shown, tr("Use the address that answers."), fixes, at=Stage.START)


def protocol_version(evidence: RemoteEvidence) -> Iterator[Finding]:
    own, better, client = evidence.own, evidence.better, evidence.connection.client
    if not own:
        return
    wanted, update = own.target.version, tr("Update the server, or ask whoever runs it to.")
    if better and better.target.version != wanted:
        shown = f"{account_of(own)}\n{account_of(better)}"
        if better.target.version:
            title = tr(
                "The server refuses protocol {version}, which {client} asks for", version=wanted, client=client.title
            )
            yield Finding(FindingId.PROTOCOL_VERSION, title, shown, update)
        else:
            title = tr(
                "The server speaks only protocol {version}, and {client} does not",
                version=MODERN_VERSION,
                client=client.title,
            )
            remedy = tr("Reach it through mcptray's bridge, which translates.")
            yield Finding(FindingId.PROTOCOL_2026, title, shown, remedy, (_bridge(evidence),))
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
            yield Finding(
                FindingId.PROTOCOL_VERSION,
                title,
                f"protocolVersion → {answered}",
                update,
                severity=severity_of(outcome),
            )


def wrong_transport(evidence: RemoteEvidence) -> Iterator[Finding]:
    own, better, connection = evidence.own, evidence.better, evidence.connection
    if not own or not better or own.status in (401, 403) or better.target.version != own.target.version:
        return
    found, entry, client = better.target, _as_it_works(evidence), connection.client
    is_same_url = found.url == own.target.url
    if found.transport not in client.dialect.transports and not connection.is_bridged:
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
    severity: Severity = "warning" if is_same_url and connection.is_unsure else "error"
    shown = f"{account_of(own)}\n{account_of(better)}"
    yield Finding(FindingId.SSE_VS_STREAMABLE, title, shown, remedy, (fix,), severity=severity)


def unreachable(evidence: RemoteEvidence) -> Iterator[Finding]:
    own, entry = evidence.own, evidence.connection.entry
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
            client=evidence.connection.client.title,
        )
        remedy = tr("A program that speaks on stdio belongs in command and args.")
        yield Finding(
            FindingId.TRANSPORT_MISMATCH,
            title,
            shown,
            remedy,
            (Fix(tr("Start it as a command"), PutEntry(local)),),
            at=stage,
        )
    elif own.trouble:
        title, remedy = _UNREACHABLE.get(own.trouble, _UNREACHABLE["broken"])
        yield Finding(FindingId.UNREACHABLE, tr(title, host=host), shown, tr(remedy), at=stage)
        if is_local_gap:
            title = tr("If the server is running, it may speak on stdio instead of HTTP")
            remedy = tr("A program that speaks on stdio belongs in command and args.")
            yield Finding(FindingId.TRANSPORT_MISMATCH, title, remedy=remedy, severity="info", at=stage)
    else:
        told = evidence.furthest or own
        title, remedy = meaning_of(told)
        shown = "\n".join(dict.fromkeys([account_of(told), shown]))
        yield Finding(FindingId.UNREACHABLE, tr(title, host=host, status=told.status), shown, tr(remedy), at=stage)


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
    yield Finding(FindingId.UNREACHABLE, tr("The server does not give its tool list"), shown, remedy)


def notification_reply(evidence: RemoteEvidence) -> Iterator[Finding]:
    if evidence.own and evidence.own.notification_reply and not evidence.connection.is_bridged:
        yield Finding(
            FindingId.REPLY_TO_NOTIFICATION,
            tr("The server answers a notification, and some clients then disconnect"),
            f"notifications/initialized → {evidence.own.notification_reply[:300].strip()}",
            tr("The server should answer with HTTP 202 and no body. mcptray's bridge hides the reply."),
            (_bridge(evidence),),
            severity="warning",
        )


def _origin(attempt: Attempt) -> str:
    address = urlsplit(attempt.target.url)
    return f"{address.scheme}://{address.netloc.rpartition('@')[2]}"


def _bridge(evidence: RemoteEvidence) -> Fix:
    """The bridge is a path on this computer, so it goes into a shared file only by choice."""
    change = BridgeEntry(_as_it_works(evidence))
    return Fix(tr("Connect through mcptray's bridge"), change, automatic=not evidence.connection.is_shared)


def _as_it_works(evidence: RemoteEvidence) -> Entry:
    """The entry with the address and the transport that answered, in this client's spelling."""
    connection, found = evidence.connection, evidence.better or evidence.own
    entry = connection.entry
    if found and found.handshake is not None:
        entry = replace(entry, transport=found.target.transport)
        if found.target.url != connection.target.url:
            entry = replace(entry, url=_rewritten(entry.url, connection.target.url, found.target.url))
    kind = connection.client.dialect.types.get(entry.transport)
    # Said outright, since a type that was only guessed from the URL is not written by itself.
    is_flat = not isinstance(connection.raw.get("transport"), dict) and "httpUrl" not in connection.raw
    return replace(entry, extra={**entry.extra, "type": kind}) if kind and is_flat else entry


def _rewritten(written: str, expanded: str, better: str) -> str:
    """Keeps the query as it is written, so that a variable in it is not replaced by its secret."""
    if written == expanded or "?" not in written:
        return better
    return f"{better.partition('?')[0]}?{written.partition('?')[2]}"


def credentials(evidence: RemoteEvidence) -> Iterator[Finding]:
    own, connection = evidence.own, evidence.connection
    if not own or not own.refusal or own.status not in (401, 403):
        return
    client, shown = connection.client, account_of(own)
    if challenge := own.refusal.headers.get("www-authenticate"):
        # What follows the word Bearer would be masked as a token.
        scheme, _, parameters = challenge.partition(" ")
        shown += f"\nWWW-Authenticate ({scheme[:20]}) {parameters[:200]}".rstrip()
    sent = [name for name in own.target.headers if is_secret_name(name)]
    severity: Severity = "error"
    fixes = [_ask_for_token(connection, next(iter(sent), "Authorization"))]
    if evidence.better:
        title = tr("The entry has the token, but not where the server looks for it")
        remedy = tr("Send it in the header Authorization, after the word Bearer.")
        fixes = _move_token(connection, evidence.better.target.headers["Authorization"])
    elif connection.unset_variables:
        # What is no variable's name may be the token itself.
        names = ", ".join(redact(name, [] if name.isupper() else [name]) for name in connection.unset_variables)
        title = tr("The token's variable {name} is not set for {client}", name=names, client=client.title)
        remedy = tr(
            "Set it in the environment that {client} itself starts in, then start it again.", client=client.title
        )
    elif not is_about_credentials(own) and not evidence.offers_sign_in:
        title = tr("The server refuses the request with HTTP 403, and does not say that credentials are why")
        remedy = tr(
            "Read its answer above. A token may be missing or lack a permission, or a firewall may be in the way."
        )
    elif sent:
        title = tr("The server refuses the credentials in the header {header}", header=sent[0])
        remedy = tr("The token may have expired, or may lack a permission. Enter a new one.")
    elif evidence.needs_client:
        refusal = evidence.needs_client.refusal(connection.entry.name)
        severity, title, remedy = "warning", refusal.title, refusal.remedy
    elif evidence.offers_sign_in:
        # The client keeps its sign-in to itself, so a healthy server refuses us too.
        severity, title = "warning", tr("The server needs you to sign in, so its tools cannot be checked from here")
        remedy = tr(
            "Sign in from {client}. If you have done that and see its tools, nothing is wrong.", client=client.title
        )
        fixes = []
    else:
        title = tr("The server wants credentials, and the entry sends none")
        remedy = tr("Add the token or key from the server's instructions as a header.")
    yield Finding(FindingId.REMOTE_AUTH, title, shown, remedy, tuple(fixes), severity=severity)


def _with_header(connection: ConnectionSettings, name: str, value: str) -> Entry:
    entry = connection.entry
    headers = {other: text for other, text in entry.headers.items() if other.lower() != name.lower()}
    extra = {key: item for key, item in entry.extra.items() if key != connection.client.features.get("token_variable")}
    return replace(entry, headers=headers | {name: value}, extra=extra)


def _ask_for_token(connection: ConnectionSettings, header: str) -> Fix:
    value = ("Bearer " if header.lower() == "authorization" else "") + answer("token")
    question = Field("token", tr("Token for the header {header}", header=header), "secret", required=True)
    return Fix(tr("Enter a token"), PutEntry(_with_header(connection, header, value)), False, (question,))


def _move_token(connection: ConnectionSettings, header: str) -> list[Fix]:
    """Only what the entry itself spells out is moved: a variable's value is never copied into the file."""
    token, entry = header.removeprefix("Bearer "), connection.entry
    written = next((text for name, text in entry.headers.items() if name.lower() == "authorization"), None)
    summary = tr("Move the token to an Authorization header")
    if written is not None:
        summary = tr("Put Bearer before the token")
        header = f"Bearer {written.split()[-1]}"
    elif not any(token in str(text) for text in (*entry.env.values(), *entry.headers.values(), *entry.extra.values())):
        return []
    moved = _with_header(connection, "Authorization", header)
    env = {name: text for name, text in entry.env.items() if text not in (token, header)}
    return [Fix(summary, PutEntry(replace(moved, env=env)))]
