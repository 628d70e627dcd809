"""Forms from schemas, and views from results."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcptray.common.errors import UsageError
from mcptray.common.fields import FieldError
from mcptray.inspector.arguments import arguments_from, parameters_of, parse_arguments, texts_from
from mcptray.inspector.items import Item, ResultTable, approximate_tokens, outcome_of
from tests.support.showcase_server import ECHO_SCHEMA

VOCABULARY = """type properties required items enum const anyOf allOf $ref # #/properties/a a string integer array
    object null content contents messages text data resource structuredContent columns rows times tags city Oslo"""
WORDS = st.sampled_from(VOCABULARY.split())
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS | st.just(""),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=15,
)


def parameters(schema):
    return parameters_of(Item("tool", {"inputSchema": schema}))


def test_a_schema_gives_one_input_for_each_field():
    assert [(it.name, it.input, it.required) for it in parameters(ECHO_SCHEMA)] == [
        ("text", "text", True),
        ("times", "number", False),
        ("loud", "choice", False),
        ("tags", "lines", False),
        ("place.city", "choice", False),
    ]


def test_what_is_typed_is_sent_exactly_and_what_is_empty_is_left_out():
    texts = {"text": " a\n", "times": "9007199254740993", "loud": "false", "tags": "", "place.city": '"杭州"'}
    expected = {"text": " a\n", "times": 9007199254740993, "loud": False, "place": {"city": "杭州"}}
    assert arguments_from(parameters(ECHO_SCHEMA), texts) == expected
    assert texts_from(parameters(ECHO_SCHEMA), expected) == {key: text for key, text in texts.items() if text}


def test_each_problem_is_reported_for_its_field():
    with pytest.raises(FieldError) as raised:
        arguments_from(parameters(ECHO_SCHEMA), {"times": "1.5"})
    assert raised.value.problems == {"text": "A value is required.", "times": "Use a whole number."}


def test_text_needs_no_quotes_where_it_is_one_of_the_types():
    found = parameters({"properties": {"id": {"type": ["string", "integer"]}, "rows": {"type": "array"}}})
    assert arguments_from(found, {"id": "abc", "rows": "[1]"}) == {"id": "abc", "rows": [1]}
    with pytest.raises(FieldError, match="rows: This is not valid JSON"):
        arguments_from(found, {"rows": "abc"})


def test_a_schema_that_refers_to_itself_or_elsewhere_still_gives_a_form():
    found = parameters({"properties": {"child": {"$ref": "#"}, "far": {"$ref": "https://example.com/schema#/a"}}})
    assert [(it.name, it.input) for it in found if it.name in ("child.child.child", "far")] == [
        ("child.child.child", "json"),
        ("far", "json"),
    ]


@given(st.dictionaries(WORDS, JSON, max_size=3))
def test_any_schema_gives_a_form_that_can_be_left_empty(properties):
    assert arguments_from(parameters({"properties": properties}), {}, complete=False) == {}


@given(st.dictionaries(st.sampled_from(list(ECHO_SCHEMA["properties"])), JSON, max_size=2))
def test_the_form_holds_arguments_exactly_or_not_at_all(arguments):
    texts = texts_from(parameters(ECHO_SCHEMA), arguments)
    assert texts is None or arguments_from(parameters(ECHO_SCHEMA), texts, complete=False) == arguments


@pytest.mark.parametrize(
    "text", ["[1]", "{“a”: 1}", '{"a": NaN}', '{"a": 1e999}', "[" * 100_000, b"\xff{"], ids=range(6)
)
def test_raw_arguments_must_be_one_json_object(text):
    with pytest.raises(UsageError):
        parse_arguments(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_raw_arguments_may_come_as_windows_saves_them(encoding):
    assert parse_arguments('{"a": "茶"}\r\n'.encode(encoding)) == {"a": "茶"}


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ('[{"a": 1}, {"a": 2, "b": null}]', ResultTable(["a", "b"], [[1, ""], [2, None]])),
        ('{"files": [{"a": 1}], "note": "more"}', ResultTable(["a"], [[1]], "more")),
        ('{"columns": ["a"], "rows": []}', ResultTable(["a"], [])),
        ('{"disks": [{"a": 1}], "memory": {"free": 1}}', None),
        ("[1, 2]", None),
        ("[not JSON", None),
    ],
)
def test_rows_are_recognised_unless_a_table_would_hide_the_rest(text, table):
    assert outcome_of({"content": [{"type": "text", "text": text}]}, 0).table == table


@given(st.dictionaries(WORDS, JSON, max_size=3))
def test_any_result_can_be_shown(result):
    assert parse_arguments(outcome_of(result, 0).result_json) == result


@pytest.mark.parametrize(
    ("annotations", "effect"),
    [
        ({"readOnlyHint": True, "destructiveHint": True}, "reads"),
        ({"destructiveHint": False}, "changes"),
        ({"destructiveHint": True}, "destroys"),
        ({"readOnlyHint": "true"}, "unstated"),
        ([], "unstated"),
    ],
)
def test_a_tool_is_harmless_only_if_it_says_so(annotations, effect):
    assert Item("tool", {"annotations": annotations}).effect == effect


def test_chinese_costs_more_tokens_a_character():
    assert (approximate_tokens("a" * 40), approximate_tokens("茶" * 40)) == (10, 40)
