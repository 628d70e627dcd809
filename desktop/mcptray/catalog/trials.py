"""Runs a bundled server's own module with settings that are not saved yet. The app never imports a server."""

import json
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcptray.common.bundled.kinds import Kind
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.model import Entry
from mcptray.system.host import Host

PATIENCE_SECONDS = 90


@dataclass(frozen=True)
class CheckResult:
    """What "Test connection" found. `grant` is the SQL that makes a safer account, where that applies."""

    ok: bool
    message: str
    warnings: tuple[str, ...] = ()
    grant: str = ""


def trial_entry(name: str, kind: Kind, values: Mapping[str, Any]) -> Entry:
    """Serves these values on stdio. Secrets go by their variables, since anyone can read a command line."""
    (command, *args), env = kind.command(), {}
    for field in kind.fields:
        value = values.get(field.key)
        if value is not None and field.type == "secret":
            env[field.variable] = value
        elif value is not None:
            args += [f"--set={field.key}={item}" for item in (value if field.multiple else [value])]
    return Entry(name, command, tuple(args), env)


async def test_settings(host: Host, kind: Kind, values: Mapping[str, Any]) -> CheckResult:
    import asyncio

    from mcptray.system.processes import spawn

    async with await spawn(kind.command("--check"), host.env) as child:
        child.stdin.write(json.dumps(values).encode())
        child.stdin.close()
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                stdout, stderr = await asyncio.gather(child.stdout.read(), child.stderr.read())
        except TimeoutError:
            return CheckResult(False, tr("There was no answer within {seconds} seconds.", seconds=PATIENCE_SECONDS))
    try:
        answer = json.loads(stdout)
    except ValueError:
        return CheckResult(False, _last_line(stderr))
    return CheckResult(answer["ok"], answer["message"], tuple(answer.get("warnings", ())), answer.get("grant", ""))


def write_example(host: Host, kind: Kind, folder: Path) -> dict[str, Any]:
    """Has the server write its sample into `folder`, and returns the settings that use it."""
    done = subprocess.run(
        kind.command("--example", str(folder)),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=host.env,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    if done.returncode:
        raise McptrayError(_last_line(done.stderr))
    values: dict[str, Any] = json.loads(done.stdout)
    return values


def _last_line(stderr: bytes) -> str:
    return stderr.decode(errors="replace").strip().rpartition("\n")[2]
