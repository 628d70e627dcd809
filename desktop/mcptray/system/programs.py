"""Where this installation's own programs are."""

import os
import sys
import sysconfig
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from typing import TypeVar

from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr

_Parsed = TypeVar("_Parsed")

# Before Python 3.12, a second thread can read these while the first is still filling them in.
sysconfig.get_config_vars()


def own_program(name: str) -> Path:
    """The absolute path of one of our launchers, such as `mcptray-relay`."""
    file_name = f"{name}.exe" if sys.platform == "win32" else name
    user_scheme = sysconfig.get_preferred_scheme("user")
    # Not resolved: the python of a virtual environment is a link that leads out of it.
    folders = (
        os.path.dirname(sys.executable),
        sysconfig.get_path("scripts"),
        sysconfig.get_path("scripts", user_scheme),
    )
    for folder in folders:
        if (program := Path(folder, file_name)).is_file():
            return program.absolute()
    raise McptrayError(
        tr("The program {name} is missing from this installation.", name=name), tr("Install mcptray again.")
    )


def own_arguments(argv: Sequence[str], name: str, parse: Callable[[Sequence[str]], _Parsed]) -> _Parsed | None:
    """What a command line asks of that launcher. None if it starts something else, or `parse` raises ValueError."""
    try:
        # A Windows path also splits at forward slashes, so this reads both kinds.
        return parse(argv[1:]) if PureWindowsPath(argv[0]).stem.lower() == name else None
    except ValueError:
        return None
