"""The steps of `installer.nsi` that need more than its language has. The runtime that it has unpacked runs them."""

import contextlib
import ntpath
import shutil
import subprocess
import sys
import textwrap
import uuid
from pathlib import Path

import psutil

# Preferences starts the uninstaller just before the app exits.
_EXIT_SECONDS = 3
_COLUMNS = 64


def install(runtime: Path, home: Path) -> int:
    for launcher in (runtime / "launchers").iterdir():
        replace_program(launcher, home / "bin" / launcher.name, home / "retired")
    _set_on_path(home / "bin", True)
    return 0


def uninstall(runtime: Path, home: Path) -> int:
    """Changes nothing of the installation unless every client is rid of it."""
    detach = [str(runtime / "python.exe"), "-I", "-m", "mcptray", "detach", "--yes"]
    done = subprocess.run(detach, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    # The uninstaller reads the legacy code page, and cuts long lines short.
    for line in done.stdout.decode(errors="replace").splitlines():
        print(textwrap.fill(line, _COLUMNS).encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))
    if done.returncode == 0:
        _end_tray_app(home)
        _set_on_path(home / "bin", False)
    return done.returncode


def replace_program(new: Path, place: Path, retired: Path) -> None:
    """Windows lets a running program be moved, though not replaced or deleted."""
    for folder in (place.parent, retired):
        folder.mkdir(exist_ok=True)
    ready = Path(shutil.copyfile(new, retired / uuid.uuid4().hex))
    try:
        ready.replace(place)
    except PermissionError:
        moved = place.rename(retired / uuid.uuid4().hex)
        try:
            ready.rename(place)
        except OSError:
            moved.rename(place)
            raise


def changed_path(path: str, folder: str, is_wanted: bool) -> str:
    """Every other part of it stays as it is written."""
    parts = path.split(";") if path else []
    others = [part for part in parts if _plain(part) != _plain(folder)]
    if not is_wanted:
        return ";".join(others)
    return path if others != parts else ";".join([*parts, folder])


def _plain(folder: str) -> str:
    return ntpath.normcase(ntpath.normpath(ntpath.expandvars(folder.strip('"'))))


def _set_on_path(folder: Path, is_wanted: bool) -> None:
    """Not in NSIS, whose strings would cut a long PATH short."""
    if sys.platform == "win32":
        import winreg

        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
            try:
                path, kind = winreg.QueryValueEx(key, "Path")
            except FileNotFoundError:
                path, kind = "", winreg.REG_EXPAND_SZ
            winreg.SetValueEx(key, "Path", 0, kind, changed_path(path, str(folder), is_wanted))


def _end_tray_app(home: Path) -> None:
    """Only it runs without a console. Relays are left to serve the clients that are open."""
    apps = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError, IndexError):
            program = Path(process.cmdline()[0])
            if program.name.lower() == "pythonw.exe" and home in program.parents:
                apps.append(process)
    for app in psutil.wait_procs(apps, _EXIT_SECONDS)[1]:
        with contextlib.suppress(psutil.Error):
            app.kill()
            app.wait(_EXIT_SECONDS)


if __name__ == "__main__":
    here = Path(sys.prefix)
    sys.exit({"install": install, "uninstall": uninstall}[sys.argv[1]](here, here.parents[1]))
