"""The project's facts, and the programs that building needs. Packages come from where micromamba and uv are told."""

import json
import os
import shutil
import subprocess
import sys
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
DIST = ROOT / "dist"
WORK = DIST / "work"

# For the few modules of the app that import nothing.
sys.path.insert(0, str(ROOT / "desktop"))
from mcptray import __version__  # noqa: E402

VERSION = __version__
# Names a runtime's folder, so that no build is ever written over another that is running.
BUILD = f"{VERSION}-{time.strftime('%Y%m%d%H%M%S', time.gmtime())}"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PROGRAMS: dict[str, str] = PROJECT["scripts"] | PROJECT["gui-scripts"]
ICONS = ROOT / "resources" / "mcptray_resources" / "icons"
PYTHON = "3.13"
OLDEST_MACOS = "13.0"

_TOOLS = WORK / f"tools-{PYTHON}"
# The same version as the one that we ship, whose bytecode it writes.
TOOLS_PYTHON = _TOOLS / "bin" / "python"
_MAMBA = WORK / "mamba"


@dataclass(frozen=True)
class CondaPackage:
    name: str
    version: str
    licence: str
    folder: Path


def run(*command: str | Path, env: dict[str, str] | None = None) -> str:
    whole = os.environ | (env or {})
    return subprocess.check_output(command, env=whole, stdin=subprocess.DEVNULL, encoding="utf-8")


def prepare() -> None:
    if not (_TOOLS / "bin" / "uv").exists():
        _micromamba(_TOOLS, f"python={PYTHON}", "uv")


def uv(*arguments: str | Path) -> None:
    env = {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS, "UV_PYTHON": str(TOOLS_PYTHON), "UV_LINK_MODE": "copy"}
    run(_TOOLS / "bin" / "uv", "--quiet", *arguments, env=env)


def tool_from_wheel(requirement: str) -> Path:
    """The folder into which it is unpacked."""
    folder = WORK / "wheels" / requirement.partition("=")[0]
    uv("pip", "install", "--no-compile-bytecode", "--target", folder, requirement)
    return folder


def conda_packages(platform: str, *arguments: str) -> list[CondaPackage]:
    """Unpacked and not installed, since installing writes its own folder into their binaries."""
    answer = _micromamba(fresh(WORK / "unused") / "prefix", "--download-only", "--platform", platform, *arguments)
    packages = []
    for record in json.loads(answer)["actions"]["LINK"]:
        unpacked = f"{record['name']}-{record['version']}-{record['build']}"
        # How deep the cache is depends on micromamba's version.
        indexes = (_MAMBA / "pkgs").glob(f"**/{unpacked}/info/index.json")
        index = next(path for path in indexes if json.loads(path.read_bytes())["subdir"] == record["subdir"])
        packages.append(CondaPackage(record["name"], record["version"], record["license"], index.parents[1]))
    return packages


def _micromamba(prefix: Path, *arguments: str) -> str:
    env = {"CONDA_OVERRIDE_OSX": OLDEST_MACOS} if "--platform" in arguments else {}
    env["CONDA_PKGS_DIRS"] = str(_MAMBA / "pkgs")
    channel = ("--override-channels", "-c", "conda-forge")
    return run("micromamba", "create", "-y", "--json", "-r", _MAMBA, "-p", prefix, *channel, *arguments, env=env)


def fresh(folder: Path) -> Path:
    remove(folder)
    folder.mkdir(parents=True)
    return folder


def remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def write(path: Path, content: str | bytes, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    path.chmod(mode)


def link(path: Path, target: str | Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def size_of(path: Path) -> int:
    return sum(inner.lstat().st_size for inner in (path, *path.rglob("*")) if not inner.is_dir())
