"""Puts the relay in front of other people's servers, and takes it away again."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mcptray.clients.editing.plan import Plan
from mcptray.clients.table import client_by_id, is_shared
from mcptray.clients.wrapping.relay import behind_relay, relay_invocation, spelt_out, without_relay
from mcptray.common.errors import McptrayError, NotFoundError
from mcptray.common.i18n import tr
from mcptray.model import ConfigFile, Entry, Installed
from mcptray.service.configs import ConfigService
from mcptray.system.host import Host


class RecordingService:
    def __init__(self, host: Host, configs: ConfigService) -> None:
        self._host = host
        self._configs = configs

    def entry(self, name: str, client: str, project: Path | None = None) -> Installed:
        configs = self._configs
        if found := configs.find(name, [client], project):
            return found[0]
        if error := configs.read(configs.file(client, project)).error:
            raise error
        raise NotFoundError(
            tr("{client} has no server called {name}.", client=client_by_id(client).title, name=name),
            tr("Run `mcptray list` to see the names."),
        )

    def plan_record(self, installed: Installed, on: bool) -> Plan:
        """The plan is empty if the entry is already as asked."""
        entry, file = installed.entry, installed.file
        invocation = relay_invocation(entry)
        if invocation and invocation.is_bundled and not on:
            raise McptrayError(
                tr("{name} is a bundled server, which always runs through the relay.", name=entry.name),
                tr("To take it out of the client, use `mcptray uninstall`."),
            )
        if invocation and invocation.is_managed and not on:
            raise McptrayError(
                tr("{name} is managed, and a managed server is always recorded.", name=entry.name),
                tr("To take the relay off, use `mcptray manage {name} --off`.", name=entry.name),
            )
        if on and not (invocation and invocation.is_bundled):
            return self._plan_on(installed)
        if on or invocation is None:
            return self._configs.plan.put(file, entry, overwrite=True)
        summary = tr("Stopped recording {name} in {client}", name=entry.name, client=_title(file))
        plan = self._configs.plan.put(file, self.as_first_written(installed), overwrite=True, summary=summary)
        lost = tr("The relay was also mending {name}. Without it, the client may lose its tools.", name=entry.name)
        return plan.with_warnings([lost] if invocation.mends else [])

    def _plan_on(self, installed: Installed) -> Plan:
        entry, file = installed.entry, installed.file
        if entry.is_remote or not entry.command:
            raise McptrayError(
                tr("{name} starts no program on this computer, so the relay cannot record it.", name=entry.name),
                tr("`mcptray logs` still shows what the client itself logs about it."),
            )
        summary = tr("Started recording {name} in {client}", name=entry.name, client=_title(file))
        relayed = behind_relay(self._host, file.client, spelt_out(self._host, installed))
        plan = self._configs.plan.put(file, relayed, overwrite=True, summary=summary)
        shared = tr("The entry now names a program on this computer. Turn recording off before you share this file.")
        return plan.with_warnings([shared] if is_shared(file) and not plan.is_empty else [])

    def as_first_written(self, installed: Installed) -> Entry:
        """The entry without the relay, and with `spelt_out` taken back if a backup shows that it changed anything."""
        plain = without_relay(installed.entry)
        direct = next((it for it in self.earlier_entries(installed) if relay_invocation(it.entry) is None), None)
        is_same = direct and spelt_out(self._host, direct).argv == plain.argv
        return plain.with_argv(direct.entry.argv) if direct and is_same else plain

    def earlier_entries(self, installed: Installed) -> Iterator[Installed]:
        """As it was before each of our changes to it, the latest first."""
        name = installed.entry.name
        for change in self._configs.history():
            if change.file == installed.file and name in change.names and change.backup:
                backup = self._configs.read(replace(change.file, path=change.backup))
                yield from (earlier for earlier in backup.servers if earlier.entry.name == name)


def _title(file: ConfigFile) -> str:
    return client_by_id(file.client).title
