"""The installer for Windows. `nsis/installer.nsi` explains its folders."""

import io
import shutil
import sys
import zipfile
from importlib.metadata import distributions
from pathlib import Path

import licences
import runtime
import toolbox
from toolbox import BUILD, HERE, VERSION, remove, write

from mcptray.system.icon_files import windows_icon

_MOST_BYTES = 100_000_000
_TARGET = runtime.Target(
    "windows",
    "win-64",
    "x86_64-pc-windows-msvc",
    ("python*.exe", "*.dll", "DLLs", "Library/bin/*.dll"),
    # The newest Qt that loads under Wine, and so the only one with which this installer can be tried before a release.
    ("pyside6-essentials==6.8.*",),
)
_UNUSED = ("DLLs/*.pdb", "DLLs/_test*", "DLLs/_tkinter*", "Lib/site-packages/*.chm", "Lib/site-packages/pythonwin")


def build() -> Path:
    stage = toolbox.fresh(toolbox.WORK / "windows")
    folder = stage / "runtime"
    runtime.assemble(_TARGET, folder)
    # Beside python.exe they are found first, whatever is on PATH.
    for library in folder.glob("Library/bin/*.dll"):
        library.replace(folder / library.name)
    remove(folder / "Library", *(path for pattern in _UNUSED for path in folder.glob(pattern)))

    distlib = toolbox.tool_from_wheel("distlib==0.4.*")
    for wheel in distributions(path=[str(distlib)]):
        licences.add_wheel(folder / "licences", wheel)
    for program in toolbox.PROGRAMS:
        write(folder / "launchers" / f"{program}.exe", _launcher(distlib / "distlib", program))
    shutil.copyfile(HERE / "nsis" / "setup_steps.py", folder / "setup_steps.py")
    (folder / "licences").rename(stage / "licences")
    write(stage / "mcptray.ico", windows_icon((toolbox.ICONS / "app.png").read_bytes()))

    installer = toolbox.DIST / f"mcptray-{VERSION}-setup.exe"
    values = {"VERSION": VERSION, "BUILD": BUILD, "STAGE": stage, "OUTPUT": installer}
    defines = [f"-D{name}={value}" for name, value in (values | {"KILOBYTES": toolbox.size_of(stage) // 1024}).items()]
    toolbox.run("makensis", "-V2", "-WX", "-INPUTCHARSET", "UTF8", *defines, HERE / "nsis" / "installer.nsi")
    if installer.stat().st_size >= _MOST_BYTES:
        sys.exit(f"{installer} has grown to {_MOST_BYTES // 10**6} MB or more. Find what it carries needlessly.")
    return installer


def _launcher(stubs: Path, program: str) -> bytes:
    """pip's kind: a program that reads the line after itself, and has that Python run the archive after that."""
    is_windowed = program in toolbox.PROJECT["gui-scripts"]
    stub, python = ("w64.exe", "pythonw.exe") if is_windowed else ("t64.exe", "python.exe")
    with zipfile.ZipFile(script := io.BytesIO(), "w") as archive:
        # The archive leaves the path at once, since an upgrade puts another file there.
        archive.writestr("__main__.py", f"import sys\ndel sys.path[0]\n{runtime.launching_script(program)}")
    line = f"#!<launcher_dir>\\..\\runtime\\{BUILD}\\{python} -I\n"
    return (stubs / stub).read_bytes() + line.encode() + script.getvalue()
