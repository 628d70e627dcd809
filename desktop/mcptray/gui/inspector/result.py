"""The result of a call, as a table, an image, text or JSON."""

import mimetypes
from functools import partial
from pathlib import Path

from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QWidget

from mcptray.common.i18n import tr
from mcptray.gui.context import Context
from mcptray.gui.inspector.pictures import Pictures, decode_images
from mcptray.gui.inspector.rows import RowsView
from mcptray.gui.inspector.toggles import Toggles
from mcptray.gui.jobs import Job
from mcptray.gui.theme import TIGHT, Tone
from mcptray.gui.widgets.buttons import icon_button
from mcptray.gui.widgets.code import CodeView
from mcptray.gui.widgets.dialogs import pick_path
from mcptray.gui.widgets.layout import column, row
from mcptray.gui.widgets.notices import busy_bar
from mcptray.gui.widgets.text import Glyph, OneLine
from mcptray.inspector.results import Outcome


class ResultView(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._outcome: Outcome | None = None
        self._decoding: Job | None = None
        self._glyph = Glyph("busy", "info", 16)
        self._status = OneLine()
        self._busy = busy_bar()
        self._views = Toggles({"table": tr("Table"), "image": tr("Image"), "text": tr("Text"), "json": "JSON"})
        self._views.asked.connect(self._show_view)
        self._copy = icon_button("copy", tr("Copy the result"), self._copy_view)
        self._save = icon_button("export", tr("Save the image or file…"), self._save_attachment)
        self._text, self._rows, self._pictures = CodeView(tr("Result")), RowsView(), Pictures()
        self._stack = QStackedWidget()
        for page in (self._text, self._rows, self._pictures):
            self._stack.addWidget(page)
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
        if self._decoding:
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
