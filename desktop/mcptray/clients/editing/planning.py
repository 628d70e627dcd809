"""Plans each kind of change from what a file holds now."""

import itertools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any

from mcptray.clients.editing import checks
from mcptray.clients.editing.edit import ABSENT, FileEdit, with_value, without_empty
from mcptray.clients.editing.history import History, contents
from mcptray.clients.editing.keys import as_written, with_present_keys
from mcptray.clients.editing.plan import Plan
from mcptray.clients.editing.seen import SeenEntries, is_damaged, settled_content
from mcptray.clients.editing.sharing import with_references
from mcptray.clients.editing.undoing import plan_undo, take_back
from mcptray.clients.files import listing
from mcptray.clients.parking import Parked, Parking
from mcptray.clients.reading import Snapshot, client_warnings, is_blank, read_content, snapshot_of
from mcptray.clients.surroundings import blocked_notices
from mcptray.clients.table import client_by_id, servers_path
from mcptray.clients.wrapping.relay import relay_invocation
from mcptray.common.errors import ConflictError, McptrayError, NotFoundError
from mcptray.common.i18n import tr
from mcptray.common.managed.options import Options
from mcptray.model import ConfigFile, Entry
from mcptray.system.host import Host

# How many of our changes to an entry are walked back in search of the text that it once had.
_STEPS_BACK = 4


class _Servers:
    """A file's servers under edit. Hides how its client switches one off: by a flag, by a list, or not at all."""

    def __init__(self, file: ConfigFile, parking: Parking, seen: SeenEntries) -> None:
        self.snapshot = snapshot_of(file, settled_content(seen, file))
        self.client = self.snapshot.client
        self.edit = FileEdit(self.snapshot)
        self._stored = parking.of(file)
        self._parked = dict(self._stored)
        self.warnings: list[str] = []

    def get(self, name: str) -> Entry | None:
        """As it was before any edit."""
        if name in self.snapshot.servers:
            return self.snapshot.entry(name)
        if name in self._stored:
            return replace(self.client.dialect.read(name, self._stored[name].raw), enabled=False)
        return None

    def require(self, name: str) -> Entry:
        if entry := self.get(name):
            return entry
        names = ", ".join(itertools.islice([*self.snapshot.servers, *self._stored], 20))
        raise NotFoundError(
            tr("{client} has no server called {name}.", client=self.client.title, name=name),
            tr("{path} has: {names}.", path=self.snapshot.file.path, names=names or tr("none")),
        )

    def put(self, entry: Entry) -> None:
        name, dialect = entry.name, self.client.dialect
        self._unpark(name)
        self.edit.set((*self.edit.table, name), dialect.write(entry, self.edit.servers.get(name)))
        if not self.snapshot.is_off_in_client(name):
            self.edit.list_as_off(name, not entry.enabled)
        elif entry.enabled:
            raise McptrayError(
                tr("{name} was switched off in {client} itself.", name=name, client=self.client.title),
                tr("Run `{command}`, then try again.", command=f"{self.client.commands[0]} mcp enable {name}"),
            )
        if not (entry.enabled or dialect.off_flags or dialect.off_list):
            self._park(name)

    def remove(self, name: str) -> None:
        # A disabled entry that the one in the file hides is another server, and stays.
        if not self._hides_another(name):
            self._parked.pop(name, None)
        if name in self.edit.servers:
            self.edit.set((*self.edit.table, name), ABSENT)
            self.edit.list_as_off(name, False)

    def rename(self, old: str, new: str) -> None:
        if old not in self.edit.servers:
            self._parked[new] = self._parked.pop(old)
            return
        self.edit.rename(old, new)
        self.edit.list_as_off(new, old in self.snapshot.off_list)
        self.edit.list_as_off(old, False)

    def parking_changes(self) -> dict[str, Parked | None]:
        names = self._stored.keys() | self._parked.keys()
        return {name: self._parked.get(name) for name in names if self._parked.get(name) != self._stored.get(name)}

    def _hides_another(self, name: str) -> bool:
        """Whether the file has an entry under the name of a different, disabled one."""
        in_file = self.snapshot.servers
        return name in in_file and name in self._parked and self._parked[name].raw != in_file[name]

    def _park(self, name: str) -> None:
        if self._hides_another(name):
            taken = self._parked.keys() | self.edit.servers.keys()
            spare = next(it for number in itertools.count(2) if (it := f"{name}-{number}") not in taken)
            self._parked[spare] = self._parked[name]
            self.warnings.append(
                tr("Another {name} was already disabled here. It is kept as {spare}.", name=name, spare=spare)
            )
        self._parked[name] = self.edit.park(name)

    def _unpark(self, name: str) -> None:
        if name not in self.edit.servers and name in self._parked:
            self.edit.unpark(name, self._parked.pop(name))


class Planner:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._parking = Parking(host)
        self._history = History(host)
        self._seen = SeenEntries(host)

    def put(
        self,
        file: ConfigFile,
        entry: Entry,
        *,
        overwrite: bool = False,
        summary: str = "",
        secrets: Sequence[str] = (),
        allow_secret: bool = False,
        as_given: bool = False,
        base: Entry | None = None,
    ) -> Plan:
        """Raises ConflictError if a different entry has that name, unless `overwrite`.

        In a project's shared file, credentials and `secrets` become the client's variables, unless `allow_secret`.
        In a managed entry they become references, and are stored when the plan is applied.
        A plan that is made again takes the entry `as_given`, and `base` is the entry that it first meant to replace.
        """
        servers = _Servers(file, self._parking, self._seen)
        client, name, old = servers.client, entry.name, servers.get(entry.name)
        entry, keys = (entry, {}) if as_given else as_written(self._host, client, entry, old, secrets)
        entry, to_set = (
            (entry, []) if as_given or allow_secret else with_references(servers.snapshot, entry, old, secrets)
        )
        if old is None:
            checks.check_name(client, name)
        elif base is not None:
            entry = _rebased(entry, base, old)
        elif not overwrite:
            wanted = client.dialect.read(name, client.dialect.write(entry))
            # What the user has added since, such as a time limit, does not make it another server.
            if replace(wanted, enabled=old.enabled, extra={**old.extra, **wanted.extra}) != old:
                raise ConflictError(
                    tr("{client} already has a different server called {name}.", client=client.title, name=name),
                    tr("Choose another name, or replace it (--force on the command line)."),
                )
            entry = replace(old, enabled=entry.enabled)
        if old is None or replace(entry, enabled=old.enabled) != old:
            checks.check_entry(client, entry)
        if entry != old:
            servers.put(entry)
        done = tr("Changed {name} in {client}", name=name, client=client.title)
        summary = summary or (done if old else tr("Installed {name} in {client}", name=name, client=client.title))

        def again() -> Plan:
            base = old if overwrite else None
            return self.put(file, entry, overwrite=overwrite, summary=summary, as_given=True, base=base).with_keys(keys)

        plan = self._plan(servers, summary, (name,), again).with_secrets(secrets).with_warnings(to_set)
        plan = (plan.allowing_secret() if allow_secret else plan).with_keys(keys)
        is_new = old is None or (old.env, old.headers, old.url) != (entry.env, entry.headers, entry.url)
        return plan.with_warnings(checks.entry_warnings(client, entry)) if is_new else plan

    def remove(self, file: ConfigFile, name: str) -> Plan:
        """The plan is empty if there is no such entry."""
        servers = _Servers(file, self._parking, self._seen)
        servers.remove(name)
        summary = tr("Removed {name} from {client}", name=name, client=servers.client.title)
        return self._plan(servers, summary, (name,), lambda: self.remove(file, name))

    def switch(self, file: ConfigFile, name: str, enabled: bool) -> Plan:
        servers = _Servers(file, self._parking, self._seen)
        if (entry := servers.require(name)).enabled != enabled:
            servers.put(replace(entry, enabled=enabled))
        if enabled:
            summary = tr("Enabled {name} in {client}", name=name, client=servers.client.title)
        else:
            summary = tr("Disabled {name} in {client}", name=name, client=servers.client.title)
        return self._plan(servers, summary, (name,), lambda: self.switch(file, name, enabled))

    def rename(self, file: ConfigFile, old: str, new: str) -> Plan:
        servers = _Servers(file, self._parking, self._seen)
        title = servers.client.title
        servers.require(old)
        checks.check_name(servers.client, new)
        if servers.get(new):
            raise ConflictError(
                tr("{client} already has a different server called {name}.", client=title, name=new),
                tr("Choose another name."),
            )
        entry = servers.require(old)
        servers.rename(old, new)
        if (relay := relay_invocation(entry)) and relay.is_managed:
            servers.put(replace(entry, name=new, args=relay.replace(name=new).arguments()))
            if (chosen := Options.read(relay.data_dir, relay.name)) != Options(inherited=chosen.inherited):
                servers.warnings.append(
                    tr("Its options and hidden tools go by name, so choose them again for {name}.", name=new)
                )
        summary = tr("Renamed {old} to {new} in {client}", old=old, new=new, client=title)
        return self._plan(servers, summary, (old, new), lambda: self.rename(file, old, new))

    def undo(self, change_id: int | None = None) -> Plan:
        """Takes back one change, by default the latest that still stands, and keeps what was changed since."""
        return with_present_keys(self._host, plan_undo(self._history, self._parking, self._seen, change_id))

    def restore(self, file: ConfigFile, names: Iterable[str] = ()) -> Plan:
        """Puts back the named entries that vanished from a file, or all of them."""
        gone = self._seen.vanished(listing(file, self._parking))
        wanted = list(names) or list(gone)
        if unknown := [name for name in wanted if name not in gone]:
            raise NotFoundError(tr("{name} has not vanished from {path}.", name=unknown[0], path=file.path))
        if is_blank(read_content(file.path)) and self._seen.last_seen(file):
            return self.restore_file(file, without=gone.keys() - wanted)
        return self._put_back(file, {name: gone[name] for name in wanted})

    def _put_back(self, file: ConfigFile, entries: Mapping[str, Any]) -> Plan:
        servers = _Servers(file, self._parking, self._seen)
        for name, raw in entries.items():
            if not servers.get(name):
                servers.edit.set((*servers.edit.table, name), raw)
        summary = tr("Restored {names} in {client}", names=", ".join(entries), client=servers.client.title)
        return self._plan(servers, summary, tuple(entries), lambda: self._put_back(file, entries))

    def keep(self, file: ConfigFile, entries: Mapping[str, Any] | None = None) -> Plan:
        """An empty plan that, made again after the client has overwritten the file, puts today's servers back."""
        servers = _Servers(file, self._parking, self._seen)
        kept = servers.snapshot.servers if entries is None else entries
        if kept != servers.snapshot.servers:
            servers.edit.set(servers.edit.table, kept)
        summary = tr("Kept the servers of {client} through its restart", client=servers.client.title)
        return self._plan(servers, summary, (), lambda: self.keep(file, kept))

    def rewrite(self, file: ConfigFile, rewrite: Callable[[bytes], bytes], summary: str) -> Plan:
        """Changes the whole file, even a broken one. A missing file is given as no bytes. The result must parse."""
        before = settled_content(self._seen, file, repairing=True)
        if is_blank(before):
            before = settled_content(self._seen, file)  # Only `restore_file` and `start_afresh` replace lost content.
        after = rewrite(before or b"")
        result = snapshot_of(file, after if after or before is not None else None)
        plan = Plan(file, summary, before, result.content, lambda: self.rewrite(file, rewrite, summary))
        return plan.with_faults(client_warnings(result)).with_secrets(self._history.secrets())

    def restore_file(self, file: ConfigFile, without: Collection[str] = ()) -> Plan:
        """Gives a blank or cut-off file the content that it last had, less the servers named in `without`."""
        if (last := self._seen.last_seen(file)) is None:
            raise NotFoundError(tr("mcptray has no earlier copy of {path}.", path=file.path))
        edit = FileEdit(snapshot_of(file, last.content))
        for name in edit.servers.keys() & without:
            edit.set((*edit.table, name), ABSENT)
        summary = tr("Restored the config file of {client}", client=client_by_id(file.client).title)
        return self._replace_damaged(file, edit.finish(), summary, ())

    def start_afresh(self, file: ConfigFile) -> Plan:
        """Accepts that a blank file has lost its content. Its servers are no longer offered for restoring."""
        client, last = client_by_id(file.client), self._seen.last_seen(file)
        empty = snapshot_of(file, b"{}\n" if client.syntax == "json" else f"[{client.key}]\n".encode())
        summary = tr("Started the config file of {client} afresh", client=client.title)
        plan = self._replace_damaged(file, empty, summary, last.names if last else ())
        kept = tr("What it held before is kept in {path}.", path=self._seen.aside_path(file))
        return plan.with_warnings([kept] if last and is_blank(plan.before) else [])

    def _replace_damaged(self, file: ConfigFile, result: Snapshot, summary: str, names: tuple[str, ...]) -> Plan:
        """Refuses once the file is whole again, as when its client has finished saving."""
        before = settled_content(self._seen, file, repairing=True)
        if before is not None and not is_damaged(file, before):
            raise McptrayError(tr("{path} has content again, and was left as it is.", path=file.path))
        again = partial(self._replace_damaged, file, result, summary, names)
        plan = Plan(file, summary, before, result.content, again, names=names)
        return plan.with_faults(client_warnings(result)).with_secrets(self._history.secrets())

    def _plan(self, servers: _Servers, summary: str, names: tuple[str, ...], again: Callable[[], Plan]) -> Plan:
        old, result = servers.snapshot, servers.edit.finish()
        if result is not old and len(names) == 1:
            result = self._as_it_once_was(old, result, names[0]) or result
        plan = Plan(old.file, summary, old.content, result.content, again, (), names, servers.parking_changes())
        plan = plan.with_warnings(servers.warnings)
        faults = [*client_warnings(result), *blocked_notices(self._host, result, names)]
        return plan.with_faults(faults).with_secrets(self._history.secrets())

    def _as_it_once_was(self, current: Snapshot, planned: Snapshot, name: str) -> Snapshot | None:
        """When a change brings an entry back to an earlier state, it gets the very text that it had then.

        Data cannot tell whether `args` was absent or empty, or what white space an empty table held. History can.
        """
        earlier = (change for change in self._history.changes() if change.file == current.file and name in change.names)
        content = current.content
        for change in itertools.islice(earlier, _STEPS_BACK):
            try:
                before, after = contents(change)
                content = take_back(content or b"", before or b"", after or b"")
                if content is None or content == planned.content:
                    return None
                candidate = snapshot_of(current.file, content)
            except McptrayError:
                return None
            if _meaning(candidate, name) == _meaning(planned, name):
                return candidate
        return None


def _meaning(snapshot: Snapshot, name: str) -> object:
    """All that a file says, with one entry reduced to what its client makes of it."""
    dialect = snapshot.client.dialect
    rest = with_value(snapshot.data, (*servers_path(snapshot.file), name), ABSENT)
    rest = without_empty(rest, dialect.off_list)
    if name not in snapshot.servers:
        return rest
    return rest, snapshot.entry(name), dialect.wrong_fields(snapshot.servers[name])


def _rebased(entry: Entry, base: Entry, current: Entry) -> Entry:
    """Someone changed the entry after we planned: their change stands in each field that we were not changing."""
    untouched = [field.name for field in fields(Entry) if getattr(entry, field.name) == getattr(base, field.name)]
    return replace(entry, **{name: getattr(current, name) for name in untouched})
