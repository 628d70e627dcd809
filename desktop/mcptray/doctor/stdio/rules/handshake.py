"""A server that does shake hands, but slowly, not every time, or in a form that its client refuses."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mcptray.clients.behaviour import Outcome
from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.findings import Finding, Severity, severity_of
from mcptray.doctor.fixes import Fix, SetSetting
from mcptray.doctor.ids import FindingId
from mcptray.doctor.stdio.rules.exits import crash, taken_resource
from mcptray.protocol.eras import KNOWN_LEGACY_VERSIONS
from mcptray.protocol.schemas import HANDSHAKE, mistyped

# A server starts with its thread, so it has had about this long by the time a person sends the first turn.
# A wait that the user has set is taken at its word.
_HEAD_START_SECONDS = 1.5
# Other rules judge these.
_ESSENTIALS = ("serverInfo", "capabilities", "capabilities.tools")


def unknown_version(evidence: Evidence) -> Iterator[Finding]:
    run = evidence.run
    version = (run.handshake or {}).get("protocolVersion")
    outcome = evidence.behaviour.outcome("unknown-version")
    if not run.is_modern and version not in KNOWN_LEGACY_VERSIONS and outcome != "ok":
        yield Finding(
            FindingId.PROTOCOL_VERSION,
            tr("The server names a protocol version that {client} does not have", client=evidence.client.title),
            f"initialize ({evidence.behaviour.protocol}) → protocolVersion: {stderr.shorten(str(version))}",
            tr("Update the server: it should answer with the client's version, or an older one."),
            (evidence.mend(tr("Have the relay agree on a version"), "version"),),
            severity=severity_of(outcome),
        )


def nameless_server(evidence: Evidence) -> Iterator[Finding]:
    info = (evidence.run.handshake or {}).get("serverInfo")
    is_whole = isinstance(info, dict) and all(isinstance(info.get(field), str) for field in ("name", "version"))
    if not evidence.run.is_modern and not is_whole:
        yield Finding(
            FindingId.PROTOCOL_VERSION,
            tr("The server's handshake lacks its name or version"),
            f"initialize → serverInfo: {stderr.shown_json(info)}",
            tr("Every version of the protocol needs serverInfo, with name and version as text."),
            (evidence.mend(tr("Have the relay fill them in"), "version"),),
            severity="warning" if isinstance(info, dict) else "error",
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
    yield Finding(FindingId.PROTOCOL_2026, title, seen, remedy, (fix,), severity=severity)


def _has_cache_hints(result: dict[str, object]) -> bool:
    return isinstance(result.get("ttlMs"), int | float) and result.get("cacheScope") in ("public", "private")


def undeclared_capability(evidence: Evidence) -> Iterator[Finding]:
    run, outcome = evidence.run, evidence.behaviour.outcome("no-capability")
    declared = run.capabilities.get("tools")
    if not isinstance(declared, dict | None):
        outcome = "all"  # Not even a client that would list undeclared tools can read this handshake.
    if run.tools and not isinstance(declared, dict) and outcome != "ok":
        yield Finding(
            FindingId.NO_TOOLS_CAPABILITY,
            tr("The server has tools, but does not declare them"),
            tr(
                "Its capabilities are {declared}, yet it lists {count} when asked.",
                declared=stderr.shorten(json.dumps(run.capabilities)),
                count=len(run.tools),
            ),
            tr('A client may ask for tools only if the capabilities include "tools": {}.'),
            (evidence.mend(tr("Have the relay declare them"), "capability"),),
            severity=severity_of(outcome),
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
        seen = tr(
            "The first start gave no answer in {first:.0f} s. The second took {second:.1f} s.",
            first=first.seconds,
            second=run.seconds,
        )
    if slowest > limit:
        title = tr("The server starts more slowly than {client}'s limit of {seconds:g} s", client=client, seconds=limit)
        yield Finding(FindingId.SLOW_START, title, seen, remedy, _longer_limit(evidence, slowest))
    elif first and first.ending == "timeout":
        yield Finding(FindingId.SLOW_START, tr("The server's first start is slow"), seen, remedy, severity="info")
    # The wait for an ignored `server/discover` has a finding of its own.
    elif turn_wait and run.seconds > turn_wait and run.discover is not None:
        setting = evidence.behaviour.turn_wait_setting
        head_start = 0 if setting in evidence.view.settings else _HEAD_START_SECONDS
        longer = SetSetting(setting, 1000 * math.ceil(2 * run.seconds + 2))
        yield Finding(
            FindingId.SLOW_START,
            tr("{client} waits only {seconds:g} s for the server before a turn", client=client, seconds=turn_wait),
            seen,
            tr("Its tools are missing from the first turn of a thread. Raise {setting}.", setting=setting),
            (Fix(tr("Have {client} wait longer", client=client), longer),),
            severity="warning" if run.seconds > turn_wait + head_start else "info",
        )


def _turn_wait(evidence: Evidence) -> float | None:
    usual, chosen = (
        evidence.behaviour.turn_wait_seconds,
        evidence.view.settings.get(evidence.behaviour.turn_wait_setting),
    )
    if usual is None or evidence.entry.extra.get("required") is True:
        return None
    return chosen / 1000 if isinstance(chosen, int) else usual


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
        yield taken_resource(evidence, line or stderr.key_line(failed.complaints), "warning")
    else:
        yield replace(crash(failed, "warning"), title=tr("The server failed once, and then started"))


def outcome_of_mistyped(evidence: Evidence, value: Any) -> Outcome:
    if evidence.behaviour.takes_null:
        return "ok" if value is None else "all"
    return evidence.behaviour.outcome("malformed")


def extra_members(evidence: Evidence) -> Iterator[Finding]:
    run = evidence.run
    reply = (run.discover if run.is_modern else run.initialize) or {}
    extra = {key: value for key, value in reply.items() if key not in ("jsonrpc", "id", "result")}
    if extra and (outcome := "all" if "error" in extra else outcome_of_mistyped(evidence, None)) != "ok":
        yield Finding(
            FindingId.STDOUT_NOISE,
            tr("The server's replies are not JSON-RPC"),
            tr("Beside its result, a reply has {fields}.", fields=stderr.shown_json(extra)),
            tr("A reply has jsonrpc, id, and either result or error. A client drops one that has more."),
            (evidence.mend(tr("Have the relay reframe its messages"), "framing"),),
            severity=severity_of(outcome),
        )


def mistyped_handshake(evidence: Evidence) -> Iterator[Finding]:
    wrong = {
        path: value
        for path, value in mistyped(evidence.run.handshake or {}, HANDSHAKE)
        if path not in _ESSENTIALS and outcome_of_mistyped(evidence, value) != "ok"
    }
    if wrong:
        yield Finding(
            FindingId.NO_TOOLS_CAPABILITY
            if any(path.startswith("capabilities") for path in wrong)
            else FindingId.PROTOCOL_VERSION,
            tr("A field of the server's handshake has the wrong type"),
            "\n".join(f"{path} → {stderr.shown_json(value)}" for path, value in wrong.items()),
            tr("The server should leave out a field that has no value. null, or [] for an object, is refused."),
            (evidence.mend(tr("Have the relay correct the handshake"), "capability"),),
            severity=severity_of(outcome_of_mistyped(evidence, next(iter(wrong.values())))),
        )
