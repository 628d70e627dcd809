"""The secrets in an entry, each under the name that the user knows it by."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from mcptray.clients.meaning import Keys
from mcptray.clients.table import client_by_id
from mcptray.clients.wrapping.bridge import bridge_invocation
from mcptray.clients.wrapping.relay import without_relay
from mcptray.common.managed.references import REFERENCE, references_in
from mcptray.common.masking.credentials import Credential, Place, credentials
from mcptray.model import Entry, Installed

# Takes a missing key's place while its name is worked out.
_STAND_IN = "Zq7Xv2Lm9Kd4Rt8"


@dataclass(frozen=True)
class Use:
    """One secret in one string of an entry."""

    # A variable's name, or one made from the option or header.
    name: str
    # None for a stored key that is missing.
    value: str | None = field(repr=False)
    # As it stands in `own_entry`: the secret, or a reference to it.
    found: Credential = field(repr=False)

    @property
    def reference(self) -> str:
        return self.found.value if references_in(self.found.value) else ""

    @property
    def where(self) -> str:
        """As `servers` names it."""
        return f"{self.found.place}.{self.found.key}" if self.found.place in ("env", "headers") else self.found.place

    def is_called(self, name: str) -> bool:
        return name == self.name or (self.found.place == "headers" and name.lower() == str(self.found.key).lower())


def own_entry(installed: Installed, keys: Keys) -> Entry:
    """Without the relay, and with its references. For the bridge, the remote entry with those headers that it has."""
    entry = without_relay(installed.entry)
    if not (bridge := bridge_invocation(entry)):
        return entry
    headers = dict(bridge.headers) | {header: keys.get(key, "") for header, key in bridge.secret_headers}
    extra = {**entry.extra, **bridge.features}
    return replace(entry, command="", args=(), url=bridge.url, transport=bridge.transport, headers=headers, extra=extra)


def uses_in(installed: Installed, keys: Keys) -> list[Use]:
    entry, variables = own_entry(installed, keys), client_by_id(installed.file.client).variables
    written = [it for it in credentials(entry) if not (references_in(it.value) or variables.find(it.value))]
    uses = [Use(it.variable, it.value, it) for it in written]
    uses += [
        Use(header, None, Credential("headers", header, header, "", 0, 0))
        for header, value in entry.headers.items()
        if not value and entry.is_remote != installed.entry.is_remote
    ]
    # A reference is named as its key was before it left the file.
    stand_ins = {it: keys.get(it) or _STAND_IN + it[-12:] for text in entry.texts for it in references_in(text)}
    as_before = entry.with_texts(lambda text: re.sub(REFERENCE, lambda found: stand_ins[found[0]], text))
    names = {(it.place, it.key, it.value): it.variable for it in credentials(as_before)}
    places: list[tuple[Place, Any, str]] = [
        *(("env", *pair) for pair in entry.env.items()),
        *(("args", *pair) for pair in enumerate(entry.args)),
    ]
    for place, key, text in places:
        for found in re.finditer(REFERENCE, text):
            name = names.get((place, key, stand_ins[found[0]])) or (str(key) if place == "env" else f"ARG_{key + 1}")
            at = Credential(place, key, name, found[0], *found.span())
            uses.append(Use(name, keys.get(found[0]), at))
    return uses


def with_replaced(entry: Entry, replacements: Iterable[tuple[Credential, str]]) -> Entry:
    """Each credential of `entry` gives way to its text."""
    places: dict[str, dict[Any, str]] = {
        "command": {"": entry.command},
        "url": {"": entry.url},
        "args": dict(enumerate(entry.args)),
        "env": dict(entry.env),
        "headers": dict(entry.headers),
    }
    for found, new in sorted(replacements, key=lambda pair: -pair[0].start):
        text = places[found.place][found.key]
        places[found.place][found.key] = text[: found.start] + new + text[found.end :]
    entry = replace(entry, url=places["url"][""], env=places["env"], headers=places["headers"])
    return entry.with_argv([places["command"][""], *places["args"].values()])


def text_at(entry: Entry, found: Credential) -> str:
    """The whole string that holds it."""
    holder = getattr(entry, found.place)
    return str(holder if isinstance(holder, str) else holder[found.key])
