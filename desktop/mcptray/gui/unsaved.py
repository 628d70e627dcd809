"""What the user has typed and not saved. It is kept apart from the forms, which are rebuilt for many reasons."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcptray.gui.context import Place

# One form's edits by field. The form starts from it and keeps it up to date; it is empty while nothing differs.
Edits = dict[str, Any]


class Unsaved:
    """In memory only, since it may hold secrets."""

    def __init__(self) -> None:
        self._to_save: dict[Place, Edits] = {}
        self._scratch: dict[Hashable, Edits] = {}

    def at(self, place: Place) -> Edits:
        """For the form at that place, which has something to save. Quitting asks about these."""
        return self._to_save.setdefault(place, {})

    def scratch(self, *key: Hashable) -> Edits:
        """For a form that only tries something, such as a tool's arguments."""
        return self._scratch.setdefault(key, {})

    def places(self) -> list[Place]:
        return [place for place, edits in self._to_save.items() if edits]


def note(edits: Edits, key: str, value: object, saved: object) -> None:
    """A field that is typed back to its saved value is no edit."""
    if value == saved:
        edits.pop(key, None)
    else:
        edits[key] = value
