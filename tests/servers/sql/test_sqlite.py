"""The `sqlite` server as a child process, and through it the result format and the named queries."""

import asyncio
import contextlib
import json
import os
import sqlite3
from unittest import mock

import pytest
from mcp.server.mcpserver.exceptions import ToolError

from mcptray.common.errors import StartError
from mcptray_servers.calls import limited
from mcptray_servers.sql import sqlite
from mcptray_servers.sql.database import LONGEST_RESULT, LONGEST_VALUE
from mcptray_servers.sql.guard import Statement
from mcptray_servers.sql.named_queries import load_queries
from mcptray_servers.sql.tokens import Token
from mcptray_servers.sql.tools import MOST_TABLES
from tests.support.rpc import MODERN, serve, text_of
from tests.support.waiting import wait_until

SCHEMA = """
CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT NOT NULL DEFAULT 'x', note TEXT);
CREATE INDEX by_name ON users (name);
INSERT INTO users VALUES (1, 'Ann', NULL), (2, '李雷', '');
CREATE TABLE "订单 ""a""`" (编号);
CREATE VIRTUAL TABLE notes USING fts5(body);
INSERT INTO notes VALUES ('green tea');
CREATE VIEW broken AS SELECT * FROM gone;
CREATE VIEW endless AS WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c;
"""
QUERIES = """\ufeff[queries.by_name]\r
description = "按名字查找"\r
sql = "SELECT id FROM users WHERE name = :name AND id >= :least;"\r
parameters.least = { type = "integer", default = 0, description = "The smallest id." }\r
"""
FOREVER = "SELECT count(*) FROM endless, users"


def write(path, script):
    with contextlib.closing(sqlite3.connect(path, timeout=0)) as connection:
        connection.executescript(script)


@pytest.fixture(scope="module")
def path(shared_sandbox):
    path = shared_sandbox.home / "my data #1 100%.db"
    write(path, SCHEMA)
    return path


@pytest.fixture(scope="module")
def server(shared_sandbox, path):
    queries = shared_sandbox.write("queries.toml", QUERIES)
    return serve(shared_sandbox, "sqlite", era=MODERN, path=path, queries=queries, timeout=600)


def read_unguarded(path, sql, timeout=60):
    """As if the guard had let `sql` through."""

    async def read():
        database = sqlite.SqliteDatabase({"path": path, "timeout": timeout})
        async with limited(60):
            with mock.patch.object(sqlite, "admit", return_value=Statement((Token("word", sql),), True)):
                return list(map(tuple, database.read(sql, {}, 1)["rows"]))

    return asyncio.run(read())


def check(path):
    return sqlite.check({"path": path, "timeout": 60, "free_sql": True})


@pytest.mark.parametrize(
    "sql",
    [
        "-- first\nSELECT 'a;b', 'back\\', [name], \"id\" FROM users; /* last",
        "WITH x AS NOT MATERIALIZED (VALUES (1)) SELECT * FROM x UNION VALUES (2)",
        "SELECT replace(name, 'A', 'B'), CAST(id AS UNSIGNED BIG INT) FROM users LIMIT 1",
        "SELECT * FROM notes WHERE notes MATCH 'tea'",
        "SELECT * FROM json_each('[1]'), pragma_table_info('users')",
        "EXPLAIN QUERY PLAN SELECT * FROM users",
        "PRAGMA table_info(users)",
        "pragma main.index_list('users')",
        "PRAGMA user_version",
        "PRAGMA synchronous",
        "WITH audit_logs(lock) AS (VALUES (1)) SELECT * FROM audit_logs WHERE lock IN (0, 1)",
    ],
)
def test_every_valid_read_works(server, sql):
    assert server.data("query_sqlite", sql=sql)["rows"]


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM users",
        "WITH x AS (SELECT 1) REPLACE INTO users VALUES (1, 'x', '')",
        "CREATE TEMP TABLE scratch (a)",
        "ATTACH '{folder}/other.db' AS other",
        "VACUUM INTO '{folder}/other.db'",
        "PRAGMA user_version = 5",
        "PRAGMA journal_mode(WAL)",
        "PRAGMA query_only = OFF",
        "PRAGMA wal_checkpoint",
        "PRAGMA hard_heap_limit = 0",
        "PRAGMA locking_mode(EXCLUSIVE)",
        "SELECT load_extension('{folder}/other')",
        "SELECT * FROM pragma_optimize",
        "SELECT 'a\\'; DELETE FROM users; --'",
    ],
)
def test_nothing_changes_even_without_the_guard(server, path, sql):
    sql = sql.format(folder=path.parent)
    before = path.read_bytes(), sorted(path.parent.iterdir())
    assert server.refusal("query_sqlite", sql=sql).startswith("Refused")
    with pytest.raises(ToolError):
        read_unguarded(path, sql)
    assert (path.read_bytes(), sorted(path.parent.iterdir())) == before


def test_values_are_exact(server):
    sql = "SELECT 9007199254740993 AS a, 9007199254740992 AS a, 0.1, -9e999, x'00ff', '', NULL, CAST(x'41ff' AS TEXT)"
    result = server.data("query_sqlite", sql=sql)
    assert result["rows"] == [["9007199254740993", 9007199254740992, 0.1, "-Inf", "0x00FF", "", None, "A\\xff"]]
    assert (result["columns"][:2], result["truncated"]) == (["a", "a"], False)


@pytest.mark.parametrize(("arguments", "count"), [({}, 50), ({"limit": 1}, 1), ({"limit": 501}, 500)])
def test_an_endless_result_is_capped(server, arguments, count):
    result = server.data("query_sqlite", sql="SELECT * FROM endless", **arguments)
    assert (len(result["rows"]), result["truncated"]) == (count, True)
    assert ("raise `limit`" in result["note"]) == (count < 500)


def test_long_values_and_large_replies_are_cut_and_say_so(server):
    result = server.call("query_sqlite", sql="SELECT n, hex(zeroblob(500000)) FROM endless")
    data = result["structuredContent"]
    assert data["rows"][0] == [1, "0" * LONGEST_VALUE + "…"]
    assert data["truncated"] and "column number 2" in data["note"] and "fit in one reply" in data["note"]
    assert len(text_of(result)) < LONGEST_RESULT + 1000


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"sql": "SELECT 1", "limit": 0}, "limit"),
        ({"sql": "SELECT * FROM absent"}, "no such table"),
        ({"sql": "SELECT :a"}, "binding"),
        ({"sql": "SELECT randomblob(900000000)"}, "too much memory"),
    ],
)
def test_a_bad_call_says_why(server, arguments, reason):
    assert reason in server.refusal("query_sqlite", **arguments)


def test_a_query_stops_at_the_time_limit(path):
    with pytest.raises(ToolError, match=r"time limit of 0\.1 s"):
        read_unguarded(path, FOREVER, timeout=0.1)


def test_cancelling_stops_the_query_and_frees_the_file(server, path):
    def is_locked():
        try:
            write(path, "BEGIN EXCLUSIVE; ROLLBACK")
        except sqlite3.OperationalError:
            return True
        return False

    request = server.send("tools/call", name="query_sqlite", arguments={"sql": FOREVER})
    wait_until(is_locked, "the query to start")
    server.notify("notifications/cancelled", requestId=request)
    wait_until(lambda: not is_locked(), "the query to stop")
    assert server.logged("count(*) FROM endless", "outcome=cancelled")


def test_a_missing_file_shows_in_errors_and_health_and_a_new_one_is_seen(server, path):
    def health():
        return json.loads(server.request("resources/read", uri="mcptray://health")["contents"][0]["text"])

    kept = path.rename(path.with_suffix(".kept"))
    try:
        assert health() == {"ok": False, "problem": server.refusal("query_sqlite", sql="SELECT 1")}
        assert "There is no database file" in health()["problem"] and not path.exists()
        tables = "".join(f"CREATE TABLE t{number:03} (a);" for number in range(MOST_TABLES + 5))
        write(path, f"BEGIN; {tables} COMMIT")
        first = server.data("describe_schema")
        assert first["truncated"] and f"offset={MOST_TABLES}" in first["note"]
        rest = server.data("describe_schema", offset=MOST_TABLES)
        assert (len(rest["tables"]), rest["truncated"], health()["ok"]) == (5, False, True)
    finally:
        kept.replace(path)


def test_rows_still_in_the_write_ahead_log_are_seen(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "live.db")) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (a); INSERT INTO t VALUES (7)")
        assert read_unguarded(tmp_path / "live.db", "SELECT a FROM t") == [(7,)]


def test_the_schema_survives_a_broken_view_and_odd_names(server):
    tables = {table["name"]: table["columns"] for table in server.data("describe_schema")["tables"]}
    assert (tables["users"], tables["broken"], tables['订单 "a"`']) == (["id", "name", "note"], [], ["编号"])
    assert server.data("describe_schema", table='订单 "a"`')["columns"][0]["name"] == "编号"
    users = json.loads(server.request("resources/read", uri="db://users/schema")["contents"][0]["text"])
    assert (users["columns"][1]["nullable"], users["columns"][1]["default"]) == (False, "'x'")
    assert "CREATE INDEX by_name" in users["definition"]
    assert "There is no table" in server.refusal("describe_schema", table="users); DROP TABLE users; --")


@pytest.mark.parametrize("spelling", ['"users"', "[users]", "main.users", '"main".`users`'])
def test_a_table_may_be_named_as_in_sql(server, spelling):
    assert server.data("describe_schema", table=spelling) == server.data("describe_schema", table="users")


def test_named_queries_are_described_and_bound(server):
    tool = server.tools()["run_query"]
    assert "by_name(least: integer = 0, name: string): 按名字查找 `least`: The smallest id." in tool["description"]
    assert tool["inputSchema"]["properties"]["name"]["enum"] == ["by_name"]
    assert server.data("run_query", name="by_name", parameters={"name": "李雷"})["rows"] == [[2]]
    assert server.data("run_query", name="by_name", parameters={"name": "' OR 1 --"})["rows"] == []


@pytest.mark.parametrize(
    ("name", "parameters", "reason"),
    [
        ("other", {}, "Use one of: by_name"),
        ("by_name", {}, "name is missing"),
        ("by_name", {"name": ["a"]}, "not a valid string"),
        ("by_name", {"name": "a", "least": "1 OR 1"}, "not a valid integer"),
        ("by_name", {"name": "a", "least": 10**30}, "not a valid integer"),
        ("by_name", {"name": "a", "extra": 1}, "no parameter 'extra'"),
    ],
)
def test_a_wrong_call_of_a_named_query_says_how_to_call_it(server, name, parameters, reason):
    assert reason in server.refusal("run_query", name=name, parameters=parameters)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("[queries.a]\nsql = ", "line 2"),
        ("[queries.a]\nsql = 'DELETE FROM users'", "a: Refused"),
        ("[queries.a]\nsqll = 'SELECT 1'", r"queries\.a\.sqll"),
        ("[queries.a]\nsql = 'SELECT 1'\nparameters.b = {}", "does not use :b"),
        ("[queries.a]\nsql = 'SELECT :名'", "rename :名"),
        ("[queries.a]\nsql = 'SELECT :b'\nparameters.b = {type = 'integer', default = 'x'}", "default of :b"),
        ("version = 2\n[queries]", "version"),
        ("[queries.a]\nsql = “SELECT 1”", "curly quotes"),
        ("```toml\n[queries.a]\nsql = 'SELECT 1'\n```", "Remove the ``` lines"),
    ],
)
def test_a_faulty_queries_file_is_refused_with_the_reason(sandbox, content, reason):
    with pytest.raises(StartError, match=reason):
        load_queries(str(sandbox.write("queries.toml", content)), "sqlite")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
def test_a_queries_file_is_read_as_people_save_it(sandbox, encoding):
    file = sandbox.write("queries.toml", QUERIES.removeprefix("\ufeff").encode(encoding))
    assert load_queries(str(file), "sqlite")["by_name"].description == "按名字查找"


def test_a_server_with_nothing_to_run_does_not_start(path):
    with pytest.raises(StartError, match="could run nothing"):
        sqlite.build({"path": path, "timeout": 10, "free_sql": False})


def test_the_check_tells_a_file_that_is_no_database(sandbox):
    verdict = check(sandbox.write("notes.txt", "not a database " * 20))
    assert verdict["ok"] is False and "not a SQLite database" in verdict["message"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs POSIX")
def test_a_fifo_is_never_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "There is no database file" in check(tmp_path / "pipe")["message"]


def test_the_sample_works_with_its_queries_and_is_not_written_twice(sandbox, run_servers):
    path = run_servers("sqlite", "--example", sandbox.home / "sample")["path"]
    assert check(path) == {"message": "The file opens, read-only. Tables: 3."}
    [query] = load_queries(path.replace(".db", "-queries.toml"), "sqlite").values()
    with contextlib.closing(sqlite3.connect(path)) as connection:
        assert len(connection.execute(query.sql, query.bind({})).fetchall()) == 3
    write(path, "CREATE TABLE mine (a)")
    assert sqlite.write_example(sandbox.home / "sample") == {"path": path}
    assert "Tables: 4" in check(path)["message"]
