"""Monospaced text: output, JSON, diffs, and an editor."""

import re
from collections.abc import Mapping, Sequence
from math import ceil

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent, QSyntaxHighlighter, QTextCharFormat, QTextOption
from PySide6.QtWidgets import QPlainTextEdit

from mcptray.common.i18n import tr
from mcptray.common.worddiff import Span, changed_words
from mcptray.gui.theme import code_font, colour

# Laying out much more than this would freeze the window.
_MOST_CHARACTERS = 200_000


class CodeEditor(QPlainTextEdit):
    """Keeps what is typed as it is: quotes stay straight and dashes short."""

    def __init__(self, name: str, text: str = "") -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFont(code_font())
        self.setTabChangesFocus(True)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        hint = Qt.InputMethodHint
        self.setInputMethodHints(hint.ImhMultiLine | hint.ImhNoPredictiveText | hint.ImhNoAutoUppercase)
        self.setPlainText(text)


class CodeView(CodeEditor):
    """Read-only. With `most_lines` it is only as tall as its text, up to that many lines."""

    def __init__(self, name: str, text: str = "", most_lines: int = 0) -> None:
        super().__init__(name)
        self.setReadOnly(True)
        self.setTextInteractionFlags(self.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard)
        self._most_lines = most_lines
        self.show_text(text)

    def show_text(self, text: str) -> None:
        if (more := len(text) - _MOST_CHARACTERS) > 0:
            text = text[:_MOST_CHARACTERS] + "\n" + tr("… and {count} more characters", count=more)
        self.setPlainText(text.removesuffix("\n"))
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        """Lines are measured and not counted, since they wrap, and one with Chinese in it is taller."""
        if self._most_lines:
            document = self.document()
            blocks = map(document.findBlockByNumber, range(min(document.blockCount(), self._most_lines + 1)))
            text_height = sum(self.blockBoundingRect(block).height() for block in blocks)
            most = self._most_lines * (self.fontMetrics().lineSpacing() + 2)
            self.setFixedHeight(ceil(min(text_height, most) + document.documentMargin()) + 2 * self.frameWidth() + 2)


class DiffView(CodeView):
    def __init__(self, diff: str = "", most_lines: int = 0) -> None:
        super().__init__(tr("Changes"), "", most_lines)
        self._colours = _DiffColours(self.document())
        self.show_text(diff)

    def setPlainText(self, text: str) -> None:
        # Qt starts a block at each of these, and the spans are by block.
        text = re.sub("\r\n?|[\u2029\ufdd0\ufdd1]", "\n", text)
        if text:
            self._colours.spans = changed_words(text.split("\n"))
        super().setPlainText(text)


class _DiffColours(QSyntaxHighlighter):
    spans: Mapping[int, Sequence[Span]] = {}

    def highlightBlock(self, text: str) -> None:
        style = QTextCharFormat()
        tone = None if text.startswith(("+++", "---")) else {"+": "good", "-": "bad"}.get(text[:1])
        if tone:
            style.setForeground(colour(tone))
            style.setBackground(colour(f"{tone}_fill"))
        elif text.startswith(("+++", "---", "@@")):
            style.setForeground(colour("quiet"))
        self.setFormat(0, self.currentBlock().length(), style)
        if tone:
            strong = colour(tone)
            strong.setAlphaF(0.3)
            style.setBackground(strong)
            style.setForeground(colour("text"))
            for start, end in self.spans.get(self.currentBlock().blockNumber(), ()):
                self.setFormat(_utf16_length(text[:start]), _utf16_length(text[start:end]), style)


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
