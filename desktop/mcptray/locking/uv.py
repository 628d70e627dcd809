"""Has uv install what uvx would run."""

import contextlib
import os
import re
import tomllib
from datetime import datetime
from pathlib import Path

from mcptray.common.i18n import tr
from mcptray.common.managed.locks import Copy
from mcptray.locking.installer import INSTALLING_SECONDS, Installer, InstallerError, Release, moment
from mcptray.system.commands import find_command

_VERSIONS_FILE = "versions.txt"
# Where uv looks, and for which Python. Its other options are not all known to `uv pip compile`.
_FINDING = (
    r"-[ifpn]|--(?:(?:default-|no-)?index|(?:extra-)?index-url|index-strategy|find-links|keyring-provider|prerelease"
    r"|exclude-newer|python|offline|(?:no-)?cache(?:-dir)?|config-file|no-config|allow-insecure-host|native-tls|system-certs)"
)


class Uv(Installer):
    async def installed_elsewhere(self, folder: Path) -> str:
        request = self._request
        if request.package.range or request.is_isolated:
            return ""
        tools = Path((await self._uv(folder, "tool", "dir")).strip())
        return str(found) if os.path.isdir(found := tools / _normal(request.package.name)) else ""

    async def find(self, folder: Path, wanted: str) -> Release:
        name = self._request.package.name
        (folder / "wanted.in").write_text(name + wanted, encoding="utf-8")
        options = [word for option in self._request.options if re.fullmatch(_FINDING, option[0]) for word in option]
        if not {"-p", "--python", "--python-version"} & {*options}:
            # uvx would fetch a newer Python for a release that needs one, so the one at hand must not limit the answer.
            options += ["--python-version", "3.99", "--universal"]
        asking = ("pip", "compile", "wanted.in", "--no-deps", "--format", "pylock.toml", "--upgrade-package", name)
        try:
            package = tomllib.loads(await self._uv(folder, *asking, *options))["packages"][-1]
            times = [it.get("upload-time") for it in (*package.get("wheels", ()), package.get("sdist", {}))]
            return Release(
                package["version"], max((it.timestamp() for it in times if isinstance(it, datetime)), default=0)
            )
        except (tomllib.TOMLDecodeError, LookupError):
            raise InstallerError(tr("The registry has no release of {package}.", package=name + wanted)) from None

    def exactly(self, version: str) -> str:
        return f"=={version}"

    async def install(self, folder: Path, version: str = "", before: float = 0, like: Copy | None = None) -> Copy:
        request, package = self._request, self._request.package
        spec = package.name + package.extras + (self.exactly(version) if version else package.range)
        ours = {"--link-mode": "copy"}  # Links would tie the copy to uv's cache.
        if before:
            ours["--exclude-newer"] = moment(before)
        if like and os.path.isfile(versions := Path(like.folder, _VERSIONS_FILE)):
            ours["--constraints"] = versions.as_uri()  # uv splits a path at its spaces.
        theirs = [option for option in request.options if option[0] not in (*ours, "-U", "--upgrade")]
        options = [word for option in (*theirs, *ours.items()) for word in option] + ["--upgrade"]
        home = folder / _normal(package.name)
        programs = home / ("Scripts" if self._host.is_windows else "bin")
        places = {"UV_TOOL_DIR": str(folder), "UV_TOOL_BIN_DIR": str(folder / ".bin")}
        beside = [word for other in request.others for word in ("--with", other)]
        try:
            argv = [*self._beside_launcher("uv"), "tool", "install", spec, *beside, *options]
            await self._run(argv, folder, INSTALLING_SECONDS, places)
        except InstallerError as error:
            # uvx also runs `python -m`, or another package's program, for a package that has none.
            if not re.search(r"(?i)no executables|entrypoints", error.remedy):
                raise
            python = [word for option in theirs if option[0] in ("-p", "--python") for word in option]
            rest = [
                word for option in (*theirs, *ours.items()) if option[0] not in ("-p", "--python") for word in option
            ]
            await self._uv(folder, "venv", "--no-project", str(home), *python)
            argv = [*self._beside_launcher("uv"), "pip", "install", "--python", str(home), spec, *request.others]
            await self._run([*argv, *rest], folder, INSTALLING_SECONDS)
        if not (program := find_command(self._host, request.program, str(programs))) or os.path.dirname(
            request.program
        ):
            raise InstallerError(tr("{package} has no program {name}.", package=package.name, name=request.program))
        found = [
            path
            for pattern in ("lib/*/site-packages", "Lib/site-packages")
            for path in home.glob(f"{pattern}/*.dist-info")
        ]
        installed = {_normal(path.stem.rpartition("-")[0]): path.stem.rpartition("-")[2] for path in found}
        (folder / _VERSIONS_FILE).write_text("".join(f"{it}=={installed[it]}\n" for it in installed), encoding="utf-8")
        return Copy(
            folder=str(folder),
            release=installed.get(_normal(package.name), ""),
            program=[str(program)],
            path_first=str(programs),
            needs=[str(program), *self._interpreters(home, programs), *(str(path / "METADATA") for path in found)],
        )

    async def runtime(self, copy: Copy) -> str:
        python = find_command(self._host, "python", copy.path_first)
        with contextlib.suppress(InstallerError):
            version = await self._run([str(python), "-V"], Path(copy.folder)) if python else ""
            # A virtual environment's packages are those of one minor version.
            return ".".join(version.strip().split(".")[:2])
        return ""

    def _interpreters(self, home: Path, programs: Path) -> list[str]:
        """On Windows an environment's python.exe is no link, and is still there when its Python has gone."""
        python = find_command(self._host, "python", str(programs))
        base = re.search(r"(?m)^home = (.+)", (home / "pyvenv.cfg").read_text("utf-8", "replace"))
        real = base and self._host.is_windows and find_command(self._host, "python", base[1].strip())
        return [str(path) for path in (python, real) if path and os.path.getsize(path)]

    async def _uv(self, folder: Path, *words: str) -> str:
        return await self._run([*self._beside_launcher("uv"), *words], folder, env={"NO_COLOR": "1"})


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
