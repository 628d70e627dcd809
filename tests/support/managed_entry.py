"""A client's entry for `stateful_server.py`."""

from mcptray.system.programs import own_program
from tests.support.managing import STATEFUL


def add_entry(sandbox, *, managed=True):
    """In Cursor's file, as `notes`. Returns that file."""
    ours = (own_program("mcptray-relay"), "--data", sandbox.data_dir, "--client", "cursor", "--manage", "notes", "--")
    command, *args = map(str, (*(ours if managed else ()), *STATEFUL))
    return sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": {"command": command, "args": args}}})
