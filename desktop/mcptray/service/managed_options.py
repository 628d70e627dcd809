"""The Options of managed and bundled servers. A relay takes a damaged file for empty; here it is named, and kept."""

import contextlib
from collections.abc import Iterator
from typing import Any, TypedDict

from mcptray.common import stored
from mcptray.common.atomic import make_private_folder
from mcptray.common.managed.files import FORMAT_VERSION
from mcptray.common.managed.options import Options
from mcptray.system.host import Host


class _Stored(TypedDict, total=False):
    share: bool
    eager: bool
    idle_minutes: float
    watch: str
    lock: bool
    hidden: dict[str, dict[str, bool]]
    inherited: list[str]


class OptionStore:
    def __init__(self, host: Host) -> None:
        self._data_dir = host.data_dir

    def read(self, name: str) -> Options:
        return Options(**self._load(name))

    @contextlib.contextmanager
    def changing(self, name: str) -> Iterator[Options]:
        """Saves what the block changes."""
        from filelock import FileLock

        make_private_folder(self._data_dir)
        with FileLock(self._data_dir / "managed.lock", mode=0o600):
            fields, options = self._load(name), self.read(name)
            yield options
            if options != Options(**fields):
                stored.save(Options.path(self._data_dir, name), FORMAT_VERSION, fields | {"name": name} | vars(options))

    def _load(self, name: str) -> dict[str, Any]:
        return stored.load(Options.path(self._data_dir, name), FORMAT_VERSION, _Stored)
