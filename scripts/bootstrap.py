"""Sets up what `start.py` and `test.py` need, from nothing but Python. Does nothing when all is in place.

It runs on Python 3.9, which is what a Mac comes with, and finds a newer one for the project.
"""

from __future__ import annotations

import contextlib
import glob
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if sys.platform == "win32" else "bin")

sys.path.insert(0, str(ROOT / "desktop"))
from mcptray.system.pythons import OLDEST, is_from_store  # noqa: E402
from mcptray.system.qt_libraries import DEBIAN_PACKAGES  # noqa: E402

APP_PACKAGES = (*DEBIAN_PACKAGES, "fonts-dejavu-core")
TEST_PACKAGES = (
    *("mariadb-server-core", "mariadb-server", "dbus-daemon", "gnome-keyring", "iproute2"),
    *("xvfb", "openbox", "trayer", "xdotool"),
)
WINE_PACKAGES = ("wine", "wine64", "binutils-mingw-w64-x86-64")

# Where installers put a Python, which an old terminal or a new account may not have on its PATH.
_USUAL_FOLDERS = (
    *("/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin", "/Library/Frameworks/Python.framework/Versions/*/bin"),
    *("~/.local/bin", "~/.pyenv/versions/*/bin"),
)
_FETCHED_VERSION = "3.13"
_DESCRIBE = (
    "import importlib.util, json, sys;"
    "print(json.dumps([sys._base_executable, sys.base_prefix, sys.version_info[:2],"
    " bool(importlib.util.find_spec('ensurepip'))]))"
)


class Python(NamedTuple):
    program: str
    prefix: str
    version: list[int]
    has_ensurepip: bool


def program(name: str) -> Path:
    return PROGRAMS / (f"{name}.exe" if sys.platform == "win32" else name)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def missing_packages(packages: Sequence[str]) -> list[str]:
    """Only Debian and Ubuntu are looked after, so elsewhere nothing is missing."""
    if not (shutil.which("apt-get") and shutil.which("dpkg-query")):
        return []
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Provides}\n"]
    lines = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    # A renamed package, such as Ubuntu's libglib2.0-0t64, provides its old name.
    present = {word for line in lines if line.startswith("installed ") for word in line.replace(",", " ").split()}
    return [package for package in packages if package not in present]


def install_packages(packages: Sequence[str]) -> None:
    """Without the right to install them, names them in one line and goes on."""
    if not (missing := missing_packages(packages)):
        return
    install = ["apt-get", "install", "-y", "--no-install-recommends", *missing]
    as_root = [] if os.geteuid() == 0 else ["sudo", *([] if sys.stdin.isatty() else ["-n"])]
    if not as_root or shutil.which("sudo"):
        say(f"Installing system packages: {' '.join(missing)}")
        prefix = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive"]
        subprocess.run([*prefix, "apt-get", "update", "-qq"], stdout=sys.stderr)
        if subprocess.run([*prefix, *install, "-qq"], stdout=subprocess.DEVNULL).returncode == 0:
            return
    say(f"Some system packages are missing. Install them with:\n  sudo apt-get update && sudo {' '.join(install)}")


def suitable(*command: str | Path) -> Python | None:
    """The Python behind that command, if it starts and mcptray runs on it."""
    try:
        answer = subprocess.run([*command, "-c", _DESCRIBE], stdin=subprocess.DEVNULL, capture_output=True).stdout
        python = Python(*json.loads(answer.splitlines()[-1]))
    except (OSError, ValueError, IndexError):
        return None
    return python if tuple(python.version) >= OLDEST and not is_from_store(python.prefix) else None


def installed_pythons() -> Iterator[str]:
    """This one, then the others. The oldest come first, since the newest Python waits months for some wheels."""
    yield sys.executable
    if sys.platform == "win32" and shutil.which("py"):
        listed = subprocess.run(["py", "-0p"], capture_output=True, text=True, errors="replace").stdout
        yield from reversed(re.findall(r"(?im)[a-z]:\\.*\.exe", listed))
    usual = [folder for pattern in _USUAL_FOLDERS for folder in glob.glob(os.path.expanduser(pattern))]
    for name in (*(f"python3.{minor}" for minor in range(OLDEST[1], 30)), "python3", "python"):
        yield from filter(None, (shutil.which(name, path=folder) for folder in [*os.get_exec_path(), *usual]))


def find_python() -> Python:
    """Exits with one sentence if none is installed, and uv is not there to get one."""
    if python := next(filter(None, map(suitable, installed_pythons())), None):
        return python
    if uv := shutil.which("uv"):
        say(f"Getting Python {_FETCHED_VERSION} with uv.")
        options = ("--no-project", "--isolated", "--python-preference", "only-managed", "--python", _FETCHED_VERSION)
        if python := suitable(uv, "run", *options, "python"):
            return python
    if is_from_store(sys.base_prefix):
        problem = "Microsoft Store's Python would hide mcptray's files from your AI clients"
    else:
        problem = f"mcptray needs Python {OLDEST[0]}.{OLDEST[1]} or later, and this is {sys.version.split()[0]}"
    way_out = (
        f"run `uv python install {_FETCHED_VERSION}`" if uv else "install one from https://www.python.org/downloads/"
    )
    sys.exit(f"{problem}: {way_out}, then run this again.")


def prepare_environment(extra: str = "") -> None:
    """Installs the project into `.venv`, again whenever `pyproject.toml` changes or the checkout moves."""
    stamp = VENV / f"installed-{extra or 'app'}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)).hexdigest()
    # None also when the Python that it was made from has been removed.
    present = suitable(program("python"))
    with contextlib.suppress(OSError):
        if present and stamp.read_text() == wanted and program("mcptray").exists():
            return
    python = present or find_python()
    say(f"Setting up {VENV}. This takes a minute, once.")
    if not python.has_ensurepip:
        install_packages([f"python3.{python.version[1]}-venv"])
    target = f".[{extra}]" if extra else "."
    steps: list[list[str | Path]] = [
        [python.program, "-m", "venv", *([] if present else ["--clear"]), VENV],
        [program("python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", target],
    ]
    for step in steps:
        if subprocess.run(step, cwd=ROOT, stdout=sys.stderr).returncode:
            sys.exit("The set-up failed; the cause is above. Mend it and run this again.")
    stamp.write_text(wanted)


def become(*command: str | Path) -> None:
    """Replaces this process where that is possible, so that signals reach the command."""
    if sys.platform == "win32":
        sys.exit(subprocess.run(command).returncode)
    os.execv(command[0], command)
