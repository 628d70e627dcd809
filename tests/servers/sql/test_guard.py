"""The guard's own rules. The tests of each server run valid reads and refused writes against a real database."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcptray_servers.sql.guard import MAX_LENGTH, MAX_NESTING, RefusedError, admit
from mcptray_servers.sql.mysql import powers_beyond_reading
from mcptray_servers.sql.tokens import quote_name, tokenize

DIALECTS = st.sampled_from(["mysql", "sqlite"])
WORDS = "SELECT WITH AS EXPLAIN SHOW PRAGMA FORMAT CYCLE ANALYZE DESC last_insert_id t 1 1e0 :a 名"
MARKS = r""". , ( ) ; = ' " ` [ ] \ /* */ /*! /*+ -- #"""
PIECES = st.sampled_from([*WORDS.split(), *MARKS.split(), " ", "\n"])
SOUP = st.builds(str.join, st.sampled_from(["", " "]), st.lists(PIECES, max_size=14))


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("", "no statement"),
        ("-- only a comment", "no statement"),
        (";", "no statement"),
        ("SELECT 1; SELECT 2", "more than one statement"),
        ("SELECT 'a", "never closed"),
        ("SELECT 1 /* a", "never closed"),
        ("SELECT (1", "brackets"),
        ("SELECT 1) (", "brackets"),
        ("SELECT 1\0", "NUL"),
        ("SELECT '\ud800'", "surrogate"),
        ("SELEKT 1", "Send one SELECT"),
        ("WITH x AS (SELECT 1)", "not a read"),
        ("WITH x AS (DELETE FROM t) SELECT 1", "not a read"),
        ("WITH x AS (SELECT 1) INSERT t SELECT 1", "not a read"),
        ("EXPLAIN INSERT t SELECT 1", "not a read"),
        ("SELECT NEXT VALUE FOR s", "sequence"),
        ("WITH aſ (a) (SELECT 1)", "not a read"),
        ("EXPLAIN FOR SCHEMA shop INSERT t SELECT 1", "not a read"),
        ("SELECT jfile_make('[]', 'out.json')", "reaches a file"),
        ("SELECT sys_exec('true')", "runs a command"),
        ("SELECT `Lóad_fıle `/**/('x')", "reaches a file"),
        pytest.param("SELECT " + "1," * MAX_LENGTH, "longer than", id="long"),
        pytest.param("SELECT " + "(" * 40_000 + ")" * 40_000, f"more than {MAX_NESTING} deep", id="deep"),
    ],
)
def test_a_refusal_names_its_reason(sql, reason):
    with pytest.raises(RefusedError, match=reason):
        admit(sql, "mysql")


def test_the_deepest_statement_that_is_allowed_does_not_overflow_the_stack():
    depth = MAX_NESTING - 1
    assert admit("WITH x AS (" * depth + "SELECT 1" + ") SELECT 1" * depth, "mysql").is_query


def test_the_database_gets_the_text_that_was_checked():
    assert admit("\ufeff/* a */ SELECT ';' ;; -- b\r\n", "mysql").text == "/* a */ SELECT ';' "


def test_parameters_are_not_looked_for_in_strings_or_comments():
    assert admit("SELECT ':a', `:b`, :c /* :d */, '10:30'", "mysql").parameters == {"c"}


@given(SOUP, DIALECTS)
def test_tokens_lose_no_character(sql, dialect):
    assert "".join(token.text for token in tokenize(sql, dialect)) == sql


@given(SOUP, DIALECTS)
def test_any_text_is_refused_or_admitted_as_a_prefix_of_itself(sql, dialect):
    try:
        statement = admit(sql, dialect)
    except RefusedError as refusal:
        assert str(refusal)
    else:
        assert sql.startswith(statement.text)


@given(SOUP, DIALECTS)
def test_a_quoted_name_is_one_token(name, dialect):
    assert [token.kind for token in tokenize(quote_name(name), dialect)] == ["name"]


@pytest.mark.parametrize(
    ("line", "powers"),
    [
        ("GRANT USAGE ON *.* TO `a`@`%` IDENTIFIED BY PASSWORD '*AB'", []),
        ("GRANT SELECT (`update`, `a ON b`), SHOW VIEW ON `d`.`t` TO `a`@`%`", []),
        ("GRANT `readers`@`%` TO `a`@`%`", []),
        ("GRANT SELECT, UPDATE (`a`) ON `d`.`t` TO `a`@`%`", ["UPDATE"]),
        ("GRANT FILE ON *.* TO `a`@`%` WITH GRANT OPTION", ["FILE", "GRANT OPTION"]),
        ("GRANT EXECUTE ON FUNCTION `d`.`f` TO `a`@`%`", ["EXECUTE"]),
    ],
)
def test_grants_are_read_for_what_goes_beyond_reading(line, powers):
    assert powers_beyond_reading([line]) == powers
