"""Puts our relay, or a shell that only changes folder, in front of an entry's command, and takes it off."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mcptray.clients.table import client_by_id
from mcptray.model import Entry, Installed
from mcptray.protocol.invocation import PROGRAM, Invocation
from mcptray.system.host import Host
from mcptray.system.programs import own_arguments, own_program

# The folder and the command are arguments of the script, so the shell never reads them as code.
_POSIX_CD = ("/bin/sh", "-c", 'cd "$0" && exec "$@"')
_WINDOWS_CD = ("cmd", "/c", "cd", "/d")


def relay_invocation(entry: Entry) -> Invocation | None:
    """What the entry asks of our relay, or None if it starts something else."""
    return own_arguments(entry.argv, PROGRAM, Invocation.parse)


def bundled_entry(host: Host, client: str, name: str) -> Entry:
    return Entry(name, str(own_program(PROGRAM)), Invocation(str(host.data_dir), client, name).arguments())


def without_relay(entry: Entry) -> Entry:
    """The entry that the relay stands in front of. Any other entry, a bundled server's too, is returned as it is."""
    invocation = relay_invocation(entry)
    return entry.with_argv(invocation.command) if invocation and not invocation.is_bundled else entry


def behind_relay(host: Host, client: str, entry: Entry, mends: Sequence[str] = ()) -> Entry:
    """Somebody else's stdio entry with the relay in front, once. Its mends stay, and a managed one stays so."""
    earlier = relay_invocation(entry)
    all_mends = list(dict.fromkeys([*(earlier.mends if earlier else ()), *mends]))
    invocation = Invocation(str(host.data_dir), client, entry.name, without_relay(entry).argv, all_mends)
    if earlier and earlier.is_managed:
        invocation = earlier.replace(mends=all_mends)
    return entry.with_argv((str(own_program(PROGRAM)), *invocation.arguments()))


def behind_same_relay(outer: Entry, inner: Entry) -> Entry:
    """`inner` behind the relay that stands in front of `outer`, with all its options, if one does."""
    if not (invocation := relay_invocation(outer)) or invocation.is_bundled:
        return inner
    invocation.command = inner.argv
    return inner.with_argv((outer.command, *invocation.arguments()))


def relayed_for(entry: Entry, client: str) -> Entry:
    """For a copy. Recording was asked for in one client, but any other use of the relay holds everywhere."""
    invocation = relay_invocation(entry)
    if invocation is None or not (invocation.is_bundled or invocation.is_managed or invocation.mends):
        return without_relay(entry)
    invocation.client = client
    return replace(entry, args=invocation.arguments())


def spelt_out(host: Host, installed: Installed) -> Entry:
    """Some clients take a whole command line for a command. Behind the relay, nobody would split it any more."""
    entry, behaviour = installed.entry, client_by_id(installed.file.client).behaviour
    if relay_invocation(entry):
        return entry
    if behaviour.splits_command and not entry.args and (words := entry.command.split()):
        return entry.with_argv(words)
    return entry


@dataclass(frozen=True)
class Wrapping:
    """All that stands in front of a server's own command. `around` puts a changed entry back behind it."""

    outer: Entry
    folder: str = ""
    on_windows: bool = False

    @classmethod
    def of(cls, entry: Entry) -> tuple["Wrapping", Entry]:
        inner = without_relay(entry)
        words = inner.argv
        if words[:3] == _POSIX_CD and len(words) > 4:
            return cls(entry, words[3]), inner.with_argv(words[4:])
        if words[:4] == _WINDOWS_CD and len(words) > 6 and words[5] == "&&":
            return cls(entry, words[4], on_windows=True), inner.with_argv(words[6:])
        return cls(entry), inner

    def around(self, inner: Entry) -> Entry:
        shell = (*_WINDOWS_CD, self.folder, "&&") if self.on_windows else (*_POSIX_CD, self.folder)
        return behind_same_relay(self.outer, inner.with_argv((*shell, *inner.argv)) if self.folder else inner)
