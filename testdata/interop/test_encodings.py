"""Every engine reads the encodings and codecs that Alluvia chooses for a column's values."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from hashlib import md5
from random import Random

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from harness.filters import Filter
from harness.rows import Row, select
from harness.samples import Sample
from harness.table import Table

ROWS = 150_000
START = datetime(2026, 1, 1, tzinfo=UTC)
DELTAS, DICTIONARY = "DELTA_BINARY_PACKED", "RLE_DICTIONARY"

# Each column's type, and its encodings beside PLAIN and RLE.
COLUMNS = {
    "id": ("BIGINT", {DELTAS}),
    "at": ("TIMESTAMP", {DELTAS}),
    "day": ("DATE", {DELTAS}),
    "small": ("SMALLINT", {DELTAS}),
    "cents": ("DECIMAL(9,2)", {DELTAS}),
    "amount": ("DECIMAL(18,4)", {DELTAS}),
    "wraps": ("INT", {DELTAS}),
    "wraps_long": ("BIGINT", {DELTAS}),
    "gaps": ("BIGINT", {DELTAS}),
    "runs": ("BIGINT", {DICTIONARY, DELTAS}),
    "list": ("ARRAY<BIGINT>", {DELTAS}),
    "price": ("DOUBLE", set()),
    "city": ("STRING", {DICTIONARY}),
    "hash": ("STRING", set()),
}


def wrap(n: int, bits: int) -> int:
    half = 1 << bits - 1
    return (n + half) % (2 * half) - half


def make_row(i: int, random: Random) -> Row:
    return {
        "id": i,
        "at": START + timedelta(microseconds=i * 250_000 + random.randrange(1000)),
        "day": date(1900, 1, 1) + timedelta(days=i),
        "small": wrap(i, 16),
        "cents": Decimal(random.randrange(-(10**6), 10**6)).scaleb(-2),
        "amount": Decimal(random.randrange(-(10**9), 10**9)).scaleb(-4),
        "wraps": wrap(i * 100_003 + random.randrange(9), 32),
        "wraps_long": wrap(i * (2**49 + 12345) + random.randrange(9), 64),
        "gaps": None if i == 300 or (i > 1000 and random.randrange(3) == 0) else i * 7,
        "runs": i // 3,
        # Its nulls fill whole pages, before and after those with values.
        "list": [None] * 300 if i % 75_000 < 2500 else [i, None, i + 10**6][: i % 4],
        "price": random.randrange(10**7) / 100,
        "city": f"city {random.randrange(9000)}",
        "hash": md5(b"%d" % i).hexdigest(),
    }


@pytest.fixture(scope="module")
def rows() -> list[Row]:
    random = Random(1)
    return [make_row(i, random) for i in range(ROWS)]


@pytest.fixture(scope="module")
def table(tmp_path_factory: pytest.TempPathFactory, rows: list[Row]) -> Table:
    sample = Sample.declared({name: type for name, (type, _) in COLUMNS.items()}, [rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GOMAXPROCS", "1")  # One task then writes all the rows.
        return sample.load(tmp_path_factory.mktemp("encodings"))


def chunks(table: Table) -> dict[str, pq.ColumnChunkMetaData]:
    (file,) = table.path.glob("part-alluvia-*.parquet")
    group = pq.read_metadata(file).row_group(0)
    columns = map(group.column, range(group.num_columns))
    return {column.path_in_schema.split(".")[0]: column for column in columns}


def assert_same(got: pa.Table, rows: list[Row]) -> None:
    want = pa.Table.from_pylist(rows)
    assert got.select(list(COLUMNS)).cast(want.schema).sort_by("id").equals(want)


def test_encodings_suit_the_values(table):
    found = chunks(table)
    for name, (_, encodings) in COLUMNS.items():
        assert set(found[name].encodings) - {"PLAIN", "RLE"} == encodings, name
        assert found[name].compression == ("ZSTD" if name == "hash" else "SNAPPY"), name


def test_engines_read_them(table, rows, reader):
    assert_same(reader.fetch(table, None, None), rows)
    filters = [Filter("gaps", "IS NULL"), Filter("runs", ">", 49_000, "BIGINT")]
    assert reader.wrong_answers(table, rows, filters) == []


def test_polars_reads_them(table, rows):
    frame = pl.scan_parquet(table.data_files())
    assert_same(frame.collect().to_arrow(), rows)
    city = rows[300]["city"]
    some = frame.filter(pl.col("city") == city).collect().to_arrow()
    assert_same(some, [row for row in rows if row["city"] == city])


def test_pages_have_sound_checksums(table):
    assert pq.read_table(table.data_files(), page_checksum_verification=True).num_rows == ROWS


@pytest.mark.parametrize("whose", ["another's", "names a codec"])
def test_other_tables_keep_to_plain_pages_and_dictionaries(stream, rows, whose):
    some = select(rows[:5000], "id", "hash")
    flags: tuple[str, ...] = ("-o", "compression=snappy")
    if whose == "another's":
        write_deltalake(stream.table.path, pa.Table.from_pylist(some[:1]))
        flags = ()
    stream.land(some)
    stream.run(*flags)
    for chunk in chunks(stream.table).values():
        assert DELTAS not in chunk.encodings
        assert chunk.compression == "SNAPPY"
