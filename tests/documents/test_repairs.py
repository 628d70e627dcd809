import json
import tomllib

import pytest

from mcptray.documents.repairing.edits import Rules
from mcptray.documents.repairs import MAX_CHARACTERS, repair

STRICT = Rules(comments=False, trailing_commas=False)
SERVERS = Rules(containers=frozenset({"mcpServers", "mcp_servers"}))


def only(text, syntax="json", rules=STRICT):
    [reading] = repair(text, syntax, rules)
    return reading


def kinds(reading):
    return {change.kind for change in reading.changes}


# ruff: noqa: E501
# fmt: off
JSON_CASES = [
    ('{“a”: “x”}', '{"a": "x"}', "smart-quote"),
    ('{"a”: “x", "b": "y”}', '{"a": "x", "b": "y"}', "smart-quote"),
    ('{“a“: ”x”}', '{"a": "x"}', "smart-quote"),
    ('{“a”: “他说“好”，然后走了”}', '{"a": "他说“好”，然后走了"}', "smart-quote"),
    ('{‘a’: ‘it’s’}', '{"a": "it’s"}', "smart-quote"),
    ('{＂a＂: [“x”, “”]}', '{"a": ["x", ""]}', "smart-quote"),
    ('｛"a"：［"x，y"，"“z”：｛｝"］｝', '{"a":["x，y","“z”：｛｝"]}', "full-width"),
    ('{"a": 1，"b": 【true、null】}', '{"a": 1,"b": [true,null]}', "full-width"),
    ('{\n\xa0\xa0"a":\u3000"x\xa0y"\u200b\n}\0\0', '{\n  "a": "x\xa0y"\n}', "invisible"),
    ("{'a': 'say \"hi\"'}", r'{"a": "say \"hi\""}', "quote"),
    ('{a: npx, b_c: [-y, @scope/pkg], d: ${HOME}/x}', '{"a": "npx", "b_c": ["-y", "@scope/pkg"], "d": "${HOME}/x"}', "quote"),
    ('{"a": https://example.com/x?y=1}', '{"a": "https://example.com/x?y=1"}', "quote"),
    ('{\n"a": "x,\n"b": "y"\n}', '{\n"a": "x",\n"b": "y"\n}', "missing-quote"),
    ('{\n"a": ["x", "${Y}],\n"b": 1\n}', '{\n"a": ["x", "${Y}"],\n"b": 1\n}', "missing-quote"),
    ('{"a": ["-y, "pkg"]}', '{"a": ["-y", "pkg"]}', "missing-quote"),
    ('{"a": "x, "b": "y"}', '{"a": "x", "b": "y"}', "missing-quote"),
    ('{"a: "x", "b: ["y"], "c: ""}', '{"a": "x", "b": ["y"], "c": ""}', "missing-quote"),
    ('{\n"a: {\n"b: true\n}\n}', '{\n"a": {\n"b": true\n}\n}', "missing-quote"),
    ('{a": x y", "b": [-y", --k=v"], "c": http://h:1/p"}', '{"a": "x y", "b": ["-y", "--k=v"], "c": "http://h:1/p"}', "missing-quote"),
    ('{"a": "say "hi" now"}', r'{"a": "say \"hi\" now"}', "inner-quote"),
    ('{"a": ["--config", "{"k":"v"}"]}', r'{"a": ["--config", "{\"k\":\"v\"}"]}', "inner-quote"),
    ('{"a": ""C:/a b/c.exe""}', '{"a": "C:/a b/c.exe"}', "inner-quote"),
    ('{""a": "x"", "b": [""y", "z""]}', '{"a": "x", "b": ["y", "z"]}', "inner-quote"),
    ('{"a": \'x", "b\': ["y\', "z"]}', '{"a": "x", "b": ["y", "z"]}', "quote"),
    ('{"a": "x\ty"}', r'{"a": "x\ty"}', "control"),
    ('{"a": "key\n", "b": 1}', '{"a": "key", "b": 1}', "quote"),
    (r'{"a": "C:\Users\tom\new\a.js"}', r'{"a": "C:\\Users\\tom\\new\\a.js"}', "backslash"),
    (r'{"a": "C:\temp\bin\run.exe"}', r'{"a": "C:\\temp\\bin\\run.exe"}', "backslash"),
    (r'{"a": "--dir=D:\\ok\notes"}', r'{"a": "--dir=D:\\ok\\notes"}', "backslash"),
    (r'{"a": ["C:\dir\", "D:\"], "b": 1}', r'{"a": ["C:\\dir\\", "D:\\"], "b": 1}', "backslash"),
    (r'{"a": "\\nas\share\users"}', r'{"a": "\\\\nas\\share\\users"}', "backslash"),
    (r'{"a": "venv\Scripts\node.exe", "b": "src\tool.py"}', r'{"a": "venv\\Scripts\\node.exe", "b": "src\\tool.py"}', "backslash"),
    (r'{"a": "D:\文档\t", "b": "C:\\Jos\u00e9\Docs"}', r'{"a": "D:\\文档\\t", "b": "C:\\Jos\u00e9\\Docs"}', "backslash"),
    (r'{"a": "^\d+\n"}', r'{"a": "^\\d+\n"}', "backslash"),
    ('{"a": ["x" "y""z"] "b": {} "c": 1\n"d": 2}', '{"a": ["x", "y","z"], "b": {}, "c": 1,\n"d": 2}', "missing-comma"),
    ('{, "a": [1,, 2],, "b": [,]},', '{ "a": [1, 2], "b": []}', "stray-comma"),
    ('{"a": [1,], "b": ",]",\n}', '{"a": [1], "b": ",]"\n}', "trailing-comma"),
    ('{"a" "x"; "b" = 1, "c":: 2}', '{"a": "x", "b" : 1, "c": 2}', "separator"),
    ('"a": {"b": 1}', '{"a": {"b": 1}}', "missing-bracket"),
    ('{"a": ["x", "b": 1}', '{"a": ["x"], "b": 1}', "missing-bracket"),
    ('{"a": {"b": ["x"}}', '{"a": {"b": ["x"]}}', "missing-bracket"),
    ('{"a": "x", "y"], "b": 1}', '{"a": ["x", "y"], "b": 1}', "missing-bracket"),
    ('{\n  "a":\n    "b": 1\n  }\n}', '{\n  "a": {\n    "b": 1\n  }\n}', "missing-bracket"),
    ('{\n  "a": {\n    "b": 1,\n  "c": 2\n}', '{\n  "a": {\n    "b": 1\n  },\n  "c": 2\n}', "missing-bracket"),
    ('{{"a": {{"b": "{{x}}"}}}}', '{"a": {"b": "{{x}}"}}', "stray-bracket"),
    ('{"a": {"b": 1, {"c": 2}}}', '{"a": {"b": 1, "c": 2}}', "stray-bracket"),
    ('{\n  "a": {\n    "b": 1\n  }\n  },\n  "c": 2\n}', '{\n  "a": {\n    "b": 1\n  },\n  "c": 2\n}', "stray-bracket"),
    ('{"a": 1}\n}\n', '{"a": 1}\n', "stray-bracket"),
    ('{"a": {"x", "y"}, "b": ["k": "v"]}', '{"a": ["x", "y"], "b": {"k": "v"}}', "wrong-bracket"),
    ('{"a": [1}}', '{"a": [1]}', "wrong-bracket"),
    ('{\n  "a": 1\n}\n{\n  "b": 2\n}\n', '{\n  "a": 1,\n  "b": 2\n}\n', "second-object"),
    ('{\n  // why\n  "a": "http://x" /* b */\n}', '{\n  "a": "http://x"\n}', "comment"),
    ('{"a": True, "b": None}', '{"a": true, "b": null}', "literal"),
    ('```json\n{"a": 1,\n...\n"b": 2}\n```\n', '{"a": 1,\n"b": 2}\n', "stray-text"),
    ('Add this:\n```json\n{"a": 1}\n```\nThen restart, please.\n', '{"a": 1}\n', "stray-text"),
    ('{"a": 1}s\n', '{"a": 1}\n', "stray-text"),
    ('{"a": {"b": "/usr/lo', '{"a": {"b": "/usr/lo"}}', "cut-off"),
]

TOML_CASES = [
    ('a = “x”\nb = [‘y’]\n', 'a = "x"\nb = [\'y\']\n', "smart-quote"),
    ('[t.“a b”]\nc = 1\n', '[t."a b"]\nc = 1\n', "smart-quote"),
    ('［t］\na ＝ ［"x，"，"y"］\nb = ｛ c = 1 ｝\n', '[t]\na = ["x，","y"]\nb = { c = 1 }\n', "full-width"),
    ('a = ["x" "y"] # why\nb = { c = "1" d = "2" }\n', 'a = ["x", "y"] # why\nb = { c = "1", d = "2" }\n', "missing-comma"),
    ('a = "x",\nb = [1,, 2,]\n', 'a = "x"\nb = [1, 2,]\n', "stray-comma"),
    ('a = "x\nb = ["y]\nc = \'z\n', 'a = "x"\nb = ["y"]\nc = \'z\'\n', "missing-quote"),
    ('a = npx\n[t.我的]\nb = 1\n[t.a b]\n', 'a = "npx"\n[t."我的"]\nb = 1\n[t."a b"]\n', "quote"),
    ('a = ["x"\nb = { c = 1\nd = 2\n[t\ne = 3\n', 'a = ["x"]\nb = { c = 1}\nd = 2\n[t]\ne = 3\n', "missing-bracket"),
    ('a = [\n  "x",\n[t]\nb = 1\n', 'a = [\n  "x"\n]\n[t]\nb = 1\n', "missing-bracket"),
    ('a = "x", "y"]\nt.u]\nb = "z", "w"\n', 'a = ["x", "y"]\n[t.u]\nb = ["z", "w"]\n', "missing-bracket"),
    ('a = { b = "x, c = "y" }\n', 'a = { b = "x", c = "y" }\n', "missing-quote"),
    ('a = ["x"]]\n[t]]\n', 'a = ["x"]\n[t]\n', "stray-bracket"),
    ('a: "x"\nb = { "C": "d" }\n', 'a= "x"\nb = { "C"= "d" }\n', "separator"),
    ('a = "x" b = 1\n', 'a = "x" \nb = 1\n', "line-break"),
    ('// why\na = True\n', '# why\na = true\n', "comment-style"),
    (r'a = "C:\Users\tom"', r'a = "C:\\Users\\tom"', "backslash"),
    (r'''a = ["C:\temp\new", 'D:\ok']''', r'''a = ["C:\\temp\\new", 'D:\ok']''', "backslash"),
    ('[projects."C:\\Users\\me"]\n', '[projects."C:\\\\Users\\\\me"]\n', "backslash"),
]
# fmt: on


@pytest.mark.parametrize(("broken", "repaired", "kind"), JSON_CASES)
def test_json_gets_the_smallest_edit(broken, repaired, kind):
    reading = only(broken)
    assert reading.text == repaired
    assert reading.data == json.loads(repaired)
    assert kind in kinds(reading)


@pytest.mark.parametrize(("broken", "repaired", "kind"), TOML_CASES)
def test_toml_gets_the_smallest_edit(broken, repaired, kind):
    reading = only(broken, "toml", Rules())
    assert reading.text == repaired
    assert reading.data == tomllib.loads(repaired)
    assert kind in kinds(reading)


@pytest.mark.parametrize(
    ("text", "syntax"),
    [
        (r'{"a": "line\nbreak\ttab", "b": "if x:\n  y", "c": "C:\\ok", "d": "“q”，：", "e": ["a”, “b"]}', "json"),
        ('// why\n{"a": [1,], /* b */}', "json"),
        ("", "json"),
        ('a = """\nx\\n"y"\n"""\nb.c = 1979-05-27T07:32:00Z\n[[t]]\nd = [\n["e"]\n]\n[[t]]\nd = -0.5e3\n', "toml"),
    ],
)
def test_sound_text_is_left_alone(text, syntax):
    reading = only(text, syntax, Rules())
    assert (reading.text, reading.changes) == (text, ())


def test_a_change_says_where_the_fault_is_in_the_original():
    reading = only('{\r\n  "a": {\r\n    "b": "C:\\temp",\r\n  "c": 1，\r\n  "c": 1\r\n}')
    assert [(change.kind, change.line) for change in reading.changes] == [
        ("backslash", 3), ("missing-bracket", 3), ("full-width", 4), ("duplicate", 5),
    ]  # fmt: skip
    assert reading.changes[2].description == (
        "Full-width punctuation stands where the ASCII sign belongs (line 4, column 9)."
    )
    assert "\n" not in reading.text.replace("\r\n", "")


def test_a_path_outside_the_entries_is_not_ours_to_doubt():
    text = r'{"history": "C:\temp", "history": 1, "mcpServers": {"a": {"cwd": "C:\temp"}}}'
    reading = only(text, rules=SERVERS)
    assert [change.path for change in reading.changes] == [("mcpServers", "a", "cwd")]


def test_a_brace_that_could_go_in_two_places_gives_both_readings():
    readings = repair('{"a": {"b": 1, "c": 2}', "json")
    assert {reading.label: reading.data for reading in readings} == {
        "Put } at line 1, column 23": {"a": {"b": 1, "c": 2}},
        "Put } at line 1, column 14": {"a": {"b": 1}, "c": 2},
    }


def test_the_caller_can_say_which_reading_makes_sense():
    rules = Rules(implausibility=lambda data: len(data["a"]) != 1)
    assert only('{"a": {"b": 1, "c": 2}', rules=rules).data == {"a": {"b": 1}, "c": 2}


def test_two_pasted_objects_become_one_with_their_comments():
    first = '{\n  "mcpServers": {\n    "a": {"command": "x"} // mine\n  }\n}\n'
    second = '{\n  // theirs\n  "mcpServers": {\n    /* b */\n    "b": {"command": "y"}\n  }\n}\n'
    assert only(first + second, rules=SERVERS).text == (
        '{\n  "mcpServers": {\n    "a": {"command": "x"}, // mine\n    /* b */\n    "b": {"command": "y"}\n  }\n'
        "  // theirs\n}\n"
    )


JSON_TWICE = '{"mcpServers": {"a": {"command": "x" /* one */}, "a": {"command": "%s" /* two */}}}'
TOML_TWICE = (
    '[mcp_servers.a]\ncommand = "x" # one\n[mcp_servers.a.env]\nK = "v"\n'
    '[mcp_servers."a"]\ncommand = "%s" # two\n[mcp_servers.a.env]\nK = "v"\n'
)


@pytest.mark.parametrize(("template", "syntax"), [(JSON_TWICE, "json"), (TOML_TWICE, "toml")])
def test_an_entry_defined_twice_needs_a_choice_only_if_the_two_differ(template, syntax):
    def commands(reading):
        assert "one" in reading.text and "two" in reading.text
        return {name: entry["command"] for name, entry in next(iter(reading.data.values())).items()}

    assert commands(only(template % "x", syntax, SERVERS)) == {"a": "x"}
    assert {reading.label: commands(reading) for reading in repair(template % "y", syntax, SERVERS)} == {
        "Keep the later definition": {"a": "y"},
        "Keep the earlier definition": {"a": "x"},
        "Keep both, and rename the earlier one": {"a": "y", "a-2": "x"},
    }


@pytest.mark.parametrize(
    ("text", "syntax"),
    [
        ('{"mcpServers": {"a": {"env": {"A": "1"}, "env": {"B": "2"}}}}', "json"),
        ('[mcp_servers.a]\nenv = { A = "1" }\nenv = { B = "2" }\n', "toml"),
        ('[mcp_servers.a]\nenv = { A = "1" }\n[mcp_servers.a.env]\nB = "2"\n', "toml"),
        ('[mcp_servers.a.env]\nA = "1"\n[other]\n[mcp_servers.a.env]\nB = "2"\n', "toml"),
    ],
)
def test_a_table_defined_twice_is_joined(text, syntax):
    assert next(iter(only(text, syntax, SERVERS).data.values())) == {"a": {"env": {"A": "1", "B": "2"}}}


@pytest.mark.parametrize(
    ("text", "syntax"),
    [
        ('{"a": , "b": 1}', "json"),
        ('{"a": ["C:/long/\npath"]}', "json"),
        ("<html><body>Not found</body></html>", "json"),
        ('{"a": 1} /* never ends', "json"),
        ("a =\nb = 1\n", "toml"),
        ("[" * 5000, "json"),
        ("a = " + "[" * 5000, "toml"),
        ('{"a": [' + "“x” " * 30_000 + "]}", "json"),
        (" " * (MAX_CHARACTERS + 1), "json"),
    ],
    ids=lambda value: value[:20],
)
def test_what_would_need_a_guess_or_is_past_a_limit_is_refused(text, syntax):
    assert repair(text, syntax) == ()
