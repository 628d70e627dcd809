"""The clients and their files: reading, planning a change, applying it and taking it back."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from mcptray.clients import files
from mcptray.clients.editing.parking import Parking
from mcptray.clients.editing.seen import LastSeen, SeenEntries, Vanished
from mcptray.clients.reading import Listing, is_blank, read_content
from mcptray.clients.table import CLIENTS, client_by_id
from mcptray.common.errors import McptrayError, NotFoundError
from mcptray.common.i18n import tr
from mcptray.model import ConfigFile, Entry, Installed

if TYPE_CHECKING:
    from mcptray.clients.editing.history import Change, History
    from mcptray.clients.editing.plan import Applied, Plan
    from mcptray.clients.editing.planning import Planner
    from mcptray.service.facade import Service


@dataclass(frozen=True)
class ClientInfo:
    id: str
    title: str
    file: ConfigFile
    installed: bool
    running: bool
    # It has been running since before our latest change, and reads its file only when it starts.
    needs_restart: bool
    # The user chose this file in place of the usual one.
    has_custom_path: bool = False


class ConfigService:
    def __init__(self, service: Service) -> None:
        self._host = service.host
        self._preferences = service.preferences
        self._parking = Parking(service.host)
        self._seen = SeenEntries(service.host)

    def clients(self) -> list[ClientInfo]:
        from mcptray.clients import presence

        running, changes = presence.running_clients(self._host), self.history()
        custom = self._preferences.get().client_paths
        infos = []
        for client in CLIENTS:
            file, apps = self.file(client.id), running[client.id]
            # By process and not by time alone, since a process's start time can be a second out.
            is_stale = any(
                app.process.pid in change.unaware_pids and app.started < change.time
                for app in apps
                for change in changes
            )
            installed = bool(apps) or presence.is_installed(self._host, client, file)
            infos.append(
                ClientInfo(client.id, client.title, file, installed, bool(apps), is_stale, client.id in custom)
            )
        return infos

    def file(self, client_id: str, project: Path | None = None) -> ConfigFile:
        client = client_by_id(client_id)
        if project is not None:
            return files.project_file(client, project)
        return files.user_file(self._host, client, self._preferences.get().client_paths.get(client_id))

    def file_with(self, name: str, client_id: str, project: Path | None = None) -> ConfigFile:
        """Like `file`, but Claude Code has two places for a project's servers: the one that has this name."""
        usual = self.file(client_id, project)
        files = (
            [server.file for server in self.find(name, [client_id], project) if server.file.project] if project else []
        )
        return files[0] if files else usual

    def set_path(self, client_id: str, path: Path | None) -> None:
        """Uses another file for a client from now on, or with None its usual one again."""
        client = client_by_id(client_id)
        paths = {key: value for key, value in self._preferences.get().client_paths.items() if key != client.id}
        if path is not None:
            paths[client.id] = str(files.custom_path(self._host, path))
        self._preferences.update(client_paths=paths)

    def read(self, file: ConfigFile) -> Listing:
        """Never raises for a bad file: see `Listing.error`."""
        return files.listing(file, self._parking)

    def listings(self, clients: Sequence[str] = (), project: Path | None = None) -> list[Listing]:
        """Every client's own file, and the project files that exist: of `project` alone, or of all known projects."""
        chosen = [client_by_id(client_id) for client_id in dict.fromkeys(clients)] or CLIENTS
        known = [Path(folder) for folder in self._preferences.get().projects]
        projects = [files.project_folder(project)] if project else [path for path in known if os.path.isdir(path)]
        return [
            listing
            for client in chosen
            for listing in files.listings(self.file(client.id), projects, self._parking, only_these=bool(project))
        ]

    def find(self, name: str, clients: Sequence[str] = (), project: Path | None = None) -> list[Installed]:
        """The entries with exactly this name. Those of `project`, if one is given, come first."""
        listings = self.listings(clients, project)
        found = [server for listing in listings for server in listing.servers if server.entry.name == name]
        return sorted(found, key=lambda server: (server.file.project is None) == (project is not None))

    def plan_put(
        self,
        file: ConfigFile,
        entry: Entry,
        *,
        replace: bool = False,
        summary: str = "",
        secrets: Sequence[str] = (),
        allow_secret: bool = False,
    ) -> Plan:
        """Raises ConflictError if a different entry has that name, unless `replace`.

        In a project's shared file, credentials and `secrets` become the client's variables, unless `allow_secret`.
        """
        plan = self._planner.put(
            file, entry, overwrite=replace, summary=summary, secrets=secrets, as_given=allow_secret
        )
        return plan.allowing_secret() if allow_secret else plan

    def exposure(self, plan: Plan) -> McptrayError | None:
        """What `apply` would raise because the plan puts a credential into a shared file. See `allowing_secret`."""
        from mcptray.clients.editing.sharing import exposure

        return exposure(plan)

    def plan_remove(self, file: ConfigFile, name: str) -> Plan:
        """The plan is empty if there is no such entry."""
        return self._planner.remove(file, name)

    def plan_enabled(self, file: ConfigFile, name: str, enabled: bool) -> Plan:
        return self._planner.switch(file, name, enabled)

    def plan_rename(self, file: ConfigFile, old: str, new: str) -> Plan:
        return self._planner.rename(file, old, new)

    def plan_rewrite(self, file: ConfigFile, rewrite: Callable[[bytes], bytes], summary: str) -> Plan:
        """Changes the whole file, even a broken one. A missing file is given as no bytes. The result must parse."""
        return self._planner.rewrite(file, rewrite, summary)

    def plan_undo(self, change_id: int | None = None) -> Plan:
        from mcptray.clients.editing.undoing import plan_undo

        return plan_undo(self._history, self._parking, self._seen, change_id)

    def plan_restore(self, file: ConfigFile, names: Iterable[str] = ()) -> Plan:
        """Puts back the named entries that vanished from a file, or all of them."""
        gone = self._vanished_from(self.read(file))
        wanted = list(names) or list(gone)
        if unknown := [name for name in wanted if name not in gone]:
            raise NotFoundError(tr("{name} has not vanished from {path}.", name=unknown[0], path=file.path))
        if is_blank(read_content(file.path)) and self.last_seen(file):
            return self._planner.restore_file(file, without=gone.keys() - wanted)
        return self._planner.restore(file, {name: gone[name] for name in wanted})

    def last_seen(self, file: ConfigFile) -> LastSeen | None:
        """What the file held when it last had content. While it is blank and this is not None, edits are refused."""
        return self._seen.last_seen(file)

    def plan_restore_file(self, file: ConfigFile) -> Plan:
        """Gives a blank or cut-off file the content that it was last seen with."""
        return self._planner.restore_file(file)

    def plan_start_afresh(self, file: ConfigFile) -> Plan:
        """Makes a blank file a valid, empty one."""
        return self._planner.start_afresh(file)

    def apply(self, plan: Plan) -> Applied:
        """If the file has changed since the plan was made, the plan is made again."""
        unaware_pids = self._pids_that_overwrite(plan)
        applied = self._write(plan, unaware_pids)
        if applied.change_id is not None and unaware_pids:
            warning = tr(
                "{client} is running and may overwrite this change. Quit it completely and start it again; "
                "if the change is then gone, make it again while it is closed.",
                client=client_by_id(plan.file.client).title,
            )
            return replace(applied, advice="", warnings=(*applied.warnings, warning))
        return applied

    def needs_quit(self, plan: Plan) -> bool:
        """Whether the client is running and would overwrite the change. Then offer `restart_and_apply`."""
        return bool(self._pids_that_overwrite(plan))

    def restart_and_apply(self, plan: Plan) -> Applied:
        """Asks the client to quit, waits, writes, starts it again and reads the file back. Takes several seconds."""
        from mcptray.clients import restarting

        return restarting.restart_and_apply(self._host, plan, self._write)

    def restart_client(self, client_id: str) -> None:
        """For a client that `needs_restart`. The servers now in its file survive, whatever it writes as it quits."""
        from mcptray.clients import restarting

        restarting.require_restartable(self._host, client_by_id(client_id))
        self.restart_and_apply(self._planner.keep(self.file(client_id)))

    def history(self) -> list[Change]:
        """Newest first."""
        return self._history.changes()

    def diff_of(self, change: Change) -> str:
        """With secrets masked."""
        from mcptray.clients.editing.diffs import masked_diff
        from mcptray.clients.editing.history import contents

        return masked_diff(change.file.path, *contents(change), self._history.secrets())

    def undo(self, change_id: int | None = None) -> Applied:
        """Takes back one change, by default the latest that still stands, and keeps what was changed since."""
        return self.apply(self.plan_undo(change_id))

    def vanished(
        self,
        listings: Sequence[Listing] | None = None,
        *,
        remember: bool = True,
        on_fault: Callable[[str], None] = lambda _: None,
    ) -> list[Vanished]:
        """The entries that left a file without our doing. `remember` notes what is there now, to tell next time.

        `on_fault` is told of each file for which our notes cannot be read.
        """
        listings = self.listings() if listings is None else listings
        for file in {it.file.path: it.file for it in listings if remember and it.exists and not it.error}.values():
            self._seen.copy_file(file)
        found = (Vanished(it.file, self._vanished_from(it, remember, on_fault)) for it in listings)
        return [vanished for vanished in found if vanished.entries]

    def restore(self, file: ConfigFile, names: Iterable[str] = ()) -> Applied:
        return self.apply(self.plan_restore(file, names))

    def dismiss(self, file: ConfigFile, names: Iterable[str] = ()) -> None:
        """Stops offering to restore the named entries of a file, or all of them."""
        gone = self._vanished_from(self.read(file))
        dismissed = gone.keys() & (set(names) or gone.keys())
        if gone and dismissed == gone.keys() and is_blank(read_content(file.path)):
            self._seen.set_aside(file)
        self._seen.forget(file, dismissed)

    def watch(self, on_change: Callable[[], None]) -> Callable[[], None]:
        """Calls `on_change`, on another thread, when `listings` or `history` may differ. Returns what stops it."""
        from mcptray.system.watching import FileWatcher

        watcher = FileWatcher(self._watched_paths, on_change)
        watcher.start()
        return watcher.stop

    def _watched_paths(self) -> list[Path]:
        projects = [Path(folder) for folder in self._preferences.get().projects if os.path.isdir(folder)]
        paths = [self._host.data_dir / name for name in ("preferences.json", "parked.json", "history.json")]
        for client in CLIENTS:
            paths += [self.file(client.id).path, *client.user_files(self._host)]
            paths += [files.project_file(client, project).path for project in projects if client.project_file]
        return paths

    def _pids_that_overwrite(self, plan: Plan) -> list[int]:
        client = client_by_id(plan.file.client)
        if plan.before == plan.after or not client.overwrites_while_running:
            return []
        from mcptray.clients.presence import running_clients

        return [app.process.pid for app in running_clients(self._host)[client.id]]

    def _write(self, plan: Plan, unaware_pids: Sequence[int] = ()) -> Applied:
        from mcptray.clients.editing.writing import write_plan

        def remember_project() -> None:
            projects = self._preferences.get().projects
            if plan.file.project and str(plan.file.project) not in projects:
                self._preferences.update(projects=[*projects, str(plan.file.project)])

        return write_plan(self._host, plan, remember_project, unaware_pids)

    def _vanished_from(
        self, listing: Listing, remember: bool = True, on_fault: Callable[[str], None] = lambda _: None
    ) -> dict[str, object]:
        if listing.error:
            return {}
        present = {server.entry.name: server.raw for server in listing.servers if not server.parked}
        parked = [server.entry.name for server in listing.servers if server.parked]
        return self._seen.observe(listing.file, present, forget=parked, remember=remember, on_fault=on_fault)

    @cached_property
    def _history(self) -> History:
        from mcptray.clients.editing.history import History

        return History(self._host)

    @cached_property
    def _planner(self) -> Planner:
        from mcptray.clients.editing.planning import Planner

        return Planner(self._host)
