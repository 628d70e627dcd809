"""Reads the stored secrets that entries use, so that they can be compared, replaced or left out of an export."""

import contextlib
import threading
from collections.abc import Iterable

from mcptray.clients.meaning import key_names
from mcptray.clients.wrapping.bridge import bridge_invocation
from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.common.errors import McptrayError
from mcptray.common.managed.files import stamp
from mcptray.common.secrets import SecretStore
from mcptray.model import Installed
from mcptray.system.host import Host

_PATIENCE_SECONDS = 1.0


class StoredKeys:
    def __init__(self, host: Host) -> None:
        self._data_dir = host.data_dir
        self._known: dict[str, str] = {}
        self._asked: object = None

    def read(self, entries: Iterable[Installed]) -> dict[str, str]:
        """By their names in the store, without those that are missing. Raises if the keychain is locked."""
        keys: dict[str, str] = {}
        for entry in (it.entry for it in entries):
            front = relay_invocation(entry) or bridge_invocation(entry)
            store = SecretStore((front and front.data_dir) or self._data_dir)
            keys |= {name: key for name in key_names(entry) if (key := store.get(name))}
        return keys

    def at_hand(self, entries: list[Installed]) -> dict[str, str]:
        """Those that the keychain gives at once. It is asked again only when a secret has changed."""
        names = sorted(name for it in entries for name in key_names(it.entry))
        asked = (names, stamp(SecretStore(self._data_dir).path))

        def read() -> None:
            with contextlib.suppress(McptrayError):
                known.update(self.read(entries))

        if names and asked != self._asked:
            known: dict[str, str] = {}
            self._asked, self._known = asked, known
            # A locked keychain waits for its password, and the list of servers must not.
            reader = threading.Thread(target=read, daemon=True)
            reader.start()
            reader.join(_PATIENCE_SECONDS)
        return dict(self._known)
