"""The `mysql` server, for MySQL and MariaDB."""

import functools
import re
from collections.abc import Iterable, Mapping, Set
from typing import TYPE_CHECKING, Any

from mcp.server.mcpserver.exceptions import ToolError

from mcptray.common.i18n import tr
from mcptray.common.network import is_this_computer
from mcptray.common.stored import StoredFileError
from mcptray_servers.server import ToolServer
from mcptray_servers.sql.database import Column, QueryResult, Table, TableSummary, UnavailableError, collect
from mcptray_servers.sql.guard import Statement, admit, admit_in_some_mode
from mcptray_servers.sql.tokens import Dialect, quote_name, tokenize
from mcptray_servers.sql.tools import build_server, try_settings

if TYPE_CHECKING:
    from mcptray_servers.sql.mysql_connection import MysqlConnection
    from mcptray_servers.sql.mysql_pool import Pool

_IN_OWN_DATABASE = "table_schema = DATABASE()"
_IN_ANY_DATABASE = "table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')"
_HARMLESS = ("SELECT", "SHOW VIEW", "SHOW DATABASES", "SHOW CREATE ROUTINE", "SHOW_ROUTINE", "USAGE")
_MOST_SHOWN = 8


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
            with self.pool.transaction(row_limit) as connection:
                statement = admit(text, "mysql", connection.modes)
                with connection.stream(_for_the_driver(statement, parameters), parameters) as rows:
                    return collect(rows, limit)

        try:
            return run(sql)
        except UnclearBitsError as unclear:
            result = run(_with_bits_as_numbers(admit(sql, "mysql", unclear.modes), unclear.is_bits, limit + 1))
            result["columns"] = unclear.columns
            return result

    def tables(self, offset: int, count: int) -> list[TableSummary]:
        with self.pool.transaction() as connection:
            found = connection.fetch(
                "SELECT table_schema, table_name, table_type FROM information_schema.tables "
                f"WHERE {_IN_OWN_DATABASE if self._name else _IN_ANY_DATABASE} "
                "ORDER BY 1, 2 LIMIT %(count)s OFFSET %(offset)s",
                {"count": count, "offset": offset},
            )
            columns: dict[tuple[str, str], list[str]] = {(schema, name): [] for schema, name, _ in found}
            if found:
                for schema, name, column in connection.fetch(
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
        with self.pool.transaction() as connection:
            for schema, table in ((self._name, name), (other_schema, other_name)):
                if schema and table and (columns := _columns(connection, schema, table)):
                    return Table(name, columns, connection.definition(f"{quote_name(schema)}.{quote_name(table)}"))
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


def _columns(connection: "MysqlConnection", schema: str, table: str) -> list[Column]:
    # The catalog cannot hold characters past U+FFFF, and comparing with one is an error.
    if max(schema + table) > "\uffff":
        return []
    found = connection.fetch(
        "SELECT column_name, column_type, is_nullable, column_key, column_default, column_comment "
        "FROM information_schema.columns WHERE table_schema = %(schema)s AND table_name = %(table)s "
        "ORDER BY ordinal_position",
        {"schema": schema, "table": table},
    )
    # MariaDB's catalog gives a default as SQL, so this is no default, and the text NULL would be in quotes.
    absent = "NULL" if connection.is_mariadb else None
    return [
        Column(name, kind, nullable == "YES", key == "PRI", None if default == absent else default, comment)
        for name, kind, nullable, key, default, comment in found
    ]


def build(values: Mapping[str, Any]) -> ToolServer:
    database = MysqlDatabase(values)
    return build_server(database, values, database.secrets)


def check(values: Mapping[str, Any]) -> dict[str, Any]:
    """The third read-only layer: says whether the account itself could do more than read."""
    database = MysqlDatabase(values)
    return try_settings(database, values, lambda: _examine(database.pool, values))


def _examine(pool: "Pool", values: Mapping[str, Any]) -> dict[str, Any]:
    with pool.transaction() as connection:
        [[account]] = connection.fetch("SELECT CURRENT_USER()")
        # On both servers this includes what the active roles give.
        powers = powers_beyond_reading((line for [line] in connection.fetch("SHOW GRANTS")), connection.modes)
        is_encrypted = connection.is_encrypted
    message = tr("Connected to {server} as {account}.", server=connection.product, account=account)
    warnings = []
    if powers:
        shown = ", ".join(powers[:_MOST_SHOWN]) + ("…" if len(powers) > _MOST_SHOWN else "")
        warnings.append(
            tr(
                "This account can write, or do more than read: {privileges}. mcptray refuses statements that write, "
                "but cannot see what a view or a stored function does inside. Use an account that can only read.",
                privileges=shown,
            )
        )
    else:
        message += " " + tr("The account can only read.")
    if not connection.is_read_only:
        warnings.append(
            tr(
                "This database has no READ ONLY transactions. mcptray refuses statements that write, "
                "and runs each query in a transaction that it rolls back."
            )
        )
    if not is_encrypted and not is_this_computer(values["host"]):
        warnings.append(tr("The connection is not encrypted, so others on the network can read the queries and rows."))
    grant = _reader_account(values.get("database") or "your_database", account.rpartition("@")[2]) if powers else ""
    return {"message": message, "warnings": warnings, "grant": grant}


def powers_beyond_reading(grants: Iterable[str], modes: Set[str] = frozenset()) -> list[str]:
    """The privileges in lines of SHOW GRANTS that allow anything but reading."""
    found: list[str] = []
    for line in grants:
        # Without names and strings, which could hold any of the words that we look for.
        code = "".join(token.text for token in tokenize(line, "mysql", modes) if token.kind not in ("name", "string"))
        if match := re.match(r"GRANT (.+?) ON ", re.sub(r" ?\([^)]*\)", "", code)):
            found += [privilege.strip() for privilege in match[1].split(",")]
            found += ["GRANT OPTION"] if "WITH GRANT OPTION" in code else []
    return [privilege for privilege in dict.fromkeys(found) if privilege not in _HARMLESS]


def _reader_account(database: str, host: str) -> str:
    account = "'mcptray_reader'@'" + host.replace("'", "''") + "'"
    # In a GRANT, an unescaped _ or % in a database's name matches other databases too.
    exact_name = quote_name(re.sub(r"([_%\\])", r"\\\1", database))
    return (
        f"CREATE USER {account} IDENTIFIED BY 'choose a password';\n"
        f"GRANT SELECT, SHOW VIEW ON {exact_name}.* TO {account};"
    )
