"""Each record lands once, whenever a run is killed."""

import json
import shutil
import time
from contextlib import ExitStack
from random import Random

import pytest

from harness.race import SMALL_BATCHES, Racer, miscounted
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


@pytest.fixture
def lifetime(tmp_path):
    """The seconds that a few batches take here. Kills within them reach every phase of a run."""
    stream = Stream(tmp_path / "trial")
    land_files(stream, [], 20, Random(SEED))
    start = time.monotonic()
    stream.run(*SMALL_BATCHES)
    return time.monotonic() - start


def test_racing_copies_survive_kills(stream, lifetime):
    random, ids, kills = Random(SEED), [], 0
    land_files(stream, ids, 10, random)
    with ExitStack() as stack:
        racers = [Racer(stream, name, random) for name in ("a", "b")]
        for racer in racers:
            stack.callback(racer.kill)
        for _ in range(20 * KILLS):
            land_files(stream, ids, 10, random)
            time.sleep(random.uniform(0, lifetime))
            racer = random.choice(racers)
            kills += racer.kill()
            if kills == KILLS:
                break
            racer.start()
    assert kills == KILLS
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
