"""The handshake is clean, and tools are missing all the same."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence, Suspect
from mcptray.doctor.findings import Finding, Fix, Stage
from mcptray.probe.run import Reach
from mcptray.system.launchers import is_python, module_of

_RUN_CALL = re.compile(r"(?m)^(?:if __name__.*:\s+)?(\w+)\.run\(")


def empty_list(evidence: Evidence) -> Iterator[Suspect]:
    run = evidence.run
    error = (run.refusal or {}).get("error")
    is_unknown_method = isinstance(error, dict) and (error.get("code") == -32601 or "tools" not in run.capabilities)
    # Go writes an empty list as null.
    is_null = (run.refusal or {}).get("result") in ({}, [], {"tools": None}, {"tools": {}})
    if run.reach != Reach.LISTED and not (run.reach == Reach.SHOOK_HANDS and (is_unknown_method or is_null)):
        return
    seen = (
        f"tools/list → {stderr.key_line(evidence.complaints)}"
        if error
        else tr("The handshake is clean, and the list is empty.")
    )
    finding = Finding(
        "tools-not-registered",
        "error",
        Stage.LIST,
        tr("The server has no tools"),
        "\n".join([seen, _defined_too_late(evidence) or stderr.last_lines(run.stderr, 3)]),
        tr(
            "Each tool must be registered, on the server object that runs, before run() is called. "
            "Some servers also need an option that switches tools on."
        ),
    )
    if module := module_of(evidence.entry.args):
        twice = replace(
            finding,
            title=tr("The tools are registered on a second copy of the server"),
            evidence="\n".join(
                [seen, tr("Under python -m, {module} is loaded again when another module imports it.", module=module)]
            ),
            remedy=tr("Start the server through an import, or move the server object to a module of its own."),
            fixes=tuple(_through_import(evidence, module)),
        )
        yield Suspect(twice, "needed")
    yield Suspect(finding)


def short_list(evidence: Evidence) -> Iterator[Finding]:
    if late := _defined_too_late(evidence):
        title = tr("Some tools are defined after the server starts to run")
        yield Finding(
            "tools-not-registered",
            "warning",
            Stage.LIST,
            title,
            late,
            tr("Move the call of run() to the end of the file."),
        )
    elif evidence.run.offers_more:
        title = tr("The server has resources or prompts, and no tools")
        yield Finding(
            "tools-not-registered", "info", Stage.LIST, title, "", tr("Nothing is wrong, unless you expected tools.")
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
