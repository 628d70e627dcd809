"""What all pages have in common."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtWidgets import QBoxLayout, QWidget

from mcptray.gui.context import Context, Place
from mcptray.gui.installer import Installer
from mcptray.gui.manager import Manager
from mcptray.gui.roster import Roster
from mcptray.gui.theme import PAGE, TIGHT, WIDE
from mcptray.gui.widgets.layout import Part, column, row
from mcptray.gui.widgets.text import label


@dataclass(frozen=True)
class Shared:
    context: Context
    roster: Roster
    installer: Installer
    manager: Manager
    add_server: Callable[[], object]


class Page(QWidget):
    def __init__(self, shared: Shared) -> None:
        super().__init__()
        self.shared = shared
        self.context = shared.context
        self.roster = shared.roster

    def open(self, place: Place) -> None:
        """Called each time the user comes here."""


def titled(title: str, subtitle: str, *parts: Part, actions: tuple[QWidget, ...] = ()) -> QBoxLayout:
    heading = column(row((label(title, "title"), 1), *actions), label(subtitle, "quiet", wrap=True), spacing=TIGHT)
    return page_column(heading, *parts, spacing=WIDE)


def page_column(*parts: Part, spacing: int) -> QBoxLayout:
    """With little margin below, where the window keeps a line for notices."""
    layout = column(*parts, spacing=spacing)
    layout.setContentsMargins(PAGE, PAGE, PAGE, TIGHT)
    return layout


def build_page(page_id: str, shared: Shared) -> Page:
    """The page "clients" is `ClientsPage`, in `pages.clients` unless it stands beside the view that fills it."""
    path = {"doctor": "doctor.view", "logs": "logs.views"}.get(page_id, f"pages.{page_id}")
    module = importlib.import_module(f"mcptray.gui.{path}")
    page: Page = getattr(module, f"{page_id.title()}Page")(shared)
    return page
