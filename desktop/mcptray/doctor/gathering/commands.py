"""Looks for the program of an entry that did not work."""

import os
import re
from pathlib import Path, PureWindowsPath

from mcptray.clients.launch.variables import expand_tilde
from mcptray.common.shellwords import split_words
from mcptray.doctor import stderr
from mcptray.doctor.evidence import CommandFacts, Evidence
from mcptray.system.commands import find_command, is_batch_file, program_name, unwrap_cmd, without_batch_file
from mcptray.system.host import Host
from mcptray.system.launchers import shebang_words
from mcptray.system.programs import own_program

_INTERPRETERS = ("node", "python3", "python", "py", "bash", "sh", "stdbuf")
_MOST_WORDS = 20
_OWN_PROGRAMS = ("mcptray-relay", "mcptray-bridge")


def moved_launcher(evidence: Evidence) -> Path | None:
    for command in (evidence.installed.entry.command, evidence.entry.command):
        if program_name(command) in _OWN_PROGRAMS and os.path.isabs(command) and not os.path.exists(command):
            return own_program(program_name(command))
    return None


def command_facts(evidence: Evidence) -> CommandFacts:
    host, launch, program = evidence.host, evidence.launch, evidence.launch.program
    path = launch.env.get("PATH", "")
    words = _words(evidence)
    head = read_start(program, 512) if program else b""
    shebang = shebang_words(head)
    missing = stderr.missing_program(evidence.complaints)
    names = [PureWindowsPath(launch.command).name, program_name(launch.command), *_INTERPRETERS]
    names += [*(missing[:1] if missing else ()), *(PureWindowsPath(word).name for word in shebang[:1])]
    found = {name: find_command(host, name) for name in names if name and "\0" not in name}
    batch_file = find_command(host, unwrap_cmd([launch.command, *launch.args])[0], path) if host.is_windows else None
    without_batch = without_batch_file(host, batch_file) if batch_file and is_batch_file(batch_file) else None
    return CommandFacts(
        cwd_exists=os.path.isdir(launch.cwd),
        elsewhere={name: place for name, place in found.items() if place},
        off_path=_off_path(evidence),
        words=words,
        is_one_file=os.path.isfile(evidence.entry.command),
        other_layout=_other_layout(host, launch.command),
        head=head,
        is_executable=program is None or host.is_windows or os.access(program, os.X_OK),
        is_folder=program is not None and os.path.isdir(program),
        lacks_interpreter=bool(shebang and os.path.isabs(shebang[0]) and not os.path.exists(shebang[0])),
        without_batch_file=without_batch or (),
    )


def read_start(path: Path, size: int) -> bytes:
    try:
        # Opening a pipe would wait for ever.
        if path.is_file():
            with path.open("rb") as file:
                return file.read(size)
    except (OSError, ValueError):
        pass
    return b""


def _off_path(evidence: Evidence) -> tuple[Path, ...]:
    host, path = evidence.host, evidence.launch.env.get("PATH", "")
    said = stderr.key_line(evidence.complaints)
    words = (
        [] if stderr.is_fault_of_code(said) else re.findall(r"(?a)(?<![\w/\\.-])[a-z][\w+-]+(?![\w/\\])", said.lower())
    )
    absent = (word for word in list(dict.fromkeys(words))[:_MOST_WORDS] if not find_command(host, word, path))
    return tuple(filter(None, (find_command(host, word) for word in absent)))


def _words(evidence: Evidence) -> tuple[str, ...]:
    host, command = evidence.host, evidence.entry.command
    words = split_words(command, escapes=not host.is_windows)
    if not words or words == [command]:
        return ()
    words = _rejoined(host, words)
    program = next((word for word in words if not re.match(r"[A-Za-z_]\w*=", word)), "")
    path = evidence.launch.env.get("PATH", "")
    is_program = find_command(host, program, path) or find_command(host, expand_tilde(host, program))
    return tuple(words) if is_program or program == "cd" else ()


def _rejoined(host: Host, words: list[str]) -> list[str]:
    """Puts back together the unquoted paths that have a space in them."""
    joined = []
    while words:
        runs = range(min(len(words), 8), 1, -1)
        count = next((n for n in runs if os.path.exists(expand_tilde(host, " ".join(words[:n])))), 1)
        joined.append(" ".join(words[:count]))
        words = words[count:]
    return joined


def _other_layout(host: Host, command: str) -> Path | None:
    parts = re.fullmatch(r"(?i)(.+)[/\\](?:bin|scripts)[/\\]([^/\\]+?)(?:\.exe)?", command)
    if not parts:
        return None
    folder = Path(parts[1].replace("\\", "/"), "Scripts" if host.is_windows else "bin")
    return find_command(host, parts[2], str(folder)) or find_command(host, parts[2].rstrip("3"), str(folder))
