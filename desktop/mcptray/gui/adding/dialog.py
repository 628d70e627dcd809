"""The dialog itself: the ways in at its left, and the review page in their place once there is a draft."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Signal
from PySide6.QtWidgets import QDialog, QPushButton, QWidget

from mcptray.catalog.draft import Draft
from mcptray.common.i18n import tr
from mcptray.gui.adding.checklist import ChecklistPage
from mcptray.gui.adding.gallery import GalleryPage
from mcptray.gui.adding.registry import RegistryPage
from mcptray.gui.adding.review import ReviewPage
from mcptray.gui.adding.ways import BundlePage, PastePage, ScriptPage, WayPage
from mcptray.gui.context import Context
from mcptray.gui.theme import GAP, TIGHT
from mcptray.gui.widgets.buttons import button
from mcptray.gui.widgets.dialogs import confirm
from mcptray.gui.widgets.drops import TakesDrops
from mcptray.gui.widgets.focus import step_focus
from mcptray.gui.widgets.form import Edits
from mcptray.gui.widgets.layout import STRETCH, column, holder, panel, row, size_for_screen, stack


class AddServerDialog(TakesDrops, QDialog):
    installed = Signal(str)

    def __init__(self, context: Context, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._context = context
        self._paste, self._bundle = PastePage(context), BundlePage(context)
        gallery, self._registry = GalleryPage(context), RegistryPage(context)
        gallery.pasted.connect(self.open_text)
        gallery.searched.connect(self._search_registry)
        self._review: ReviewPage | ChecklistPage | None = None
        self._edits: defaultdict[str | None, Edits] = defaultdict(dict)
        self._ways: dict[WayPage, tuple[str, str]] = {
            gallery: (tr("Gallery"), "grid"),
            self._paste: (tr("Paste"), "copy"),
            self._registry: (tr("Registry"), "search"),
            self._bundle: (tr("An .mcpb file"), "box"),
            ScriptPage(context): (tr("Your own script"), "code"),
        }
        self._pages = stack(*self._ways)
        self._tabs: dict[WayPage, QPushButton] = {}
        for page, (title, icon) in self._ways.items():
            self._tabs[page] = tab = button(title, partial(self._show_way, page), "nav", icon)
            tab.setCheckable(True)
            page.drafted.connect(self._show_review)
            page.cancelled.connect(self._discard)
        side = panel("sidebar", column(*self._tabs.values(), STRETCH, spacing=TIGHT, margin=GAP + TIGHT))
        side.setMinimumWidth(170)
        self._steps = stack(holder(row(side, (self._pages, 1), spacing=0)))
        self.setLayout(row(self._steps))
        self.setWindowTitle(tr("Add server"))
        self.setAcceptDrops(True)
        size_for_screen(self, QSize(860, 660), least=QSize(700, 500))
        self.finished.connect(self._stop)
        self._show_way(gallery)

    def open_text(self, text: str) -> None:
        self._show_way(self._paste)
        self._paste.open_text(text)

    def open_file(self, path: Path | str) -> None:
        """A bundle, or a file that holds a snippet."""
        self._show_way(self._bundle)
        self._bundle.open_file(Path(path))

    def open_draft(self, draft: Draft) -> None:
        self._show_review([draft])

    def take_drop(self, dropped: Path | str) -> None:
        if isinstance(dropped, Path):
            self.open_file(dropped)
        else:
            self.open_text(dropped)

    @property
    def is_typed_in(self) -> bool:
        return self._paste.is_typed_in or any(self._edits.values())

    def reject(self) -> None:
        """Escape, or the dialog's close button."""
        if self.is_typed_in:
            confirm(self, tr("Discard what you typed?\nThe server has not been added."), tr("Discard"), self._discard)
        else:
            self._discard()

    def _discard(self) -> None:
        self.done(QDialog.DialogCode.Rejected)

    def focusNextPrevChild(self, forward: bool) -> bool:
        return step_focus(self, forward)

    def _show_way(self, page: WayPage) -> None:
        self._close_review()
        self._pages.setCurrentWidget(page)
        for way, tab in self._tabs.items():
            tab.setChecked(way is page)
        page.setFocus()

    def _search_registry(self, words: str) -> None:
        self._show_way(self._registry)
        self._registry.search_for(words)

    def _show_review(self, drafts: Sequence[Draft]) -> None:
        self._close_review()
        are_several = drafts[0].exported or len({draft.server for draft in drafts}) > 1
        self._review = (ChecklistPage if are_several else ReviewPage)(self._context, drafts, self._edits)
        self._review.back.connect(self._close_review)
        self._review.installed.connect(self.installed)
        self._review.finished.connect(self.accept)
        self._steps.setCurrentIndex(self._steps.addWidget(self._review))
        self._review.setFocus()

    def _close_review(self) -> None:
        self._stop()
        if self._review:
            self._steps.removeWidget(self._review)
            self._review.deleteLater()
            self._review = None

    def _stop(self) -> None:
        for page in self._ways:
            page.stop()
        if self._review:
            self._review.stop()
