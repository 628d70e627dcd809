"""What every page is given: the facade, a way to run it off the GUI thread, and a way to speak to the window."""

import logging
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from mcptray.common.errors import McptrayError
from mcptray.common.i18n import tr
from mcptray.common.masking.redaction import redact
from mcptray.gui.jobs import JobRunner
from mcptray.gui.theme import Tone
from mcptray.gui.widgets.form import Edits
from mcptray.model import ConfigFile
from mcptray.service.facade import Service

if TYPE_CHECKING:
    from mcptray.clients.restarting import Lingering


@dataclass(frozen=True)
class Notice:
    text: str
    tone: Tone = "good"
    # Buttons, by their titles.
    actions: Mapping[str, Callable[[], object]] = field(default_factory=dict)


@dataclass(frozen=True)
class Place:
    """A page by its id, or with the id "server" one server's tab."""

    page: str
    server: str = ""
    tab: str = ""
    # The user asked for a diagnosis, so it starts without another click.
    act: bool = False
    # On a server's Settings tab, whose entry to edit. On the doctor's page, whose client to check.
    file: ConfigFile | None = None


class Unsaved:
    """What the user has typed, apart from the forms, which are often rebuilt. In memory only: it may hold secrets."""

    def __init__(self) -> None:
        self._to_save: dict[Place, Edits] = {}
        self._scratch: dict[Hashable, Edits] = {}

    def at(self, place: Place) -> Edits:
        """For the form at that place, which has something to save. Quitting asks about these."""
        return self._to_save.setdefault(place, {})

    def scratch(self, *key: Hashable) -> Edits:
        """For a form that only tries something, such as a tool's arguments."""
        return self._scratch.setdefault(key, {})

    def places(self) -> list[Place]:
        return [place for place, edits in self._to_save.items() if edits]


class Context(QObject):
    noticed = Signal(Notice)
    navigated = Signal(Place)
    # We changed a client's file or a server's settings, so what the pages show is out of date.
    edited = Signal()
    # The ids of the changes, oldest first.
    undo_requested = Signal(list)
    profile_requested = Signal(str)
    preferences_changed = Signal()
    # With what was applied. The app is to stop, and to delete all that is ours.
    detached_for_good = Signal(list)

    def __init__(self, service: Service) -> None:
        super().__init__()
        self.service = service
        self.jobs = JobRunner(self.report)
        self.run = self.jobs.run
        self.unsaved = Unsaved()
        service.on_lingering = self.jobs.on_gui(self, self._offer_to_end)

    def notify(self, text: str, tone: Tone = "good") -> None:
        self.noticed.emit(Notice(text, tone))

    def report(self, error: Exception) -> None:
        self.notify(explain(error), "bad")

    def diagnose(self, server: str = "") -> None:
        """Opens the doctor and starts it, on one server or on all."""
        self.navigated.emit(Place("server", server, "doctor", act=True) if server else Place("doctor", act=True))

    def diagnose_file(self, file: ConfigFile) -> None:
        """Leaves the other clients' servers unstarted."""
        self.navigated.emit(Place("doctor", act=True, file=file))

    def open_server(self, name: str, tab: str = "") -> None:
        self.navigated.emit(Place("server", name, tab))

    def _offer_to_end(self, lingering: "Lingering") -> None:
        self.noticed.emit(Notice(lingering.text, "warning", {tr("End it by force"): lingering.end}))


def explain(error: Exception) -> str:
    """What went wrong on the first line, and what to do after it."""
    if isinstance(error, McptrayError):
        return str(error)
    if isinstance(error, OSError):
        return tr(
            "The system refused: {reason}", reason=f"{error.strerror}: {error.filename}" if error.filename else error
        )
    logging.getLogger(__name__).error("Unexpected error", exc_info=error)
    detail = redact(f"{type(error).__name__}: {error}")
    return tr("Something went wrong in mcptray itself.\nPlease report this: {detail}", detail=detail)
