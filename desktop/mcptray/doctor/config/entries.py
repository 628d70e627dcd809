"""What the rules about one entry's fields are given, and what they give back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mcptray.clients.traits import Client
from mcptray.doctor.config.revision import Draft, Effect
from mcptray.doctor.ids import FindingId
from mcptray.documents.syntax import KeyPath


@dataclass(frozen=True)
class Subject:
    draft: Draft
    name: str
    # With the flaws that earlier rules found already corrected.
    raw: Any

    @property
    def client(self) -> Client:
        return self.draft.evidence.client

    @property
    def path(self) -> KeyPath:
        return (*self.draft.evidence.container, self.name)

    @property
    def rejection(self) -> Effect:
        """What this client does about an entry that it finds invalid."""
        return "fatal" if self.client.tolerance.invalid_entry is False else "hides"


@dataclass(frozen=True)
class Flaw:
    id: FindingId
    effect: Effect
    title: str
    remedy: str
    # The keys inside the entry whose line shows it.
    place: KeyPath = ()
    # The corrected entry and what to call that fix, if there is one.
    corrected: Any = None
    summary: str = ""
    automatic: bool = True
    # Keys that the correction only renames, so that their text and comments stay.
    renamed: Mapping[str, str] = field(default_factory=dict)
