"""The clients and their files: reading, planning a change, applying it and taking it back."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from mcptray.clients import files, layers
from mcptray.clients.editing.actions import one_action
from mcptray.clients.editing.seen import SeenEntries, Vanished
from mcptray.clients.parking import Parking
from mcptray.clients.reading import Listing
from mcptray.clients.table import CLIENTS, client_by_id
from mcptray.common.errors import McptrayError, NotFoundError
from mcptray.common.i18n import tr
from mcptray.model import ConfigFile, Installed
from mcptray.service.preferences import PreferenceStore
from mcptray.system.host import Host

if TYPE_CHECKING:
    from mcptray.clients.editing.history import Action, Change, History
    from mcptray.clients.editing.plan import Applied, Plan
    from mcptray.clients.editing.planning import Planner
    from mcptray.clients.restarting import Lingering

ALL_CLIENTS = "all"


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
    def __init__(self, host: Host, preferences: PreferenceStore, on_lingering: Callable[[Lingering], object]) -> None:
        self._on_lingering = on_lingering
        self._host = host
        self._preferences = preferences
        self._parking = Parking(self._host)
        self._seen = SeenEntries(self._host)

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
            return files.project_file(client, project).as_owned
        return files.user_file(self._host, client, self._preferences.get().client_paths.get(client_id))

    def file_with(self, name: str, client_id: str, project: Path | None = None) -> ConfigFile:
        """Where to install under that name: like `file`, unless another of the same reach already has it."""
        found = (it.file for it in self._in_reach(name, [client_id], project))
        own = (it for it in found if not (it.plugin or it.profile or it.started_in or it.owner))
        return next(own, None) or self.file(client_id, project)

    def files_with(self, name: str, clients: Sequence[str] = (), project: Path | None = None) -> list[ConfigFile]:
        """Where to switch or remove it: in the named clients, or with none or `all` in every one. See `skipped`."""
        named = [client_id for client_id in clients if client_id != ALL_CLIENTS]
        chosen = []
        for client_id in named:
            layers.require_file(client_by_id(client_id))
            found = self._in_reach(name, [client_id], project)
            chosen += layers.files_to_change(found) or [self.file(client_id, project)]
        if not named or ALL_CLIENTS in clients:
            found = [it for it in self._in_reach(name, (), project) if not layers.left_alone(it)]
            for client in CLIENTS:
                chosen += layers.files_to_change([it for it in found if it.file.client == client.id])
        return list(dict.fromkeys(file.as_owned for file in chosen))

    def skipped(self, name: str, clients: Sequence[str] = (), project: Path | None = None) -> list[str]:
        """A sentence for each entry that `files_with` leaves out of every client."""
        found = self._in_reach(name, (), project) if not clients or ALL_CLIENTS in clients else ()
        return [reason for it in found if (reason := layers.left_alone(it))]

    def _in_reach(self, name: str, clients: Sequence[str], project: Path | None) -> list[Installed]:
        return [it for it in self.find(name, clients, project) if (it.file.project is None) == (project is None)]

    def targets(self, clients: Sequence[str], project: Path | None = None) -> tuple[str, ...]:
        """The ids to install into, with `all` spelt out: every installed client, if it can have that kind of file."""
        if ALL_CLIENTS not in clients:
            return tuple(clients)
        found = [it.id for it in self.clients() if it.installed and (not project or client_by_id(it.id).project_file)]
        if not (ids := tuple(dict.fromkeys([*found, *(it for it in clients if it != ALL_CLIENTS)]))):
            raise NotFoundError(
                tr("No client was found on this computer."), tr("Name one with --client: `mcptray clients` lists them.")
            )
        return ids

    def set_path(self, client_id: str, path: Path | None) -> None:
        """Uses another file for a client from now on, or with None its usual one again."""
        client = client_by_id(client_id)
        paths = {key: value for key, value in self._preferences.get().client_paths.items() if key != client.id}
        if path is not None:
            layers.require_file(client)
            paths[client.id] = str(files.custom_path(self._host, path))
        self._preferences.update(client_paths=paths)

    def set_project(self, folder: Path, *, listed: bool) -> None:
        """Lists the servers in that project's files from now on, or no longer."""
        projects = self._preferences.get().projects
        if listed != (folder in map(Path, projects)):
            others = [project for project in projects if Path(project) != folder]
            self._preferences.update(projects=[*others, str(folder)] if listed else others)

    def read(self, file: ConfigFile) -> Listing:
        """Never raises for a bad file: see `Listing.error`."""
        return files.listing(file, self._parking)

    def listings(self, clients: Sequence[str] = (), project: Path | None = None) -> list[Listing]:
        """Every client's own file, and the project files that exist: of `project` alone, or of all known projects."""
        chosen = [client_by_id(client_id) for client_id in dict.fromkeys(() if ALL_CLIENTS in clients else clients)]
        known = [Path(folder) for folder in self._preferences.get().projects]
        projects = [files.project_folder(project)] if project else [path for path in known if os.path.isdir(path)]
        found = []
        for client in chosen or CLIENTS:
            own = self.file(client.id)
            # Many clients read a project's .mcp.json, and most of them are not on this computer.
            borrows = bool(chosen) or os.path.isdir(own.path.parent)
            found += files.listings(self._host, own, projects, self._parking, only_these=bool(project), borrows=borrows)
        return found

    def find(self, name: str, clients: Sequence[str] = (), project: Path | None = None) -> list[Installed]:
        """The entries with exactly this name. Those of `project`, if given, come first, and of them those in use."""
        listings = self.listings(clients, project)
        found = [server for listing in listings for server in listing.servers if server.entry.name == name]
        return sorted(found, key=lambda it: ((it.file.project is None) == (project is not None), *layers.rank(it)))

    @cached_property
    def plan(self) -> Planner:
        """Plans each kind of change, for `apply`."""
        from mcptray.clients.editing.planning import Planner

        return Planner(self._host)

    def exposure(self, plan: Plan) -> McptrayError | None:
        """What `apply` would raise because the plan puts a credential into a shared file. See `allowing_secret`."""
        from mcptray.clients.editing.sharing import exposure

        return exposure(plan)

    def apply(self, plan: Plan, *, restart: bool = False) -> Applied:
        """If the file has changed since the plan was made, the plan is made again.

        With `restart`, a client that would overwrite the change is quit first and started again, which takes seconds.
        """
        unaware_pids = self._pids_that_overwrite(plan)
        if restart and unaware_pids:
            from mcptray.clients.restarting import restart_and_apply

            return restart_and_apply(self._host, plan, self._write, self._on_lingering)
        applied = self._write(plan, unaware_pids)
        if applied.change_id is not None and unaware_pids:
            warning = tr(
                "{client} is running and may overwrite this change. Quit it completely and start it again; "
                "if the change is then gone, make it again while it is closed.",
                client=client_by_id(plan.file.client).title,
            )
            return replace(applied, advice="", warnings=(*applied.warnings, warning))
        return applied

    def apply_all(
        self, plans: Iterable[Plan], *, restart: bool = False, title: str = ""
    ) -> tuple[list[Applied], list[McptrayError]]:
        """Applies them as one action, which History calls `title`, or sums up by itself.

        Returns what was written, and the failures. One file's failure does not hold up the others.
        """
        from mcptray.clients.restarting import restart_and_apply

        applied: list[Applied] = []
        failures, pending = dict[str, McptrayError](), list(plans)

        def write_all(group: list[Plan], last: Plan) -> Applied:
            applied.extend(map(self._write, group[:-1]))
            return self._write(last)

        with one_action(title):
            while pending:
                plan = pending.pop(0)
                try:
                    if restart and self.needs_quit(plan):
                        # One restart serves all the changes to that file.
                        group = [plan, *(it for it in pending if it.file == plan.file)]
                        pending = [it for it in pending if it.file != plan.file]
                        applied.append(
                            restart_and_apply(self._host, group[-1], partial(write_all, group), self._on_lingering)
                        )
                    else:
                        applied.append(self.apply(plan))
                except McptrayError as error:
                    failures[str(error)] = error
        return applied, list(failures.values())

    def plan_undo(self, action_id: int | None = None) -> list[Plan]:
        """Takes back all that one action did, by default the latest that still stands."""
        from mcptray.clients.editing.keys import with_present_keys
        from mcptray.clients.editing.undoing import plan_undo_action

        plans = plan_undo_action(self._history, self._parking, self._seen, action_id)
        return [with_present_keys(self._host, plan) for plan in plans]

    def needs_quit(self, plan: Plan) -> bool:
        """Whether the client is running and would overwrite the change. Then offer to restart it."""
        return bool(self._pids_that_overwrite(plan))

    def restart_client(self, client_id: str) -> None:
        """For a client that `needs_restart`. The servers now in its file survive, whatever it writes as it quits."""
        from mcptray.clients import restarting

        restarting.require_restartable(self._host, client_by_id(client_id))
        restarting.restart_and_apply(self._host, self.plan.keep(self.file(client_id)), self._write, self._on_lingering)

    def history(self, change_id: int | None = None) -> list[Change]:
        """Newest first. With an id, only that change."""
        return self._history.changes(change_id)

    def actions(self, action_id: int | None = None) -> list[Action]:
        """The changes as the user made them, newest first. With an id, only that action."""
        return self._history.actions(action_id)

    def diff_of(self, *changes: Change) -> str:
        """With secrets masked."""
        from mcptray.clients.editing.diffs import masked_diff
        from mcptray.clients.editing.history import contents
        from mcptray.clients.editing.plan import rekey_note

        secrets = self._history.secrets()
        return "".join(
            masked_diff(it.file.path, *contents(it), secrets) + rekey_note(it.file, it.keys_before) for it in changes
        )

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
        found = (Vanished(it.file, self._seen.vanished(it, remember, on_fault)) for it in listings)
        return [vanished for vanished in found if vanished.entries]

    def dismiss(self, file: ConfigFile, names: Iterable[str] = ()) -> None:
        """Stops offering to restore the named entries of a file, or all of them."""
        self._seen.dismiss(self.read(file), set(names))

    def watch(self, on_change: Callable[[], None]) -> Callable[[], None]:
        """Calls `on_change`, on another thread, when `listings` or `history` may differ. Returns what stops it."""
        from mcptray.system.watching import FileWatcher

        watcher = FileWatcher(self._host, self._watched_paths, on_change)
        watcher.start()
        return watcher.stop

    def _watched_paths(self) -> list[Path]:
        projects = [Path(folder) for folder in self._preferences.get().projects if os.path.isdir(folder)]
        paths = [
            self._host.data_dir / name for name in ("preferences.json", "parked.json", "history.json", "profiles.json")
        ]
        for client in CLIENTS:
            own = self.file(client.id)
            paths += [*(it.path for it in files.user_layers(self._host, own)), *client.user_files(self._host)]
            paths += [it.path for project in projects for it in files.project_layers(client, project)]
        return paths

    def _pids_that_overwrite(self, plan: Plan) -> list[int]:
        client = client_by_id(plan.file.client)
        if plan.before == plan.after or not client.overwrites_while_running:
            return []
        from mcptray.clients.presence import running_clients

        return [app.process.pid for app in running_clients(self._host)[client.id]]

    def _write(self, plan: Plan, unaware_pids: Sequence[int] = ()) -> Applied:
        from mcptray.clients.editing.writing import write_plan
        from mcptray.common.managed.options import Order
        from mcptray.service.verdicts import VerdictStore

        if link := client_by_id(plan.file.client).sources.link:
            from mcptray.clients.editing.linking import hand_over

            return hand_over(self._host, plan, link)

        def remember_project() -> None:
            if plan.file.folder:
                self.set_project(plan.file.folder, listed=True)

        applied, file = write_plan(self._host, plan, remember_project, unaware_pids), plan.file
        if plan.rekeys:
            from mcptray.common.bundled.instances import Instances

            Instances(self._host.data_dir).follow(plan.rekeys)
        for name in plan.names if plan.rekeys else ():
            VerdictStore(self._host).forget(name)
            with contextlib.suppress(OSError):  # The next process has the key all the same.
                Order.give(self._host.data_dir, name, "reload")
        if plan.undoes or len(plan.names) != 1 or not (file.project is None or os.path.isdir(file.project)):
            return applied
        notice = layers.after_effects(file, plan.names[0], self._beside(plan.names[0], file))
        return replace(applied, warnings=(*applied.warnings, notice)) if notice else applied

    def _beside(self, name: str, file: ConfigFile) -> list[Installed]:
        """The entries of that name that the client loads together with this file."""
        return [it for it in self.find(name, [file.client], file.folder) if file.project or not it.file.project]

    @cached_property
    def _history(self) -> History:
        from mcptray.clients.editing.history import History

        return History(self._host)
