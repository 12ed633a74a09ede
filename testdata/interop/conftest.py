"""Fixtures. Run these tests with `make test-interop`, which sets ALLUVIA_BINARY and DELTA_JARS."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest
from pyspark.sql import SparkSession

from harness.readers import Arrow, DataFusion, DuckDB, Reader, Spark
from harness.stream import Stream
from harness.writers import DeltaRsWriter, SparkWriter, Writer


@pytest.fixture(scope="session")
def spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings: dict[str, str | int | float | bool | None] = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.driver.extraClassPath": f"{os.environ['DELTA_JARS']}/*",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.sql.session.timeZone": "UTC",
        "spark.driver.memory": "2g",
        # The tables are tiny, so compiling and scheduling would take most of the time.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m",
        "spark.sql.codegen.wholeStage": False,
        "spark.sql.adaptive.enabled": False,
        "spark.sql.shuffle.partitions": 1,
        "spark.databricks.delta.snapshotPartitions": 1,
    }
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
        yield session


@pytest.fixture(params=[Arrow, DataFusion, Spark, DuckDB])
def reader(request: pytest.FixtureRequest) -> Reader:
    if request.param is Spark:
        return Spark(request.getfixturevalue("spark"))
    engine: Reader = request.param()
    return engine


@pytest.fixture(params=[DeltaRsWriter, SparkWriter])
def writer(request: pytest.FixtureRequest) -> Writer:
    if request.param is SparkWriter:
        return SparkWriter(request.getfixturevalue("spark"))
    return DeltaRsWriter()


@pytest.fixture
def stream(tmp_path: Path) -> Stream:
    return Stream(tmp_path)
