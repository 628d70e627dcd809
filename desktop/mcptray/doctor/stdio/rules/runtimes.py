"""Servers on the wrong Node or Python, or with the wrong version of the SDK."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from mcptray.clients.table import is_shared
from mcptray.common.i18n import tr
from mcptray.common.regexes import regex
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.failure import lines_of
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import Fix, InstallPackages
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.signatures import Signature
from mcptray.doctor.values import with_command_line, with_env
from mcptray.model import Entry
from mcptray.system.commands import program_name
from mcptray.system.launchers import is_python, is_shell, parse_call, shebang_words

# The oldest major version that servers are still written for.
_OLDEST_CURRENT = 20
_SCRIPT_ERROR = regex(r"(?:Reference|Syntax|Type)Error|Cannot find module 'node:|(?i:engine)")
# Java 21 writes class files of version 65.
_JAVA_CLASS_OFFSET = 44
_OLD_SDK = "mcp<2"


def native_module(evidence: Evidence) -> Iterator[Finding]:
    lines = [line for line in lines_of(evidence.complaints) if Signature.NATIVE_MODULE.search(line)]
    if lines and (evidence.failed_with(Signature.NATIVE_MODULE) or evidence.run.ending != "exited"):
        yield Finding(
            FindingId.NATIVE_MODULE,
            tr("A native module of the server was not built for this Node"),
            "\n".join([*map(stderr.shorten, lines[:3]), _which_node(evidence)]),
            tr("Use the Node that it was installed with, or run `npm rebuild` in the server's folder with this one."),
            tuple(fix for node, _ in evidence.runtimes.other_nodes for fix in _switch_to(evidence, node)),
            symptom=Signature.NATIVE_MODULE.pattern.findall(lines[0])[0],
        )


def old_node(evidence: Evidence) -> Iterator[Finding]:
    if not evidence.runtimes.node:
        return
    _, version = evidence.runtimes.node
    sign = evidence.said(Signature.NEEDS_NEWER_NODE)
    newer = [node for node, other in evidence.runtimes.other_nodes if other > version][:3]
    finding = Finding(
        FindingId.OLD_NODE,
        tr(
            "{client} runs the server on Node {version}, which is too old",
            client=evidence.client.title,
            version=version[0],
        ),
        "\n".join([stderr.shorten(sign.string) if sign else evidence.key_line, _which_node(evidence)]),
        tr("Put the folder of a newer Node first in env.PATH. If you have none, install one."),
        tuple(fix for node in newer for fix in _switch_to(evidence, node)),
    )
    # npm's warning about the engine also comes before failures that have nothing to do with it.
    is_aside = sign and "warn" in sign.string.lower() and not _SCRIPT_ERROR.search(evidence.key_line)
    is_plain = sign is not None and not is_aside and (version[0] < _OLDEST_CURRENT or not _SCRIPT_ERROR.match(sign[0]))
    yield replace(finding, proof="optional" if is_plain else "needed", symptom=sign[0] if sign and not is_aside else "")


def too_new_node(evidence: Evidence) -> Iterator[Finding]:
    """Each major version takes something away. Only a trial can tell that from a bug."""
    if evidence.runtimes.node and _SCRIPT_ERROR.search(evidence.key_line):
        version = evidence.runtimes.node[1][0]
        older = [node for node, other in evidence.runtimes.other_nodes if other[0] < version][:2]
        yield Finding(
            FindingId.WRONG_RUNTIME,
            tr("The server fails on Node {version}, and works on an older one", version=version),
            "\n".join([evidence.key_line, _which_node(evidence)]),
            tr("Update the server. Until then, run it on the older Node."),
            tuple(fix for node in older for fix in _switch_to(evidence, node)),
            proof="needed",
        )


def old_java(evidence: Evidence) -> Iterator[Finding]:
    if not (found := evidence.said(Signature.NEEDS_NEWER_JAVA)):
        return
    needed, fixes = int(found[1] or found[2]) - _JAVA_CLASS_OFFSET, []
    for java in [java for java, version in evidence.runtimes.javas if version >= needed][:2]:
        entry = with_env(evidence.first_on_path(evidence.entry, java.parent), JAVA_HOME=java.parents[1])
        entry = replace(entry, command=str(java)) if program_name(entry.command) == "java" else entry
        fixes.append(evidence.use(java, entry, automatic=not is_shared(evidence.installed.file)))
    yield Finding(
        FindingId.WRONG_RUNTIME,
        tr("The server needs Java {version}, and gets an older one", version=needed),
        stderr.shorten(found.string),
        tr("Put the folder of a newer Java first in env.PATH. If you have none, install one."),
        tuple(fixes),
        symptom=found[0],
    )


def other_runtime(evidence: Evidence) -> Iterator[Finding]:
    if evidence.run.ending == "exited" and (found := evidence.said(Signature.NEEDS_OTHER_RUNTIME)):
        name = " ".join(filter(None, found.groups()))
        newer = evidence.edit(tr("Let it run on a newer .NET"), with_env(evidence.entry, DOTNET_ROLL_FORWARD="Major"))
        yield Finding(
            FindingId.WRONG_RUNTIME,
            tr("The server needs {name}, which it does not find", name=name),
            stderr.shorten(found.string),
            tr("Install that version. If you have it, name its folder in the entry's env: in PATH, or DOTNET_ROOT."),
            (newer,) if found["framework"] else (),
        )


def _which_node(evidence: Evidence) -> str:
    if not evidence.runtimes.node:
        return ""
    node, version = evidence.runtimes.node
    return tr("It runs on Node {version}, at {path}.", version=".".join(map(str, version)), path=node)


def _switch_to(evidence: Evidence, node: Path) -> Iterator[Fix]:
    """An absolute `npx` is not enough: it runs on the first `node` in PATH."""
    summary, automatic = tr("Use {path}", path=node), not is_shared(evidence.installed.file)
    entry, program = evidence.first_on_path(evidence.entry, node.parent), evidence.launch.program
    name = program_name(entry.command)
    if name == "node":
        entry = replace(entry, command=str(node))
    elif name in ("npx", "npm") and program and node.parent != program.parent:
        yield evidence.edit(summary, replace(entry, command=str(node.with_name(program.name))), automatic=automatic)
    yield evidence.edit(summary, entry, automatic=automatic)
    if evidence.behaviour.appends_path and shebang_words(evidence.command.head)[:1] == ["node"]:
        yield evidence.edit(summary, with_command_line(entry, node, program, *entry.args), automatic=automatic)


def shadowed_sdk(evidence: Evidence) -> Iterator[Finding]:
    if (shadow := evidence.runtimes.shadow) and (found := evidence.said(Signature.SHADOWED_SDK)):
        entry = with_env(evidence.entry, PYTHONSAFEPATH=1)
        yield Finding(
            FindingId.CRASH,
            tr("A file of the server's is imported in place of the mcp package"),
            f"{found.string}\n{shadow}",
            tr("Give {path} another name.", path=shadow),
            (evidence.edit(tr("Keep the script's folder out of imports"), entry),),
            symptom=found.string,
        )


def sdk_version(evidence: Evidence) -> Iterator[Finding]:
    entry = evidence.entry
    found = evidence.said(Signature.WRITTEN_FOR_SDK_1) or _caught_import(evidence)
    # mcp 2 changed much else, which shows as any error of types. Only a trial can tell.
    guess = stderr.is_in_library(evidence.complaints) and re.match(
        r"\S*(?:Type|Attribute|Validation)Error(?!.*Settings)", evidence.key_line
    )
    is_guess = not found
    if (found := found or guess or None) and not evidence.runtimes.shadow:
        fixes = [] if is_guess else [*_other_pythons(evidence), *_installing(evidence, _OLD_SDK)]
        if pinned := with_uv_option(entry, "--with", _OLD_SDK):
            fixes = [evidence.edit(tr("Keep mcp below version 2"), pinned)]
        yield Finding(
            FindingId.PYTHON_SDK_2,
            tr("The server was written for mcp 1, and gets mcp 2"),
            "\n".join([stderr.shorten(found.string), stderr.location(evidence.complaints)]),
            tr("Give it mcp<2, or move to a release of the server that has been ported to mcp 2."),
            tuple(fixes),
            proof="needed" if is_guess else "optional",
            symptom="" if is_guess else found.string,
        )
    pin = next((index for index, arg in enumerate(entry.args) if re.match(r"(?:--with=)?mcp.*(?:<2|==1)", arg)), None)
    if pin is not None and (found := evidence.said(Signature.WRITTEN_FOR_SDK_2) or evidence.said(r"mcp ?>=? ?2")):
        start = pin if entry.args[pin].startswith("--") else pin - 1
        unpinned = replace(entry, args=entry.args[:start] + entry.args[pin + 1 :])
        yield Finding(
            FindingId.PYTHON_SDK_2,
            tr("The server now needs mcp 2, and the entry holds it to mcp 1"),
            f"{stderr.shorten(found.string)}\nargs[{pin}] → {entry.args[pin]}",
            tr("The server has been ported. Take the limit out."),
            (evidence.edit(tr("Take the limit out"), unpinned),),
            symptom=found.string,
        )


def _caught_import(evidence: Evidence) -> re.Match[str] | None:
    """A script that catches the ImportError says that mcp is not installed, although it is."""
    source = evidence.folders.source
    is_for_1 = "mcp.server.fastmcp" in source and "MCPServer" not in source
    if not is_for_1 or not evidence.runtimes.sdk_version.startswith("2.") or stderr.has_traceback(evidence.complaints):
        return None
    said = stderr.last_lines(evidence.complaints, 2)
    return stderr.find(said, r"(?i)mcp") if re.search(r"(?i)install|import|安装|导入", said) else None


def own_package_not_found(evidence: Evidence) -> Iterator[Finding]:
    """An editor puts the project on Python's path, and a client does not."""
    if (root := evidence.runtimes.import_root) and (found := stderr.missing_module(evidence.complaints)):
        yield Finding(
            FindingId.WORKING_DIRECTORY,
            tr("Python does not find the server's own package {module}", module=found[1]),
            "\n".join([found.string, tr("It is at {path}.", path=root)]),
            tr("Put the folder that holds the package in PYTHONPATH."),
            (evidence.edit(tr("Set PYTHONPATH"), evidence.with_python_path(root)),),
            at=Stage.START,
            proof="needed",
            symptom=found.string,
        )


def wrong_interpreter(evidence: Evidence) -> Iterator[Finding]:
    said, entry, runtimes = evidence.complaints, evidence.entry, evidence.runtimes
    if found := evidence.said(Signature.NEEDS_NEWER_PYTHON):
        chosen = with_uv_option(without_option(entry, "--python"), "--python", found[1].replace(" ", ""))
        fixes = [evidence.edit(tr("Let uv choose a Python that fits"), chosen)] if chosen else _other_pythons(evidence)
        title = tr("The server needs a newer Python")
    elif found := stderr.missing_module(said):
        fixes = _other_pythons(evidence)
        if runtimes.python_project and (in_project := with_uv_option(entry, "--project", runtimes.python_project)):
            fixes.insert(0, evidence.edit(tr("Use the project's environment"), in_project))
        # A module's name need not be its package's, and a guess could install a stranger's code.
        if runtimes.requirements:
            fixes += _installing(evidence, "-r", str(runtimes.requirements))
        elif found[1] == "mcp":
            fixes += _installing(evidence, "mcp")
        title = tr("This Python does not have the module {module}", module=found[1])
    elif (
        found := evidence.said(Signature.NEWER_PYTHON_SYNTAX)
        or evidence.said(Signature.WRITTEN_FOR_SDK_2)
        or _asks_for_pip(evidence)
    ):
        fixes, title = _other_pythons(evidence), tr("The server is started with the wrong Python")
    else:
        return
    is_guess = not (Signature.NEEDS_NEWER_PYTHON.search(found.string) or Signature.MISSING_MODULE.search(found.string))
    yield replace(
        _wrong_python(evidence, title, found.string, fixes),
        proof="needed" if is_guess else "optional",
        symptom=found.string,
    )
    if is_guess and Signature.ASKS_FOR_PIP.search(found.string):
        yield _wrong_python(evidence, evidence.titled(tr("This Python lacks a package")), found.string, [])


def unused_environment(evidence: Evidence) -> Iterator[Finding]:
    """Nothing in the failure points to the interpreter, but the project has one of its own."""
    if evidence.run.ending != "timeout" and (fixes := _using(evidence, evidence.runtimes.project_pythons)):
        title = tr("The server is started with the wrong Python")
        yield replace(_wrong_python(evidence, title, evidence.key_line, fixes), proof="needed")


def _asks_for_pip(evidence: Evidence) -> re.Match[str] | None:
    return (
        stderr.find(stderr.last_lines(evidence.complaints, 2), Signature.ASKS_FOR_PIP)
        if evidence.run.exit_code
        else None
    )


def _wrong_python(evidence: Evidence, title: str, line: str, fixes: list[Fix]) -> Finding:
    return Finding(
        FindingId.WRONG_PYTHON,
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
    return [evidence.use(python, new) for python, new in zip(pythons, entries, strict=True)]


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


def with_uv_option(entry: Entry, option: str, value: object) -> Entry | None:
    """Before the package's name: after it, the option would go to the server."""
    call = parse_call(entry.argv)
    if call is None or call.launcher.program not in ("uv", "uvx"):
        return None
    return with_command_line(entry, *entry.argv[: call.options_start], option, value, *entry.argv[call.options_start :])


def without_option(entry: Entry, option: str) -> Entry:
    before = ("", *entry.args)
    kept = (arg for index, arg in enumerate(entry.args) if option not in (before[index], arg.partition("=")[0]))
    return replace(entry, args=tuple(kept))
