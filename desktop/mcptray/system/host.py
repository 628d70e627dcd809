"""The computer, as a value that is passed in, so that all three operating systems can be tested on one."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.common.stored import DATA_VARIABLE, usual_data_dir
from mcptray.system.pythons import is_from_store

OperatingSystem = Literal["linux", "macos", "windows"]

_SYSTEMS: dict[str, OperatingSystem] = {"win32": "windows", "darwin": "macos"}


def refuse_store_python() -> None:
    if is_from_store(sys.base_prefix):
        raise McptrayError(
            tr("Microsoft Store's Python would hide mcptray's files from your AI clients."),
            tr(
                "Use mcptray's Windows installer, or install mcptray again with a Python from python.org. "
                "Until then, only `mcptray detach` and `mcptray purge` work."
            ),
        )


@dataclass(frozen=True)
class Host:
    os: OperatingSystem
    home: Path
    env: Mapping[str, str]
    # Everything that we store is under this one folder.
    data_dir: Path

    @classmethod
    def current(cls) -> "Host":
        data_dir = os.environ.get(DATA_VARIABLE) or usual_data_dir()
        return cls(_SYSTEMS.get(sys.platform, "linux"), Path.home(), dict(os.environ), Path(data_dir).absolute())

    @property
    def is_windows(self) -> bool:
        return self.os == "windows"

    @property
    def path_separator(self) -> str:
        """What separates the folders in PATH."""
        return ";" if self.is_windows else ":"

    def getenv(self, name: str, default: str = "") -> str:
        if self.is_windows:
            return next((value for key, value in self.env.items() if key.upper() == name.upper()), default)
        return self.env.get(name, default)

    def folder_from(self, variable: str, default: Path) -> Path:
        """The folder that a variable names, or `default` when it is unset or empty."""
        return Path(self.getenv(variable) or default)

    @property
    def xdg_config_dir(self) -> Path:
        return self.folder_from("XDG_CONFIG_HOME", self.home / ".config")

    @property
    def app_dir(self) -> Path:
        """Where desktop apps keep their settings."""
        if self.is_windows:
            return self.folder_from("APPDATA", self.home / "AppData" / "Roaming")
        if self.os == "macos":
            return self.home / "Library" / "Application Support"
        return self.xdg_config_dir

    @property
    def local_app_dir(self) -> Path:
        """Windows' %LOCALAPPDATA%."""
        return self.folder_from("LOCALAPPDATA", self.home / "AppData" / "Local")
