"""`mcptray-bridge`: a remote server, for a client that can only start commands."""

import asyncio
import contextlib
import logging
import signal
import sys
from dataclasses import replace
from pathlib import Path

from mcptray.clients.variables import BRIDGE, Variable
from mcptray.clients.wrapping.bridge import USAGE, BridgeInvocation
from mcptray.common.errors import McptrayError, UsageError
from mcptray.system.host import Host

_SIGN_OUT = "--sign-out"


def main() -> int:
    arguments = sys.argv[1:]
    if arguments in (["-h"], ["--help"]):
        print(f"{USAGE} [{_SIGN_OUT}]\n\nServes a remote MCP server on standard input and output.")
        return 0
    try:
        invocation = BridgeInvocation.parse([argument for argument in arguments if argument != _SIGN_OUT])
    except ValueError as error:
        print(error, file=sys.stderr)
        return 2
    # The SDK logs whole tracebacks for failures that we explain in a sentence, and they can hold tokens.
    logging.disable()
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with contextlib.suppress(KeyboardInterrupt):
            asyncio.run(_run(invocation, sign_out=_SIGN_OUT in arguments))
    except McptrayError as error:
        print(f"ERROR {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    return 0


async def _run(invocation: BridgeInvocation, *, sign_out: bool) -> None:
    from mcp.client.oauth import OAuthError

    from mcptray.bridge.stdio import serve
    from mcptray.remote.server import Remote

    host = Host.current()
    if invocation.data_dir:
        host = replace(host, data_dir=Path(invocation.data_dir))
    headers = tuple((name, _expanded(host, value)) for name, value in invocation.headers)
    invocation = replace(invocation, url=_expanded(host, invocation.url), headers=headers)
    remote = Remote(host, invocation.remote_entry(host, invocation.name or "the server"))
    if not sign_out:
        await serve(remote)
    elif remote.auth:
        try:
            await remote.auth.delete_tokens()
        except OAuthError as error:
            raise remote.explain(error) from error


def _expanded(host: Host, value: str) -> str:
    """Claude Desktop expands no variables, so `${NAME}`, `${env:NAME}` and `${NAME:-default}` are ours to fill."""

    def required(variable: Variable) -> str:
        if not (found := variable.value_in(host.env, ignore_case=host.is_windows)):
            raise McptrayError(
                f"The address or a header needs the variable {variable.name}, which is not set.",
                "Add it to the entry's env.",
            )
        return found

    return BRIDGE.expand(value, required)
