"""Other engines read the chunks that Alluvia passes on from other writers' Parquet files."""

import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.filters import Filter, at_bounds
from harness.rows import select
from harness.stream import Stream

# A row group needs about so many rows to be copied.
GROUP = 20_000
POINT = pa.struct({"x": pa.float64(), "tags": pa.list_(pa.string())})
SCHEMA = pa.schema(
    [
        pa.field("id", pa.int64(), nullable=False),
        pa.field("small", pa.int16()),
        pa.field("day", pa.date32()),
        pa.field("moment", pa.timestamp("us", "UTC")),
        pa.field("ratio", pa.float32()),
        pa.field("cost", pa.decimal128(12, 3)),
        pa.field("wide", pa.decimal128(38, 3)),
        pa.field("flag", pa.bool_()),
        pa.field("word", pa.string(), nullable=False),
        pa.field("kind", pa.string()),
        pa.field("unused", pa.string()),
        pa.field("point", POINT),
        pa.field("counts", pa.list_(pa.field("element", pa.int32(), nullable=False))),
    ]
)


def make_rows():
    rng = random.Random(1)

    def maybe(value):
        return None if rng.random() < 0.15 else value

    def some(make):
        return maybe([make() for _ in range(rng.randrange(3))])

    def kind():
        return rng.choice(["", "é", "b", "kind"])

    return [
        {
            "id": n,
            "small": maybe(rng.randrange(-20, 20)),
            "day": maybe(date(2020, 1, 1) + timedelta(rng.randrange(50))),
            "moment": maybe(datetime.fromtimestamp(rng.randrange(2**31), UTC)),
            "ratio": maybe(rng.randrange(-(2**20), 2**20) / 64),
            "cost": maybe(Decimal(rng.randrange(-(10**9), 10**9)).scaleb(-3)),
            "wide": maybe(Decimal(rng.randrange(-(10**25), 10**25)).scaleb(-3)),
            "flag": maybe(rng.random() < 0.5),
            "word": f"{kind()}{rng.random()}",
            "kind": maybe(kind()),
            "unused": None,
            "point": maybe({"x": maybe(rng.random()), "tags": some(lambda: maybe(kind()))}),
            "counts": some(lambda: rng.randrange(9)),
        }
        for n in range(2 * GROUP)
    ]


ROWS = make_rows()
TABLE = pa.Table.from_pylist(ROWS, SCHEMA)


def by_pyarrow(**settings):
    def write(file, request):
        few = ["small", "day", "kind", "unused", "point.tags.list.element", "counts.list.element"]
        pq.write_table(TABLE, file, GROUP, use_dictionary=few, data_page_size=30_000, **settings)

    return write


def by_duckdb(version):
    def write(file, request):
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
            db.register("source", TABLE)
            db.sql(f"COPY source TO '{file}' (ROW_GROUP_SIZE {GROUP}, PARQUET_VERSION {version})")

    return write


def by_polars(file, request):
    polars.DataFrame(TABLE).write_parquet(file, row_group_size=GROUP)


def by_spark(file, request):
    frame = request.getfixturevalue("spark").createDataFrame(TABLE).coalesce(1)
    frame.write.option("maxRecordsPerFile", GROUP).parquet(str(file.with_suffix("")))


WRITERS = {
    "pyarrow-v1-snappy": by_pyarrow(data_page_version="1.0", store_decimal_as_integer=True),
    "pyarrow-v1-zstd": by_pyarrow(data_page_version="1.0", compression="zstd"),
    "pyarrow-v2-snappy": by_pyarrow(data_page_version="2.0"),
    "pyarrow-v2-zstd": by_pyarrow(data_page_version="2.0", compression="zstd"),
    "pyarrow-gzip": by_pyarrow(compression="gzip"),
    "duckdb-v1": by_duckdb("V1"),
    "duckdb-v2": by_duckdb("V2"),
    "polars": by_polars,
    "spark": by_spark,
}


@pytest.fixture(scope="module", params=WRITERS)
def copied(request, tmp_path_factory):
    stream = Stream(tmp_path_factory.mktemp("copied"))
    folder = stream.source / "month=3"
    folder.mkdir()
    WRITERS[request.param](folder / "a.parquet", request)
    stream.run()
    return stream


def test_row_groups_stay_as_they_were(copied):
    def groups(files):
        footers = [pq.read_metadata(file) for file in files]
        return sorted(f.row_group(i).num_rows for f in footers for i in range(f.num_row_groups))

    assert groups(copied.table.data_files()) == groups(copied.source.rglob("*.parquet"))


def test_pages_have_sound_checksums(copied):
    for file in copied.table.data_files():
        pq.read_table(file, page_checksum_verification=True)


def test_engines_read_every_value(reader, copied):
    rows = reader.rows(copied.table)

    assert select(rows, *SCHEMA.names) == ROWS
    assert {(row["month"], row["_rescued_data"]) for row in rows} == {(3, None)}


def test_filters_lose_no_row(reader, copied):
    filters = [
        Filter("kind", "=", "é", "STRING"),
        Filter("point.x", "IS NULL"),
        *list(at_bounds([ROWS], "word", "STRING"))[-2:],
        *list(at_bounds([ROWS], "wide", "DECIMAL(38,3)"))[-2:],
    ]

    assert reader.wrong_answers(copied.table, ROWS, filters) == []
