"""Moving a set-up to another computer: writing an export, and installing what one describes."""

from __future__ import annotations

import itertools
import json
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcptray.catalog import exported
from mcptray.catalog.client_entry import checked_values, needs_bridge
from mcptray.catalog.draft import Draft
from mcptray.clients.editing.sharing import credentials_with
from mcptray.clients.launch.startable import made_portable
from mcptray.clients.meaning import NEUTRAL, VARIABLE_FEATURES, Keys, compared, differing, meaning, unwrapped
from mcptray.clients.secret_uses import uses_in, with_replaced
from mcptray.clients.table import client_by_id
from mcptray.clients.wrapping.bridge import BRIDGE_FEATURES
from mcptray.clients.wrapping.managed import managed_entry
from mcptray.clients.wrapping.relay import behind_relay, relay_invocation
from mcptray.common.bundled.kinds import kinds
from mcptray.common.errors import NotFoundError
from mcptray.common.i18n import tr
from mcptray.common.managed.options import Options
from mcptray.common.managed.references import references_in
from mcptray.common.masking.redaction import entry_secrets, redact_data
from mcptray.model import Entry, Installed
from mcptray.service.configs import ALL_CLIENTS, ConfigService
from mcptray.service.installing import InstallService
from mcptray.service.managing import ManagingService
from mcptray.service.profiles import ProfileService
from mcptray.service.proposals import Request
from mcptray.service.servers import Inventory, Server
from mcptray.service.syncing import Batch, SyncService
from mcptray.system import commands
from mcptray.system.host import Host

if TYPE_CHECKING:
    from mcptray.doctor.findings import Progress


@dataclass
class Export:
    document: dict[str, Any]
    # What was left out, or may not work elsewhere.
    notes: list[str]


@dataclass(frozen=True)
class Chosen:
    """One of several servers that the user is adding at once."""

    draft: Draft
    values: Mapping[str, Any] = field(default_factory=dict, repr=False)
    # Only into those clients that had it where it was exported, if any of them is among the targets.
    as_exported: bool = False


@dataclass(eq=False)
class ExportService:
    _host: Host
    _configs: ConfigService
    _installing: InstallService
    _syncing: SyncService
    _managing: ManagingService
    _profiles: ProfileService

    def export(self, inventory: Inventory, names: Sequence[str] = ()) -> Export:
        """The named servers, or all but those that only a project or a plugin has."""
        servers = [
            it for it in inventory.servers([], {}).values() if it.entries or (it.bundled and it.bundled.settings)
        ]
        if unknown := [name for name in names if name not in {it.name for it in servers}]:
            raise NotFoundError(
                tr("No client has a server called {name}.", name=unknown[0]), tr("Run `mcptray list` to see the names.")
            )
        writer = _Writer(self._host, inventory.keys)
        writer.notes += [listing.error.title for listing in inventory.listings if listing.error]
        # Of two with one name, the one that clients have.
        chosen = {it.name: it for it in sorted(servers, key=lambda it: bool(it.entries))}
        for server in chosen.values():
            if server.name in names or (not names and (server.own_entries or server.bundled)):
                writer.add(server, self._managing.options(server.name))
        profiles = {
            name: {
                client: [it for it in on if it in writer.extras]
                for client, on in profile.items()
                if client in writer.clients
            }
            for name, profile in inventory.profiles.items()
            if not names
        }
        ours = {"version": exported.FORMAT_VERSION, "servers": writer.extras, "profiles": profiles}
        return Export({"mcpServers": writer.entries, exported.KEY: ours}, list(dict.fromkeys(writer.notes)))

    def requests(self, chosen: Chosen, like: Request) -> list[Request]:
        """`like` gives the project, the options and the clients: with none, all that are installed."""
        draft, extras = chosen.draft, chosen.draft.exported
        clients = list(like.clients or self._configs.targets([ALL_CLIENTS], like.project))
        if extras and chosen.as_exported:
            clients = [it for it in clients if it in extras.enabled_in] or clients
        like = replace(like, draft=draft, values=chosen.values, clients=clients)
        if extras is None:
            return [like]
        like = replace(like, manage=like.manage or extras.is_managed, version=extras.version)
        if extras.kind:
            values = checked_values(draft, chosen.values)
            settings = exported.each_text(
                extras.settings, lambda it: replace(draft, entry=Entry("", it)).filled(values).command
            )
            like = replace(like, draft=self._installing.draft_of_kind(extras.kind, draft.name, settings), values={})
        requests = []
        for client in clients:
            entry = (
                like.draft.entry if extras.kind else replace(extras.variants.get(client, draft.entry), name=draft.name)
            )
            if extras.mends and not (extras.kind or entry.is_remote):
                entry = managed_entry(self._host, client, behind_relay(self._host, client, entry, extras.mends))
            one = replace(like.draft, entry=entry)
            fields = dict(extras.own_fields.get(client, {}))
            if not needs_bridge(one, self._configs.file(client, like.project)):
                fields = {key: value for key, value in fields.items() if key not in BRIDGE_FEATURES.values()}
            is_on = extras.enabled_in.get(client, extras.is_on)
            requests.append(replace(like, draft=one, clients=[client], enabled=is_on, own_fields=fields))
        return requests

    async def ready(
        self,
        chosen: Sequence[Chosen],
        like: Request,
        *,
        check: bool = True,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> Batch:
        """Checks each server, and stores the options and profiles of those that pass."""
        import asyncio

        makers = {it.draft.name: partial(self.requests, it, like) for it in chosen}
        batch = await self._syncing.ready_all(makers, check=check, on_progress=on_progress)
        passed = {name for plan in batch.plans for name in plan.names}
        await asyncio.to_thread(self._store, [it.draft for it in chosen if it.draft.name in passed], check, batch)
        return batch

    def _store(self, drafts: Sequence[Draft], was_checked: bool, batch: Batch) -> None:
        extras = {draft.name: draft.exported for draft in drafts if draft.exported}
        for name, it in extras.items():
            if it.options:
                hidden = self._managing.options(name).hidden | it.options.get("hidden", {})
                self._managing.set_options(name, **{**it.options, "hidden": hidden})
            if it.version and not was_checked:
                text = tr(
                    "To lock {name} at {version} again, run `mcptray manage {name}`, then "
                    "`mcptray update {name} --to {version}`.",
                    name=name,
                    version=it.version,
                )
                batch.notes.append(text)
        have, new = self._profiles.all(), {}
        for name, profile in next((it.profiles for it in extras.values()), {}).items():
            anywhere = sorted({server for on in profile.values() for server in on})
            # In a client that did not have a server, it is on wherever the profile had it on in any.
            here = {
                client: [
                    draft.name
                    for draft in drafts
                    if draft.exported
                    and draft.name
                    in (profile.get(client, anywhere) if client in draft.exported.enabled_in else anywhere)
                ]
                for client in dict.fromkeys(plan.file.client for plan in batch.plans)
            }
            if name not in have:
                new[name] = here
            elif any(set(on) != set(have[name].get(client, ())) for client, on in here.items()):
                batch.notes.append(tr("You already have a profile called {name}, which was kept.", name=name))
        if new:
            self._profiles.put(new)


class _Writer:
    def __init__(self, host: Host, keys: Keys) -> None:
        self._host, self._keys = host, keys
        self.entries: dict[str, Any] = {}
        self.extras: dict[str, Any] = {}
        self.clients: set[str] = set()
        self.notes: list[str] = []
        # The value that each placeholder stands for, so that two keys never share one.
        self._values: dict[str, object] = {}

    def add(self, server: Server, options: Options) -> None:
        owned = {it.file.client: it for it in reversed(server.own_entries)}
        clients: dict[str, dict[str, Any]] = {
            client: {"enabled": it.entry.enabled, **self._own_fields(it)} for client, it in reversed(owned.items())
        }
        chosen = {key: value for key in exported.OPTIONS if (value := getattr(options, key)) != getattr(Options(), key)}
        extras: dict[str, Any] = {"clients": clients, "options": chosen, "version": server.version}
        if server.bundled:
            names = {
                key: self._placeholder(server.name, f"{server.name}_{key}", object()) for key in server.bundled.secrets
            }
            data = exported.each_text({**server.bundled.settings, **names}, partial(exported.with_tilde, self._host))
            extras["bundled"] = {"kind": server.bundled.kind, "settings": data}
            paths = [field.key for field in kinds()[server.bundled.kind].fields if field.type in ("file", "folder")]
            lists = (data[key] if isinstance(data[key], list) else [data[key]] for key in paths if key in data)
            texts = [text for values in lists for text in values]
        else:
            texts = self._add_entries(server, owned, extras)
        extras["paths"] = self._paths(server.name, texts)
        self.clients |= clients.keys()
        self.extras[server.name] = {key: value for key, value in extras.items() if value}

    def _add_entries(self, server: Server, owned: Mapping[str, Installed], extras: dict[str, Any]) -> list[str]:
        original, names = server.original, dict[str, str]()
        entry = self._portable(original, names)
        is_on = any(it.entry.enabled for it in owned.values() or [original])
        self.entries[server.name] = exported.written(entry) | ({} if is_on else {"disabled": True})
        relay = relay_invocation(original.entry)
        extras |= {"managed": server.is_managed, "mends": list(relay.mends) if relay else []}
        texts = entry.texts
        for client, it in owned.items():
            if not any(file == it.file for file, _ in server.differences(original)):
                continue
            other = self._portable(it, names)
            if server.is_broken_in(client) or not differing(*compared([entry, other])):
                self.notes.append(
                    tr(
                        "{name} is exported for {client} as {other} has it.",
                        name=server.name,
                        client=client_by_id(client).title,
                        other=client_by_id(original.file.client).title,
                    )
                )
            else:
                extras["clients"][client]["entry"] = exported.written(other)
                texts += other.texts
        return texts

    def _portable(self, installed: Installed, names: dict[str, str]) -> Entry:
        """`names` has the placeholders of this server by the names of their secrets, and gains new ones."""
        host, server = self._host, installed.entry.name
        # With no keys, the stored ones are found by their names, and no value is ever in hand.
        entry = meaning(host, installed, {})
        if entry.is_remote and not installed.entry.is_remote:
            entry = meaning(host, installed, self._keys)
        stored = {use.found.value: use for use in uses_in(installed, self._keys) if use.reference}
        hidden = [it for it in entry_secrets(entry) if not (references_in(it) or _is_path(it))]
        bridged = [
            it for it in entry.headers.values() if not installed.entry.is_remote and not NEUTRAL.variables.find(it)
        ]
        whole = [it.removeprefix("Bearer ") for it in bridged]
        found = credentials_with(entry, [*stored, *hidden, *whole])
        replacements = []
        for credential in (it for it in found if not NEUTRAL.variables.find(it.value)):
            use = stored.get(credential.value)
            name, value = (use.name, use.value or object()) if use else (credential.variable, credential.value)
            if name not in names:
                names[name] = self._placeholder(server, name, value)
            replacements.append((credential, names[name]))
        entry = made_portable(with_replaced(entry, replacements))
        program = Path(entry.command)
        if program.is_absolute() and (usual := commands.find_command(host, program.name)) and usual == program:
            entry = replace(entry, command=commands.program_name(entry.command) if host.is_windows else program.name)
        entry = replace(entry, env={name: text for name, text in entry.env.items() if name.upper() != "PATH"})
        return entry.with_texts(partial(exported.with_tilde, host))

    def _placeholder(self, server: str, name: str, value: object) -> str:
        stems = [re.sub(r"[^A-Z0-9]+", "_", it.upper()).strip("_") or "KEY" for it in (name, f"{server}_{name}")]
        numbered = (f"{stems[1]}_{number}" for number in itertools.count(2))
        free = next(it for it in itertools.chain(stems, numbered) if self._values.setdefault(it, value) == value)
        return exported.placeholder(free)

    def _own_fields(self, installed: Installed) -> dict[str, Any]:
        client, kept = client_by_id(installed.file.client), {}
        carried = {"type", *(client.features.get(feature) for feature in VARIABLE_FEATURES)}
        for key, value in unwrapped(installed, {}).extra.items():
            if key in carried or value in ([], {}, None):
                continue
            if redact_data({key: value}) == {key: value} and _is_json(value):
                kept[key] = exported.each_text(value, partial(exported.with_tilde, self._host))
            else:
                text = tr(
                    "{field} of {name} in {client} is left out, since it may hold a secret.",
                    field=key,
                    name=installed.entry.name,
                    client=client.title,
                )
                self.notes.append(text)
        return {"fields": kept} if kept else {}

    def _paths(self, server: str, texts: Collection[str]) -> dict[str, bool]:
        """The import asks for those that the other computer lacks."""
        real = {it: self._host.home / it[2:] if it[:2] in ("~", "~/") else Path(it) for it in texts}
        paths = {text: path.is_dir() for text, path in real.items() if path.is_absolute() and os.path.exists(path)}
        if outside := [path for path in paths if not path.startswith("~")]:
            self.notes.append(
                tr(
                    "{name} needs {path}, which is outside your home folder. "
                    "The import asks for it where it is missing.",
                    name=server,
                    path=outside[0],
                )
            )
        return paths


def _is_path(text: str) -> bool:
    return os.path.isabs(text) and os.path.exists(text)


def _is_json(value: object) -> bool:
    """TOML also has dates."""
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True
