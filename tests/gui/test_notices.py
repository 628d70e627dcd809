"""Notices, diffs and findings, as the window shows them."""

import re
import sys

import psutil
import pytest
from PySide6.QtWidgets import QComboBox, QStackedWidget

from mcptray.clients.restarting import Lingering
from mcptray.clients.table import client_by_id
from mcptray.common.i18n import retranslated, set_language, tr
from mcptray.gui.widgets.code import DiffView
from tests.support.widgets import click, named, see, until
from tests.support.window import dialog_of

CHINESE = re.compile("[\u4e00-\u9fff]")


@pytest.mark.parametrize("text", ["Installed\n" + "".join(f"Advice {n}.\n" for n in range(10)), "Long " * 200])
def test_a_notice_leaves_the_page_where_it_is_and_its_details_are_a_click_away(open_app, text):
    desktop = open_app()
    window, page = desktop.window, desktop.window.findChild(QStackedWidget)
    before = (window.size(), page.geometry())
    desktop.context.notify(text, "warning")
    click(window, "Details")
    see(dialog_of(window), text.splitlines()[-1])
    assert (window.size(), page.geometry()) == before


def test_a_diff_marks_the_words_that_changed(themed_app):
    lines = ["--- a", "+++ b", "@@", '-"😀": ["notes@1.2", "旧的"]', '+  "😀": ["notes@1.3", "新的"]', " same", "+new"]
    view = DiffView()
    view.show_text("\r\n".join(lines))
    until(lambda: view.document().firstBlock().layout().formats())

    def marked(number):
        formats = view.document().findBlockByNumber(number).layout().formats()
        units = lines[number].encode("utf-16-le")
        strong = [it for it in formats if it.format.background().color().alpha() < 255]
        return [units[2 * it.start : 2 * (it.start + it.length)].decode("utf-16-le") for it in strong]

    assert [marked(number) for number in (3, 4, 6)] == [["2", "旧"], ["3", "新"], []]


def test_findings_and_history_follow_the_language(open_app, service, sandbox):
    sandbox.write(".cursor/mcp.json", {"mcpServers": {"notes": {"command": "no-such-program"}, "b": {"command": "b"}}})
    service.preferences.update(language="zh_CN")
    desktop = open_app()
    service.configs.apply(service.configs.plan.remove(service.configs.file("cursor"), "b"))
    desktop.roster.check("notes")

    def texts():
        findings = [it for report in desktop.roster.servers["notes"].reports for it in report.findings]
        return [text for it in findings for text in (it.title, it.evidence, it.remedy, *(f.summary for f in it.fixes))]

    assert CHINESE.search(until(texts)[0])
    click(desktop.window, tr("Preferences"))
    named(desktop.window, "语言", QComboBox).setCurrentText("English")
    until(lambda: not CHINESE.search("".join(texts())), "the findings in English")
    assert service.configs.actions()[0].summary == "Removed b from Cursor"


@pytest.mark.parametrize(("old", "new"), [("zh_CN", "en"), ("en", "zh_CN")])
def test_joined_and_nested_sentences_are_retranslated_and_a_servers_own_words_are_not(old, new):
    def text(language):
        set_language(language)
        nested = tr("Undid “{change}”", change=tr("There is no folder {path}.", path="Stop"))
        return f"{tr('A value is required.')} {tr('Use a number.')}\nError: boom. 没了\n{nested}"

    written, expected = text(old), text(new)
    assert retranslated(written, old) == expected


def test_a_client_that_does_not_quit_is_ended_only_by_a_click(open_app, sandbox, service):
    window, client = open_app().window, sandbox.start(sys.executable, "-c", "import time; time.sleep(300)")
    service.on_lingering(Lingering(client_by_id("claude-desktop"), (psutil.Process(client.pid),)))
    named(window, "End it by force")
    assert client.poll() is None
    click(window, "End it by force")
    until(lambda: client.poll() is not None)
