"""The handshake is clean, and the tool list is empty, short, late or misshapen."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.findings import Finding, severity_of
from mcptray.doctor.fixes import Fix
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.stdio.rules.handshake import outcome_of_mistyped
from mcptray.probe.run import Reach
from mcptray.system.launchers import is_python, module_of

_RUN_CALL = re.compile(r"(?m)^(?:if __name__.*:\s+)?(\w+)\.run\(")


def empty_list(evidence: Evidence) -> Iterator[Finding]:
    run = evidence.run
    error = (run.refusal or {}).get("error")
    is_unknown_method = isinstance(error, dict) and (error.get("code") == -32601 or "tools" not in run.capabilities)
    # Go writes an empty list as null.
    is_null = (run.refusal or {}).get("result") in ({}, [], {"tools": None}, {"tools": {}})
    if run.reach != Reach.LISTED and not (run.reach == Reach.SHOOK_HANDS and (is_unknown_method or is_null)):
        return
    seen = f"tools/list → {evidence.key_line}" if error else tr("The handshake is clean, and the list is empty.")
    finding = Finding(
        FindingId.TOOLS_NOT_REGISTERED,
        tr("The server has no tools"),
        "\n".join([seen, _defined_too_late(evidence) or stderr.last_lines(run.stderr, 3)]),
        tr(
            "Each tool must be registered, on the server object that runs, before run() is called. "
            "Some servers also need an option that switches tools on."
        ),
    )
    if module := module_of(evidence.entry.args):
        yield replace(
            finding,
            title=tr("The tools are registered on a second copy of the server"),
            evidence="\n".join(
                [seen, tr("Under python -m, {module} is loaded again when another module imports it.", module=module)]
            ),
            remedy=tr("Start the server through an import, or move the server object to a module of its own."),
            fixes=tuple(_through_import(evidence, module)),
            proof="needed",
        )
    yield finding


def short_list(evidence: Evidence) -> Iterator[Finding]:
    if late := _defined_too_late(evidence):
        title = tr("Some tools are defined after the server starts to run")
        yield Finding(
            FindingId.TOOLS_NOT_REGISTERED,
            title,
            late,
            tr("Move the call of run() to the end of the file."),
            severity="warning",
        )
    elif evidence.run.offers_more:
        title = tr("The server has resources or prompts, and no tools")
        yield Finding(
            FindingId.TOOLS_NOT_REGISTERED,
            title,
            "",
            tr("Nothing is wrong, unless you expected tools."),
            severity="info",
        )


def _defined_too_late(evidence: Evidence) -> str:
    source = evidence.folders.source
    if not (call := _RUN_CALL.search(source)):
        return ""
    pattern = re.compile(rf"(?m)^@{call[1]}\.tool\b(?s:.{{0,1000}}?)^(?:async )?def (\w+)")
    if not (tool := pattern.search(source, call.end())):
        return ""
    line = source.count("\n", 0, tool.start()) + 1
    return tr(
        "{path}:{line}: {name} is defined below the call of run().",
        path=evidence.folders.script,
        line=line,
        name=tool[1],
    )


def _through_import(evidence: Evidence, module: str) -> Iterator[Fix]:
    entry = evidence.entry
    place = entry.args.index("-m")
    if not any(map(is_python, (entry.command, *entry.args[:place]))):
        return
    objects = re.findall(r"(\w+)\.run\(", evidence.folders.source) or ["mcp"]
    programs = [f"from {module} import main; main()"]
    programs += [f"from {module} import {name}; {name}.run()" for name in dict.fromkeys(objects) if name != "asyncio"]
    # For a module that does its work under `if __name__`: run it as the main module, known by its own name too.
    programs.append(
        f"import importlib.util, sys; __spec__ = importlib.util.find_spec('{module}'); __package__ = __spec__.parent; "
        f"__file__ = __spec__.origin; sys.modules['{module}'] = sys.modules['__main__']; "
        f"exec(__spec__.loader.get_code('{module}'))"
    )
    for program in programs:
        args = (*entry.args[:place], "-c", program, *entry.args[place + 2 :])
        yield evidence.edit(tr("Start it through an import"), replace(entry, args=args))


def pages(evidence: Evidence) -> Iterator[Finding]:
    listed, client = evidence.run.listed, evidence.client.title
    if listed is None or not listed.first_result.get("nextCursor"):
        return
    fixes = evidence.mends(tr("Have the relay merge the pages"), "pages")
    outcome = evidence.behaviour.outcome("paged")
    if listed.endless_cursor is not None:
        yield Finding(
            FindingId.PAGINATION,
            tr("The server's tool list never ends"),
            tr(
                "After {count} pages it still gave the cursor “{cursor}”.",
                count=len(listed.sizes),
                cursor=listed.endless_cursor[:80],
            ),
            tr("The last page must have no nextCursor."),
            fixes,
            severity="warning" if outcome == "some" else "error",
        )
    elif listed.items and listed.failure:
        title = tr("A later page of the tool list fails")
        remedy = tr("The server must accept the cursor that it gave.")
        yield Finding(FindingId.PAGINATION, title, evidence.key_line, remedy, fixes)
    elif len(listed.items) > sum(listed.sizes[:1]) and outcome != "ok":
        yield Finding(
            FindingId.PAGINATION,
            tr("{client} may read only the first page of the tool list", client=client)
            if outcome == "risk"
            else tr("{client} reads only the first page of the tool list", client=client),
            tr("That page has {count} of the {total} tools.", count=listed.sizes[0], total=len(listed.items)),
            tr("The server should send all its tools at once."),
            fixes,
            severity="info" if outcome == "risk" else "warning" if listed.sizes[0] else "error",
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
            FindingId.LATE_TOOLS,
            tr("Tools appear only after the client has asked for them"),
            "\n".join(lines),
            tr("The server should register its tools before it starts to serve."),
            (evidence.mend(tr("Have the relay wait for them"), "late-tools"),),
            severity="warning" if run.tools or run.announces_changes else "error",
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
            FindingId.PAGINATION,
            tr("The tool list's cursor is empty, or is not text"),
            f"tools/list → nextCursor: {stderr.shown_json(cursor)}",
            tr("The last page must have no nextCursor."),
            evidence.mends(tr("Have the relay merge the pages"), "pages"),
            severity=severity_of(outcome),
        )


def misshapen_list(evidence: Evidence) -> Iterator[Finding]:
    result = (evidence.run.refusal or {}).get("result") if evidence.run.listed else None
    if result and (not isinstance(result, dict) or result.get("tools")):
        yield Finding(
            FindingId.SCHEMA_INVALID,
            tr("The server's tool list is not a list"),
            f"tools/list → {stderr.shown_json(result)}",
            tr('The result must be an object with an array in it: "tools": […].'),
            (evidence.mend(tr("Have the relay repair the schemas"), "schemas"),),
            at=Stage.LIST,
        )
