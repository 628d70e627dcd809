"""One connection to MySQL or MariaDB. All that reaches into PyMySQL's private parts is in this file."""

import contextlib
import re
import ssl
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pymysql
from mcp.server.mcpserver.exceptions import ToolError
from pymysql.constants import ER, FIELD_TYPE, SERVER_STATUS
from pymysql.converters import encoders
from pymysql.cursors import SSCursor

from mcptray.common.i18n import tr
from mcptray.common.network import is_this_computer
from mcptray_servers.sql.database import EXTRA_SECONDS, Rows, UnavailableError

LARGEST_ROW = 64_000_000
_NO_ROW_LIMIT = 2**64 - 1
_CONNECT_SECONDS = 5
# MariaDB's default. At MySQL's, 1,024, GROUP_CONCAT would be cut with no sign of it in the result.
_LONGEST_CONCATENATION = 1024 * 1024
_BINARY_CHARSET = 63
_HOME = "CONCAT_WS(':', @@hostname, @@port, @@server_id)"
# PyMySQL's decoders round, shift and invent values. `_decoder` works from the server's own text.
_ONLY_ENCODERS: dict[Any, Any] = encoders
_INTEGERS = (FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG, FIELD_TYPE.LONGLONG, FIELD_TYPE.YEAR)
# The server marks these as binary, but sends their text.
_SENT_AS_TEXT = (
    *(FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL, FIELD_TYPE.JSON),
    *(FIELD_TYPE.DATE, FIELD_TYPE.NEWDATE, FIELD_TYPE.TIME, FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP),
)
# How TiDB, Vitess, Doris and old versions of MySQL say that they lack a statement or a variable.
_UNSUPPORTED = (ER.NOT_SUPPORTED_YET, ER.PARSE_ERROR, ER.UNKNOWN_ERROR, ER.UNKNOWN_SYSTEM_VARIABLE)


class UnclearBitsError(ToolError):
    """A BIT value that reads both as digits and as raw bytes, such as "3", which is also 51."""

    def __init__(self, fields: list[Any], modes: frozenset[str]) -> None:
        super().__init__("The database sent a BIT value that has two readings. Add + 0 to that expression.")
        self.columns: list[str] = [field.name for field in fields]
        self.is_bits: list[bool] = [field.type_code == FIELD_TYPE.BIT for field in fields]
        self.modes = modes


class _Driver(pymysql.Connection):
    # A row is read whole before its values can be cut, and it may be gigabytes long.
    _packet_size = 0

    def _create_ssl_ctx(self, given: Any) -> Any:
        """With TLS only preferred, PyMySQL would load the system's authorities for each connection, and use none."""
        return given or _unverified_context()

    def _read_packet(self, *packet_type: Any) -> Any:
        self._packet_size = 0
        return super()._read_packet(*packet_type)  # type: ignore[no-untyped-call]

    def _read_bytes(self, count: int) -> Any:
        self._packet_size += count
        if self._packet_size > LARGEST_ROW:
            raise ToolError(
                f"A row is larger than {LARGEST_ROW:,} bytes. Select fewer columns, or SUBSTR of long ones."
            )
        return super()._read_bytes(count)  # type: ignore[misc]


class MysqlConnection:
    def __init__(self, values: Mapping[str, Any]) -> None:
        """Raises PyMySQL's errors."""
        seconds = min(_CONNECT_SECONDS, values["timeout"] + EXTRA_SECONDS / 2)
        driver: Any = _Driver(
            host=values["host"].strip().strip("[]"),
            port=values["port"],
            user=values["user"],
            # PyMySQL would encode text as Latin-1.
            password=values.get("password", "").encode(errors="surrogateescape"),
            database=values.get("database"),
            # With no collation named, each server uses its own default, so none is unknown to it.
            charset="utf8mb4",
            conv=_ONLY_ENCODERS,
            use_unicode=False,
            autocommit=True,
            connect_timeout=seconds,
            read_timeout=seconds,
            write_timeout=seconds,
            program_name="mcptray",
            **_tls_options(values),
        )
        self._driver = driver
        self.id: int = driver.thread_id()
        self.version: str = driver.get_server_info().removeprefix("5.5.5-")
        # Which server this is, among those that one address may lead to. Known once the connection is restricted.
        self.home = ""
        # Its sql_mode, likewise.
        self.modes: frozenset[str] = frozenset()
        self.is_read_only = True
        self._row_limit: int | None = 0

    @property
    def is_mariadb(self) -> bool:
        return "mariadb" in self.version.lower()

    @property
    def product(self) -> str:
        # 8.0.11-TiDB-v7.5.0
        if tidb := re.search(r"TiDB-v([\d.]+)", self.version):
            return f"TiDB {tidb[1]}"
        return f"{'MariaDB' if self.is_mariadb else 'MySQL'} {self.version.partition('-')[0]}"

    @property
    def is_encrypted(self) -> bool:
        return isinstance(self._driver._sock, ssl.SSLSocket)

    @property
    def is_open(self) -> bool:
        return bool(self._driver.open)

    @property
    def is_idle(self) -> bool:
        """Open, and not in the middle of a result."""
        result = self._driver._result
        return self.is_open and not (result and result.unbuffered_active)

    def restrict(self, timeout: float) -> None:
        [[modes, longest, self.home]] = self.fetch(f"SELECT @@sql_mode, @@group_concat_max_len, {_HOME} LIMIT 1")
        self.modes = frozenset(modes.split(","))
        # The mode is set to what it is, so that it stays what the guard reads by if a proxy changes the connection.
        self.fetch(
            f"SET SESSION sql_mode = '{modes}', SESSION group_concat_max_len = {max(longest, _LONGEST_CONCATENATION)}"
        )
        # Without the database's own limit, the query is still killed at the call's deadline.
        limit = f"max_statement_time = {timeout}" if self.is_mariadb else f"max_execution_time = {timeout * 1000:.0f}"
        self._run_if_supported(f"SET SESSION {limit}")
        # Where SERIALIZABLE is the default, a plain SELECT would lock its rows.
        self._run_if_supported("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        self._run_if_supported("SET SESSION TRANSACTION READ ONLY")

    def _run_if_supported(self, sql: str) -> bool:
        try:
            self.fetch(sql)
        except pymysql.MySQLError as error:
            if error.args[0] not in _UNSUPPORTED:
                raise
            return False
        return True

    def begin(self, row_limit: int | None, timeout: float) -> None:
        """A dead connection shows here, within seconds. Only the query itself may take all of `timeout`."""
        self._driver._read_timeout = self._driver.connect_timeout
        if row_limit != self._row_limit:
            self.fetch(f"SET SESSION sql_select_limit = {row_limit or _NO_ROW_LIMIT}")
            self._row_limit = row_limit
        self.is_read_only = self.is_read_only and self._run_if_supported("START TRANSACTION READ ONLY")
        if not self.is_read_only:
            self.fetch("START TRANSACTION")
        # Later than the call's deadline, at which the query is killed.
        self._driver._read_timeout = timeout + 2 * EXTRA_SECONDS

    def end(self) -> None:
        self.fetch("ROLLBACK AND NO CHAIN NO RELEASE")

    def kill(self, victim: "MysqlConnection") -> None:
        """Behind a load balancer we may have reached another server, where that id is a stranger's connection."""
        if self.fetch(f"SELECT {_HOME} LIMIT 1") == [[victim.home]]:
            self.fetch(f"KILL CONNECTION {victim.id}")

    @contextlib.contextmanager
    def stream(self, sql: str, parameters: Mapping[str, Any] | None = None) -> Iterator[Rows]:
        """If rows are left unread, the connection is not idle afterwards and can only be closed."""
        cursor = self._driver.cursor(SSCursor)
        # PyMySQL escapes by this flag, which MariaDB leaves wrong after a stored function that sets its own mode.
        flag = SERVER_STATUS.SERVER_STATUS_NO_BACKSLASH_ESCAPES
        self._driver.server_status &= ~flag
        self._driver.server_status |= flag if "NO_BACKSLASH_ESCAPES" in self.modes else 0
        try:
            cursor.execute(sql, parameters or None)
            fields = self._driver._result.fields if cursor.description else []
            decoders = [self._decoder(field, fields) for field in fields]
            rows = (
                [None if data is None else decode(data) for decode, data in zip(decoders, row, strict=True)]
                for row in iter(cursor.fetchone, None)
            )
            yield Rows([field.name for field in fields], rows)
            cursor.fetchone()  # Usually the end, since the server has applied the row limit.
        finally:
            # Detached, or collecting it would read all the remaining rows.
            cursor.connection = None

    def fetch(self, sql: str, parameters: Mapping[str, Any] | None = None) -> list[Any]:
        with self.stream(sql, parameters) as rows:
            return list(rows.values)

    def definition(self, quoted_name: str) -> str:
        try:
            return str(self.fetch(f"SHOW CREATE TABLE {quoted_name}")[0][1])
        except pymysql.OperationalError as error:
            # An account may read a view, or some columns, and not be allowed to see how they were made.
            if error.args[0] != ER.TABLEACCESS_DENIED_ERROR:
                raise
            return ""

    def close(self) -> None:
        if self._driver._result:
            self._driver._result.unbuffered_active = False
        if self.is_open:
            self._driver.close()

    def _decoder(self, field: Any, fields: list[Any]) -> Callable[[bytes], Any]:
        def bits(data: bytes) -> int:
            """A BIT column arrives as raw bytes, but some expressions over one as digits, and nothing says which."""
            raw = int.from_bytes(data)
            # MySQL sends the digits of a BIT(64) with a sign.
            if not re.fullmatch(rb"0|-?[1-9][0-9]*", data) or (number := int(data) % 2**64) >> field.length:
                return raw
            if len(data) != (field.length + 7) // 8 or raw >> field.length:
                return number
            # MySQL 5 has no WITH to ask again with, and a table's own column is raw.
            if field.org_table and self.product.startswith("MySQL 5."):
                return raw
            raise UnclearBitsError(fields, self.modes)

        if field.type_code in _INTEGERS:
            return int
        if field.type_code in (FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE):
            return float
        if field.type_code == FIELD_TYPE.BIT:
            return bits
        if field.charsetnr == _BINARY_CHARSET and field.type_code not in _SENT_AS_TEXT:
            return bytes
        return lambda data: data.decode(errors="backslashreplace")


def _unverified_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _tls_options(values: Mapping[str, Any]) -> dict[str, Any]:
    mode, authority, certificate = values["tls"], values.get("tls_ca"), values.get("tls_cert")
    if mode == "auto":
        mode = "preferred" if is_this_computer(values["host"]) else "required"
    if mode == "off":
        return {"ssl_disabled": True}
    if mode == "preferred" and not authority and not certificate:
        return {}
    verifies = authority or mode in ("verify", "verify-ca")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if verifies else _unverified_context()
    context.check_hostname = mode == "verify"
    try:
        if authority:
            context.load_verify_locations(authority)
        elif verifies:
            context.load_default_certs()
        if certificate:
            # Given no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(certificate, values.get("tls_key"), password="")
    except OSError as error:
        raise UnavailableError(
            tr("A certificate or key file cannot be used ({reason}). Choose PEM files in the settings.", reason=error)
        ) from None
    return {"ssl": context}
