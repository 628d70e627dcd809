"""Where a new server goes: the clients, the scope, and on Windows whether it starts through cmd."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from mcptray.clients.table import CLIENTS
from mcptray.common.fields import Field, FieldError, check_values
from mcptray.common.i18n import tr, tr_noop
from mcptray.gui.context import Context
from mcptray.gui.theme import GAP, WIDE
from mcptray.gui.unsaved import Edits
from mcptray.gui.widgets.buttons import button, check_box, choice_box
from mcptray.gui.widgets.form import FieldForm
from mcptray.gui.widgets.layout import STRETCH, column, holder, row
from mcptray.gui.widgets.text import label
from mcptray.service.configs import ClientInfo

_PROJECT = Field(
    "project",
    tr_noop("Only for this project"),
    "folder",
    tr_noop("Leave it empty to have the server in every project."),
)
_COLUMNS = 5
_CMD_CHOICES = {"auto": None, "on": True, "off": False}
# Offered even on a computer where no client was found.
_USUAL_CLIENTS = [client.id for client in CLIENTS if client.is_popular]


class TargetChooser(QWidget):
    changed = Signal()

    def __init__(self, context: Context, edits: Edits) -> None:
        super().__init__()
        self._boxes: dict[str, QCheckBox] = {}
        self._grid = QGridLayout()
        for place in range(_COLUMNS):
            self._grid.setColumnStretch(place, 1)
        self._project = FieldForm([_PROJECT], edits=edits)
        self._project.changed.connect(self.changed)
        titles = {"auto": tr("When the command needs it"), "on": tr("Always"), "off": tr("Never")}
        self._cmd = choice_box(tr("Start through cmd /c"), titles)
        self._cmd.currentIndexChanged.connect(self.changed)
        cmd = holder(row(label(tr("Start through cmd /c"), "strong"), self._cmd, STRETCH))
        self._options = holder(column(self._project, cmd, spacing=WIDE))
        self._more = button(tr("Other clients and options"), self._unfold, "link", "right")
        heading = label(tr("Install in"), "strong")
        clients = column(heading, self._grid, row(self._more, STRETCH), spacing=GAP)
        self.setLayout(column(clients, self._options, spacing=GAP))
        cmd.setVisible(context.service.host.is_windows)
        self._options.hide()
        if edits:
            self._unfold()
        context.run(self, context.service.configs.clients, self._show_clients)

    def clients(self) -> list[str]:
        return [client for client, box in self._boxes.items() if box.isChecked()]

    def project(self) -> Path | None:
        try:
            folder = check_values([_PROJECT], self._project.values()).get("project")
        except FieldError as error:
            self._project.show_problems(error.problems)
            raise
        return Path(folder) if folder else None

    def cmd(self) -> bool | None:
        return _CMD_CHOICES[self._cmd.currentData()]

    def _show_clients(self, clients: Sequence[ClientInfo]) -> None:
        found = [client.id for client in clients if client.installed]
        for place, client in enumerate(sorted(clients, key=lambda client: not client.installed)):
            box = self._boxes[client.id] = check_box(client.title, found == [client.id])
            box.toggled.connect(self.changed)
            self._grid.addWidget(box, *divmod(place, _COLUMNS))
            box.setVisible(client.id in (found or _USUAL_CLIENTS) or self._more.isHidden())

    def _unfold(self) -> None:
        for widget in (*self._boxes.values(), self._options):
            widget.show()
        self._more.hide()
