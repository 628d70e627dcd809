"""Settings with which each kind of bundled server starts."""

import contextlib
import importlib
import socket

from mcptray.common.bundled.kinds import kinds


@contextlib.contextmanager
def holding_a_port():
    """A loopback port that refuses connections, and that nobody else can take meanwhile."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def example_settings(kind, folder, held_port):
    fixed = {
        "system": {},
        "files": {"root": str(folder), "write": True},
        "mysql": {"host": "127.0.0.1", "port": held_port, "user": "reader"},
    }
    return fixed[kind] if kind in fixed else importlib.import_module(kinds()[kind].module).write_example(folder)
