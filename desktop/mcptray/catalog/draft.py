"""A server on its way in: what will run, with a slot for each value that the user has yet to give."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mcptray.common.fields import Field
from mcptray.model import Entry

# Brackets that no shell or client gives a meaning to, so an unfilled draft can be shown as it is.
_SLOT = re.compile("⟨([^⟨⟩]+)⟩")


@dataclass(frozen=True)
class BundleFile:
    """An `.mcpb` archive, and the folder in which the entry expects its contents."""

    archive: Path
    folder: Path
    # Inside the folder. Archives made on Windows do not say what may be run.
    program: Path | None = None


@dataclass(frozen=True)
class Exported:
    """What an export says of a server beyond its entry."""

    is_on: bool
    # These three are by client.
    enabled_in: Mapping[str, bool]
    variants: Mapping[str, Entry]
    own_fields: Mapping[str, Mapping[str, Any]]
    # For a bundled server. The settings may have slots.
    kind: str
    settings: Mapping[str, Any]
    is_managed: bool
    mends: tuple[str, ...]
    options: Mapping[str, Any]
    version: str
    # Those of the whole export.
    profiles: Mapping[str, Mapping[str, list[str]]]


@dataclass(frozen=True)
class Draft:
    """Every way of adding a server ends in one of these."""

    entry: Entry
    fields: tuple[Field, ...] = ()
    description: str = ""
    notes: tuple[str, ...] = ()
    # The client whose variable syntax and extra fields the entry uses. Empty if it suits any client as it is.
    dialect: str = ""
    # Where its relative paths start.
    folder: Path | None = None
    # Field key to the client's variable that stays in the entry when the field is left empty.
    variables: Mapping[str, str] = field(default_factory=dict)
    # The arguments that are left out when they have no value, each with the option (if any) that goes before it.
    options: Mapping[str, str] = field(default_factory=dict)
    # Those of `options` that are left out when false, each with the words that it becomes when true.
    switches: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Set for one of our own servers. The fields are then its settings, and the entry holds only its name.
    kind: str = ""
    bundle: BundleFile | None = None
    # The name of an earlier draft, if this is only another way to run that server.
    form_of: str = ""
    exported: Exported | None = None

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def server(self) -> str:
        """The same for all forms of one server, of which only one is installed."""
        return self.form_of or self.name

    def named(self, name: str) -> "Draft":
        return replace(self, entry=replace(self.entry, name=name))

    def overridden(self, env: Mapping[str, str], headers: Mapping[str, str]) -> "Draft":
        """With these variables and headers, and without the fields that they make needless."""
        kept = {
            name: value for name, value in self.entry.headers.items() if name.lower() not in map(str.lower, headers)
        }
        entry = replace(self.entry, env={**self.entry.env, **env}, headers={**kept, **headers})
        needless = _slots_in(self.entry) - _slots_in(entry)
        return replace(self, entry=entry, fields=tuple(item for item in self.fields if item.key not in needless))

    def secrets(self, values: Mapping[str, Any]) -> list[str]:
        return [str(values[item.key]) for item in self.fields if item.type == "secret" and values.get(item.key)]

    def filled(self, values: Mapping[str, Any]) -> Entry:
        """The entry with checked `values` in its slots. A variable or header with no value is left out."""
        keys, values = {item.key for item in self.fields}, {**self.variables, **values}

        def is_complete(text: str) -> bool:
            slots = keys.intersection(_SLOT.findall(text))
            return not slots or any(key in values for key in slots)

        def fill(text: str, known: Mapping[str, Any] = values) -> str:
            return _SLOT.sub(lambda found: _text(known.get(found[1], "")) if found[1] in keys else found[0], text)

        def arguments(text: str) -> list[str]:
            option = self.options.get(text, "")
            if text in self.options and not is_complete(text):
                return []
            if text in self.switches:
                return list(self.switches[text]) if fill(text) == "true" else []
            lists = [key for key in _SLOT.findall(text) if isinstance(values.get(key), list | tuple)]
            repeats = len(lists) == 1 and text in self.options
            texts = [fill(text, values | {lists[0]: it}) for it in values[lists[0]]] if repeats else [fill(text)]
            return [word for item in texts for word in (*filter(None, [option]), item)]

        entry = self.entry
        return replace(
            entry,
            command=fill(entry.command),
            args=tuple(argument for text in entry.args for argument in arguments(text)),
            env={name: fill(text) for name, text in entry.env.items() if is_complete(text)},
            cwd=entry.cwd and fill(entry.cwd),
            url=fill(entry.url),
            headers={name: fill(text) for name, text in entry.headers.items() if is_complete(text)},
        )


def slot(key: str) -> str:
    return f"⟨{key}⟩"


def _slots_in(entry: Entry) -> set[str]:
    return {key for text in entry.texts for key in _SLOT.findall(text)}


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
