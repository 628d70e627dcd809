"""Where this installation's own programs are."""

import sys
import sysconfig
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from typing import TypeVar

from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.system.installation import Installation

_Parsed = TypeVar("_Parsed")

# Before Python 3.12, a second thread can read these while the first is still filling them in.
sysconfig.get_config_vars()


def own_program(name: str) -> Path:
    """The absolute path of one of our launchers, such as `mcptray-relay`, to write where it must last."""
    file_name = f"{name}.exe" if sys.platform == "win32" else name
    installation = Installation.current()
    if installation.is_passing:
        raise McptrayError(
            tr("mcptray is running from {path}, which will not always be there.", path=installation.folder),
            tr("Quit it, drag it into Applications in the Finder, and open it from there."),
        )
    for folder in [installation.programs] if installation.programs else _script_folders():
        if (program := Path(folder, file_name)).is_file():
            return program.absolute()
    remedy = tr("Install mcptray again.")
    if sys.platform == "win32" and not installation.is_from_installer:
        # uv and pip fail halfway, at the first file that a relay has open.
        remedy = tr("Close mcptray and your AI clients, and then install mcptray again.")
    raise McptrayError(tr("The program {name} is missing from this installation.", name=name), remedy)


def _script_folders() -> list[Path]:
    user_scripts = sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    # Not resolved: the python of a virtual environment is a link that leads out of it.
    return [Path(sys.executable).parent, Path(sysconfig.get_path("scripts")), Path(user_scripts)]


def own_arguments(argv: Sequence[str], name: str, parse: Callable[[Sequence[str]], _Parsed]) -> _Parsed | None:
    """What a command line asks of that launcher. None if it starts something else, or `parse` raises ValueError."""
    try:
        # A Windows path also splits at forward slashes, so this reads both kinds.
        return parse(argv[1:]) if PureWindowsPath(argv[0]).stem.lower() == name else None
    except ValueError:
        return None
