"""A runtime: one folder with a Python, the app and its libraries, for one system.

It is not frozen, because the app starts its own Python, as do users' scripts, and a frozen relay starts slowly.
"""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import licences
import qt_parts
import toolbox
from toolbox import PYTHON, remove, write

# Installers, compilers' parts, Tk, terminal editing, and what the system or a wheel already has.
_UNUSED_PACKAGES = re.compile(
    r"pip|python_abi|ld_impl.*|zstd|_openmp_mutex|libgomp|vcomp14|vc|tk|readline|ncurses|ucrt|libgcc|tzdata|ca-cert.*"
)
_UNUSED_IN_LIBRARY = (
    *("test", "idlelib", "tkinter", "turtledemo", "turtle.py", "ensurepip", "pydoc_data", "curses", "config-*"),
    *(f"lib-dynload/{name}*" for name in ("_test", "_tkinter", "_curses", "readline", "xx")),
    "**/__pycache__",
)
_SITE_CUSTOMIZE = '''"""Keeps out what `pip install --user` has put there for another Python of this version."""

import site
import sys

sys.path[:] = [folder for folder in sys.path if folder != site.USER_SITE]
'''


@dataclass(frozen=True)
class Target:
    # The `Kind` of `mcptray.system.installation`, which looks for it in a file's name.
    kind: str
    conda_platform: str
    wheel_platform: str
    # Patterns of the files to take from conda's packages, beside the standard library.
    binaries: tuple[str, ...]
    requirements: tuple[str, ...] = ()


def assemble(target: Target, runtime: Path) -> None:
    """Leaves the licence texts in `runtime/licences`."""
    library = runtime / ("Lib" if target.kind == "windows" else f"lib/python{PYTHON}")
    found = toolbox.conda_packages(target.conda_platform, f"python={PYTHON}")
    packages = [package for package in found if not _UNUSED_PACKAGES.fullmatch(package.name)]
    for package in packages:
        for pattern in (str(library.relative_to(runtime)), *target.binaries):
            for source in package.folder.glob(pattern):
                _copy(source, runtime / source.relative_to(package.folder))
    for pattern in _UNUSED_IN_LIBRARY:
        remove(*library.glob(pattern))
    for crypto in runtime.glob("lib/libcrypto*"):
        crypto.write_bytes(with_system_certificates(crypto.read_bytes()))

    site = library / "site-packages"
    platform = ("--python-platform", target.wheel_platform, "--python-version", PYTHON, "--only-binary", ":all:")
    wanted = (str(_our_wheel()), *target.requirements)
    toolbox.uv("pip", "install", "--no-compile-bytecode", *platform, "--target", site, *wanted)
    # Each of these names the machine that built it.
    remove(site / "bin", site / ".lock", *site.glob("*.dist-info/direct_url.json"), *site.glob("*/uv_cache.json"))
    qt_parts.prune(site / "PySide6")
    write(library / "sitecustomize.py", _SITE_CUSTOMIZE)
    write(runtime / f"installed-by-{target.kind}", "")
    licences.gather(runtime / "licences", packages, site)
    # Unchecked, since installing changes files' times and the user may not be able to write here.
    compiling = ("-q", "-f", "--invalidation-mode", "unchecked-hash", "-s", runtime)
    toolbox.run(toolbox.TOOLS_PYTHON, "-W", "ignore", "-m", "compileall", *compiling, library)


def launching_script(program: str) -> str:
    """To run with `python -I`: a server's PYTHONPATH reaches the relay too, and is not meant for it."""
    module, function = toolbox.PROGRAMS[program].split(":")
    return f"import sys\nfrom {module} import {function}\nsys.exit({function}())\n"


def with_system_certificates(library: bytes) -> bytes:
    """OpenSSL with `/etc/ssl` for its folder. As it comes it names a folder of conda's builder, and trusts nobody."""
    placeholder = rb"/[\w/.-]*_placehold[\w]*(/(?:ssl|lib)[\w/.-]*)\0"

    def moved(match: re.Match[bytes]) -> bytes:
        return (b"/etc" + match[1]).ljust(len(match[0]), b"\0")

    changed, count = re.subn(placeholder, moved, library)
    if not count and b"/etc/ssl/cert.pem\0" not in library:
        raise ValueError("OpenSSL's folder of certificates was not found in its library.")
    return changed


def _our_wheel() -> Path:
    folder = toolbox.fresh(toolbox.WORK / "wheel")
    toolbox.uv("build", "--wheel", "--out-dir", folder, toolbox.ROOT)
    return next(folder.glob("*.whl"))


def _copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, destination, symlinks=True, dirs_exist_ok=True, copy_function=shutil.copyfile)
    elif source.is_symlink():
        destination.symlink_to(source.readlink())
    else:
        write(destination, source.read_bytes(), 0o755)
