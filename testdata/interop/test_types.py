"""Every engine reads every type that Alluvia writes, to the exact value."""

from datetime import UTC, date, datetime
from decimal import Decimal
from hashlib import md5
from math import inf, nan
from pathlib import Path
from random import Random

import duckdb
import pyarrow.parquet as pq
import pytest
from pyspark.sql.types import StructType

from harness.rows import OWN_COLUMNS, exact, select
from harness.samples import Log, Sample, ddl, numbered
from harness.scalars import SCALARS
from harness.stream import Stream

NESTED = Sample.declared(
    {
        "id": "BIGINT",
        "point": "STRUCT<y: INT, x: STRUCT<price: DECIMAL(38,2), seen: TIMESTAMP_NTZ>>",
        "list": "ARRAY<STRING>",
        "structs": "ARRAY<STRUCT<n: SMALLINT, days: ARRAY<DATE>>>",
        "lists": "ARRAY<ARRAY<DOUBLE>>",
        "map": "MAP<STRING, BIGINT>",
        "maps": "ARRAY<MAP<STRING, STRUCT<on: BOOLEAN>>>",
    },
    numbered(
        [
            [
                {
                    "point": {"y": 0, "x": {"price": Decimal("-0.01"), "seen": datetime.min}},
                    "list": ["a", None, ""],
                    "structs": [{"n": 1, "days": [date.min, None]}, None, {"n": 2, "days": []}],
                    "lists": [[-0.0, nan], [], None, [None, -inf]],
                    "map": {"a": 0, "A": None, "": 2**63 - 1},
                    "maps": [{"a": {"on": False}, "b": None}, {}, None, {"c": {"on": None}}],
                },
                {},
                {"list": [], "structs": [], "lists": [], "map": {}, "maps": []},
                {"list": [None], "structs": [None], "lists": [None], "maps": [None]},
                {"point": {"y": None, "x": None}, "lists": [[]], "maps": [{}]},
                {"point": {"y": None, "x": {"price": None, "seen": None}}, "lists": [[None]]},
                {"structs": [{"n": None, "days": None}], "map": {"a": None}},
            ],
            [{}],
        ]
    ),
)

NOT_NULL = Sample.declared(
    {"id": "BIGINT NOT NULL", "point": "STRUCT<x: INT NOT NULL>"},
    [[{"id": 1, "point": {"x": 0}}, {"id": 2, "point": {"x": -1}}]],
)

INFERRED_TYPES = {
    "id": "BIGINT",
    "flag": "BOOLEAN",
    "big": "BIGINT",
    "ratio": "DOUBLE",
    "price": "DECIMAL(38,2)",
    "day": "DATE",
    "seen": "TIMESTAMP",
    "zip": "STRING",
}
INFERRED_ROWS = [
    {
        "id": 1,
        "flag": True,
        "big": 2**53 + 1,
        "ratio": 0.1,
        "price": Decimal("99999999999999.99"),
        "day": date(2024, 2, 29),
        "seen": datetime(2026, 3, 1, 8, 15, 0, 80758, UTC),
        "zip": "00501",
    },
    dict.fromkeys(INFERRED_TYPES) | {"id": 2, "ratio": 3.0, "price": Decimal("-1.50")},
]

INFERRED_JSON = Sample(
    files=[
        """{"id": 1, "flag": true, "big": 9007199254740993, "ratio": 0.1,
            "price": 99999999999999.99, "day": "2024-02-29",
            "seen": "2026-03-01T09:15:00.080758+01:00", "zip": "00501",
            "user": {"name": "Zo\\u00eb \\ud83d\\ude00", "scores": [[1], []]}}
           {"id": 2, "ratio": 3, "price": -1.5}"""
    ],
    rows=[
        INFERRED_ROWS[0] | {"user": {"name": "Zoë 😀", "scores": [[1], []]}},
        INFERRED_ROWS[1] | {"user": None},
    ],
    columns=INFERRED_TYPES | {"user": "STRUCT<name: STRING, scores: ARRAY<ARRAY<BIGINT>>>"},
)

INFERRED_CSV = Sample(
    files=[
        "id,flag,big,ratio,price,day,seen,zip\n"
        "1,true,9007199254740993,0.1,99999999999999.99,2024-02-29,"
        "2026-03-01 08:15:00.080758,00501\n"
        "2,,,3,-1.5,,,\n"
    ],
    rows=INFERRED_ROWS,
    columns=INFERRED_TYPES,
    extension="csv",
)

ADDED_LATER = Sample(
    files=[
        '{"id": 1, "user": {"home": {"city": "Oslo"}}, "items": [{"sku": "A"}]}',
        '{"id": 2, "user": {"home": {"zip": "0150"}, "age": 40}, "note": "new"}',
        '{"id": 3, "items": [{"sku": "B", "size": {"cm": 2}}, null]}',
    ],
    rows=[
        {
            "id": 1,
            "user": {"home": {"city": "Oslo", "zip": None}, "age": None},
            "items": [{"sku": "A", "size": None}],
            "note": None,
        },
        {
            "id": 2,
            "user": {"home": {"city": None, "zip": "0150"}, "age": 40},
            "items": None,
            "note": "new",
        },
        {"id": 3, "user": None, "items": [{"sku": "B", "size": {"cm": 2}}, None], "note": None},
    ],
    columns={
        "id": "BIGINT",
        "user": "STRUCT<home: STRUCT<city: STRING, zip: STRING>, age: BIGINT>",
        "items": "ARRAY<STRUCT<sku: STRING, size: STRUCT<cm: BIGINT>>>",
        "note": "STRING",
    },
)

RENAMED = Sample(
    files=[
        '{"id": 1, "Order ID": 7, "a=b": {"net (EUR)": 2}, "x.y": "dot", "größe": [{"a;b": 3}]}',
        '{"id": 2, "Order ID": 8, "Order,ID": 9}',
    ],
    rows=[
        {"id": 1, "Order_ID": 7, "Order_ID_2": None}
        | {"a_b": {"net_EUR": 2}, "x.y": "dot", "größe": [{"a_b": 3}]},
        {"id": 2, "Order_ID": 8, "Order_ID_2": 9} | {"a_b": None, "x.y": None, "größe": None},
    ],
    columns={
        "id": "BIGINT",
        "Order_ID": "BIGINT",
        "a_b": "STRUCT<net_EUR: BIGINT>",
        "x.y": "STRING",
        "größe": "ARRAY<STRUCT<a_b: BIGINT>>",
        "Order_ID_2": "BIGINT",
    },
)

SAMPLES = {
    "scalars": SCALARS,
    "nested": NESTED,
    "not-null": NOT_NULL,
    "inferred-json": INFERRED_JSON,
    "inferred-csv": INFERRED_CSV,
    "added-later": ADDED_LATER,
    "renamed": RENAMED,
}
each_sample = pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)


@each_sample
@pytest.mark.parametrize("log", Log)
def test_values(reader, sample, log, tmp_path):
    rows = reader.rows(sample.load(tmp_path, log))

    assert set(rows[0]) == {*sample.columns, *OWN_COLUMNS}
    assert exact(select(rows, *sample.columns)) == exact(sample.rows)
    assert {row["_rescued_data"] for row in rows} == {None}


@each_sample
def test_spark_sees_the_types(spark, sample, tmp_path):
    frame = spark.read.format("delta").load(str(sample.load(tmp_path))).drop(*OWN_COLUMNS)

    assert frame.schema.simpleString() == StructType.fromDDL(ddl(sample.columns)).simpleString()


def test_spark_enforces_not_null(spark, tmp_path):
    table = NOT_NULL.load(tmp_path)

    with pytest.raises(Exception, match="NOT NULL constraint violated for column: id"):
        spark.sql(f"INSERT INTO delta.`{table}` (id) VALUES (NULL)")


def test_dictionary_that_overflows(reader, stream):
    random = Random(1)
    values = ["same"] * 30_000 + [
        random.randbytes(100).hex() if i % 7 else None for i in range(60_000)
    ]
    rows = [{"id": i, "text": value, "list": [value, "same"]} for i, value in enumerate(values)]
    stream.land(rows)
    stream.run()

    # The file may be split, and only its first range starts with repeats.
    chunks = [pq.read_metadata(file).row_group(0).column(1) for file in stream.table.data_files()]
    (chunk,) = (chunk for chunk in chunks if chunk.has_dictionary_page)
    dictionary_size = chunk.data_page_offset - chunk.dictionary_page_offset
    assert 0 < dictionary_size < chunk.total_compressed_size / 2
    assert select(reader.rows(stream.table), "id", "text", "list") == rows


def test_readme_example(reader, tmp_path):
    stream = Stream(tmp_path, source=Path(__file__).parent.parent / "landing")
    start = datetime.now(UTC).replace(microsecond=0)
    assert stream.run()["filesLoaded"] == 3
    assert stream.run()["filesLoaded"] == 0

    rows = reader.rows(stream.table)
    assert [row["total"] for row in rows] == [19.99, 5, 120.5, 42.1, 7.25, 64, 15.75]
    assert [row["gift"] for row in rows] == [None] * 5 + [True, False]
    assert start <= rows[1].pop("_ingested_at") <= datetime.now(UTC)
    assert exact(rows[1]) == exact(
        {
            "id": 2,
            "placed_at": datetime(2026, 3, 1, 10, 40, 30, tzinfo=UTC),
            "zip": "10001",
            "total": 5.0,
            "items": [{"sku": "B-200", "qty": 2}, {"sku": "C-300", "qty": 1}],
            "gift": None,
            "day": date(2026, 3, 1),
            "_rescued_data": None,
            "_source_file": str(stream.source / "day=2026-03-01" / "orders-001.json"),
        }
    )


def test_hashes_are_packed_tighter_unless_a_codec_is_asked_for(tmp_path, reader):
    rows = [{"id": i, "hash": md5(b"%d" % i).hexdigest()} for i in range(3000)]
    for flags, codecs in ((), {"SNAPPY", "ZSTD"}), (("-o", "compression=snappy"), {"SNAPPY"}):
        stream = Stream(tmp_path / str(len(flags)))
        stream.land(rows)
        stream.run(*flags)
        query = "SELECT DISTINCT compression FROM parquet_metadata(?)"
        found = duckdb.execute(query, [stream.table.delta().file_uris()]).fetchall()
        assert {codec for (codec,) in found} == codecs
        assert [row["hash"] for row in reader.rows(stream.table)] == [row["hash"] for row in rows]


@pytest.mark.parametrize("mode", ["EXCEPTION", "LEGACY", "CORRECTED"])
def test_spark_reads_old_dates_alike_in_each_rebase_mode(spark, mode, tmp_path):
    old = {"day": date.min, "instant": datetime(1500, 3, 1, 12, tzinfo=UTC)}
    columns = {"id": "BIGINT", "day": "DATE", "instant": "TIMESTAMP"}
    table = Sample.declared(columns, numbered([[old]])).load(tmp_path, next(iter(Log)))
    setting = "spark.sql.parquet.datetimeRebaseModeInRead"

    spark.conf.set(setting, mode)
    try:
        rows = spark.sql(f"SELECT string(day), string(instant) FROM delta.`{table}`").collect()
    finally:
        spark.conf.unset(setting)

    assert [tuple(row) for row in rows] == [("0001-01-01", "1500-03-01 12:00:00")]
