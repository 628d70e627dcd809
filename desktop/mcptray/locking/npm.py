"""Has npm install what npx would run."""

import contextlib
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from mcptray.common.i18n import tr
from mcptray.common.managed.locks import Copy
from mcptray.locking.installer import INSTALLING_SECONDS, Installer, InstallerError, Release, moment
from mcptray.locking.versions import is_newer
from mcptray.system.commands import find_command, program_name
from mcptray.system.launchers import shebang_words

# Over the user's settings for their projects, none of which holds for npx.
_AS_NPX = ("--no-global", "--location=project", "--save", "--package-lock", "--bin-links", "--no-audit", "--no-fund")
_FRESH = ("--no-prefer-offline", "--prefer-online")
_TREE_FILES = ("package.json", "package-lock.json")


class Npm(Installer):
    async def installed_elsewhere(self, folder: Path) -> str:
        if self._request.written != (self._request.package.name,) or self._request.program:
            return ""
        prefix = Path((await self._npm(folder, "prefix", "--global")).strip())
        found = (prefix if self._host.is_windows else prefix / "bin") / self._request.package.name
        return str(found) if os.path.exists(found) else ""

    async def find(self, folder: Path, wanted: str) -> Release:
        spec = f"{self._request.package.name}@{wanted or 'latest'}"
        asking = ("view", spec, "version", "time", "--json", "--fetch-retries=0", *_FRESH)
        try:
            # With an empty cache, since npm answers from a stale one, without a word, when the registry is down.
            said = await self._npm(folder, *asking, f"--cache={folder / 'cache'}")
        except InstallerError as error:
            if not re.search("ENOTCACHED|only-if-cached", error.remedy):  # The user has set npm to work offline.
                raise
            said = await self._npm(folder, *asking)
        # One object for one version, a list for several, and without `time` only the version of each.
        answer = _json(said)
        best = None
        for found in answer if isinstance(answer, list) else [answer]:
            version = found.get("version") if isinstance(found, dict) else found
            if isinstance(version, str) and (best is None or is_newer(version, best.version)):
                best = Release(version, _time_of(found, version))
        if best is None:
            raise InstallerError(tr("The registry has no release of {package}.", package=spec))
        return best

    async def install(self, folder: Path, version: str = "", before: float = 0, like: Copy | None = None) -> Copy:
        request = self._request
        wanted = version or request.package.range
        words = ["install", request.package.name + (f"@{wanted}" if wanted else ""), *request.others, *_FRESH]
        (folder / "package.json").write_text('{"private": true}', encoding="utf-8")
        if like and all(os.path.isfile(Path(like.folder, name)) for name in _TREE_FILES):
            for name in _TREE_FILES:
                shutil.copyfile(Path(like.folder, name), folder / name)
            words = ["ci"]
        words += [f"--before={moment(before)}"] if before else []
        await self._npm(folder, *words, *_AS_NPX, "--loglevel=http", seconds=INSTALLING_SECONDS)
        modules = folder / "node_modules"
        manifest = _read(modules / request.package.name / "package.json")
        copy = Copy(folder=str(folder), release=str(manifest.get("version", "")), path_first=str(modules / ".bin"))
        copy.program = self._program(modules, request.program or self._main_program(manifest))
        copy.needs = [str(modules / request.package.name / "package.json")]
        copy.needs += [word for word in copy.program if os.path.isabs(word)]
        # A version manager's shim gives npx a Node that is not on the entry's PATH.
        if not find_command(self._host, "node", self._launch.env.get("PATH", "")):
            copy.path_last = os.path.dirname(self._beside_launcher("node")[0])
        return copy

    async def runtime(self, copy: Copy) -> str:
        node = find_command(self._host, "node", copy.path_for(self._launch.env))
        with contextlib.suppress(InstallerError):
            version = await self._run([str(node), "--version"], self._launch.cwd) if node else ""
            # Native modules are built for one major version.
            return version and "Node " + version.strip().removeprefix("v").partition(".")[0]
        return ""

    async def launchers_folder(self, folder: Path) -> Path | None:
        specs = sorted(self._request.written)
        name = hashlib.sha512("\n".join(specs).encode()).hexdigest()[:16]
        return Path((await self._npm(folder, "config", "get", "cache")).strip(), "_npx", name)

    def _main_program(self, manifest: dict[str, Any]) -> str:
        """npx's rule: the only program, or else the one that is named like the package."""
        name, programs = self._request.package.name, manifest.get("bin") or {}
        short = name.rpartition("/")[2]
        if not isinstance(programs, dict) or short in programs:
            return short
        if len({str(script) for script in programs.values()}) != 1:
            raise InstallerError(
                tr("npx cannot tell which program of {package} to run.", package=name),
                tr("Name it in the entry: npx -y -p {package} PROGRAM", package=name),
            )
        return str(next(iter(programs))).rpartition("/")[2]

    def _program(self, modules: Path, name: str) -> list[str]:
        if not (shim := find_command(self._host, name, str(modules / ".bin"))) or os.path.dirname(name):
            raise InstallerError(tr("{package} has no program {name}.", package=self._request.package.name, name=name))
        if self._host.is_windows:
            # Without its batch file, which would cost a cmd.exe and put the arguments through its quoting.
            for place, package in _read(modules / ".package-lock.json").get("packages", {}).items():
                if place.count("node_modules") == 1 and (path := package.get("bin", {}).get(name)):
                    with (script := modules.parent / place / path).open("rb") as file:
                        interpreter = shebang_words(file.read(512))
                    if interpreter and program_name(interpreter[0]) == "node":
                        return ["node", *interpreter[1:], str(script)]
        return [str(shim)]

    async def _npm(self, folder: Path, *words: str, **limit: Any) -> str:
        options = [word for option in self._request.options for word in option]
        with self._as_project(folder):
            argv = [*self._beside_launcher("npm"), words[0], *options, *words[1:], "--no-update-notifier"]
            return await self._run(argv, folder, **limit)

    @contextlib.contextmanager
    def _as_project(self, folder: Path) -> Iterator[None]:
        """Makes `folder` a project, with the settings of the one in which the client starts npx."""
        cwd = self._launch.cwd
        marked = (
            it for it in (cwd, *cwd.parents) if any(os.path.exists(it / n) for n in ("package.json", "node_modules"))
        )
        (folder / "node_modules").mkdir(exist_ok=True)
        if os.path.isfile(settings := next(marked, cwd) / ".npmrc") and settings.parent != self._host.home:
            shutil.copyfile(settings, folder / ".npmrc")
        try:
            yield
        finally:
            (folder / ".npmrc").unlink(missing_ok=True)


def _json(text: str) -> Any:
    with contextlib.suppress(ValueError):
        return json.loads(text)


def _read(path: Path) -> dict[str, Any]:
    found = _json(path.read_text("utf-8-sig", "replace")) if path.is_file() else None
    return found if isinstance(found, dict) else {}


def _time_of(found: Any, version: str) -> float:
    try:
        return datetime.fromisoformat(found["time"][version]).timestamp()
    except (LookupError, TypeError, ValueError):
        return 0
