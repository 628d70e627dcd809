"""How this copy of mcptray was installed, and so where its programs are and how it is removed."""

import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mcptray.common.i18n import tr

Kind = Literal["windows", "deb", "macos", "uv", "pipx", "clone", "pip"]

# An installer's Python has an empty file of this name, with the kind after it.
MARKER = "installed-by-"


@dataclass(frozen=True)
class Installation:
    kind: Kind
    # All of it: the installer's folder, the app bundle, the clone or the environment.
    folder: Path

    @classmethod
    def current(cls) -> "Installation":
        return cls.around(Path(sys.prefix))

    @classmethod
    def around(cls, prefix: Path) -> "Installation":
        """The one whose Python has this `sys.prefix`."""
        prefix = Path(os.path.abspath(prefix))
        if (prefix / f"{MARKER}windows").exists():
            return cls("windows", prefix.parents[1])
        if (prefix / f"{MARKER}deb").exists():
            return cls("deb", prefix.parents[1])
        if (prefix / f"{MARKER}macos").exists():
            return cls("macos", prefix.parents[2])
        if (prefix / "uv-receipt.toml").exists():
            return cls("uv", prefix)
        if (prefix / "pipx_metadata.json").exists():
            return cls("pipx", prefix)
        if (prefix.parent / "desktop" / "mcptray").is_dir():
            return cls("clone", prefix.parent)
        return cls("pip", prefix)

    @property
    def is_from_installer(self) -> bool:
        return self.kind in ("windows", "deb", "macos")

    @property
    def programs(self) -> Path | None:
        """An installer's folder of launchers, which no upgrade moves. The other kinds keep theirs beside Python."""
        if not self.is_from_installer:
            return None
        return self.folder / "Contents" / "MacOS" if self.kind == "macos" else self.folder / "bin"

    @property
    def is_passing(self) -> bool:
        """Whether macOS runs it from a disk that can be ejected, or from a made-up path that ends with this run."""
        parts = self.folder.parts
        return self.kind == "macos" and (parts[1:2] == ("Volumes",) or "AppTranslocation" in parts)

    @property
    def uninstaller(self) -> tuple[str, ...]:
        """A command that removes the program unasked, to start just before exiting. Empty if there is none."""
        return (str(self.folder / "uninstall.exe"), "/S") if self.kind == "windows" else ()

    @property
    def how_to_remove(self) -> str:
        """What the user does to remove the program itself."""
        if self.kind == "windows":
            return tr("Uninstall mcptray in Windows' Settings, under Apps.")
        if self.kind == "macos":
            return tr("Move {path} to the Trash.", path=self.folder)
        if self.kind == "clone":
            return tr("Delete the folder {path}.", path=self.folder)
        join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
        command = {
            "deb": "sudo apt remove mcptray",
            "uv": "uv tool uninstall mcptray",
            "pipx": "pipx uninstall mcptray",
            "pip": join([sys.executable, "-m", "pip", "uninstall", "mcptray"]),
        }[self.kind]
        return tr("Run this in a terminal: {command}", command=command)
