"""Locking npx and uvx servers, updating them after a trial, and rolling back.

A copy is installed and tried in a folder of its own. Only then does one atomic write put it in use, so whatever
interrupts any of this leaves the working copy as it was.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from mcptray.clients.wrapping.managed import MissingKeyError, is_managed, key_labels, stored_keys
from mcptray.common.errors import McptrayError, NotFoundError, UsageError
from mcptray.common.i18n import tr
from mcptray.common.managed.locks import About, Copy, Lock
from mcptray.common.managed.options import Options
from mcptray.locking import copies
from mcptray.locking.differences import ToolChange, as_text
from mcptray.locking.installer import InstallerError
from mcptray.locking.requests import NotLockableError, Request, Site
from mcptray.locking.store import LockStore, users_of
from mcptray.locking.trials import TrialError, Workshop
from mcptray.locking.versions import is_newer
from mcptray.model import Entry, Installed
from mcptray.service.configs import ConfigService
from mcptray.service.verdicts import VerdictStore
from mcptray.system.host import Host

OnProgress = Callable[[str], None]
ClientEnvironment = Callable[[Installed], Mapping[str, str]]

_DAY_SECONDS = 24 * 60 * 60
# A lock outlives its last entry for this long, so that undoing a removal or an edit brings it back.
_UNUSED_SECONDS = 7 * _DAY_SECONDS


def _quietly(_: str) -> None:
    pass


@dataclass(frozen=True)
class Outcome:
    """For one lock. What `failed` has changed nothing."""

    name: str
    # A sentence, and after a failure the installer's or the server's last words.
    message: str
    failed: bool = False
    # In use afterwards, or an empty string.
    version: str = ""
    # Of a check.
    latest: str = ""
    is_pinned: bool = False
    has_update: bool = False
    # None unless another version was tried.
    changes: tuple[ToolChange, ...] | None = None

    @property
    def differences(self) -> str:
        return as_text(self.changes or ()) or tr("Its tools are the same.")


class LockService:
    def __init__(self, host: Host, configs: ConfigService, client_environment: ClientEnvironment) -> None:
        self._host, self._configs, self._client_environment = host, configs, client_environment
        self._store = LockStore(host)

    def names(self) -> list[str]:
        """The servers with an enabled entry that is locked."""
        enabled = [it for listing in self._configs.listings() for it in listing.servers if it.entry.enabled]
        names = self._store.names()
        return [name for name in names if self._store.versions(name, [it for it in enabled if it.entry.name == name])]

    def why_unlocked(self, installed: Installed) -> str | None:
        """Of a managed entry with no lock. Empty if it could be locked, and None if it uses neither npx nor uvx."""
        try:
            return "" if Site.of(self._host, installed).request() else None
        except NotLockableError as error:
            return error.title

    async def lock(
        self,
        name: str,
        entries: Sequence[Installed] | None = None,
        on_progress: OnProgress = _quietly,
        *,
        keys: Mapping[str, str] | None = None,
        version: str = "",
        as_released: bool = False,
    ) -> list[Outcome]:
        """Locks managed entries, which need not be written yet: `keys` has the values that are not stored yet.

        One that is locked already is left so, unless `as_released` asks for the dependencies of its release day.
        """
        if not (as_released or Options.read(self._host.data_dir, name).lock):
            return []
        outcomes, groups = [], dict[str, list[tuple[Site, Request]]]()
        found = await asyncio.to_thread(self._configs.find, name) if entries is None else entries
        for site in await self._sites(name, [it for it in found if self.why_unlocked(it) is not None]):
            try:
                if request := site.request():
                    groups.setdefault(request.key, []).append((site, request))
            except NotLockableError as error:
                outcomes.append(Outcome(name, _unlocked(name, error)))
        if not groups:
            return outcomes
        async with self._store.holding(name) as locks:
            for wishes in groups.values():
                try:
                    workshop = await self._workshop(name, wishes, on_progress, keys or {})
                    outcomes += await self._lock(name, locks, wishes, workshop, _version(version), as_released)
                except (McptrayError, OSError) as error:
                    outcomes.append(Outcome(name, _unlocked(name, error), not isinstance(error, NotLockableError)))
            await self._sweep(name, locks)
        return list(dict.fromkeys(outcomes))

    async def check(self, name: str, on_progress: OnProgress = _quietly) -> list[Outcome]:
        """Only asks the registry. `latest` is the newest that the entry allows, or if pinned the newest of all."""

        async def ask(lock: Lock, workshop: Workshop) -> Outcome:
            about, now = lock.about, lock.copies[0].release
            release = await workshop.find("" if about.is_pinned else workshop.request.package.range)
            about.latest, about.checked_at = release.version, time.time()
            has_update = is_newer(release.version, now)
            if has_update:
                text = tr("{name} is at {version}, and {latest} is out.", name=name, version=now, latest=about.latest)
            else:
                text = tr("{name} is up to date, at {version}.", name=name, version=now)
            return Outcome(name, text, False, now, release.version, about.is_pinned, has_update)

        return await self._for_each_lock(name, ask, on_progress)

    async def update(
        self, name: str, to: str = "", on_progress: OnProgress = _quietly, *, dry_run: bool = False
    ) -> list[Outcome]:
        """To the newest that the entry allows, or to the version or dist-tag `to`. A dry run does not switch."""
        to = _version(to)

        async def update(lock: Lock, workshop: Workshop) -> Outcome:
            about, old, wanted = lock.about, lock.copies[0], workshop.request.package.range
            if about.is_pinned and not to:
                text = tr(
                    "{name} stays at {version}, since its entry names a version. To move it, use --to VERSION.",
                    name=name,
                    version=old.release,
                )
                return Outcome(name, text, version=old.release, is_pinned=True)
            release = await workshop.find(
                wanted if not to else "" if to == "latest" else workshop.installer.exactly(to)
            )
            if not to:
                about.latest, about.checked_at = release.version, time.time()
                if not is_newer(release.version, old.release):
                    text = tr("{name} is up to date, at {version}.", name=name, version=old.release)
                    return Outcome(name, text, version=old.release)
            new, runs = await workshop.build(release)
            changes = tuple(await workshop.changes(old, runs))
            if dry_run:
                text = tr("{name} works at {new}, and stays at {old}.", name=name, new=new.release, old=old.release)
                return Outcome(name, text, version=old.release, changes=changes)
            await self._switch(lock, new, old)
            text = tr("Updated {name} from {old} to {new}.", name=name, old=old.release, new=new.release)
            return Outcome(name, text, version=new.release, changes=changes)

        return await self._for_each_lock(name, update, on_progress)

    async def reinstall(self, name: str, on_progress: OnProgress = _quietly) -> list[Outcome]:
        """The same version, for a copy that is damaged or whose Node or Python has changed."""

        async def again(lock: Lock, workshop: Workshop) -> Outcome:
            old, *earlier = lock.copies
            await self._switch(lock, await workshop.build_again(old), *earlier)
            text = tr("Installed {name} {version} again.", name=name, version=old.release)
            return Outcome(name, text, version=old.release)

        return await self._for_each_lock(name, again, on_progress)

    async def rollback(self, name: str, *, dry_run: bool = False) -> list[Outcome]:
        """Needs no network and no key. The copy that it leaves becomes the one to go back to."""
        sites, outcomes = await self._sites(name), []
        async with self._store.holding(name) as locks:
            for lock, users in [it for it in self._in_use(name, locks, sites) if it[0].copies[1:]]:
                now, earlier = lock.copies[:2]
                if await asyncio.to_thread(earlier.is_whole, thoroughly=True):
                    text = tr("{name} would go back to {version}.", name=name, version=earlier.release)
                    if not dry_run:
                        await self._switch(lock, earlier, now)
                        self._store.save(name, locks)
                        VerdictStore(self._host).forget(name)
                        await self._remember(users, sites)
                        text = tr(
                            "Rolled {name} back from {old} to {new}.", name=name, old=now.release, new=earlier.release
                        )
                    outcomes.append(Outcome(name, text, version=earlier.release))
                else:
                    text = tr(
                        "The copy of {version} is gone or damaged.\n"
                        "Install it with `mcptray update {name} --to {version}`.",
                        name=name,
                        version=earlier.release,
                    )
                    outcomes.append(Outcome(name, text, True, now.release))
        if not outcomes:
            raise McptrayError(tr("{name} has not been updated, so there is no version to go back to.", name=name))
        return outcomes

    async def trouble(self, installed: Installed) -> str:
        """Why an entry's locked copy should be installed again, or an empty string. It asks no registry."""
        name = installed.entry.name
        # A diagnosis asks this of every entry, and most have no lock.
        versions = self._store.versions(name, [installed])
        if not versions:
            return ""
        sites = await self._sites(name, [installed])
        for lock in Lock.read(self._host.data_dir, name):
            if wishes := _wishes(users_of(lock, sites)):
                workshop = Workshop(self._host, Lock.folder(self._host.data_dir, name), wishes, {}, _quietly)
                copy = lock.copies[0]
                if await asyncio.to_thread(copy.is_whole, thoroughly=True):
                    return await workshop.runtime_change(copy)
                has_lost_python = wishes[0][1].kind == "uv" and os.path.isdir(copy.folder)
                change = await workshop.runtime_change(copy) if has_lost_python else ""
                return change or tr("The locked copy is gone or damaged, so the command runs as written.")
        return ""

    async def review(self, entries: Sequence[Installed]) -> tuple[list[str], list[str]]:
        """Of managed entries: each `trouble` of those that are locked, and `why_unlocked` of the others."""
        troubles, reasons = [], []
        for installed in (it for it in entries if is_managed(it.entry)):
            if await asyncio.to_thread(self._store.versions, installed.entry.name, [installed]):
                troubles.append(await self.trouble(installed))
            elif (reason := await asyncio.to_thread(self.why_unlocked, installed)) is not None:
                reasons.append(reason)
        return list(dict.fromkeys(filter(None, troubles))), list(dict.fromkeys(reasons))

    async def release(self, name: str) -> None:
        """Drops the locks that no entry has used for a week, or all if locking is off, and copies that no lock has."""
        if not os.path.isdir(Lock.folder(self._host.data_dir, name)):
            return
        listings = await asyncio.to_thread(self._configs.listings)
        entries = [it for listing in listings for it in listing.servers if it.entry.name == name]
        is_on = Options.read(self._host.data_dir, name).lock
        if is_on and any(listing.error for listing in listings):
            return  # The file that cannot be read may have an entry that uses it.
        sites = await self._sites(name, entries, managed_only=False)
        async with self._store.holding(name) as locks:
            for lock in list(locks):
                users = users_of(lock, sites)
                is_used = is_on and any(is_managed(site.installed.entry) for site in users)
                if is_used == bool(lock.about.unused_since):
                    await self._exchange_files(name, lock.copies[0], users, is_back=not is_used)
                lock.about.unused_since = 0.0 if is_used else lock.about.unused_since or time.time()
                if not is_on or time.time() - (lock.about.unused_since or time.time()) > _UNUSED_SECONDS:
                    locks.remove(lock)
            self._store.save(name, locks)
            await self._sweep(name, locks)

    async def daily(self, *, may_ask: bool) -> list[Outcome]:
        """Frees disk, and with `may_ask` checks those not checked for a day. Returns the updates that are news."""
        news = []
        for name in await asyncio.to_thread(self._store.names):
            with contextlib.suppress(McptrayError, OSError):
                await self.release(name)
                known = [lock.about for lock in self._store.read(name) if not lock.about.unused_since]
                if may_ask and any(time.time() - about.checked_at > _DAY_SECONDS for about in known):
                    told = {about.latest for about in known}
                    news += [it for it in await self.check(name) if it.has_update and it.latest not in told]
        return news

    async def _lock(
        self,
        name: str,
        locks: list[Lock],
        wishes: Sequence[tuple[Site, Request]],
        workshop: Workshop,
        version: str,
        as_released: bool,
    ) -> list[Outcome]:
        request, sites = workshop.request, [site for site, _ in wishes]
        lock = next((it for it in locks if users_of(it, sites)), None) or next(
            (it for it in locks if it.about.key == request.key), None
        )
        if not (lock or any(site.installed.entry.enabled for site in sites)):
            return []
        if lock is None:
            about = About(key=request.key, package=request.package.name, is_pinned=bool(request.package.pin))
            lock = Lock({"about": vars(about), "calls": [], "copies": []})
            lock.copies = [await _first_copy(workshop, version, as_released)]
            locks.append(lock)
        elif as_released:
            await self._switch(lock, await workshop.build_as_released(lock.copies[0].release), lock.copies[0])
        elif not await asyncio.to_thread(lock.copies[0].is_whole, thoroughly=True):
            await self._switch(lock, await workshop.build_again(lock.copies[0]), *lock.copies[1:])
        elif any(site.installed.entry.enabled for site in sites) and (
            # The same command may get another Node in another client.
            users_of(lock, sites) != sites or await workshop.runtime_change(lock.copies[0])
        ):
            await workshop.prove(lock.copies[0])
        if lock.about.unused_since:
            await self._exchange_files(name, lock.copies[0], sites, is_back=False)
        lock.about.unused_since = 0.0
        for _, wish in wishes:
            new = wish.call
            for same in (call for call in lock.calls if call.digest == new.digest):
                new.sources = sorted({*new.sources, *same.sources})
                new.inherited = sorted({*new.inherited, *same.inherited})
            lock.calls = [call for call in lock.calls if call.digest != new.digest] + [new]
        self._store.save(name, locks)
        now = lock.copies[0].release
        return [Outcome(name, tr("{name} is locked at {version}.", name=name, version=now), version=now)]

    async def _for_each_lock(
        self, name: str, act: Callable[[Lock, Workshop], Awaitable[Outcome]], on_progress: OnProgress
    ) -> list[Outcome]:
        """Saves what `act` changes in a lock."""
        sites, outcomes = await self._sites(name), []
        async with self._store.holding(name) as locks:
            for lock, users in self._in_use(name, locks, sites):
                before = lock.copies[0]
                try:
                    workshop = await self._workshop(name, _wishes(users), on_progress, {})
                    outcomes.append(await act(lock, workshop))
                except (McptrayError, OSError) as error:
                    stays = tr("{name} stays at {version}.", name=name, version=before.release)
                    outcomes.append(Outcome(name, f"{stays} {error}", True, before.release))
                self._store.save(name, locks)
                if lock.copies[0] is not before:
                    VerdictStore(self._host).forget(name)
                    await self._remember(users, sites)
            await self._sweep(name, locks)
        return outcomes

    def _in_use(self, name: str, locks: Sequence[Lock], sites: Sequence[Site]) -> list[tuple[Lock, list[Site]]]:
        is_on = Options.read(self._host.data_dir, name).lock
        if used := [(lock, users) for lock in locks if is_on and (users := users_of(lock, sites))]:
            return used
        if not self._configs.find(name):
            title = tr("No client has a server called {name}.", name=name)
            raise NotFoundError(title, tr("Run `mcptray list` to see the names."))
        reason = next(filter(None, (self.why_unlocked(site.installed) for site in sites)), "")
        advice = tr("A server that npx or uvx starts is locked by `mcptray manage {name} --lock`.", name=name)
        raise McptrayError(tr("{name} is not locked.", name=name), reason or advice)

    async def _sites(
        self, name: str, entries: Sequence[Installed] | None = None, *, managed_only: bool = True
    ) -> list[Site]:
        found = await asyncio.to_thread(self._configs.find, name) if entries is None else entries
        chosen = [it for it in found if is_managed(it.entry) or not (managed_only or it.entry.is_remote)]
        return await asyncio.to_thread(lambda: [Site.of(self._host, it, self._client_environment(it)) for it in chosen])

    async def _workshop(
        self, name: str, wishes: Sequence[tuple[Site, Request]], on_progress: OnProgress, keys: Mapping[str, str]
    ) -> Workshop:
        """An entry that is disabled is started only if all are, and likewise one from a project's file."""

        def rank(wish: tuple[Site, Request]) -> tuple[bool, bool]:
            return not wish[0].installed.entry.enabled, wish[0].installed.file.project is not None

        tried = [wish for wish in wishes if rank(wish) == min(map(rank, wishes))]
        entries = [site.installed.entry for site, _ in tried]
        values = await asyncio.to_thread(_key_values, self._host, entries, keys)
        return Workshop(self._host, Lock.folder(self._host.data_dir, name), tried, values, on_progress)

    async def _switch(self, lock: Lock, new: Copy, *earlier: Copy) -> None:
        await asyncio.to_thread(copies.hand_over, lock.copies[0].folder, new.folder)
        lock.copies = [new, *earlier]

    async def _exchange_files(self, name: str, copy: Copy, users: Sequence[Site], *, is_back: bool) -> None:
        """A server's own files follow it from npx's install, or back there. Failing that, the sweep saves them."""
        if wishes := _wishes(users):
            with contextlib.suppress(McptrayError, OSError):
                workshop = await self._workshop(name, wishes, _quietly, {})
                if theirs := await workshop.launchers_folder():
                    source, target = (copy.folder, str(theirs)) if is_back else (str(theirs), copy.folder)
                    await asyncio.to_thread(copies.hand_over, source, target, only_newer=True)

    async def _remember(self, users: Sequence[Site], sites: Sequence[Site]) -> None:
        from mcptray.service.remembering import remember

        for installed in (
            site.installed for site in users if site.installed.entry.enabled and not site.installed.file.project
        ):
            with contextlib.suppress(McptrayError, OSError):
                plan = await asyncio.to_thread(self._configs.plan.put, installed.file, installed.entry, overwrite=True)
                others, env = (
                    [site.installed for site in sites],
                    await asyncio.to_thread(self._client_environment, installed),
                )
                await remember(self._host, plan, installed, others, env)

    async def _sweep(self, name: str, locks: Sequence[Lock]) -> None:
        kept = [copy.folder for lock in locks for copy in lock.copies]
        await asyncio.to_thread(copies.sweep, Lock.folder(self._host.data_dir, name), kept)


async def _first_copy(workshop: Workshop, version: str, as_released: bool) -> Copy:
    async with workshop.scratch() as folder:
        if path := await workshop.installer.installed_elsewhere(folder):
            raise NotLockableError(tr("It runs a program that you have installed, {path}.", path=path))
    if as_released:
        copy = await workshop.build_as_released(version)
    else:
        try:
            copy, _ = await workshop.build(
                await workshop.find(workshop.installer.exactly(version)) if version else None
            )
        except TrialError as error:
            # The launcher's cache may still hold dependencies that work, where a new install gets some that do not.
            try:
                copy = await workshop.build_as_released(version)
            except (InstallerError, TrialError):
                raise error from None
    if theirs := await workshop.launchers_folder():
        await asyncio.to_thread(copies.hand_over, theirs, copy.folder)
    return copy


def _wishes(sites: Sequence[Site]) -> list[tuple[Site, Request]]:
    return [(site, request) for site in sites if (request := site.request())]


def _key_values(host: Host, entries: Sequence[Entry], known: Mapping[str, str]) -> dict[str, str]:
    values = dict(known)
    for entry in entries:
        values = stored_keys(host, entry) | values
        for reference, label in key_labels(entry).items():
            if reference not in values:
                raise MissingKeyError(entry.name, label)
    return values


def _version(text: str) -> str:
    """It goes into an installer's command, where `file:…` or `npm:other` would name another package."""
    if not re.fullmatch(r"(?!.*\.(?:tgz|tar|tar\.gz)$)(?:[A-Za-z0-9][A-Za-z0-9.+!_-]{0,200})?", text):
        raise UsageError(tr("“{text}” is not a version.", text=text), tr("For example: 1.4.2"))
    return text


def _unlocked(name: str, error: Exception) -> str:
    return f"{tr('{name} is not locked.', name=name)} {error}"
