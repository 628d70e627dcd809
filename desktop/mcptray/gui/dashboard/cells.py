"""Paints the table's cells, and says how wide each wants to be."""

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter, QPen

from mcptray.gui.dashboard.model import FIGURES, Column, Row
from mcptray.gui.icons import ICON_SIZE, paint_icon
from mcptray.gui.marks import MARK_SIZE, paint_mark
from mcptray.gui.theme import GAP, TIGHT, colour

# The part of the first column that selects a row.
BOX_WIDTH = 34
# Where a state's word begins, and the reason below it.
STATE_INDENT = GAP + ICON_SIZE + 6
_MOST_MARKS = 4
_MARK_STEP = MARK_SIZE + 3
_SWITCH_WIDTH, _SWITCH_HEIGHT = 28, 16
_DIMMED = 0.45


def strong(font: QFont) -> QFont:
    font = QFont(font)
    font.setWeight(QFont.Weight.DemiBold)
    return font


def width_of(row: Row, column: Column, plain: QFontMetrics, bold: QFontMetrics) -> int:
    match column:
        case Column.NAME:
            return BOX_WIDTH + bold.horizontalAdvance(row.name) + GAP
        case Column.STATE:
            return STATE_INDENT + plain.horizontalAdvance(row.look.word) + GAP
        case Column.CLIENTS:
            return min(len(row.clients), _MOST_MARKS) * _MARK_STEP + 2 * GAP
        case Column.MANAGED if row.managed != "always":
            return _SWITCH_WIDTH + 2 * GAP
        case Column.STEP:
            return plain.horizontalAdvance(row.text(column)) + 4 * GAP if row.triage.step else 0
    return plain.horizontalAdvance(row.text(column)) + 2 * GAP + 2


def paint_cell(painter: QPainter, area: QRect, row: Row, column: int, *, is_selected: bool, is_hot: bool) -> None:
    """`area` is the row's first line. `is_hot` says that a click would act on this cell."""
    text, ink = row.text(column), "quiet" if row.is_off else "text"
    inner = area.adjusted(GAP, 0, -GAP, 0)
    match column:
        case Column.NAME:
            paint_box(painter, area, Qt.CheckState.Checked if is_selected else Qt.CheckState.Unchecked)
            painter.setFont(painter.font() if row.is_off else strong(painter.font()))
            paint_text(painter, area.adjusted(BOX_WIDTH, 0, 0, 0), text, ink)
        case Column.STATE:
            paint_icon(painter, _square(inner.left(), area, ICON_SIZE), row.look.icon, row.look.tone)
            tone = row.look.tone
            paint_text(painter, area.adjusted(STATE_INDENT, 0, 0, 0), text, ink if tone in ("good", "info") else tone)
        case Column.CLIENTS if row.clients:
            _paint_clients(painter, inner, row)
        case Column.MANAGED if row.managed == "busy":
            paint_icon(painter, _square(inner.left() + 6, area, ICON_SIZE), "busy", "info")
        case Column.MANAGED if row.managed in ("on", "off"):
            _paint_switch(painter, inner, row)
        case Column.STEP:
            if text:
                _paint_button(painter, inner, text, is_primary=row.triage.step == "fix", is_hot=is_hot)
        case _:
            is_faint = not text or column not in FIGURES
            ink = "info" if is_hot else "border" if not text else "quiet" if is_faint else ink
            paint_text(painter, inner, text or "–", ink, is_figure=column in FIGURES)


def paint_text(painter: QPainter, area: QRect, text: str, ink: str, *, is_figure: bool = False) -> None:
    side = Qt.AlignmentFlag.AlignRight if is_figure else Qt.AlignmentFlag.AlignLeft
    text = painter.fontMetrics().elidedText(" ".join(text.splitlines()), Qt.TextElideMode.ElideRight, area.width())
    painter.setPen(colour(ink))
    painter.drawText(area, side | Qt.AlignmentFlag.AlignVCenter, text)


def paint_box(painter: QPainter, area: QRect, state: Qt.CheckState) -> None:
    box, is_clear = _square(area.left() + GAP + 1, area, 14), state == Qt.CheckState.Unchecked
    painter.setPen(colour("quiet" if is_clear else "accent"))
    painter.setBrush(colour("surface" if is_clear else "accent"))
    painter.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), 3, 3)
    if state == Qt.CheckState.Checked:
        paint_icon(painter, box, "check", "white")
    elif not is_clear:
        painter.fillRect(box.adjusted(3, 6, -3, -6), Qt.GlobalColor.white)


def _square(left: float, line: QRect, side: int) -> QRectF:
    return QRectF(left, line.top() + (line.height() - side) // 2, side, side)


def _paint_clients(painter: QPainter, area: QRect, row: Row) -> None:
    shown = row.clients if len(row.clients) <= _MOST_MARKS else row.clients[: _MOST_MARKS - 1]
    for number, (client, presence) in enumerate(shown):
        square = _square(area.left() + number * _MARK_STEP, area, MARK_SIZE)
        painter.setOpacity(_DIMMED if presence == "off" else 1)
        paint_mark(painter, square, client)
        if presence == "broken":
            painter.setPen(QPen(colour("surface"), 1.5))
            painter.setBrush(colour("bad"))
            painter.drawEllipse(square.topRight() + QPointF(-2, 1), 4, 4)
    painter.setOpacity(1)
    if rest := len(row.clients) - len(shown):
        paint_text(painter, area.adjusted(len(shown) * _MARK_STEP, 0, 2 * GAP, 0), f"+{rest}", "quiet")


def _paint_switch(painter: QPainter, area: QRect, row: Row) -> None:
    knob, is_on = _square(area.left(), area, _SWITCH_HEIGHT), row.managed == "on"
    track = knob.adjusted(0, 0, _SWITCH_WIDTH - _SWITCH_HEIGHT, 0)
    painter.setOpacity(_DIMMED if row.is_off else 1)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour("accent" if is_on else "border"))
    painter.drawRoundedRect(track, _SWITCH_HEIGHT / 2, _SWITCH_HEIGHT / 2)
    knob.moveRight(track.right() if is_on else knob.right())
    painter.setBrush(Qt.GlobalColor.white)
    painter.drawEllipse(knob.adjusted(2.5, 2.5, -2.5, -2.5))


def _paint_button(painter: QPainter, area: QRect, text: str, *, is_primary: bool, is_hot: bool) -> None:
    frame = QRectF(area).adjusted(0.5, TIGHT + 1.5, -0.5, -TIGHT - 1.5)
    fills = ("accent", "accent_hover") if is_primary else ("surface", "selection")
    painter.setBrush(colour(fills[is_hot]))
    painter.setPen(colour("accent" if is_primary else "border"))
    painter.drawRoundedRect(frame, 6, 6)
    painter.setPen(Qt.GlobalColor.white if is_primary else colour("text"))
    painter.drawText(frame, Qt.AlignmentFlag.AlignCenter, text)
