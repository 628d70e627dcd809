"""Builds installers into `dist`. Each carries its own Python, so that its user needs nothing else.

usage: python3 packaging/build.py [deb] [windows] [macos] [macos-intel]        (default: deb windows)

Needs `micromamba`, and `dpkg-deb` for the first or `makensis` for the second. Linux can build all four, but only a Mac
can seal the app and make its disk image.
"""

import os
import shutil
import subprocess
import sys

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("Building the installers needs Python 3.11 or later.")

import for_debian
import for_macos
import for_windows
import toolbox

# Each target's builder, and the programs that it needs.
TARGETS = {
    "deb": (for_debian.build, ["dpkg-deb"]),
    "windows": (for_windows.build, ["makensis"]),
    "macos": (lambda: for_macos.build("arm64"), []),
    "macos-intel": (lambda: for_macos.build("x86_64"), []),
}


def main(names: list[str]) -> None:
    if not set(names) <= set(TARGETS):
        sys.exit(__doc__)
    if sys.platform == "win32":
        sys.exit("The installers are built on Linux or macOS, the one for Windows too. WSL will do.")
    for program in ("micromamba", *(program for name in names for program in TARGETS[name][1])):
        if not shutil.which(program):
            sys.exit(f"{program} is not on PATH. Install it, then run this again.")
    os.umask(0o022)  # Every user must be able to read what is installed.
    try:
        toolbox.prepare()
        for name in names:
            print(f"Building {name}. This takes a few minutes.", flush=True)
            built = TARGETS[name][0]()
            print(f"{built}: {toolbox.size_of(built) / 1e6:.1f} MB", flush=True)
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.output or ''}{error.cmd[0]} failed; the cause is above. Mend it and run this again.")


if __name__ == "__main__":
    main(sys.argv[1:] or ["deb", "windows"])
