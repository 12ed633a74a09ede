"""Each record lands once, whenever a run is killed."""

import json
import shutil
from functools import partial
from random import Random

from harness.race import lifetime, miscounted, race
from harness.stream import Stream

KILLS = 200
SEED = 1


def land_files(stream, ids, count, random):
    """Land files whose rows continue ids. A few bring a new column, so schema changes race too."""
    for _ in range(count):
        new = range(len(ids), len(ids) + random.randint(1, 50))
        column = f"extra_{new.start}" if random.random() < 0.02 else "text"
        stream.land({"id": i, column: "x"} for i in new)
        ids.extend(new)


def test_racing_copies_survive_kills(stream, tmp_path):
    random, ids, trial = Random(SEED), [], Stream(tmp_path / "trial")
    land_files(trial, [], 20, Random(SEED))
    land = partial(land_files, stream, ids, 10, random)
    race(stream, kills=KILLS, seconds=lifetime(trial), land=land, random=random)
    assert stream.table.checkpoints(), "the runs were killed too early to prove anything"

    stream.run()

    assert miscounted(stream.table, ids) == {}
    assert stream.verify()["rows"] == len(ids)


def test_a_doubled_file_is_caught(stream):
    for ids in [0, 1, 2], [3, 4, 5]:
        stream.land({"id": i} for i in ids)
        stream.run()
    table = stream.table
    assert miscounted(table, range(6)) == {}

    add = next(table.actions("add"))
    shutil.copy(table.path / add["path"], table.path / "copy.parquet")
    table.commit(table.version() + 1).write_text(
        json.dumps({"add": add | {"path": "copy.parquet"}})
    )

    assert miscounted(table, range(6)) == {0: 2, 1: 2, 2: 2}
    assert stream.verify(status=1)["rowsDoubled"] == 3
