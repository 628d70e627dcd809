"""The review page's two forms: the server with the values that it still needs, and where it goes."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from mcptray.catalog.client_entry import preview
from mcptray.catalog.draft import Draft
from mcptray.catalog.runtimes import RUNTIMES, require_runtime
from mcptray.clients.table import CLIENTS
from mcptray.common.fields import Field, FieldError, check_values
from mcptray.common.i18n import tr, tr_noop
from mcptray.gui.context import Context, explain
from mcptray.gui.theme import GAP, TIGHT, WIDE
from mcptray.gui.widgets.buttons import button, check_box, choice_box, text_box
from mcptray.gui.widgets.code import CodeView
from mcptray.gui.widgets.form import Edits, FieldForm, note, pairs_editor
from mcptray.gui.widgets.layout import STRETCH, add, column, holder, row
from mcptray.gui.widgets.notices import Banner
from mcptray.gui.widgets.text import label
from mcptray.service.configs import ClientInfo

_LONGEST_DESCRIPTION = 600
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


class DraftForm(QWidget):
    changed = Signal()
    submitted = Signal()

    def __init__(self, context: Context, draft: Draft, edits: Edits) -> None:
        super().__init__()
        self._host, self._draft = context.service.host, draft
        self._name = text_box(tr("Name"), edits.get("/name", draft.name))
        self._name.textChanged.connect(lambda name: note(edits, "/name", name, draft.name))
        self._name.textChanged.connect(self.changed)
        self._fields = FieldForm(draft.fields, edits=edits)
        self._fields.changed.connect(self.changed)
        self._fields.submitted.connect(self.submitted)
        self._name.returnPressed.connect(self.submitted)
        self._extra = pairs_editor(draft.entry.is_remote, {}, edits)
        self._extra.changed.connect(self.changed)
        self.setFocusProxy(self._name)

        layout = column(spacing=WIDE)
        self.setLayout(layout)
        if draft.description:
            add(layout, label(draft.description[:_LONGEST_DESCRIPTION], wrap=True))
        if draft.notes:
            add(layout, Banner("\n".join(draft.notes)))
        add(layout, column(label(tr("Name"), "strong"), self._name, spacing=TIGHT))
        if not draft.kind:
            title = tr("What it connects to") if draft.entry.is_remote else tr("What will run on this computer")
            self._command = CodeView(title, most_lines=12)
            self.changed.connect(self._show_command)
            self._show_command()
            runtime = Banner()
            add(layout, column(label(title, "strong"), self._command, runtime, spacing=TIGHT))
            context.run(
                self,
                lambda: require_runtime(self._host, draft.entry),
                on_error=lambda error: _say_missing(runtime, explain(error)),
            )
        add(layout, self._fields)
        self._fields.setVisible(bool(draft.fields))
        if not draft.kind:
            add(layout, self._extra)

    def draft(self) -> Draft:
        draft, extra = self._draft.named(self._name.text().strip()), self._extra.pairs()
        return draft.overridden({}, extra) if draft.entry.is_remote else draft.overridden(extra, {})

    def values(self) -> dict[str, Any]:
        needed = {field.key for field in self.draft().fields}
        return {key: value for key, value in self._fields.values().items() if key in needed}

    def show_problems(self, problems: Mapping[str, str]) -> None:
        self._fields.show_problems(problems)

    def _show_command(self) -> None:
        self._command.show_text(preview(self._host, self.draft(), self.values()))


def _say_missing(banner: Banner, text: str) -> None:
    """Plain text has no links, so the runtime's own page gets a button."""
    buttons = [
        button(tr("Get {runtime}", runtime=runtime.title), partial(QDesktopServices.openUrl, QUrl(runtime.page)))
        for runtime in RUNTIMES
        if runtime.page in text
    ]
    banner.say(text, "warning", *buttons)


class TargetChooser(QWidget):
    changed = Signal()

    def __init__(self, context: Context, edits: Edits, *, everywhere: bool = False) -> None:
        """With `everywhere`, all the clients that were found start ticked."""
        super().__init__()
        self._everywhere = everywhere
        self._found: list[str] = []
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
        self._all = button(tr("All clients"), self._tick_all, "link")
        heading = row(label(tr("Install in"), "strong"), self._all, STRETCH)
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
        self._found = found = [client.id for client in clients if client.installed]
        self._all.setVisible(len(found) > 1)
        for place, client in enumerate(sorted(clients, key=lambda client: not client.installed)):
            box = self._boxes[client.id] = check_box(
                client.title, client.id in found and (self._everywhere or len(found) == 1)
            )
            box.toggled.connect(self.changed)
            self._grid.addWidget(box, *divmod(place, _COLUMNS))
            box.setVisible(client.id in (found or _USUAL_CLIENTS) or self._more.isHidden())

    def _tick_all(self) -> None:
        for client in self._found:
            self._boxes[client].setChecked(True)

    def _unfold(self) -> None:
        for widget in (*self._boxes.values(), self._options):
            widget.show()
        self._more.hide()
