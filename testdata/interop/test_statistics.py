"""Filters that skip files, row groups or pages by their statistics lose no row."""

from datetime import UTC, datetime
from math import inf, nan

import pyarrow.parquet as pq
import pytest

from harness.filters import Filter, at_bounds
from harness.readers import Arrow, DataFusion, Spark
from harness.samples import Log, Sample, numbered
from harness.scalars import BOUNDED, FILES, SCALARS, TYPES
from harness.stream import alluvia


@pytest.fixture(scope="module", params=Log)
def scalars(request, tmp_path_factory):
    return SCALARS.load(tmp_path_factory.mktemp("scalars"), request.param)


@pytest.mark.parametrize("column", TYPES)
def test_filters_at_bounds(reader, scalars, column):
    filters = at_bounds(FILES, column, TYPES[column])

    assert reader.wrong_answers(scalars, SCALARS.rows, filters) == []


@pytest.mark.parametrize("log", Log)
def test_filters_on_nested_fields(reader, log, tmp_path):
    files = numbered(
        [
            [{"a": {"b": {"n": -5}}, "list": [1]}, {"a": {"b": {"n": 3}}, "list": []}],
            [{"a": {"b": {"n": 4}}, "list": [None]}, {"a": {"b": None}}, {}],
            [{}],
        ]
    )
    columns = {"id": "BIGINT", "list": "ARRAY<INT>", "a": "STRUCT<b: STRUCT<n: INT>>"}
    sample = Sample.declared(columns, files)
    filters = [
        *at_bounds(files, "a.b.n", "INT"),
        *(Filter(name, test) for name in ("a", "list") for test in ("IS NULL", "IS NOT NULL")),
    ]

    assert reader.wrong_answers(sample.load(tmp_path, log), sample.rows, filters) == []


def many_pages():
    """Values for about five pages, with each odd one alone in a page of small numbers."""
    values = [i / 8 for i in range(160_000)]
    values[40_000], values[80_000], values[120_000] = inf, nan, -inf
    return values


NOT_FINITE = {
    "small-files": [[1.0, 2.0], [1.0, nan], [nan, 1.0], [nan], [1.0, inf], [-inf, 1.0, None]],
    "many-pages": [many_pages()],
}


@pytest.fixture(scope="module", params=[(n, log) for n in NOT_FINITE for log in Log], ids="-".join)
def not_finite(request, tmp_path_factory):
    name, log = request.param
    files = numbered([[{"x": x} for x in values] for values in NOT_FINITE[name]])
    sample = Sample.declared({"id": "BIGINT", "x": "DOUBLE"}, files)
    return sample.load(tmp_path_factory.mktemp("doubles"), log), sample.rows


def test_filters_on_nan_and_infinities(reader, not_finite):
    comparisons = [(">", 1e300), ("<", -1e300), ("=", inf), ("=", -inf), ("=", 1.0)]
    filters = [Filter("x", test, value, "DOUBLE") for test, value in comparisons]

    assert reader.wrong_answers(*not_finite, [*filters, Filter("x", "isnan")]) == []


@pytest.mark.parametrize("reader", [Arrow, DataFusion, Spark], indirect=True)
@pytest.mark.parametrize("log", Log)
def test_statistics_prune_files(reader, log, tmp_path):
    """A filter succeeds although the files that it should skip cannot be read."""
    sample = Sample.declared(SCALARS.columns, BOUNDED)
    table = sample.load(tmp_path, log)
    row = BOUNDED[1][0]
    for file in table.data_files():
        if row["id"] not in pq.read_table(file)["id"].to_pylist():
            file.write_bytes(bytes(file.stat().st_size))

    filters = [
        Filter(column, "=", row[column], type)
        for column, type in TYPES.items()
        if type not in ("BINARY", "BOOLEAN")  # which have no bounds
    ]
    assert reader.wrong_answers(table, sample.rows, filters) == []
    with pytest.raises(Exception, match=r"(?i)parquet"):
        reader.ids(table)


@pytest.mark.parametrize("reader", [Arrow, DataFusion, Spark], indirect=True)
@pytest.mark.parametrize("log", Log)
def test_extreme_values_leave_the_other_columns_their_bounds(reader, log, tmp_path):
    extreme = {"until": datetime.max.replace(tzinfo=UTC), "wall": datetime.max, "x": inf}
    files = numbered([[extreme, {"x": -inf}], [{"x": 1.0}]])
    columns = {"id": "BIGINT", "until": "TIMESTAMP", "wall": "TIMESTAMP_NTZ", "x": "DOUBLE"}
    sample = Sample.declared(columns, files)
    table = sample.load(tmp_path, log)
    found = [Filter(name, "=", value, columns[name]) for name, value in extreme.items()]
    assert reader.wrong_answers(table, sample.rows, found) == []

    wanted = files[1][0]["id"]
    for file in table.data_files():
        if wanted not in pq.read_table(file)["id"].to_pylist():
            file.write_bytes(bytes(file.stat().st_size))

    assert reader.wrong_answers(table, sample.rows, [Filter("id", "=", wanted, "BIGINT")]) == []


@pytest.fixture(scope="module")
def copied(tmp_path_factory):
    """A change to one column has copied the chunks of the others, with their statistics."""
    texts = ["a" * 200, "é" * 33 + "東" * 99, "é" * 33 + "😀" * 99, "😀" * 40, "z", ""]
    rows = [{"n": 1, "text": text, "x": i - 2.0} for i, text in enumerate(texts)]
    files = numbered([rows[:1], rows[1:3], rows[3:]])
    columns = {"id": "BIGINT", "n": "INT", "text": "STRING", "x": "DOUBLE"}
    table = Sample.declared(columns, files).load(tmp_path_factory.mktemp("copied"))
    replaced = list(table.data_files())
    alluvia("schema", "retype", table, "n", "BIGINT")
    for file in replaced:  # DuckDB reads every file in the folder
        file.unlink()
    return table, files, columns


@pytest.mark.parametrize("column", ["text", "x"])
def test_filters_on_copied_columns(reader, copied, column):
    table, files, columns = copied
    rows = [row for rows in files for row in rows]

    assert reader.wrong_answers(table, rows, at_bounds(files, column, columns[column])) == []
