"""What "Test connection" finds out about the account."""

import re
from collections.abc import Iterable, Mapping, Set
from typing import Any

from mcptray.common.i18n import tr
from mcptray_servers.sql.mysql_connection import is_this_computer
from mcptray_servers.sql.mysql_pool import Pool
from mcptray_servers.sql.tokens import quote_name, tokenize

_HARMLESS = ("SELECT", "SHOW VIEW", "SHOW DATABASES", "SHOW CREATE ROUTINE", "SHOW_ROUTINE", "USAGE")
_MOST_SHOWN = 8


def examine(pool: Pool, values: Mapping[str, Any]) -> dict[str, Any]:
    with pool.transaction() as session:
        [[account]] = session.fetch("SELECT CURRENT_USER()")
        # On both servers this includes what the active roles give.
        powers = powers_beyond_reading((line for [line] in session.fetch("SHOW GRANTS")), session.modes)
        is_encrypted = session.is_encrypted
    message = tr("Connected to {server} as {account}.", server=session.product, account=account)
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
    if not session.is_read_only:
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
