"""Makes the manual's screenshots from the real app, in a throwaway home. It needs a display: use `xvfb-run -a`.

usage: screenshots.py                            the manual's, into docs/images
       screenshots.py FOLDER THEME LANGUAGE WxH  every page, empty and full, for review
"""

import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QDialog, QTableView, QTabWidget, QWidget

from mcptray.common.i18n import tr
from mcptray.gui.alerts import Toast
from mcptray.gui.application import Desktop
from mcptray.gui.context import Place
from mcptray.gui.looks import look_of
from mcptray.gui.pages.server import TABS
from mcptray.gui.sidebar import PAGES
from mcptray.service.facade import Service

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))
from tests.support.managing import SCRIPT  # noqa: E402
from tests.support.plain import PLAIN_SERVER  # noqa: E402
from tests.support.rpc import Session  # noqa: E402
from tests.support.sandbox import Sandbox  # noqa: E402
from tests.support.widgets import click, named, until, visible_text  # noqa: E402

FOR_THE_MANUAL = {
    ("light", "en"): ("home", "first-run", "files-overview", "files-logs", "files-tools", "clients", "doctor-fix"),
    ("dark", "zh_CN"): ("home",),
}


class Tour:
    def __init__(self, app: QApplication, sandbox: Sandbox, folder: Path, size: tuple[int, int]) -> None:
        self.sandbox, self.folder = sandbox, folder
        self.desktop = Desktop(app, Service(sandbox.host()))
        self.window, self.roster = self.desktop.window, self.desktop.roster
        self.window.resize(*size)
        self.desktop.context.jobs.wait_for(self.desktop.context.service.supervision.open())
        self.desktop.start()

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        until(lambda: time.monotonic() > end)

    def shoot(self, name: str, place: Place | None = None, widget: QWidget | None = None) -> None:
        if place:
            self.window.findChild(Toast).hide()
            self.window.go_to(place)
        self.pause(0.7)
        if (connecting := tr("Connecting to {name}…", name="files")) in visible_text(self.window):
            until(lambda: connecting not in visible_text(self.window))
            self.pause(0.3)
        (widget or self.window).grab().save(str(self.folder / f"{name}.png"))

    def wait_until_running(self, name: str) -> None:
        until(lambda: name in self.roster.servers and look_of(self.roster.servers[name].condition).tone == "good")

    def empty(self) -> None:
        self.wait_until_running("system")
        self.sandbox.write(".cursor/mcp.json", "{}")
        self.sandbox.write(".codex/config.toml", "")
        named(self.window, tr("Install in {client}", client="Cursor"))
        self.shoot("first-run", Place("home"))
        for page in PAGES:
            self.shoot(f"empty-{page}", Place(page))
        for tab in TABS:
            self.shoot(f"empty-mysql-{tab}", Place("server", "mysql", tab))
        dialog = self.window.add_server()
        self.shoot("add-server", widget=dialog)
        dialog.reject()

    def furnish(self) -> None:
        sandbox = self.sandbox
        script = sandbox.write("servers/server.py", PLAIN_SERVER.read_bytes())
        sandbox.write("Documents/notes.md", "# Notes\n\nShip the report on Friday.\n")
        weather = {"command": "python3", "args": [str(script), "get_forecast", "list_alerts"]}
        notes = {"command": "python3", "args": ["~/servers/server.py", "search_notes", "read_note", "list_tags"]}
        issues = {"command": "python3", "args": [str(script), "find_issues"], "env": {"API_TOKEN": "not-a-real-one"}}
        claude = {"mcpServers": {"notes": notes, "weather": weather}}
        sandbox.write(self.desktop.context.service.configs.file("claude-desktop").path, claude)
        issues_too = issues | {"args": [*issues["args"], "close_issue"]}
        verbs, things = ("open", "close", "list", "click", "read", "save"), ("page", "tab", "frame", "form")
        browser = {"command": "python3", "args": [str(script), *(f"{a}_{b}" for a in verbs for b in things)]}
        crashing = SCRIPT.read_text(encoding="utf-8").replace(" ({facts['key']})", "")
        tickets = {"command": "python3", "args": [str(sandbox.write("servers/tickets.py", crashing))]}
        cursor = {"issues": issues_too, "weather": weather, "browser": browser, "tickets": tickets}
        sandbox.write(".cursor/mcp.json", {"mcpServers": cursor | {"calendar": weather}})
        sandbox.write(".codex/config.toml", f'[mcp_servers.issues]\ncommand = "python3"\nargs = {issues["args"]}\n')
        until(lambda: len(self.roster.files.found_clients) == 3 and "issues" in self.roster.servers)
        self.shoot("unchecked", Place("home"))
        sandbox.run("disable", "calendar")
        for name in ("browser", "tickets", "weather"):
            sandbox.run("manage", name)
        sandbox.run("tools", "browser", *(f"--hide={verb}_frame" for verb in verbs))
        managed = json.loads((sandbox.home / ".cursor/mcp.json").read_bytes())["mcpServers"]
        for name, tool in (("browser", "open_page"), ("tickets", "crash")):
            session = Session(sandbox, managed[name]["command"], *managed[name]["args"])
            session.tools()
            session.reply_to(session.send("tools/call", name=tool, arguments={}))
        clients = ("--client", "cursor", "--client", "claude-desktop")
        sandbox.run("install", "files", *clients, "--set", f"root={sandbox.home / 'Documents'}")
        self.wait_until_running("files")
        until(lambda: len(self.roster.servers["files"].entries) == 2)
        for installed in self.roster.servers["files"].entries:
            session = Session(sandbox, installed.entry.command, *installed.entry.args)
            session.tools()
            session.call("list_directory", path=str(sandbox.home / "Documents"))
            session.call("read_file", path="notes.md")
            session.call("find_files", directory=".", pattern="*.md")
        session.call("read_file", path="../.ssh/id_rsa")

    def full(self) -> None:
        self.window.go_to(Place("server", "notes", "doctor", act=True))
        until(lambda: self.roster.servers["notes"].reports)
        self.window.findChild(Toast).hide()
        self.shoot("doctor-finding")
        finding = self.roster.servers["notes"].reports[0].findings[0]
        click(self.window, tr("Fix: {summary}", summary=finding.fixes[0].summary))
        named(self.window, tr("Apply the fix"))
        self.shoot("doctor-fix")
        self.window.go_to(Place("doctor", act=True))
        named(self.window, tr("Check again"))
        for name in ("issues", "files"):
            for tab in TABS:
                self.shoot(f"{name}-{tab}", Place("server", name, tab))
        for name, tab in (("tickets", "overview"), ("browser", "hiding"), ("calendar", "overview")):
            self.shoot(f"{name}-{tab}", Place("server", name, tab))
        self.shoot("files-overview", Place("server", "files", "overview"))
        for page in PAGES:
            self.shoot(page, Place(page))
        self.window.go_to(Place("home"))
        named(self.window, tr("Servers"), QTableView).selectAll()
        self.shoot("home-selected")
        named(self.window, tr("Servers"), QTableView).clearSelection()
        self.window.go_to(Place("clients"))
        named(self.window, tr("Clients"), QTabWidget).setCurrentIndex(1)
        self.shoot("client-files")
        self.window.go_to(Place("server", "system", "overview"))
        click(self.window, tr("Install {name} in {client}", name="system", client="Codex"))
        named(self.window, tr("Undo"))
        self.shoot("installed")
        self.sandbox.write(".cursor/mcp.json", "{}")
        self.sandbox.write(".codex/config.toml", "[mcp_servers")
        named(self.window, tr("Restore"))
        self.shoot("alerts", Place("home"))
        dialog: QDialog = self.window.add_server()
        dialog.open_text('"search": {"command": "npx", "args": ["-y", "a-server"], "env": {"API_KEY": "<YOUR_KEY>"}}')
        self.shoot("add-server-review", widget=dialog)
        dialog.reject()


def take(app: QApplication, folder: Path, theme: str, language: str, size: tuple[int, int]) -> None:
    # The home's path is in the pictures, so it is a short one.
    home = Path(tempfile.gettempdir(), "demo")
    home.mkdir()
    sandbox = Sandbox(home)
    os.environ.clear()
    os.environ.update(sandbox.env)
    Service(sandbox.host()).preferences.update(theme=theme, language=language)
    tour = Tour(app, sandbox, folder, size)
    try:
        tour.empty()
        tour.furnish()
        tour.full()
    finally:
        sandbox.close()
        tour.desktop.close()
        shutil.rmtree(home)


def main() -> None:
    app = QApplication([])
    if not QFontDatabase.families(QFontDatabase.WritingSystem.SimplifiedChinese):
        sys.exit("The pictures need a Chinese font. On Debian, install fonts-noto-cjk.")
    if arguments := sys.argv[1:]:
        folder, theme, language, size = arguments
        Path(folder).mkdir(parents=True, exist_ok=True)
        width, height = map(int, size.split("x"))
        take(app, Path(folder), theme, language, (width, height))
        return
    for (theme, language), names in FOR_THE_MANUAL.items():
        with tempfile.TemporaryDirectory() as scratch:
            take(app, Path(scratch), theme, language, (1180, 720))
            for name in names:
                suffix = "" if language == "en" else f".{language}"
                shutil.copy(Path(scratch, f"{name}.png"), ROOT / "docs" / "images" / f"{name}{suffix}.png")


if __name__ == "__main__":
    main()
