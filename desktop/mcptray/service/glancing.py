"""The faults that were seen without starting anything, and how they count beside the doctor's stored verdicts."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from mcptray.model import Entry
from mcptray.service.servers import Inventory
from mcptray.service.verdicts import Verdict, place_of, verdict_of

if TYPE_CHECKING:
    from mcptray.doctor.findings import Report


@dataclass(frozen=True)
class Glance:
    # By place, each with the entry that it is about. Never stored, since the next glance costs little.
    faults: Mapping[str, tuple[Entry, Verdict]] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, files: Inventory, reports: Iterable[Report]) -> Glance:
        entries = _enabled_entries(files)
        verdicts = (verdict_of(it, when=time.time()) for it in reports if it.verdict != "healthy")
        return cls({it.place: (entries[it.place], it) for it in verdicts if it and it.place in entries})

    def added_to(self, files: Inventory) -> Inventory:
        """A fault counts while its entry stays as it was, unless a real check has found as much."""
        if not self.faults:
            return files
        entries, verdicts = _enabled_entries(files), dict(files.verdicts)
        for place, (entry, seen) in self.faults.items():
            checked = verdicts.get(place)
            is_news = not checked or (checked.verdict != "broken" and checked.verdict != seen.verdict)
            if entries.get(place) == entry and is_news:
                verdicts[place] = replace(seen, tools=checked.tools, tokens=checked.tokens) if checked else seen
        return replace(files, verdicts=verdicts)


def _enabled_entries(files: Inventory) -> dict[str, Entry]:
    entries = (it for listing in files.listings for it in listing.servers if it.entry.enabled)
    return {place_of(it.file, it.entry.name): it.entry for it in entries}
