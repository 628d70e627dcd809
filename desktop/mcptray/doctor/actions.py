"""Fixes outside a client's file. None of them is automatic."""

import asyncio
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.common.masking.redaction import redact
from mcptray.doctor import stderr
from mcptray.probe.stderr import StderrRecord
from mcptray.system.host import Host
from mcptray.system.processes import spawn


def clear_cache(folder: Path) -> None:
    # The path came from a server's stderr, so nothing but one package's folder in an npx cache may go.
    real = Path(os.path.realpath(folder))
    if real.parent.name != "_npx" or folder.is_symlink():
        raise McptrayError(tr("{path} is not a folder of npx's cache.", path=folder))
    if real.exists():
        shutil.rmtree(real)


async def install_packages(host: Host, argv: Sequence[str]) -> None:
    said = StderrRecord()

    async def drain(stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(65536):
            said.add(chunk)

    async with await spawn(argv, host.env, host.home) as child:
        child.stdin.close()
        await asyncio.gather(drain(child.stdout), drain(child.stderr))
        ending = await child.wait()
    if ending.code:
        raise McptrayError(
            tr("The packages could not be installed."), redact(stderr.key_line(said.text)) or str(ending)
        )
