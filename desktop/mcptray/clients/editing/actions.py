"""What the user did in one go, however many files it changed: one line in History, and one undo."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mcptray.common.i18n import tr

if TYPE_CHECKING:
    from mcptray.clients.editing.history import Change

_MOST_NAMED = 4


@dataclass
class OpenAction:
    # Empty to have it made from the changes' own summaries.
    title: str = ""
    # The id of its first change, once that is written.
    id: int | None = None


# A context variable, so that the action follows its work into coroutines and their threads, and into no other job.
open_action: ContextVar[OpenAction | None] = ContextVar("open_action", default=None)


@contextlib.contextmanager
def one_action(title: str = "") -> Iterator[None]:
    """Whatever is written inside is one action. Inside another, it joins that one."""
    action = open_action.get() or OpenAction()
    action.title = action.title or title
    token = open_action.set(action)
    try:
        yield
    finally:
        open_action.reset(token)


@dataclass(frozen=True)
class Action:
    # Oldest first.
    changes: tuple[Change, ...]
    # The action that this one took back.
    undoes: Action | None = None

    @property
    def id(self) -> int:
        return self.changes[0].action

    @property
    def time(self) -> float:
        return self.changes[0].time

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for change in self.changes for name in change.names))

    @property
    def undone(self) -> bool:
        return all(change.undone for change in self.changes)

    @property
    def is_undo(self) -> bool:
        return self.changes[0].undoes is not None

    @property
    def summary(self) -> str:
        if self.undoes and len(self.undoes.changes) == len(self.changes) > 1:
            return tr("Undid “{change}”", change=self.undoes.summary)
        return self.changes[-1].title or _merged(self.changes)


def actions_of(changes: Sequence[Change]) -> list[Action]:
    """Newest first, as `changes` are."""
    groups: dict[int, list[Change]] = {}
    for change in reversed(changes):
        groups.setdefault(change.action, []).append(change)
    holding: dict[int | None, Action] = {}
    for group in groups.values():
        holding |= dict.fromkeys((it.id for it in group), Action(tuple(group), holding.get(group[0].undoes)))
    return [holding[group[0].id] for group in reversed(groups.values())]


def _merged(changes: Sequence[Change]) -> str:
    """Sentences that differ only in the server and the client become one: "Installed a, b in Cursor, Zed"."""
    from mcptray.clients.table import CLIENTS

    titles = {client.id: client.title for client in CLIENTS}
    alike: dict[str, list[tuple[str, str]]] = {}
    for change in changes:
        name, client = "".join(change.names[:1]), titles.get(change.file.client, change.file.client)
        form = "\1".join(change.summary.rsplit(client, 1))
        # A short name may also be part of a word.
        form = form.replace(f" {name} ", " \0 ", 1) if name else form
        alike.setdefault(form, []).append((name, client))
    return " · ".join(
        form.replace("\0", _listed([name for name, _ in pairs])).replace("\1", _listed([it for _, it in pairs]))
        for form, pairs in alike.items()
    )


def _listed(words: Sequence[str]) -> str:
    words = list(dict.fromkeys(words))
    if len(words) <= _MOST_NAMED:
        return ", ".join(words)
    return tr("{names} and {count} more", names=", ".join(words[: _MOST_NAMED - 1]), count=len(words) - _MOST_NAMED + 1)
