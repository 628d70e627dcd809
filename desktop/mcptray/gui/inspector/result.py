"""The result of a call, as a table, an image, text or JSON."""

import csv
import io
import mimetypes
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QBuffer,
    QByteArray,
    QRect,
    QSize,
    Qt,
)
from PySide6.QtGui import QGuiApplication, QImage, QImageReader, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QSizePolicy, QTableView, QWidget

from mcptray.common.i18n import tr
from mcptray.gui.context import Context
from mcptray.gui.jobs import Job
from mcptray.gui.theme import GAP, TIGHT, WIDE, Tone, colour
from mcptray.gui.widgets.buttons import Toggles, icon_button
from mcptray.gui.widgets.code import CodeView
from mcptray.gui.widgets.dialogs import pick_path
from mcptray.gui.widgets.layout import column, row, stack
from mcptray.gui.widgets.notices import busy_bar
from mcptray.gui.widgets.table import ROOT, Index, Role, style_table
from mcptray.gui.widgets.text import Glyph, OneLine, label, tooltip
from mcptray.inspector.items import Attachment, Outcome, ResultTable, cell_text

_LONGEST_CELL, _LONGEST_TIP = 300, 2000
_WIDEST_COLUMN = 320
_MEASURED_ROWS = _MEASURED_COLUMNS = 30
# Not SVG, which can refer to files on this computer.
_FORMATS = (b"png", b"jpeg", b"gif", b"webp", b"bmp")
_MOST_IMAGES = 6
_MOST_PIXELS = 50_000_000


class ResultView(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._outcome: Outcome | None = None
        self._decoding = Job()
        self._glyph = Glyph("busy", "info", 16)
        self._status = OneLine()
        self._busy = busy_bar()
        self._views = Toggles({"table": tr("Table"), "image": tr("Image"), "text": tr("Text"), "json": "JSON"})
        self._views.asked.connect(self._show_view)
        self._copy = icon_button("copy", tr("Copy the result"), self._copy_view)
        self._save = icon_button("export", tr("Save the image or file…"), self._save_attachment)
        self._text, self._rows, self._pictures = CodeView(tr("Result")), RowsView(), Pictures()
        self._stack = stack(self._text, self._rows, self._pictures)
        self._stack.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._stack.setMinimumHeight(70)
        header = row(self._glyph, (self._status, 1), self._views, self._copy, self._save, spacing=TIGHT)
        self.setLayout(column(header, self._busy, (self._stack, 1), spacing=TIGHT))

    def show_running(self) -> None:
        self._show_without_outcome("busy", "info", tr("Running…"))
        self._busy.show()

    def show_progress(self, text: str) -> None:
        self._status.setText(f"{tr('Running…')} {text[:200]}")

    def show_cancelled(self) -> None:
        text = tr("The server was asked to stop. What it had already done stays done.")
        self._show_without_outcome("stop", "quiet", tr("Cancelled"), text)

    def show_failure(self, text: str) -> None:
        self._show_without_outcome("bad", "bad", tr("Failed"), text)

    def show_outcome(self, outcome: Outcome) -> None:
        if outcome.attachments:
            decode = partial(decode_images, outcome.attachments)
            self._decoding = self._context.run(self, decode, partial(self._present, outcome))
        else:
            self._present(outcome, [])

    def _present(self, outcome: Outcome, images: list[QImage]) -> None:
        self._outcome = outcome
        table = outcome.table
        took = f"{outcome.seconds:.1f} s" if outcome.seconds >= 1 else f"{outcome.seconds * 1000:.0f} ms"
        facts = [tr("The tool reported an error.") if outcome.is_error else tr("Done"), took]
        if table:
            facts.append(tr("1 row") if len(table.rows) == 1 else tr("{count} rows", count=f"{len(table.rows):,}"))
            self._rows.show_table(table)
        elif not (outcome.is_error or outcome.attachments):
            facts.append(tr("about {count} tokens", count=f"{outcome.tokens:,}"))
        tone: Tone = "bad" if outcome.is_error else "good"
        self._show_status(tone, tone, " · ".join(facts))
        self._pictures.show_images(images)
        views = [*(["image"] if images else []), *(["table"] if table else []), "text", "json"]
        self._views.offer(views)
        self._views.show()
        self._copy.show()
        self._save.setVisible(bool(outcome.attachments))
        self._show_view("json" if self._views.current == "json" else views[0])

    def _show_view(self, view: str) -> None:
        assert self._outcome
        self._views.choose(view)
        self._stack.setCurrentWidget({"table": self._rows, "image": self._pictures}.get(view, self._text))
        if view in ("text", "json"):
            self._text.show_text(self._outcome.result_json if view == "json" else self._outcome.readable_text)

    def _show_without_outcome(self, icon: str, tone: Tone, status: str, text: str = "") -> None:
        self._decoding.cancel()
        self._outcome = None
        self._show_status(icon, tone, status)
        self._text.show_text(text)
        self._stack.setCurrentWidget(self._text)
        for widget in (self._views, self._copy, self._save):
            widget.hide()

    def _show_status(self, icon: str, tone: Tone, status: str) -> None:
        self._glyph.show_icon(icon, tone)
        self._status.setText(status)
        self._busy.hide()

    def _copy_view(self) -> None:
        assert self._outcome
        clipboard = QGuiApplication.clipboard()
        match self._views.current:
            case "image":
                clipboard.setImage(self._pictures.images[0])
            case "table":
                clipboard.setText(self._rows.as_text())
            case view:
                clipboard.setText(self._outcome.result_json if view == "json" else self._outcome.text)
        self._context.notify(tr("Copied"))

    def _save_attachment(self) -> None:
        assert self._outcome
        attachment = self._outcome.attachments[0]

        def save(path: str) -> None:
            write = partial(Path(path).write_bytes, attachment.data)
            self._context.run(self, write, lambda _: self._context.notify(tr("Saved to {path}", path=path)))

        name = "result" + (mimetypes.guess_extension(attachment.media_type) or "")
        pick_path(
            self, "new file", tr("Save the image or file…"), save, start=str(self._context.service.host.home / name)
        )


class _RowsModel(QAbstractTableModel):
    table = ResultTable([], [])

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.table.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.table.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        is_title = role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.table.columns[section][:_LONGEST_CELL] if is_title else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        cells = self.table.rows[index.row()]
        value = cells[index.column()] if index.column() < len(cells) else ""
        match role:
            case Role.DisplayRole:
                return cell_text(value)[:_LONGEST_CELL].replace("\n", " ↵ ")
            case Role.ToolTipRole:
                return tooltip(cell_text(value)[:_LONGEST_TIP])
            case Role.ForegroundRole if value is None:
                return colour("quiet")
        return None


class RowsView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._model = _RowsModel(self)
        self._view = QTableView()
        self._view.setModel(self._model)
        style_table(self._view, tr("The result's rows"), row_padding=8)
        self._view.horizontalHeader().setResizeContentsPrecision(_MEASURED_ROWS)
        self._note = label(role="warning", wrap=True)
        self.setLayout(column((self._view, 1), self._note, spacing=TIGHT))

    def show_table(self, table: ResultTable) -> None:
        self._model.beginResetModel()
        self._model.table = table
        self._model.endResetModel()
        header = self._view.horizontalHeader()
        for index in range(min(len(table.columns), _MEASURED_COLUMNS)):
            wanted = max(self._view.sizeHintForColumn(index), header.sectionSizeHint(index))
            self._view.setColumnWidth(index, min(wanted + WIDE, _WIDEST_COLUMN))
        self._note.setText(table.note[:_LONGEST_TIP])
        self._note.setVisible(bool(table.note))

    def as_text(self) -> str:
        """Tab-separated, as a spreadsheet takes it."""
        table, text = self._model.table, io.StringIO()
        rows = ([cell_text(value) for value in cells] for cells in table.rows)
        csv.writer(text, "excel-tab", lineterminator="\n").writerows([table.columns, *rows])
        return text.getvalue()


def decode_images(attachments: Sequence[Attachment]) -> list[QImage]:
    """Safe on any thread. Goes by the data, since servers often name the wrong type."""
    images = []
    for attachment in attachments[:_MOST_IMAGES]:
        buffer = QBuffer()
        buffer.setData(QByteArray(attachment.data))
        reader = QImageReader(buffer)
        reader.setAutoTransform(True)
        if reader.format().data() in _FORMATS and reader.size().width() * reader.size().height() <= _MOST_PIXELS:
            images.append(reader.read())
    return [image for image in images if not image.isNull()]


class Pictures(QFrame):
    """Side by side, each shrunk to fit and never enlarged."""

    def __init__(self) -> None:
        super().__init__()
        self.images: Sequence[QImage] = ()
        self.setProperty("panel", "card")
        self.setAccessibleName(tr("The result's images"))

    def show_images(self, images: Sequence[QImage]) -> None:
        self.images = images
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for index, image in enumerate(self.images):
                width = self.width() // len(self.images)
                room = QSize(width - 2 * GAP, self.height() - 2 * GAP).boundedTo(image.size())
                place = QRect()
                place.setSize(image.size().scaled(room, Qt.AspectRatioMode.KeepAspectRatio))
                place.moveCenter(QRect(index * width, 0, width, self.height()).center())
                painter.drawImage(place, image)
