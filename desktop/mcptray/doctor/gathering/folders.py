"""Looks at the paths in an entry: which exist, and from which folder."""

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from mcptray.clients.launch.variables import expand_tilde
from mcptray.doctor.evidence import Evidence, FolderFacts
from mcptray.doctor.gathering.commands import read_start
from mcptray.doctor.values import split_option, values_of
from mcptray.system.commands import program_name
from mcptray.system.launchers import is_package_launcher, module_of, script_of

_LONGEST_SOURCE = 256 * 1024
_PROJECT_SIGNS = ("pyproject.toml", "package.json", "requirements.txt", ".env", ".git", ".venv")
_FOLDER_OPTIONS = ("--directory", "--prefix", "--cwd")
# Python and Node can run a folder that has one of these.
_FOLDER_STARTS = ("__main__.py", "index.js", "package.json")
_SERVES = re.compile(rb"\.run\(|stdio_server|StdioServerTransport|sys\.stdin|process\.stdin")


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
    return FolderFacts(
        facts.script,
        facts.real_script,
        facts.source,
        facts.missing_script,
        tildes,
        missing,
        candidates,
        _entry_points(facts.script),
        _missing_option_folder(evidence),
        {arg: path for arg in evidence.entry.args if (path := _respelt(arg))},
        tuple(arg for arg in evidence.launch.args if PureWindowsPath(arg).root and not os.path.exists(arg)),
    )


def _respelt(argument: str) -> str:
    from urllib.parse import unquote

    text = argument.strip()
    readings = [text, re.sub(r"\\([ ()&'])", r"\1", text), text.replace("\\", "/")]
    readings.append(unquote(re.sub(r"^file://(?:/(?=[A-Za-z]:))?", "", text)))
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
    return any(os.path.exists(place) for place in (f"{folder / path}", f"{module}.py", f"{module}/__main__.py"))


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
