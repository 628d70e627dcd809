"""A database's settings, from the variables by which applications name them in their `.env` files.

Variables with one prefix, such as `DB_`, describe one database. A file may describe several, or one in several ways.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

from mcptray.common.i18n import tr

# In the order in which they are believed.
_FAMILIES = (
    *("MYSQL", "MARIADB", "TIDB", "DB", "DATABASE", "DATABASE_DEFAULT"),
    *("SPRING_DATASOURCE", "SPRING_R2DBC", "DATASOURCE", "TYPEORM", "SQL", "RDS"),
)
_ENDINGS = {
    "host": "HOST|HOSTNAME|SERVER",
    "port": "PORT|TCP_PORT",
    "user": "USER|USERNAME|USER_NAME",
    "password": "PASSWORD|PASS|PASSWD|PWD",
    "database": "DATABASE|NAME|DB|DBNAME|DB_NAME|DATABASE_NAME",
    "tls": "SSL_?MODE|SSL|TLS|USESSL|REQUIRESSL|SSLACCEPT",
    "tls_ca": "(?:ATTR_)?SSL_?CA",
    "url": "(?:JDBC_)?URL|URI|DSN|CONNECTION_STRING",
    "engine": "CONNECTION|ENGINE|(?:DB)?DRIVER|DRIVER_CLASS_NAME|DIALECT|CLIENT|TYPE|ADAPTER",
}
_ENDING = "|".join(f"(?P<{key}>{endings})" for key, endings in _ENDINGS.items())
# DB_HOST, MYSQLHOST, WORDPRESS_DB_USER
_VARIABLE = re.compile(f"(?P<prefix>(?:\\w+_)??(?:{'|'.join(_FAMILIES)}))_?(?:{_ENDING})")
_NOT_THE_APPLICATIONS = re.compile(r"(?:^|_)(?:TEST|TESTING|SHADOW|FORWARD|POSTGRES\w*|PG|MONGO\w*|REDIS)_")
# DB_CONNECTION=pgsql, SQL_ENGINE=django.db.backends.postgresql
_OTHER_ENGINE = re.compile(r"postgres|pgsql|^pg$|sqlite|sqlsrv|mssql|sqlserver|oracle|mongo|cockroach")
# jdbc:mysql://, mysql+pymysql://, r2dbc:pool:mysql://, file:
_SCHEME = re.compile(r"(?i)(?:jdbc:|r2dbc:(?:pool:)?)?(\w+)(?:[+-]\w+)?:(?://)?")
# reader:p@ss/word@db.example:3306/shop?ssl-mode=REQUIRED. People leave a password unencoded, which `urlsplit` misreads.
_ADDRESS = re.compile(
    r"(?:(?P<user>[^:/?]*)(?::(?P<password>.*?))?@)??(?P<host>\[[^\]]+\]|[^:/?@,]*)(?::(?P<port>\d*))?"
    r"(?:/(?P<database>[^/?@]*))?(?:\?(?P<query>[\w.-]+=.*)?)?"
)
# ${DB_HOST}, ${DB_PORT:-3306}, and Spring's ${DB_PORT:3306}
_REFERENCE = re.compile(r"\$\{(\w+)(?::?-|:)?((?<=[:-])[^{}]*)?\}")
_DEEPEST_REFERENCE = 3
_LONGEST_VALUE = 4096
# An application's wish for less encryption is not taken over: that takes our own setting.
_TLS_MODES = {
    **dict.fromkeys(("true", "1", "require", "required"), "required"),
    **dict.fromkeys(("verify-identity", "verify-full", "strict", '{"rejectunauthorized":true}'), "verify"),
    "verify-ca": "verify-ca",
}


@dataclass
class _Description:
    prefix: str
    values: dict[str, str] = field(default_factory=dict)
    # By a URL or an engine's name.
    is_named_ours: bool = False
    has_url: bool = False
    # Why it cannot be used.
    problem: str = ""


def database_settings(own: Mapping[str, str], variables: Mapping[str, str], schemes: Sequence[str]) -> dict[str, str]:
    """`own`, the settings that our own variables give, completed from the others. Raises ValueError with the cause."""
    settings = {key: _expanded(value, variables) for key, value in own.items()}
    described = _descriptions({name: _expanded(value, variables) for name, value in variables.items()}, schemes)
    chosen = [one for one in described if one.prefix in _FAMILIES]
    if not any("user" in one.values and not one.problem for one in chosen):
        chosen += _only_application([one for one in described if one.prefix not in _FAMILIES])
    else:
        # Rails keeps only the password under the application's name: STORE_DATABASE_PASSWORD
        rails = [one for one in described if one.prefix.endswith("_DATABASE") and [*one.values] == ["password"]]
        chosen += rails if len(rails) == 1 else []
    problem = next((one.problem for one in chosen if one.problem), "")
    chosen.sort(key=lambda one: not one.has_url)
    for one in chosen:
        # Beside DATABASE_URL=postgres://…, a plain DB_HOST is not ours either.
        if not one.problem and (one.is_named_ours or not problem):
            _complete(settings, one.values)
    # Docker's images
    if root := next(filter(None, (variables.get(f"{scheme.upper()}_ROOT_PASSWORD") for scheme in schemes)), ""):
        _complete(settings, {"user": "root", "password": _expanded(root, variables)})
    if problem and not own and "user" not in settings:
        raise ValueError(problem)
    for key, value in settings.items():
        # A password may really hold such characters.
        if key != "password" and (reference := _REFERENCE.search(value)):
            raise ValueError(_unset(reference))
    return settings


def _complete(settings: dict[str, str], more: Mapping[str, str]) -> None:
    """A password never goes to another host, or with another user, than the one that it was written for."""

    def differs(key: str) -> bool:
        return key in settings and key in more and settings[key] != more[key]

    if not differs("host"):
        left_out = "password" if differs("user") else ""
        settings.update({key: value for key, value in more.items() if key not in settings and key != left_out})


def _only_application(described: list[_Description]) -> list[_Description]:
    """Of those with an application's name before them, as in WORDPRESS_DB_HOST."""
    usable = [one for one in described if not one.problem]
    whole = [one for one in usable if "user" in one.values]
    if any(one.values != whole[0].values for one in whole):
        names = ", ".join(f"{one.prefix}_…" for one in whole)
        raise ValueError(
            tr("It describes several databases: {names}. Copy the lines of one into a file of their own.", names=names)
        )
    return whole or (described if len(described) == 1 else [])


def _descriptions(variables: Mapping[str, str], schemes: Sequence[str]) -> list[_Description]:
    found = {prefix: _Description(prefix) for prefix in _FAMILIES}
    for prefix, one in found.items():
        one.is_named_ours = prefix.lower() in schemes
    for written, value in variables.items():
        name = re.sub("[.-]", "_", written.upper())
        match = _VARIABLE.fullmatch(name)
        is_our_url = (scheme := _SCHEME.match(value)) is not None and scheme[1].lower() in schemes and "://" in value
        # Laravel reads the word null as no value.
        if value in ("", "null") or not (match or is_our_url) or _NOT_THE_APPLICATIONS.search(name):
            continue
        prefix, key = (match["prefix"], str(match.lastgroup)) if match else (name, "url")
        one = found.setdefault(prefix, _Description(prefix))
        if key == "url" or (is_our_url and key in ("engine", "host")):
            _read_url(one, written, value, schemes)
        elif key == "engine":
            one.is_named_ours |= any(scheme in value.lower() for scheme in schemes)
            if other := _OTHER_ENGINE.search(value.lower()):
                one.problem = _another_kind(written, other[0])
        else:
            one.values = _setting(key, value) | one.values
    return list(found.values())


def _read_url(one: _Description, variable: str, url: str, schemes: Sequence[str]) -> None:
    # Go's drivers: reader:secret@tcp(db.example:3306)/shop
    if go := re.fullmatch(r"(?:\w+://)?(.*)@tcp\((.*)\)(/.*)", url):
        url = f"{schemes[0]}://{go[1].replace('%', '%25')}@{go[2]}{go[3]}"
    scheme = _SCHEME.match(url)
    if scheme and scheme[1].lower() not in schemes and ("://" in url or scheme[1] in ("file", "sqlite", "sqlite3")):
        one.problem = _another_kind(variable, scheme[1])
    elif scheme and scheme[0].endswith("//") and (address := _ADDRESS.fullmatch(url, scheme.end())):
        parts = {key: unquote(value) for key, value in address.groupdict().items() if value and key != "query"}
        for name, value in parse_qsl((address["query"] or "").replace("+", "%2B")):
            option = re.fullmatch(_ENDING, name.upper().replace("-", "_"))
            if option and option.lastgroup in ("user", "password", "tls", "tls_ca"):
                parts |= _setting(option.lastgroup, value)
        one.values |= parts
        one.is_named_ours = one.has_url = True
    elif reference := _REFERENCE.search(url):
        one.problem = _unset(reference)
    else:
        one.problem = tr(
            "{variable} cannot be read. Write it as {scheme}://user:password@host:port/database.",
            variable=variable,
            scheme=schemes[0],
        )


def _setting(key: str, value: str) -> dict[str, str]:
    if key == "tls":
        mode = _TLS_MODES.get(value.lower().replace("_", "-"))
        return {key: mode} if mode else {}
    # WordPress: DB_HOST=db.example:3307
    if key == "host" and (address := re.fullmatch(r"(\[.+\]|[^:]+):(\d+)", value)):
        return {"host": address[1], "port": address[2]}
    return {key: value}


def _expanded(value: str, variables: Mapping[str, str]) -> str:
    def replacement(reference: re.Match[str]) -> str:
        found = variables.get(reference[1]) or reference[2]
        if found is None:
            return "" if reference[1] in variables else reference[0]
        return found[:_LONGEST_VALUE]

    for _ in range(_DEEPEST_REFERENCE):
        value = _REFERENCE.sub(replacement, value[:_LONGEST_VALUE])
    return value[:_LONGEST_VALUE]


def _unset(reference: re.Match[str]) -> str:
    return tr("It uses {reference}, which it does not set. Write the value in its place.", reference=reference[0])


def _another_kind(variable: str, engine: str) -> str:
    return tr(
        "{variable} describes another kind of database ({engine}). "
        "Choose another file, or give the settings one by one.",
        variable=variable,
        engine=engine,
    )
