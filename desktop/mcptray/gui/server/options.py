"""How a managed server is run. Each choice is stored at once, and open sessions follow it."""

from functools import partial
from typing import Any

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from mcptray.common.i18n import tr
from mcptray.common.managed.options import Options
from mcptray.gui.manager import managed_entries
from mcptray.gui.page import Shared
from mcptray.gui.theme import GAP, PAGE, TIGHT
from mcptray.gui.widgets.buttons import button, check_box, choice_box
from mcptray.gui.widgets.dialogs import pick_path
from mcptray.gui.widgets.layout import STRETCH, Part, card, column, row
from mcptray.gui.widgets.text import OneLine, label
from mcptray.service.managing import caution

_IDLE_MINUTES = (5, 15, 30, 60, 240)
_USUAL_IDLE_MINUTES = 30


class ManagedOptions(QWidget):
    """Hidden while its server is not managed."""

    def __init__(self, shared: Shared, key: str) -> None:
        super().__init__()
        self._context, self._roster, self._key = shared.context, shared.roster, key
        self._managing, self._name = shared.context.service.managing, shared.roster.servers[key].name
        self._options = Options()
        self._unstored: dict[str, Any] = {}
        self._is_working = False
        self._share = check_box(tr("Share one process between all sessions"))
        self._eager = check_box(tr("Start with each session, not at its first call"))
        self._idle = check_box(tr("Stop when it has been idle for"))
        self._minutes = choice_box(tr("Idle time"), {})
        self._minutes.setSizeAdjustPolicy(self._minutes.SizeAdjustPolicy.AdjustToContents)
        self._watch = check_box(tr("Restart when its source changes"))
        self._folder = OneLine(role="quiet")
        self._share.clicked.connect(lambda: self._change(share=self._share.isChecked()))
        self._eager.clicked.connect(lambda: self._change(eager=self._eager.isChecked()))
        self._idle.clicked.connect(lambda: self._change(idle_minutes=self._chosen_minutes * self._idle.isChecked()))
        self._minutes.activated.connect(lambda: self._change(idle_minutes=self._chosen_minutes))
        self._watch.clicked.connect(lambda: self._pick_folder() if self._watch.isChecked() else self._change(watch=""))
        watching = tr("Watching is wrong unless you are writing this server: each save loses the state that it holds.")
        choices = card(
            _explained(row(self._share, STRETCH), caution("share")),
            _explained(row(self._eager, STRETCH), caution("eager")),
            _explained(row(self._idle, self._minutes, STRETCH), caution("idle_minutes")),
            _explained(row(self._watch, button(tr("Folder…"), self._pick_folder, "link"), (self._folder, 1)), watching),
            spacing=GAP + TIGHT,
        )
        self.setLayout(column(label(tr("How it is run"), "heading"), choices))
        self._roster.files_changed.connect(self._follow)
        self._show(self._options)
        if not self._is_managed:
            self.hide()

    def showEvent(self, event: QShowEvent) -> None:
        self._change()  # A command may have changed them.

    @property
    def _is_managed(self) -> bool:
        server = self._roster.servers.get(self._key)
        return server is not None and bool(managed_entries(server))

    @property
    def _chosen_minutes(self) -> float:
        return float(self._minutes.currentData())

    def _follow(self) -> None:
        self.setVisible(self._is_managed)

    def _pick_folder(self) -> None:
        self._watch.setChecked(bool(self._options.watch))
        title = tr("The folder of its source")
        pick_path(self, "folder", title, lambda path: self._change(watch=path), start=self._options.watch)

    def _change(self, **changes: Any) -> None:
        """One write at a time, so that quick clicks are stored in their order."""
        self._unstored |= changes
        if not self._is_working:
            self._is_working, changes, self._unstored = True, self._unstored, {}
            work = partial(self._managing.set_options if changes else self._managing.options, self._name, **changes)
            self._context.run(self, work, self._stored, self._failed)

    def _stored(self, options: Options) -> None:
        self._is_working = False
        if self._unstored:
            self._change()
        else:
            self._show(options)

    def _failed(self, error: Exception) -> None:
        self._context.report(error)
        self._stored(self._options)

    def _show(self, options: Options) -> None:
        self._options = options
        self._share.setChecked(options.share)
        self._eager.setChecked(options.eager)
        self._idle.setChecked(options.idle_minutes > 0)
        self._watch.setChecked(bool(options.watch))
        self._folder.setText(options.watch)
        chosen = options.idle_minutes or _USUAL_IDLE_MINUTES
        offered = sorted({*_IDLE_MINUTES, chosen})
        self._minutes.clear()
        for minutes in offered:
            self._minutes.addItem(tr("{count} min", count=f"{minutes:g}"), minutes)
        self._minutes.setCurrentIndex(offered.index(chosen))


def _explained(choice: Part, sentence: str) -> Part:
    indented = column(label(sentence, "quiet", wrap=True))
    indented.setContentsMargins(PAGE, 0, 0, 0)
    return column(choice, indented, spacing=0)
