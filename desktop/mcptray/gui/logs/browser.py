"""What the Logs and Traffic views share: following, searching, the detail pane, copying and saving."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QHideEvent, QKeyEvent, QShowEvent, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QComboBox, QSplitter, QTextEdit, QWidget

from mcptray.common.i18n import tr
from mcptray.gui import icons
from mcptray.gui.context import Context, explain
from mcptray.gui.jobs import timer
from mcptray.gui.logs.columns import LEVEL_TITLES, SERVER, RecordColumn, marker_colour, source_title
from mcptray.gui.logs.table import RecordModel, RecordTable
from mcptray.gui.looks import CLIENT_TITLES
from mcptray.gui.theme import GAP, TIGHT
from mcptray.gui.widgets.buttons import button, icon_button, search_box
from mcptray.gui.widgets.code import CodeView
from mcptray.gui.widgets.dialogs import pick_path
from mcptray.gui.widgets.layout import column, holder, refill, row, stack
from mcptray.gui.widgets.notices import Banner, EmptyState
from mcptray.gui.widgets.text import OneLine
from mcptray.logs.records import Call, Record, as_text, clock_text, duration_text, indented, outcome_title, size_text
from mcptray.logs.store import Filter, LogStore
from mcptray.logs.timeline import Feed, in_slices

_BUSY_MILLISECONDS = 50
_IDLE_MILLISECONDS = 200
_TYPING_MILLISECONDS = 150
# A view that stays hidden this long lets go of its records. They are read again when it is shown.
_RELEASE_MILLISECONDS = 60_000
_MOST_MARKS = 100


class RecordBrowser(QWidget):
    traffic_only = False

    def __init__(
        self, context: Context, name: str, columns: Sequence[RecordColumn], choices: Sequence[QComboBox]
    ) -> None:
        super().__init__()
        self._context = context
        self._server: str | None = None
        self._feeds = _CurrentFeed()
        self._is_paused = False
        # The record in the detail pane, until a new filter has reached it.
        self._to_reselect: int | None = None
        # The user pressed Enter in the search box, and the filter has not reached the end yet.
        self._wants_last_match = False
        self._choices = choices
        self.model = RecordModel(self, columns)
        self.table = RecordTable(name, self.model)
        self._search = search_box(tr("Search"))
        self._pause = button(tr("Pause"), self._toggle_pause, icon="pause")
        self._copy = icon_button("copy", tr("Copy the selected rows, or all"), self._copy_rows)
        self._export = icon_button("export", tr("Save as a file"), self._choose_file)
        self._latest = button(tr("Jump to the latest"), self._jump_to_latest, "link")
        self._status = OneLine(role="quiet")
        self._banner = Banner()
        self._detail = Detail(self._close_detail)
        self._nothing = column()
        self._no_match = EmptyState(
            "search",
            tr("Nothing matches"),
            tr("No record passes the search and the filters."),
            button(tr("Show everything"), self._reset_filters),
        )
        self._splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=TIGHT)
        self._empty = holder(self._nothing)
        self._pages = stack(self._splitter, self._empty, self._no_match)
        self._pulling = timer(self, _BUSY_MILLISECONDS, self._pull)
        self._typing = timer(self, _TYPING_MILLISECONDS, self._apply_filter)
        self._releasing = timer(self, _RELEASE_MILLISECONDS, self._release)
        self._lay_out()
        self._connect()

    def show_server(self, name: str | None) -> None:
        """None shows all servers at once."""
        if name != self._server:
            self._server = name
            self._release()
            if self.isVisible():
                self._start()

    def focus_search(self) -> None:
        self._search.setFocus()
        self._search.selectAll()

    def showEvent(self, event: QShowEvent) -> None:
        self._releasing.stop()
        self._start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._pulling.stop()
        self._releasing.start()
        if feed := self._feeds.feed:
            feed.set_running(False)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self._detail.isVisible():
            self._close_detail()
        elif event.key() == Qt.Key.Key_Escape and self._search.text():
            self._search.clear()
        else:
            super().keyPressEvent(event)

    def _chosen_filter(self) -> Filter:
        """What the view's own choice boxes ask for."""
        raise NotImplementedError

    def _explain_emptiness(self) -> None:
        """Calls `_show_when_empty`, now or later, for the current server."""
        raise NotImplementedError

    def _show_when_empty(self, state: EmptyState) -> None:
        refill(self._nothing, state)

    def _lay_out(self) -> None:
        self._splitter.addWidget(self.table)
        self._splitter.addWidget(self._detail)
        self._detail.hide()
        tools = row((self._search, 1), *self._choices, self._pause, row(self._copy, self._export, spacing=0))
        self._status.setMinimumHeight(self._latest.sizeHint().height())
        content = column((self._pages, 1), row((self._status, 1), self._latest), spacing=0)
        self.setLayout(column(tools, self._banner, (content, 1), spacing=GAP))

    def _connect(self) -> None:
        self._search.textChanged.connect(lambda: self._typing.start())
        self._search.returnPressed.connect(self._ask_for_last_match)
        for choice in self._choices:
            choice.currentIndexChanged.connect(self._apply_filter)
        self.table.selectionModel().selectionChanged.connect(self._show_selected)
        self.table.copy_requested.connect(self._copy_rows)
        self.table.following_changed.connect(self._show_state)
        self.destroyed.connect(self._feeds.stop)

    def _start(self) -> None:
        if self._feeds.feed is None:
            service, server, traffic_only = self._context.service, self._server, self.traffic_only
            self._feeds.feed = Feed(lambda: service.logs.timeline(server, traffic_only=traffic_only))
            self.model.show_records(self._feeds.feed.store, self.model.filter)
            self.table.setColumnHidden(self.model.columns.index(SERVER), server is not None)
            self._explain_emptiness()
        self._feeds.feed.set_running(not self._is_paused)
        self._pull()

    def _release(self) -> None:
        self._feeds.stop()
        self._wants_last_match = False
        self._set_paused(False)
        self._close_detail()
        self._banner.say("")
        self.model.show_records(LogStore(), self.model.filter)
        self.table.follow()

    def _pull(self) -> None:
        feed = self._feeds.feed
        if feed is None or not self.isVisible():
            return
        has_news = self.model.is_behind
        if has_news:
            # Qt moves the selection on when its row is dropped, which must not replace what the user is reading.
            self.table.selectionModel().selectionChanged.disconnect(self._show_selected)
            self.table.pull()
            self.table.selectionModel().selectionChanged.connect(self._show_selected)
            self._reselect()
        self._show_state()
        if self._wants_last_match and feed.has_history and not self.model.is_behind:
            self._open_last_match()
        if feed.error:
            self._banner.say(explain(feed.error), "bad")
        elif self.model.is_behind:
            self._pulling.start(1)
        elif not self._is_paused:
            self._pulling.start(_BUSY_MILLISECONDS if has_news or not feed.has_history else _IDLE_MILLISECONDS)

    def _show_state(self) -> None:
        shown, held = self.model.rowCount(), len(self.model.store.span())
        feed = self._feeds.feed
        is_settled = feed is not None and feed.has_history and not self.model.is_behind
        if shown or (not is_settled and self._pages.currentWidget() is not self._no_match) or feed is None:
            self._pages.setCurrentWidget(self._splitter)
        else:
            self._pages.setCurrentWidget(self._no_match if held else self._empty)
        if self.model.filter == Filter():
            count = tr("Records: {count}", count=f"{shown:,}")
        else:
            count = tr("Records: {count} of {total}", count=f"{shown:,}", total=f"{held:,}")
        if self._is_paused:
            state = tr("Paused. New records are kept for when you resume.")
        else:
            state = tr("Following") if feed and feed.has_history else tr("Reading…")
        has_state = self.table.is_following or self._is_paused
        self._status.setText(f"{count} · {state}" if has_state else count)
        self._latest.setVisible(bool(shown) and not self.table.is_following)
        for action in (self._copy, self._export):
            action.setEnabled(bool(shown))

    def _apply_filter(self) -> None:
        current = self.table.currentIndex().row()
        if self._detail.isVisible() and current >= 0:
            self._to_reselect = self.model.sequence(current)
        self._detail.hide()
        self.model.show_records(self.model.store, replace(self._chosen_filter(), search=self._search.text().strip()))
        self.table.follow()
        self._pull()

    def _reselect(self) -> None:
        """Finding a line and then clearing the search shows it among its neighbours."""
        if self._to_reselect is None:
            return
        if (found := self.model.row_of(self._to_reselect)) is not None:
            self._pages.setCurrentWidget(self._splitter)
            self.table.selectRow(found)
            self.table.scrollTo(self.table.currentIndex(), RecordTable.ScrollHint.PositionAtCenter)
        if found is not None or not self.model.is_behind:
            self._to_reselect = None

    def _ask_for_last_match(self) -> None:
        self._typing.stop()
        self._wants_last_match = True
        self._apply_filter()

    def _open_last_match(self) -> None:
        self._wants_last_match = False
        if count := self.model.rowCount():
            self.table.setFocus()
            self.table.selectRow(count - 1)

    def _reset_filters(self) -> None:
        self._search.clear()
        for choice in self._choices:
            choice.setCurrentIndex(0)

    def _toggle_pause(self) -> None:
        self._set_paused(not self._is_paused)
        self._start()

    def _set_paused(self, paused: bool) -> None:
        self._is_paused = paused
        self._pause.setText(tr("Resume") if paused else tr("Pause"))
        self._pause.setAccessibleName(self._pause.text())
        self._pause.setIcon(icons.icon("play" if paused else "pause"))

    def _jump_to_latest(self) -> None:
        self._close_detail()
        self.table.follow()

    def _show_selected(self) -> None:
        record = self.model.record(self.table.currentIndex().row())
        if record is None or not self.table.selectionModel().hasSelection():
            self._detail.hide()
            return
        self.table.follow(False)
        self._detail.show_record(record, self.model.filter.search)
        if self._detail.isHidden():
            self._detail.show()
            self._splitter.setSizes([self.height(), self.height()])

    def _close_detail(self) -> None:
        bar = self.table.verticalScrollBar()
        if bar.value() == bar.maximum():
            self.table.follow()
        self._to_reselect = None
        self.table.clearSelection()
        self._detail.hide()

    def _copy_rows(self) -> None:
        records = self.model.records(self.table.selected_rows() or [range(self.model.rowCount())])
        work = partial(_as_text, records, with_server=self._server is None, with_json=self.traffic_only)
        self._context.run(self, work, self._put_on_clipboard)

    def _put_on_clipboard(self, text: str) -> None:
        QGuiApplication.clipboard().setText(text)
        self._context.notify(tr("Copied."))

    def _choose_file(self) -> None:
        name = re.sub(r"[^\w.-]", "_", self._server or "mcptray") + time.strftime("-%Y%m%d-%H%M%S.log")
        pick_path(self, "new file", tr("Save as a file"), self._save, start=str(self._context.service.host.home / name))

    def _save(self, path: str) -> None:
        records, service = self.model.records([range(self.model.rowCount())]), self._context.service
        with_server, with_json = self._server is None, self.traffic_only
        self._context.run(
            self,
            lambda: service.logs.export(records, Path(path), with_server=with_server, with_json=with_json),
            lambda _: self._context.notify(tr("Saved as {path}", path=path)),
        )


class _CurrentFeed:
    """Apart from the widget, so that the feed can still be stopped once Qt has deleted that."""

    feed: Feed | None = None

    def stop(self) -> None:
        if self.feed:
            self.feed.stop()
            self.feed = None


def _as_text(records: Iterator[Record], *, with_server: bool, with_json: bool) -> str:
    return "\n".join(
        as_text(record, with_server=with_server, with_json=with_json)
        for batch in in_slices(records)
        for record in batch
    )


class Detail(QWidget):
    def __init__(self, on_close: Callable[[], object]) -> None:
        super().__init__()
        self._text = _Pane(tr("Whole message"), tr("Copy the message"))
        self._request = _Pane(tr("Request"), tr("Copy the request"))
        self._reply = _Pane(tr("Reply"), tr("Copy the reply"))
        for pane in (self._text, self._reply):
            pane.heading.addWidget(icon_button("close", tr("Close the details"), on_close))
        self.setLayout(row((self._text, 1), (self._request, 1), (self._reply, 1)))

    def show_record(self, record: Record, search: str) -> None:
        self._text.setVisible(record.call is None)
        for pane in (self._request, self._reply):
            pane.setVisible(record.call is not None)
        if record.call:
            self._show_call(record.call, search)
            return
        facts = [clock_text(record.time, with_date=True), tr(LEVEL_TITLES[record.level]), source_title(record)]
        if record.source != "client":
            facts.append(CLIENT_TITLES.get(record.client, record.client))
        self._text.fill(facts, record.text, search)

    def _show_call(self, call: Call, search: str) -> None:
        request_size = size_text(call.request_bytes) if call.request_bytes else ""
        self._request.fill([tr("Request"), call.method, request_size], _readable(call.request), search)
        facts = [
            tr("Reply") if call.reply else "",
            outcome_title(call),
            size_text(call.reply_bytes) if call.reply else "",
            "" if call.milliseconds is None else duration_text(call.milliseconds),
        ]
        self._reply.fill(facts, _readable(call.reply), search)


class _Pane(QWidget):
    def __init__(self, name: str, copy_name: str) -> None:
        super().__init__()
        self._facts = OneLine(role="quiet")
        self._code = CodeView(name)
        self._code.setMinimumHeight(48)
        self._content = ""
        self.heading = row((self._facts, 1), icon_button("copy", copy_name, self._copy), spacing=0)
        self.setLayout(column(self.heading, (self._code, 1), spacing=TIGHT))

    def fill(self, facts: list[str], content: str, search: str) -> None:
        self._facts.setText(" · ".join(filter(None, facts)))
        self._content = content
        self._code.show_text(content)
        self._mark(search)

    def _mark(self, search: str) -> None:
        style = QTextCharFormat()
        style.setBackground(marker_colour())
        marks: list[QTextEdit.ExtraSelection] = []
        cursor = QTextCursor(self._code.document())
        while (
            search and len(marks) < _MOST_MARKS and not (cursor := self._code.document().find(search, cursor)).isNull()
        ):
            mark = QTextEdit.ExtraSelection()
            mark.cursor, mark.format = cursor, style
            marks.append(mark)
        self._code.setExtraSelections(marks)
        if marks:
            first = QTextCursor(marks[0].cursor)
            first.clearSelection()
            self._code.setTextCursor(first)

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self._content)


def _readable(message: str) -> str:
    if message.endswith("…"):
        return message + "\n\n" + tr("Only the start of a message this long is recorded.")
    return indented(message)
