"""A command that only bridges stdio to a URL fails when that URL does, so the URL is checked by itself."""

import asyncio
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from mcptray.clients.variables import BRIDGE
from mcptray.clients.wrapping.bridge import HEADERS_HELPER, bridge_invocation
from mcptray.common.errors import McptrayError
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import BridgeEntry, Fix, PutEntry
from mcptray.doctor.ids import FindingId
from mcptray.doctor.remote.check import check_remote
from mcptray.model import Entry

_OTHER_BRIDGES = re.compile(r"(?:^|[/\\])(?:mcp-remote|mcp-proxy|supergateway)(?:$|[@=./\\])")
_LONGEST_WAIT = 15


async def remote_fault(evidence: Evidence, wait: float) -> Finding | None:
    if (remote := await asyncio.to_thread(_remote_entry, evidence)) is None:
        return None
    installed = replace(evidence.installed, entry=remote, raw={})
    checked = await check_remote(evidence.host, installed, min(wait, _LONGEST_WAIT), bridged=True)
    found = next((found for found in checked.findings if found.severity == "error"), None)
    # Another bridge may have credentials from a place that we do not know.
    if found is None or (found.id == FindingId.REMOTE_AUTH and not _is_refused_too(evidence)):
        return None
    return replace(found, fixes=tuple(_for_the_bridge(evidence, remote, found.fixes)))


def _remote_entry(evidence: Evidence) -> Entry | None:
    entry, launch = evidence.entry, evidence.launch
    if ours := bridge_invocation(entry):
        try:
            return ours.remote_entry(evidence.host, entry.name)
        except McptrayError:
            return None
    urls = [arg for arg in entry.args if re.match(r"https?://", arg)]
    if len(urls) != 1 or not any(map(_OTHER_BRIDGES.search, entry.argv)):
        return None
    # mcp-remote fills its own variables into a header.
    lines = (line for flag, line in itertools.pairwise(launch.args) if flag == "--header")
    pairs = (BRIDGE.expand(line, lambda it: it.value_in(launch.env)).partition(":") for line in lines)
    return Entry(entry.name, url=urls[0], transport="http", headers={name.strip(): text for name, _, text in pairs})


def _is_refused_too(evidence: Evidence) -> bool:
    ours = bridge_invocation(evidence.entry)
    has_same_headers = ours and HEADERS_HELPER not in ours.features
    return bool(has_same_headers or re.search(r"(?i)\b40[13]\b|unauthori|forbid", evidence.complaints))


def _for_the_bridge(evidence: Evidence, remote: Entry, fixes: tuple[Fix, ...]) -> Iterator[Fix]:
    """The same fixes, with the bridge still in place: the client may not take a URL."""
    entry = evidence.entry
    for fix in fixes:
        if not isinstance(fix.change, PutEntry) or not fix.change.entry.is_remote:
            continue
        better = fix.change.entry
        if bridge_invocation(entry):
            kept = replace(better, env=entry.env, cwd=entry.cwd, extra={**entry.extra, **better.extra})
            yield replace(fix, change=BridgeEntry(kept))
        elif better.url != remote.url:
            args = tuple(better.url if arg == remote.url else arg for arg in entry.args)
            yield evidence.edit(fix.summary, replace(entry, args=args))
