"""An application's own `.env` file as the settings of `mysql`."""

import json

import pytest

from mcptray.common.bundled.kinds import kinds
from mcptray.common.bundled.settings import from_env_file
from mcptray.common.fields import FieldError

SHOP = {"host": "db.example", "port": "3307", "user": "ann", "password": "p@ss/w#rd", "database": "shop"}
PARTS = "{0}HOST=db.example {0}PORT=3307 {0}{1}=ann {0}{2}=p@ss/w#rd {0}{3}=shop"
LARAVEL = PARTS.format("DB_", "USERNAME", "PASSWORD", "DATABASE")
URL = "://ann:p%40ss%2Fw%23rd@db.example:3307/shop"


def read(sandbox, lines):
    return from_env_file(kinds()["mysql"], sandbox.write(".env", lines.replace(" ", "\r\n")))


@pytest.mark.parametrize(
    "lines",
    [
        f"APP_NAME=x APP_URL=http://localhost DB_CONNECTION=mysql {LARAVEL} REDIS_HOST=cache MAIL_USERNAME=null",
        "SQL_ENGINE=django.db.backends.mysql " + PARTS.format("SQL_", "USER", "PASSWORD", "DATABASE"),
        PARTS.format("DB_", "USER", "PASS", "NAME"),
        PARTS.format("DATABASE_", "USERNAME", "PASSWORD", "NAME"),
        PARTS.format("DJANGO_DB_", "USER", "PASSWORD", "NAME"),
        PARTS.format("MARIADB_", "USER", "PASSWORD", "DATABASE") + " MARIADB_ROOT_PASSWORD=other",
        PARTS.format("MYSQL", "USER", "PASSWORD", "DATABASE"),
        PARTS.format("RDS_", "USERNAME", "PASSWORD", "DB_NAME"),
        PARTS.format("database.default.", "username", "password", "database"),
        "WORDPRESS_DB_HOST=db.example:3307 WORDPRESS_DB_USER=ann WORDPRESS_DB_PASSWORD=p@ss/w#rd MYSQL_DATABASE=shop",
        "DB_HOST=db.example DB_PORT=3307 DB_USER=ann DB_NAME=shop STORE_DATABASE_PASSWORD=p@ss/w#rd",
        *(f"DATABASE_URL={scheme}{URL}" for scheme in ("mysql", "mysql2", "mysql+pymysql", "mariadb", "trilogy")),
        f"JAWSDB_URL=mysql{URL}?reconnect=true",
        f"SQLALCHEMY_DATABASE_URI=mysql{URL}?charset=utf8mb4&ssl-mode=DISABLED",
        'DATABASE_URL="mysql://ann:p@ss/w#rd@db.example:3307/shop?serverVersion=8.0"',
        "DB_DSN=ann:p@ss/w#rd@tcp(db.example:3307)/shop?parseTime=true",
        "SPRING_DATASOURCE_URL=jdbc:mysql://db.example:3307/shop?useSSL=false SPRING_DATASOURCE_USERNAME=ann "
        "SPRING_DATASOURCE_PASSWORD=p@ss/w#rd",
        "spring.datasource.url=jdbc:mariadb://${HOST:db.example}:3307/shop?user=ann&password=p@ss/w%23rd",
        "U=ann P=p@ss/w#rd DATABASE_URL=mysql://${U}:${P}@db.example:${PORT:-3307}/shop",
        f"{LARAVEL} MYSQL_USER=${{DB_USERNAME}} TEST_DB_HOST=x TEST_DB_USER=x LEGACY_DB_USER=x FORWARD_DB_PORT=1",
        f"DB_HOST=old DB_PASSWORD=old DATABASE_URL=mysql{URL} SHADOW_DATABASE_URL=mysql://x@y/z",
        f"DATABASE_URL=postgres://x:y@z/w MYSQL_URL=mysql{URL}",
    ],
)
def test_every_spelling_gives_the_same_settings(sandbox, lines):
    assert read(sandbox, lines) == SHOP


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("MYSQL_ROOT_PASSWORD=r MYSQL_DATABASE=d", {"user": "root", "password": "r", "database": "d"}),
        ("DB_USERNAME=root DB_PASSWORD=null", {"user": "root"}),
        ("MYSQL_USER=reader DB_USER=root DB_PASSWORD=r DB_HOST=h", {"user": "reader", "host": "h"}),
        ("MYSQL_HOST=a DB_HOST=b DB_USER=u DB_PASSWORD=p", {"host": "a"}),
        ("MYSQL_USER=u DB_CONNECTION=pgsql DB_HOST=h DB_PASSWORD=p", {"user": "u"}),
        ("DATABASE_URL=mysql://u@[::1]?sslMode=VERIFY_IDENTITY", {"user": "u", "host": "[::1]", "tls": "verify"}),
        ("DB_URL=mysql://me@srv:p@h/%E5%BA%97", {"user": "me@srv", "password": "p", "host": "h", "database": "店"}),
        ("HOST=0.0.0.0 PORT=3000 USER=me", {}),
    ],
)
def test_settings_of_different_databases_are_not_mixed(sandbox, lines, expected):
    assert read(sandbox, lines) == expected


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("DB_CONNECTION=pgsql DB_USERNAME=u DB_PASSWORD=hunter2", "DB_CONNECTION describes another kind"),
        ("DATABASE_URL=postgresql://u:hunter2@h/d DB_USER=u", r"DATABASE_URL .* \(postgresql\)"),
        ("DATABASE_URL=file:./dev.db", "another kind"),
        ("DATABASE_URL=mysql://u:hunter2@h:port/d", "DATABASE_URL cannot be read"),
        ("DB_USER=u DB_HOST=${ELSEWHERE}", "ELSEWHERE"),
        ("A_DB_USER=a B_DB_USER=b", "several databases: A_DB_…, B_DB_…"),
    ],
)
def test_a_file_that_cannot_be_used_names_the_cause(sandbox, lines, cause):
    with pytest.raises(FieldError, match=cause) as raised:
        read(sandbox, lines)
    assert "hunter2" not in str(raised.value)


def test_it_sets_up_the_server_and_the_shells_own_variables_do_not(sandbox):
    env_file = sandbox.write(".env", LARAVEL.replace(" ", "\n"))
    sandbox.run("setup", "mysql", "--env-file", env_file, env={"DATABASE_URL": "mysql://x@y/z?ssl=true"})
    saved = json.loads((sandbox.data_dir / "servers" / "mysql.json").read_text())
    expected = {"host": "db.example", "port": 3307, "user": "ann", "database": "shop", "tls": "auto"}
    assert expected.items() <= saved["settings"].items() and saved["secrets"] == ["password"]
