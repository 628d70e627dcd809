"""The ways in, and what they share: paste, a bundle, your own script."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QFont, QFontMetrics, QKeySequence, QPainter, QShortcut
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from mcptray.catalog.draft import Draft
from mcptray.common.i18n import tr
from mcptray.gui.context import Context, explain
from mcptray.gui.jobs import Job, T, Work
from mcptray.gui.theme import GAP, PAGE, TIGHT, WIDE, colour
from mcptray.gui.widgets.buttons import button
from mcptray.gui.widgets.code import CodeEditor
from mcptray.gui.widgets.dialogs import pick_path
from mcptray.gui.widgets.layout import STRETCH, Part, card, column, row
from mcptray.gui.widgets.notices import Banner, EmptyState, busy_bar
from mcptray.gui.widgets.table import Index
from mcptray.gui.widgets.text import label

_TEXT, _REMARK = Qt.ItemDataRole.AccessibleDescriptionRole, Qt.ItemDataRole.UserRole
_SAMPLE = """\
{
  "mcpServers": {
    "notes": { "command": "npx", "args": ["-y", "PACKAGE"] }
  }
}

claude mcp add notes -- uvx PACKAGE

https://example.com/mcp"""


class WayPage(QWidget):
    """Asks for one thing, and hands on the drafts that it leads to. Nothing runs from here."""

    drafted = Signal(list)
    cancelled = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context
        self.installing = context.service.installing
        self.message = Banner()
        self.busy = busy_bar()
        self._job = Job()

    def lay_out(self, title: str, text: str, *body: Part, action: QWidget | None) -> None:
        heading = column(label(title, "title"), label(text, "quiet", wrap=True), spacing=TIGHT)
        answers = row(STRETCH, button(tr("Cancel"), self.cancelled.emit), *filter(None, [action]))
        self.setLayout(column(heading, *body, self.message, self.busy, answers, spacing=WIDE, margin=PAGE))

    def read(self, work: Work[Sequence[Draft]]) -> None:
        self.wait_for(work, lambda drafts: self.drafted.emit(list(drafts)))

    def wait_for(self, work: Work[T], on_done: Callable[[T], object]) -> None:
        def done(result: T) -> None:
            self.busy.hide()
            self.message.say("")
            on_done(result)

        self.stop()
        self.message.say("")
        self.busy.show()
        self._job = self.context.run(self, work, done, self._show_error)

    def stop(self) -> None:
        self.busy.hide()
        self._job.cancel()

    def _show_error(self, error: Exception) -> None:
        self.busy.hide()
        self.message.say(explain(error), "bad")


class TitledList(QListWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setItemDelegate(_Rows(self))
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def add(self, title: str, text: str, remark: str = "") -> None:
        item = QListWidgetItem(" ".join(title.split()))
        item.setData(_TEXT, " ".join(text.split()))
        item.setData(_REMARK, remark)
        self.addItem(item)


class _Rows(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(1, 2 * option.fontMetrics.height() + 2 * GAP + 2)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, colour("selection"))
        area = option.rect.adjusted(GAP + 4, GAP, -GAP - 4, -GAP)
        align, cut = Qt.AlignmentFlag, Qt.TextElideMode.ElideRight
        remark = option.fontMetrics.elidedText(index.data(_REMARK), cut, area.width() // 3)
        painter.save()
        painter.setPen(colour("quiet"))
        painter.drawText(area, align.AlignTop | align.AlignRight, remark)
        painter.drawText(area, align.AlignBottom, option.fontMetrics.elidedText(index.data(_TEXT), cut, area.width()))
        strong = QFont(option.font)
        strong.setWeight(QFont.Weight.DemiBold)
        room = area.width() - option.fontMetrics.horizontalAdvance(remark) - WIDE
        painter.setFont(strong)
        painter.setPen(colour("text"))
        painter.drawText(area, align.AlignTop, QFontMetrics(strong).elidedText(index.data(), cut, room))
        painter.restore()


class PastePage(WayPage):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._editor = CodeEditor(tr("Snippet"))
        self._editor.setPlaceholderText(_SAMPLE)
        self._editor.textChanged.connect(lambda: self.message.say(""))
        self._editor.setAcceptDrops(False)  # A dropped file is for the dialog to open, not a URL to insert.
        self.setFocusProxy(self._editor)
        QShortcut(QKeySequence("Ctrl+Return"), self).activated.connect(self._continue)
        self.lay_out(
            tr("Paste from a README"),
            tr("Any client's JSON or TOML, an “mcp add” line, a command or a URL. Text around it does no harm."),
            (self._editor, 1),
            action=button(tr("Continue"), self._continue, "primary"),
        )

    @property
    def is_typed_in(self) -> bool:
        return self._editor.document().isModified() and bool(self._editor.toPlainText().strip())

    def open_text(self, text: str) -> None:
        self._editor.setPlainText(text)
        self._continue()

    def _continue(self) -> None:
        text = self._editor.toPlainText()
        self.read(lambda: self.installing.drafts_from_text(text))


class BundlePage(WayPage):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        choose = button(tr("Choose a file…"), self._choose, "primary")
        self.setFocusProxy(choose)
        target = EmptyState(
            "box", tr("Drop an .mcpb file here"), tr("You will see what it runs before anything is unpacked.")
        )
        self.lay_out(
            tr("Open a bundle"),
            tr("A bundle is a whole server in one file. Here it works with any client, not only Claude Desktop."),
            (card(target), 1),
            action=choose,
        )

    def open_file(self, path: Path) -> None:
        self.read(lambda: [self._share_folder(path)] if path.is_dir() else self.installing.drafts_from_file(path))

    def _share_folder(self, folder: Path) -> Draft:
        note = tr("That is a folder, not a bundle. The files server can let a model read it.")
        return replace(self.installing.new_instance("files", {"root": [str(folder)]}), notes=(note,))

    def _choose(self) -> None:
        name_filter = f"{tr('Bundles')} (*.mcpb *.dxt);;{tr('All files')} (*)"
        pick_path(self, "file", tr("Open a bundle"), lambda path: self.open_file(Path(path)), name_filter=name_filter)


class ScriptPage(WayPage):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        write = button(tr("Write an example…"), self._choose_folder, "primary")
        self.setFocusProxy(write)
        steps = (
            tr("1. A small manifest names each tool: its description, its parameters and its command."),
            tr("2. Your script gets the arguments as JSON on its standard input."),
            tr("3. What it prints is the result. If it exits with an error, the model is told why."),
            tr("4. Edit the manifest at any time, and the tools follow at once."),
        )
        existing = button(tr("Choose a manifest…"), self._choose_manifest, icon="file")
        self.lay_out(
            tr("Turn your own script into a tool"),
            tr("In any language, and with no MCP library. Start from a working example."),
            card(*(label(step, wrap=True) for step in steps), spacing=WIDE),
            row(label(tr("Already have a manifest?"), "quiet"), existing, STRETCH),
            STRETCH,
            action=write,
        )

    def write_example(self, folder: str) -> None:
        self.read(lambda: [self.installing.draft_of_example("scripts", Path(folder))])

    def _choose_folder(self) -> None:
        home = str(self.context.service.host.home)
        title = tr("Choose a folder for the example")
        pick_path(self, "folder", title, lambda folder: self.write_example(f"{folder}/mcptray-scripts"), start=home)

    def _choose_manifest(self) -> None:
        def use(path: str) -> None:
            self.read(lambda: [self.installing.new_instance("scripts", {"manifest": path})])

        pick_path(self, "file", tr("Choose a manifest…"), use)
