"""The fields of one entry. Those that it does not show stay as they are."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from mcptray.catalog.draft import texts_of
from mcptray.clients.wrapping.relay import behind_same_relay
from mcptray.common.fields import Field
from mcptray.common.i18n import tr, tr_noop
from mcptray.common.masking.redaction import redact_entry
from mcptray.gui.theme import WIDE
from mcptray.gui.unsaved import Edits
from mcptray.gui.widgets.buttons import mask
from mcptray.gui.widgets.form import FieldForm
from mcptray.gui.widgets.layout import column
from mcptray.gui.widgets.rows import RowsEditor, pairs_editor
from mcptray.model import Entry

_COMMAND = Field("command", tr_noop("Command"), required=True)
_URL = Field("url", tr_noop("Address"), required=True)
_FOLDER = Field("cwd", tr_noop("Working folder"), "folder", tr_noop("Some clients ignore this."))


class EntryForm(QWidget):
    changed = Signal()

    def __init__(self, entry: Entry, edits: Edits) -> None:
        super().__init__()
        self._target = _URL if entry.is_remote else _COMMAND
        self._first = FieldForm([self._target], {"command": entry.command, "url": entry.url}, edits=edits)
        self._pairs = pairs_editor(entry.is_remote, entry.headers if entry.is_remote else entry.env, edits)
        self._args = RowsEditor(
            tr("Arguments"), [tr("Argument")], [[arg] for arg in entry.args], tr("Add an argument"), edits
        )
        self._folder = FieldForm([_FOLDER], {"cwd": entry.cwd}, edits=edits)
        parts = (self._first, self._pairs) if entry.is_remote else (self._first, self._args, self._pairs, self._folder)
        self.setLayout(column(*parts, spacing=WIDE))
        for part in (self._first, self._args, self._pairs, self._folder):
            part.changed.connect(self.changed)
        self._mask_secrets()

    def _mask_secrets(self) -> None:
        """A box keeps the real value and only draws dots, so that saving never writes a mask."""
        args = tuple(arg for (arg,) in self._args.rows())
        typed = Entry("", self._first.values()[self._target.key], args, self._pairs.pairs())
        pairs = zip(texts_of(typed), texts_of(redact_entry(typed)), strict=True)
        private = {text.strip() for text, shown in pairs if text != shown}
        for box in self.findChildren(QLineEdit):
            if box.text().strip() in private and not box.actions():
                mask(box)

    def applied_to(self, entry: Entry) -> Entry | None:
        """None while a required field is empty, which the form then points out."""
        if not (target := self._first.values()[self._target.key]):
            self._first.show_problems({self._target.key: tr("A value is required.")})
            return None
        if entry.is_remote:
            return replace(entry, url=target, headers=self._pairs.pairs())
        # An empty box is a row that was not needed, unless the entry does pass an empty argument.
        command, args = target, tuple(arg for (arg,) in self._args.rows() if arg or "" in entry.args)
        folder = self._folder.values()["cwd"] or None
        return behind_same_relay(entry, replace(entry, command=command, args=args, env=self._pairs.pairs(), cwd=folder))
