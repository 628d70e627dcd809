"""Questions and file pickers. None of them blocks: each calls back."""

from collections.abc import Callable, Iterable
from typing import Literal

from PySide6.QtCore import QDir, Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QWidget

from mcptray.common.i18n import tr
from mcptray.gui.theme import PAGE, WIDE
from mcptray.gui.widgets.buttons import button
from mcptray.gui.widgets.layout import STRETCH, column, row, scrolling
from mcptray.gui.widgets.text import label

_OTHER = 2
_WIDE_DIALOG = 560
_TALLEST_TEXT = 320


def confirm(
    parent: QWidget,
    message: str,
    action_title: str,
    on_yes: Callable[[], object],
    *,
    detail: QWidget | None = None,
    on_no: Callable[[], object] | None = None,
    other: tuple[str, Callable[[], object]] | None = None,
) -> QDialog:
    """For what cannot be undone. The first line of `message` is the heading, and `other` is a second way to go on."""
    title, _, text = message.partition("\n")
    dialog = QDialog(parent.window())
    dialog.setWindowTitle(action_title)
    dialog.setMinimumWidth(_WIDE_DIALOG if detail else 440)
    cancel = button(tr("Cancel"), dialog.reject)
    parts = [label(title, "heading", wrap=True), *([label(text, wrap=True)] if text else [])]
    answers = row(STRETCH, cancel, button(action_title, dialog.accept, "primary"))
    dialog.setLayout(column(*parts, *([(detail, 1)] if detail else []), answers, spacing=WIDE, margin=PAGE))
    outcomes = {QDialog.DialogCode.Accepted.value: on_yes, QDialog.DialogCode.Rejected.value: on_no}
    if other:
        outcomes[_OTHER] = other[1]
        answers.insertWidget(0, button(other[0], lambda: dialog.done(_OTHER)))
    dialog.finished.connect(lambda code: (outcome := outcomes[code]) and outcome())
    present(dialog, cancel)
    return dialog


def paragraphs(texts: Iterable[str]) -> QWidget:
    """For a dialog. As tall as the texts, and scrolling only if they are long."""
    words = column(*(label(text, wrap=True) for text in texts), STRETCH)
    body = scrolling(words)
    body.setFixedHeight(max(0, min(words.heightForWidth(_WIDE_DIALOG - 3 * PAGE), _TALLEST_TEXT)))
    return body


def inform(parent: QWidget | None, message: str) -> QDialog:
    """The first line of `message` is the heading, and each other a paragraph."""
    title, *rest = filter(None, message.split("\n"))
    dialog = QDialog(parent.window() if parent else None)
    dialog.setWindowTitle(tr("Details") if parent else "mcptray")
    body = paragraphs(rest)
    close = button(tr("Close"), dialog.reject, "primary")
    heading = label(title, "heading", wrap=True)
    dialog.setLayout(column(heading, (body, 1), row(STRETCH, close), spacing=WIDE, margin=PAGE))
    heading.setMinimumWidth(_WIDE_DIALOG - 2 * PAGE)
    present(dialog, close)
    return dialog


def present(dialog: QDialog, harmless: QWidget) -> None:
    """Opens it over the middle of its window. The focus is on the button that a second Enter may safely press."""
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()
    # A diff finds its height only now, and a dialog that is resized as it opens can lose its place.
    dialog.adjustSize()
    if dialog.hasHeightForWidth():
        # That height is for the text's own width, and the dialog may be wider.
        dialog.resize(dialog.width(), min(dialog.height(), dialog.heightForWidth(dialog.width())))
    if window := dialog.parentWidget():
        dialog.move(window.geometry().center() - dialog.rect().center())
    harmless.setFocus()


def pick_path(
    parent: QWidget,
    what: Literal["folder", "file", "new file"],
    title: str,
    on_picked: Callable[[str], object],
    *,
    start: str = "",
    name_filter: str = "",
) -> QFileDialog:
    dialog = QFileDialog(parent.window(), title, start, name_filter)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if what == "folder":
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    elif what == "file":
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    else:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.fileSelected.connect(lambda path: on_picked(QDir.toNativeSeparators(path)))
    dialog.open()
    return dialog
