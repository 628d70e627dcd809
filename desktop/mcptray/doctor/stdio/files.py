"""Looks for the program of an entry, and at its paths: which exist, and from which folder."""

import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from mcptray.clients.launch.environment import expand_tilde
from mcptray.common.shellwords import split_words
from mcptray.doctor import stderr
from mcptray.doctor.evidence import CommandFacts, Evidence, FolderFacts
from mcptray.doctor.values import split_option, values_of
from mcptray.system.commands import find_command, is_batch_file, program_name, unwrap_cmd, without_batch_file
from mcptray.system.host import Host
from mcptray.system.launchers import is_package_launcher, module_of, script_of, shebang_words
from mcptray.system.programs import own_program

_INTERPRETERS = ("node", "python3", "python", "py", "bash", "sh", "stdbuf")
_MOST_WORDS = 20
_OWN_PROGRAMS = ("mcptray-relay", "mcptray-bridge")
_LONGEST_SOURCE = 256 * 1024
_PROJECT_SIGNS = ("pyproject.toml", "package.json", "requirements.txt", ".env", ".git", ".venv")
_FOLDER_OPTIONS = ("--directory", "--prefix", "--cwd")
# Python and Node can run a folder that has one of these.
_FOLDER_STARTS = ("__main__.py", "index.js", "package.json")
_SERVES = re.compile(rb"\.run\(|stdio_server|StdioServerTransport|sys\.stdin|process\.stdin")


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
    said = evidence.key_line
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
        count = next((n for n in runs if _is_there(host, expand_tilde(host, " ".join(words[:n])))), 1)
        joined.append(" ".join(words[:count]))
        words = words[count:]
    return joined


def _is_there(host: Host, path: str) -> bool:
    """On Windows a program's path needs no extension."""
    return os.path.exists(path) or bool(os.path.isabs(path) and find_command(host, path))


def _other_layout(host: Host, command: str) -> Path | None:
    parts = re.fullmatch(r"(?i)(.+)[/\\](?:bin|scripts)[/\\]([^/\\]+?)(?:\.exe)?", command)
    if not parts:
        return None
    folder = Path(parts[1].replace("\\", "/"), "Scripts" if host.is_windows else "bin")
    return find_command(host, parts[2], str(folder)) or find_command(host, parts[2].rstrip("3"), str(folder))


def script_facts(evidence: Evidence) -> FolderFacts:
    """The part that is cheap enough for a healthy server."""
    launch = evidence.launch
    named = script_of([launch.command, *launch.args])
    script = launch.cwd / named if named else launch.program
    if module := module_of(launch.args):
        roots = [launch.cwd, *map(Path, launch.env.get("PYTHONPATH", "").split(evidence.host.path_separator))]
        places = (root / (module.replace(".", "/") + end) for root in roots for end in (".py", "/__main__.py"))
        script = next(filter(os.path.isfile, places), None)
    if script is None or not os.path.isfile(script):
        is_there = any(os.path.exists(os.path.join(named, start)) for start in _FOLDER_STARTS)
        is_absent = (os.path.isabs(named) or PureWindowsPath(named).is_absolute()) and not is_there
        return FolderFacts(missing_script=named if is_absent else "")
    if b"\0" in read_start(script, 512):
        return FolderFacts()
    return FolderFacts(script, script.resolve(), read_start(script, _LONGEST_SOURCE).decode(errors="replace"))


def folder_facts(evidence: Evidence) -> FolderFacts:
    facts, cwd = script_facts(evidence), evidence.launch.cwd
    tildes = {}
    for value in values_of(evidence.entry):
        option, path = split_option(value.text)
        expanded = expand_tilde(evidence.host, path)
        if expanded != path and os.path.exists(os.path.dirname(expanded)) and not os.path.exists(cwd / path):
            tildes[value.text] = option + expanded
    relative = list(dict.fromkeys(_relative_paths(evidence)))
    absent = [path for path in relative if not _has(cwd, path)]
    candidates = {
        folder: tuple(path for path in absent if _has(folder, path))
        for folder in _candidate_folders(evidence, facts.script)
        if folder != cwd and os.path.isdir(folder)
    }
    found = {path for paths in candidates.values() for path in paths}
    missing = tuple(path for path in absent if path in found or _looks_like_a_path(evidence, path))
    paths = [split_option(value.text)[1] for value in values_of(evidence.entry) if value.part in ("args", "env")]
    return replace(
        facts,
        tildes=tildes,
        missing=missing,
        candidates=candidates,
        entry_points=_entry_points(facts.script),
        missing_option_folder=_missing_option_folder(evidence),
        respelt={arg: path for arg in evidence.entry.args if (path := _respelt(arg))},
        absent=tuple(path for path in paths if PureWindowsPath(path).root and not os.path.exists(path)),
        has_dotenv=os.path.isfile(cwd / ".env"),
    )


def _respelt(argument: str) -> str:
    from urllib.parse import unquote

    text = argument.strip()
    readings = [text, re.sub(r"\\([ ()&'])", r"\1", text), text.replace("\\", "/")]
    readings.append(unquote(re.sub(r"^file://(?:/(?=[A-Za-z]:))?", "", text)).replace("/", os.sep))
    found = next((path for path in readings if os.path.isabs(path) and os.path.exists(path)), "")
    return "" if found == argument else found


def _missing_option_folder(evidence: Evidence) -> str:
    words = [word for arg in evidence.launch.args for word in (arg.split("=", 1) if arg.startswith("--") else [arg])]
    named = (folder for option, folder in itertools.pairwise(words) if option in _FOLDER_OPTIONS)
    is_launcher = program_name(evidence.launch.command) in ("uv", "poetry", "npm", "yarn", "bun")
    return next((folder for folder in named if is_launcher and not os.path.isdir(evidence.launch.cwd / folder)), "")


def _relative_paths(evidence: Evidence) -> Iterator[str]:
    launch = evidence.launch
    if launch.program is None and re.search(r"[/\\]", launch.command) and not os.path.isabs(launch.command):
        yield launch.command
    values = [value.text for value in values_of(evidence.entry) if value.part in ("args", "env")]
    for path in (split_option(value)[1] for value in values):
        if path and not os.path.isabs(path) and not re.search(r"^[-~@$%]|://|^[A-Za-z]:|[\n\0]", path):
            yield path


def _has(folder: Path, path: str) -> bool:
    module = folder / path.replace(".", "/")
    programs = (f"{folder / path}{extension}" for extension in ("", ".exe", ".cmd"))
    return any(os.path.exists(place) for place in (*programs, f"{module}.py", f"{module}/__main__.py"))


def _looks_like_a_path(evidence: Evidence, path: str) -> bool:
    words = [evidence.launch.command, *evidence.launch.args]
    if path in (words[0], script_of(words)) or re.match(r"\.\.?[/\\]", path):
        return True
    is_named = re.search(rf"(?i)(?:no such file|ENOENT|not found|not exist).*{re.escape(path)}", evidence.complaints)
    return bool(is_named and re.search(r"[./\\]", path) and not is_package_launcher(words))


def _candidate_folders(evidence: Evidence, script: Path | None) -> Iterator[Path]:
    entry, host, project = evidence.entry, evidence.host, evidence.installed.file.project
    if entry.cwd:
        yield (project or host.home) / expand_tilde(host, entry.cwd)
    if project:
        yield project
    if script and (script.suffix or script.parent.name.lower() not in ("bin", ".bin", "scripts")):
        yield from [folder for folder in script.parents[:3] if _is_project(folder) and folder != host.home][:1]
        yield script.parent
    # A virtual environment usually lies in the folder of the project that it is for.
    program = evidence.launch.program
    if program and len(program.parents) > 2 and not script and os.path.exists(program.parents[1] / "pyvenv.cfg"):
        yield program.parents[2]


def _is_project(folder: Path) -> bool:
    return any(os.path.exists(folder / sign) for sign in _PROJECT_SIGNS)


def _entry_points(script: Path | None) -> tuple[Path, ...]:
    if script is None or not script.suffix:
        return ()
    siblings = (
        script.with_name(stem + script.suffix) for stem in ("__main__", "main", "server", "index", "cli", "run")
    )
    return tuple(path for path in siblings if path != script and _SERVES.search(read_start(path, _LONGEST_SOURCE)))
