"""Every string that the user can see has a Chinese translation, and no translation is left over."""

import ast
import functools
import json
import string
from pathlib import Path

import click
import pytest

import mcptray
import mcptray_servers
from mcptray.catalog.gallery import offers
from mcptray.cli.main import mcptray as group
from mcptray.cli.main import paragraphs
from mcptray.common.bundled.kinds import kinds
from mcptray.common.i18n import language_for, set_language, tr
from mcptray_resources import FOLDER

SOURCES = [Path(package.__file__).parent for package in (mcptray, mcptray_servers)]
PACKAGES = {path.parent.name: path.parent for path in SOURCES[0].glob("*/__init__.py")} | {"servers": SOURCES[1]}
CATALOGS = {file.name: json.loads(file.read_bytes()) for file in (FOLDER / "translations" / "zh_CN").glob("*.json")}
TRANSLATED = {text for catalog in CATALOGS.values() for text in catalog}


def marked_in(folder):
    """(file, text) for each text given to `tr` or `tr_noop`."""
    return [(file.name, text) for file in folder.rglob("*.py") for text in marked_texts(file)]


@functools.cache
def marked_texts(file):
    calls = (node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.Call))
    texts = [call.args[0] for call in calls if getattr(call.func, "id", "") in ("tr", "tr_noop")]
    for text in texts:
        assert not isinstance(text, ast.JoinedStr | ast.BinOp | ast.IfExp), f"{file}:{text.lineno}: not a literal"
    return [text.value for text in texts if isinstance(text, ast.Constant)]


def described():
    for kind in kinds().values():
        yield from (kind.title, kind.summary)
        yield from (text for field in kind.fields for text in (field.title, field.help) if text)

    for offer in offers().values():
        yield from filter(None, (offer.summary, offer.note))
        yield from (text for field in offer.fields for text in (field.title, field.help) if text)
        # Most brands are the same in every language.
        yield from TRANSLATED & {offer.title, offer.publisher}


def help_texts():
    context = click.Context(group)
    commands = [group.get_command(context, name) for name in group.list_commands(context)]
    for command in (group, *commands, *(inner for it in commands for inner in getattr(it, "commands", {}).values())):
        yield from paragraphs(command)
        yield from (option.help for option in command.params if getattr(option, "help", None))


def placeholders(text):
    try:
        return {name for _, name, _, _ in string.Formatter().parse(text) if name}
    except ValueError:  # Text with a lone brace is never given values.
        return None


@pytest.mark.parametrize("package", sorted(PACKAGES))
def test_every_string_is_translated(package):
    assert sorted({found for found in marked_in(PACKAGES[package]) if found[1] not in TRANSLATED}) == []


def test_the_servers_descriptions_are_translated():
    assert [text for text in described() if text not in TRANSLATED] == []


def test_the_help_of_every_command_is_translated():
    assert [text for text in help_texts() if text not in TRANSLATED] == []


@pytest.mark.parametrize("name", sorted(CATALOGS))
def test_translations_keep_their_placeholders(name):
    assert [text for text, chinese in CATALOGS[name].items() if placeholders(text) != placeholders(chinese)] == []


def test_no_translation_is_unused():
    used = {text for source in SOURCES for _, text in marked_in(source)} | {*described(), *help_texts()}
    assert [(name, text) for name, catalog in CATALOGS.items() for text in catalog if text not in used] == []


def test_text_follows_the_language():
    set_language("zh_CN")
    assert tr("There is no folder {path}.", path="{x}") == "文件夹 {x} 不存在。"


@pytest.mark.parametrize(
    ("locales", "language"),
    [(["", "zh_CN.UTF-8"], "zh_CN"), (["zh-Hans"], "zh_CN"), (["Chinese (Simplified)_China.936"], "zh_CN"),
     (["en_US", "zh_CN"], "en"), ([], "en")],
)  # fmt: skip
def test_the_first_locale_that_is_set_decides(locales, language):
    assert language_for(locales) == language
