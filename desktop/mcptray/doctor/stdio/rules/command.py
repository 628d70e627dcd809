"""The command cannot be found, or cannot be run."""

import errno
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from mcptray.catalog.runtimes import RUNTIMES
from mcptray.clients.table import is_shared
from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence
from mcptray.doctor.findings import Finding
from mcptray.doctor.fixes import Fix, PutEntry, answer
from mcptray.doctor.ids import FindingId, Stage
from mcptray.doctor.signatures import Signature
from mcptray.doctor.values import with_command_line, with_env
from mcptray.model import Entry
from mcptray.system.commands import program_name, shell_line_for_cmd
from mcptray.system.launchers import is_shell, shebang_words

_INTERCHANGEABLE = ("node", "npx", "uv", "uvx")
_SHELL_OPERATORS = re.compile(r"^(?:&&?|\|\|?|;|\d?>.*|<)$|;$|\$\(|`")
_INTERPRETERS = {".py": "python3", ".js": "node", ".mjs": "node", ".cjs": "node", ".sh": "sh"}


def moved_launcher(evidence: Evidence) -> Iterator[Finding]:
    if program := evidence.command.moved_launcher:
        entry = evidence.installed.entry
        is_in_front = program_name(entry.command) == program.stem
        moved = replace(entry, command=str(program))
        if not is_in_front:
            moved = evidence.wrapping.around(replace(evidence.entry, command=str(program)))
        yield Finding(
            FindingId.LAUNCHER_MOVED,
            tr("The entry names mcptray at a place where it no longer is"),
            tr("There is no file {path}.", path=entry.command if is_in_front else evidence.entry.command),
            tr("mcptray was moved or installed again. It is now at {path}.", path=program),
            (Fix(tr("Use the present path"), PutEntry(moved)),),
            proof="none",
        )


def whole_line_as_command(evidence: Evidence) -> Iterator[Finding]:
    entry, words = evidence.entry, list(evidence.command.words)
    if evidence.launch.program or not words or evidence.command.is_one_file:
        return
    if any(map(_SHELL_OPERATORS.search, words)):
        if evidence.host.is_windows:
            line = shell_line_for_cmd([*words, *entry.args])
        else:
            line = ("/bin/sh", "-c", *((f'{entry.command} "$@"', "sh", *entry.args) if entry.args else [entry.command]))
        fix = evidence.edit(tr("Run it through a shell"), with_command_line(entry, *line), automatic=False)
    else:
        while re.match(r"[A-Za-z_]\w*=", words[0]):
            name, _, value = words.pop(0).partition("=")
            entry = with_env(entry, **{name: value})
        fix = evidence.edit(tr("Split it into command and arguments"), with_command_line(entry, *words, *entry.args))
    yield Finding(
        FindingId.COMMAND_WITH_ARGS,
        tr("The command holds more than the program's name"),
        tr("{client} looks for one program called “{command}”.", client=evidence.client.title, command=entry.command),
        tr("Put only the program in command, without quotes, and each other word in args."),
        (fix,),
        proof="none",
    )


def path_split_at_space(evidence: Evidence) -> Iterator[Finding]:
    if evidence.command.is_one_file and " " in evidence.entry.command and " " not in evidence.launch.command:
        yield Finding(
            FindingId.COMMAND_WITH_ARGS,
            tr("{client} splits the command's path at its space", client=evidence.client.title),
            tr("It tries to start “{command}”.", command=evidence.launch.command),
            tr("It does so only when there are no arguments. Give it one, or move the program."),
            (evidence.mend(tr("Start it through the relay")),),
            proof="none",
        )


def not_on_clients_path(evidence: Evidence) -> Iterator[Finding]:
    launch = evidence.launch
    if launch.program is None and (found := evidence.command.elsewhere.get(launch.command)):
        would_be_split = evidence.behaviour.splits_command and not evidence.entry.args and " " in str(found)
        entry = evidence.entry if would_be_split else replace(evidence.entry, command=str(found))
        entry = evidence.first_on_path(entry, found.parent)
        yield replace(gui_path(evidence, found, _path_fix(evidence, found, entry)), proof="none")


def interpreter_not_on_clients_path(evidence: Evidence) -> Iterator[Finding]:
    """The second stage: the launcher is found, and then cannot find `node`, say."""
    if not (missing := stderr.missing_program(evidence.complaints)) or not (program := evidence.launch.program):
        return
    name, line = missing
    places = [program.with_name(name), *filter(None, [evidence.command.elsewhere.get(name)])]
    yield from _on_path(evidence, places, line)
    # Python says the same of a file that it cannot open as of a program.
    is_spawn = line in evidence.failure.lines and ("directory: '" not in line or "subprocess" in evidence.complaints)
    if name not in evidence.command.elsewhere and (is_spawn or evidence.run.exit_code in (127, 9009)):
        yield _not_installed(evidence, name, line)


def named_program_not_on_clients_path(evidence: Evidence) -> Iterator[Finding]:
    """In whatever words or language it says that a program is missing."""
    yield from _on_path(evidence, evidence.command.off_path, evidence.key_line)


def _on_path(evidence: Evidence, places: Sequence[Path], line: str) -> Iterator[Finding]:
    for place in dict.fromkeys(places):
        fix = _path_fix(evidence, place, evidence.first_on_path(evidence.entry, place.parent))
        yield replace(gui_path(evidence, place, fix, line), proof="needed", symptom=line)


def source_in_plain_shell(evidence: Evidence) -> Iterator[Finding]:
    if found := evidence.said(Signature.NO_SOURCE):
        entry = evidence.entry
        words = entry.args if program_name(entry.command) == "sh" else entry.argv
        yield Finding(
            FindingId.COMMAND_MISSING,
            tr("This system's sh does not have source"),
            found.string,
            tr("Use bash, or write a dot in place of source."),
            (evidence.edit(tr("Run it with {name}", name="bash"), with_command_line(entry, "bash", *words)),),
            symptom=found.string,
        )


def gui_path(evidence: Evidence, found: Path, fix: Fix, line: str = "") -> Finding:
    client, path = evidence.client.title, evidence.launch.env.get("PATH", "")
    sources = {
        "log": tr("The PATH in {client}'s log: {path}", client=client, path=path),
        "process": tr("The PATH of the running {client}: {path}", client=client, path=path),
        "assumed": tr("The PATH that {client} is expected to have: {path}", client=client, path=path),
    }
    searched = f"env.PATH → {path}" if "PATH" in evidence.entry.env else sources[evidence.view.path_source]
    name = found.stem if evidence.host.is_windows else found.name
    return Finding(
        FindingId.GUI_PATH,
        tr("{name} is installed, but not on {client}'s PATH", name=name, client=client),
        "\n".join(filter(None, [line, tr("It is at {path}.", path=found), searched])),
        tr("A client does not see what your shell adds to PATH. Use the full path, and put its folder in env.PATH."),
        (fix,),
    )


def _path_fix(evidence: Evidence, found: Path, entry: Entry) -> Fix:
    # This computer's paths do not belong in a file that a team shares, unless the user says so.
    return evidence.use(found, entry, automatic=not is_shared(evidence.installed.file))


def missing_command(evidence: Evidence) -> Iterator[Finding]:
    launch, facts = evidence.launch, evidence.command
    if launch.program and not facts.is_folder:
        return
    name = program_name(launch.command)
    other_python = next(filter(None, map(facts.elsewhere.get, ("python3", "python", "py"))), None)
    fixes = []
    if facts.other_layout:
        fixes.append(evidence.use(facts.other_layout))
    elif launch.command in ("python", "python3", "py") and other_python:
        fixes.append(evidence.use(other_python))
    elif namesake := facts.elsewhere.get(PureWindowsPath(launch.command).name) or facts.elsewhere.get(name):
        # One launcher is as good as another, where one Python, or a stranger of the same name, is not.
        is_safe = name in _INTERCHANGEABLE and not is_shared(evidence.installed.file)
        fixes.append(evidence.use(namesake, automatic=is_safe))
    question = Field("command", tr("The server's program"), "file", required=True)
    fixes.append(evidence.edit(tr("Choose the program"), replace(evidence.entry, command=answer("command")), question))
    if facts.is_folder:
        seen = tr("{path} is a folder, not a program.", path=launch.program)
    elif re.search(r"[/\\]", launch.command):
        seen = tr("There is no file {path}.", path=launch.command)
    else:
        seen = tr("“{name}” is on no PATH, and in none of the usual folders.", name=launch.command)
    yield replace(_not_installed(evidence, launch.command, seen), fixes=tuple(fixes), proof="none")


def missing_script(evidence: Evidence) -> Iterator[Finding]:
    if (script := evidence.folders.missing_script) and PureWindowsPath(script).name in evidence.complaints:
        yield from absent_script(evidence)


def absent_script(evidence: Evidence) -> Iterator[Finding]:
    if script := evidence.folders.missing_script:
        args = tuple(answer("script") if arg == script else arg for arg in evidence.entry.args)
        question = Field("script", tr("The server's script"), "file", required=True)
        yield Finding(
            FindingId.COMMAND_MISSING,
            tr("The server's script does not exist"),
            tr("There is no file {path}.", path=script),
            tr("Correct the path. If the server has to be built first, build it."),
            (evidence.edit(tr("Choose the script"), replace(evidence.entry, args=args), question),),
        )


def _not_installed(evidence: Evidence, command: str, seen: str) -> Finding:
    name = program_name(command)
    runtime = next((runtime for runtime in RUNTIMES if name in runtime.commands), None)
    is_absent = runtime is not None and not any(other in evidence.command.elsewhere for other in runtime.commands)
    return Finding(
        FindingId.COMMAND_MISSING,
        tr("The program {name} does not exist", name=PureWindowsPath(command).name),
        seen,
        runtime.how_to_get(evidence.host) if runtime and is_absent else tr("Install it, or correct the command."),
    )


def bad_executable(evidence: Evidence) -> Iterator[Finding]:
    facts, program, error = evidence.command, evidence.launch.program, evidence.run.spawn_error
    if program is None or facts.is_folder:
        return
    first_line = facts.head.partition(b"\n")[0]
    is_script = b"\0" not in facts.head
    if not facts.is_executable:
        title = tr("The program lacks the permission to be executed")
    elif first_line.startswith(b"#!") and first_line.endswith(b"\r") and not evidence.host.is_windows:
        title = tr("The script's first line ends in a Windows line break")
    elif facts.lacks_interpreter:
        title = tr("The script's first line names an interpreter that is not there")
    elif is_script and os.strerror(errno.ENOEXEC) in f"{error} {evidence.complaints}" and first_line[:2] != b"#!":
        title = tr("The script does not say which interpreter runs it")
    elif error:
        title = tr("The system cannot run this program")
    else:
        return
    interpreter = _interpreter(evidence, program) if is_script else ()
    if interpreter and is_shell(interpreter[0]) and facts.head.count(b"\r\n") > 1:
        interpreter = ()  # A shell would trip over the line breaks of the other lines too.
    entry = with_command_line(evidence.entry, *interpreter, program, *evidence.entry.args)
    reason = error.strerror if isinstance(error, OSError) else error
    yield Finding(
        FindingId.BAD_EXECUTABLE,
        title,
        "\n".join(
            [
                f"{program}: {reason or evidence.key_line}",
                ascii(first_line[:80].decode(errors="surrogateescape")) * is_script,
            ]
        ),
        tr("Name its interpreter as the command, or repair the file: a #! line, Unix line breaks and chmod +x.")
        if interpreter
        else _repair(),
        (evidence.edit(tr("Run it with {name}", name=interpreter[0]), entry),) if interpreter else (),
        proof="none",
    )


def bad_inner_executable(evidence: Evidence) -> Iterator[Finding]:
    """It is a launcher or a shell script that fails to start the server's own file."""
    sign = evidence.said(Signature.SHELL_CANNOT_RUN)
    if evidence.run.ending == "exited" and (sign or (evidence.run.exit_code == 126 and not evidence.failed_launcher)):
        yield Finding(
            FindingId.BAD_EXECUTABLE,
            tr("A script that the entry starts cannot be executed"),
            stderr.shorten(sign.string.replace("\r", r"\r")) if sign else evidence.key_line,
            _repair(),
            at=Stage.START,
            proof="none",
        )


def _repair() -> str:
    return tr("Repair the file. A script needs a #! line, Unix line breaks and chmod +x.")


def _interpreter(evidence: Evidence, program: Path) -> tuple[str, ...]:
    facts = evidence.command
    words = shebang_words(facts.head)
    if words and os.path.isabs(words[0]) and not facts.lacks_interpreter:
        return tuple(words)
    if re.search(rb"require\(|\bconst |\bimport .* from ['\"]|use strict", facts.head):
        by_content = "node"
    else:
        by_content = "python3" if re.search(rb"(?m)^(?:import |from |def |\"{3})", facts.head) else "sh"
    name = program_name(words[0]) if words else _INTERPRETERS.get(program.suffix.lower(), by_content)
    names = [name, "python3", "python", "py"] if name.startswith("python") else [name]
    found = next(filter(None, map(facts.elsewhere.get, names)), None)
    return (str(found), *words[1:]) if found else ()
