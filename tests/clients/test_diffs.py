import json
from pathlib import Path

import pytest

from mcptray.clients.editing.diffs import masked_diff
from mcptray.model import Entry


def diff(before, after):
    return masked_diff(Path("f"), before and before.encode(), after.encode())


def test_only_the_changed_lines_and_their_context_are_shown():
    lines = [f"line {number}\r\n" for number in range(1, 500)]
    changed = "".join(lines).replace("line 300", "other")
    assert diff("".join(lines), changed).split("\n") == [
        "--- f", "+++ f", "@@ -297,7 +297,7 @@", " line 297", " line 298", " line 299", "-line 300", "+other",
        " line 301", " line 302", " line 303", "",
    ]  # fmt: skip


@pytest.mark.parametrize(
    "text",
    [
        '{"env": {"GITHUB_TOKEN": "hunter two \\" hunter"}}',
        '{"args": [\n"--api-key",\n"hunter"\n]}',
        '{"args": ["--password=hunter"]}',
        '{"args": ["postgres://me:hunter@db/x"]}',
        '{"headers": {"Authorization": "Basic hunter"}}',
        '{"url": "https://example.com/?token=hunter"}',
        '{"env": {"DB_PASS":\n "hunter"}}',
        "{“MY_KEY”： “hunter”}",
        '{"MY_KEY": "hunter\n}',
        "env = { MY_KEY = 'hunter' }",
        'env.MY_KEY = "hunter"',
        'PRIVATE_KEY = """\nhunter\nhunter"""',
    ],
)
def test_secrets_are_masked(text):
    shown = diff(None, text)
    assert "hunter" not in shown and "***" in shown
    assert shown.count("\n+") == text.count("\n") + 2


def test_a_secret_that_nothing_gives_away_is_masked_when_it_is_known():
    assert '["***"]' in masked_diff(Path("f"), None, json.dumps(['open "sesame"']).encode(), ['open "sesame"'])


def test_a_changed_secret_still_shows_as_a_change():
    assert diff('TOKEN = "one1"\n', 'TOKEN = "two2"\n').endswith('-TOKEN = "***"\n+TOKEN = "***"\n')


def test_taking_away_a_byte_order_mark_shows():
    assert diff("\ufeff{}", "{}").endswith("-<BOM>{}\n+{}\n")


def test_a_minified_file_shows_the_part_around_the_change():
    data = {f"key{number}": number for number in range(5000)}
    shown = diff(json.dumps(data), json.dumps(data | {"key4000": "changed"}))
    assert "changed" in shown and len(shown) < 10_000


@pytest.mark.parametrize(
    "broken", ['{"args": ["a.js, "--token", "hunter22"]}', '{"args": ["a.js", "--token" hunter22"]}']
)
def test_a_broken_quote_does_not_uncover_a_secret(broken):
    assert "hunter" not in diff(broken, '{"args": ["a.js", "--token", "hunter22"]}')


def test_a_secret_given_at_install_stays_masked_in_later_diffs(configs):
    file = configs.file("cursor")
    configs.apply(configs.plan.put(file, Entry("a", "a", ("hunter22",))).with_secrets(["hunter22"]))

    diffs = [configs.diff_of(configs.history()[0]), configs.plan.remove(file, "a").diff, configs.plan.undo().diff]

    assert ['"***"' in shown and "hunter" not in shown for shown in diffs] == [True] * 3
