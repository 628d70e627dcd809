"""The bundled servers at work on something large, and the cold start of each kind."""

import contextlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks.harness import (
    MCPTRAY,
    Command,
    Home,
    Options,
    Row,
    interleaved,
    milliseconds,
    npm_peer,
    peak_memory_mb,
    require,
    subject,
)
from mcptray.common.bundled.kinds import kinds
from tests.support.database import ADMIN, ADMIN_PASSWORD, DatabaseServer, database_program
from tests.support.examples import example_settings, holding_a_port

_MILLION_ROWS = (
    "CREATE DATABASE shop",
    "USE shop",
    "CREATE TABLE digits (d INT)",
    "INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
    "CREATE TABLE thousand AS SELECT a.d * 100 + b.d * 10 + c.d AS n FROM digits a, digits b, digits c",
    "CREATE TABLE orders (id INT PRIMARY KEY, customer VARCHAR(40), total DECIMAL(10, 2), placed DATETIME)",
    "INSERT INTO orders SELECT a.n * 1000 + b.n, CONCAT('customer ', b.n), a.n + 0.5, "
    "'2026-01-01' + INTERVAL a.n HOUR FROM thousand a, thousand b ORDER BY 1",
)


def find(options: Options) -> Iterator[Row]:
    """Name search in 100,000 files, beside the official filesystem server."""
    peer = npm_peer("mcp-server-filesystem")
    with Home() as home:
        tree = home.path / "tree"
        wanted = _fill(tree)
        with (
            home.client((MCPTRAY, "serve", "files", "--set", f"root={tree}")) as ours,
            home.client((peer, tree)) as theirs,
        ):

            def search_ms(call: Callable[[], object]) -> float:
                results: list[object] = []
                elapsed = milliseconds(lambda: results.append(call()))
                require(all(path in json.dumps(results) for path in wanted), "a search missed a file")
                return elapsed

            searches = (
                partial(ours.call, "find_files", directory=str(tree), pattern="**/*.md"),
                partial(theirs.call, "search_files", path=str(tree), pattern="**/*.md"),
            )
            our_ms, their_ms = interleaved(options.rounds(5), *(partial(search_ms, call) for call in searches))
    yield Row("Name search in 100,000 files", our_ms, "ms", "official filesystem server", their_ms, most_ratio=0.05)


def _fill(tree: Path) -> list[str]:
    """1,000 folders of 100 files, three deep, under a .gitignore that skips none. Returns the ten that end in .md."""
    wanted = []
    for first, second, third in product(range(10), repeat=3):
        folder = tree / f"project-{first}" / f"package-{second}" / f"module-{third}"
        folder.mkdir(parents=True)
        names = [f"file-{number}.txt" for number in range(100)]
        if first == second == third:
            names[-1] = "notes.md"
            wanted.append(str(folder / "notes.md"))
        for name in names:
            os.close(os.open(folder / name, os.O_CREAT))
    (tree / ".gitignore").write_text("build/\nnode_modules/\n*.log\n")
    return wanted


def select(options: Options) -> Iterator[Row]:
    """`SELECT *` on a million rows of MariaDB, beside dbhub. Both run as installed, with no option set."""
    peer, program = npm_peer("dbhub"), database_program()
    require(program, "there is no database server: install mariadb-server")
    with contextlib.ExitStack() as stack:
        home, database = stack.enter_context(Home()), DatabaseServer(program)
        stack.callback(database.remove)
        database.create()
        database.start()
        database.run(*_MILLION_ROWS)
        home.set_up("mysql", "mysql", **database.settings(database="shop"))
        peaks: dict[str, float] = {}

        def query_ms(command: Command, tool: str) -> float:
            with home.client(command) as client:
                results: list[object] = []
                elapsed = milliseconds(lambda: results.append(client.call(tool, sql="SELECT * FROM orders")))
                peaks[tool] = max(peaks.get(tool, 0), peak_memory_mb(client.pid))
            require("customer 7" in str(results), f"{tool} returned no rows")
            return elapsed

        server = (sys.executable, "-P", "-m", "mcptray_servers", "--data", home.data_dir, "--instance", "mysql")
        scheme = "mariadb" if database.is_mariadb else "mysql"
        dbhub = (peer, "--dsn", f"{scheme}://{ADMIN}:{ADMIN_PASSWORD}@127.0.0.1:{database.port}/shop")
        trials = (partial(query_ms, server, "query_mysql"), partial(query_ms, dbhub, "execute_sql"))
        ours, theirs = interleaved(options.rounds(3), *trials, warm_up=False)
    what = "`SELECT *` on a million rows"
    yield Row(f"{what}, peak memory", peaks["query_mysql"], "MB", "dbhub", peaks["execute_sql"], most=120)
    yield Row(f"{what}, first call (ours returns 50 rows, dbhub all)", ours, "ms", "dbhub", theirs)


def cold(options: Options) -> Iterator[Row]:
    """A client's start to the tool list of each other bundled server, with the app closed."""
    names = [kind for kind in kinds() if kind != "files"]
    with Home() as home, holding_a_port() as port:
        for kind in names:
            home.set_up(kind, kind, **example_settings(kind, home.path, port))
        commands = [subject("sdk_server", site=True), *map(home.relay_to, names)]
        minimal, *ours = interleaved(options.rounds(11), *(partial(home.start_ms, command) for command in commands))
    for kind, elapsed in zip(names, ours, strict=True):
        what = f"Start to the tool list of `{kind}`, app closed"
        yield Row(what, elapsed, "ms", "minimal SDK server", minimal, most_ratio=1.1)


BENCHMARKS = (find, select, cold)
