"""The servers that are offered with no network: the bundled ones, and the well-known ones of `gallery.json`."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from mcptray.catalog.draft import Draft, slot
from mcptray.catalog.runtimes import RUNTIMES
from mcptray.common.bundled.kinds import kinds
from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.model import Entry
from mcptray.system.launchers import parse_call
from mcptray_resources import FOLDER


@dataclass(frozen=True)
class Offer:
    """Its texts are in English, and are translated when shown."""

    name: str
    title: str
    summary: str
    fields: Sequence[Field] = ()
    publisher: str = "mcptray"
    homepage: str = ""
    # With a slot for each field. A bundled server has no command.
    command: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    note: str = ""

    @property
    def is_bundled(self) -> bool:
        return not self.command

    @property
    def package(self) -> str:
        call = parse_call(self.command) if self.command else None
        return call.package if call else ""

    @property
    def needs(self) -> list[str]:
        """Its runtime, and the values that only the user can give."""
        runtimes = [it.title for it in RUNTIMES if self.command and self.command[0] in it.commands]
        return runtimes + [tr(it.title) for it in self.fields if it.required and it.default is None]

    def matches(self, words: str) -> bool:
        texts = (self.name, self.package, self.title, self.publisher, self.summary)
        text = " ".join((*texts, *map(tr, texts))).casefold()
        return all(word in text for word in words.casefold().split())

    def draft(self) -> Draft:
        """For one that is not bundled."""
        fields = tuple(replace(it, title=tr(it.title), help=tr(it.help)) for it in self.fields)
        source = tr("Published by {publisher}: {page}", publisher=tr(self.publisher), page=self.homepage)
        return Draft(
            Entry(self.name, self.command[0], tuple(self.command[1:]), env=dict(self.env)),
            fields,
            f"{tr(self.summary)}\n{source}",
            notes=(tr(self.note),) if self.note else (),
            options={slot(it.key): "" for it in fields if it.multiple},
        )


@functools.cache
def offers() -> dict[str, Offer]:
    """By name, the bundled ones first."""
    found = [Offer(kind.id, kind.title, kind.summary, kind.fields) for kind in kinds().values()]
    for listed in json.loads((FOLDER / "gallery.json").read_bytes()):
        found.append(Offer(fields=tuple(Field(**it) for it in listed.pop("fields", ())), **listed))
    return {offer.name: offer for offer in found}
