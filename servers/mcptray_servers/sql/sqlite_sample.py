"""A small made-up shop, so that SQL can be tried with nothing installed."""

import contextlib
import datetime
import random
import sqlite3
from pathlib import Path
from typing import Any

from mcptray.common.atomic import scratch_folder

_SCHEMA = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, city TEXT NOT NULL, email TEXT);
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT NOT NULL, category TEXT NOT NULL, price REAL NOT NULL);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers,
    product_id INTEGER NOT NULL REFERENCES products,
    quantity INTEGER NOT NULL,
    ordered_on TEXT NOT NULL
);
CREATE INDEX orders_by_customer ON orders (customer_id);
CREATE VIEW monthly_sales AS
    SELECT substr(ordered_on, 1, 7) AS month, count(*) AS orders, sum(quantity * price) AS revenue
    FROM orders JOIN products ON products.id = product_id GROUP BY month;
"""
_CUSTOMERS = (
    ("Harbour Café", "Lisbon", "harbour@example.com"),
    ("山水茶馆", "杭州", "shanshui@example.com"),
    ("Corner Books", "Dublin", None),
    ("晨光书店", "上海", "chenguang@example.com"),
    ("Northern Lights Hotel", "Oslo", "lights@example.com"),
    ("竹林民宿", "杭州", None),
)
_PRODUCTS = (
    ("Longjing 龙井", "tea", 18.5),
    ("Pu'er 普洱", "tea", 24),
    ("Earl Grey", "tea", 9.25),
    ("Espresso beans", "coffee", 14),
    ("Filter blend", "coffee", 11.5),
    ("Clay teapot", "equipment", 42),
    ("Hand grinder", "equipment", 35),
)
_QUERIES = '''\
version = 1

[queries.best_customers]
description = "The customers who spent the most since a date."
sql = """
SELECT customers.name, city, sum(quantity * price) AS spent
FROM orders
JOIN customers ON customers.id = customer_id
JOIN products ON products.id = product_id
WHERE ordered_on >= :since
GROUP BY customers.id ORDER BY spent DESC LIMIT :count
"""
parameters.since = { type = "string", description = "A date, such as 2026-07-01.", default = "2026-01-01" }
parameters.count = { type = "integer", description = "How many customers.", default = 3 }
'''


def write_sample(folder: Path) -> dict[str, Any]:
    """Files that are already there are kept, since the user may have changed them."""
    database, queries = folder / "sample-shop.db", folder / "sample-shop-queries.toml"
    if not database.exists():
        with scratch_folder(folder) as scratch:
            unfinished = Path(scratch, database.name)
            _fill(unfinished)
            unfinished.replace(database)
    if not queries.exists():
        queries.write_text(_QUERIES, encoding="utf-8")
    # The queries are left for the user to choose: they would be wrong as soon as `path` names a real database.
    return {"path": str(database)}


def _fill(path: Path) -> None:
    chance = random.Random(1)
    days = sorted(datetime.date(2026, 1, 1) + datetime.timedelta(chance.randrange(365)) for _ in range(240))
    orders = [
        (chance.randint(1, len(_CUSTOMERS)), chance.randint(1, len(_PRODUCTS)), chance.randint(1, 12), str(day))
        for day in days
    ]
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(_SCHEMA)
        connection.executemany("INSERT INTO customers VALUES (NULL, ?, ?, ?)", _CUSTOMERS)
        connection.executemany("INSERT INTO products VALUES (NULL, ?, ?, ?)", _PRODUCTS)
        connection.executemany("INSERT INTO orders VALUES (NULL, ?, ?, ?, ?)", orders)
