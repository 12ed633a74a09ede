"""The rows of the benchmark's files, as SQL. In every corpus, id runs from 0 without gaps."""

from collections.abc import Iterator
from functools import cache
from itertools import count
from pathlib import Path

import duckdb

WORDS = [
    *("order", "refund", "late", "parcel", "damaged", "quick", "friendly", "invoice", "address"),
    *("colour", "size", "returned", "gift", "voucher", "courier", "depot", "missing", "thanks"),
    *("again", "never", "café", "München", "東京"),
]

# A value is a hash of its row i and a column number k, so every run writes the same bytes.
MACROS = f"""
SET threads = 1;
SET enable_progress_bar = false;
SET TimeZone = 'UTC';
CREATE MACRO r(i, k, n) AS (hash(i * 1000003 + k * 7919 + 1) % n)::BIGINT;
CREATE MACRO pick(i, k, l) AS l[1 + r(i, k, len(l))];
CREATE MACRO country(i, k) AS pick(i, k, ['DE', 'US', 'JP', 'BR', 'IN', 'TR', 'FR', 'GB']);
CREATE MACRO word(i, k) AS pick(i, k, {WORDS});
CREATE MACRO words(i, k) AS
    concat_ws(' ', word(i, k), word(i, k + 1), word(i, k + 2), word(i, k + 3), word(i, k + 4));
CREATE MACRO stamp(i) AS
    strftime(TIMESTAMP '2026-01-01' + to_milliseconds(i * 37), '%Y-%m-%dT%H:%M:%S.%gZ');
"""

EVENTS = """
i AS id,
md5(i::VARCHAR)::UUID::VARCHAR AS event_id,
stamp(i) AS ts,
pick(i, 1, ['view', 'click', 'scroll', 'add_to_cart', 'checkout', 'search']) AS kind,
{'id': r(i, 2, 2000000), 'country': country(i, 3), 'member': r(i, 4, 3) = 0} AS "user",
{'os': pick(i, 5, ['ios', 'android', 'linux', 'windows', 'macos']),
 'browser': pick(i, 6, ['Firefox/141.0', 'Chrome/156.0', 'Safari/26.1']),
 'screen': {'w': 320 + 16 * r(i, 7, 120), 'h': 480 + 16 * r(i, 8, 60)}} AS device,
'https://shop.example/' || word(i, 9) || '/' || r(i, 10, 50000) || '?ref=' || word(i, 11) AS url,
r(i, 12, 5000000) / 100.0 AS amount,
r(i, 13, 30000) AS latency_ms,
[word(i, 20 + x) FOR x IN range(r(i, 14, 4))] AS tags,
[{'sku': 'SKU-' || r(i, 30 + x, 90000), 'qty': 1 + r(i, 34 + x, 5)}
 FOR x IN range(r(i, 15, 3))] AS items,
CASE WHEN r(i, 16, 4) = 0 THEN 'said "' || words(i, 40) || '"' END AS note
"""

ORDERS = """
i AS id,
r(i, 1, 2000000) AS customer_id,
stamp(i) AS placed_at,
DATE '2026-01-01' + r(i, 2, 365)::INT AS ship_date,
pick(i, 3, ['new', 'paid', 'shipped', 'returned']) AS status,
country(i, 4) AS country,
'SKU-' || r(i, 5, 90000) AS sku,
1 + r(i, 6, 20) AS quantity,
r(i, 7, 5000000) / 100.0 AS price,
r(i, 8, 30) / 100.0 AS discount,
r(i, 9, 2) = 0 AS express,
'user' || r(i, 10, 2000000) || '@mail.example' AS email,
CASE WHEN r(i, 11, 5) = 0 THEN word(i, 12) || ', ' || words(i, 13)
     WHEN r(i, 11, 5) < 3 THEN words(i, 13) END AS comment
"""

# Readings of instruments: doubles of 17 digits, small integers and times.
NUMBERS = """
i AS id,
TIMESTAMP '2026-01-01' + to_microseconds(i * 250000 + r(i, 1, 1000)) AS measured_at,
r(i, 2, 500)::INT AS sensor,
r(i, 3, 1000000000000000) / 7e12 AS temperature,
r(i, 4, 1000000000000000) / 3e14 - 1.5 AS drift,
r(i, 5, 1000000000000000) / 9e9 AS pressure,
CASE WHEN r(i, 6, 20) > 0 THEN r(i, 7, 1000) / 10.0 END AS humidity,
r(i, 8, 100000) AS pulses,
r(i, 9, 4)::INT AS quality
"""

# The orders as a German system exports them.
EUROPEAN = """
i AS id,
r(i, 1, 2000000) AS kunde,
strftime(DATE '2026-01-01' + r(i, 2, 365)::INT, '%d.%m.%Y') AS datum,
pick(i, 3, ['neu', 'bezahlt', 'versandt', 'zurück']) AS status,
'SKU-' || r(i, 5, 90000) AS artikel,
1 + r(i, 6, 20) AS menge,
replace(format('{:.2f}', r(i, 7, 5000000) / 100.0), '.', ',') AS preis,
replace(format('{:.3f}', r(i, 8, 30000) / 1000.0 + 0.0001), '.', ',') AS gewicht,
words(i, 13) AS bemerkung
"""

# Each record has about a tenth of 500 fields.
SPARSE = "i AS id, " + ", ".join(
    f"CASE WHEN r(i, {k}, 10) = 0 THEN {value} END AS field_{k}"
    for k in range(1, 500)
    for value in [
        [f"r(i, 1, 100000) + {k}", f"word(i, {k + 500})", f"r(i, 2, 100000) / 100 + {k}"][k % 3]
    ]
)


def nest(depth: int) -> str:
    """Every fourth level is a list."""
    inner = nest(depth - 1) if depth > 1 else "country(i, 1)"
    level = f"{{'n': r(i, {depth}, 1000), 'name': word(i, {depth + 20}), 'inner': {inner}}}"
    return f"[{level}]" if depth % 4 == 0 else level


DEEP = f"i AS id, {nest(12)} AS tree"

TEXT = """
i AS id,
words(i, 1) AS title,
array_to_string([words(i * 211 + x, 6) || ' #' || r(i, x, 100000) || pick(i, x, ['.', ',', chr(10)])
                 FOR x IN range(20 + r(i, 2, 160))], ' ') AS body
"""


@cache
def database() -> duckdb.DuckDBPyConnection:
    db = duckdb.connect()
    db.execute(MACROS)
    return db


def select(columns: str, ids: range) -> duckdb.DuckDBPyRelation:
    return database().sql(f"SELECT {columns} FROM range({ids.start}, {ids.stop}) t(i)")


def copy(columns: str, ids: range, file: Path, options: str = "") -> None:
    """Write rows in the format that the file's extension names."""
    query = f"SELECT {columns} FROM range({ids.start}, {ids.stop}) t(i)"
    database().execute(f"COPY ({query}) TO '{file}' {options}")


def events() -> Iterator[str]:
    step = 20_000
    for start in count(0, step):
        query = f"SELECT {EVENTS} FROM range({start}, {start + step}) t(i)"
        for (line,) in database().sql(f"SELECT to_json(e)::VARCHAR FROM ({query}) e").fetchall():
            yield line + "\n"


def parts(ids: range, rows: int) -> Iterator[tuple[int, range]]:
    return enumerate(ids[start : start + rows] for start in ids[::rows])
