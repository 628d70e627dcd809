"""The servers that are offered with no network."""

import pytest

from mcptray.catalog.client_entry import checked_values
from mcptray.catalog.gallery import offers
from mcptray.common.i18n import set_language


@pytest.mark.parametrize("offer", [it for it in offers().values() if not it.is_bundled], ids=lambda it: it.name)
def test_every_value_that_is_asked_for_reaches_the_entry(offer, tmp_path):
    values = {it.key: it.default or str(tmp_path / f"value{n}") for n, it in enumerate(offer.fields)}
    for number in range(len(values)):
        (tmp_path / f"value{number}").mkdir()
    entry = (draft := offer.draft()).filled(checked_values(draft, values))
    text = " ".join(entry.texts)
    assert "⟨" not in text and all(value in text for value in values.values())
    assert offer.package in entry.args


def test_the_gallery_is_searched_in_the_users_language_too(service):
    set_language("zh_CN")
    assert [[it.name for it in service.installing.gallery(words)] for words in ("高德", "AMAP china")] == [["amap"]] * 2


def test_one_is_found_and_installed_by_name(sandbox, entries):
    found = {it["name"]: it for it in sandbox.json("search")["gallery"]}
    assert (found["amap"]["needs"], found["files"]["publisher"]) == (["Node.js", "API key"], "mcptray")
    assert "AMAP_MAPS_API_KEY" in sandbox.run("install", "amap", "--client", "cursor", "--no-check", expect=2).stderr
    folders = [str(sandbox.write(f"{name}/a.md", "").parent) for name in ("my notes", "文档")]
    sandbox.run("install", "filesystem", "--client", "cursor", "--no-check", *(f"--set=folders={it}" for it in folders))
    assert list(entries("cursor")["filesystem"].args[-3:]) == ["@modelcontextprotocol/server-filesystem", *folders]
