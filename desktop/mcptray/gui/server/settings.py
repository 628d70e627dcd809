"""A bundled server's settings, in a form made from its description."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from mcptray.catalog.trials import CheckResult
from mcptray.common.bundled.kinds import kinds
from mcptray.common.errors import ConflictError
from mcptray.common.fields import FieldError
from mcptray.common.i18n import tr
from mcptray.gui.context import Place, explain
from mcptray.gui.page import Shared
from mcptray.gui.server.entries import EntrySwitches
from mcptray.gui.server.trial import trial_outcome
from mcptray.gui.theme import GAP, WIDE
from mcptray.gui.widgets.buttons import button, icon_button
from mcptray.gui.widgets.dialogs import confirm, pick_path
from mcptray.gui.widgets.focus import park_focus, resume_focus
from mcptray.gui.widgets.form import FieldForm
from mcptray.gui.widgets.layout import STRETCH, add, column, holder, refill, row, scrolling, with_footer
from mcptray.gui.widgets.notices import Banner, busy_bar
from mcptray.gui.widgets.text import label
from mcptray.service.bundled import BundledServer, SharedSettingsError


class BundledSettings(QWidget):
    def __init__(self, shared: Shared, server: BundledServer) -> None:
        super().__init__()
        self._context = shared.context
        self._bundled = shared.context.service.bundled
        self._server = server
        self._kind = kinds()[server.kind]
        self._form_slot, self._outcome, self._buttons = column(), column(), row()
        self._busy = busy_bar()
        summary = tr(self._kind.summary) if self._kind.fields else tr("This server has nothing to set up.")
        switches = EntrySwitches(shared, server.name)
        body = column(
            self._outcome, label(summary, "quiet", wrap=True), self._form_slot, switches, STRETCH, spacing=WIDE
        )
        body.setContentsMargins(0, 0, GAP, 0)
        self._scroller = scrolling(body)
        self._actions = holder(self._buttons)
        self.setLayout(with_footer(self._scroller, self._busy, self._actions))
        self._edits = self._context.unsaved.at(Place("server", server.name, "settings"))
        self._show_form()
        shared.roster.files_changed.connect(self._follow)
        self._roster = shared.roster

    def _follow(self) -> None:
        """Takes up settings that were saved from the command line."""
        server = self._roster.servers.get(self._server.name)
        if server and server.bundled and server.bundled != self._server:
            self._server = server.bundled
            self._show_form()

    def _show_form(self) -> None:
        self._form = FieldForm(self._kind.fields, self._server.settings, self._server.secrets, self._edits)
        refill(self._form_slot, self._form)
        if not self._kind.fields:
            return
        save = button(tr("Save") if self._server.is_set_up else tr("Save and start"), self._save, "primary")
        self._form.submitted.connect(save.click)
        refill(self._buttons, save, button(self._kind.test_title, self._test))
        if self._kind.has_example:
            add(self._buttons, button(tr("Use an example"), self._use_example))
        if any(field.variable for field in self._kind.fields):
            choose = partial(pick_path, self, "file", tr("Read a .env file"), self._read_env_file)
            add(self._buttons, button(tr("Read a .env file…"), choose))
        if file := self._form.values().get(self._kind.folder_of):
            folder = QUrl.fromLocalFile(Path(file).parent)
            add(self._buttons, button(tr("Open its folder"), partial(QDesktopServices.openUrl, folder), icon="folder"))
        discard = button(tr("Discard changes"), self._discard_edits)
        add(self._buttons, discard, STRETCH)
        discard.setVisible(bool(self._edits))
        self._form.changed.connect(lambda: discard.setVisible(bool(self._edits)))
        if self._server.is_set_up:
            add(self._buttons, icon_button("trash", tr("Forget these settings"), self._ask_to_remove))

    def _discard_edits(self) -> None:
        self._edits.clear()
        self._show_form()

    def _set_busy(self, is_busy: bool) -> None:
        self._busy.setVisible(is_busy)
        park_focus(self._actions)
        self._actions.setEnabled(not is_busy)
        resume_focus(self)

    def _begin(self) -> dict[str, Any]:
        refill(self._outcome)
        self._form.show_problems({})
        self._set_busy(True)
        return self._form.values()

    def _say(self, *widgets: QWidget) -> None:
        self._set_busy(False)
        refill(self._outcome, *widgets)
        self._scroller.verticalScrollBar().setValue(0)

    def _failed(self, error: Exception) -> None:
        self._set_busy(False)
        if isinstance(error, FieldError):
            self._form.show_problems(error.problems)
            self._scroller.ensureWidgetVisible(self._form.focusWidget() or self._form)
        elif isinstance(error, SharedSettingsError):
            message = f"{tr('Change the settings for every client?')}\n{explain(error)}"
            confirm(self, message, tr("Change them"), partial(self._save, confirmed=True))
        else:
            self._say(Banner(explain(error), "bad"))

    def _save(self, *, confirmed: bool = False) -> None:
        values = self._begin()
        save = partial(self._bundled.save, self._server.name, self._kind.id, values, confirmed=confirmed)
        self._context.run(self, save, partial(self._saved, values), self._failed)

    def _saved(self, values: dict[str, Any], server: BundledServer) -> None:
        # What was typed while the keychain kept us waiting is still to be saved.
        for key in [key for key, typed in self._edits.items() if typed == values.get(key)]:
            del self._edits[key]
        is_new, self._server = not self._server.is_set_up, server
        self._set_busy(False)
        self._show_form()
        text = tr("{name} is set up. Now click a client above to install it there.", name=server.name)
        notices = self._bundled.secret_notices(server)
        self._context.notify("\n".join([text if is_new else tr("Saved."), *notices]), "warning" if notices else "good")
        self._context.edited.emit()
        if is_new:
            self._context.open_server(server.name, "overview")

    def _test(self) -> None:
        testing = self._bundled.test(self._server.name, self._kind.id, self._begin())
        self._context.run(self, testing, self._tested, self._failed)

    def _tested(self, result: CheckResult) -> None:
        self._say(*trial_outcome(result))

    def _use_example(self) -> None:
        self._begin()
        self._context.run(self, partial(self._bundled.example, self._kind.id), self._fill_in, self._failed)

    def _read_env_file(self, path: str) -> None:
        self._begin()
        read = partial(self._bundled.values_from_env_file, self._kind.id, Path(path))
        self._context.run(self, read, self._fill_in, self._failed)

    def _fill_in(self, values: dict[str, Any]) -> None:
        self._set_busy(False)
        self._edits.update(values)
        self._show_form()

    def _ask_to_remove(self) -> None:
        message = tr(
            "Forget the settings of {name}?\nIts saved passwords go too. This cannot be undone.", name=self._server.name
        )
        confirm(self, message, tr("Forget them"), self._remove)

    def _remove(self, *, confirmed: bool = False) -> None:
        def refused(error: Exception) -> None:
            if isinstance(error, ConflictError):
                confirm(self, explain(error), tr("Forget them anyway"), partial(self._remove, confirmed=True))
            else:
                self._failed(error)

        remove = partial(self._bundled.remove, self._server.name, confirmed=confirmed)
        self._context.run(self, remove, self._removed, refused)

    def _removed(self, _: None) -> None:
        self._edits.clear()
        self._context.edited.emit()
        self._context.navigated.emit(Place("home"))
