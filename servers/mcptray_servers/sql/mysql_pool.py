"""Lends read-only transactions on connections that are kept warm, and explains why there is none."""

import socket
import ssl
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any

from mcp.server.mcpserver.exceptions import ToolError
from pymysql import MySQLError
from pymysql.constants import CR, ER

from mcptray.common.i18n import tr
from mcptray_servers.calls import current_call
from mcptray_servers.sql.database import UnavailableError, rejected, too_slow
from mcptray_servers.sql.mysql_connection import MysqlConnection

_MOST_IDLE = 2
_NO_PASSWORD_ACCESS, _SECURE_TRANSPORT_REQUIRED, _CONNECTION_KILLED = 1698, 3159, 1927
_TIMED_OUT = (ER.QUERY_TIMEOUT, ER.STATEMENT_TIMEOUT)
_LOST = (CR.CR_SERVER_LOST, CR.CR_SERVER_GONE_ERROR, ER.SERVER_SHUTDOWN, _CONNECTION_KILLED)
_NOT_PERMITTED = (
    ER.DBACCESS_DENIED_ERROR,
    ER.TABLEACCESS_DENIED_ERROR,
    ER.COLUMNACCESS_DENIED_ERROR,
    ER.SPECIFIC_ACCESS_DENIED_ERROR,
)


class Pool:
    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values
        self._timeout: float = values["timeout"]
        self._address = f"{values['host']}:{values['port']}"
        self._idle: deque[MysqlConnection] = deque()

    @contextmanager
    def transaction(self, row_limit: int | None = None) -> Iterator[MysqlConnection]:
        """Abandoning the current call, or leaving rows unread, stops the query in the database."""
        connection = self._begin(row_limit)
        started = time.monotonic()
        try:
            with current_call().stoppable(lambda: self._kill(connection)):
                yield connection
            # Oracle's MySQL ends SLEEP and BENCHMARK at the limit with no error, and a made-up value.
            if time.monotonic() - started >= self._timeout:
                raise too_slow(self._timeout)
        except MySQLError as error:
            raise self._explain_query(error) from None
        finally:
            self._take_back(connection)

    def _begin(self, row_limit: int | None) -> MysqlConnection:
        with suppress(IndexError):
            connection = self._idle.pop()
            try:
                connection.begin(row_limit, self._timeout)
                return connection
            except MySQLError:  # The server closed it while it was idle, or has restarted.
                connection.close()
                self._idle.clear()
        try:
            connection = MysqlConnection(self._values)
            connection.restrict(self._timeout)
            connection.begin(row_limit, self._timeout)
        # The last two are what PyMySQL raises for a malformed host name, or when another kind of program answers.
        except (MySQLError, ValueError, RuntimeError) as error:
            raise UnavailableError(self._explain_connection(error)) from None
        return connection

    def _take_back(self, connection: MysqlConnection) -> None:
        was_idle = connection.is_idle
        if was_idle and not current_call().is_abandoned and len(self._idle) < _MOST_IDLE:
            with suppress(MySQLError):
                connection.end()
                self._idle.append(connection)
                return
        if connection.is_open and not was_idle:
            self._kill(connection)
        connection.close()

    def _kill(self, victim: MysqlConnection) -> None:
        # If this fails, the database's own time limit still ends the query.
        with suppress(MySQLError, UnavailableError), closing(MysqlConnection(self._values)) as killer:
            killer.kill(victim)

    def _explain_query(self, error: MySQLError) -> ToolError:
        code, reason = _code_and_reason(error)
        if code in _TIMED_OUT:
            return too_slow(self._timeout)
        if code in _LOST:
            return ToolError(f"The connection to {self._address} was lost. Try again: the next call reconnects.")
        if code in _NOT_PERMITTED:
            return ToolError(f"The account may not read that: {reason}. Use what describe_schema lists.")
        return rejected(f"{reason} (error {code})")

    def _explain_connection(self, error: Exception) -> str:
        code, reason = _code_and_reason(error)
        cause = getattr(error, "original_exception", None)
        if isinstance(cause, ssl.SSLCertVerificationError):
            reason, advice = (
                cause.verify_message,
                tr("Give the right CA certificate, and the host name that it is for."),
            )
        elif isinstance(cause, ssl.SSLError) or code == CR.CR_SSL_CONNECTION_ERROR:
            advice = tr(
                "Turn on encryption (TLS) in the database. Or, if you trust the network, set tls=off: "
                "others on it can then read the queries and rows."
            )
        elif code == _SECURE_TRANSPORT_REQUIRED:
            advice = tr("Check the encryption (TLS) settings.")
        elif isinstance(cause, socket.gaierror):
            reason = cause.strerror or reason
            advice = tr(
                "Check the host. For a service of Docker Compose, use 127.0.0.1 and the port that it publishes."
            )
        elif code in (ER.ACCESS_DENIED_ERROR, _NO_PASSWORD_ACCESS, ER.HOST_NOT_PRIVILEGED):
            advice = tr("Check the user and the password, and that the account may connect from this computer.")
        elif code in (ER.BAD_DB_ERROR, ER.DBACCESS_DENIED_ERROR):
            advice = tr("Check the database's name, and that the account may read it.")
        elif code in (0, CR.CR_CONN_HOST_ERROR, *_LOST):
            reason = getattr(cause, "strerror", None) or str(cause or "") or tr("no MySQL server answers there")
            advice = tr("Check that the database is running, and that the host and the port are right.")
        else:
            advice = tr("Check the settings, or ask the database's administrator.")
        return tr(
            "Cannot connect to the database at {address}: {reason}. {advice}",
            address=self._address,
            reason=reason.rstrip("."),
            advice=advice,
        )


def _code_and_reason(error: Exception) -> tuple[int, str]:
    match error.args:
        case (int(code), str(reason)):
            return code, reason
    return 0, str(error)
