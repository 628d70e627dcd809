"""Windows Python under Wine, with our source on its path. Tests that use it skip where either is absent."""

import contextlib
import functools
import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.launchers import launcher
from tests.support.tools import TOOLS, loopback_only, tool

ROOT = Path(__file__).parents[2]
# Making a prefix takes many seconds, so the tests of one worker share it. What a test writes goes under its own home.
PREFIX = TOOLS / "wine" / os.environ.get("PYTEST_XDIST_WORKER", "gw0")
# Otherwise Wine offers to download .NET and a browser, and adds itself to the desktop's menus.
_LEFT_OUT = "mscoree,mshtml,winemenubuilder.exe"
# Python's `platform` module asks WMI from a thread, which under Wine can abort, or deadlock with the loading of Qt.
_WITHOUT_WMI = "import sys; sys.modules['_wmi'] = None\n"
# Wine 8 loses about one in 10,000 of the wake-ups that threads send to an event loop, so there no loop sleeps long.
_SHORT_SLEEPS = (b"GetQueuedCompletionStatus(self._iocp, ms)", b"GetQueuedCompletionStatus(self._iocp, min(ms, 500))")
_LINKER = "x86_64-w64-mingw32-ld"


def windows_path(path):
    """How a program under Wine names one of our files."""
    return "Z:" + str(Path(path).absolute()).replace("/", "\\")


def windows_python():
    return windows_path(tool("windows/python.exe", "Windows Python"))


def run_python(home, *args, env=None, stdin=b"", timeout=170):
    """Runs `python.exe ARGS` to its end, with `home` as the user's folder. Output comes back as text.

    Wine keeps its own PATH: put folders in `WINEPATH` to add them at the front.
    """
    python = windows_python()
    ours = {
        "PYTHONPATH": windows_path(ROOT),
        "PYTHONUTF8": "1",
        "PYTHONPYCACHEPREFIX": windows_path(TOOLS / "wine" / "pycache"),
        "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
        "MCPTRAY_HOME": windows_path(Path(home, "mcptray data")),
    }
    done = _wine(home, python, *args, env=ours | (env or {}), stdin=stdin, timeout=timeout)
    done.stdout, done.stderr = (
        data.decode(errors="replace").replace("\r\n", "\n") for data in (done.stdout, done.stderr)
    )
    return done


def run_tests(home, *paths, needs_sdk=False, timeout=880):
    """Runs some of our own tests there. `paths` are relative to `tests`."""
    if needs_sdk and "DLL load failed" in run_python(home, "-c", "import pydantic_core").stderr:
        pytest.skip(f"the SDK needs bcryptprimitives.dll, which this Wine lacks and {_LINKER} would make")
    options = ("-q", "-p", "no:cacheprovider", "--tb=short", "-o", "faulthandler_timeout=140")
    places = ("--basetemp", windows_path(home / "temp"), *(windows_path(ROOT / "tests" / path) for path in paths))
    done = run_python(home, "-m", "pytest", *options, "--durations=3", *places, timeout=timeout)
    print(done.stdout[-1000:])
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr


def _wine(home, *args, env, stdin, timeout):
    _prepare_prefix()
    command = [*loopback_only(), _program(), *map(str, args)]
    with _session():
        return subprocess.run(
            command, env=_environment(home) | env, cwd=home, input=stdin, capture_output=True, timeout=timeout
        )


@contextlib.contextmanager
def _session():
    """Wine starts afresh for each run: a program that joins while it is starting or ending can hang."""
    with FileLock(PREFIX.with_suffix(".lock")):
        try:
            yield
        finally:
            for option in ("--kill", "--wait"):  # Both reach only the processes of this prefix.
                subprocess.run([Path(_program()).with_name("wineserver"), option], env=_environment(PREFIX))


def _program():
    return shutil.which("wine", path=f"{os.defpath}:/usr/local/bin") or pytest.skip("Wine is not installed")


def _environment(home):
    return {
        "HOME": str(home),
        "PATH": "/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "WINEPREFIX": str(PREFIX),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": f"{_LEFT_OUT}=",
    }


@functools.cache
def _prepare_prefix():
    program, ready = _program(), PREFIX / "ready"
    with FileLock(TOOLS / "wine.lock"):
        _install_ourselves()
    if not ready.exists():
        PREFIX.mkdir(parents=True, exist_ok=True)
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        for step in (["wineboot", "-i"], ["winecfg", "-v", "win10"]):
            with _session():
                subprocess.run([*loopback_only(), program, *step], env=_environment(PREFIX), check=True, **quiet)
        ready.touch()
    _supply_random_numbers()


def _supply_random_numbers():
    """Rust code, such as the SDK's pydantic, needs a library that Wine 8 lacks. Its one function has an older twin."""
    library = PREFIX / "drive_c" / "windows" / "system32" / "bcryptprimitives.dll"
    if not library.exists() and (linker := shutil.which(_LINKER)):
        exports = PREFIX / "bcryptprimitives.def"
        exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
        subprocess.run([linker, "--shared", "--entry=0", "-o", library, exports], check=True)


def _install_ourselves():
    """What an editable install leaves: our source on the path, and for each program pip's own kind of launcher."""
    root = tool("windows", "Windows Python")
    sources = "".join(f"{windows_path(ROOT / folder)}\n" for folder in ("desktop", "servers", "resources"))
    files = {root / "Lib" / "site-packages" / "mcptray.pth": (sources + _WITHOUT_WMI).encode()}
    loop = root / "Lib" / "asyncio" / "windows_events.py"
    files[loop] = loop.read_bytes().replace(*_SHORT_SLEEPS)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    for table, stub, python in (("scripts", "t64.exe", "python.exe"), ("gui-scripts", "w64.exe", "pythonw.exe")):
        for name, target in project[table].items():
            module, function = target.split(":")
            source = f"import sys\nfrom {module} import {function}\nsys.exit({function}())"
            files[root / "Scripts" / f"{name}.exe"] = launcher(root, windows_path(root / python), source, stub)
    for path, content in files.items():
        if not path.exists() or path.read_bytes() != content:
            path.write_bytes(content)
