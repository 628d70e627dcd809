"""Finds the other Pythons and Nodes that a failing server might run on."""

import asyncio
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from mcptray.common.regexes import regex
from mcptray.doctor import stderr
from mcptray.doctor.evidence import Evidence, RuntimeFacts
from mcptray.doctor.signatures import Signature
from mcptray.system.commands import find_command, path_folders, program_name, user_path
from mcptray.system.launchers import is_python
from mcptray.system.processes import spawn

_MOST_CANDIDATES = 8
_VERSION_SECONDS = 10
_NODE_FOLDERS = (
    ".nvm/versions/node/*/bin",
    ".local/share/fnm/node-versions/*/installation/bin",
    "Library/Application Support/fnm/node-versions/*/installation/bin",
    ".fnm/node-versions/*/installation/bin",
    ".local/share/mise/installs/node/*/bin",
    ".asdf/installs/nodejs/*/bin",
    ".nodenv/versions/*/bin",
    ".volta/tools/image/node/*/bin",
    "AppData/Roaming/nvm/v*",
    "AppData/Local/nvm/v*",
)
# Under the home folder, or else under the root.
_JAVA_FOLDERS = (
    ".sdkman/candidates/java/*/bin",
    ".jdks/*/bin",
    ".asdf/installs/java/*/bin",
    ".local/share/mise/installs/java/*/bin",
    "scoop/apps/*jdk*/current/bin",
    "Library/Java/JavaVirtualMachines/*/Contents/Home/bin",
    "usr/lib/jvm/*/bin",
    "opt/homebrew/opt/openjdk*/bin",
    "Program Files/*/jdk*/bin",
)
# Where virtualenvwrapper, Pipenv, Poetry, pyenv and conda keep environments.
_ENVIRONMENT_FOLDERS = (
    ".virtualenvs/*",
    ".local/share/virtualenvs/*",
    ".cache/pypoetry/virtualenvs/*",
    "Library/Caches/pypoetry/virtualenvs/*",
    "AppData/Local/pypoetry/Cache/virtualenvs/*",
    ".pyenv/versions/*",
    "*conda*/envs/*",
    "miniforge3/envs/*",
)
_NODE_SIGNS = regex(
    r"ReferenceError|SyntaxError|TypeError|ERR_[A-Z]+|EBADENGINE|NODE_MODULE_VERSION|(?i:\bnode)|\bv\d\d\."
)


async def runtime_facts(evidence: Evidence) -> RuntimeFacts:
    folders = _nearby_folders(evidence)
    script = evidence.folders.script
    node, other_nodes = None, []
    if _NODE_SIGNS.search(evidence.complaints):
        current, others = await asyncio.to_thread(_nodes, evidence)
        versions = {path: await _version(evidence, path, "--version") for path in filter(None, [current, *others])}
        node = (current, versions[current]) if current and versions[current] else None
        other_nodes = sorted(((path, versions[path]) for path in others if versions[path]), key=lambda n: n[1])[::-1]
    project_file = _first_existing(folder / "pyproject.toml" for folder in folders)
    module = found[1] if (found := stderr.missing_module(evidence.complaints)) else ""
    own, other_pythons = await asyncio.to_thread(_pythons, evidence, folders, module)
    return RuntimeFacts(
        pythons=(*own, *other_pythons)[:_MOST_CANDIDATES],
        project_pythons=own,
        import_root=_import_root(folders, module),
        python_project=project_file.parent if project_file else None,
        requirements=_first_existing(folder / "requirements.txt" for folder in folders),
        shadow=_first_existing([script.parent / "mcp.py", script.parent / "mcp/__init__.py"]) if script else None,
        sdk_version=_sdk_version(evidence.launch.program),
        node=node,
        other_nodes=tuple(other_nodes),
        javas=await _javas(evidence) if evidence.said(Signature.NEEDS_NEWER_JAVA) else (),
    )


def _sdk_version(program: Path | None) -> str:
    patterns = ("lib/python*/site-packages/mcp-*.dist-info", "Lib/site-packages/mcp-*.dist-info")
    records = (record for pattern in patterns for record in program.parent.parent.glob(pattern)) if program else ()
    return next((record.stem.removeprefix("mcp-") for record in records), "")


def _first_existing(paths: Iterable[Path]) -> Path | None:
    return next(filter(os.path.exists, paths), None)


def _nearby_folders(evidence: Evidence) -> list[Path]:
    script = evidence.folders.script
    own_cwd = [evidence.launch.cwd] if evidence.entry.cwd or evidence.installed.file.project else []
    folders = dict.fromkeys([*(script.parents[:4] if script else ()), *own_cwd, *evidence.folders.candidates])
    # A virtual environment in a folder such as /tmp could be anybody's.
    return [folder for folder in folders if os.path.isdir(folder) and not _is_public(folder)]


def _is_public(folder: Path) -> bool:
    return folder == folder.parent or (os.name == "posix" and bool(folder.stat().st_mode & 0o002))


def _import_root(folders: list[Path], module: str) -> Path | None:
    roots = [root for folder in folders for root in (folder, folder / "src")] if module not in ("", "mcp") else []
    return next((root for root in roots if (root / f"{module}.py").is_file() or any(root.glob(f"{module}/*.py"))), None)


def _pythons(evidence: Evidence, folders: list[Path], module: str) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
    """Those of the environments near the server, and the others. `module` is what the server could not import."""
    host = evidence.host
    nearby = [sign.parent for folder in folders for sign in sorted(folder.glob("*/pyvenv.cfg"))]
    kept = [place for pattern in _ENVIRONMENT_FOLDERS for place in sorted(host.home.glob(pattern))] if module else []
    environments = [Path(host.getenv(name)) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if host.getenv(name)]
    environments += [place for place in kept if _has_package(place, module)]
    places = [folder for folder in path_folders(host, user_path(host)) if "windowsapps" not in folder.lower()]
    if host.is_windows:
        places += map(str, sorted(host.local_app_dir.glob("Programs/Python/Python3*"), reverse=True))
    current = evidence.launch.program
    seen = {os.path.realpath(current.parent)} if current and is_python(current.name) else set()

    def found_in(environments: list[Path], places: list[str]) -> Iterator[Path]:
        parts = ("Scripts", "") if host.is_windows else ("bin",)
        for place in [*(str(environment / part) for environment in environments for part in parts), *places]:
            # Never resolved: the python of a virtual environment is a link that leads out of it.
            python = find_command(host, "python", place) or find_command(host, "python3", place)
            if python and os.path.realpath(place) not in seen:
                seen.add(os.path.realpath(place))
                yield python

    return tuple(found_in(nearby, []))[:_MOST_CANDIDATES], tuple(found_in(environments, places))


def _has_package(environment: Path, module: str) -> bool:
    return any(any(environment.glob(f"{lib}/site-packages/{module}*")) for lib in ("lib/python*", "Lib"))


def _nodes(evidence: Evidence) -> tuple[Path | None, list[Path]]:
    host, launch = evidence.host, evidence.launch
    path = launch.env.get("PATH", "")
    current = launch.program if program_name(launch.command) == "node" else find_command(host, "node", path)
    folders = [*([launch.program.parent] if launch.program else []), *path_folders(host, path)]
    folders += path_folders(host, user_path(host))
    folders += [folder for pattern in _NODE_FOLDERS for folder in sorted(host.home.glob(pattern))]
    distinct: dict[Path, Path] = {}
    for node in filter(None, [current, *(find_command(host, "node", str(folder)) for folder in folders)]):
        distinct.setdefault(node.resolve(), node)
    return current, [node for node in distinct.values() if node != current]


async def _javas(evidence: Evidence) -> tuple[tuple[Path, int], ...]:
    host = evidence.host
    roots = (host.home, Path(host.home.anchor))
    folders = [str(folder) for root in roots for pattern in _JAVA_FOLDERS for folder in sorted(root.glob(pattern))]
    found = filter(
        None, (find_command(host, "java", place) for place in [*folders, *path_folders(host, user_path(host))])
    )
    distinct = list(dict.fromkeys(java.resolve() for java in found))[: 2 * _MOST_CANDIDATES]
    versions = [(java, await _version(evidence, java, "-version")) for java in distinct]
    return tuple((java, version[0]) for java, version in versions if version)


async def _version(evidence: Evidence, program: Path, option: str) -> tuple[int, ...]:
    """Node prints `v22.1.0`, and Java prints `openjdk version "21.0.7"` to stderr."""
    try:
        async with await spawn([str(program), option], evidence.launch.env) as child:
            said = await asyncio.wait_for(
                asyncio.gather(child.stdout.read(500), child.stderr.read(500)), _VERSION_SECONDS
            )
    except (OSError, ValueError):
        return ()
    version = re.search(rb'(?:^v|version ")(\d+(?:\.\d+){0,2})', b"".join(said))
    return tuple(map(int, version[1].split(b"."))) if version else ()
