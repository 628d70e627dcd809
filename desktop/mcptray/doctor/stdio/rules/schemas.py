"""Tool schemas, as each client judges them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mcptray.clients.behaviour import Deviation, Outcome
from mcptray.common.i18n import tr, tr_noop
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.findings import Finding, Severity
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.stdio.rules.handshake import outcome_of_mistyped
from mcptray.protocol.schemas import TOOL, TYPES, UNIONS, mistyped, resolve, subschemas

_MOST_SHOWN = 5
_PROBLEMS: dict[Deviation, str] = {
    "input-missing": tr_noop("is missing, or is not an object"),
    "input-not-object": tr_noop('must be "object"'),
    "malformed": tr_noop("has the wrong type"),
    "root-union": tr_noop("is at the top level of the schema"),
    "boolean-property": tr_noop("is true or false, not a schema object"),
    "boolean-required": tr_noop("must be a list of names, not true or false"),
    "unknown-type": tr_noop("is not a type of JSON Schema"),
    "property-name": tr_noop("has a name that a model's API may refuse"),
    "array-without-items": tr_noop("is an array without items"),
    "output-not-object": tr_noop('must be "object"'),
    "output-dangling-ref": tr_noop("refers to a definition that is not there"),
    "output-draft-07": tr_noop("declares an older dialect of JSON Schema"),
}
# These are valid schemas, which some client drops all the same.
_QUIRKS = ("root-union", "boolean-property", "property-name", "array-without-items")
# No warning is due for these where a client is only reported to refuse them. A name breaks a stated rule.
_VALID = ("root-union", "boolean-property", "array-without-items", "output-draft-07")


@dataclass(frozen=True)
class SchemaFlaw:
    deviation: Deviation
    outcome: Outcome
    # The tool's place in the list, its name, and the path to the field.
    index: int
    tool: str
    field: str

    def __str__(self) -> str:
        return f"{self.tool[:80]}: {self.field[:200]} {tr(_PROBLEMS[self.deviation])}"

    @property
    def finding_id(self) -> FindingId:
        if self.deviation == "output-draft-07":
            return FindingId.OUTPUT_SCHEMA_DIALECT
        return FindingId.SCHEMA_CLIENT_QUIRK if self.deviation in _QUIRKS else FindingId.SCHEMA_INVALID


def schemas(evidence: Evidence) -> Iterator[Finding]:
    client = evidence.client.title
    flaws = punished_flaws(evidence)
    for finding_id in (FindingId.SCHEMA_INVALID, FindingId.SCHEMA_CLIENT_QUIRK, FindingId.OUTPUT_SCHEMA_DIALECT):
        found = sorted(
            (flaw for flaw in flaws if flaw.finding_id == finding_id),
            key=lambda flaw: ("all", "some", "risk").index(flaw.outcome),
        )
        if not found:
            continue
        outcome, tool = found[0].outcome, found[0].tool[:80]
        dropped = {flaw.index for flaw in found if flaw.outcome == "some"}
        titles = {
            "all": tr("The schema of {tool} makes {client} drop all of the server's tools", tool=tool, client=client),
            "some": tr("{client} drops the tool {tool} because of its schema", tool=tool, client=client),
            "risk": tr("{client} may refuse the schema of {tool}", tool=tool, client=client),
        }
        mend = "dialect" if finding_id == FindingId.OUTPUT_SCHEMA_DIALECT else "schemas"
        is_mendable = any(flaw.deviation != "property-name" for flaw in found)
        severity: Severity = "error" if outcome == "all" or len(dropped) == len(evidence.run.tools) else "warning"
        if all(flaw.outcome == "risk" and flaw.deviation in _VALID for flaw in found):
            severity = "info"
        yield Finding(
            finding_id,
            titles[outcome],
            some_of([str(flaw) for flaw in found]),
            _remedy(),
            evidence.mends(tr("Have the relay repair the schemas"), mend) if is_mendable else (),
            severity=severity,
            at=Stage.TOOLS,
        )


def numbers_outside_json(evidence: Evidence) -> Iterator[Finding]:
    """Python writes Infinity and NaN, which no client can parse."""
    for tool in evidence.run.tools:
        try:
            json.dumps(tool, allow_nan=False)
        except ValueError:
            name, client = str(tool.get("name") if isinstance(tool, dict) else tool)[:80], evidence.client.title
            yield Finding(
                FindingId.SCHEMA_INVALID,
                tr("The schema of {tool} makes {client} drop all of the server's tools", tool=name, client=client),
                tr("It holds Infinity or NaN, which are not JSON."),
                _remedy(),
                evidence.mends(tr("Have the relay repair the schemas"), "schemas"),
            )
            return


def _remedy() -> str:
    return tr("The server's author should change the schema. An earlier or later release may not have the fault.")


def some_of(lines: list[str]) -> str:
    more = [tr("… and {count} more", count=len(lines) - _MOST_SHOWN)] if len(lines) > _MOST_SHOWN else []
    return "\n".join([*lines[:_MOST_SHOWN], *more])


def punished_flaws(evidence: Evidence) -> list[SchemaFlaw]:
    flaws = []
    for index, tool in enumerate(evidence.run.tools):
        fields = tool if isinstance(tool, dict) else {}
        name = str(fields.get("name", f"#{index + 1}"))
        deviation: Deviation = "malformed"
        for field, value in mistyped(fields, TOOL):
            flaws.append(SchemaFlaw(deviation, outcome_of_mistyped(evidence, value), index, name, field))
        for deviation, field in _deviations(tool, evidence.run.is_modern):
            flaws.append(SchemaFlaw(deviation, evidence.behaviour.outcome(deviation), index, name, field))
    return [flaw for flaw in flaws if flaw.outcome != "ok"]


def _deviations(tool: Any, is_modern: bool) -> Iterator[tuple[Deviation, str]]:
    if not isinstance(tool, dict) or not isinstance(tool.get("name"), str):
        yield "input-missing", "name"
        return
    if isinstance(schema := tool.get("inputSchema"), dict):
        yield from _input_deviations(schema)
    else:
        yield "input-missing", "inputSchema"
    if isinstance(output := tool.get("outputSchema"), dict):
        if output.get("type") != "object" and not is_modern:
            yield "output-not-object", "outputSchema.type"
        if "/draft-0" in str(output.get("$schema")):
            yield "output-draft-07", f"outputSchema.$schema ({output['$schema']})"
        for path, part in subschemas(output, "outputSchema"):
            if str(part.get("$ref")).startswith("#/") and resolve(output, part["$ref"]) is None:
                yield "output-dangling-ref", f"{path}.$ref"


def _input_deviations(schema: dict[str, Any]) -> Iterator[tuple[Deviation, str]]:
    if schema.get("type") != "object":
        yield "input-not-object", "inputSchema.type"
    for keyword in (*UNIONS, "if"):
        if keyword in schema:
            yield "root-union", f"inputSchema.{keyword}"
    required, properties = schema.get("required", []), schema.get("properties", {})
    if not isinstance(required, list) or not all(isinstance(name, str) for name in required):
        yield "malformed", "inputSchema.required"
    if not isinstance(properties, dict):
        yield "malformed", "inputSchema.properties"
        properties = {}
    for name, part in properties.items():
        if not isinstance(part, dict):
            yield "boolean-property" if isinstance(part, bool) else "malformed", f"inputSchema.properties.{name}"
        if not re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name):
            yield "property-name", f"inputSchema.properties.{name}"
    for path, part in list(subschemas(schema, "inputSchema"))[1:]:
        declared = part.get("type", [])
        types = declared if isinstance(declared, list) else [declared]
        if isinstance(part.get("required"), bool):
            yield "boolean-required", f"{path}.required"
        if any(name not in TYPES for name in types):
            yield "unknown-type", f"{path}.type"
        if "array" in types and not {"items", "prefixItems"} & part.keys():
            yield "array-without-items", path
