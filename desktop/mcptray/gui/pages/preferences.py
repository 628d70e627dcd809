"""The user's own choices. Each takes effect at once."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QCheckBox, QWidget

from mcptray import __version__
from mcptray.common.i18n import LANGUAGES, tr
from mcptray.gui.context import Place
from mcptray.gui.page import Page, Shared, titled
from mcptray.gui.theme import GAP, TIGHT
from mcptray.gui.widgets.buttons import button, check_box, choice_box, text_box
from mcptray.gui.widgets.layout import STRETCH, Part, card, column, row, scrolling
from mcptray.gui.widgets.text import label
from mcptray.service.preferences import PUBLIC_REGISTRY


class PreferencesPage(Page):
    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        service = self.context.service
        now, desktop = service.preferences.get(), service.desktop
        system = {"system": tr("Follow the system")}
        themes = system | {"light": tr("Light"), "dark": tr("Dark")}
        self._edits = edits = self.context.unsaved.at(Place("preferences"))
        self._registry = text_box(tr("Registry address"), edits.get("registry_url", now.registry_url), PUBLIC_REGISTRY)
        self._registry.setModified(bool(edits))
        self._registry.textEdited.connect(lambda text: edits.update(registry_url=text))
        self._registry.editingFinished.connect(self._save_registry)
        menu = tr("Show in the Start menu") if service.host.is_windows else tr("Show in the applications menu")
        in_menu = self._switch(menu, desktop.has_menu_entry(), desktop.set_menu_entry)
        in_menu.setEnabled(not desktop.is_always_in_menu())
        sections = (
            _section(
                tr("Appearance"),
                self._choice(tr("Theme"), "theme", themes, now.theme),
                self._choice(tr("Language"), "language", system | LANGUAGES, now.language),
            ),
            _section(
                tr("Behaviour"),
                self._switch(tr("Start at login, in the tray"), desktop.starts_at_login(), desktop.set_start_at_login),
                in_menu,
                self._switch(
                    tr("Notify me when a server fails or entries vanish"),
                    now.notifications,
                    lambda on: service.preferences.update(notifications=on),
                ),
                self._switch(
                    tr("Show each change before writing it"),
                    now.preview_changes,
                    lambda on: service.preferences.update(preview_changes=on),
                ),
                self._switch(
                    tr("Check daily for updates of locked servers"),
                    now.check_updates,
                    lambda on: service.preferences.update(check_updates=on),
                ),
                self._switch(
                    tr("Keep a secret in a private file if the keychain refuses it"),
                    service.preferences.allows_secrets_in_file(),
                    service.preferences.allow_secrets_in_file,
                ),
            ),
            _section(
                tr("Registry address"),
                label(
                    tr(
                        "Contacted only when you search. Locked servers are installed and checked by npm and uv, "
                        "with your own settings."
                    ),
                    "quiet",
                    wrap=True,
                ),
                self._registry,
            ),
            _section(tr("Keyboard"), label(_shortcuts(service.host.os == "macos"), "quiet", wrap=True)),
            _section(
                tr("Stop using mcptray"),
                label(
                    tr(
                        "Both give your own servers their own commands and keys back. "
                        "Removing also deletes what mcptray has stored. You see the details first."
                    ),
                    "quiet",
                    wrap=True,
                ),
                row(
                    button(tr("Take mcptray out of every client…"), self._detach),
                    button(tr("Remove mcptray…"), self._remove, "danger"),
                    STRETCH,
                ),
            ),
        )
        about = tr("mcptray {version} keeps its data in {folder}", version=__version__, folder=service.host.data_dir)
        self.setLayout(column(scrolling(titled(tr("Preferences"), about, *sections, STRETCH))))

    def _choice(self, title: str, key: str, titles: dict[str, str], current: str) -> Part:
        box = choice_box(title, titles, current)
        box.setMinimumWidth(220)
        box.currentIndexChanged.connect(lambda: self._save(**{key: box.currentData()}))
        return row(label(title), STRETCH, box)

    def _switch(self, title: str, is_on: bool, store: Callable[[bool], object]) -> QCheckBox:
        box = check_box(title, is_on)

        def refused(error: Exception) -> None:
            box.setChecked(not box.isChecked())
            self.context.report(error)

        box.clicked.connect(lambda: self.context.run(self, partial(store, box.isChecked()), self._saved, refused))
        return box

    def _save_registry(self) -> None:
        if self._registry.isModified():
            self._registry.setModified(False)
            self._save(registry_url=self._registry.text().strip() or PUBLIC_REGISTRY)

    def _save(self, **changes: str) -> None:
        self.context.run(self, partial(self.context.service.preferences.update, **changes), self._saved)

    def _saved(self, _: object) -> None:
        if not self._registry.isModified():
            self._edits.clear()
        self.context.preferences_changed.emit()

    def _detach(self) -> None:
        from mcptray.gui.removing import offer_detach

        offer_detach(self.context, self)

    def _remove(self) -> None:
        from mcptray.gui.removing import offer_removal

        offer_removal(self.context, self)


def _section(title: str, *parts: Part) -> QWidget:
    return card(label(title, "heading"), *parts, spacing=GAP + TIGHT)


def _shortcuts(is_macos: bool) -> str:
    return tr(
        "{key}N adds a server, {key}K finds one, {key}D diagnoses, and {key}F searches the page. "
        "{key}1 to {key}6 open the pages, and {key}PgUp and {key}PgDown turn their tabs. "
        "{key}W closes the window, and {key}Q quits.",
        key="⌘" if is_macos else "Ctrl+",
    )
