"""Alluvia shares a table with delta-rs and with Spark."""

import shlex
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from harness.readers import Arrow, DataFusion, Spark
from harness.rows import by_id, exact, select
from harness.stream import alluvia
from harness.writers import APP_ID, ARROW_COLUMNS


def rows(*ids):
    seen = datetime(2026, 3, 1, 9, 15, 0, 80758, UTC)
    return [
        {"id": i, "name": f"né {i}", "price": Decimal("-1.50"), "seen": seen, "tags": ["a", None]}
        for i in ids
    ]


def load(stream, *ids):
    """Land a file, and check that a run loads it and nothing else."""
    stream.land(rows(*ids))
    summary = stream.run()
    assert (summary["filesLoaded"], summary["rowsWritten"]) == (1, len(ids))


@pytest.fixture
def table(stream):
    return stream.table


@pytest.fixture
def loaded(stream):
    """Alluvia's own table, with ids 1 to 3 from version 0 and 4 to 6 from version 1."""
    load(stream, 1, 2, 3)
    load(stream, 4, 5, 6)


def test_append_across_checkpoints(writer, stream, table, spark):
    writer.create(table)
    writer.append(table, rows(1, 2), txn=6)
    writer.append(table, rows(3), txn=7)
    writer.delete(table, "id = 2")
    tombstones = {remove["path"] for remove in table.actions("remove")}
    writer.checkpoint(table)
    table.clean_log()

    load(stream, 4, 5)
    stream.checkpoint()
    table.clean_log()

    [ours] = table.log.glob("*.checkpoint.parquet")
    removes = pq.read_table(ours)["remove"].drop_null().to_pylist()
    assert {remove["path"] for remove in removes} == tombstones != set()
    assert DeltaTable(table.path).transaction_version(APP_ID) == 7
    for reader in Arrow(), DataFusion(), Spark(spark):
        assert exact(select(reader.rows(table), *ARROW_COLUMNS.names)) == exact(rows(1, 3, 4, 5))

    # Now the stream's own txn has to come back out of their checkpoint.
    writer.append(table, rows(6), txn=8)
    writer.checkpoint(table)
    table.clean_log()
    load(stream, 7)

    assert Arrow().ids(table) == [1, 3, 4, 5, 6, 7]
    report = stream.verify()
    assert (report["rows"], report["rowsOfOthers"]) == (6, 3)


def test_head(writer, stream, table):
    writer.create(table)
    writer.append(table, [*rows(1, 2), {"id": 3}], txn=1)
    writer.delete(table, "id = 2")

    printed = {"price": -1.5, "seen": "2026-03-01T09:15:00.080758Z"}
    assert by_id(stream.head()) == [
        rows(1)[0] | printed,
        dict.fromkeys(ARROW_COLUMNS.names) | {"id": 3},
    ]


@pytest.mark.usefixtures("loaded")
def test_deleted_rows_are_no_fault(writer, stream, table):
    writer.delete(table, "id >= 3")  # part of one file and all of the other

    report = stream.verify()
    assert (report["rows"], report["rowsDeleted"], report["rowsLost"]) == (2, 4, 0)
    load(stream, 7)
    assert Arrow().ids(table) == [1, 2, 7]


@pytest.mark.usefixtures("loaded")
def test_optimize_changes_nothing(writer, stream, table):
    writer.optimize(table)

    report = stream.verify()
    assert (report["dataFiles"], report["rows"], report["rowsDeleted"]) == (1, 6, 0)
    load(stream, 7)
    assert Arrow().ids(table) == [1, 2, 3, 4, 5, 6, 7]


def advised(stream, way):
    """Run the command that a stopped run prints."""
    lines = alluvia(*stream.run_args(), status=1).stderr.splitlines()
    [line] = [line for line in lines if line.endswith(f"--after-restore {way}")]
    alluvia(*shlex.split(line)[1:])


@pytest.mark.usefixtures("loaded")
def test_restore_stops_the_stream(writer, stream, table):
    writer.restore(table, 0)
    stream.land(rows(7))

    assert "RESTORE at table version 2" in stream.refusal()
    assert Arrow().ids(table) == [1, 2, 3]

    writer.restore(table, 1)  # as the message advises
    assert stream.run()["filesLoaded"] == 1
    assert Arrow().ids(table) == [1, 2, 3, 4, 5, 6, 7]


@pytest.mark.usefixtures("loaded")
@pytest.mark.parametrize("way", ["reload", "skip"])
@pytest.mark.parametrize("kept", [[1, 2, 3], []], ids=["restore", "replace"])
def test_ways_on(writer, stream, table, kept, way):
    if kept:
        writer.restore(table, 0)
    else:
        writer.replace(table)
    stream.land(rows(7))

    advised(stream, way)
    load(stream, 8)
    assert Arrow().ids(table) == [*(range(1, 7) if way == "reload" else kept), 7, 8]
    assert stream.verify()["rowsLost"] == 0


def test_a_constraint_outside_the_subset_is_refused_by_name(writer, stream, table):
    writer.create(table)
    writer.add_constraint(table, "cbrt(id) > 0")
    before = table.contents()
    stream.land(rows(1))

    assert "the function cbrt is not supported" in stream.refusal()
    assert table.contents() == before
