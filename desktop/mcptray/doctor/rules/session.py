"""Faults of a server that does get as far as a tool list: in its handshake, its pages and its timing."""

import functools
import json
import math
from collections.abc import Iterator
from dataclasses import replace

from mcptray.clients.behaviour import Outcome
from mcptray.clients.traits import Client
from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.findings import Finding, Fix, RewriteFile, Severity, Stage
from mcptray.doctor.rules import exits
from mcptray.documents.document import set_value
from mcptray.documents.encoding import decode
from mcptray.protocol.eras import KNOWN_LEGACY_VERSIONS


def severity_of(outcome: Outcome) -> Severity:
    return "error" if outcome == "all" else "warning"


def unknown_version(evidence: Evidence) -> Iterator[Finding]:
    run = evidence.run
    version = (run.handshake or {}).get("protocolVersion")
    outcome = evidence.behaviour.outcome("unknown-version")
    if not run.is_modern and version not in KNOWN_LEGACY_VERSIONS and outcome != "ok":
        yield Finding(
            "protocol-version",
            severity_of(outcome),
            Stage.HANDSHAKE,
            tr("The server names a protocol version that {client} does not have", client=evidence.client.title),
            f"initialize ({evidence.behaviour.protocol}) → protocolVersion: {stderr.shorten(str(version))}",
            tr("Update the server: it should answer with the client's version, or an older one."),
            (evidence.mend(tr("Have the relay agree on a version"), "version"),),
        )


def nameless_server(evidence: Evidence) -> Iterator[Finding]:
    info = (evidence.run.handshake or {}).get("serverInfo")
    is_whole = isinstance(info, dict) and all(isinstance(info.get(field), str) for field in ("name", "version"))
    if not evidence.run.is_modern and not is_whole:
        yield Finding(
            "protocol-version",
            "warning" if isinstance(info, dict) else "error",
            Stage.HANDSHAKE,
            tr("The server's handshake lacks its name or version"),
            f"initialize → serverInfo: {stderr.shorten(json.dumps(info, ensure_ascii=False))}",
            tr("Every version of the protocol needs serverInfo, with name and version as text."),
            (evidence.mend(tr("Have the relay fill them in"), "version"),),
        )


def discover_trouble(evidence: Evidence) -> Iterator[Finding]:
    run, failed, client = evidence.run, evidence.experiments.failed_discover, evidence.client.title
    first_page = run.listed.first_result if run.listed else {}
    severity: Severity = "warning"
    if failed and failed.is_modern:
        title = tr("The server offers the 2026 protocol, and then gives no tools in it")
        seen = stderr.key_line(failed.complaints)
        severity = "warning" if evidence.behaviour.discover_seconds is None else "error"
    elif failed:
        title = tr("The server fails when its first message is server/discover")
        seen = stderr.explanation(failed.complaints) or tr("It works when its first message is initialize.")
    elif run.is_modern and run.tools and not _has_cache_hints(first_page):
        title = tr("The server offers the 2026 protocol, but its tool list is in the older form")
        seen = f"tools/list → ttlMs: {first_page.get('ttlMs')}, cacheScope: {first_page.get('cacheScope')}"
    elif (wait := evidence.behaviour.discover_seconds) and run.discover is None:
        title = tr("The server ignores server/discover")
        seen = tr("{client} waits {seconds:.0f} s for that answer at every start.", client=client, seconds=wait)
    else:
        return
    remedy = tr("A server should either follow the 2026 protocol fully, or answer server/discover with an error.")
    fix = evidence.mend(tr("Have the relay keep to the older handshake"), "discover")
    yield Finding("protocol-2026", severity, Stage.HANDSHAKE, title, seen, remedy, (fix,))


def _has_cache_hints(result: dict[str, object]) -> bool:
    return isinstance(result.get("ttlMs"), int | float) and result.get("cacheScope") in ("public", "private")


def undeclared_capability(evidence: Evidence) -> Iterator[Finding]:
    run, outcome = evidence.run, evidence.behaviour.outcome("no-capability")
    declared = run.capabilities.get("tools")
    if not isinstance(declared, dict | None):
        outcome = "all"  # Not even a client that would list undeclared tools can read this handshake.
    if run.tools and not isinstance(declared, dict) and outcome != "ok":
        yield Finding(
            "no-tools-capability",
            severity_of(outcome),
            Stage.HANDSHAKE,
            tr("The server has tools, but does not declare them"),
            tr(
                "Its capabilities are {declared}, yet it lists {count} when asked.",
                declared=stderr.shorten(json.dumps(run.capabilities)),
                count=len(run.tools),
            ),
            tr('A client may ask for tools only if the capabilities include "tools": {}.'),
            (evidence.mend(tr("Have the relay declare them"), "capability"),),
        )


def pages(evidence: Evidence) -> Iterator[Finding]:
    listed, client = evidence.run.listed, evidence.client.title
    if listed is None or not listed.first_result.get("nextCursor"):
        return
    fixes = evidence.mends(tr("Have the relay merge the pages"), "pages")
    outcome = evidence.behaviour.outcome("paged")
    if listed.endless_cursor is not None:
        yield Finding(
            "pagination",
            "warning" if outcome == "some" else "error",
            Stage.LIST,
            tr("The server's tool list never ends"),
            tr(
                "After {count} pages it still gave the cursor “{cursor}”.",
                count=len(listed.sizes),
                cursor=listed.endless_cursor[:80],
            ),
            tr("The last page must have no nextCursor."),
            fixes,
        )
    elif listed.items and listed.failure:
        title = tr("A later page of the tool list fails")
        remedy = tr("The server must accept the cursor that it gave.")
        yield Finding("pagination", "error", Stage.LIST, title, stderr.key_line(evidence.complaints), remedy, fixes)
    elif len(listed.items) > sum(listed.sizes[:1]) and outcome != "ok":
        yield Finding(
            "pagination",
            "warning" if listed.sizes[0] else "error",
            Stage.LIST,
            tr("{client} reads only the first page of the tool list", client=client),
            tr("That page has {count} of the {total} tools.", count=listed.sizes[0], total=len(listed.items)),
            tr("The server should send all its tools at once."),
            fixes,
        )


def late_tools(evidence: Evidence) -> Iterator[Finding]:
    run = evidence.run
    if run.later:
        lines = [
            tr(
                "The first list had {count} tools, and a later one {total}.",
                count=len(run.tools),
                total=len(run.later.items),
            )
        ]
        if not run.announces_changes:
            lines.append(
                tr("It does not both declare listChanged and announce the change, so a client never asks again.")
            )
        yield Finding(
            "late-tools",
            "warning" if run.tools or run.announces_changes else "error",
            Stage.LIST,
            tr("Tools appear only after the client has asked for them"),
            "\n".join(lines),
            tr("The server should register its tools before it starts to serve."),
            (evidence.mend(tr("Have the relay wait for them"), "late-tools"),),
        )


def slow_start(evidence: Evidence) -> Iterator[Finding]:
    run, first, client = evidence.run, evidence.experiments.failed_first, evidence.client.title
    limit, turn_wait = evidence.start_limit, _turn_wait(evidence)
    listing = run.seconds - run.handshake_seconds
    seen = tr(
        "The handshake took {first:.1f} s, and the tool list {second:.1f} s more.",
        first=run.handshake_seconds,
        second=listing,
    )
    slowest = max(run.handshake_seconds, listing)
    remedy = tr(
        "Install the server beforehand and pin its version, so that it has nothing to download; or raise the limit."
    )
    if first and first.ending == "timeout":
        slowest = first.seconds
        seen = tr(
            "The first start gave no answer in {first:.0f} s. The second took {second:.1f} s.",
            first=slowest,
            second=run.seconds,
        )
    if slowest > limit and not (first and first.has_downloaded):
        title = tr("The server starts more slowly than {client}'s limit of {seconds:g} s", client=client, seconds=limit)
        yield Finding("slow-start", "error", Stage.START, title, seen, remedy, _longer_limit(evidence, slowest))
    elif first and first.ending == "timeout":
        yield Finding("slow-start", "warning", Stage.START, tr("The server's first start is slow"), seen, remedy)
    # The wait for an ignored `server/discover` has a finding of its own.
    elif turn_wait and run.seconds > turn_wait and run.discover is not None:
        setting = evidence.behaviour.turn_wait_setting
        rewrite = functools.partial(
            _with_turn_wait, evidence.client, milliseconds=1000 * math.ceil(2 * run.seconds + 2)
        )
        yield Finding(
            "slow-start",
            "warning",
            Stage.START,
            tr("{client} waits only {seconds:g} s for the server before a turn", client=client, seconds=turn_wait),
            seen,
            tr("Its tools are missing from the first turn of a thread. Raise {setting}.", setting=setting),
            (Fix(tr("Have {client} wait longer", client=client), RewriteFile(evidence.installed.file, rewrite)),),
        )


def _turn_wait(evidence: Evidence) -> float | None:
    usual, chosen = (
        evidence.behaviour.turn_wait_seconds,
        evidence.view.settings.get(evidence.behaviour.turn_wait_setting),
    )
    if usual is None or evidence.entry.extra.get("required") is True:
        return None
    return chosen / 1000 if isinstance(chosen, int) else usual


def _with_turn_wait(client: Client, content: bytes, milliseconds: int) -> bytes:
    decoded = decode(content)
    return decoded.encode(set_value(decoded.text, client.syntax, (client.behaviour.turn_wait_setting,), milliseconds))


def _longer_limit(evidence: Evidence, seconds: float) -> tuple[Fix, ...]:
    behaviour, entry = evidence.behaviour, evidence.entry
    if not behaviour.timeout_field:
        return ()
    limit = max(math.ceil(seconds * 2), 60)
    extra = {key: value for key, value in entry.extra.items() if key != "startup_timeout_ms"}
    extra[behaviour.timeout_field] = round(limit / behaviour.timeout_unit)
    return (evidence.edit(tr("Raise the limit to {seconds} s", seconds=limit), replace(entry, extra=extra)),)


def unreliable_start(evidence: Evidence) -> Iterator[Finding]:
    """It worked, but not every time."""
    failed = evidence.experiments.failed_first or evidence.experiments.failed_twin
    if failed is None or failed.ending == "timeout":
        return
    line = stderr.collision(failed.complaints)
    if line or failed is evidence.experiments.failed_twin:
        yield exits.collision(evidence, line or stderr.key_line(failed.complaints), "warning")
    else:
        yield replace(exits.crash(failed, "warning"), title=tr("The server failed once, and then started"))
