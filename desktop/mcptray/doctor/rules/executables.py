"""The program is there, and the system cannot run it."""

import errno
import os
import re
from collections.abc import Iterator
from pathlib import Path

from mcptray.common.i18n import tr
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence, Suspect
from mcptray.doctor.findings import Finding, Stage
from mcptray.doctor.values import with_command_line
from mcptray.system.commands import program_name
from mcptray.system.launchers import is_shell, shebang_words

_INTERPRETERS = {".py": "python3", ".js": "node", ".mjs": "node", ".cjs": "node", ".sh": "sh"}
# A Windows line break, another language read by the shell, or a file that the shell could not start.
_SHELL_CANNOT_RUN = re.compile(
    r"\\r['’]|(?:\r|\^M)['’]?: |bad interpreter|(?i:exec format error)|cannot execute"
    r"|: (?:import|from|const|use strict|/\*\*): (?:command )?not found|Syntax error: (?:\"\(\"|word) unexpected"
    r"|syntax error near unexpected token `[('\"]"
)


def bad_executable(evidence: Evidence) -> Iterator[Suspect]:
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
    finding = Finding(
        "bad-executable",
        "error",
        Stage.COMMAND,
        title,
        "\n".join(
            [
                f"{program}: {reason or stderr.key_line(evidence.complaints)}",
                ascii(os.fsdecode(first_line[:80])) * is_script,
            ]
        ),
        tr("Name its interpreter as the command, or repair the file: a #! line, Unix line breaks and chmod +x.")
        if interpreter
        else _repair(),
        (evidence.edit(tr("Run it with {name}", name=interpreter[0]), entry),) if interpreter else (),
    )
    yield Suspect(finding, "none")


def bad_inner_executable(evidence: Evidence) -> Iterator[Suspect]:
    """It is a launcher or a shell script that fails to start the server's own file."""
    sign = stderr.find(evidence.complaints, _SHELL_CANNOT_RUN)
    if evidence.run.ending == "exited" and (sign or evidence.run.exit_code == 126):
        yield Suspect(
            Finding(
                "bad-executable",
                "error",
                Stage.START,
                tr("A script that the entry starts cannot be executed"),
                stderr.shorten(sign.string.replace("\r", r"\r")) if sign else stderr.key_line(evidence.complaints),
                _repair(),
            ),
            "none",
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
