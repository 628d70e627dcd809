"""The ways in that need little more than a text or a file: paste, bundle, your own script, a bundled server."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtGui import QKeySequence, QShortcut

from mcptray.catalog.draft import Draft
from mcptray.common.bundled.kinds import kinds
from mcptray.common.i18n import tr
from mcptray.gui.adding.page import WayPage
from mcptray.gui.adding.titled_list import TitledList
from mcptray.gui.context import Context
from mcptray.gui.theme import WIDE
from mcptray.gui.widgets.buttons import button
from mcptray.gui.widgets.code import CodeEditor
from mcptray.gui.widgets.dialogs import pick_path
from mcptray.gui.widgets.layout import STRETCH, card, row
from mcptray.gui.widgets.notices import EmptyState
from mcptray.gui.widgets.text import label

_SAMPLE = """\
{
  "mcpServers": {
    "notes": { "command": "npx", "args": ["-y", "PACKAGE"] }
  }
}

claude mcp add notes -- uvx PACKAGE

https://example.com/mcp"""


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


class BundledPage(WayPage):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        # A kind with no settings has nothing in which a second instance could differ.
        self._kinds = [kind for kind in kinds().values() if kind.fields]
        self._list = TitledList(tr("Bundled servers"))
        for kind in self._kinds:
            self._list.add(tr(kind.title), tr(kind.summary))
        self._list.setCurrentRow(0)
        self._list.itemActivated.connect(self._continue)
        self.setFocusProxy(self._list)
        self.lay_out(
            tr("Another bundled server"),
            tr("With settings of its own: other folders for one client, or a second database."),
            (self._list, 1),
            action=button(tr("Continue"), self._continue, "primary"),
        )

    def _continue(self) -> None:
        kind = self._kinds[self._list.currentRow()].id
        self.read(lambda: [self.installing.new_instance(kind)])
