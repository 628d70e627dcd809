"""Takes mcptray out of every client, so that it and its data folder can be deleted."""

import itertools
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from mcptray.clients.editing.plan import Plan
from mcptray.clients.editing.writing import write_error
from mcptray.clients.parking import ParkedEntry, Parking
from mcptray.clients.reading import read_content
from mcptray.clients.table import client_by_id, is_shared
from mcptray.clients.translation import unbridged
from mcptray.clients.wrapping.bridge import bridge_invocation, without_bridge
from mcptray.clients.wrapping.managed import as_meant
from mcptray.clients.wrapping.relay import relay_invocation, without_relay
from mcptray.common.atomic import make_private_folder, write_atomically
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.common.managed.options import Options
from mcptray.locking.store import LockStore
from mcptray.model import Entry, Installed
from mcptray.service.configs import ConfigService
from mcptray.service.managing import ManagingService
from mcptray.service.recording import RecordingService
from mcptray.system.host import Host


@dataclass
class Detachment:
    """What detaching would do. Call `save_disabled` first, then apply the plans in order."""

    plans: list[Plan] = field(default_factory=list)
    # A sentence for each server that will, or may, stop working.
    losses: list[str] = field(default_factory=list)
    # A sentence for each file or entry that mcptray cannot be taken out of.
    faults: list[str] = field(default_factory=list)
    # The disabled entries that only the data folder holds: the text of each file to save, by its path.
    disabled: dict[Path, str] = field(default_factory=dict, repr=False)
    disabled_names: list[str] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.plans or self.losses or self.faults or self.disabled)

    @property
    def notice(self) -> str:
        """What the user must be told beforehand."""
        lines = [tr("These servers will stop working, or may:")] if self.losses else []
        lines += [f"• {loss}" for loss in self.losses]
        if self.disabled:
            names, folder = ", ".join(self.disabled_names), next(iter(self.disabled)).parent
            lines.append(
                tr("These disabled servers stay off, and are saved in {folder}: {names}", folder=folder, names=names)
            )
        return "\n".join(lines)


class DetachService:
    def __init__(
        self, host: Host, configs: ConfigService, recording: RecordingService, managing: ManagingService
    ) -> None:
        self._host = host
        self._configs = configs
        self._recording = recording
        self._managing = managing

    def plan(self) -> Detachment:
        detachment = Detachment()
        for listing in self._configs.listings():
            if listing.error:
                path = listing.file.path
                detachment.faults.append(
                    tr("{path} cannot be read, and may still name mcptray. Run `mcptray doctor`.", path=path)
                )
            for installed in listing.servers:
                try:
                    plan, loss = self._plan_entry(installed)
                except McptrayError as error:  # One entry must not keep mcptray in all the others.
                    detachment.faults.append(f"{_label(installed.entry.name, installed.file.client)}: {error}")
                    continue
                detachment.plans += [plan] if plan else []
                if loss:
                    detachment.losses.append(f"{_label(installed.entry.name, installed.file.client)}: {loss}")
        self._plan_disabled(detachment)
        return detachment

    def save_disabled(self, detachment: Detachment) -> None:
        """They are not put back, since that would start servers which the user switched off."""
        for path, text in detachment.disabled.items():
            try:
                make_private_folder(path.parent)
                write_atomically(path, text.encode(errors="backslashreplace"), private=True)
            except OSError as error:
                raise write_error(path, error) from error

    def _plan_entry(self, installed: Installed) -> tuple[Plan | None, str]:
        """The change that frees an entry, if there is one, and why its server will stop working, if it will."""
        entry, file = installed.entry, installed.file
        relay, plain, client = relay_invocation(entry), without_relay(entry), client_by_id(file.client)
        if relay and relay.is_bundled:
            return self._configs.plan.remove(file, entry.name), tr("It is part of mcptray, and is removed.")
        if bridge := bridge_invocation(plain):
            if bridge.transport not in client.dialect.transports:
                loss = tr("{client} cannot reach {name} without mcptray.", client=client.title, name=entry.name)
                return self._configs.plan.remove(file, entry.name), loss
            remote, notes = unbridged(self._host, without_bridge(self._host, plain), client.id)
            summary = tr("Connected {client} straight to {name}", name=entry.name, client=client.title)
            plan = self._configs.plan.put(file, remote, overwrite=True, summary=summary)
            exposed = tr("The headers of {name} are now in {path} as plain text.", name=entry.name, path=file.path)
            has_token = any(header.lower() == "authorization" for header in remote.headers)
            loss = "" if has_token else tr("If you signed in to it through mcptray, sign in again in the client.")
            is_exposed = remote.headers and not is_shared(file)
            return plan.with_warnings([exposed] if is_exposed else []), " ".join([*notes, loss]).strip()
        if relay and relay.is_managed:
            unwrapped: Plan | None = self._managing.plan_unmanage(installed, keep_relay=False)
        else:
            unwrapped = self._recording.plan_record(installed, on=False) if relay else None
        if unwrapped and relay and relay.is_managed and Options.read(relay.data_dir, relay.name).hidden_in(client.id):
            shown = tr("{client} is offered the hidden tools of {name} again.", client=client.title, name=entry.name)
            unwrapped = unwrapped.with_warnings([shown])
        if self._needs_data_folder(plain):
            folder = self._host.data_dir
            return unwrapped, tr("It uses files in {folder}, and stops when you delete that folder.", folder=folder)
        if _runs_mcptray(plain):
            return unwrapped, tr("Its command is mcptray's own, and goes when you uninstall mcptray.")
        if any(version.is_held_back for version in LockStore(self._host).versions(entry.name, [installed])):
            return unwrapped, tr("It is locked with older dependencies, since the newest broke it. That lock ends.")
        if relay and relay.mends:
            return unwrapped, tr("The relay mends its answers. Without that, the client may lose its tools.")
        return unwrapped, ""

    def _needs_data_folder(self, entry: Entry) -> bool:
        """True of an unpacked bundle, or of the examples."""
        folder, home = self._host.data_dir, self._host.home
        spellings = [str(folder), os.path.realpath(folder)]
        if folder.is_relative_to(home):
            # After `~`, `${HOME}` or `%USERPROFILE%`.
            spellings += [f"{mark}/{folder.relative_to(home)}" for mark in "~}%"]
        texts = [entry.command, *entry.args, *entry.env.values(), entry.cwd or "", *map(str, entry.extra.values())]
        pattern = f"(?:{'|'.join(re.escape(_comparable(it)) for it in spellings)})" + r"(?![\w.-])"
        return any(re.search(pattern, _comparable(text)) for text in texts)

    def _plan_disabled(self, detachment: Detachment) -> None:
        """One file for each file that entries came from, in its client's own form."""
        by_origin: dict[tuple[str, str | None, str | None], list[ParkedEntry]] = {}
        for entry in Parking(self._host).entries():
            by_origin.setdefault((entry.client, entry.path, entry.project), []).append(entry)
        for (client_id, path, project), entries in by_origin.items():
            members = ",\n".join(f"    {_as_json(it.name)}: {self._without_mcptray(it)}" for it in entries)
            origin, key = _as_json({"file": path, "project": project}), _as_json(client_by_id(client_id).key)
            text = f'{{\n  "disabledIn": {origin},\n  {key}: {{\n{members}\n  }}\n}}\n'
            detachment.disabled[self._free_path(client_id, text, detachment.disabled)] = text
            detachment.disabled_names += [_label(entry.name, client_id) for entry in entries]

    def _without_mcptray(self, kept: ParkedEntry) -> str:
        """The entry's text, with its own command or URL where the relay or the bridge stood in front."""
        dialect = client_by_id(kept.client).dialect
        entry = dialect.read(kept.name, kept.parked.raw)
        try:
            plain = as_meant(self._host, entry)
            if bridge_invocation(plain):
                plain, _ = unbridged(self._host, without_bridge(self._host, plain), kept.client)
        except McptrayError:  # A saved value is missing. The arguments still hold the URL or the command.
            return kept.parked.text
        return kept.parked.text if plain == entry else _as_json(dialect.write(plain, kept.parked.raw))

    def _free_path(self, client_id: str, text: str, taken: Mapping[Path, str]) -> Path:
        """Never that of a file which an earlier detach saved with other content."""
        folder, content = self._host.home / "mcptray-disabled-servers", text.encode(errors="backslashreplace")
        paths = (folder / f"{client_id}{f'-{number}' if number > 1 else ''}.json" for number in itertools.count(1))
        return next(path for path in paths if path not in taken and read_content(path) in (None, content))


def _label(name: str, client_id: str) -> str:
    return f"{name} ({client_by_id(client_id).title})"


def _runs_mcptray(entry: Entry) -> bool:
    """As in `mcptray serve files`, or `python -m mcptray_servers files`."""
    return PureWindowsPath(entry.command).stem.lower() == "mcptray" or any(
        flag == "-m" and module in ("mcptray", "mcptray_servers") for flag, module in itertools.pairwise(entry.args)
    )


def _comparable(text: str) -> str:
    return os.path.normcase(text).replace("\\", "/")


def _as_json(data: object) -> str:
    return json.dumps(data, ensure_ascii=False)
