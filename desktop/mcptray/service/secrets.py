"""Every secret and where it is used, and changing one in all of a server's entries."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote

from mcptray.clients.editing.plan import Plan
from mcptray.clients.layers import left_alone
from mcptray.clients.meaning import Keys, meaning
from mcptray.clients.secret_uses import Use, own_entry, text_at, uses_in, with_replaced
from mcptray.clients.table import client_by_id
from mcptray.clients.wrapping.bridge import bridge_invocation, bridged_entry, check_remote
from mcptray.clients.wrapping.managed import filled, key_store
from mcptray.clients.wrapping.relay import behind_same_relay, relay_invocation
from mcptray.common.bundled.instances import Instances, secret_name
from mcptray.common.bundled.kinds import kinds
from mcptray.common.errors import ConflictError, NotFoundError, UsageError
from mcptray.common.fields import Field
from mcptray.common.i18n import tr
from mcptray.common.masking.credentials import Credential, Place
from mcptray.common.masking.redaction import tail_of
from mcptray.common.secrets import SecretStore
from mcptray.model import Entry, Installed
from mcptray.service.bundled import BundledService
from mcptray.service.configs import ConfigService
from mcptray.service.stored_keys import StoredKeys
from mcptray.system.host import Host

LONGEST_VALUE = 65_536
_VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"


@dataclass(frozen=True)
class Holder:
    installed: Installed
    # Such as `env.GITHUB_TOKEN` or `args`.
    field: str
    # "config" is the client's own file. "keychain" and "file" are ours.
    kept_in: str


@dataclass(frozen=True)
class Secret:
    """One value that a server has under one name."""

    server: str
    name: str
    # None if it should be stored, and is not.
    value: str | None = field(repr=False)
    holders: tuple[Holder, ...]

    @property
    def tail(self) -> str:
        """The last four characters of a long one."""
        return tail_of(self.value or "")

    @property
    def clients(self) -> str:
        return ", ".join(dict.fromkeys(_title(it.installed) for it in self.holders))


class DifferentValuesError(ConflictError):
    """The entries hold different values, which may be production and staging."""

    def __init__(self, held: Sequence[Secret]) -> None:
        self.held = held
        title = tr("{name} has different values of {variable}.", name=held[0].server, variable=held[0].name)
        super().__init__(title, "\n".join(f"  {it.clients}: ***{it.tail}" for it in held))


@dataclass(frozen=True)
class Rekeying:
    title: str
    plans: list[Plan]
    # About entries that are left alone, and other places that hold the old value.
    warnings: list[str]
    # For a bundled server with no plan: its name, and the setting to save.
    setting: tuple[str, dict[str, str]] | None = field(default=None, repr=False)


@dataclass(eq=False)
class SecretService:
    _host: Host
    _configs: ConfigService
    _bundled: BundledService

    def all(self) -> list[Secret]:
        """By server. This may wait for the keychain."""
        entries = [it for listing in self._configs.listings() for it in listing.servers]
        keys = StoredKeys(self._host).read(entries)
        found = self._grouped([(it, use) for it in entries for use in uses_in(it, keys)])
        instances = Instances(self._host.data_dir)
        for server in self._bundled.servers():
            for key in instance.secret_keys if (instance := instances.get(server.name)) else ():
                kept_in, value = server.secrets.get(key, "file"), instances.secret(instance, key) if instance else None
                holders = tuple(Holder(it, key, kept_in) for it in self._bundled.installed_in(server.name))
                found.append(Secret(server.name, key, value, holders))
        return sorted(found, key=lambda it: (it.server.casefold(), it.name))

    def plan_set(
        self,
        name: str,
        variable: str,
        value: str,
        clients: Sequence[str] = (),
        project: Path | None = None,
        *,
        force: bool = False,
        only: Secret | None = None,
    ) -> Rekeying:
        """Raises DifferentValuesError, unless `force`, or `only` says which of the values to replace."""
        value, title = _checked(value), tr("Changed {variable} of {name}", variable=variable, name=name)
        if setting := self._setting(name, variable):
            old = [it.value for it in self.all() if (it.server, it.name) == (name, setting.key)]
            held_elsewhere, users = self._still_held(old, value, name, ()), self._bundled.installed_in(name)
            # History is kept by client's file, so a server that no client has is saved as a setting.
            if users and old and old != [value]:
                same = self._configs.plan.put(users[0].file, users[0].entry, overwrite=True, summary=title)
                return Rekeying(title, [same.with_rekeys({secret_name(name, setting.key): value})], held_elsewhere)
            return Rekeying(title, [], held_elsewhere, (name, {setting.key: value}))
        entries, keys = self._entries(name, variable, clients, project)
        if only:
            entries = [it for it in entries if it.file in {holder.installed.file for holder in only.holders}]
        uses = {it.file: self._uses_of(it, keys, variable) for it in entries}
        held = [it for it in self._grouped([(it, use) for it in entries for use in uses[it.file]]) if it.value]
        if len({it.value for it in held} - {value}) > 1 and not force:
            raise DifferentValuesError(held)
        # A variable that no entry has yet is a missing key. One that an option stands for is not added beside it.
        is_variable = all(use.where == f"env.{variable}" for found in uses.values() for use in found)
        plans, warnings = [], []
        for it in entries:
            if plan := self._plan(it, keys, uses[it.file], variable if is_variable else "", value):
                plans.append(plan)
            elif variable in meaning(self._host, it, keys).env:
                text = tr(
                    "{client} fills in {variable} by itself: change it where it comes from.",
                    client=_title(it),
                    variable=variable,
                )
                warnings.append(text)
            else:
                warnings.append(
                    tr("{client} has no {variable} in {name}.", client=_title(it), variable=variable, name=name)
                )
        if not plans:
            raise NotFoundError(tr("Nothing was changed."), "\n".join(warnings))
        changed = [(it, use) for it in entries for use in uses[it.file]]
        return Rekeying(title, plans, warnings + self._still_held([it.value for it in held], value, "", changed))

    def check_names(self, name: str, variable: str, clients: Sequence[str] = (), project: Path | None = None) -> None:
        """Raises what `plan_set` would for a wrong name, before the user is asked for the value."""
        if not self._setting(name, variable):
            self._entries(name, variable, clients, project)

    def save_setting(self, rekeying: Rekeying) -> list[str]:
        """Of a bundled server, which restarts with it. Returns what the user must be told."""
        if not (rekeying.setting and (server := self._bundled.get(rekeying.setting[0]))):
            return []
        saved = self._bundled.save(server.name, server.kind, {**server.settings, **rekeying.setting[1]}, confirmed=True)
        return self._bundled.secret_notices(saved)

    def _setting(self, name: str, variable: str) -> Field | None:
        server = self._bundled.get(name)
        fields = kinds()[server.kind].fields if server and server.is_set_up else ()
        return next((it for it in fields if it.type == "secret" and variable in (it.key, it.variable)), None)

    def _entries(
        self, name: str, variable: str, clients: Sequence[str], project: Path | None
    ) -> tuple[list[Installed], Keys]:
        found = [it for it in self._configs.find(name, clients, project) if it.file.project or not project]
        entries = [
            it
            for it in found
            if not left_alone(it) and not ((relay := relay_invocation(it.entry)) and relay.is_bundled)
        ]
        if not (found or self._bundled.get(name)):
            raise NotFoundError(
                tr("No client has a server called {name}.", name=name), tr("Run `mcptray list` to see the names.")
            )
        keys = StoredKeys(self._host).read(entries)
        is_local = any(not own_entry(it, keys).is_remote for it in entries)
        names = [it.name for it in self.all() if it.server == name]
        is_new = is_local and re.fullmatch(_VARIABLE, variable) and variable.upper() not in map(str.upper, names)
        if not (is_new or any(self._uses_of(it, keys, variable) for it in entries)):
            raise NotFoundError(
                tr("{name} has no secret called {variable}.", name=name, variable=variable),
                tr("Its secrets are: {names}.", names=", ".join(dict.fromkeys(names)) or tr("none")),
            )
        return entries, keys

    def _uses_of(self, installed: Installed, keys: Keys, variable: str) -> list[Use]:
        """A variable's or header's name also means all of its value, whether or not that looks secret."""
        entry, uses = own_entry(installed, keys), uses_in(installed, keys)
        if named := [it for it in uses if it.is_called(variable)]:
            return named
        place: Place = "headers" if entry.is_remote else "env"
        text = getattr(entry, place).get(variable)
        if text is None or client_by_id(installed.file.client).variables.find(text):
            return []
        # A sample value or an empty one is no other key.
        value = text if any(it.where == f"{place}.{variable}" for it in uses) else ""
        meant = filled(Entry("", value), dict(keys)).command
        return [Use(variable, meant, Credential(place, variable, variable, "", 0, len(text)))]

    def _plan(self, installed: Installed, keys: Keys, uses: list[Use], to_add: str, value: str) -> Plan | None:
        host, entry = self._host, own_entry(installed, keys)
        if not uses:
            if not to_add or entry.is_remote or to_add in meaning(host, installed, keys).env:
                return None
            entry = replace(entry, env={**entry.env, to_add: value})
        texts = [(use, _fitted(value, text_at(entry, use.found), use.found)) for use in uses]
        is_ours = key_store(host, installed.entry).path == SecretStore(host.data_dir).path
        stored = {use.reference: text for use, text in texts if use.reference and is_ours}
        entry = with_replaced(entry, [(use.found, text) for use, text in texts if use.reference not in stored])
        headers = {}
        if entry.is_remote and not client_by_id(installed.file.client).variables.find(entry.url):
            check_remote(entry)
        if entry.is_remote and not installed.entry.is_remote:
            remote, entry = entry, bridged_entry(host, entry, store=False)
            bridge = bridge_invocation(entry)
            headers = {key: remote.headers[header] for header, key in (bridge.secret_headers if bridge else ())}
        # A whole URL is no secret, but the password in it is, and is found by itself.
        secrets = [text for _, text in texts if "://" not in text] if uses else [value]
        entry = behind_same_relay(installed.entry, entry)
        plan = self._configs.plan.put(installed.file, entry, overwrite=True, secrets=secrets)
        return plan.with_rekeys({name: key for name, key in (stored | headers).items() if keys.get(name) != key})

    def _grouped(self, uses: Sequence[tuple[Installed, Use]]) -> list[Secret]:
        holders: dict[tuple[str, str, str | None], list[Holder]] = {}
        for it, use in uses:
            bridge = bridge_invocation(it.entry)
            stored = use.reference or dict(bridge.secret_headers if bridge else ()).get(str(use.found.key), "")
            kept_in = (key_store(self._host, it.entry).place(stored) or "missing") if stored else "config"
            holders.setdefault((it.entry.name, use.name, use.value), []).append(Holder(it, use.where, kept_in))
        return [Secret(*key, tuple(found)) for key, found in holders.items()]

    def _still_held(
        self, old: Sequence[str | None], new: str, bundled: str, changed: Sequence[tuple[Installed, Use]]
    ) -> list[str]:
        done = {(it.file, it.entry.name, use.where) for it, use in changed}
        warnings = []
        for secret in self.all():
            left = [it for it in secret.holders if (it.installed.file, secret.server, it.field) not in done]
            if (
                secret.value
                and secret.value != new
                and secret.value in old
                and secret.server != bundled
                and (left or not secret.holders)
            ):
                clients = replace(secret, holders=tuple(left)).clients or "mcptray"
                warnings.append(
                    tr(
                        "{name} in {client} still holds the old value, as {variable}.",
                        name=secret.server,
                        client=clients,
                        variable=secret.name,
                    )
                )
        return warnings


def _checked(value: str) -> str:
    """A pasted key often brings a space or a line's end along."""
    if not (value := value.strip()):
        raise UsageError(tr("The new value is empty, so nothing was changed."))
    if len(value) > LONGEST_VALUE or re.search(r"[\0\ud800-\udfff]", value):
        raise UsageError(tr("The new value must be text of at most {count} characters.", count=LONGEST_VALUE))
    return value


def _fitted(value: str, text: str, found: Credential) -> str:
    """The value as it has to stand in place of `found`: escaped inside a URL, and without a second `Bearer`."""
    before = text[: found.start]
    if re.search(r"://\S*$", before):
        return quote(value, safe="%" if re.search(r"%[0-9A-Fa-f]{2}", value) else "")
    return value.removeprefix("Bearer ") if before.endswith("Bearer ") else value


def _title(installed: Installed) -> str:
    title, project = client_by_id(installed.file.client).title, installed.file.project
    return f"{title} ({project.name})" if project else title
