"""Removes mcptray: from the clients first, and only then its secrets, shortcuts, data and program."""

import contextlib
import itertools
import os
import shutil
import stat
import subprocess
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from mcptray.clients.editing.plan import Applied
from mcptray.clients.table import CLIENTS, client_by_id
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.common.secrets import SecretStore
from mcptray.common.stored import DATA_VARIABLE
from mcptray.service.configs import ConfigService
from mcptray.service.detaching import Detachment, DetachService
from mcptray.service.supervision import SupervisionService
from mcptray.system import shortcuts
from mcptray.system.commands import find_command
from mcptray.system.host import Host
from mcptray.system.installation import Installation

# All that a data folder holds. A folder that the user chose is deleted only if it holds nothing else.
OWN_NAMES = (
    *("backups", "bundles", "cache", "examples", "incidents", "locks", "logs", "managed", "oauth", "run", "seen"),
    *("servers", "start-folders", "history.json", "incidents-seen.json", "muted.json", "parked.json"),
    *("preferences.json", "profiles.json", "secrets.json", "sign-in.json", "verdicts.json", "mcptray.ico"),
    *("changes.lock", "managed.lock", "secrets.lock", "verdicts.lock", ".mcptray-*.tmp", ".DS_Store"),
)


@dataclass(frozen=True)
class Removal:
    """What removing would do."""

    detachment: Detachment
    # The titles of the running clients that would write mcptray back into their files, and so must be restarted.
    to_restart: tuple[str, ...]
    # What the user must be told beforehand, as paragraphs.
    notice: tuple[str, ...]


@dataclass(frozen=True)
class Farewell:
    # A sentence for each thing that could not be deleted.
    left: tuple[str, ...]
    # What else the user has to do.
    advice: tuple[str, ...]

    @property
    def title(self) -> str:
        if self.left:
            return tr("mcptray is out of your clients, but something is left.")
        return tr("mcptray is out of your clients, and its data is deleted.")


class RemovalService:
    """Call `require_alone`, `plan` and `detach`. Then stop all that writes, call `delete`, and end with `hand_over`."""

    def __init__(
        self, host: Host, configs: ConfigService, detaching: DetachService, supervision: SupervisionService
    ) -> None:
        self._host, self._configs, self._detaching, self._supervision = host, configs, detaching, supervision
        self.installation = Installation.current()

    async def require_alone(self) -> None:
        """Another process's supervisor would write the data folder again."""
        if not self._supervision.is_supervisor and await self._supervision.is_running():
            raise _refusal(tr("Another mcptray is running. Quit it, and try again."))

    def plan(self) -> Removal:
        """Raises McptrayError if mcptray cannot be taken out of every client."""
        detachment = self._detaching.plan()
        if detachment.faults:
            raise _refusal(*detachment.faults)
        plans = detachment.plans
        titles = (client_by_id(plan.file.client).title for plan in plans if self._configs.needs_quit(plan))
        to_restart = tuple(dict.fromkeys(titles))
        restarts = [tr("{client} will be quit and started again.", client=title) for title in to_restart]
        in_session = self._supervision.session_clients()
        if connected := ", ".join(it.title for it in CLIENTS if it.id in in_session):
            restarts.append(
                tr(
                    "The servers that run through mcptray are ended in {clients}. Restart those clients.",
                    clients=connected,
                )
            )
        paragraphs = [
            detachment.notice,
            tr("Any other server goes on working.") if detachment.losses else tr("No server will stop working."),
            *restarts,
            _listed(tr("Afterwards:"), [*dict.fromkeys(warning for plan in plans for warning in plan.warnings)]),
            self._deletions(),
            self._why_data_stays(),
            "" if self._removes_program else self._how_to_finish(),
        ]
        return Removal(detachment, to_restart, tuple(filter(None, paragraphs)))

    def detach(self, removal: Removal) -> list[Applied]:
        """Raises McptrayError unless every client is free of mcptray afterwards."""
        self._detaching.save_disabled(removal.detachment)
        title = tr("Took mcptray out of every client")
        applied, failures = self._configs.apply_all(removal.detachment.plans, restart=True, title=title)
        if failures:
            raise _refusal(*map(str, failures))
        # A client, or the user, may have written something since the plan was shown.
        now = self._detaching.plan()
        if now.faults:
            raise _refusal(*now.faults)
        if paths := [str(plan.file.path) for plan in now.plans if not plan.is_empty]:
            raise _refusal(tr("{path} still names mcptray. Try again.", path=paths[0]))
        if now.disabled_names != removal.detachment.disabled_names:
            self._detaching.save_disabled(now)
        return applied

    def delete(self, applied: list[Applied]) -> Farewell:
        """Takes what `detach` returned. One thing that cannot be deleted does not hold up the others."""
        left = []
        # A relay would write the data folder again, and show the tools that were hidden.
        end_sessions = self._supervision.end_sessions
        for step in (
            end_sessions,
            self._delete_secrets,
            self._delete_shortcuts,
            self._delete_data,
            self._delete_program,
        ):
            try:
                step()
            except McptrayError as error:
                left.append(str(error).replace("\n", " "))
            except OSError as error:
                left.append(tr("The system refused: {reason}", reason=error))
        titles = sorted({client_by_id(it.file.client).title for it in applied if it.change_id is not None})
        advice = [tr("Restart these if they are open: {clients}.", clients=", ".join(titles))] if titles else []
        return Farewell(tuple(left), (*advice, *([] if self._removes_program else [self._how_to_finish()])))

    def hand_over(self) -> None:
        """Starts the installer's own uninstaller, if there is one. Exit at once, since it deletes our files."""
        if command := self.installation.uninstaller:
            nowhere = subprocess.DEVNULL
            subprocess.Popen(command, cwd=self._host.home, stdin=nowhere, stdout=nowhere, stderr=nowhere)

    def _deletions(self) -> str:
        lines = []
        if count := len(SecretStore(self._host.data_dir).names()):
            lines.append(tr("The passwords, keys and sign-ins that mcptray keeps ({count})", count=count))
        if os.path.isdir(self._host.data_dir) and not self._why_data_stays():
            lines.append(
                tr(
                    "Settings, history, backups, logs, and locked servers with what they saved there: {folder}",
                    folder=self._host.data_dir,
                )
            )
        lines += [tr("The shortcut {path}", path=path) for path in self._shortcuts()]
        if self._removes_program:
            lines.append(tr("The program, in {folder}", folder=self.installation.folder))
        return _listed(tr("This will be deleted:"), lines)

    def _how_to_finish(self) -> str:
        return tr("The last step is yours, to remove the program itself. {how}", how=self.installation.how_to_remove)

    def _delete_secrets(self) -> None:
        SecretStore(self._host.data_dir).clear()

    def _shortcuts(self) -> list[Path]:
        # On macOS the app itself may be where a clone puts its shortcut.
        paths = (shortcuts.login_item(self._host), shortcuts.menu_entry(self._host))
        return [path for path in paths if os.path.lexists(path) and path != self.installation.folder]

    def _delete_shortcuts(self) -> None:
        for path in self._shortcuts():
            shortcuts.remove(path)

    def _why_data_stays(self) -> str:
        folder = self._host.data_dir
        if not os.path.isdir(folder):
            return ""
        is_chosen = self._host.getenv(DATA_VARIABLE) or folder.is_symlink()
        if is_chosen or self.installation.folder.resolve().is_relative_to(folder.resolve()):
            for name in sorted(os.listdir(folder)):
                if not any(fnmatch(name, own) for own in OWN_NAMES):
                    return tr(
                        "The data folder {folder} stays, since {name} in it is not mcptray's data. "
                        "Its backups may hold keys: delete what you do not need.",
                        folder=folder,
                        name=name,
                    )
        return ""

    def _delete_data(self) -> None:
        folder = self._host.data_dir
        if reason := self._why_data_stays():
            raise McptrayError(reason)
        real = folder.resolve()
        shutil.rmtree(real, ignore_errors=True)
        if real.exists():
            _make_writable(real)
            shutil.rmtree(real, ignore_errors=True)
        if real.exists():
            raise McptrayError(tr("Some files are in use. Quit your clients, then delete {folder}.", folder=folder))
        if folder.is_symlink():
            folder.unlink()

    @property
    def _removes_program(self) -> bool:
        """Never a clone or an environment that the user made, which may hold their work, nor what needs root."""
        return bool(self.installation.uninstaller or self._goes_to_trash or self._tool())

    @property
    def _goes_to_trash(self) -> bool:
        return self.installation.kind == "macos" and not self.installation.is_passing

    def _tool(self) -> Path | None:
        """uv or pipx, if that installed us. On Windows neither can delete a program while it runs."""
        kind = self.installation.kind
        return find_command(self._host, kind) if kind in ("uv", "pipx") and not self._host.is_windows else None

    def _delete_program(self) -> None:
        folder = self.installation.folder
        with contextlib.suppress(OSError):
            if self._goes_to_trash:
                names = (f"{folder.stem} {number}.app" if number > 1 else folder.name for number in itertools.count(1))
                places = (self._host.home / ".Trash" / name for name in names)
                folder.rename(next(place for place in places if not os.path.lexists(place)))
            elif tool := self._tool():
                # The shell that installed us may have had these set, and a desktop does not.
                env = {**self._host.env, "UV_TOOL_DIR": str(folder.parent), "PIPX_HOME": str(folder.parents[1])}
                verb = ("tool", "uninstall") if self.installation.kind == "uv" else ("uninstall",)
                command = [str(tool), *verb, folder.name]
                subprocess.run(command, env=env, cwd=self._host.home, stdin=subprocess.DEVNULL, capture_output=True)
            else:
                return
        if folder.exists():
            raise McptrayError(self._how_to_finish())


def _listed(heading: str, lines: list[str]) -> str:
    return "\n".join([heading, *(f"• {line}" for line in lines)]) if lines else ""


def _refusal(*reasons: str) -> McptrayError:
    return McptrayError(tr("mcptray was not removed, and nothing was deleted."), "\n".join(reasons))


def _make_writable(folder: Path) -> None:
    """Windows does not delete a read-only file, nor POSIX what a read-only folder holds."""
    for parent, folders, files in os.walk(folder):
        for path in (os.path.join(parent, name) for name in (*folders, *files)):
            with contextlib.suppress(OSError):
                # A link's target may be the user's, and uv's cache shares its files by hard links.
                if not os.path.islink(path) and (os.path.isdir(path) or os.name == "nt"):
                    os.chmod(path, stat.S_IRWXU)
