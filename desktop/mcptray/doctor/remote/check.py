"""Checks a remote entry as its client would reach it."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mcptray.doctor.findings import Finding
from mcptray.doctor.remote import rules
from mcptray.doctor.remote.credentials import credentials
from mcptray.doctor.remote.evidence import RemoteEvidence, gather
from mcptray.doctor.remote.manners import manners_of
from mcptray.model import Installed
from mcptray.protocol.paging import Pages
from mcptray.system.host import Host

# Only the first of these to find something counts: the others would describe its symptoms.
CAUSES = (
    rules.not_an_address,
    rules.unsendable_header,
    credentials,
    rules.loopback_network,
    rules.protocol_version,
    rules.wrong_transport,
    rules.unreachable,
    rules.failed_listing,
)


@dataclass(frozen=True)
class RemoteCheck:
    findings: tuple[Finding, ...]
    # The raw result of `initialize` or `server/discover`.
    handshake: Mapping[str, Any] | None = None
    # None if the client would get no list.
    listed: Pages | None = None


async def check_remote(host: Host, installed: Installed, timeout: float, *, bridged: bool = False) -> RemoteCheck:
    """With `bridged`, our bridge would make the connection in the client's place."""
    manners = await asyncio.to_thread(manners_of, host, installed, bridged)
    return judge(await gather(manners, timeout), bridged)


def judge(evidence: RemoteEvidence, bridged: bool) -> RemoteCheck:
    cause = next((found for rule in CAUSES if (found := list(rule(evidence)))), [])
    findings = (*rules.entry_shape(evidence, bridged), *cause, *rules.notification_reply(evidence))
    is_broken = any(finding.severity == "error" for finding in findings)
    # A variation that only drew a warning is one that the client may well find by itself.
    reached = evidence.better if evidence.better and not is_broken else evidence.own
    if reached is None or not reached.is_connected:
        return RemoteCheck(findings)
    return RemoteCheck(findings, reached.handshake, None if is_broken else reached.listed)
