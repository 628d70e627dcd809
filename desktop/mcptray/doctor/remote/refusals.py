"""Reads why a remote server, or something on the way to it, said no. A status is judged together with its body."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from mcptray.common.i18n import tr, tr_noop
from mcptray.common.masking.redaction import redact_url
from mcptray.common.regexes import regex
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import Fix, PutEntry
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.remote.connection import host_of
from mcptray.doctor.remote.evidence import RemoteEvidence, account_of, body_of

if TYPE_CHECKING:
    from mcptray.probe.remote import Attempt

# Invalid Host header   Host not allowed   This host ("x") is not allowed   Access is only allowed at localhost:8931
_HOST = regex(
    r"(?i)(?:invalid|disallowed|untrusted|forbidden|unknown|bad) ?(?:http_)?host|host(?:name)? header|dns.rebinding"
    r"|host\b.{0,80}not (?:allowed|permitted|trusted)|allowed.?hosts|only allowed at"
)
_ORIGIN = regex(r"(?i)(?:invalid|missing|forbidden|disallowed) origin|origin (?:header|.{0,80}not allowed)")
_ADDRESS = regex(
    r"(?i)\bIP\b.{0,60}(?:not (?:allowed|authori|permitted|in|on)|blocked|denied|banned|(?:allow|white) ?list)"
    r"|(?:country|region|territory).{0,40}not (?:supported|available|allowed)"
    r"|(?:in|from) your (?:country|region)|白名单"
)
_FIREWALL = regex(r"(?i)just a moment|attention required|you have been blocked|web application firewall|captcha")
_CREDENTIALS = regex(r"(?i)token|auth(?!or\b)|api.?key|\bkey\b|credential|scope|sign.?in|log.?in|密钥|令牌|鉴权|认证")
# OpenSSL's words for what is wrong with a certificate, what they mean, and what to do.
_CERTIFICATES = (
    (
        "has expired|not yet valid",
        tr_noop("The certificate of {host} is out of date"),
        tr_noop("Check this computer's clock. If it is right, whoever runs the server must renew the certificate."),
    ),
    (
        "mismatch",
        tr_noop("The certificate of {host} is for another name"),
        tr_noop("Use the name that the certificate was issued for."),
    ),
    (
        "",
        tr_noop("The certificate of {host} is not trusted"),
        tr_noop(
            "If your network or the server has a certificate authority of its own, name its file in "
            "NODE_EXTRA_CA_CERTS or SSL_CERT_FILE, in the environment that the client itself starts in."
        ),
    ),
)


def refuses_host(attempt: Attempt) -> bool:
    return attempt.status == 421 or (attempt.status in (400, 403) and bool(_HOST.search(body_of(attempt))))


def is_about_credentials(attempt: Attempt) -> bool:
    is_challenged = attempt.refusal is not None and "www-authenticate" in attempt.refusal.headers
    return attempt.status == 401 or is_challenged or bool(_CREDENTIALS.search(body_of(attempt)))


def refused_caller(evidence: RemoteEvidence) -> Iterator[Finding]:
    """It is who asks, or under which name, that is refused. No token would help."""
    own, better, entry = evidence.own, evidence.better, evidence.connection.entry
    if not own or not own.refusal:
        return
    body, shown, fixes = body_of(own), account_of(own), tuple[Fix, ...]()
    if refuses_host(own):
        title = tr("The server refuses the host name under which it is reached")
        remedy = tr(
            "That is its guard against DNS rebinding. Add the name to the server's allowed hosts, "
            "or have the proxy in front of it rewrite the Host header."
        )
        if better and entry.url == own.target.url:
            shown, url = f"{shown}\n{account_of(better)}", better.target.url
            fixes = (Fix(tr("Use {url}", url=redact_url(url)), PutEntry(replace(entry, url=url))),)
    elif own.status not in (400, 403, 451, 503) or better:
        return
    elif _ORIGIN.search(body):
        title = tr("The server refuses the request because of its Origin header")
        remedy = tr("Have the server accept this origin, or a request with none; or add the header that it wants.")
    elif _ADDRESS.search(body):
        title = tr("The server refuses this computer's address or region")
        remedy = tr("Have your address allowed, or connect from a network that is.")
    elif "cf-mitigated" in own.refusal.headers or _FIREWALL.search(body):
        title = tr("A firewall in front of the server blocks the request")
        remedy = tr("It lets only browsers through. Whoever runs the server must exempt its MCP address.")
    else:
        return
    yield Finding(FindingId.UNREACHABLE, title, shown, remedy, fixes, at=Stage.HANDSHAKE)


def failing_proxy(evidence: RemoteEvidence) -> Iterator[Finding]:
    own, direct = evidence.own, evidence.proof
    if not own or not own.target.proxy or evidence.better:
        return
    proxy, shown = urlsplit(own.target.proxy).netloc.rpartition("@")[2], account_of(own)
    if own.status == 407 or (own.trouble == "proxy" and re.search(r"\b407\b|(?i:authenticat|password)", own.detail)):
        title = tr("The proxy {proxy} wants a user name and password", proxy=proxy)
    elif own.trouble in ("refused", "no-such-host"):
        title = tr("The proxy {proxy} cannot be reached", proxy=proxy)
    elif own.trouble == "proxy" or (direct and not own.is_connected):
        title = tr("The proxy {proxy} does not get the request through to the server", proxy=proxy)
    else:
        return
    if direct:
        shown += "\n" + tr("Without the proxy, {host} answers.", host=host_of(own.target.url))
    remedy = tr(
        "Check that the proxy runs. Correct HTTPS_PROXY, HTTP_PROXY or ALL_PROXY, or add {host} to NO_PROXY, "
        "in the environment of {client} itself.",
        host=host_of(own.target.url),
        client=evidence.connection.client.title,
    )
    yield Finding(FindingId.UNREACHABLE, title, shown, remedy, at=Stage.START)


def certificate(evidence: RemoteEvidence) -> Iterator[Finding]:
    if (own := evidence.own) and own.trouble == "certificate":
        title, remedy = next(texts for sign, *texts in _CERTIFICATES if re.search(sign, own.detail))
        host = urlsplit(own.target.url).netloc.rpartition("@")[2]
        yield Finding(FindingId.UNREACHABLE, tr(title, host=host), account_of(own), tr(remedy), at=Stage.START)


def message_endpoint(evidence: RemoteEvidence) -> Iterator[Finding]:
    """The address is right, since an SSE stream opens there. What fails is the way back."""
    told, proof = evidence.furthest or evidence.own, evidence.proof
    if not told or not told.is_streaming or told.opening:
        return
    named = redact_url(told.endpoint.partition("?")[0])
    lines = [f"GET {redact_url(told.target.url)} → {tr('the SSE stream opens')}", named and f"endpoint → {named}"]
    remedy = tr("Set the server's public address or base path, or have the proxy in front of it route that path too.")
    if proof:
        prefix = proof.target.endpoint_prefix
        title = tr(
            "The server's SSE stream names an address for messages that lacks the prefix {prefix}", prefix=prefix
        )
        lines += [account_of(told), tr("With {prefix} before that path, it lists its tools.", prefix=prefix)]
    elif told.endpoint and host_of(told.endpoint) != host_of(told.target.url):
        title = tr("The server's SSE stream names another host for messages, which clients refuse")
    elif told.endpoint and told.trouble != "timeout" and not (told.refusal and told.refusal.method == "GET"):
        title = tr("The server's SSE stream opens, but the address that it names for messages fails")
        lines.append(account_of(told))
    else:
        title = tr("The server's SSE stream opens, but no answer comes on it")
        remedy = tr("A proxy in front of it may be holding the stream back. If so, switch its buffering off.")
    yield Finding(FindingId.UNREACHABLE, title, "\n".join(lines), remedy, at=Stage.HANDSHAKE)


def meaning_of(attempt: Attempt) -> tuple[str, str]:
    """The title and the remedy, not yet translated, for an answer that is not a tool list."""
    status, body = attempt.status or 0, body_of(attempt)
    if attempt.handshake is not None and status in (400, 404) and "session" in body.lower():
        return tr_noop("{host} forgets the session that it has just opened"), tr_noop(
            "It may run as several copies behind a balancer, or a proxy may drop the header Mcp-Session-Id."
        )
    if status == 401:
        return tr_noop("Nothing answers at this address, and a path near it wants credentials"), tr_noop(
            "Compare the address with the server's instructions, and add its token or key as a header."
        )
    if status in (402, 429):
        return tr_noop("{host} says that a limit or quota is used up"), tr_noop(
            "Wait, or check your plan with that service."
        )
    if status in (502, 504) and not attempt.rpc_error:
        return tr_noop("{host} answers with an error: a gateway cannot reach the server behind it"), tr_noop(
            "Start the server if it is yours. Otherwise try again later, or tell whoever runs it."
        )
    if attempt.rpc_error or status >= 500 or attempt.handshake is not None:
        return tr_noop("{host} answers with an error"), tr_noop(
            "The fault is on the server's side. Try again later, or tell whoever runs it."
        )
    if 300 <= status < 400:
        return tr_noop("{host} redirects the request elsewhere"), tr_noop(
            "If that is the server's new address, use it. If it is a sign-in page, the entry needs a token."
        )
    if status == 400 and re.search(r"(?i)HTTP request.{0,20} to (?:an )?HTTPS", body):
        return tr_noop("{host} speaks only HTTPS"), tr_noop("Start the address with https://.")
    if status >= 400 and status not in (404, 405, 410):
        return tr_noop("{host} refuses the request with HTTP {status}"), tr_noop(
            "Read its answer above, and compare the entry's address and headers with the server's instructions."
        )
    return tr_noop("There is no MCP server at this address"), tr_noop(
        "Copy the address from the server's instructions again. It often ends in /mcp or /sse."
    )
