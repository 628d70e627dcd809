"""The page on which the dialog opens: a card for each bundled or well-known server."""

from PySide6.QtCore import QEvent, QObject, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QFont, QFontMetrics, QKeyEvent, QKeySequence, QPainter, QResizeEvent, QTextLayout
from PySide6.QtWidgets import (
    QApplication,
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from mcptray.catalog.gallery import Offer
from mcptray.common.i18n import tr
from mcptray.gui.adding.ways import WayPage
from mcptray.gui.context import Context
from mcptray.gui.theme import GAP, TIGHT, colour
from mcptray.gui.widgets.buttons import button, search_box
from mcptray.gui.widgets.layout import stack
from mcptray.gui.widgets.notices import EmptyState
from mcptray.gui.widgets.table import Index
from mcptray.gui.widgets.text import tooltip

_NAME = Qt.ItemDataRole.UserRole
_NARROWEST_CARD = 250
_PADDING = GAP + TIGHT
_SUMMARY_LINES = 2


class GalleryPage(WayPage):
    # The user wants these words looked up in the registry.
    searched = Signal(str)
    # The user pasted here, as they would into the box for snippets.
    pasted = Signal(str)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._offers = {offer.name: offer for offer in self.installing.gallery()}
        self._box = search_box(tr("Search the gallery"))
        self._box.textChanged.connect(self._fill)
        self._box.returnPressed.connect(self._open_first)
        self._box.installEventFilter(self)
        self.setFocusProxy(self._box)
        self._cards = _Cards(self._offers)
        self._cards.itemClicked.connect(self._open)
        self._cards.itemActivated.connect(self._open)
        further = button(tr("Search the MCP Registry"), lambda: self.searched.emit(self._box.text()), "primary")
        self._nothing = EmptyState("search", tr("Nothing found"), tr("The registry has many more servers."), further)
        self._states = stack(self._cards, self._nothing)
        self.lay_out(
            tr("Choose a server"),
            tr("Each is bundled, or is its maker's own package. You will see what it runs before it runs."),
            self._box,
            (self._states, 1),
            action=None,
        )
        self._fill()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_paste = isinstance(event, QKeyEvent) and event.matches(QKeySequence.StandardKey.Paste)
        if is_paste and event.type() == QEvent.Type.KeyPress:
            text = QApplication.clipboard().text()
            if any(mark in text.strip() for mark in ("\n", "{", "://", " -")):
                self.pasted.emit(text)
                return True
        return False

    def _fill(self) -> None:
        self._cards.clear()
        for offer in self.installing.gallery(self._box.text()):
            item = QListWidgetItem(tr(offer.title))
            about = "\n".join(filter(None, [tr(offer.summary), _needs(offer), offer.package]))
            item.setData(_NAME, offer.name)
            item.setData(Qt.ItemDataRole.AccessibleDescriptionRole, about)
            item.setToolTip(tooltip(about))
            self._cards.addItem(item)
        self._states.setCurrentWidget(self._cards if self._cards.count() else self._nothing)

    def _open_first(self) -> None:
        if self._cards.count():
            self._open(self._cards.item(0))

    def _open(self, item: QListWidgetItem) -> None:
        offer = self._offers[item.data(_NAME)]
        self.read(lambda: [self.installing.draft_of_offer(offer)])


class _Cards(QListWidget):
    def __init__(self, offers: dict[str, Offer]) -> None:
        super().__init__()
        self.setAccessibleName(tr("Gallery"))
        self._card = _Card(self, offers)
        self.setItemDelegate(self._card)
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setWrapping(True)
        self.setMouseTracking(True)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setStyleSheet("QListWidget { background: transparent; border: none; padding: 0; }")
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)

    def resizeEvent(self, event: QResizeEvent) -> None:
        # Qt leaves room for the scroll bar when it wraps, whether or not there is one.
        room = self.width() - self.verticalScrollBar().sizeHint().width() - GAP
        lines = (2 + _SUMMARY_LINES) * self.fontMetrics().lineSpacing()
        self._card.size = QSize(room // max(1, room // _NARROWEST_CARD), lines + 2 * _PADDING + 2 * GAP)
        self.setGridSize(self._card.size)
        super().resizeEvent(event)


class _Card(QStyledItemDelegate):
    def __init__(self, parent: QListWidget, offers: dict[str, Offer]) -> None:
        super().__init__(parent)
        self._offers = offers
        self.size = QSize(_NARROWEST_CARD, 1)

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return self.size

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        offer, metrics, align = self._offers[index.data(_NAME)], option.fontMetrics, Qt.AlignmentFlag
        is_lit = option.state & (QStyle.StateFlag.State_MouseOver | QStyle.StateFlag.State_HasFocus)
        frame = option.rect.adjusted(0, 0, -GAP, -GAP)
        area = frame.adjusted(_PADDING, _PADDING, -_PADDING, -_PADDING)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(colour("accent" if is_lit else "border"))
        painter.setBrush(colour("surface"))
        painter.drawRoundedRect(QRectF(frame).adjusted(0.5, 0.5, -0.5, -0.5), GAP, GAP)

        def write(text: str, place: QRect, side: Qt.AlignmentFlag, tone: str, font: QFont = option.font) -> None:
            painter.setFont(font)
            painter.setPen(colour(tone))
            painter.drawText(
                place, side, QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, place.width())
            )

        strong = QFont(option.font)
        strong.setWeight(QFont.Weight.DemiBold)
        write(index.data(), area, align.AlignTop, "text", strong)
        maker = tr("Bundled") if offer.is_bundled else tr(offer.publisher)
        beside = area.adjusted(QFontMetrics(strong).horizontalAdvance(index.data()) + GAP, 0, 0, 0)
        if maker != index.data():
            write(maker, beside, align.AlignTop | align.AlignRight, "info" if offer.is_bundled else "quiet")
        for number, line in enumerate(_wrapped(tr(offer.summary), option.font, area.width()), 1):
            write(line, area.adjusted(0, number * metrics.lineSpacing() + TIGHT, 0, 0), align.AlignTop, "text")
        write(_needs(offer), area, align.AlignBottom, "quiet")
        painter.restore()


def _needs(offer: Offer) -> str:
    return tr("Needs: {things}", things=" · ".join(offer.needs)) if offer.needs else tr("Needs nothing")


def _wrapped(text: str, font: QFont, width: int) -> list[str]:
    """The first line, and all the rest."""
    layout = QTextLayout(text, font)
    layout.beginLayout()
    first = layout.createLine()
    first.setLineWidth(width)
    layout.endLayout()
    return [text[: first.textLength()].rstrip(), text[first.textLength() :]]
