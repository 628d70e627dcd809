"""The file of a server's locks. A relay takes a damaged one for empty; here it is named, and kept."""

import contextlib
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from mcptray.clients.wrapping.managed import is_managed
from mcptray.common import stored
from mcptray.common.atomic import make_private_folder
from mcptray.common.managed.files import FORMAT_VERSION
from mcptray.common.managed.locks import Lock
from mcptray.common.managed.options import Options
from mcptray.locking.requests import Site
from mcptray.locking.versions import is_newer
from mcptray.model import Installed
from mcptray.system.host import Host


class _Lock(TypedDict):
    about: dict[str, Any]
    calls: list[dict[str, Any]]
    copies: list[dict[str, Any]]


class _File(TypedDict, total=False):
    locks: list[_Lock]


@dataclass(frozen=True)
class LockedVersion:
    """What some entries of a server run."""

    package: str
    version: str
    # When it was released, or where the registry does not say, installed.
    dated: float
    is_dated_by_release: bool
    # The one to roll back to, or an empty string.
    previous: str
    # Of both copies.
    size: int
    # The registry's answer when it was last asked, or an empty string.
    latest: str
    is_pinned: bool
    is_whole: bool
    clients: tuple[str, ...]
    is_held_back: bool = False

    @classmethod
    def of(cls, lock: Lock, sites: Iterable[Site]) -> "LockedVersion":
        about, (now, *earlier) = lock.about, lock.copies
        return cls(
            about.package,
            now.release,
            now.released_at or now.installed_at,
            bool(now.released_at),
            earlier[0].release if earlier else "",
            sum(copy.size for copy in lock.copies),
            about.latest,
            about.is_pinned,
            now.is_whole(),
            tuple(dict.fromkeys(site.installed.file.client for site in sites)),
            now.is_held_back,
        )

    @property
    def has_update(self) -> bool:
        return bool(self.latest) and is_newer(self.latest, self.version)


class LockStore:
    def __init__(self, host: Host) -> None:
        self._host = host

    def read(self, name: str) -> list[Lock]:
        fields = stored.load(Lock.path(self._host.data_dir, name), FORMAT_VERSION, _File)
        return [lock for lock in (Lock(dict(it)) for it in fields.get("locks", ())) if lock.copies]

    def save(self, name: str, locks: Iterable[Lock]) -> None:
        """The one step that switches a server's sessions to another copy."""
        fields = {"name": name, "locks": [lock.fields() for lock in locks]}
        stored.save(Lock.path(self._host.data_dir, name), FORMAT_VERSION, fields)

    def names(self) -> list[str]:
        from mcptray.common.managed import files

        found = (files.read(path).get("name") for path in files.newest_first(self._host.data_dir / "locks"))
        return sorted(name for name in found if isinstance(name, str))

    @contextlib.asynccontextmanager
    async def holding(self, name: str) -> AsyncIterator[list[Lock]]:
        """Waits until no other command or window is changing that server's locks."""
        from filelock import AsyncFileLock

        make_private_folder(self._host.data_dir / "locks")
        async with AsyncFileLock(Lock.folder(self._host.data_dir, name) + ".lock", mode=0o600, run_in_executor=False):
            yield self.read(name)

    def versions(self, name: str, entries: Sequence[Installed]) -> tuple[LockedVersion, ...]:
        """Of the locks that these entries use. It starts nothing."""
        data_dir = self._host.data_dir
        if not (locks := Lock.read(data_dir, name)) or not Options.read(data_dir, name).lock:
            return ()
        sites = [Site.of(self._host, installed) for installed in entries if is_managed(installed.entry)]
        return tuple(LockedVersion.of(lock, users) for lock in locks if (users := users_of(lock, sites)))


def users_of(lock: Lock, sites: Iterable[Site]) -> list[Site]:
    calls = ((site, lock.call_for(site.command, site.launch.env, site.installed.entry.env)) for site in sites)
    return [site for site, call in calls if call and not call.local_install(str(site.launch.cwd))]
