"""Reads every file that says something about the servers, into an Inventory. Starts nothing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from mcptray.clients.meaning import meaning
from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.common.stored import StoredFileError
from mcptray.service.bundled import BundledService
from mcptray.service.configs import ConfigService
from mcptray.service.moving import MovingService
from mcptray.service.preferences import PreferenceStore
from mcptray.service.profiles import ProfileService
from mcptray.service.servers import Inventory, Listed
from mcptray.service.stored_keys import StoredKeys
from mcptray.service.verdicts import VerdictStore
from mcptray.system.host import Host

if TYPE_CHECKING:
    from mcptray.locking.store import LockedVersion
    from mcptray.model import Installed
    from mcptray.service.hiding import HidingService

T = TypeVar("T")


@dataclass(eq=False)
class Stocktaking:
    _host: Host
    _configs: ConfigService
    _bundled: BundledService
    _preferences: PreferenceStore
    _profiles: ProfileService
    _moving: MovingService
    # Called only if a server is managed, since it is slow to import.
    _hiding: Callable[[], HidingService]

    def inventory(self) -> Inventory:
        host, listings, damage = self._host, self._configs.listings(), self._bundled.damage()
        vanished = self._configs.vanished(listings, on_fault=damage.append)
        bundled = self._bundled.servers()

        def unless_damaged(read: Callable[[], dict[str, T]]) -> dict[str, T]:
            try:
                return read()
            except StoredFileError as error:
                damage.append(str(error))
                return {}

        relays = [(it, relay_invocation(it.entry)) for listing in listings for it in listing.servers]
        ours = {server.name for server in bundled}
        theirs = [it for it, relay in relays if not (relay and relay.is_bundled and relay.name in ours)]
        keys = self._keys.at_hand(theirs)
        verdicts = unless_damaged(lambda: VerdictStore(host).of(it for it, _ in relays))
        listed: dict[str, Listed] = {}
        for name in {relay.name for _, relay in relays if relay and (relay.is_managed or relay.is_bundled)}:
            listed |= unless_damaged(partial(self._listed, name))
        locks: dict[str, tuple[LockedVersion, ...]] = {}
        for name in {it.entry.name for it, relay in relays if relay and relay.is_managed}:
            locks |= unless_damaged(partial(self._locks, name, [it for it in theirs if it.entry.name == name]))
        profiles = unless_damaged(self._profiles.all)
        return Inventory(
            tuple(bundled),
            tuple(self._configs.clients()),
            tuple(listings),
            tuple(vanished),
            tuple(self._preferences.get().projects),
            tuple(damage),
            old_copy=self._moving.offer(listings),
            verdicts=verdicts,
            meanings={(it.file, it.entry.name): meaning(host, it, keys) for it in theirs},
            keys=keys,
            listed=listed,
            locks=locks,
            profiles=profiles,
        )

    def _listed(self, name: str) -> dict[str, Listed]:
        tools = self._hiding().tools(name)
        shown = [tool for tool in tools if not tool.is_hidden]
        return {name: Listed(len(tools), len(tools) - len(shown), sum(it.tokens for it in shown))} if tools else {}

    def _locks(self, name: str, entries: list[Installed]) -> dict[str, tuple[LockedVersion, ...]]:
        from mcptray.locking.store import LockStore

        return {name: LockStore(self._host).versions(name, entries)}

    @cached_property
    def _keys(self) -> StoredKeys:
        return StoredKeys(self._host)
