"""Runs a locked install in place of npx or uvx."""

from __future__ import annotations

import os
from collections.abc import Callable

from mcptray.common.managed.files import stamp
from mcptray.common.managed.locks import Call, Copy, Lock
from mcptray.protocol.invocation import Invocation


class LockedCommand:
    def __init__(self, invocation: Invocation, folder: str) -> None:
        self._invocation, self._folder = invocation, folder
        self._path = Lock.path(invocation.data_dir, invocation.name)
        self._known: tuple[object, tuple[Call, Copy] | None] = (None, None)
        self._has_started = invocation.is_trial

    def version(self) -> str:
        """Names the copy in use; empty without one. It takes one `stat`."""
        found = self._find()
        return found[1].folder if found else ""

    def applied(self, env: dict[str, str], tell: Callable[[str], None]) -> tuple[list[str], dict[str, str]]:
        """The command and the environment to start: the entry's own, unless it has a copy that is whole."""
        command = list(self._invocation.command)
        if not (found := self._find()):
            return command, env
        call, copy = found
        # A first start is kept quick. If that fails, the next one looks at every file.
        thoroughly, self._has_started = self._has_started, True
        if not copy.is_whole(thoroughly=thoroughly):
            tell("The locked copy is gone or damaged, so the command runs as written.")
            return command, env
        return call.through(copy, command), env | {"PATH": copy.path_for(env)}

    def _find(self) -> tuple[Call, Copy] | None:
        if (now := stamp(self._path)) != self._known[0]:
            invocation, found = self._invocation, None
            for lock in Lock.read(invocation.data_dir, invocation.name):
                if (call := lock.call_for(invocation.command, os.environ)) and not call.local_install(self._folder):
                    found = call, lock.copies[0]
            self._known = now, found
        return self._known[1]
