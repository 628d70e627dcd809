import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcptray.documents.document import decode, parse
from mcptray.documents.syntax import MAX_BYTES, DocumentError, LimitError
from tests.support.documents import configs, json_texts


@given(st.data(), configs("mcpServers"))
def test_comments_and_trailing_commas_mean_nothing(data, config):
    assert parse(data.draw(json_texts(st.just(config))), "json") == config


@pytest.mark.parametrize("syntax", ["json", "toml"])
@given(st.binary(max_size=12) | st.text("{}[],:=\"'\\/*#a1 \n", max_size=20))
def test_any_input_gives_data_or_our_error(syntax, source):
    try:
        parse(source, syntax)
    except DocumentError as error:
        assert error.line >= 1 and error.column >= 1


@pytest.mark.parametrize(
    ("source", "syntax", "line", "column"),
    [
        ('{\n  "a": 1\n  "b": 2\n}', "json", 3, 3),
        ('{\r\n  /* 中\r\n 文 */ "a": "C:\\Users"\r\n}', "json", 3, 15),
        ('{"a": [,]}', "json", 1, 8),
        ('{"a": [/* none */,]}', "json", 1, 8),
        ('{"a": [1/**/2]}', "json", 1, 13),
        ('{"a": [1,,]}', "json", 1, 11),
        ('{"N": NaN}', "json", 1, 7),
        ('{"a": 1} /* open', "json", 1, 10),
        ('{\n"a": "中文"}'.encode("gbk"), "json", 2, 7),
        ('a = 1\nb = ["x" "y"]', "toml", 2, 10),
        ("a = [\n1,", "toml", 2, 3),
    ],
)
def test_an_error_has_its_place(source, syntax, line, column):
    with pytest.raises(DocumentError) as caught:
        parse(source, syntax)
    assert (caught.value.line, caught.value.column) == (line, column)


@pytest.mark.parametrize(
    ("source", "reason"),
    [('{"a": {}\n', "ends before"), ('{"a": "C:\\Users"}', "must be doubled"), ("{“a”: 1}", "straight double quotes")],
)
def test_an_error_is_said_in_plain_words(source, reason):
    with pytest.raises(DocumentError, match=reason):
        parse(source, "json")


@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_text_is_saved_the_way_it_was_found(encoding, bom):
    content = f'{bom}{{"a": "中"}}'.encode(encoding)
    decoded = decode(content)
    assert decoded.text == '{"a": "中"}'
    assert decoded.encode(decoded.text) == content


@pytest.mark.parametrize("source", [b"", b" \r\n", codecs.BOM_UTF8, b"// nothing yet\n"])
def test_a_blank_document_is_empty(source):
    assert parse(source, "json") == {}


def test_200_levels_are_read():
    assert parse("[" * 200 + "]" * 200, "json")
    assert parse("a = " + "[" * 199 + "]" * 199, "toml")


@pytest.mark.parametrize("depth", [201, 100_000])
def test_deeper_nesting_is_refused(depth):
    for text, syntax in [
        ("[" * depth + "]" * depth, "json"),
        ("a = " + "[" * depth + "]" * depth, "toml"),
        ("[" + "a." * depth + "a]", "toml"),
    ]:
        with pytest.raises(LimitError, match="200 levels"):
            parse(text, syntax)


def test_a_larger_document_is_refused():
    with pytest.raises(LimitError, match="64 MB"):
        parse(b" " * (MAX_BYTES + 1), "json")


def test_toml_1_1_is_read_as_codex_reads_it():
    assert parse('env = {\n  A = "1", # a\n}', "toml") == {"env": {"A": "1"}}
