"""Entries that name our relay."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PureWindowsPath

from mcptray.model import Entry
from mcptray.protocol.invocation import PROGRAM, Invocation
from mcptray.system.host import Host
from mcptray.system.programs import own_program


def relay_invocation(entry: Entry) -> Invocation | None:
    """What the entry asks of our relay, or None if it starts something else."""
    # A Windows path also splits at forward slashes, so this reads both kinds.
    if PureWindowsPath(entry.command).stem.lower() != PROGRAM:
        return None
    try:
        return Invocation.parse(entry.args)
    except ValueError:
        return None


def bundled_entry(host: Host, client: str, name: str) -> Entry:
    invocation = Invocation(str(host.data_dir), client, name)
    return Entry(name, str(own_program(PROGRAM)), invocation.arguments())


def without_relay(entry: Entry) -> Entry:
    """The entry that the relay stands in front of. Any other entry, a bundled server's too, is returned as it is."""
    invocation = relay_invocation(entry)
    if invocation is None or invocation.is_bundled:
        return entry
    return replace(entry, command=invocation.command[0], args=invocation.command[1:])


def behind_relay(host: Host, client: str, entry: Entry, mends: Sequence[str] = ()) -> Entry:
    """Somebody else's stdio entry with the relay in front, once. Mends that it already has stay."""
    earlier = relay_invocation(entry)
    all_mends = list(dict.fromkeys([*(earlier.mends if earlier else ()), *mends]))
    plain = without_relay(entry)
    invocation = Invocation(str(host.data_dir), client, entry.name, (plain.command, *plain.args), all_mends)
    return replace(entry, command=str(own_program(PROGRAM)), args=invocation.arguments())
