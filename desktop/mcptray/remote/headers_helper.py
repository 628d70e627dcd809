"""Runs the command that makes a server's headers, as Claude Code and Codex do."""

import asyncio
import json
import subprocess
from collections.abc import AsyncGenerator
from dataclasses import replace

import httpx2

from mcptray.clients.wrapping.bridge import check_remote
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.model import Entry
from mcptray.system.host import Host

_SECONDS = 10


def helper_headers(host: Host, entry: Entry, command: str) -> dict[str, str]:
    """The headers that the shell command prints as a JSON object. Its output is never quoted: it holds secrets."""
    # Helpers that serve several servers tell them apart by these.
    env = {**host.env, **entry.env, "CLAUDE_CODE_MCP_SERVER_NAME": entry.name, "CLAUDE_CODE_MCP_SERVER_URL": entry.url}
    try:
        printed = subprocess.check_output(
            command,
            shell=True,
            env=env,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_SECONDS,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        headers = json.loads(printed)
    except (OSError, ValueError, RecursionError, subprocess.SubprocessError):
        headers = None
    if not isinstance(headers, dict) or not all(isinstance(value, str) for value in headers.values()):
        raise McptrayError(
            tr("The command that makes the headers of {name} gave none.", name=entry.name),
            tr("Run it yourself. It must print a JSON object of headers within {seconds} seconds.", seconds=_SECONDS),
        )
    check_remote(replace(entry, headers=headers))
    return {name: value.strip() for name, value in headers.items()}


class HelperAuth(httpx2.Auth):
    """Runs the helper for the first request, and again when the server refuses: its tokens are short-lived."""

    def __init__(self, host: Host, entry: Entry, command: str) -> None:
        self._run = lambda: helper_headers(host, entry, command)
        self._headers: dict[str, str] | None = None

    async def async_auth_flow(self, request: httpx2.Request) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        if self._headers is not None:
            request.headers.update(self._headers)
            if (yield request).status_code not in (401, 403):
                return
        self._headers = await asyncio.to_thread(self._run)
        request.headers.update(self._headers)
        yield request
