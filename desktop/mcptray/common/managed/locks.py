"""A server's locked installs: the words of a command that each stands for, and the program that runs in their place."""

from __future__ import annotations

import contextlib
import json
import os
import re

from mcptray.common.managed import files
from mcptray.common.managed.references import references_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping, Sequence
    from typing import Any

    from mcptray.common.atomic import StrPath

# In a copy's folder: the size of each file that was installed.
MANIFEST = "installed.json"
_SETTINGS = r"(?i)npm_config_|UV_"
# Other files may be a server's settings or data, which it is free to change.
_CODE = (".js", ".cjs", ".mjs", ".node", "package.json", ".py", ".pyd", ".so", ".exe")


def digest_without_logins(words: object) -> str:
    """The `user:password@` of a registry's URL says who asks, and not for what."""
    return files.digest(re.sub(r'(?<=://)[^/"]*@', "", json.dumps(words)))


def settings_in(env: Mapping[str, str]) -> dict[str, str]:
    """npm's and uv's settings, each with a digest. Not one that holds a key, which says who asks and not for what."""
    found = (item for item in env.items() if re.match(_SETTINGS, item[0]) and not references_in(item[1]))
    return {name: digest_without_logins([name.upper(), value]) for name, value in found}


class Copy(files.Record):
    """One install of a package, with all that it depends on. It is never changed or moved."""

    folder: str = ""
    release: str = ""
    # 0 if the registry does not say.
    released_at: float = 0.0
    installed_at: float = 0.0
    # Its dependencies are those of its release day, since newer ones broke it.
    is_held_back: bool = False
    size: int = 0
    program: list[str] = []  # noqa: RUF012 - copied for each instance
    # What goes before and after PATH.
    path_first: str = ""
    path_last: str = ""
    # Files without which it cannot start.
    needs: list[str] = []  # noqa: RUF012
    # Those that it was tried with, such as "Node 24".
    runtimes: list[str] = []  # noqa: RUF012

    @staticmethod
    def is_code(path: str) -> bool:
        return path.endswith(_CODE)

    def is_whole(self, *, thoroughly: bool = False) -> bool:
        """Looking thoroughly takes a `stat` for each file of code."""
        try:
            if not (self.program and all(map(os.path.getsize, self.needs))):
                return False
            sizes = files.read(os.path.join(self.folder, MANIFEST))["sizes"] if thoroughly else {}
            code = (path for path in sizes if self.is_code(path))
            return all(os.path.getsize(os.path.join(self.folder, path)) == sizes[path] for path in code)
        except (OSError, LookupError, TypeError, ValueError):
            return False

    def path_for(self, env: Mapping[str, str]) -> str:
        return os.pathsep.join(filter(None, [self.path_first, env.get("PATH", os.defpath), self.path_last]))


class Call(files.Record):
    """One spelling of a launcher's command. It is kept as a digest, since an option may hold a password."""

    digest: str = ""
    # The words before `start` stay, those up to `stop` are the launcher's, and the rest are the server's own.
    start: int = 0
    stop: int = 0
    # The server's arguments where they share a word with the launcher, as in `cmd /c "npx name --flag"`.
    args: list[str] = []  # noqa: RUF012
    # Those of the entry's variables that are settings of the launcher.
    variables: list[str] = []  # noqa: RUF012
    # The digests of the settings that it had from elsewhere.
    inherited: list[str] = []  # noqa: RUF012
    # The clients' files that have it.
    sources: list[str] = []  # noqa: RUF012
    # A pattern for arguments that the launcher or cmd would act on, and not pass along.
    special: str = ""
    # Where a project would have its own install, which the launcher prefers.
    local: list[str] = []  # noqa: RUF012

    def digest_of(self, command: Sequence[str], env: Mapping[str, str]) -> str:
        return digest_without_logins([command[: self.stop], [env.get(name) for name in self.variables]])

    def fits(self, command: Sequence[str], env: Mapping[str, str], own: Collection[str] | None = None) -> bool:
        """`own` are the names of the entry's variables, which a relay does not know."""
        if self.digest != self.digest_of(command, env):
            return False
        new = [name for name, it in settings_in(env).items() if name not in self.variables and it not in self.inherited]
        if new and (self._is_written(new) if own is None else {*map(str.upper, new)} & {*map(str.upper, own)}):
            return False
        return not (self.special and any(re.search(self.special, word) for word in command[self.stop :]))

    def _is_written(self, names: Sequence[str]) -> bool:
        """A setting that the client only passes on from its own environment must not end a lock."""
        pattern = os.fsencode(rf"(?i)(?<!\w)(?:{'|'.join(map(re.escape, names))})[\"']?\s*[:=]")
        for path in self.sources:
            with contextlib.suppress(OSError), open(path, "rb") as file:
                # Without its zeros, UTF-16 reads as ASCII.
                if re.search(pattern, file.read().replace(b"\0", b"")):
                    return True
        return False

    def local_install(self, folder: str) -> str:
        """The project's own install in that folder or above it, or an empty string."""
        while True:
            for path in self.local:
                if os.path.exists(found := os.path.join(folder, path)):
                    return found
            if folder == (folder := os.path.dirname(folder)):
                return ""

    def through(self, copy: Copy, command: Sequence[str]) -> list[str]:
        return [*command[: self.start], *copy.program, *self.args, *command[self.stop :]]


class Lock:
    def __init__(self, fields: dict[str, Any]) -> None:
        self.about = About(**fields["about"])
        self.calls = [Call(**call) for call in fields["calls"]]
        # The one in use, then the one to roll back to.
        self.copies = [Copy(**copy) for copy in fields["copies"]]

    def fields(self) -> dict[str, Any]:
        calls, copies = [vars(call) for call in self.calls], [vars(copy) for copy in self.copies]
        return {"about": vars(self.about), "calls": calls, "copies": copies}

    def call_for(
        self, command: Sequence[str], env: Mapping[str, str], own: Collection[str] | None = None
    ) -> Call | None:
        return next((call for call in self.calls if call.fits(command, env, own)), None)

    @staticmethod
    def folder(data_dir: StrPath, name: str) -> str:
        """Of that server's copies."""
        return os.path.join(data_dir, "locks", files.stem_for(name))

    @classmethod
    def path(cls, data_dir: StrPath, name: str) -> str:
        return cls.folder(data_dir, name) + ".json"

    @classmethod
    def read(cls, data_dir: StrPath, name: str) -> list[Lock]:
        """One for each package spec and options among the entries of that name."""
        try:
            locks = [cls(fields) for fields in files.read(cls.path(data_dir, name))["locks"]]
        except (LookupError, TypeError):
            return []
        return [lock for lock in locks if lock.copies]


class About(files.Record):
    """What only the app needs of a lock."""

    # The same for commands that install the same thing.
    key: str = ""
    package: str = ""
    # The entry names one exact version.
    is_pinned: bool = False
    # The registry's answer when it was last asked.
    latest: str = ""
    checked_at: float = 0.0
    # When it was first seen that no entry uses it, or 0.
    unused_since: float = 0.0
