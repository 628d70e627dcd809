"""Bundled servers that have been set up: one file each, which the app writes and the server reads."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import GenericAlias
from typing import Any, Required, TypedDict
from urllib.parse import quote, unquote

from mcptray.common import stored
from mcptray.common.atomic import when_free
from mcptray.common.bundled.kinds import Kind, kinds
from mcptray.common.errors import UsageError
from mcptray.common.i18n import tr
from mcptray.common.secrets import Place, SecretStore

FORMAT_VERSION = 1
# By a setting's type. The others are stored as text.
_STORED_AS = {"integer": int, "number": float, "boolean": bool}


class _File(TypedDict, total=False):
    kind: Required[str]
    settings: dict[str, Any]
    secrets: list[str]
    revision: int


@dataclass(frozen=True)
class Instance:
    name: str
    kind: str
    # Without the secret ones.
    settings: Mapping[str, Any] = field(default_factory=dict)
    secret_keys: tuple[str, ...] = ()
    # Grows with each save, so that a changed secret also makes the instance compare as different.
    revision: int = 0


class Instances:
    def __init__(self, data_dir: str | Path) -> None:
        self.folder = Path(data_dir, "servers")
        self.secrets = SecretStore(data_dir)

    def names(self) -> list[str]:
        """A kind with no settings needs no set-up, so it is always there."""
        ready = [kind.id for kind in kinds().values() if not kind.fields]
        return [*ready, *sorted({unquote(file.stem) for file in self.folder.glob("*.json")} - {*ready})]

    def get(self, name: str) -> Instance | None:
        path = self._path(name)
        # Asked for Shop.json, Windows and macOS would open shop.json, and for con.json Windows opens the keyboard.
        fields = stored.load(path, FORMAT_VERSION, _File) if name in self.names() else {}
        if not fields:
            return Instance(name, name) if name in kinds() and not kinds()[name].fields else None
        settings = fields.get("settings", {})
        if fields["kind"] not in kinds():
            raise stored.damaged(path, tr("“kind” must be one of: {kinds}", kinds=", ".join(kinds())))
        for setting in kinds()[fields["kind"]].fields:
            if setting.key in settings:
                one = _STORED_AS.get(setting.type, str)
                shape = GenericAlias(list, one) if setting.multiple else one
                stored.check(path, settings[setting.key], shape, f"settings.{setting.key}")
        return Instance(name, fields["kind"], settings, tuple(fields.get("secrets", ())), fields.get("revision", 0))

    def values(self, instance: Instance) -> dict[str, Any]:
        """Its settings with the secret ones. This may wait for the keychain."""
        return {**instance.settings, **{key: self.secret(instance, key) for key in instance.secret_keys}}

    def secret(self, instance: Instance, key: str) -> str | None:
        """This may wait for the keychain."""
        return self.secrets.get(secret_name(instance.name, key))

    def secret_settings(self, name: str) -> tuple[str, ...]:
        """The values that must not appear in that server's log. This may wait for the keychain."""
        try:
            instance = self.get(name)
            values = [self.secret(instance, key) for key in instance.secret_keys] if instance else []
        except stored.StoredFileError:  # The server meets the same error, and reports it.
            return ()
        return tuple(filter(None, values))

    def places(self, instance: Instance) -> dict[str, Place]:
        """Where each of its secrets is kept."""
        places = {key: self.secrets.place(secret_name(instance.name, key)) for key in instance.secret_keys}
        return {key: place for key, place in places.items() if place}

    def save(self, name: str, kind: str, values: Mapping[str, Any]) -> Instance:
        """Stores checked values, secret ones included, in place of all earlier ones."""
        old = self.get(name) or Instance(name, kind)
        secret_keys = tuple(
            field.key for field in kinds()[kind].fields if field.type == "secret" and field.key in values
        )
        for key in secret_keys:
            self.secrets.set(secret_name(name, key), values[key])
        settings = {key: value for key, value in values.items() if key not in secret_keys}
        new = Instance(name, kind, settings, secret_keys, old.revision + 1)
        fields = {"kind": kind, "settings": settings, "secrets": secret_keys, "revision": new.revision}
        stored.save(self._path(name), FORMAT_VERSION, fields)
        for key in set(old.secret_keys) - set(secret_keys):
            self.secrets.delete(secret_name(name, key))
        return new

    def follow(self, changed_secrets: Collection[str]) -> None:
        """Gives a new revision to each instance with one of these secrets, so that its server restarts."""
        for name in self.names():
            if any(it.startswith(secret_name(name, "")) for it in changed_secrets):
                fields = stored.load(self._path(name), FORMAT_VERSION, _File)
                stored.save(self._path(name), FORMAT_VERSION, fields | {"revision": fields.get("revision", 0) + 1})

    def remove(self, name: str) -> None:
        if instance := self.get(name):
            when_free(lambda: self._path(name).unlink(missing_ok=True))
            for key in instance.secret_keys:
                self.secrets.delete(secret_name(name, key))

    def _path(self, name: str) -> Path:
        return self.folder / f"{quote(name, safe='')}.json"


def check_instance_name(name: str, kind: Kind) -> None:
    """The name becomes a file's, a socket's and an entry's in every client, so it is held to the strictest rule."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,47}", name):
        raise UsageError(
            tr("“{name}” cannot be a bundled server's name.", name=name),
            tr("Use up to 48 letters (A to Z), digits, - and _, starting with a letter or a digit."),
        )
    if re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", name):
        raise UsageError(tr("Windows keeps the name “{name}” for a device.", name=name), tr("Choose another name."))
    if name.lower() in kinds() and name != kind.id:
        raise UsageError(tr("The name “{name}” belongs to a bundled server.", name=name), tr("Choose another name."))


def secret_name(instance: str, key: str) -> str:
    return f"server/{instance}/{key}"
