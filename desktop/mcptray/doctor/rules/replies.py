"""Replies that say all that is needed, in a form which a client that validates them throws away."""

import json
from collections.abc import Iterator
from typing import Any

from mcptray.clients.behaviour import Outcome
from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence, Suspect
from mcptray.doctor.findings import Finding, Stage
from mcptray.doctor.rules.session import severity_of
from mcptray.protocol.schemas import HANDSHAKE, mistyped

# Other rules judge these.
_ESSENTIALS = ("serverInfo", "capabilities", "capabilities.tools")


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
            "stdout-noise",
            severity_of(outcome),
            Stage.HANDSHAKE,
            tr("The server's replies are not JSON-RPC"),
            tr("Beside its result, a reply has {fields}.", fields=_shown(extra)),
            tr("A reply has jsonrpc, id, and either result or error. A client drops one that has more."),
            (evidence.mend(tr("Have the relay reframe its messages"), "framing"),),
        )


def mistyped_handshake(evidence: Evidence) -> Iterator[Finding]:
    wrong = {
        path: value
        for path, value in mistyped(evidence.run.handshake or {}, HANDSHAKE)
        if path not in _ESSENTIALS and outcome_of_mistyped(evidence, value) != "ok"
    }
    if wrong:
        yield Finding(
            "no-tools-capability" if any(path.startswith("capabilities") for path in wrong) else "protocol-version",
            severity_of(outcome_of_mistyped(evidence, next(iter(wrong.values())))),
            Stage.HANDSHAKE,
            tr("A field of the server's handshake has the wrong type"),
            "\n".join(f"{path} → {_shown(value)}" for path, value in wrong.items()),
            tr("The server should leave out a field that has no value. null, or [] for an object, is refused."),
            (evidence.mend(tr("Have the relay correct the handshake"), "capability"),),
        )


def unusable_cursor(evidence: Evidence) -> Iterator[Finding]:
    page = evidence.run.listed.first_result if evidence.run.listed else {}
    if "nextCursor" not in page or ((cursor := page["nextCursor"]) and isinstance(cursor, str)):
        return
    outcome = outcome_of_mistyped(evidence, cursor)
    if cursor == "":
        outcome = "all" if evidence.behaviour.follows_empty_cursor else "risk"
    if outcome != "ok":
        yield Finding(
            "pagination",
            severity_of(outcome),
            Stage.LIST,
            tr("The tool list's cursor is empty, or is not text"),
            f"tools/list → nextCursor: {_shown(cursor)}",
            tr("The last page must have no nextCursor."),
            evidence.mends(tr("Have the relay merge the pages"), "pages"),
        )


def misshapen_list(evidence: Evidence) -> Iterator[Suspect]:
    result = (evidence.run.refusal or {}).get("result") if evidence.run.listed else None
    if result and (not isinstance(result, dict) or result.get("tools")):
        yield Suspect(
            Finding(
                "schema-invalid",
                "error",
                Stage.LIST,
                tr("The server's tool list is not a list"),
                f"tools/list → {_shown(result)}",
                tr('The result must be an object with an array in it: "tools": […].'),
                (evidence.mend(tr("Have the relay repair the schemas"), "schemas"),),
            )
        )


def _shown(value: Any) -> str:
    return stderr.shorten(json.dumps(value, ensure_ascii=False))
