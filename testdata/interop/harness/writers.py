"""Other engines as writers, of tables with the columns in COLUMNS."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, Transaction, write_deltalake
from pyspark.sql import SparkSession

from harness.rows import Row
from harness.table import Table

COLUMNS = "id BIGINT, name STRING, price DECIMAL(9,2), seen TIMESTAMP, tags ARRAY<STRING>"
ARROW_COLUMNS = pa.schema(
    {
        "id": pa.int64(),
        "name": pa.string(),
        "price": pa.decimal128(9, 2),
        "seen": pa.timestamp("us", "UTC"),
        "tags": pa.list_(pa.string()),
    }
)
APP_ID = "another-writer"


class Writer(Protocol):
    def create(
        self, table: Table, properties: Mapping[str, str] = {}, partitions: Sequence[str] = ()
    ) -> None: ...

    def append(self, table: Table, rows: list[Row], txn: int) -> None:
        """Add one data file, with a txn action of APP_ID at this version."""

    def add_constraint(self, table: Table, condition: str) -> None: ...
    def checkpoint(self, table: Table) -> None: ...
    def delete(self, table: Table, condition: str) -> None: ...
    def optimize(self, table: Table) -> None: ...
    def restore(self, table: Table, version: int) -> None: ...
    def replace(self, table: Table) -> None: ...


class DeltaRsWriter:
    def create(
        self, table: Table, properties: Mapping[str, str] = {}, partitions: Sequence[str] = ()
    ) -> None:
        DeltaTable.create(
            table.path, ARROW_COLUMNS, configuration=properties, partition_by=list(partitions)
        )

    def append(self, table: Table, rows: list[Row], txn: int) -> None:
        write_deltalake(
            table.path,
            pa.Table.from_pylist(rows, ARROW_COLUMNS),
            mode="append",
            schema_mode="merge",  # the rows lack the columns that Alluvia adds
            commit_properties=CommitProperties(app_transactions=[Transaction(APP_ID, txn)]),
        )

    def add_constraint(self, table: Table, condition: str) -> None:
        DeltaTable(table.path).alter.add_constraint({"rule": condition})

    def checkpoint(self, table: Table) -> None:
        DeltaTable(table.path).create_checkpoint()

    def delete(self, table: Table, condition: str) -> None:
        DeltaTable(table.path).delete(condition)

    def optimize(self, table: Table) -> None:
        DeltaTable(table.path).optimize.compact()

    def restore(self, table: Table, version: int) -> None:
        DeltaTable(table.path).restore(version)

    def replace(self, table: Table) -> None:
        DeltaTable.create(table.path, ARROW_COLUMNS, mode="overwrite")


class SparkWriter:
    def __init__(self, session: SparkSession) -> None:
        self.session = session

    def create(
        self, table: Table, properties: Mapping[str, str] = {}, partitions: Sequence[str] = ()
    ) -> None:
        sql = f"CREATE TABLE delta.`{table}` ({COLUMNS}) USING delta"
        if partitions:
            sql += f" PARTITIONED BY ({', '.join(partitions)})"
        if properties:
            sql += f" TBLPROPERTIES ({', '.join(f'{k!r} = {v!r}' for k, v in properties.items())})"
        self.session.sql(sql)

    def append(self, table: Table, rows: list[Row], txn: int) -> None:
        frame = self.session.createDataFrame(rows, COLUMNS).coalesce(1)
        frame.write.save(str(table), "delta", "append", txnAppId=APP_ID, txnVersion=txn)

    def add_constraint(self, table: Table, condition: str) -> None:
        self.session.sql(f"ALTER TABLE delta.`{table}` ADD CONSTRAINT rule CHECK ({condition})")

    def checkpoint(self, table: Table) -> None:
        # Delta has no SQL for this.
        jvm = self.session._jvm
        assert jvm is not None
        delta_log = jvm.org.apache.spark.sql.delta.DeltaLog
        delta_log.forTable(self.session._jsparkSession, str(table)).checkpoint()

    def delete(self, table: Table, condition: str) -> None:
        self.session.sql(f"DELETE FROM delta.`{table}` WHERE {condition}")

    def optimize(self, table: Table) -> None:
        self.session.sql(f"OPTIMIZE delta.`{table}`")

    def restore(self, table: Table, version: int) -> None:
        self.session.sql(f"RESTORE TABLE delta.`{table}` TO VERSION AS OF {version}")

    def replace(self, table: Table) -> None:
        self.session.sql(f"REPLACE TABLE delta.`{table}` ({COLUMNS}) USING delta")
