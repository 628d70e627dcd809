"""A relay's way to the one process of a shared server."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import time

from mcptray.common.endpoint import CONTROL_VERSION, Endpoint
from mcptray.common.managed.files import digest
from mcptray.protocol.messages import Message
from mcptray.relay.client import ClientSide
from mcptray.relay.connections import SharedConnection

_ANSWER_SECONDS = 3.0
_START_SECONDS = 15.0
_RETRY_SECONDS = 0.02
_CMD = (["cmd", "/c"], ["cmd.exe", "/c"])


def join(client: ClientSide, order: Message, variables: dict[str, str], generation: object) -> SharedConnection | None:
    """None if mcptray is not running, or does not answer.

    Sessions share a process only if they have the same command, keys and `variables`, and the same folder where the
    command depends on it.
    """
    command, folder = order["command"], order["folder"]
    words = command[2:] if [os.path.basename(command[0]).lower(), *command[1:2]] in _CMD and command[2:] else command
    is_relative = any(os.path.exists(word) and not os.path.isabs(word) for word in words[1:])
    program = shutil.which(words[0], path=order["env"].get("PATH")) or words[0]
    what_runs = [os.path.abspath(program), words[1:], order["mends"], variables, is_relative and folder]
    server = digest([order["name"], what_runs])
    key = f"shared-{digest([server, generation])}"
    request = {"version": CONTROL_VERSION, "op": "share", "order": order | {"server": server, "key": key}}
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            return SharedConnection(client, Endpoint.of_server(order["data_dir"], key).connect())
        # Each time, because the one that the supervisor has may be on its way out.
        try:
            with Endpoint.of_supervisor(order["data_dir"]).connect() as supervisor:
                supervisor.settimeout(_ANSWER_SECONDS)
                supervisor.sendall(json.dumps(request).encode() + b"\n")
                if not supervisor.recv(100).startswith(b"{}"):
                    return None
        except OSError:
            return None
        time.sleep(_RETRY_SECONDS)
    return None
