"""Our own servers and their settings, which every client that has the server shares."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcptray.catalog import trials
from mcptray.catalog.trials import CheckResult
from mcptray.clients.table import client_by_id
from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.common.bundled.instances import Instance, Instances, check_instance_name
from mcptray.common.bundled.kinds import kind_by_id, kinds
from mcptray.common.bundled.settings import from_env_file, from_variables
from mcptray.common.errors import ConflictError, McptrayError, NotFoundError, UsageError
from mcptray.common.fields import check_values
from mcptray.common.i18n import tr
from mcptray.common.secrets import Place
from mcptray.common.stored import StoredFileError
from mcptray.model import Installed
from mcptray.service.configs import ConfigService
from mcptray.system.host import Host


@dataclass(frozen=True)
class BundledServer:
    name: str
    kind: str
    is_set_up: bool
    # Without the secret ones.
    settings: Mapping[str, Any] = field(default_factory=dict)
    # Each secret setting that has a value, and where that is kept.
    secrets: Mapping[str, Place] = field(default_factory=dict)


class SharedSettingsError(ConflictError):
    """Clients have this server, and the new settings would change what they can reach."""


class BundledService:
    def __init__(self, host: Host, configs: ConfigService) -> None:
        self._host = host
        self._configs = configs
        self._instances = Instances(self._host.data_dir)

    def servers(self) -> list[BundledServer]:
        """Every instance, and each kind that is not set up yet, in the kinds' order."""
        found = {kind: BundledServer(kind, kind, is_set_up=False) for kind in kinds()}
        found |= {it.name: it for it in self._read_each() if isinstance(it, BundledServer)}
        order = list(kinds())
        return sorted(found.values(), key=lambda it: (order.index(it.kind), it.name != it.kind, it.name))

    def damage(self) -> list[str]:
        """A message for each file that cannot be read, and so keeps a server out of `servers`."""
        return list(dict.fromkeys(str(it) for it in self._read_each() if isinstance(it, StoredFileError)))

    def get(self, name: str) -> BundledServer | None:
        if instance := self._instances.get(name):
            return self._describe(instance)
        return BundledServer(name, name, is_set_up=False) if name in kinds() else None

    def installed_in(self, name: str) -> list[Installed]:
        """The entries that lead to this server, whatever the user has renamed them to."""
        data_dir = self._host.data_dir
        return [
            installed
            for listing in self._configs.listings()
            for installed in listing.servers
            if (invocation := relay_invocation(installed.entry))
            and invocation.is_bundled
            and (invocation.name, Path(invocation.data_dir)) == (name, data_dir)
        ]

    def checked(self, name: str, kind: str, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values that `save` would store: typed, with defaults, and with the stored secret for a blank one."""
        described = kind_by_id(kind)
        check_instance_name(name, described)
        stored: dict[str, Any] = {}
        # On Windows and macOS, names that differ only in case would share one file.
        taken = next((other for other in self._instances.names() if other.lower() == name.lower()), name)
        if instance := self._instances.get(name) or self._instances.get(taken):
            if (instance.kind, instance.name) != (kind, name):
                raise UsageError(
                    tr("“{name}” is already a {kind} server.", name=instance.name, kind=instance.kind),
                    tr("Choose another name."),
                )
            if blank := [key for key in instance.secret_keys if not values.get(key)]:
                stored = {key: value for key, value in self._instances.values(instance).items() if key in blank}
        return check_values(described.fields, {**values, **stored})

    def changes(self, name: str, checked: Mapping[str, Any]) -> list[str]:
        """The keys whose `checked` values differ from the stored ones."""
        instance = self._instances.get(name)
        if instance is None:
            return []
        stored = self._instances.values(instance)
        return [
            item.key
            for item in kinds()[instance.kind].fields
            if _comparable(stored.get(item.key, item.default)) != _comparable(checked.get(item.key))
        ]

    def affected_clients(self, name: str, checked: Mapping[str, Any]) -> list[str]:
        """The titles of the clients whose reach these settings would change."""
        return self._clients_with(name) if self.changes(name, checked) else []

    def require_unshared(self, name: str, checked: Mapping[str, Any]) -> None:
        if clients := self.affected_clients(name, checked):
            raise SharedSettingsError(
                tr(
                    "“{name}” is installed in {clients}. Changing its settings ({keys}) changes what can be reached "
                    "from there.",
                    name=name,
                    clients=", ".join(clients),
                    keys=", ".join(self.changes(name, checked)),
                ),
                tr("Confirm the change, or make a second instance under another name."),
            )

    def save(self, name: str, kind: str, values: Mapping[str, Any], *, confirmed: bool = False) -> BundledServer:
        """Stores `values` in place of the earlier settings. A blank secret keeps the stored one."""
        checked = self.checked(name, kind, values)
        if not confirmed:
            self.require_unshared(name, checked)
        instance = self._instances.get(name)
        # Saving restarts the running server, so equal settings are left alone.
        if instance is None or self.changes(name, checked):
            instance = self._instances.save(name, kind, checked)
        return self._describe(instance)

    def remove(self, name: str, *, confirmed: bool = False) -> None:
        """Forgets the settings and secrets. Entries in clients stay, so the user must confirm if there are any."""
        if name in kinds() and not kinds()[name].fields:
            raise UsageError(
                tr("“{name}” has no settings to remove.", name=name), tr("Stop it, or uninstall it from a client.")
            )
        if self._instances.get(name) is None:
            raise NotFoundError(tr("No bundled server “{name}” has been set up.", name=name))
        if (clients := self._clients_with(name)) and not confirmed:
            raise ConflictError(
                tr(
                    "“{name}” is installed in {clients}, and would stop working.", name=name, clients=", ".join(clients)
                ),
                tr("Uninstall it there first."),
            )
        self._instances.remove(name)

    async def test(self, name: str, kind: str, values: Mapping[str, Any]) -> CheckResult:
        """Tries the settings without saving them."""
        import asyncio

        checked = await asyncio.to_thread(self.checked, name, kind, values)
        return await trials.test_settings(self._host, kinds()[kind], checked)

    def example(self, kind: str, folder: Path | None = None) -> dict[str, Any]:
        """Writes a working sample, and returns the settings that use it."""
        with_example = [one.id for one in kinds().values() if one.has_example]
        if kind not in with_example:
            raise UsageError(tr("There is an example for: {kinds}.", kinds=", ".join(with_example)))
        host = self._host
        return trials.write_example(host, kinds()[kind], (folder or host.data_dir / "examples" / kind).absolute())

    def values_from_env_file(self, kind_id: str, path: Path) -> dict[str, Any]:
        """Unlike a server at its start, a user who chose a file wants to hear that it holds nothing of use."""
        kind = kind_by_id(kind_id)
        values = from_env_file(kind, path)
        if not values:
            others = ["DB_HOST…", "DATABASE_URL"] if kind.url_schemes else []
            variables = ", ".join([*(field.variable for field in kind.fields if field.variable), *others])
            raise McptrayError(
                tr("{path} has no setting for {kind}.", path=path, kind=kind.id),
                tr("It is read for: {variables}.", variables=variables or tr("none")),
            )
        return values

    def values_from_environment(self, kind: str) -> dict[str, Any]:
        return from_variables(kind_by_id(kind), self._host.env)

    def secret_notices(self, server: BundledServer) -> list[str]:
        """What to tell the user about secrets that are not in a keychain."""
        return [self.no_keychain_notice()] if "file" in server.secrets.values() else []

    def no_keychain_notice(self) -> str:
        path = self._instances.secrets.path
        return tr("No keychain is available, so the secret is in the file {path}, which only you can read.", path=path)

    def _clients_with(self, name: str) -> list[str]:
        return list(dict.fromkeys(client_by_id(installed.file.client).title for installed in self.installed_in(name)))

    def _read_each(self) -> Iterator[BundledServer | StoredFileError]:
        for name in self._instances.names():
            try:
                if instance := self._instances.get(name):
                    yield self._describe(instance)
            except StoredFileError as error:
                yield error

    def _describe(self, instance: Instance) -> BundledServer:
        places = self._instances.places(instance)
        return BundledServer(instance.name, instance.kind, True, instance.settings, places)


def _comparable(value: Any) -> Any:
    return sorted(value) if isinstance(value, list | tuple) else value
