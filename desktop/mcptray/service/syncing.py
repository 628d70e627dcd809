"""One server in several clients: editing it once, making its entries agree, and putting it everywhere."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from mcptray.catalog.draft import Draft
from mcptray.clients.editing.plan import Plan
from mcptray.clients.layers import left_alone
from mcptray.clients.meaning import NEUTRAL, Keys, carried_over, compared, differing, identity, key_names, meaning
from mcptray.clients.table import client_by_id
from mcptray.clients.wrapping.bridge import bridged_entry
from mcptray.clients.wrapping.managed import filled
from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.common.errors import McptrayError, NotFoundError
from mcptray.common.i18n import tr
from mcptray.model import Entry, Installed
from mcptray.service.configs import ALL_CLIENTS, ConfigService
from mcptray.service.installing import InstallService
from mcptray.service.proposals import CheckFailedError, PlannedEntry, Proposal, Request
from mcptray.service.servers import Server
from mcptray.service.stored_keys import StoredKeys
from mcptray.system.host import Host

if TYPE_CHECKING:
    from mcptray.doctor.findings import Progress

# Servers that are checked at once.
_AT_ONCE = 3


@dataclass
class Batch:
    """What is ready to be applied as one action, and why the rest is not."""

    plans: list[Plan] = field(default_factory=list)
    failures: list[McptrayError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The server that each failure is about, by the failure's text.
    servers: dict[str, str] = field(default_factory=dict)

    @property
    def reasons(self) -> list[str]:
        """One line for each server that failed."""
        first = {self.servers[str(it)]: it for it in reversed(self.failures)}
        return [
            f"{name}: {error.finding.title}" if isinstance(error, CheckFailedError) else error.title
            for name, error in reversed(first.items())
        ]

    @contextlib.contextmanager
    def noting_failure(self, server: str) -> Iterator[None]:
        try:
            yield
        except McptrayError as error:
            named = error if server in error.title else McptrayError(f"{server}: {error.title}", error.remedy)
            if str(named) not in self.servers:
                self.failures.append(named)
                self.servers[str(named)] = server


@dataclass(eq=False)
class SyncService:
    _host: Host
    _configs: ConfigService
    _installing: InstallService

    def entries_to_sync(
        self, name: str, source: str, clients: Sequence[str] = (), project: Path | None = None
    ) -> tuple[Installed, list[Installed]]:
        """The entry of the client `source`, and those of `clients` or of all. A project's count only if it is given."""
        for client in (source, *(it for it in clients if it != ALL_CLIENTS)):
            if not self._configs.find(name, [client], project):
                if error := self._configs.read(self._configs.file(client)).error:
                    raise error
                raise NotFoundError(
                    tr("{client} has no server called {name}.", client=client_by_id(client).title, name=name)
                )
        found = [it for it in self._configs.find(name, clients, project) if not left_alone(it)]
        return self._configs.find(name, [source], project)[0], [it for it in found if project or not it.file.project]

    def propose_sync(self, source: Installed, targets: Iterable[Installed]) -> Proposal:
        """Makes the targets mean the same as `source`. Each keeps its client's own fields, and stays on or off."""
        # A bundled server's settings are one for all clients, and its entry is not another server's to replace.
        others = [it for it in targets if it.file != source.file and not (_is_bundled(it) or _is_bundled(source))]
        return self._proposal(source, others, None, ())

    def propose_edit(self, installed: Installed, edited: Entry, others: Iterable[Installed]) -> Proposal:
        """Writes `edited`, and gives the others the fields that it changes. In all else they may go on differing.

        For an entry behind the bridge, `edited` is the remote one.
        """
        host, new = self._host, replace(installed, entry=edited)
        keys = StoredKeys(host).read([installed])
        fields = differing(*compared([meaning(host, installed, keys), meaning(host, new, keys)]))
        own = self._planned(installed, edited, edited.is_remote and not installed.entry.is_remote, [], keys)
        return self._proposal(new, [it for it in others if it.file != installed.file], fields, (own,))

    async def ready_edit(
        self, proposal: Proposal, *, check: bool = True, on_progress: Callable[[Progress], None] | None = None
    ) -> list[Plan]:
        """Checks as an install does, but for disabled entries and those of other projects, which are not started."""
        first = proposal.targets[0].plan.file if proposal.targets else None
        plans: list[Plan] = []
        for target in (it for it in proposal.targets if not it.plan.is_empty or it.plan.warnings):
            file = target.plan.file
            is_started = (
                check and target.entry.enabled and not target.plan.is_empty and (not file.project or file == first)
            )
            one = Proposal(Request(Draft(target.bridged or target.entry), [file.client]), {}, (target,))
            plans += (await self._installing.get_ready(one, check=is_started, on_progress=on_progress)).plans
        return plans

    def twin_notice(self, draft: Draft) -> str:
        """For a draft whose package or address the user already has under another name. Else empty."""
        host, entries = self._host, [it for listing in self._configs.listings() for it in listing.servers]
        if draft.kind or not entries or any(it.entry.name == draft.name for it in entries):
            return ""
        own = identity(meaning(host, Installed(self._configs.file(draft.dialect or NEUTRAL.id), draft.entry), {}))
        names = dict.fromkeys(it.entry.name for it in entries if identity(meaning(host, it, {})) == own)
        text = tr(
            "You already have this server as {names}. A client with both offers each tool twice.",
            names=", ".join(names),
        )
        return text if names else ""

    def copy_requests(self, server: Server, clients: Sequence[str], source: Installed | None = None) -> list[Request]:
        """To install it in more clients, by default from `server.original`. One client's refusal holds up no other."""
        installing = self._installing
        if server.bundled:
            draft = installing.draft_named(server.name, clients)
        else:
            draft = installing.draft_of_installed(source or server.original)
        # A server that is off everywhere stays so.
        is_on = not server.entries or any(it.entry.enabled for it in server.entries)
        return [Request(draft, [client], enabled=is_on) for client in clients]

    async def ready_sync(self, source: Installed, targets: Sequence[Installed]) -> list[Plan]:
        import asyncio

        return await self.ready_edit(await asyncio.to_thread(self.propose_sync, source, targets), check=False)

    async def ready_spread(
        self,
        servers: Sequence[Server],
        clients: Sequence[str],
        sources: Mapping[str, Installed],
        *,
        follow: bool = False,
        check: bool = True,
    ) -> Batch:
        """Copies each server to the clients that lack it. With `follow`, its entries there get that meaning too."""
        copies = {
            it.name: partial(self.copy_requests, it, missing, sources.get(it.key))
            for it in servers
            if (missing := it.missing_from(clients))
        }
        batch = await self.ready_all(copies, check=check)
        for server in servers if follow else ():
            # An entry that has just failed its check must not replace others.
            if server.key in sources and server.name not in batch.servers.values():
                with batch.noting_failure(server.name):
                    targets = [it for it in server.own_entries if it.file.client in clients]
                    batch.plans += await self.ready_sync(sources[server.key], targets)
        return batch

    async def ready_all(
        self,
        servers: Mapping[str, Callable[[], Sequence[Request]]],
        *,
        check: bool = True,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> Batch:
        """Proposes and checks the requests for each server, by name. One that fails holds up no other."""
        import asyncio

        turns, batch = asyncio.Semaphore(_AT_ONCE), Batch()

        async def ready(name: str) -> list[Plan]:
            plans: list[Plan] = []
            # One server's checks in turn, since they may need the same port or download.
            async with turns:
                with batch.noting_failure(name):
                    for request in await asyncio.to_thread(servers[name]):
                        with batch.noting_failure(name):
                            proposal = await asyncio.to_thread(self._installing.propose, request)
                            is_started = check and request.enabled
                            done = await self._installing.get_ready(proposal, check=is_started, on_progress=on_progress)
                            plans += done.plans
            return plans

        batch.plans = [plan for plans in await asyncio.gather(*map(ready, servers)) for plan in plans]
        return batch

    def plan_switch(self, entries: Iterable[Installed], enabled: bool) -> list[Plan]:
        switch = self._configs.plan.switch
        return [switch(it.file, it.entry.name, enabled) for it in entries if it.entry.enabled != enabled]

    def plan_remove(self, entries: Iterable[Installed]) -> list[Plan]:
        return [self._configs.plan.remove(it.file, it.entry.name) for it in entries]

    def _proposal(
        self, source: Installed, others: list[Installed], fields: Collection[str] | None, own: tuple[PlannedEntry, ...]
    ) -> Proposal:
        """With no `fields`, all that differ."""
        host, targets = self._host, list(own)
        keys = StoredKeys(host).read([source, *others])
        if others and not keys.keys() >= set(key_names(source.entry)):
            raise McptrayError(
                tr("A stored key of {name} is missing, so this entry cannot be copied.", name=source.entry.name),
                tr("Give it again with `mcptray secrets set`, or on the Secrets page."),
            )
        wanted = meaning(host, source, keys)
        for other in others:
            theirs, mine = compared([wanted, meaning(host, other, keys)])
            changed = [it for it in {**theirs, **mine} if theirs.get(it) != mine.get(it)]
            # An edit of a command says nothing about an entry that is a URL.
            if fields is not None:
                changed = [it for it in changed if it in fields and ("url" in theirs) == ("url" in mine)]
            if changed:
                targets.append(self._planned(other, *carried_over(host, wanted, other, keys, changed), keys))
        return Proposal(Request(Draft(wanted), []), {}, tuple(targets))

    def _planned(
        self, installed: Installed, entry: Entry, is_bridged: bool, notes: list[str], keys: Keys
    ) -> PlannedEntry:
        written = bridged_entry(self._host, entry, store=False) if is_bridged else entry
        plan = self._configs.plan.put(installed.file, written, overwrite=True, secrets=list(keys.values()))
        return PlannedEntry(
            written if is_bridged else filled(written, dict(keys)),
            plan.with_warnings(notes),
            entry if is_bridged else None,
            "",
        )


def _is_bundled(installed: Installed) -> bool:
    relay = relay_invocation(installed.entry)
    return relay is not None and relay.is_bundled
