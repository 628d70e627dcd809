"""A server's last real answers to the handshake and the lists: one file for each way in which it has been run."""

from __future__ import annotations

import os

from mcptray.common.managed import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from mcptray.common.atomic import StrPath

_MOST_FILES = 40


class Answers(files.Record):
    client: str = ""
    saved_at: float = 0.0
    # By method: {"result": ...} or {"error": ...}. A list has all its pages, and its hidden tools.
    replies: dict[str, dict[str, Any]] = {}  # noqa: RUF012 - copied for each instance

    @staticmethod
    def folder(data_dir: StrPath, name: str) -> str:
        return os.path.join(data_dir, "cache", "answers", files.stem_for(name))

    @classmethod
    def read(cls, data_dir: StrPath, name: str, key: str) -> Answers:
        return cls(**files.read(os.path.join(cls.folder(data_dir, name), f"{key}.json")))

    def write(self, data_dir: StrPath, name: str, key: str) -> None:
        """Raises OSError."""
        files.write(os.path.join(self.folder(data_dir, name), f"{key}.json"), vars(self))
        files.keep_newest(self.folder(data_dir, name), _MOST_FILES)
