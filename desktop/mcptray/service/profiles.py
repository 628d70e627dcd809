"""Profiles: named sets of which servers are on in which clients. A project's entries are no part of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, TypedDict

from mcptray.clients.table import CLIENT_IDS, client_by_id
from mcptray.common import stored
from mcptray.common.errors import NotFoundError, UsageError
from mcptray.common.i18n import tr
from mcptray.model import Installed
from mcptray.system.host import Host

if TYPE_CHECKING:
    from mcptray.clients.editing.plan import Plan
    from mcptray.clients.reading import Listing
    from mcptray.service.configs import ConfigService

FORMAT_VERSION = 1
_LONGEST_NAME = 60
# The servers that are on, by client. All others of those clients are off, and any other client is left alone.
Profile = dict[str, list[str]]


class _Stored(TypedDict, total=False):
    profiles: dict[str, dict[str, list[str]]]


def out_of_line(profile: Profile, listings: Iterable[Listing]) -> list[Installed]:
    """The entries that using the profile would switch."""
    return [
        it
        for it in _own(listings)
        if it.file.client in profile and it.entry.enabled != (it.entry.name in profile[it.file.client])
    ]


class ProfileService:
    def __init__(self, host: Host, configs: ConfigService) -> None:
        self._path = host.data_dir / "profiles.json"
        self._configs = configs

    def all(self) -> dict[str, Profile]:
        profiles: dict[str, Profile] = stored.load(self._path, FORMAT_VERSION, _Stored).get("profiles", {})
        return profiles

    def get(self, name: str) -> Profile:
        if name not in (profiles := self.all()):
            remedy = tr("The profiles are: {names}.", names=", ".join(profiles) or tr("none"))
            raise NotFoundError(tr("There is no profile called {name}.", name=name), remedy)
        return profiles[name]

    def save(self, name: str) -> list[str]:
        """Notes which servers are on now. Returns a warning for each client that is left out."""
        if not name.strip() or len(name) > _LONGEST_NAME or not name.isprintable():
            raise UsageError(
                tr("Give the profile a name of one line and up to {count} characters.", count=_LONGEST_NAME)
            )
        listings = self._configs.listings()
        errors = {it.file.client: it.error.title for it in listings if it.error and not it.file.project}
        profile: Profile = {client: [] for client in CLIENT_IDS if client not in errors}
        for it in _own(listings):
            if it.entry.enabled and it.file.client in profile:
                profile[it.file.client].append(it.entry.name)
        self.put({name: profile})
        return [
            tr("The profile leaves {client} alone: {reason}", client=client_by_id(client).title, reason=reason)
            for client, reason in errors.items()
        ]

    def put(self, profiles: Mapping[str, Profile]) -> None:
        stored.save(self._path, FORMAT_VERSION, {"profiles": {**self.all(), **profiles}})

    def remove(self, name: str) -> Profile:
        """Returns it, for `put` to bring back."""
        removed = self.get(name)
        stored.save(self._path, FORMAT_VERSION, {"profiles": {k: v for k, v in self.all().items() if k != name}})
        return removed

    def plan_use(self, name: str) -> tuple[list[Plan], list[str]]:
        """The plans, and a warning for each part of the profile that cannot be followed."""
        profile, listings = self.get(name), self._configs.listings()
        switch = self._configs.plan.switch
        plans = [switch(it.file, it.entry.name, not it.entry.enabled) for it in out_of_line(profile, listings)]
        errors = {it.file.client: it.error.title for it in listings if it.error and not it.file.project}
        present = {(it.file.client, it.entry.name) for it in _own(listings)}
        warnings = [
            errors.get(client)
            or tr("{client} has no server called {name}.", client=client_by_id(client).title, name=it)
            for client in CLIENT_IDS
            for it in profile.get(client, ())
            if (client, it) not in present
        ]
        return plans, list(dict.fromkeys(warnings))

    @staticmethod
    def title(name: str) -> str:
        """What History calls the switch."""
        return tr("Switched to the profile {name}", name=name)


def _own(listings: Iterable[Listing]) -> list[Installed]:
    return [it for listing in listings for it in listing.servers if it.file.is_own]
