"""Python servers on the wrong interpreter, or with the wrong version of the SDK."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence, Suspect
from mcptray.doctor.findings import Finding, Fix, InstallPackages, Stage
from mcptray.doctor.values import with_command_line, with_env
from mcptray.model import Entry
from mcptray.system.commands import program_name
from mcptray.system.launchers import is_python, is_shell, shebang_words

_OLD_SDK = "mcp<2"
_WRITTEN_FOR_1 = re.compile(
    r"Error: .*mcp\.server\.fastmcp|cannot import name '(?:FastMCP|McpError)' from 'mcp"
    r"|'Server' object has no attribute '(?:list_\w+|call_tool|read_resource|get_prompt)'"
)
_WRITTEN_FOR_2 = re.compile(r"cannot import name '(?:MCPServer|MCPError)' from 'mcp|named 'mcp\.server\.mcpserver'")
_SHADOWED = re.compile(r"'mcp' is not a package|partially initialized module 'mcp'|from 'mcp' \(|named 'mcp\.\w+'")
_ASKS_FOR_PIP = re.compile(r"\bpip3? install")
_UNMET_VERSION = re.compile(r"(?i)(?:requires|requirement:?|satisfy|depends on) `?(?:Python ?)?(>=? ?3\.\d+)")
_TOO_OLD = re.compile(
    r"SyntaxError: invalid syntax|unsupported operand type\(s\) for \||cannot import name .* from 'typing'"
)


def shadowed_sdk(evidence: Evidence) -> Iterator[Suspect]:
    if (shadow := evidence.runtimes.shadow) and (found := stderr.find(evidence.complaints, _SHADOWED)):
        entry = with_env(evidence.entry, PYTHONSAFEPATH=1)
        finding = Finding(
            "crash",
            "error",
            Stage.START,
            tr("A file of the server's is imported in place of the mcp package"),
            f"{found.string}\n{shadow}",
            tr("Give {path} another name.", path=shadow),
            (evidence.edit(tr("Keep the script's folder out of imports"), entry),),
        )
        yield Suspect(finding, symptom=found.string)


def sdk_version(evidence: Evidence) -> Iterator[Suspect]:
    entry, said = evidence.entry, evidence.complaints
    if (found := stderr.find(said, _WRITTEN_FOR_1) or _caught_import(evidence)) and not evidence.runtimes.shadow:
        fixes = [*_other_pythons(evidence), *_installing(evidence, _OLD_SDK)]
        if pinned := _with_uv_option(entry, "--with", _OLD_SDK):
            fixes = [evidence.edit(tr("Keep mcp below version 2"), pinned)]
        finding = Finding(
            "python-sdk-2",
            "error",
            Stage.START,
            tr("The server was written for mcp 1, and gets mcp 2"),
            "\n".join([stderr.shorten(found.string), stderr.location(said)]),
            tr("Give it mcp<2, or move to a release of the server that has been ported to mcp 2."),
            tuple(fixes),
        )
        yield Suspect(finding, symptom=found.string)
    pin = next((index for index, arg in enumerate(entry.args) if re.match(r"(?:--with=)?mcp.*(?:<2|==1)", arg)), None)
    if pin is not None and (found := stderr.find(said, _WRITTEN_FOR_2) or stderr.find(said, r"mcp ?>=? ?2")):
        start = pin if entry.args[pin].startswith("--") else pin - 1
        unpinned = replace(entry, args=entry.args[:start] + entry.args[pin + 1 :])
        finding = Finding(
            "python-sdk-2",
            "error",
            Stage.START,
            tr("The server now needs mcp 2, and the entry holds it to mcp 1"),
            f"{stderr.shorten(found.string)}\nargs[{pin}] → {entry.args[pin]}",
            tr("The server has been ported. Take the limit out."),
            (evidence.edit(tr("Take the limit out"), unpinned),),
        )
        yield Suspect(finding, symptom=found.string)


def _caught_import(evidence: Evidence) -> re.Match[str] | None:
    """A script that catches the ImportError says that mcp is not installed, although it is."""
    source = evidence.folders.source
    is_for_1 = "mcp.server.fastmcp" in source and "MCPServer" not in source
    if not is_for_1 or not evidence.runtimes.sdk_version.startswith("2.") or stderr.has_traceback(evidence.complaints):
        return None
    said = stderr.last_lines(evidence.complaints, 2)
    return stderr.find(said, r"(?i)mcp") if re.search(r"(?i)install|import|安装|导入", said) else None


def own_package_not_found(evidence: Evidence) -> Iterator[Suspect]:
    """An editor puts the project on Python's path, and a client does not."""
    root, entry = evidence.runtimes.import_root, evidence.entry
    if root and (found := stderr.missing_module(evidence.complaints)):
        path = evidence.host.path_separator.join(filter(None, [str(root), entry.env.get("PYTHONPATH")]))
        finding = Finding(
            "working-directory",
            "error",
            Stage.START,
            tr("Python does not find the server's own package {module}", module=found[1]),
            "\n".join([found.string, tr("It is at {path}.", path=root)]),
            tr("Put the folder that holds the package in PYTHONPATH."),
            (evidence.edit(tr("Set PYTHONPATH"), with_env(entry, PYTHONPATH=path)),),
        )
        yield Suspect(finding, "needed", found.string)


def wrong_interpreter(evidence: Evidence) -> Iterator[Suspect]:
    said, entry, runtimes = evidence.complaints, evidence.entry, evidence.runtimes
    if found := stderr.find(said, _UNMET_VERSION):
        chosen = _with_uv_option(_without_option(entry, "--python"), "--python", found[1].replace(" ", ""))
        fixes = [evidence.edit(tr("Let uv choose a Python that fits"), chosen)] if chosen else _other_pythons(evidence)
        title = tr("The server needs a newer Python")
    elif found := stderr.missing_module(said):
        fixes = _other_pythons(evidence)
        if runtimes.python_project and (in_project := _with_uv_option(entry, "--project", runtimes.python_project)):
            fixes.insert(0, evidence.edit(tr("Use the project's environment"), in_project))
        # A module's name need not be its package's, and a guess could install a stranger's code.
        if runtimes.requirements:
            fixes += _installing(evidence, "-r", str(runtimes.requirements))
        elif found[1] == "mcp":
            fixes += _installing(evidence, "mcp")
        title = tr("This Python does not have the module {module}", module=found[1])
    elif found := stderr.find(said, _TOO_OLD) or stderr.find(said, _WRITTEN_FOR_2) or _asks_for_pip(evidence):
        fixes, title = _other_pythons(evidence), tr("The server is started with the wrong Python")
    else:
        return
    is_guess = found.re is _TOO_OLD or found.re is _WRITTEN_FOR_2
    yield Suspect(
        _wrong_python(evidence, title, found.string, fixes), "needed" if is_guess else "optional", found.string
    )


def unused_environment(evidence: Evidence) -> Iterator[Suspect]:
    """Nothing in the failure points to the interpreter, but the project has one of its own."""
    if evidence.run.ending != "timeout" and (fixes := _using(evidence, evidence.runtimes.project_pythons)):
        title = tr("The server is started with the wrong Python")
        yield Suspect(_wrong_python(evidence, title, stderr.key_line(evidence.complaints), fixes), "needed")


def _asks_for_pip(evidence: Evidence) -> re.Match[str] | None:
    return stderr.find(stderr.last_lines(evidence.complaints, 2), _ASKS_FOR_PIP) if evidence.run.exit_code else None


def _wrong_python(evidence: Evidence, title: str, line: str, fixes: list[Fix]) -> Finding:
    return Finding(
        "wrong-python",
        "error",
        Stage.START,
        title,
        "\n".join([line, tr("It is started with {program}.", program=evidence.launch.program)]),
        tr("Name the Python of the environment in which the server's packages are installed, or install them."),
        tuple(fixes),
    )


def _other_pythons(evidence: Evidence) -> list[Fix]:
    return _using(evidence, evidence.runtimes.pythons)


def _using(evidence: Evidence, pythons: Sequence[Path]) -> list[Fix]:
    entry, interpreter = evidence.entry, [*shebang_words(evidence.command.head), ""][0]
    if is_python(entry.command):
        args = [arg for arg in entry.args if not re.fullmatch(r"-3[\d.]*", arg)]
        entries = [with_command_line(entry, python, *args) for python in pythons]
    elif is_python(interpreter):
        entries = [with_command_line(entry, python, evidence.launch.program, *entry.args) for python in pythons]
    elif (is_shell(entry.command) or is_shell(interpreter)) and "python" in f"{evidence.folders.source} {entry.args}":
        entries = [evidence.first_on_path(entry, python.parent) for python in pythons]
    else:
        return []
    return [evidence.edit(tr("Use {path}", path=python), new) for python, new in zip(pythons, entries, strict=True)]


def _installing(evidence: Evidence, *requirement: str) -> list[Fix]:
    interpreters = (str(evidence.launch.program), *shebang_words(evidence.command.head)[:1])
    return [
        Fix(
            tr("Install {packages} with pip", packages=requirement[-1]),
            InstallPackages((python, "-m", "pip", "install", *requirement)),
            automatic=False,
        )
        for python in interpreters
        if is_python(python) and Path(python).is_absolute()
    ]


def _with_uv_option(entry: Entry, option: str, value: object) -> Entry | None:
    """Before the package's name: after it, the option would go to the server."""
    words = [entry.command, *entry.args]
    names = [program_name(word) for word in words]
    if "uvx" in names:
        place = names.index("uvx") + 1
    elif "uv" in names and "run" in words:
        place = words.index("run") + 1
    else:
        return None
    return with_command_line(entry, *words[:place], option, value, *words[place:])


def _without_option(entry: Entry, option: str) -> Entry:
    before = ("", *entry.args)
    kept = (arg for index, arg in enumerate(entry.args) if option not in (before[index], arg.partition("=")[0]))
    return replace(entry, args=tuple(kept))
