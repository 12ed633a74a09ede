"""Other engines judge the tables that a stream merges into, and change them in between."""

from collections import Counter
from random import Random

import pyarrow as pa
import pytest
from deltalake import DeltaTable

from harness.filters import Filter
from harness.race import lifetime, race
from harness.readers import Arrow, DataFusion, Spark
from harness.stream import Stream, alluvia, options

MERGE = ("--merge-key=id", "--sequence-by=seq", "--delete-when=op = 'D'", "--select=id, seq, v, p")
VECTORS = options("delta.enableDeletionVectors=true")
FEED = options("delta.enableChangeDataFeed=true")
TAKES_OUT = "delete", "update_preimage"


class Database:
    """Rows that change at random. Their events come in any order, since each has a sequence."""

    def __init__(self, stream, keys):
        self.stream, self.keys, self.random = stream, keys, Random(1)
        self.rows, self.seq, self.held = {}, 0, []

    def change(self, count):
        for _ in range(count):
            self.seq += 1
            id = self.random.randrange(self.keys)
            row = {"id": id, "seq": self.seq, "v": f"é{self.seq}", "p": self.seq % 3}
            if self.random.random() < 0.2:
                self.rows.pop(id, None)
                self.held.append({"id": id, "seq": self.seq, "op": "D"})
            else:
                self.rows[id] = row
                self.held.append(row | {"op": "U"})
        self.random.shuffle(self.held)
        self.send(len(self.held) - 3)

    def send(self, count=None):
        self.stream.land(self.held[:count])
        del self.held[:count]

    def check(self, *readers):
        want = [self.rows[id] for id in sorted(self.rows)]
        for reader in readers:
            rows = reader.rows(self.stream.table)
            assert [{name: row[name] for name in want[0]} for row in rows] == want
        assert self.stream.verify()["rows"] == len(want)


@pytest.mark.parametrize(
    "flags",
    [[], VECTORS, [*VECTORS, "--partition-by=p", *options("delta.columnMapping.mode=name")]],
    ids=["rewriting", "vectors", "mapped"],
)
def test_the_table_equals_the_database(stream, spark, flags):
    database = Database(stream, 2000)
    for count in [4000] + [20] * 12:
        database.change(count)
        stream.run(*MERGE, *flags)
    database.send()
    stream.run(*MERGE, *flags)

    assert stream.table.checkpoints()
    assert any("deletionVector" in add for add in stream.table.actions("add")) == bool(flags)
    readers = [Spark(spark), DataFusion()] + ([] if flags else [Arrow()])
    database.check(*readers)
    filters = [Filter("seq", ">", 4000, "BIGINT"), Filter("id", "<", 50, "BIGINT")]
    assert readers[0].wrong_answers(stream.table, list(database.rows.values()), filters) == []
    ids = database.rows
    extremes = spark.sql(f"SELECT count(*), min(id), max(id) FROM delta.`{stream.table}`").first()
    assert tuple(extremes) == (len(ids), min(ids), max(ids))
    assert spark.sql(f"DESCRIBE HISTORY delta.`{stream.table}`").first().operation == "MERGE"

    alluvia("optimize", stream.table)
    database.check(*readers)


def test_spark_deletes_and_packs_between_merges(stream, spark, writer_of_spark):
    database = Database(stream, 500)

    def merge(count):
        database.change(count)
        database.send()
        stream.run(*MERGE, *VECTORS)

    merge(1000)
    merge(10)
    writer_of_spark.delete(stream.table, "id < 20")
    database.rows = {id: row for id, row in database.rows.items() if id >= 20}
    merge(10)
    writer_of_spark.optimize(stream.table)
    merge(10)
    database.check(Spark(spark), DataFusion())


@pytest.mark.parametrize("flags", [[], VECTORS], ids=["rewriting", "vectors"])
def test_racing_merges_survive_kills(stream, tmp_path, flags):
    trial, database = Stream(tmp_path / "trial"), Database(stream, 3000)
    for _ in range(10):
        Database(trial, 3000).change(30)
    database.change(5000)

    def land():
        for _ in range(4):
            database.change(10)

    seconds = lifetime(trial, *MERGE, *flags)
    race(stream, *MERGE, *flags, kills=40, seconds=seconds, land=land, random=Random(1))
    database.send()
    stream.run(*MERGE, *flags)
    database.check(DataFusion())


@pytest.mark.parametrize(
    "flags",
    [[], [*VECTORS, "--partition-by=p", *options("delta.columnMapping.mode=name")]],
    ids=["rewriting", "mapped"],
)
def test_the_change_feed_replays_to_the_table(stream, spark, flags):
    database, merged = Database(stream, 300), Counter()
    for count in 200, 5, 50, 5, 400:
        database.change(count)
        database.send()
        merged.update(stream.run(*MERGE, *FEED, *flags)["merged"])

    read = spark.read.options(readChangeFeed="true", startingVersion=0)
    feeds = [read.load(str(stream.table), "delta").toArrow()]
    if not flags:
        feeds.append(pa.table(DeltaTable(stream.table.path).load_cdf(0).read_all()))
    for feed in feeds:
        rows, kinds = {}, Counter()
        for change in sorted(feed.to_pylist(), key=in_order):
            row = {name: change[name] for name in ("id", "seq", "v", "p")}
            kinds[change["_change_type"]] += 1
            if change["_change_type"] in TAKES_OUT:
                assert rows.pop(row["id"]) == row
            else:
                assert rows.setdefault(row["id"], row) is row
        assert rows == database.rows
        counted = kinds["insert"], kinds["update_postimage"], kinds["delete"]
        assert counted == (merged["inserted"], merged["updated"], merged["deleted"])


def in_order(change):
    return change["_commit_version"], change["_change_type"] not in TAKES_OUT
