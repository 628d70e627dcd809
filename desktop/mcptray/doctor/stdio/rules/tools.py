"""Tool names, the client's filters and caps, and advice for a server's author."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mcptray.clients.behaviour import Behaviour
from mcptray.clients.table import client_by_id
from mcptray.common.i18n import tr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.findings import Finding, Report
from mcptray.doctor.fixes import Fix, RenameEntry
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.stdio.rules.schemas import punished_flaws, some_of
from mcptray.protocol.names import plain_name

_SHORTEST_SERVER_NAME = 3
_MANY_TOOLS = 30
_BYTES_PER_TOKEN = 4


def named_tools(evidence: Evidence) -> list[Mapping[str, Any]]:
    return [tool for tool in evidence.run.tools if isinstance(tool, dict) and isinstance(tool.get("name"), str)]


def visible_tools(evidence: Evidence) -> list[Mapping[str, Any]]:
    """Those that this client keeps, as far as its behaviour has been measured."""
    run, behaviour = evidence.run, evidence.behaviour
    tools = run.later.items if run.later and run.announces_changes else run.tools
    if run.listed and behaviour.outcome("paged") == "some":
        tools = tools[: sum(run.listed.sizes[:1])]
    dropped = {flaw.index for flaw in punished_flaws(evidence) if flaw.outcome == "some"}
    return [
        tool
        for index, tool in enumerate(tools)
        if index not in dropped and isinstance(tool, dict) and _passes_filters(evidence, str(tool.get("name")))
        if not (behaviour.name_outcome == "some" and _excess(behaviour, evidence.entry.name, str(tool.get("name"))))
    ]


def _passes_filters(evidence: Evidence, name: str) -> bool:
    only, hidden = (
        evidence.entry.extra.get(evidence.client.features.get(key, "")) for key in ("only_tools", "hidden_tools")
    )
    return (not isinstance(only, list) or name in only) and not (isinstance(hidden, list) and name in hidden)


def filtered_out(evidence: Evidence) -> Iterator[Finding]:
    names = [tool["name"] for tool in named_tools(evidence)]
    if names and not any(_passes_filters(evidence, name) for name in names):
        fields = [evidence.client.features[key] for key in ("only_tools", "hidden_tools")]
        extra = evidence.entry.extra
        unfiltered = replace(evidence.entry, extra={key: value for key, value in extra.items() if key not in fields})
        yield Finding(
            FindingId.DISABLED,
            tr("The entry's own filter hides every tool"),
            "\n".join(
                [
                    *(f"{field} → {extra[field]}" for field in fields if field in extra),
                    tr("The server has: {names}", names=", ".join(names[:20])),
                ]
            ),
            tr("Correct the names in the filter, or take it out."),
            (evidence.edit(tr("Take the filter out"), unfiltered, automatic=False),),
            at=Stage.TOOLS,
        )


def tool_names(evidence: Evidence) -> Iterator[Finding]:
    behaviour, server = evidence.behaviour, evidence.entry.name
    names = [tool["name"] for tool in named_tools(evidence)]
    seen_as = Counter(_as_seen(behaviour, name) for name in names)
    odd = [
        tr("“{name}” has the character “{character}”.", name=name[:80], character=found[0])
        for name in names
        if behaviour.refused_in_names and (found := re.search(behaviour.refused_in_names, name))
    ]
    odd += [
        tr("“{name}” is the name of {count} tools.", name=name[:80], count=n) for name, n in seen_as.items() if n > 1
    ]
    excess = {name: extra for name in names if (extra := _excess(behaviour, server, name))}
    long = [
        tr("“{name}” is {count} characters too long.", name=_full(behaviour, server, name)[:160], count=extra)
        for name, extra in excess.items()
    ]
    if not odd and not long:
        return
    fixes = list(evidence.mends(tr("Have the relay rename the tools"), "names"))
    shorter = server[: max(len(server) - max(excess.values(), default=0), 0)].rstrip("-_. ")
    if (
        not odd
        and len(shorter) >= _SHORTEST_SERVER_NAME
        and not any(_excess(behaviour, shorter, name) for name in names)
    ):
        fixes.insert(0, Fix(tr("Rename {old} to {new}", old=server, new=shorter), RenameEntry(shorter)))
    yield Finding(
        FindingId.TOOL_NAME,
        tr("{client} may refuse a tool because of its name", client=evidence.client.title),
        some_of([*odd, *long]),
        tr(
            "Keep names short, distinct, and to letters, digits, _ and -. "
            "After a renaming, the client asks again for approvals."
        ),
        tuple(fixes),
        severity="warning" if visible_tools(evidence) else "error",
    )


def _as_seen(behaviour: Behaviour, name: str) -> str:
    return plain_name(name) if behaviour.collapses_names else name


def _full(behaviour: Behaviour, server: str, name: str) -> str:
    return behaviour.name_format.format(server=server, tool=name)


def _excess(behaviour: Behaviour, server: str, name: str) -> int:
    return max(len(_full(behaviour, server, name)) - behaviour.longest_name, 0) if behaviour.longest_name else 0


def too_many_tools(reports: Sequence[Report]) -> Finding | None:
    """For the reports of one client, the one with most tools first."""
    client, total = client_by_id(reports[0].client), sum(len(report.tools) for report in reports)
    cap = client.behaviour.most_tools
    if cap is None or total <= cap:
        return None
    return Finding(
        FindingId.TOOL_COUNT,
        tr("{client} has {total} tools, and may use only {cap}", client=client.title, total=total, cap=cap),
        some_of([f"{report.server}: {len(report.tools)}" for report in reports if report.tools]),
        tr(
            "Hide the tools that you do not need, in a managed server's Tools tab or with "
            "`mcptray tools {name} --hide TOOL`, or switch off whole servers.",
            name=reports[0].server,
        ),
        severity="warning",
    )


def quality(evidence: Evidence) -> Iterator[Finding]:
    tools = named_tools(evidence)
    faults = {
        tr("No description, or one too short to choose by"): [tool["name"] for tool in tools if _is_vague(tool)],
        tr("Parameters without a description"): [
            f"{tool['name']}.{name}" for tool in tools for name in _undescribed(tool)
        ],
        tr("No annotations, so a client must assume that it destroys data"): [
            tool["name"] for tool in tools if not tool.get("annotations")
        ],
    }
    lines = [f"{fault} ({len(names)}): {', '.join(names[:5])[:300]}" for fault, names in faults.items() if names]
    if len(tools) > _MANY_TOOLS:
        lines.append(tr("A model chooses less well among {count} tools.", count=len(tools)))
    if lines:
        tokens = len(json.dumps(tools, separators=(",", ":"))) // _BYTES_PER_TOKEN
        yield Finding(
            FindingId.TOOL_QUALITY,
            tr("The tools could be easier for a model to use"),
            "\n".join([*lines, tr("The list costs about {count} tokens in each request.", count=tokens)]),
            tr(
                "For the server's author: say what each tool does and when to use it, "
                "describe each parameter, and set readOnlyHint."
            ),
            severity="info",
        )


def _is_vague(tool: Mapping[str, Any]) -> bool:
    # In bytes, since Chinese says as much in a third of the characters.
    description = str(tool.get("description") or "").strip(" .")
    return (
        len(description.encode(errors="replace")) < 15 or description.lower() == tool["name"].replace("_", " ").lower()
    )


def _undescribed(tool: Mapping[str, Any]) -> list[str]:
    schema = tool.get("inputSchema")
    properties = schema.get("properties") if isinstance(schema, dict) else None
    parameters = properties.items() if isinstance(properties, dict) else ()
    return [name for name, part in parameters if isinstance(part, dict) and not {"description", "$ref"} & part.keys()]
