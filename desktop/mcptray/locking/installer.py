"""What npm and uv have in common for us: they run with the entry's variables, and so with the user's own settings."""

import asyncio
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from mcptray.clients.launch.launch import Launch
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.common.managed.locks import Copy
from mcptray.common.masking.redaction import redact
from mcptray.locking.requests import Request
from mcptray.probe.stderr import StderrRecord
from mcptray.system.commands import find_command, is_batch_file, without_batch_file
from mcptray.system.host import Host
from mcptray.system.processes import spawn

ASKING_SECONDS = 120
INSTALLING_SECONDS = 1800
_LINES_SHOWN = 8
# npm's pointers to its log and its manual, which say nothing of the cause.
_CHATTER = r"npm (?:warn|notice|http)|npm (?:error|ERR!)\s*$|.*A complete log of this run"


class InstallerError(McptrayError):
    """npm or uv failed. `remedy` has its last words, without secrets."""


@dataclass(frozen=True)
class Release:
    version: str
    # 0 if the registry does not say.
    time: float = 0


class Installer:
    """`launch` has the entry's keys filled in. Every method may raise InstallerError."""

    def __init__(
        self, host: Host, request: Request, launch: Launch, secrets: Sequence[str], on_line: Callable[[str], None]
    ) -> None:
        self._host, self._request, self._launch = host, request, launch
        self._secrets, self._on_line = secrets, on_line

    async def installed_elsewhere(self, folder: Path) -> str:
        """Where the user has installed a program of this name, which the launcher prefers to a package."""
        raise NotImplementedError

    async def find(self, folder: Path, wanted: str) -> Release:
        """Asks the registry for the newest release in a range. `folder` is an empty one to work in."""
        raise NotImplementedError

    async def install(self, folder: Path, version: str = "", before: float = 0, like: Copy | None = None) -> Copy:
        """By default as the entry says. `before` leaves out later releases, and `like` has the versions to take."""
        raise NotImplementedError

    async def runtime(self, copy: Copy) -> str:
        """What would run the copy now, such as "Node 24" or "Python 3.12". Empty if nothing would."""
        raise NotImplementedError

    def exactly(self, version: str) -> str:
        """The range that allows only that version."""
        return version

    async def launchers_folder(self, folder: Path) -> Path | None:
        """Where the launcher keeps its own install, laid out as a copy is. None if it has no lasting one."""
        return None

    def _beside_launcher(self, name: str) -> list[str]:
        """The words that start npm or uv: the one that belongs to the entry's npx or uvx."""
        host, path, written = self._host, self._launch.env.get("PATH", os.defpath), self._request.launcher
        launcher = find_command(host, str(self._launch.cwd / written) if os.path.dirname(written) else written, path)
        folders = [str(launcher.parent), str(launcher.resolve().parent), path] if launcher else []
        if not (program := find_command(host, name, host.path_separator.join(folders))):
            raise InstallerError(tr("{program} was not found.", program=name if launcher else written))
        # cmd would act on the ^, < and > of a range.
        return list((is_batch_file(program) and without_batch_file(host, program)) or [str(program)])

    async def _run(
        self, argv: Sequence[str], folder: Path, seconds: float = ASKING_SECONDS, env: Mapping[str, str] | None = None
    ) -> str:
        """Returns its output. Cancelled or killed, we leave no installer running."""
        secrets, program = self._secrets, self._request.kind
        said = StderrRecord(lambda lines: self._on_line(redact(lines, secrets).strip().rpartition("\n")[2]))

        async def listen(stream: asyncio.StreamReader) -> None:
            while chunk := await stream.read(65536):
                said.add(chunk)

        try:
            async with (
                asyncio.timeout(seconds),
                await spawn(argv, {**self._launch.env, **(env or {})}, folder) as child,
            ):
                child.stdin.close()
                output, _ = await asyncio.gather(child.stdout.read(), listen(child.stderr))
                ending = await child.wait()
        except TimeoutError:
            title = tr("{program} did not finish within {seconds} seconds.", program=program, seconds=seconds)
            raise InstallerError(title, tr("Check the network, and try again.")) from None
        except (OSError, ValueError) as error:
            raise InstallerError(tr("The system refused: {reason}", reason=error)) from error
        if ending.code:
            lines = redact(said.text, secrets).splitlines()
            kept = [line[:300] for line in lines if line.strip() and not re.match(_CHATTER, line)]
            raise InstallerError(
                tr("{program} failed.", program=program), "\n".join(kept[-_LINES_SHOWN:]) or str(ending)
            )
        return output.decode(errors="replace")


def moment(seconds: float) -> str:
    """As `--before` and `--exclude-newer` take it."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
