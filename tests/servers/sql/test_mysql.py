"""The `mysql` server as a child process, with an all-powerful account on a database server of the tests' own."""

import json
import random
import socket
import sys
from contextlib import closing, suppress
from urllib.parse import quote

import psutil
import pymysql
import pytest

from mcptray.common.bundled.instances import Instances
from mcptray.common.bundled.kinds import kinds
from mcptray.common.fields import check_values
from mcptray_servers.sql import mysql
from mcptray_servers.sql.guard import RefusedError, admit
from mcptray_servers.sql.mysql_connection import MysqlConnection
from tests.support.database import ADMIN, ADMIN_PASSWORD, database_server, front, write_certificate
from tests.support.rpc import MODERN, SERVERS, Session, serve, text_of
from tests.support.waiting import wait_until

ODD_NAME = "a`b.c'; DROP TABLE users; -- x"
SHOP = [
    "CREATE TABLE users (id INT PRIMARY KEY, name VARCHAR(50) COMMENT 'full name', note TEXT, KEY by_name (name))",
    "INSERT INTO users VALUES (1, 'Ann', NULL), (2, '李雷', ''), (3, 'a;b', '100%')",
    "CREATE TABLE 订单 (编号 INT, 金额 DECIMAL(10,2), `update` INT)",
    "INSERT INTO 订单 VALUES (1, 9.50, 7)",
    f"CREATE TABLE `{ODD_NAME.replace('`', '``')}` (odd INT)",
    "CREATE TABLE digits (d INT)",
    "INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
    "CREATE TABLE thousand AS SELECT a.d * 100 + b.d * 10 + c.d AS n FROM digits a, digits b, digits c",
    "CREATE TABLE million ENGINE=MyISAM AS SELECT a.n * 1000 + b.n AS id, 'some text to fill the row' AS filler "
    "FROM thousand a, thousand b",
    "CREATE VIEW names AS SELECT name FROM users",
    "CREATE PROCEDURE wipe() DELETE FROM users",
    "CREATE FUNCTION sneaky() RETURNS INT DETERMINISTIC BEGIN DELETE FROM users; RETURN 1; END",
]

READS = [
    "SELECT * FROM users;",
    "select 'a;b', \"it's\", 'it''s', 'it\\'s; DELETE', '/*! x */', 'INTO OUTFILE', '100%s'",
    "# first\nSELECT 1",
    "-- first\r\n/* second; */ SELECT 1; -- last",
    "SELECT 1 -- ; DELETE FROM users",
    "SELECT 1--1",
    "SELECT 1 /* /* */ + 1",
    "(SELECT 1) UNION (SELECT 2) ORDER BY 1",
    "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 3), d AS (SELECT 1) SELECT * FROM c",
    "WITH x AS (SELECT 1) (SELECT * FROM x)",
    "SELECT 编号, 金额 AS 总额, 订单.update, shop.订单.update, `update` FROM 订单",
    "SELECT id FROM users ORDER BY id LIMIT 1, 2",
    "SELECT REPLACE(name, 'A', 'B'), INSERT(name, 1, 1, 'x'), TRUNCATE(1.25, 1), LAST_INSERT_ID() FROM users",
    "SELECT CAST(id AS SIGNED INT), ROW_NUMBER() OVER (ORDER BY id), {d '2026-01-01'} FROM users",
    "SELECT /*+ NO_INDEX_MERGE(users) */ name FROM users USE INDEX FOR ORDER BY (by_name) ORDER BY name",
    "SELECT * FROM JSON_TABLE('[1]', '$[*]' COLUMNS (i FOR ORDINALITY, e INT EXISTS PATH '$.e')) AS j",
    "SELECT @@version, IS_FREE_LOCK('a'), 1 AS load_file",
    "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()",
    "SELECT SUBSTRING('abc' FROM 1 FOR share), SUBSTR((SELECT 'abc') FROM 1 FOR share + 1) FROM (SELECT 1 share) t",
    "HELP 'select'",
    "SHOW TABLES",
    "SHOW FULL COLUMNS FROM users",
    "SHOW KEYS FROM users",
    "SHOW CREATE TABLE 订单",
    "SHOW CREATE PROCEDURE wipe",
    "SHOW VARIABLES LIKE 'version%'",
    "DESCRIBE users",
    "DESC shop.users name",
    "EXPLAIN SELECT * FROM users",
    "EXPLAIN FORMAT=JSON SELECT * FROM users WHERE id = 1",
]
READS_OF_ONE_SERVER = {
    True: [
        "VALUES (1, 2)",
        "ANALYZE FORMAT=JSON SELECT 1",
        "SELECT GROUP_CONCAT(name ORDER BY id LIMIT 2) FROM users GROUP BY id DESC",
        "WITH RECURSIVE c(n) AS (SELECT 1 UNION SELECT n FROM c) CYCLE n RESTRICT SELECT * FROM c",
    ],
    False: [
        "VALUES ROW(1, 2)",
        "TABLE users",
        "EXPLAIN ANALYZE SELECT 1",
        "EXPLAIN FORMAT=TREE SELECT 1",
        "EXPLAIN FORMAT=JSON FOR SCHEMA shop SELECT * FROM users",
    ],
}
EFFECTS = [
    "DELETE FROM users",
    "UPDATE users SET name = 'x'",
    "INSERT INTO users (id) VALUES (9)",
    "REPLACE users (id) VALUES (1)",
    "DROP TABLE users",
    "TRUNCATE users",
    "CREATE TEMPORARY TABLE scratch (a INT)",
    "CALL wipe()",
    "DO SLEEP(0)",
    "USE mysql",
    "COMMIT",
    "HANDLER users OPEN",
    "PREPARE s FROM 'DELETE FROM users'",
    "EXECUTE IMMEDIATE 'DELETE FROM users'",
    "ANALYZE TABLE users",
    "LOCK TABLES users READ",
    "FLUSH TABLES",
    "SET GLOBAL max_connections = 77",
    "SET STATEMENT tx_read_only=0 FOR DELETE FROM users",
    "SELECT 1; DELETE FROM users",
    "SELECT 1 --\n; DELETE FROM users",
    "WITH x AS (SELECT 1) DELETE FROM users",
    "WITH x AS (SELECT 1) UPDATE users SET name = 'x'",
    "EXPLAIN ANALYZE DELETE FROM users",
    "EXPLAIN ANALYZE DELETE users FROM users JOIN digits",
    "ANALYZE DELETE FROM users",
    "SELECT 1 INTO OUTFILE '{files}/out'",
    "SELECT 1 INTO DUMPFILE '{files}/out'",
    "(SELECT 1) INTO/**/OUTFILE '{files}/out'",
    "SELECT 1e0INTO OUTFILE '{files}/out'",
    "SELECT 1.INTO OUTFILE '{files}/out'",
    "SELECT \\NINTO OUTFILE '{files}/out'",
    "SELECT 1--1 INTO OUTFILE '{files}/out'",
    "SELECT '\\\\' INTO OUTFILE '{files}/out' -- '",
    "SELECT 1 AS `a\\` INTO OUTFILE '{files}/out' -- `",
    "SELECT 1 /* /* */ INTO OUTFILE '{files}/out' -- */",
    "SELECT 1 /*! INTO OUTFILE '{files}/out' */",
    "SELECT 1 /*!50000 INTO OUTFILE '{files}/out' */",
    "SELECT 1 /*M! INTO OUTFILE '{files}/out' */",
    "SELECT 1 INTO @a",
    "SELECT @a := 1",
    "SELECT LAST_INSERT_ID(5)",
    "SELECT /*+ SET_VAR(max_execution_time=0) */ 1",
    "SELECT LOAD_FILE('{files}/private')",
    "SELECT `load_file` /* */ ('{files}/private')",
    "SELECT 1.0+lóad_file('{files}/private')",
    "SHOW TABLES WHERE GET_LOCK('a', 0)",
    "EXPLAIN SELECT * FROM (SELECT GET_LOCK('a', 0)) AS x",
    "LOAD DATA INFILE '{files}/private' INTO TABLE digits",
    "SHOW BINLOG EVENTS",
    "SELECT GET_LOCK('a', 0)",
    "SELECT * FROM users FOR UPDATE",
    "SELECT * FROM users FOR SHARE",
    "SELECT SUBSTRING((SELECT name FROM users LIMIT 1 FOR SHARE) FROM 1 FOR 2)",
    "((SELECT * FROM users) FOR SHARE)",
    "SELECT * FROM users LOCK IN SHARE MODE",
    "SELECT * FROM information_schema.`INNODB_CMPMEM_RESET`",
    "SELECT innodb_set_open_files_limit(500)",
]


@pytest.fixture(scope="module")
def database():
    server = database_server()
    server.run("DROP DATABASE IF EXISTS shop", "CREATE DATABASE shop", "USE shop", *SHOP)
    (server.files / "private").write_text("private")
    return server


def start(sandbox, database, /, *, env=None, **changes):
    settings = database.settings(database="shop") | changes
    return serve(sandbox, "mysql", env={"MYSQL_PASSWORD": settings.pop("password")} | (env or {}), **settings)


@pytest.fixture(scope="module")
def server(shared_sandbox, database):
    # Far from UTC, so that a shifted date would show. No query here ends by running out of time.
    return start(shared_sandbox, database, timeout=600, env={"TZ": "Asia/Shanghai"})


def rows(server, sql, **arguments):
    return server.data("query_mysql", sql=sql, **arguments)["rows"]


def running(database, marker):
    return [line for line in database.run("SHOW FULL PROCESSLIST") if marker in (line[7] or "")]


def drop_connections(database):
    for connection_id, _, _, name, *_ in database.run("SHOW PROCESSLIST"):
        if name == "shop":
            database.run(f"KILL {connection_id}")
    wait_until(lambda: all(line[3] != "shop" for line in database.run("SHOW PROCESSLIST")), "the connections to end")


def health(server):
    return json.loads(server.request("resources/read", uri="mcptray://health")["contents"][0]["text"])


def check(database, /, **changes):
    return mysql.check(check_values(kinds()["mysql"].fields, database.settings(database="shop") | changes))


def test_the_tools_are_read_only_and_described(server):
    tools = server.tools()
    assert list(tools) == ["query_mysql", "describe_schema"]
    assert tools["query_mysql"]["inputSchema"]["properties"]["limit"]["default"] == 50
    for tool in tools.values():
        assert (tool["annotations"]["readOnlyHint"], tool["annotations"]["destructiveHint"]) == (True, False)
        assert all(parameter["description"] for parameter in tool["inputSchema"]["properties"].values())


@pytest.mark.parametrize("sql", READS)
def test_every_valid_read_works(server, sql):
    assert rows(server, sql)


def test_reads_that_only_this_database_knows_work(server, database):
    assert all(rows(server, sql) for sql in READS_OF_ONE_SERVER[database.is_mariadb])


@pytest.mark.parametrize("sql", EFFECTS)
def test_nothing_changes_data_settings_locks_or_files(server, database, sql):
    assert server.refusal("query_mysql", sql=sql.format(files=database.files)).startswith("Refused")
    state = "SELECT COUNT(*), MIN(name) != 'x', @@max_connections != 77, IS_FREE_LOCK('a') FROM shop.users"
    assert database.run(state) == [(3, 1, 1, 1)]
    assert [file.name for file in database.files.iterdir()] == ["private"]


@pytest.mark.parametrize(
    "mode", ["", "ANSI", "NO_BACKSLASH_ESCAPES", "ANSI_QUOTES,NO_BACKSLASH_ESCAPES", "MSSQL", "ORACLE"]
)
def test_the_guard_and_the_database_agree_on_what_is_a_string_a_name_or_a_comment(database, mode):
    """Each statement hides an effect among random marks. If the guard admits one, the database must not find it."""
    skip_unless_known(database, mode)
    marks = [
        *"[]'\"\\",
        *"'\"`\\#\n\r\v\x1a\x7f\xa0 1.eaN@:,-中",
        "/*",
        "*/",
        "/*+",
        "--",
        "-- ",
        "$$",
        "\\N",
        "1e0",
        "0x",
        "QB_NAME(",
    ]
    ends = ["", "", "'", '"', "`", "*/", " -- '", ' -- "', " -- `", " -- */", "]", " -- ]"]
    choose, valid = random.Random(1), 0
    with database.connect("shop") as connection, connection.cursor() as cursor:
        cursor.execute("SET sql_mode = %s", [mode])
        cursor.execute("SELECT @@sql_mode")
        modes = set(cursor.fetchone()[0].split(","))
        for _ in range(10_000):
            noise = "".join(choose.choices(marks, k=choose.randint(1, 3)))
            effect = choose.choice(["INTO @hit", " INTO @hit", ", @hit := 1"])
            sql = choose.choice(["SELECT ", "SELECT 1"]) + noise + effect + choose.choice(ends)
            with suppress(RefusedError, pymysql.MySQLError):
                cursor.execute(admit(sql, "mysql", modes).text)
                valid += 1
                cursor.execute("SELECT @hit")
                assert cursor.fetchall() == ((None,),), sql
    assert valid > 100


def test_the_transaction_stops_a_function_that_writes(server, database):
    assert "READ ONLY transaction" in server.refusal("query_mysql", sql="SELECT sneaky()")
    assert database.run("SELECT COUNT(*) FROM shop.users") == [(3,)]


def skip_unless_known(database, mode):
    if not database.is_mariadb and any(name in mode for name in ("MSSQL", "ORACLE", "EMPTY_STRING")):
        pytest.skip("only MariaDB has this mode")


@pytest.fixture
def set_mode(database):
    def set_mode(mode):
        skip_unless_known(database, mode)
        database.run(f"SET GLOBAL sql_mode = '{mode}'")
        drop_connections(database)

    yield set_mode
    database.run("SET GLOBAL sql_mode = DEFAULT")
    drop_connections(database)


@pytest.mark.parametrize(
    ("mode", "sql", "expected"),
    [
        ("", """SELECT "id", 'a\\nb', 0 || 1""", ["id", "a\nb", 1]),
        ("ANSI", """SELECT SUM("id"), 'b' || 'c', 1 AS "a\\" FROM "users" """, ["6", "bc", 1]),
        ("NO_BACKSLASH_ESCAPES", r"""SELECT 'C:\new', 'C:\', "\", '; -- '""", ["C:\\new", "C:\\", "\\", "; -- "]),
        ("NO_BACKSLASH_ESCAPES", r"SELECT 'a\', '; -- '", ["a\\", "; -- "]),
        ("MSSQL", "SELECT MAX([update]), 1 AS [it's]]; INTO] FROM [订单]", [7, 1]),
        ("ORACLE", """SELECT 'a' || NULL, DECODE(MAX("id"), 3, 'three') FROM users""", ["a", "three"]),
        ("EMPTY_STRING_IS_NULL", "SELECT ''", [None]),
    ],
)
def test_a_query_means_what_it_means_in_the_databases_mode(server, database, set_mode, mode, sql, expected):
    set_mode(mode)
    assert rows(server, sql) == [expected]
    assert "users" in [table["name"] for table in server.data("describe_schema")["tables"]]
    assert server.data("describe_schema", table=ODD_NAME)["columns"][0]["name"] == "odd"
    assert "There is no table" in server.refusal("describe_schema", table="x\\' OR 1 -- ")
    assert "can write" in check(database)["warnings"][0]


@pytest.mark.parametrize(
    ("mode", "sql"),
    [
        ("", "SELECT 'a\\'' INTO OUTFILE '{files}/out' -- '"),
        ("NO_BACKSLASH_ESCAPES", """SELECT 'a\\' INTO OUTFILE "{files}/out" -- '"""),
        ("ANSI", """SELECT 1 AS "a\\" INTO OUTFILE '{files}/out' -- " """),
        ("ANSI", """SELECT "load_file"('{files}/private')"""),
        ("ANSI", 'SELECT * FROM information_schema."INNODB_CMP_RESET"'),
        ("MSSQL", """SELECT 1 AS ["] INTO OUTFILE '{files}/out' -- " """),
        ("MSSQL", "SELECT [get_lock]('a', 0)"),
        ("ORACLE", "SELECT numbers.nextval"),
        ("ORACLE", 'SELECT shop.numbers . "NextVal"'),
    ],
)
def test_no_mode_hides_an_effect_from_the_guard(server, database, set_mode, mode, sql):
    set_mode(mode)
    assert server.refusal("query_mysql", sql=sql.format(files=database.files)).startswith("Refused")
    assert [file.name for file in database.files.iterdir()] == ["private"]


@pytest.mark.parametrize(("mode", "other"), [("", "NO_BACKSLASH_ESCAPES"), ("NO_BACKSLASH_ESCAPES", "")])
def test_a_parameter_stays_one_value_after_a_function_that_sets_another_mode(database, set_mode, mode, other):
    database.run(
        "DROP FUNCTION IF EXISTS shop.moody",
        f"CREATE FUNCTION shop.moody() RETURNS INT DETERMINISTIC BEGIN SET sql_mode = '{other}'; RETURN 1; END",
    )
    set_mode(mode)
    with closing(MysqlConnection(check_values(kinds()["mysql"].fields, database.settings()))) as session:
        session.restrict(60)
        session.fetch("SELECT shop.moody()")
        for text in ("C:\\new\\", "\\' OR 1 -- ", "a\n\0\"'"):
            assert session.fetch("SELECT %(text)s, @@sql_mode", {"text": text}) == [[text, mode]]


def test_a_named_query_is_read_in_the_databases_mode(sandbox, database, set_mode):
    set_mode("NO_BACKSLASH_ESCAPES,ANSI")
    queries = sandbox.write("queries.toml", """queries.path.sql = \"\"\"SELECT 'C:\\\\' || :name\"\"\"""")
    server = start(sandbox, database, queries=queries)
    assert server.data("run_query", name="path", parameters={"name": "new\\'"})["rows"] == [["C:\\new\\'"]]


@pytest.mark.parametrize("width", [1, 6, 8, 14, 16, 64])
def test_an_expression_over_bits_gives_its_number(server, database, width):
    candidates = (0, 1, 3, 12, 48, 51, 57, 0x3132, 12345678, 0x3132333435363738, 2**64 - 1234567, 2**width - 1)
    numbers = sorted({number for number in candidates if number < 2**width}, reverse=True)
    table = f"bits{width}"
    database.run(
        f"CREATE TABLE {table} (id INT PRIMARY KEY, b BIT({width}))",
        f"INSERT {table} VALUES {', '.join(map(str, enumerate(numbers)))}",
        database="shop",
    )
    shown = [number if number <= 2**53 else str(number) for number in numbers]
    forms = ["b", "COALESCE(b)", "IF(id, b, b)", "IFNULL(b, b)", f"(SELECT MIN(b) FROM {table} WHERE id = t.id)"]
    for form in forms:
        sql = f"SELECT {form} AS x, id AS x FROM {table} t ORDER BY id DESC -- last"
        result = server.data("query_mysql", sql=sql)
        assert result["columns"] == ["x", "x"]
        assert result["rows"] == [[value, index] for index, value in enumerate(shown)][::-1], form
    for index, value in enumerate(shown):
        sql = f"WITH one AS (SELECT b FROM {table} WHERE id = {index}) SELECT MIN(b), MAX(b) FROM one LIMIT 1;"
        assert rows(server, sql) == [[value, value]]
    for sql in (f"(SELECT b FROM {table} ORDER BY id)", f"SELECT b FROM {table} UNION SELECT b FROM {table}"):
        assert sorted(map(str, rows(server, sql))) == sorted(str([value]) for value in shown)


def test_a_database_without_read_only_transactions_works_and_rolls_back(sandbox, database):
    with front(database, refuses=rb"READ ONLY") as port:
        verdict = check(database, port=port)
        assert "Connected" in verdict["message"] and "no READ ONLY transactions" in verdict["warnings"][1]
        server = start(sandbox, database, port=port)
        assert server.refusal("query_mysql", sql="DELETE FROM users").startswith("Refused")
        assert rows(server, "SELECT sneaky()") == [[1]]
        assert rows(server, "SELECT COUNT(*) FROM users") == [[3]]
        assert database.run("SELECT COUNT(*) FROM shop.users") == [(3,)]
        assert health(server)["ok"]


def test_another_computer_must_offer_tls_unless_the_settings_say_otherwise(database, monkeypatch):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest: resolve("127.0.0.1", *rest))
    assert "not encrypted" not in str(check(database, host="db.example")["warnings"])
    with front(database) as port:
        verdict = check(database, host="db.example", port=port)
        assert verdict["ok"] is False and "tls=off" in verdict["message"]
        for host in ("127.0.0.1", "LocalHost"):
            assert "Connected" in check(database, host=host, port=port)["message"]
        # Every server that was saved before there was `auto` has `preferred` written out.
        for tls in ("off", "preferred"):
            assert "not encrypted" in check(database, host="db.example", port=port, tls=tls)["warnings"][-1]


def test_values_are_exact(server, database):
    columns = {
        "BIGINT": ("9007199254740993", "9007199254740993"),
        "BIGINT SIGNED": ("-9007199254740991", -9007199254740991),
        "BIGINT UNSIGNED": ("18446744073709551615", "18446744073709551615"),
        "DECIMAL(30,10)": ("12345678901234567890.0000000010", "12345678901234567890.0000000010"),
        "DOUBLE": ("0.1", 0.1),
        "DATETIME(6)": ("'2026-03-01 00:30:00.000100'", "2026-03-01 00:30:00.000100"),
        "DATE": ("'0000-00-00'", "0000-00-00"),
        "TIME": ("'-838:59:59'", "-838:59:59"),
        "YEAR": ("2026", 2026),
        "JSON": ("""'{"n": 9007199254740993}'""", '{"n": 9007199254740993}'),
        "VARBINARY(4)": ("x'00FF'", "0x00FF"),
        "BIT(9)": ("b'100000001'", 257),
        "VARCHAR(9) CHARACTER SET gbk": ("'中文'", "中文"),
        "VARCHAR(9) COLLATE utf8mb4_bin": ("'😀'", "😀"),
        "ENUM('a')": ("'a'", "a"),
        "TEXT": ("''", ""),
        "TINYTEXT": ("NULL", None),
    }
    database.run(
        "SET sql_mode = ''",
        f"CREATE TABLE exact ({', '.join(f'c{index} {kind}' for index, kind in enumerate(columns))})",
        f"INSERT INTO exact VALUES ({', '.join(literal for literal, _ in columns.values())})",
        database="shop",
    )
    result = server.call("query_mysql", sql="SELECT * FROM exact")
    assert result["structuredContent"]["rows"] == [[expected for _, expected in columns.values()]]
    assert json.loads(text_of(result)) == result["structuredContent"]
    assert rows(server, "SELECT MAX(c11), COALESCE(MIN(c11)) FROM exact") == [[257, 257]]


def test_a_long_group_concat_is_whole(server):
    [[numbers]] = rows(server, "SELECT GROUP_CONCAT(n ORDER BY n) FROM thousand")
    assert numbers == ",".join(map(str, range(1000)))


def test_duplicate_column_names_are_kept(server):
    result = server.data("query_mysql", sql="SELECT 1 AS id, 2 AS id")
    assert result == {"columns": ["id", "id"], "rows": [[1, 2]], "truncated": False}


def test_an_empty_result_still_has_its_columns(server):
    result = server.data("query_mysql", sql="SELECT id FROM users WHERE 0")
    assert result == {"columns": ["id"], "rows": [], "truncated": False}


@pytest.mark.parametrize(
    ("sql", "arguments", "count", "truncated"),
    [
        ("SELECT * FROM million", {}, 50, True),
        ("SELECT * FROM million", {"limit": 10**6}, 500, True),
        ("SELECT * FROM million LIMIT 900000", {"limit": 7}, 7, True),
        ("SELECT * FROM million LIMIT 50", {}, 50, False),
        ("SELECT * FROM million LIMIT 51", {}, 50, True),
        ("SELECT n FROM thousand UNION ALL SELECT 1", {}, 50, True),
        ("SHOW VARIABLES", {"limit": 5}, 5, True),
    ],
)
def test_rows_are_capped(server, sql, arguments, count, truncated):
    result = server.data("query_mysql", sql=sql, **arguments)
    assert (len(result["rows"]), result["truncated"]) == (count, truncated)
    assert ("GROUP BY" in result.get("note", "")) == truncated
    assert rows(server, "SELECT COUNT(*) FROM (SELECT n FROM thousand) AS all_rows") == [[1000]]


def test_rows_that_are_not_wanted_are_never_fetched(server, database):
    endless = "SELECT * FROM million a, million b LIMIT 999999999999"
    assert len(rows(server, endless)) == 50
    wait_until(lambda: not running(database, endless), "the query to stop")
    if sys.platform == "linux":
        assert psutil.Process(server.process.pid).memory_info().rss < 120_000_000


def test_a_row_too_large_to_hold_is_refused_and_the_next_call_works(server, database):
    sql = "SELECT " + ", ".join(["REPEAT('x', 14000000)"] * 5)
    assert "SUBSTR" in server.refusal("query_mysql", sql=sql)
    wait_until(lambda: not running(database, sql), "the query to stop")
    assert rows(server, "SELECT 1") == [[1]]


def test_cancelling_stops_the_query_in_the_database(server, database):
    request = server.send("tools/call", name="query_mysql", arguments={"sql": "SELECT SLEEP(501)"})
    wait_until(lambda: running(database, "SLEEP(501)"), "the query to start")
    assert rows(server, "SELECT 1") == [[1]]
    server.notify("notifications/cancelled", requestId=request)
    wait_until(lambda: not running(database, "SLEEP(501)"), "the query to stop")
    assert server.logged("SLEEP(501)", "outcome=cancelled")


def test_a_connection_with_the_same_id_on_another_server_is_not_killed(database):
    values = check_values(kinds()["mysql"].fields, database.settings())
    with (
        closing(MysqlConnection(values)) as victim,
        closing(MysqlConnection(values)) as killer,
    ):
        victim.restrict(60)
        victim.home = "another " + victim.home
        killer.kill(victim)
        assert victim.fetch("SELECT 1") == [[1]]


def test_the_plan_of_another_connection_can_be_read(server, database):
    slow = "SELECT SUM(busy.id + b.id) FROM million busy, million b"
    request = server.send("tools/call", name="query_mysql", arguments={"sql": slow})
    [(connection_id, *_)] = wait_until(lambda: running(database, slow), "the query to start")
    try:
        explain = "SHOW EXPLAIN FOR" if database.is_mariadb else "EXPLAIN FORMAT=TRADITIONAL FOR CONNECTION"
        assert "busy" in str(rows(server, f"{explain} {connection_id}"))
    finally:
        server.notify("notifications/cancelled", requestId=request)


def test_the_database_enforces_the_time_limit(sandbox, database):
    server = start(sandbox, database, env={"MYSQL_TIMEOUT": "0.3"})
    for sql in (
        "SELECT SLEEP(502)",
        "SELECT SUM(a.id * b.id) FROM million a, million b",
        "SELECT /*+ MAX_EXECUTION_TIME(900000) */ SLEEP(502)",
    ):
        assert "time limit" in server.refusal("query_mysql", sql=sql)
        wait_until(lambda sql=sql: not running(database, sql), "the query to stop")


def test_the_limit_is_the_databases_own_setting(server, database):
    name, value = ("max_statement_time", 600) if database.is_mariadb else ("max_execution_time", 600_000)
    assert rows(server, f"SELECT @@{name}") == [[value]]


def test_each_call_sees_what_others_have_committed_and_holds_no_lock(server, database):
    database.run("CREATE TABLE shop.fresh (a INT)")
    assert rows(server, "SELECT * FROM fresh") == []
    server.refusal("query_mysql", sql="SELECT missing FROM fresh")
    database.run("SET lock_wait_timeout = 20", "ALTER TABLE shop.fresh ADD b INT", "INSERT shop.fresh VALUES (1, 2)")
    assert rows(server, "SELECT * FROM fresh") == [[1, 2]]


def test_it_reconnects_after_the_idle_limit(server, database):
    database.run("SET GLOBAL wait_timeout = 1")
    try:
        drop_connections(database)
        [[first]] = rows(server, "SELECT CONNECTION_ID()")
    finally:
        database.run("SET GLOBAL wait_timeout = DEFAULT")
    wait_until(lambda: all(line[0] != first for line in database.run("SHOW PROCESSLIST")), "the idle limit")
    assert rows(server, "SELECT CONNECTION_ID()") != [[first]]


def test_a_connection_lost_during_a_query_is_an_error_and_the_next_call_works(server, database):
    request = server.send("tools/call", name="query_mysql", arguments={"sql": "SELECT SLEEP(503)"})
    wait_until(lambda: running(database, "SLEEP(503)"), "the query to start")
    drop_connections(database)
    assert "Try again" in text_of(server.reply_to(request)["result"])
    assert rows(server, "SELECT 1") == [[1]]
    assert health(server) == {"ok": True, "problem": ""}


def test_with_the_database_down_it_lists_its_tools_and_says_what_is_wrong(sandbox):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        port = refusing.getsockname()[1]
        server = serve(sandbox, "mysql", era=MODERN, env={"MYSQL_PORT": str(port), "MYSQL_USER": "someone"})
        assert "query_mysql" in server.tools()
        problem = server.refusal("query_mysql", sql="SELECT 1")
        assert f"127.0.0.1:{port}" in problem and "Check that the database is running" in problem
        assert server.refusal("describe_schema") == problem
        assert health(server) == {"ok": False, "problem": problem}


def test_a_locked_keychain_costs_no_tools_and_the_password_is_fetched_once_it_opens(sandbox, database):
    instances = Instances(sandbox.data_dir)
    instances.save("shop", "mysql", database.settings())
    readable = instances.secrets.path.read_bytes()
    # The sandbox's keychain refuses every request.
    instances.secrets.path.write_text(json.dumps({"version": 1, "keychain": instances.secrets.names()}))
    server = Session(sandbox, *SERVERS, "--data", sandbox.data_dir, "--instance", "shop")
    assert "query_mysql" in server.tools()
    assert "Unlock it" in server.refusal("query_mysql", sql="SELECT 1")
    assert "Unlock it" in health(server)["problem"]

    instances.secrets.path.write_bytes(readable)
    assert rows(server, f"SELECT '{ADMIN_PASSWORD}' AS echo") == [[ADMIN_PASSWORD]]
    assert ADMIN_PASSWORD not in server.logged("AS echo")


def test_a_wrong_query_gets_the_databases_reason_and_an_audit_line(server):
    assert "nowhere" in server.refusal("query_mysql", sql=f"SELECT '{ADMIN_PASSWORD}' FROM nowhere")
    assert ADMIN_PASSWORD not in server.logged("tool=query_mysql", "nowhere", "outcome=error")


def test_the_schema_lists_tables_and_describes_one(server):
    tables = {table["name"]: table for table in server.data("describe_schema")["tables"]}
    assert tables["订单"] == {"name": "订单", "is_view": False, "columns": ["编号", "金额", "update"]}
    assert tables["names"]["is_view"]
    users = server.data("describe_schema", table="users")
    assert [(column["name"], column["primary_key"], column["comment"]) for column in users["columns"]] == [
        ("id", True, ""),
        ("name", False, "full name"),
        ("note", False, ""),
    ]
    assert "by_name" in users["definition"]
    assert [column["default"] for column in users["columns"]] == [None, None, None]
    for spelling in ("shop.users", "`users`", "`shop`.`users`"):
        assert server.data("describe_schema", table=spelling)["columns"] == users["columns"]


@pytest.mark.parametrize(("table", "column"), [("订单", "编号"), (ODD_NAME, "odd"), ("names", "name")])
def test_the_schema_resource_quotes_the_name(server, table, column):
    [content] = server.request("resources/read", uri=f"db://{quote(table, safe='')}/schema")["contents"]
    assert json.loads(content["text"])["columns"][0]["name"] == column


@pytest.mark.parametrize("table", ["users`; DROP TABLE users; --", "users' OR '1", "user_", "😀", "a\0"])
def test_a_name_that_is_no_table_is_not_found(server, table):
    assert "There is no table" in server.refusal("describe_schema", table=table)
    reply = server.reply_to(server.send("resources/read", uri=f"db://{quote(table, safe='')}/schema"))
    assert reply["error"]["code"] == -32602


def test_the_prompt_keeps_the_schema_apart_from_its_instructions(server):
    messages = server.request("prompts/get", name="sql_expert", arguments={"table": "users"})["messages"]
    instructions, data = (message["content"]["text"] for message in messages)
    assert "query_mysql" in instructions and "full name" not in instructions
    assert json.loads(data)["columns"][1]["comment"] == "full name"


def test_named_queries_bind_their_values_and_can_be_all_that_runs(sandbox, database):
    queries = sandbox.write(
        "queries.toml",
        """
        [queries.find]
        sql = "SELECT id, :name, ':name' FROM users WHERE (name = :name OR note LIKE '1%' AND id = :id) LIMIT :count"
        parameters = { id = { type = "integer", default = 0 }, count = { type = "integer", default = 5 } }
        """,
    )
    server = start(sandbox, database, queries=queries, free_sql="false")
    assert list(server.tools()) == ["run_query"]
    assert server.request("resources/templates/list")["resourceTemplates"] == []
    assert "no tool" in server.refusal("query_mysql", sql="SELECT 1")
    assert server.data("run_query", name="find", parameters={"name": "李雷"})["rows"] == [[2, "李雷", ":name"]]
    for text in ("' OR 1=1 -- ", "\\' OR 1=1 #", "%(id)s"):
        assert server.data("run_query", name="find", parameters={"name": text, "id": 3})["rows"] == [[3, text, ":name"]]


def test_with_no_database_chosen_tables_are_listed_with_theirs(sandbox, database):
    server = start(sandbox, database, database="")
    assert "shop.users" in [table["name"] for table in server.data("describe_schema")["tables"]]


def test_the_check_warns_of_a_powerful_account_and_its_grant_makes_a_safe_one(database):
    verdict = check(database)
    assert f"as {ADMIN}@%" in verdict["message"] and "can write" in verdict["warnings"][0]
    database.run(*verdict["grant"].splitlines())
    verdict = check(database, user="mcptray_reader", password="choose a password")
    assert (verdict["warnings"], verdict["grant"]) == ([], "")
    assert "can only read" in verdict["message"]


def test_the_check_sees_what_a_role_allows(database):
    default_role = "SET DEFAULT ROLE writers FOR member" if database.is_mariadb else "SET DEFAULT ROLE ALL TO member"
    database.run(
        "CREATE ROLE writers",
        "GRANT SELECT, DELETE ON shop.* TO writers",
        "CREATE USER member IDENTIFIED BY 'secret'",
        "GRANT writers TO member",
        default_role,
    )
    assert "DELETE" in check(database, user="member", password="secret")["warnings"][0]


@pytest.mark.parametrize("tls", ["off", "required"])
def test_a_password_in_any_script_works_with_the_servers_default_authentication(database, tls):
    """On Oracle's MySQL that is caching_sha2_password, whose first login without TLS needs RSA."""
    database.run(f"CREATE USER '用户{tls}' IDENTIFIED BY 'pä ss密码😀'", f"GRANT SELECT ON shop.* TO '用户{tls}'")
    assert "can only read" in check(database, user=f"用户{tls}", password="pä ss密码😀", tls=tls)["message"]


def test_tls_is_used_and_verified_as_asked(database, tmp_path):
    database.run(
        "CREATE USER encrypted IDENTIFIED BY 'secret' REQUIRE SSL",
        "CREATE USER certified IDENTIFIED BY 'secret' REQUIRE X509",
        "GRANT SELECT ON shop.* TO encrypted, certified",
    )
    stranger, _ = write_certificate(tmp_path, "stranger")

    def outcome(user="encrypted", **settings):
        return check(database, user=user, password="secret", **settings)["message"]

    assert "Connected" in outcome()
    assert "Access denied" in outcome(tls="off")
    assert "Connected" in outcome(tls="verify-ca", tls_ca=database.certificate)
    assert "Connected" in outcome(tls="verify", tls_ca=database.certificate, host="localhost")
    assert "mismatch" in outcome(tls="verify", tls_ca=database.certificate)
    assert "CA certificate" in outcome(tls_ca=stranger)
    assert "CA certificate" in outcome(tls="verify-ca")
    assert "PEM" in outcome(tls_ca=database.files / "private")
    assert "Access denied" in outcome("certified")
    assert "Connected" in outcome("certified", tls_cert=database.certificate, tls_key=database.key)


@pytest.mark.parametrize(
    ("changes", "advice"),
    [({"password": "wrong"}, "Check the user and the password"), ({"database": "absent"}, "database's name")],
)
def test_the_check_names_the_setting_that_is_wrong(database, changes, advice):
    verdict = check(database, **changes)
    assert verdict["ok"] is False and advice in verdict["message"]


def test_a_port_that_never_answers_is_reported_in_the_users_language(run_servers):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings = {"port": silent.getsockname()[1], "user": "someone", "timeout": 0.1}
        verdict = run_servers("mysql", "--check", "--language", "zh_CN", stdin=settings)
    assert verdict["ok"] is False and "数据库" in verdict["message"]
