"""The `mysql` server, for MySQL and MariaDB."""

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mcp.server.mcpserver.exceptions import ToolError

from mcptray.common.stored import StoredFileError
from mcptray_servers.server import BundledServer
from mcptray_servers.sql.database import Column, Table, TableSummary, UnavailableError
from mcptray_servers.sql.guard import Statement, admit, admit_in_some_mode
from mcptray_servers.sql.rows import QueryResult, collect
from mcptray_servers.sql.tokens import Dialect, quote_name
from mcptray_servers.sql.tools import build_server, try_settings

if TYPE_CHECKING:
    from mcptray_servers.sql.mysql_connection import Session
    from mcptray_servers.sql.mysql_pool import Pool

_IN_OWN_DATABASE = "table_schema = DATABASE()"
_IN_ANY_DATABASE = "table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')"


class MysqlDatabase:
    dialect: Dialect = "mysql"
    title = "MySQL or MariaDB"

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values
        self._name: str = values.get("database", "")
        self.timeout: float = values["timeout"]
        password = values.get("password")
        self.secrets = [password] if password and isinstance(password, str) else []

    @functools.cached_property
    def pool(self) -> "Pool":
        # Neither the driver nor the keychain is needed to list the tools, which is what a client waits for.
        from mcptray_servers.sql.mysql_pool import Pool

        if callable(password := self._values.get("password", "")):
            try:
                password = password() or ""
            except StoredFileError as error:
                raise UnavailableError(str(error)) from None
            self.secrets += [password] if password else []
        return Pool({**self._values, "password": password})

    def read(self, sql: str, parameters: Mapping[str, Any], limit: int) -> QueryResult:
        from mcptray_servers.sql.mysql_connection import UnclearBitsError

        # A row limit would change the plan that EXPLAIN shows.
        row_limit = limit + 1 if admit_in_some_mode(sql, "mysql").is_query else None

        def run(text: str) -> QueryResult:
            with self.pool.transaction(row_limit) as session:
                statement = admit(text, "mysql", session.modes)
                with session.stream(_for_the_driver(statement, parameters), parameters) as rows:
                    return collect(rows, limit)

        try:
            return run(sql)
        except UnclearBitsError as unclear:
            result = run(_with_bits_as_numbers(admit(sql, "mysql", unclear.modes), unclear.is_bits, limit + 1))
            result["columns"] = unclear.columns
            return result

    def tables(self, offset: int, count: int) -> list[TableSummary]:
        with self.pool.transaction() as session:
            found = session.fetch(
                "SELECT table_schema, table_name, table_type FROM information_schema.tables "
                f"WHERE {_IN_OWN_DATABASE if self._name else _IN_ANY_DATABASE} "
                "ORDER BY 1, 2 LIMIT %(count)s OFFSET %(offset)s",
                {"count": count, "offset": offset},
            )
            columns: dict[tuple[str, str], list[str]] = {(schema, name): [] for schema, name, _ in found}
            if found:
                for schema, name, column in session.fetch(
                    "SELECT table_schema, table_name, column_name FROM information_schema.columns "
                    "WHERE table_schema IN %(schemas)s AND table_name IN %(names)s ORDER BY ordinal_position",
                    {"schemas": sorted({row[0] for row in found}), "names": [row[1] for row in found]},
                ):
                    columns.get((schema, name), []).append(column)
        return [
            TableSummary(name if self._name else f"{schema}.{name}", "VIEW" in kind, columns[schema, name])
            for schema, name, kind in found
        ]

    def table(self, name: str) -> Table | None:
        """`name` is a table of the database in the settings or, failing that, `database.table`."""
        other_schema, _, other_name = name.partition(".")
        with self.pool.transaction() as session:
            for schema, table in ((self._name, name), (other_schema, other_name)):
                if schema and table and (columns := _columns(session, schema, table)):
                    return Table(name, columns, session.definition(f"{quote_name(schema)}.{quote_name(table)}"))
        return None

    def ping(self) -> None:
        with self.pool.transaction():
            pass


def _with_bits_as_numbers(statement: Statement, is_bits: list[bool], most_rows: int) -> str:
    names = [f"c{index}" for index in range(len(is_bits))]
    values = [f"CAST({name} AS UNSIGNED)" if cast else name for name, cast in zip(names, is_bits, strict=True)]
    # Without a LIMIT, the database may ignore a subquery's ORDER BY.
    limit = "" if statement.has_own_limit else f"LIMIT {most_rows}"
    return (
        f"WITH mcptray_rows ({', '.join(names)}) AS ({statement.text}\n{limit}) "
        f"SELECT {', '.join(values)} FROM mcptray_rows"
    )


def _for_the_driver(statement: Statement, parameters: Mapping[str, Any]) -> str:
    """`:name` as PyMySQL's placeholder. The driver binds each value as one literal."""
    if not parameters:
        return statement.text
    if statement.parameters != parameters.keys():
        raise ToolError(
            "In this database's sql_mode the query has other parameters. Tell the user to check its quotes."
        )
    return "".join(
        f" %({token.text[1:]})s " if token.kind == "parameter" else token.text.replace("%", "%%")
        for token in statement.tokens
    )


def _columns(session: "Session", schema: str, table: str) -> list[Column]:
    # The catalog cannot hold characters past U+FFFF, and comparing with one is an error.
    if max(schema + table) > "\uffff":
        return []
    found = session.fetch(
        "SELECT column_name, column_type, is_nullable, column_key, column_default, column_comment "
        "FROM information_schema.columns WHERE table_schema = %(schema)s AND table_name = %(table)s "
        "ORDER BY ordinal_position",
        {"schema": schema, "table": table},
    )
    # MariaDB's catalog gives a default as SQL, so this is no default, and the text NULL would be in quotes.
    absent = "NULL" if session.is_mariadb else None
    return [
        Column(name, kind, nullable == "YES", key == "PRI", None if default == absent else default, comment)
        for name, kind, nullable, key, default, comment in found
    ]


def build(values: Mapping[str, Any]) -> BundledServer:
    database = MysqlDatabase(values)
    return build_server(database, values, database.secrets)


def check(values: Mapping[str, Any]) -> dict[str, Any]:
    """The third read-only layer: says whether the account itself could do more than read."""
    from mcptray_servers.sql.mysql_account import examine

    database = MysqlDatabase(values)
    return try_settings(database, values, lambda: examine(database.pool, values))
