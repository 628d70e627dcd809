"""What the user does in one go is one action, however many files it changes: one line in History, and one undo."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass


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
