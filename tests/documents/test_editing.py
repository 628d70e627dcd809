import copy
import functools
import operator

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from mcptray.documents.document import parse, remove_value, rename_key, set_value
from mcptray.documents.syntax import value_at
from tests.support.documents import entries, json_texts, notes, texts, toml_texts, values

SYNTAXES = {"json": (json_texts(), "mcpServers"), "toml": (toml_texts(), "mcp_servers")}
both_syntaxes = pytest.mark.parametrize("syntax", SYNTAXES)


def paths_in(data, prefix=()):
    for key, item in data.items():
        yield (*prefix, key)
        if isinstance(item, dict):
            yield from paths_in(item, (*prefix, key))


def parent_in(data, path):
    return functools.reduce(operator.getitem, path[:-1], data)


def without_empty_tables(data):
    pruned = {key: without_empty_tables(item) if isinstance(item, dict) else item for key, item in data.items()}
    return {key: item for key, item in pruned.items() if item != {}}


@both_syntaxes
@given(st.data(), texts, entries)
def test_adding_an_entry_and_removing_it_gives_back_the_text(syntax, data, name, entry):
    documents, key = SYNTAXES[syntax]
    text = data.draw(documents)
    expected = parse(text, syntax)
    assume(name not in expected[key])
    expected[key][name] = entry

    added = set_value(text, syntax, (key, name), entry)

    assert parse(added, syntax) == expected
    assert remove_value(added, syntax, (key, name)) == text
    if "\r\n" in text:
        assert "\n" not in added.replace("\r\n", "")


@both_syntaxes
@given(st.data(), st.lists(texts, max_size=2), values)
def test_setting_any_value_changes_that_value_alone(syntax, data, deeper, value):
    text = data.draw(SYNTAXES[syntax][0])
    expected = parse(text, syntax)
    path = data.draw(st.sampled_from(list(paths_in(expected))))
    if isinstance(value_at(expected, path), dict) and deeper and deeper[0] not in value_at(expected, path):
        path = (*path, *deeper)
    functools.reduce(lambda table, key: table.setdefault(key, {}), path[:-1], expected)[path[-1]] = value

    assert parse(set_value(text, syntax, path, value), syntax) == expected


@both_syntaxes
@given(st.data())
def test_removing_any_value_removes_that_value_alone(syntax, data):
    text = data.draw(SYNTAXES[syntax][0])
    expected = parse(text, syntax)
    path = data.draw(st.sampled_from(list(paths_in(expected))))
    del parent_in(expected, path)[path[-1]]

    assert without_empty_tables(parse(remove_value(text, syntax, path), syntax)) == without_empty_tables(expected)


@both_syntaxes
@given(st.data(), texts)
def test_renaming_any_key_keeps_every_comment(syntax, data, new_key):
    text = data.draw(SYNTAXES[syntax][0])
    expected = parse(text, syntax)
    path = data.draw(st.sampled_from(list(paths_in(expected))))
    parent = parent_in(expected, path)
    assume(new_key not in parent)
    parent[new_key] = parent.pop(path[-1])

    renamed = rename_key(text, syntax, path, new_key)

    assert parse(renamed, syntax) == expected
    assert notes(renamed) == notes(text)


@both_syntaxes
@given(st.data(), st.lists(texts, max_size=4))
def test_changing_arguments_keeps_every_comment(syntax, data, args):
    documents, key = SYNTAXES[syntax]
    text = data.draw(documents)
    before = parse(text, syntax)
    name = data.draw(st.sampled_from(list(before[key])))
    expected = copy.deepcopy(before)
    expected[key][name]["args"] = args

    changed = set_value(text, syntax, (key, name), expected[key][name])

    assert parse(changed, syntax) == expected
    assert notes(changed) == notes(text)
    assert set_value(text, syntax, (key, name), before[key][name]) == text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", '{\n  "s": {\n    "b": [\n      1\n    ]\n  }\n}\n'),
        ("// only this", '// only this\n{\n  "s": {\n    "b": [\n      1\n    ]\n  }\n}\n'),
        ('{"s":{"a":0}}', '{"s":{"a":0,"b": [1]}}'),
        ('{\n\t"s": {\n\t\t"a": 0 // a\n\t}\n}', '{\n\t"s": {\n\t\t"a": 0, // a\n\t\t"b": [\n\t\t\t1\n\t\t]\n\t}\n}'),
        ('{\n "s": {\n  "a": { "x": 0 },\n }\n}', '{\n "s": {\n  "a": { "x": 0 },\n  "b": [1],\n }\n}'),
        ('{\n "s": {\n  // none\n }\n}', '{\n "s": {\n  // none\n  "b": [\n   1\n  ]\n }\n}'),
        ('{"s": null}', '{"s": { "b": [1] }}'),
    ],
)
def test_new_json_follows_the_layout_around_it(before, after):
    assert set_value(before, "json", ("s", "b"), [1]) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "[s.b]\nx = 'C:\\n'\n"),
        ("top = 1", "top = 1\n\n[s.b]\nx = 'C:\\n'"),
        ("[s.a]\n[s.a.env]\nk = 1\n\n# t\n[t]\n", "[s.a]\n[s.a.env]\nk = 1\n\n[s.b]\nx = 'C:\\n'\n\n# t\n[t]\n"),
        ("s = { a = {} }\n", "s = { a = {}, b = { x = 'C:\\n' } }\n"),
        ("[s.b]\n  y = 1 # y\n", "[s.b]\n  x = 'C:\\n'\n"),
        ('t = """\n[s.b]\n"""\n', 't = """\n[s.b]\n"""\n\n[s.b]\nx = \'C:\\n\'\n'),
    ],
)
def test_new_toml_follows_the_layout_around_it(before, after):
    assert set_value(before, "toml", ("s", "b"), {"x": "C:\\n"}) == after


def test_comments_beside_a_removed_entry_stay():
    json_text = '{\n  // above\n  "a": 1, // beside\n  "b": 2\n}'
    assert remove_value(json_text, "json", ("a",)) == '{\n  // above\n  // beside\n  "b": 2\n}'
    toml_text = "# above\n[a]\nx = 1\n\n# about b\n[b]\n"
    assert remove_value(toml_text, "toml", ("a",)) == "# above\n\n# about b\n[b]\n"


def test_of_duplicate_keys_the_last_is_changed_and_all_are_removed():
    text = '{"a": 1, "b": 2, "a": 3}'
    assert set_value(text, "json", ("a",), 4) == '{"a": 1, "b": 2, "a": 4}'
    assert remove_value(text, "json", ("a",)) == '{"b": 2}'


def test_a_string_that_moves_keeps_its_spelling():
    text = r'{"e": {"command": "\/bin\/caf\u00e9", "args": []}}'
    moved = set_value(text, "json", ("e",), {"command": "relay", "args": ["/bin/café"]})
    assert moved == r'{"e": {"command": "relay", "args": ["\/bin\/caf\u00e9"]}}'


def test_a_large_commented_table_is_edited_like_a_small_one():
    members = "".join(f'    "s{number}": [1,], // "s": {{\n' for number in range(6000))
    text = f'{{\n  "s": {{\n{members}  }},\n}}'
    added = set_value(text, "json", ("s", "new"), 1)
    assert added == text.replace("\n  },", '\n    "new": 1,\n  },')
    assert remove_value(added, "json", ("s", "new")) == text


def test_a_table_goes_after_its_last_relative_whatever_the_others_are_called():
    text = '[s.a]\nx = [[1], {y = "[s.b]"}]\n\n["\\u0073".c]\n\n[t.s]\n[ss.b]\n'
    assert set_value(text, "toml", ("s", "b"), {}) == text.replace("[t.s]", "[s.b]\n\n[t.s]")
