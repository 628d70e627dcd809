"""One draft as a form: its name, what will run, and the values that it still needs."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from mcptray.catalog.client_entry import preview
from mcptray.catalog.draft import Draft
from mcptray.catalog.runtimes import RUNTIMES, require_runtime
from mcptray.common.i18n import tr
from mcptray.gui.context import Context, explain
from mcptray.gui.theme import TIGHT, WIDE
from mcptray.gui.unsaved import Edits, note
from mcptray.gui.widgets.buttons import button, text_box
from mcptray.gui.widgets.code import CodeView
from mcptray.gui.widgets.form import FieldForm
from mcptray.gui.widgets.layout import add, column
from mcptray.gui.widgets.notices import Banner
from mcptray.gui.widgets.rows import pairs_editor
from mcptray.gui.widgets.text import label

_LONGEST_DESCRIPTION = 600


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
