"""The first of the three read-only layers: one statement, parsed, from an allow-list.

Only the statement's outline is parsed, since that decides what it is, and its tokens are then searched for the few
things that let a read have an effect. Expressions are left to the database. A general parser (sqlglot) was rejected: it
takes `/*! … */`, which MySQL executes, for a comment, and it fails on valid reads such as `GROUP BY a DESC`.
"""

import contextlib
import re
import unicodedata
from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

from mcp.server.mcpserver.exceptions import ToolError

from mcptray_servers.sql.tokens import Dialect, Token, tokenize

MAX_LENGTH = 100_000
MAX_NESTING = 100

ALLOWED: dict[Dialect, str] = {
    "mysql": "SELECT (with WITH or UNION too), SHOW, DESCRIBE, or EXPLAIN of a SELECT",
    "sqlite": "SELECT (with WITH or UNION too), EXPLAIN of a SELECT, or a PRAGMA that only reports",
}
_QUERY_STARTS = ("SELECT", "WITH", "VALUES", "TABLE")
_EXPLAIN_OPTIONS = ("ANALYZE", "EXTENDED", "PARTITIONS", "QUERY", "PLAN")

# Each way in which a sql_mode can move the end of a string or a name.
_QUOTING_MODES = [
    {*quotes, *backslashes}
    for quotes in ((), ("ANSI_QUOTES",), ("ANSI_QUOTES", "MSSQL"))
    for backslashes in ((), ("NO_BACKSLASH_ESCAPES",))
]

_LOCKS = "it takes locks. Leave the locking clause out"
_MYSQL_CLAUSES = {
    ("INTO",): "it writes to a file, a table or a variable. Leave it out and the rows come back to you",
    ("FOR", "UPDATE"): _LOCKS,
    ("FOR", "SHARE"): _LOCKS,
    ("LOCK", "IN"): _LOCKS,
    ("UPDATE",): "it changes data. Use SELECT",
    ("DELETE",): "it changes data. Use SELECT",
    (":=",): "it sets a variable. Use a subquery or a window function such as ROW_NUMBER()",
    ("NEXT", "VALUE", "FOR"): "it advances a sequence. Select from the sequence as from a table",
    ("PROCEDURE", "ANALYSE"): "it runs a procedure. Use aggregate functions",
    ("BINLOG", "EVENTS"): "it reads a log file. Query the tables",
    ("RELAYLOG", "EVENTS"): "it reads a log file. Query the tables",
}
# Built-in functions and those of the usual plug-ins. A read-only transaction stops none of them but the sequences'.
_MYSQL_FUNCTIONS = {
    r"load_file|binlog_gtid_pos|(json|bson|jbin|bbin)_file|[jb]file_(make|convert|bjson)": "reaches a file",
    r"(get|release)_lock|release_all_locks|service_(get|release)_\w*locks": "takes or releases a lock",
    r"nextval|setval": "changes a sequence",
    r"sys_(exec|eval|set)|spider_\w+|mroonga_command": "runs a command",
    r"innodb_(redo_log|set)_\w+|(group_replication|asynchronous_connection_failover|version_tokens|keyring)_\w+"
    r"|(audit_log|audit_api|mysql_firewall|masking_dictionar|option_tracker|gen_dictionary|wsrep_sync)\w+"
    r"|(set|read)_firewall_\w+|load_rewrite_rules|mysqlbackup_\w+": "administers the server",
}
SQLITE_FILE_FUNCTIONS = ("load_extension", "fts3_tokenizer")

# With an argument these still only report. Any other PRAGMA sets something when it is given one.
_PRAGMAS_ABOUT_A_NAME = (
    "table_info|table_xinfo|table_list|index_list|index_info|index_xinfo|foreign_key_list|foreign_key_check"
    "|integrity_check|quick_check"
)
_PRAGMAS_THAT_REPORT = (
    "application_id|auto_vacuum|collation_list|compile_options|data_version|database_list|encoding|foreign_keys"
    "|freelist_count|function_list|journal_mode|module_list|page_count|page_size|pragma_list|query_only"
    "|schema_version|user_version|analysis_limit|automatic_index|busy_timeout|cache_size|cache_spill|cell_size_check"
    "|checkpoint_fullfsync|defer_foreign_keys|fullfsync|hard_heap_limit|ignore_check_constraints|journal_size_limit"
    "|legacy_alter_table|locking_mode|max_page_count|mmap_size|read_uncommitted|recursive_triggers|secure_delete"
    "|reverse_unordered_selects|soft_heap_limit|synchronous|temp_store|threads|trusted_schema|wal_autocheckpoint"
)

# A pair of brackets is one item: the list of what is inside it.
_Item: TypeAlias = "Token | list[_Item]"


class RefusedError(ToolError):
    """Says why, and what to send instead."""


@dataclass(frozen=True)
class Statement:
    # Without the final semicolon. Comments and spaces are kept: the database gets exactly what was checked.
    tokens: tuple[Token, ...]
    # It returns rows of data, not a plan or facts about the database.
    is_query: bool

    @property
    def text(self) -> str:
        return "".join(token.text for token in self.tokens)

    @property
    def has_own_limit(self) -> bool:
        words = _keywords(_nest([token for token in self.tokens if _is_code(token)]))
        # OFFSET is no reserved word in MySQL, and MariaDB's `OFFSET 5 ROWS` stands without LIMIT.
        return bool({"LIMIT", "FETCH"} & {*words}) or words[-3::2] in (["OFFSET", "ROW"], ["OFFSET", "ROWS"])

    @property
    def parameters(self) -> set[str]:
        return {token.text[1:] for token in self.tokens if token.kind == "parameter"}


def admit_in_some_mode(sql: str, dialect: Dialect) -> Statement:
    """Refuses, with no connection, what no sql_mode would admit. Only `admit` says what a session may run."""
    try:
        return admit(sql, dialect)
    except RefusedError:
        for modes in _QUOTING_MODES[1:] if dialect == "mysql" else ():
            with contextlib.suppress(RefusedError):
                return admit(sql, dialect, modes)
        raise


def admit(sql: str, dialect: Dialect, modes: Set[str] = frozenset()) -> Statement:
    """The statement in `sql` if it only reads in a session with this sql_mode. Otherwise raises RefusedError."""
    if len(sql) > MAX_LENGTH:
        raise RefusedError(f"The statement is longer than {MAX_LENGTH:,} characters. Send a shorter one.")
    if re.search(r"[\x00\ud800-\udfff]", sql):
        raise RefusedError("The statement contains a NUL or half a surrogate pair. Write such a value in hexadecimal.")
    tokens = _only_statement(tokenize(sql.removeprefix("\ufeff"), dialect, modes))
    code = [token for token in tokens if _is_code(token)]
    outline = _nest(code)
    is_query = _is_query(outline)
    if not (is_query or _is_report(outline, dialect)):
        start = " ".join(token.text[:40] for token in code[:3])
        raise RefusedError(
            f"Refused: this server is read-only, and the statement that starts with `{start}` is not a read. "
            f"Send one {ALLOWED[dialect]}."
        )
    if dialect == "mysql":
        _refuse_clauses(code, outline, modes)
    _refuse_functions(code, dialect)
    return Statement(tuple(tokens), is_query)


def pragma_only_reports(name: str, has_argument: bool) -> bool:
    allowed = _PRAGMAS_ABOUT_A_NAME if has_argument else f"{_PRAGMAS_ABOUT_A_NAME}|{_PRAGMAS_THAT_REPORT}"
    return name.lower() in allowed.split("|")


def _is_code(token: Token) -> bool:
    return token.kind not in ("space", "comment", "hint")


def _only_statement(tokens: list[Token]) -> list[Token]:
    for token in tokens:
        if token.kind == "executable":
            raise RefusedError("Refused: the database executes /*! … */ comments. Write the statement without them.")
        if token.kind == "hint" and re.search(r"(?i)set_var|resource_group", token.text):
            raise RefusedError("Refused: SET_VAR and RESOURCE_GROUP hints change settings. Leave the hint out.")
        if token.kind == "unclosed":
            raise RefusedError(f"A quote or comment is never closed, at: {token.text[:40]}\nClose it and try again.")
    end = next((index for index, token in enumerate(tokens) if token.keyword == ";"), len(tokens))
    if any(_is_code(token) and token.keyword != ";" for token in tokens[end:]):
        raise RefusedError("Refused: this is more than one statement. Send each in a call of its own.")
    if not any(map(_is_code, tokens[:end])):
        raise RefusedError("There is no statement to run. Send one, such as SELECT 1.")
    return tokens[:end]


def _nest(code: list[Token]) -> list[_Item]:
    open_groups: list[list[_Item]] = [[]]
    for token in code:
        if token.keyword == "(":
            group: list[_Item] = []
            open_groups[-1].append(group)
            open_groups.append(group)
        elif token.keyword == ")":
            open_groups.pop()
        else:
            open_groups[-1].append(token)
        if not open_groups:
            break
        if len(open_groups) > MAX_NESTING:
            raise RefusedError(f"Brackets are nested more than {MAX_NESTING} deep. Flatten the statement with WITH.")
    if len(open_groups) != 1:
        raise RefusedError("The statement's brackets do not match. Correct them and try again.")
    return open_groups[0]


def _keywords(items: list[_Item]) -> list[str]:
    return [item.keyword if isinstance(item, Token) else "()" for item in items]


def _is_query(items: list[_Item]) -> bool:
    if not items:
        return False
    if isinstance(items[0], list):
        return _is_query(items[0])
    if items[0].keyword != "WITH":
        return items[0].keyword in _QUERY_STARTS
    # WITH name [(columns)] AS [[NOT] MATERIALIZED] (query) [CYCLE columns RESTRICT], … and then the statement itself.
    words = [*_keywords(items), ""]
    position = 0
    while True:
        try:
            position = words.index("()", words.index("AS", position)) + 1
            if not _is_query([items[position - 1]]):
                return False
            if words[position] == "CYCLE":
                position = words.index("RESTRICT", position) + 1
        except ValueError:
            return False
        if words[position] != ",":
            return words[position] != "WITH" and _is_query(items[position:])


def _is_report(items: list[_Item], dialect: Dialect) -> bool:
    match dialect, _keywords(items):
        case "mysql", ["SHOW", _, *_] | ["HELP", _]:
            return True
        case "mysql", ["ANALYZE", *_]:
            # On MariaDB, ANALYZE SELECT explains. ANALYZE TABLE rewrites statistics.
            explained = _without_options(items[1:])
            return _keywords(explained[:1]) != ["TABLE"] and _is_query(explained)
        case "mysql", ["EXPLAIN" | "DESCRIBE" | "DESC", *rest]:
            explained = _without_options(items[1:])
            return _is_query(explained) or _keywords(explained[:-1]) == ["FOR", "CONNECTION"] or _names_a_table(rest)
        case "sqlite", ["EXPLAIN", *_]:
            return _is_query(_without_options(items[1:]))
        case "sqlite", ["PRAGMA", _, ".", _, *argument] | ["PRAGMA", _, *argument]:
            name = items[-1 - len(argument)]
            return isinstance(name, Token) and pragma_only_reports(name.text, bool(argument))
    return False


def _without_options(items: list[_Item]) -> list[_Item]:
    words = [*_keywords(items), "", ""]
    position = 0
    while True:
        if words[position] in _EXPLAIN_OPTIONS:
            position += 1
        elif words[position : position + 2] in (["FORMAT", "="], ["FOR", "SCHEMA"], ["FOR", "DATABASE"]):
            position += 3
        else:
            return items[position:]


def _names_a_table(words: list[str]) -> bool:
    """[database.]table [column], which is too short to be any statement that EXPLAIN accepts but these."""
    longest = 4 if words[1:2] == ["."] else 2
    return 0 < len(words) <= longest and "()" not in words and words[0] not in ("INSERT", "REPLACE")


def _clause_words(items: list[_Item], function: str = "") -> Iterator[str]:
    """The keywords, but for the column in `SUBSTRING(x FROM 1 FOR share)`."""
    words = _keywords(items)
    is_substring = function in ("SUBSTRING", "SUBSTR", "MID") and "FROM" in words and "SELECT" not in words
    for before, item in zip(["", *words], items, strict=False):
        if isinstance(item, list):
            yield from ("(", *_clause_words(item, before), ")")
        else:
            yield "" if is_substring and item.keyword == "SHARE" else item.keyword


def _refuse_clauses(code: list[Token], outline: list[_Item], modes: Set[str]) -> None:
    """A SQLite query has no such clauses, and there `lock IN (0, 1)` is about a column."""
    spaced = f" {' '.join(_clause_words(outline))} "
    for clause, reason in _MYSQL_CLAUSES.items():
        if f" {' '.join(clause)} " in spaced:
            raise RefusedError(f"Refused: this server is read-only, and {' '.join(clause)} is not allowed: {reason}.")
    names = [token.text if token.kind == "string" else _plain_name(token) for token in code]
    if "ORACLE" in modes and (".", "nextval") in pairwise(names):
        raise RefusedError("Refused: this server is read-only, and NEXTVAL advances a sequence. Leave it out.")
    if any(re.fullmatch(r"innodb_cmp\w*_reset", name) for name in names):
        raise RefusedError("Refused: reading an INNODB_CMP…_RESET table resets its counters. Leave out _RESET.")


def _refuse_functions(code: list[Token], dialect: Dialect) -> None:
    effects = _MYSQL_FUNCTIONS if dialect == "mysql" else dict.fromkeys(SQLITE_FILE_FUNCTIONS, "reaches a file")
    words = [token.keyword for token in code]
    for index, token in enumerate(code[:-1]):
        if words[index + 1] != "(":
            continue
        name = _plain_name(token)
        effect = next((effect for pattern, effect in effects.items() if re.fullmatch(pattern, name)), None)
        if name == "last_insert_id" and words[index + 2] != ")":
            effect = "sets a variable when it has an argument"
        if effect:
            raise RefusedError(f"Refused: this server is read-only, and {name.upper()}() {effect}. Leave it out.")


def _plain_name(token: Token) -> str:
    """MySQL finds a function whatever its name's case, accents, quotes or trailing spaces."""
    letters = unicodedata.normalize("NFKD", token.text.strip('`"[] ').replace("ß", "s"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter)).upper().lower()
