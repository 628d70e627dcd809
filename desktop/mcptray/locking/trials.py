"""Installs a copy beside those in use, and has it list its tools as each of its clients would."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcptray.clients.launch.launch import Launch
from mcptray.clients.table import client_by_id
from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.common.managed.locks import Copy
from mcptray.common.managed.references import REFERENCE
from mcptray.common.masking.redaction import redact
from mcptray.doctor import stderr
from mcptray.locking import copies
from mcptray.locking.differences import ToolChange, tool_changes
from mcptray.locking.installer import Installer, InstallerError, Release
from mcptray.locking.npm import Npm
from mcptray.locking.requests import Request, Site
from mcptray.locking.uv import Uv
from mcptray.probe.run import ProbeSteps, Reach, Run
from mcptray.probe.stdio import StdioProbe
from mcptray.protocol.invocation import UNLOGGED_CLIENT
from mcptray.system.commands import find_command
from mcptray.system.host import Host
from mcptray.system.processes import Exit

# A first start also compiles, and is scanned for viruses.
_WAIT_SECONDS = 60
_DAY_SECONDS = 24 * 60 * 60


class TrialError(McptrayError):
    """The new copy does not work. `remedy` has its last words, without secrets."""


class Workshop:
    """For the entries that ask for one and the same install. `keys` has the values of their references."""

    def __init__(
        self,
        host: Host,
        parent: str,
        wishes: Sequence[tuple[Site, Request]],
        keys: Mapping[str, str],
        on_progress: Callable[[str], None],
    ) -> None:
        self._host, self._parent, self._keys, self._tell = host, parent, keys, on_progress
        self._wishes = wishes
        self.request = wishes[0][1]
        self.installer = self._installer(*wishes[0])

    @contextlib.asynccontextmanager
    async def scratch(self) -> AsyncIterator[Path]:
        folder = copies.new_folder(self._parent)
        try:
            yield folder
        finally:
            copies.discard(folder)

    async def find(self, wanted: str) -> Release:
        self._tell(tr("Asking the registry about {package}…", package=self.request.package.name))
        async with self.scratch() as folder:
            return await self.installer.find(folder, wanted)

    async def launchers_folder(self) -> Path | None:
        async with self.scratch() as folder:
            found = await self.installer.launchers_folder(folder)
        return found if found and found.is_dir() else None

    async def build(
        self, release: Release | None = None, before: float = 0, like: Copy | None = None
    ) -> tuple[Copy, list[Run]]:
        """A copy that works in every client, with a run for each. Raises McptrayError, and then leaves nothing."""
        folder, package = copies.new_folder(self._parent), self.request.package.name
        try:
            self._tell(tr("Installing {package}…", package=f"{package} {release.version}" if release else package))
            copy = await self.installer.install(folder, release.version if release else "", before, like)
            copy.is_held_back = bool(before or (like and like.is_held_back))
            await asyncio.to_thread(copies.seal, copy)
            runs = await self.prove(copy)
            if release is None:
                with contextlib.suppress(InstallerError):
                    release = await self.find(self.installer.exactly(copy.release))
            copy.released_at = release.time if release else 0.0
        except BaseException:
            copies.discard(folder)
            raise
        return copy, runs

    async def build_as_released(self, version: str = "") -> Copy:
        """With its dependencies as they were at its release, or else a day later: some come out just after it."""
        release = await self.find(self.installer.exactly(version) if version else self.request.package.range)
        if not release.time:
            raise InstallerError(
                tr("The registry does not say when {package} was released.", package=self.request.package.name)
            )
        with contextlib.suppress(InstallerError, TrialError):
            return (await self.build(release, release.time + 1))[0]
        return (await self.build(release, release.time + _DAY_SECONDS))[0]

    async def build_again(self, old: Copy) -> Copy:
        """The same versions of everything if they still install and work, else those of its release, else today's."""
        release = Release(old.release, old.released_at)
        with contextlib.suppress(InstallerError, TrialError):
            return (await self.build(release, like=old))[0]
        with contextlib.suppress(InstallerError, TrialError):
            return await self.build_as_released(old.release)
        return (await self.build(release))[0]

    async def prove(self, copy: Copy) -> list[Run]:
        """Also notes in `copy` with which Node or Python it worked. Raises TrialError."""
        runs = []
        for site, request in self._wishes:
            client = client_by_id(site.installed.file.client).title
            self._tell(tr("Trying {version} as {client} would…", version=copy.release, client=client))
            run = await self._run(copy, site, request)
            if not run.works:
                title = tr("{version} lists no tools in {client}.", version=copy.release, client=client)
                raise TrialError(title, redact(_last_words(run), self._secrets(site)))
            runs.append(run)
            copy.runtimes = sorted({*copy.runtimes, await self._installer(site, request).runtime(copy)} - {""})
        return runs

    async def changes(self, old: Copy, runs: Sequence[Run]) -> list[ToolChange]:
        """From what `old` lists now, to the runs of a new copy. All is new where `old` does not start."""
        found: list[ToolChange] = []
        for (site, request), run in zip(self._wishes, runs, strict=True):
            self._tell(tr("Comparing with {version}…", version=old.release))
            before = _tools(await self._run(old, site, request))
            shown = [_without(tools, self._secrets(site)) for tools in (before, _tools(run))]
            found += [change for change in tool_changes(*shown) if change not in found]
        return found

    async def runtime_change(self, copy: Copy) -> str:
        """A sentence if another Node or Python would run the copy than it was tried with, or none would."""
        for site, request in self._wishes if copy.runtimes else ():
            if (now := await self._installer(site, request).runtime(copy)) not in copy.runtimes:
                then = ", ".join(copy.runtimes)
                if now:
                    return tr("It was installed for {then}, and now gets {now}.", then=then, now=now)
                return tr("It was installed for {then}, which is gone.", then=then)
        return ""

    async def _run(self, copy: Copy, site: Site, request: Request) -> Run:
        launch, entry = self._filled(site), site.installed.entry
        env = {**launch.env, "PATH": copy.path_for(launch.env)}
        argv = [self._fill(word) for word in request.call.through(copy, site.command)]
        if (relay := relay_invocation(entry)) and relay.mends:
            argv = [entry.command, *relay.replace(client=UNLOGGED_CLIENT, command=argv).arguments()]
        argv[0] = str(find_command(self._host, argv[0], env["PATH"]) or argv[0])
        file = site.installed.file
        steps = replace(
            ProbeSteps.like(client_by_id(file.client).behaviour, _WAIT_SECONDS, file.project), linger="if-empty"
        )
        launch = replace(launch, command=argv[0], args=tuple(argv[1:]), argv=tuple(argv), env=env, cwd=site.folder)
        return await StdioProbe(launch, steps).run()

    def _installer(self, site: Site, request: Request) -> Installer:
        options = tuple(tuple(map(self._fill, option)) for option in request.options)
        kind = Npm if request.kind == "npm" else Uv
        return kind(self._host, replace(request, options=options), self._filled(site), self._secrets(site), self._tell)

    def _filled(self, site: Site) -> Launch:
        env = {name: self._fill(value) for name, value in site.launch.env.items()}
        return replace(site.launch, args=tuple(map(self._fill, site.launch.args)), env=env)

    def _secrets(self, site: Site) -> list[str]:
        return [*self._filled(site).secrets, *self._keys.values()]

    def _fill(self, text: str) -> str:
        return re.sub(REFERENCE, lambda found: self._keys.get(found[0], found[0]), text)


def _tools(run: Run) -> list[Any]:
    return run.later.items if run.later else run.tools


def _without(value: Any, secrets: Sequence[str]) -> Any:
    """Only the entry's own secrets go. Masking by pattern could hide the very words that have changed."""
    if isinstance(value, dict):
        return {key: _without(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_without(item, secrets) for item in value]
    return redact(value, secrets) if isinstance(value, str) and any(it in value for it in secrets) else value


def _last_words(run: Run) -> str:
    if run.spawn_error:
        ending = str(run.spawn_error)
    elif run.exit_code is not None:
        ending = str(Exit(run.exit_code))
    else:
        ending = tr("It did not answer in time.") if run.ending == "timeout" and run.reach < Reach.LISTED else ""
    return "\n".join(filter(None, [stderr.explanation(run.complaints), ending]))
