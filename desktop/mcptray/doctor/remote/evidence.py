"""What the attempts on a remote entry showed, and each as a line without secrets."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mcptray.common.i18n import tr
from mcptray.common.masking.redaction import redact, redact_url
from mcptray.doctor.remote.connection import ConnectionSettings
from mcptray.model import Transport

if TYPE_CHECKING:
    from mcptray.probe.remote import Attempt
    from mcptray.remote.registration import Terms

_LONGEST_DETAIL = 400


@dataclass(frozen=True)
class RemoteEvidence:
    connection: ConnectionSettings
    # What the client gets. None if the URL is no web address.
    own: Attempt | None
    # The nearest variation that gets further.
    better: Attempt | None = None
    # The server says where to sign in.
    offers_sign_in: bool = False
    # The entry will be written behind our bridge, so its shape need not suit the client.
    is_bridge_trial: bool = False
    # The bridge cannot sign in until the user has given it a client, on these terms.
    needs_client: Terms | None = None
    # Where nothing worked, the variation that got furthest, if that is further than `own`.
    furthest: Attempt | None = None
    # An attempt that no entry can make, which shows the cause: around the proxy, or with the SSE path's prefix.
    proof: Attempt | None = None


def transport_name(transport: Transport) -> str:
    return "SSE" if transport == "sse" else "Streamable HTTP"


def body_of(attempt: Attempt) -> str:
    """The words of a refusal, without their markup."""
    body = attempt.refusal.body[:20_000] if attempt.refusal else ""
    return " ".join(re.sub(r"(?is)<(script|style).*?(?:</\1>|$)|<[^>]{1,300}>", " ", body).split())


def account_of(attempt: Attempt) -> str:
    target, refusal = attempt.target, attempt.refusal
    method = refusal.method if refusal else "GET" if target.transport == "sse" else "POST"
    is_posting = bool(attempt.endpoint) and method == "POST"
    # The endpoint's query holds the session's id.
    request = f"{method} {redact_url(attempt.endpoint.partition('?')[0] if is_posting else target.url)}"
    if target.proxy:
        request = tr("{request} through the proxy {proxy}", request=request, proxy=redact_url(target.proxy))
    if attempt.listed:
        version = (attempt.handshake or {}).get("protocolVersion", target.version or "2026-07-28")
        outcome = tr(
            "works ({transport}, protocol {version})", transport=transport_name(target.transport), version=version
        )
    elif error := attempt.rpc_error:
        status = f"HTTP {refusal.status}" if refusal else ""
        outcome = f"{status} {error.get('code', '')} {error.get('message', '')} {error.get('data') or ''}"
    elif refusal:
        outcome = f"HTTP {refusal.status} {redact_url(refusal.headers.get('location', ''))} {body_of(attempt)}"
    else:
        outcome = tr("no answer") if attempt.trouble == "timeout" else attempt.detail or str(attempt.opening)
    secrets = [part for value in target.headers.values() for part in (value, value.rpartition(" ")[2])]
    secrets += re.findall(r"[?&][\w-]+=([^&]{8,})", target.url)
    return f"{request} → {' '.join(redact(outcome, secrets).split())[:_LONGEST_DETAIL]}"
