"""From a script's description to the program, arguments and environment that run it on this computer."""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from mcptray.common.bundled.settings import read_env_file
from mcptray.common.errors import McptrayError
from mcptray.common.fields import FieldError
from mcptray.common.i18n import tr
from mcptray.common.redaction import secret_values
from mcptray_servers.scripts.manifest import Script

_VARIABLE = re.compile(r"\$(\$)?\{(\w+)(?::-([^}]*))?\}")


class UnlaunchableError(McptrayError):
    """Something that only the user can put right."""


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    env: dict[str, str]
    folder: Path
    secrets: list[str]


def launch_for(script: Script, folder: Path) -> Launch:
    """`folder` holds the manifest, and perhaps a `.env` file with each person's own values for its variables."""
    try:
        private = read_env_file(folder / ".env") if (folder / ".env").is_file() else {}
    except FieldError as error:
        raise UnlaunchableError(str(error)) from None
    variables = {"HOME": os.path.expanduser("~"), **os.environ, **private}
    variables |= {"PYTHON": private.get("PYTHON", sys.executable), "MANIFEST_DIR": str(folder)}
    own_env = {name: _expand(value, variables) for name, value in script.env.items()}
    # Otherwise Python on Windows would fail to print what the legacy code page lacks.
    env = {"PYTHONIOENCODING": "utf-8", **os.environ, **own_env}
    program, *arguments = (_expand(word, variables) for word in script.command)
    program = _find(program, folder, env)
    _check_startable(program)
    return Launch([program, *arguments], env, folder, secret_values(variables, own_env))


def _expand(text: str, variables: Mapping[str, str]) -> str:
    def value_of(match: re.Match[str]) -> str:
        escaped, name, default = match.groups()
        if escaped:
            return match[0][1:]
        if default is not None:
            return variables.get(name) or default
        if name not in variables:
            raise UnlaunchableError(
                tr("The variable {name} is not set. Put it in a .env file beside the manifest.", name=name)
            )
        return variables[name]

    return _VARIABLE.sub(value_of, os.path.expanduser(text) if text.startswith(("~/", "~\\")) else text)


def _find(program: str, folder: Path, env: Mapping[str, str]) -> str:
    if not os.path.dirname(program) and (found := shutil.which(program, path=env.get("PATH"))):
        return os.path.abspath(found)
    beside = os.path.join(folder, program)
    if os.path.isfile(beside):
        return beside
    raise UnlaunchableError(
        tr("The program {program} was not found. Install it, or give its full path in the manifest.", program=program)
    )


def _check_startable(program: str) -> None:
    """For these two the system would only say "Permission denied" and "No such file"."""
    if not os.access(program, os.X_OK):
        raise UnlaunchableError(
            tr(
                "{program} is not executable. Run chmod +x on it, or name its interpreter in the manifest, "
                'as in command = ["python3", "tool.py"].',
                program=program,
            )
        )
    with contextlib.suppress(OSError), open(program, "rb") as file:
        if sys.platform != "win32" and re.match(rb"\xef\xbb\xbf#!|#![^\n]*\r\n", file.read(256)):
            raise UnlaunchableError(
                tr("{program} was saved for Windows. Save it with LF line ends and no BOM.", program=program)
            )
