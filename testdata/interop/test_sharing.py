"""Spark changes and streams a table while Alluvia appends to it, packs it and vacuums it."""

import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Lock

import pytest
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from harness.readers import Spark
from harness.stream import alluvia, command, options

PER_FILE = 10


@pytest.mark.parametrize("vectors", [False, True], ids=["rewrites", "deletion vectors"])
def test_spark_changes_the_table_while_we_append_and_compact(spark, stream, vectors):
    name, done, landed = f"delta.`{stream.table}`", Event(), [0]
    turn = Lock()
    flags = options(f"delta.enableDeletionVectors={vectors}")

    def append():
        ids = range(landed[0], landed[0] + PER_FILE)
        stream.land([{"id": i, "merged": False} for i in ids])
        stream.run(*flags)
        landed[0] += PER_FILE

    def keep_going():
        while not done.is_set():
            with turn:
                for _ in range(3):
                    append()
                # It gives up if Spark takes its files from under it again and again.
                subprocess.run(command("optimize", stream.table), capture_output=True)
                alluvia("vacuum", stream.table)
            time.sleep(2)

    def until_committed(sql):
        try:
            return spark.sql(sql).collect()
        except (PySparkException, Py4JJavaError) as error:
            if "CONCURRENT" not in str(error).upper():
                raise
        with turn:  # Spark's MERGE loses to every append, so it may never fit between two
            return spark.sql(sql).collect()

    for _ in range(3):
        append()
    with ThreadPoolExecutor(1) as pool:
        ours = pool.submit(keep_going)
        try:
            for n in range(2):
                until_committed(f"DELETE FROM {name} WHERE id = {10 * n}")
                until_committed(
                    f"MERGE INTO {name} t USING (SELECT {10 * n + 1} id) s ON t.id = s.id "
                    "WHEN MATCHED THEN UPDATE SET merged = true"
                )
                until_committed(f"OPTIMIZE {name}")
            until_committed(f"VACUUM {name}")
            until_committed(f"ALTER TABLE {name} ADD COLUMN theirs STRING")
        finally:
            done.set()
        ours.result()
    append()

    rows = Spark(spark).rows(stream.table)
    assert [row["id"] for row in rows] == [i for i in range(landed[0]) if i not in (0, 10)]
    assert [row["id"] for row in rows if row["merged"]] == [1, 11]
    assert stream.verify()["rowsDeleted"] == 2
    engines = Counter(
        (info["engineInfo"] == "Alluvia", info["operation"])
        for info in stream.table.actions("commitInfo")
    )
    assert engines[True, "OPTIMIZE"] > 0


def test_spark_stream_gets_each_row_once_through_compactions(spark, stream, tmp_path):
    def read_on():
        rows = spark.readStream.load(str(stream.table), "delta").select("id")
        query = rows.writeStream.option("checkpointLocation", str(tmp_path / "progress"))
        query.trigger(availableNow=True).start(str(tmp_path / "out"), "parquet").awaitTermination()

    packed = 0
    for first in 0, 40, 80:
        for n in range(first, first + 40):
            stream.land([{"id": n}])
        packed += stream.run(*options("maxFilesPerTrigger=1"))["filesCompacted"]
        if first == 40:
            alluvia("optimize", stream.table)
        read_on()
    assert packed > 0
    got = spark.read.parquet(str(tmp_path / "out")).collect()
    assert sorted(row["id"] for row in got) == list(range(120))
