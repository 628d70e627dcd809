"""Adding a server. Every way in gives a draft; a draft is proposed, checked, and only then written."""

from __future__ import annotations

import contextlib
import itertools
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcptray.catalog.draft import Draft
from mcptray.clients.reading import read_content, snapshot_of
from mcptray.clients.table import client_by_id
from mcptray.clients.wrapping.bridge import without_bridge
from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.common.bundled.kinds import kind_by_id, kinds
from mcptray.common.errors import NotFoundError
from mcptray.common.i18n import tr
from mcptray.common.stored import StoredFileError
from mcptray.model import Entry, Installed
from mcptray.service.preferences import PUBLIC_REGISTRY, PreferenceStore
from mcptray.service.proposals import Proposal, Proposer, Request

if TYPE_CHECKING:
    from mcptray.catalog.gallery import Offer
    from mcptray.catalog.published import PublishedServer, SearchPage, Way
    from mcptray.catalog.registry import Registry
    from mcptray.clients.editing.plan import Plan
    from mcptray.doctor.findings import Progress


@dataclass(eq=False)
class InstallService(Proposer):
    _preferences: PreferenceStore

    async def plan_install(
        self,
        name: str,
        client_id: str,
        *,
        project: Path | None = None,
        check: bool = True,
        force: bool = False,
        source: Installed | None = None,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> Plan:
        """One click: a bundled server, or one that another client has. `source` says which of several is meant.

        A failed check raises CheckFailedError, which carries the doctor's report.
        """
        import asyncio

        def propose() -> Proposal:
            draft = self.draft_of_installed(source) if source else self.draft_named(name, [client_id])
            return self.propose(Request(draft, [client_id], project=project, force=force))

        ready = await self.get_ready(await asyncio.to_thread(propose), check=check, on_progress=on_progress)
        return ready.plans[0]

    def propose(self, request: Request) -> Proposal:
        """Raises FieldError for a missing value, and ConflictError for what `force` or `confirmed` would allow."""
        draft, name = request.draft, self.accepted_name(request.draft, request.clients)
        proposal = super().propose(replace(request, draft=draft.named(name)))
        if name == draft.name:
            return proposal
        note = tr(
            "A client does not accept the name {name}, so it is installed as {other}.", name=draft.name, other=name
        )
        first, *others = proposal.targets
        return replace(proposal, targets=(replace(first, plan=first.plan.with_warnings([note])), *others))

    def accepted_name(self, draft: Draft, client_ids: Sequence[str]) -> str:
        """The draft's name, or one like it that all these clients take."""
        from mcptray.catalog.naming import accepted_name

        is_kept = draft.kind or not draft.name.strip()
        return draft.name if is_kept else accepted_name(draft.entry, list(map(client_by_id, client_ids)))

    def draft_named(
        self,
        name: str,
        targets: Sequence[str] = (),
        project: Path | None = None,
        choose: Callable[[list[Installed]], Installed] = lambda sources: sources[0],
    ) -> Draft:
        """A bundled server that is set up, or else a client's entry, or else one of the gallery.

        `choose` is given the entries that are equally fit to be copied, one for each meaning.
        """
        bundled = self._bundled.get(name)
        if not (bundled and bundled.is_set_up) and (found := self._find(name, (), project)):
            others = [it for it in found if it.file.client not in targets] or found
            return self.draft_of_installed(choose(self._sources(others)))
        if bundled is None:
            if offered := [offer for offer in self.gallery() if offer.name == name]:
                return offered[0].draft()
            raise NotFoundError(
                tr(
                    "No client has a server called {name}, and it is not a bundled one ({kinds}).",
                    name=name,
                    kinds=", ".join(kinds()),
                ),
                tr("To add it, give its command after --, or its address with --url.")
                + "\n"
                + tr("`mcptray search` lists the servers that can be installed by name."),
            )
        return self.draft_of_kind(bundled.kind, name)

    def gallery(self, words: str = "") -> list[Offer]:
        from mcptray.catalog.gallery import offers

        return [offer for offer in offers().values() if offer.matches(words)]

    def draft_of_offer(self, offer: Offer) -> Draft:
        if not offer.is_bundled:
            return offer.draft()
        # A kind with no settings has nothing in which a second instance could differ.
        return self.new_instance(offer.name) if offer.fields else self.draft_of_kind(offer.name, offer.name)

    def draft_from_client(self, name: str, client_id: str, project: Path | None = None) -> Draft:
        if not (found := self._find(name, [client_id], project)):
            title = client_by_id(client_id).title
            raise NotFoundError(tr("{client} has no server called {name}.", client=title, name=name))
        return self.draft_of_installed(found[0])

    def draft_of_installed(self, installed: Installed) -> Draft:
        invocation, client = relay_invocation(installed.entry), installed.file.client
        if invocation and invocation.is_bundled and (bundled := self._bundled.get(invocation.name)):
            # What the user has added to the entry, such as a list of hidden tools, goes with it.
            added = replace(installed.entry, name=bundled.name, command="", args=())
            return replace(self.draft_of_kind(bundled.kind, bundled.name), entry=added, dialect=client)
        description = tr("As {client} has it.", client=client_by_id(client).title)
        entry = without_bridge(self._host, installed.entry)
        draft = Draft(entry, description=description, dialect=client, folder=installed.file.project)
        if not any("${input:" in text for text in entry.texts):
            return draft
        from mcptray.catalog.configs import inputs_in
        from mcptray.catalog.placeholders import with_input_fields

        return with_input_fields(draft, inputs_in(snapshot_of(installed.file, read_content(installed.file.path)).data))

    def draft_of_kind(self, kind_id: str, name: str, values: Mapping[str, Any] | None = None) -> Draft:
        """Its fields start from `values`, or else from what is saved under that name."""
        kind, saved = kind_by_id(kind_id), self._bundled.get(name)
        start = {**(saved.settings if saved and saved.kind == kind_id else {}), **(values or {})}
        fields = tuple(replace(field, default=start.get(field.key, field.default)) for field in kind.fields)
        return Draft(Entry(name), fields, tr(kind.summary), kind=kind_id)

    def new_instance(self, kind_id: str, values: Mapping[str, Any] | None = None) -> Draft:
        """Under the first name that is free."""
        taken = {server.name for server in self._bundled.servers() if server.is_set_up}
        names = itertools.chain([kind_id], (f"{kind_id}-{number}" for number in itertools.count(2)))
        return self.draft_of_kind(kind_id, next(name for name in names if name not in taken), values)

    def draft_of_example(self, kind_id: str, folder: Path) -> Draft:
        draft = self.new_instance(kind_id, self._bundled.example(kind_id, folder))
        return replace(draft, notes=(tr("The example is in {folder}. Edit it to make it yours.", folder=folder),))

    def drafts_from_text(self, text: str, folder: Path | None = None) -> list[Draft]:
        """Every server that a snippet describes. Those with the same `server` are alternatives, the first preferred."""
        from mcptray.catalog.exported import read_export
        from mcptray.catalog.readme import read_snippet

        if drafts := read_export(self._host, text):
            return drafts
        return [replace(draft, folder=folder) for draft in read_snippet(self._host, text)]

    def drafts_from_file(self, path: Path) -> list[Draft]:
        """A bundle, or a file that holds a snippet."""
        from mcptray.catalog import bundles, readme

        if bundles.is_bundle(path):
            return [bundles.read_bundle(self._host, path)]
        with path.open("rb") as file:
            return self.drafts_from_text(readme.read_text(file), path.absolute().parent)

    async def search(self, words: str, cursor: str = "") -> SearchPage:
        return await (await self._registry()).search(words, cursor)

    async def published(self, name: str, version: str = "latest") -> PublishedServer:
        return await (await self._registry()).server(name, version)

    async def draft_from_registry(
        self, server: PublishedServer, way: Way, on_download: Callable[[str], None] = lambda _: None
    ) -> Draft:
        import asyncio

        from mcptray.catalog import bundles, published, registry

        if way.type != "mcpb":
            return published.draft_for(server, way)

        def report(size: int) -> None:
            on_download(tr("Downloading the bundle: {size} MB", size=f"{size / 2**20:.1f}"))

        archive = await registry.download_bundle(way, Path(self._downloads.name), report)
        return await asyncio.to_thread(bundles.read_bundle, self._host, archive)

    def _sources(self, entries: list[Installed]) -> list[Installed]:
        from mcptray.clients.meaning import meaning
        from mcptray.service.servers import Server
        from mcptray.service.stored_keys import StoredKeys
        from mcptray.service.verdicts import VerdictStore, place_of

        # A project that was asked for comes first, and is preferred.
        entries = (
            [it for it in entries if it.file.project == entries[0].file.project] if entries[0].file.project else entries
        )
        name, keys, known = entries[0].entry.name, StoredKeys(self._host).at_hand(entries), {}
        with contextlib.suppress(StoredFileError):
            known = VerdictStore(self._host).of(entries)
        verdicts = {it.file: known.get(place_of(it.file, name)) for it in entries}
        meanings = {it.file: meaning(self._host, it, keys) for it in entries}
        return Server(name, name, entries=tuple(entries), verdicts=verdicts, meanings=meanings).sources

    def _find(self, name: str, clients: Sequence[str], project: Path | None) -> list[Installed]:
        """In `project` and the user's own files, or else in the other projects that we know."""
        find = self._configs.find
        return (project and find(name, clients, project)) or find(name, clients)

    async def _registry(self) -> Registry:
        import asyncio

        def load() -> Registry:
            from mcptray.catalog.registry import Registry

            address = self._preferences.get().registry_url
            return Registry(address, self._host.data_dir, is_public=address.strip().rstrip("/") == PUBLIC_REGISTRY)

        return await asyncio.to_thread(load)

    @cached_property
    def _downloads(self) -> tempfile.TemporaryDirectory[str]:
        """Removed when we exit. A bundle that is installed has been unpacked elsewhere by then."""
        return tempfile.TemporaryDirectory(prefix="mcptray-", ignore_cleanup_errors=True)
