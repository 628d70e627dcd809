"""Secrets, in the OS keychain or, where there is none, in a file that only the user can read."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, TypedDict

from mcptray.common import stored
from mcptray.common.atomic import make_private_folder
from mcptray.common.i18n import tr

FORMAT_VERSION = 1
_BUS = "DBUS_SESSION_BUS_ADDRESS"

Place = Literal["keychain", "file"]


class _File(TypedDict, total=False):
    service: str
    bus: str
    keychain: list[str]
    file: dict[str, str]


class SecretStore:
    """`secrets.json` lists the names that are in the keychain, and holds the values that are not."""

    def __init__(self, data_dir: str | Path) -> None:
        self.path = Path(data_dir, "secrets.json")

    def place(self, name: str) -> Place | None:
        index = self._load()
        return "keychain" if name in index["keychain"] else "file" if name in index["file"] else None

    def get(self, name: str) -> str | None:
        index = self._load()
        if name not in index["keychain"]:
            return index["file"].get(name)  # type: ignore[no-any-return]
        try:
            return _keyring(index).get_password(index["service"], name)  # type: ignore[no-any-return]
        except Exception as error:  # Each backend has errors of its own, outside keyring's hierarchy.
            message = tr("The keychain cannot be read ({reason}). Unlock it and try again.", reason=error)
            raise stored.StoredFileError(message) from error

    def set(self, name: str, value: str) -> Place:
        with self._changing() as index:
            if not _put_in_keychain(index, name, value):
                index["keychain"] = sorted({*index["keychain"]} - {name})
                index["file"][name] = value
                return "file"
            index["keychain"] = sorted({*index["keychain"], name})
            index["file"].pop(name, None)
            return "keychain"

    def delete(self, name: str) -> None:
        with self._changing() as index:
            index["file"].pop(name, None)
            if name in index["keychain"]:
                index["keychain"].remove(name)
                with contextlib.suppress(Exception):
                    _keyring(index).delete_password(index["service"], name)

    def clear(self) -> None:
        """Empties our part of the keychain, before the data folder is deleted. Raises StoredFileError if any stay."""
        index = self._load()
        for name in index["keychain"]:
            with contextlib.suppress(Exception):  # Also raised for one that is gone already.
                _keyring(index).delete_password(index["service"], name)
            try:
                stays = _keyring(index).get_password(index["service"], name) is not None
            except Exception:
                stays = True
            if stays:
                raise stored.StoredFileError(
                    tr("The keychain refused. In its own program, delete the items of {name}.", name=index["service"])
                )
        self.path.unlink(missing_ok=True)

    def names(self) -> list[str]:
        index = self._load()
        return sorted([*index["keychain"], *index["file"]])

    def remember_session(self) -> None:
        """Notes this login's session bus. Clients strip its address, and the keychain on Linux is behind it."""
        index = self._load()
        if index["keychain"] and os.environ.get(_BUS, index["bus"]) != index["bus"]:
            with self._changing():
                pass

    def _load(self) -> dict[str, Any]:
        # Named after the data folder, so that two homes that share a keychain keep their secrets apart.
        service = "mcptray-" + hashlib.sha256(os.fsencode(self.path.resolve())).hexdigest()[:12]
        saved = stored.load(self.path, FORMAT_VERSION, _File)
        return {"service": service, "bus": "", "keychain": [], "file": {}} | saved

    @contextlib.contextmanager
    def _changing(self) -> Iterator[dict[str, Any]]:
        from filelock import FileLock

        make_private_folder(self.path.parent)
        with FileLock(self.path.with_suffix(".lock")):
            index = self._load()
            index["bus"] = os.environ.get(_BUS, index["bus"])
            yield index
            stored.save(self.path, FORMAT_VERSION, index)


def _put_in_keychain(index: dict[str, Any], name: str, value: str) -> bool:
    try:
        keyring = _keyring(index)
        keyring.set_password(index["service"], name, value)
        # The backend that `keyring --disable` chooses takes any secret, and keeps none.
        return bool(keyring.get_password(index["service"], name) == value)
    except Exception:
        return False


def _keyring(index: dict[str, Any]) -> ModuleType:
    if index["bus"]:
        os.environ.setdefault(_BUS, index["bus"])
    import keyring

    return keyring
