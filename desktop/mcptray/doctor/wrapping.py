"""What may stand in front of a server's own command: our relay, and a shell that only changes folder."""

from dataclasses import dataclass, replace

from mcptray.clients.relayed import relay_invocation, without_relay
from mcptray.doctor.values import with_command_line
from mcptray.model import Entry
from mcptray.protocol.invocation import Invocation

# The folder and the command are arguments of the script, so the shell never reads them as code.
_POSIX_CD = ("/bin/sh", "-c", 'cd "$0" && exec "$@"')
_WINDOWS_CD = ("cmd", "/c", "cd", "/d")


@dataclass(frozen=True)
class Wrapping:
    """Rules work on the entry inside. `around` puts their fix back behind the same front."""

    # The relay's path, and the options that come before the command.
    relay: str = ""
    invocation: Invocation | None = None
    folder: str = ""
    on_windows: bool = False

    @classmethod
    def of(cls, entry: Entry) -> tuple["Wrapping", Entry]:
        invocation = relay_invocation(entry)
        wrapping = cls(entry.command, invocation) if invocation and not invocation.is_bundled else cls()
        inner = without_relay(entry)
        words = (inner.command, *inner.args)
        if words[:3] == _POSIX_CD and len(words) > 4:
            return replace(wrapping, folder=words[3]), with_command_line(inner, *words[4:])
        if words[:4] == _WINDOWS_CD and len(words) > 6 and words[5] == "&&":
            return replace(wrapping, folder=words[4], on_windows=True), with_command_line(inner, *words[6:])
        return wrapping, inner

    def around(self, inner: Entry) -> Entry:
        words = (inner.command, *inner.args)
        if self.folder:
            words = (*_WINDOWS_CD, self.folder, "&&", *words) if self.on_windows else (*_POSIX_CD, self.folder, *words)
        if old := self.invocation:
            words = (self.relay, *Invocation(old.data_dir, old.client, old.name, words, old.mends).arguments())
        return with_command_line(inner, *words)
