"""Secrets, in the OS keychain or, where there is none, in a file that only the user can read."""

import contextlib
import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, TypedDict

from mcptray.common import stored
from mcptray.common.atomic import make_private_folder
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr

FORMAT_VERSION = 1
_BUS = "DBUS_SESSION_BUS_ADDRESS"
# Windows takes 2,560 bytes, and a character can be four.
_LONGEST_ITEM = 640 if sys.platform == "win32" else sys.maxsize

Place = Literal["keychain", "file"]


class _File(TypedDict, total=False):
    service: str
    bus: str
    keychain: list[str]
    file: dict[str, str]
    parts: dict[str, list[str]]
    allow_file: bool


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
            return _read_items(index, _items_of(index, name))
        except Exception as error:  # Each backend has errors of its own, outside keyring's hierarchy.
            message = tr("The keychain cannot be read ({reason}). Unlock it and try again.", reason=error)
            raise stored.StoredFileError(message) from error

    def set(self, name: str, value: str) -> Place:
        """Raises McptrayError if there is a keychain and it refuses, unless the user has allowed the file."""
        with self._changing() as index:
            earlier, items = _items_of(index, name), _put_in_keychain(index, name, value)
            _forget(index, name)
            if not items:
                index["file"][name] = value
            else:
                index["keychain"] = sorted([*index["keychain"], name])
                index["parts"] |= {name: items} if len(items) > 1 else {}
        if items:
            _delete_items(index, {*earlier} - {*items})
        return "keychain" if items else "file"

    def allows_file(self) -> bool:
        """Whether a secret that the keychain refuses may go to the file."""
        return bool(self._load()["allow_file"])

    def allow_file(self, is_allowed: bool) -> None:
        with self._changing() as index:
            index["allow_file"] = is_allowed

    def delete(self, name: str) -> None:
        with self._changing() as index:
            _delete_items(index, _items_of(index, name))
            _forget(index, name)

    def clear(self) -> None:
        """Empties our part of the keychain, before the data folder is deleted. Raises StoredFileError if any stay."""
        index = self._load()
        for name in (item for secret in index["keychain"] for item in _items_of(index, secret)):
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
        return {"service": service, "bus": "", "keychain": [], "file": {}, "parts": {}, "allow_file": False} | saved

    @contextlib.contextmanager
    def _changing(self) -> Iterator[dict[str, Any]]:
        from filelock import FileLock

        make_private_folder(self.path.parent)
        with FileLock(self.path.with_suffix(".lock")):
            index = self._load()
            index["bus"] = os.environ.get(_BUS, index["bus"])
            yield index
            stored.save(self.path, FORMAT_VERSION, index)


def _items_of(index: dict[str, Any], name: str) -> list[str]:
    """The names under which the keychain has a secret: its own, or one for each part of a long one."""
    return index["parts"].get(name, [name]) if name in index["keychain"] else []


def _forget(index: dict[str, Any], name: str) -> None:
    index["keychain"] = [other for other in index["keychain"] if other != name]
    index["parts"].pop(name, None)
    index["file"].pop(name, None)


def _put_in_keychain(index: dict[str, Any], name: str, value: str) -> list[str]:
    """Returns its items, or none if the secret must go to the file."""
    parts = {name: value}
    if len(value) > _LONGEST_ITEM:
        # Under new names, so that the old value stays whole until the new one is.
        starts = range(0, len(value), _LONGEST_ITEM)
        parts = {f"part-{os.urandom(8).hex()}": value[start : start + _LONGEST_ITEM] for start in starts}
    try:
        keyring = _keyring(index)
        keyring.get_keyring()
    except Exception:
        return []
    try:
        for item, part in parts.items():
            keyring.set_password(index["service"], item, part)
        # The backend that `keyring --disable` chooses takes any secret, and keeps none.
        return list(parts) if _read_items(index, parts) == value else []
    except Exception as error:
        _delete_items(index, parts.keys() - {name})
        if index["allow_file"] or isinstance(error, keyring.errors.NoKeyringError):
            return []
        raise McptrayError(
            tr("The keychain refused to keep a secret ({reason}).", reason=error),
            tr(
                "Unlock it or allow mcptray, and try again. To use a private file instead, switch that on in "
                "Preferences, or run `mcptray preferences secrets_in_file=true`."
            ),
        ) from error


def _read_items(index: dict[str, Any], items: Iterable[str]) -> str | None:
    parts = [_keyring(index).get_password(index["service"], item) for item in items]
    return None if None in parts else "".join(parts)


def _delete_items(index: dict[str, Any], items: Iterable[str]) -> None:
    for item in items:
        with contextlib.suppress(Exception):
            _keyring(index).delete_password(index["service"], item)


def _keyring(index: dict[str, Any]) -> ModuleType:
    if index["bus"]:
        os.environ.setdefault(_BUS, index["bus"])
    import keyring

    return keyring
