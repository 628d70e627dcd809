"""Where this installation's own programs are."""

import os
import sys
import sysconfig
from pathlib import Path

from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr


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
