"""Finds a script's program, arguments and environment, runs it within its time limit, and leaves nothing running."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Literal

from mcp.server.mcpserver.exceptions import ToolError

from mcptray.common.bundled.settings import read_env_file
from mcptray.common.children import start_in_tree
from mcptray.common.errors import McptrayError
from mcptray.common.fields import FieldError
from mcptray.common.i18n import tr
from mcptray.common.masking.redaction import secret_values
from mcptray_servers.calls import current_call
from mcptray_servers.scripts.manifest import Script

_VARIABLE = re.compile(r"\$(\$)?\{(\w+)(?::-([^}]*))?\}")
KEPT_OUTPUT = 5_000_000
KEPT_ERRORS = 8000
# Output past what we keep is dropped, so that the script can finish its work. Past this it is taken to be endless.
ENDLESS_OUTPUT = 64_000_000
_SECONDS_TO_DRAIN = 2.0


class UnlaunchableError(McptrayError):
    """Something that only the user can put right."""


@dataclass(frozen=True)
class ScriptCommand:
    argv: list[str]
    env: dict[str, str]
    folder: Path
    secrets: list[str]


def launch_for(script: Script, folder: Path) -> ScriptCommand:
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
    return ScriptCommand([program, *arguments], env, folder, secret_values(variables, own_env))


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
    """For a missing execute bit or a CRLF shebang, the system says only "Permission denied" and "No such file"."""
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


@dataclass
class ScriptResult:
    status: int = 0
    # The start of stdout and the end of stderr.
    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytearray = field(default_factory=bytearray)
    stopped_for: Literal["time", "output"] | None = None


def run(launch: ScriptCommand, given: bytes, seconds: float) -> ScriptResult:
    pipe, outcome = subprocess.PIPE, ScriptResult()
    try:
        process, tree = start_in_tree(launch.argv, launch.env, cwd=launch.folder, stdin=pipe, stdout=pipe, stderr=pipe)
    except (OSError, ValueError) as error:
        raise ToolError(
            f"{launch.argv[0]!r} cannot be started ({getattr(error, 'strerror', error)}). "
            'Ask the user to name its interpreter in the manifest, as in command = ["python3", "tool.py"].'
        ) from None

    def stop(reason: Literal["time", "output"]) -> None:
        outcome.stopped_for = reason
        tree.end()

    def feed(stdin: IO[bytes]) -> None:
        with contextlib.suppress(OSError), stdin:  # A script need not read its input.
            stdin.write(given)

    def keep_start(stdout: IO[bytes]) -> None:
        total = 0
        for chunk in _chunks(stdout):
            outcome.stdout += chunk[: KEPT_OUTPUT - len(outcome.stdout)]
            total += len(chunk)
            if total > ENDLESS_OUTPUT and not outcome.stopped_for:
                stop("output")

    def keep_end(stderr: IO[bytes]) -> None:
        for chunk in _chunks(stderr):
            outcome.stderr = (outcome.stderr + chunk)[-KEPT_ERRORS:]

    jobs = ((feed, process.stdin), (keep_start, process.stdout), (keep_end, process.stderr))
    threads = [threading.Thread(target=job, args=(stream,), daemon=True) for job, stream in jobs]
    timer = threading.Timer(seconds, stop, ("time",))
    try:
        with current_call().stoppable(tree.end):
            for thread in (*threads, timer):
                thread.start()
            outcome.status = process.wait()
    finally:
        timer.cancel()
        tree.end()
        process.wait()
    for thread in threads:
        thread.join(_SECONDS_TO_DRAIN)
    return outcome


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    with stream:
        while chunk := os.read(stream.fileno(), 65536):
            yield chunk
