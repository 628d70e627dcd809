"""After a move from one installation to another: the entries and shortcuts that still start the old one."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from mcptray.clients import layers
from mcptray.clients.editing.plan import Plan
from mcptray.clients.reading import Listing
from mcptray.clients.table import client_by_id
from mcptray.clients.wrapping.relay import Wrapping
from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.model import Entry, Installed
from mcptray.service.configs import ConfigService
from mcptray.service.desktop import DesktopService
from mcptray.system.commands import is_same_file, program_name
from mcptray.system.installation import Installation
from mcptray.system.programs import own_program

_PROGRAMS = ("mcptray-relay", "mcptray-bridge", "mcptray")


class MovingService:
    def __init__(self, configs: ConfigService, desktop: DesktopService) -> None:
        self._configs, self._desktop = configs, desktop

    def offer(self, listings: Sequence[Listing] | None = None) -> str:
        """What to tell the user, if anything. Only an installer's copy offers, so that two copies never compete."""
        if Installation.current().is_from_installer:
            with contextlib.suppress(McptrayError, OSError):
                if names := sorted({installed.entry.name for installed, _ in self._stale(listings)}):
                    shown = ", ".join(names[:5]) + (", …" if names[5:] else "")
                    return tr(
                        "These servers still run on another copy of mcptray, and stop if you delete it: {names}",
                        names=shown,
                    )
                if self._desktop.stale_shortcuts():
                    return tr("A shortcut still opens another copy of mcptray.")
        return ""

    def plan(self) -> list[Plan]:
        """Only the program's path changes. Apply them as one action, and call `DesktopService.repoint` too."""
        plans = []
        for installed, moved in self._stale(None):
            client = client_by_id(installed.file.client).title
            summary = tr("Pointed {name} in {client} at this copy of mcptray", name=moved.name, client=client)
            plans.append(self._configs.plan.put(installed.file, moved, overwrite=True, summary=summary, as_given=True))
        return plans

    def _stale(self, listings: Sequence[Listing] | None) -> Iterator[tuple[Installed, Entry]]:
        for listing in self._configs.listings() if listings is None else listings:
            for installed in listing.servers:
                moved = _repointed(installed.entry)
                if moved != installed.entry and not layers.left_alone(installed):
                    yield installed, moved


def _repointed(entry: Entry) -> Entry:
    """The bridge may stand behind the relay."""
    wrapping, inner = Wrapping.of(entry)
    if (command := _present(inner.command)) != inner.command:
        entry = wrapping.around(replace(inner, command=command))
    return replace(entry, command=_present(entry.command))


def _present(command: str) -> str:
    if (name := program_name(command)) not in _PROGRAMS or not os.path.isabs(command):
        return command
    return command if is_same_file(Path(command), program := own_program(name)) else str(program)
