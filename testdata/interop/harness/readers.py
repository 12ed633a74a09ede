"""Other engines as readers. Each gives Arrow, so their values compare alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable, QueryBuilder
from pyspark.sql import SparkSession

from harness.filters import COMPARISONS, Filter
from harness.rows import Row, by_id
from harness.table import Table


class Reader(ABC):
    # SQL orders NaN above every number. In IEEE 754 no comparison with it holds.
    nan_is_greatest = True

    @abstractmethod
    def fetch(self, table: Table, column: str | None, where: Filter | None) -> pa.Table:
        """Read one column, or all of them."""

    def rows(self, table: Table) -> list[Row]:
        return by_id(self.fetch(table, None, None).to_pylist(maps_as_pydicts="strict"))

    def ids(self, table: Table, where: Filter | None = None) -> list[int]:
        return sorted(self.fetch(table, "id", where)["id"].to_pylist())

    def wrong_answers(self, table: Table, rows: list[Row], filters: Iterable[Filter]) -> list[str]:
        """Describe each filter that finds other rows in the table than it does in rows."""
        with ThreadPoolExecutor(2) as pool:  # Spark spends a query's time planning, on one core
            answers = list(pool.map(lambda where: (where, self.ids(table, where)), filters))
        wrong = []
        for where, got in answers:
            want = [row["id"] for row in rows if where.matches(row, self.nan_is_greatest)]
            if got != sorted(want):
                wrong.append(f"{where} gives ids {got[:20]}, not {want[:20]}")
        return wrong


class Arrow(Reader):
    """delta-rs through a pyarrow dataset."""

    nan_is_greatest = False

    def fetch(self, table: Table, column: str | None, where: Filter | None) -> pa.Table:
        dataset = DeltaTable(table.path).to_pyarrow_dataset()
        condition = where and self.expression(where, dataset.schema)
        return dataset.to_table(columns=column and [column], filter=condition)

    @staticmethod
    def expression(where: Filter, schema: pa.Schema) -> pc.Expression:
        path = where.column.split(".")
        field = pc.field(*path)
        if where.test not in COMPARISONS:
            tests = {"IS NULL": field.is_null, "IS NOT NULL": field.is_valid, "isnan": field.is_nan}
            return tests[where.test]()
        type = schema
        for name in path:
            type = type.field(name).type
        return COMPARISONS[where.test](field, pa.scalar(where.value, type))


class SQLReader(Reader):
    @abstractmethod
    def query(self, table: Table, sql: str) -> pa.Table:
        """Run a query in which {table} stands for the table."""

    def literal(self, value: object, type: str) -> str:
        if isinstance(value, bytes):
            return f"X'{value.hex()}'"
        return f"CAST('{value}' AS {type})"

    def fetch(self, table: Table, column: str | None, where: Filter | None) -> pa.Table:
        condition = where.sql(self.literal) if where else "true"
        return self.query(table, f"SELECT {column or '*'} FROM {{table}} WHERE {condition}")


class DataFusion(SQLReader):
    """delta-rs through its SQL engine."""

    def literal(self, value: object, type: str) -> str:
        # Its TIMESTAMP counts nanoseconds, which span too few years.
        if zone := {"TIMESTAMP": 'Some("UTC")', "TIMESTAMP_NTZ": "None"}.get(type):
            return f"arrow_cast('{value}', 'Timestamp(Microsecond, {zone})')"
        return super().literal(value, type)

    def query(self, table: Table, sql: str) -> pa.Table:
        engine = QueryBuilder().register("t", DeltaTable(table.path))
        return pa.table(engine.execute(sql.replace("{table}", "t")).read_all())


class Spark(SQLReader):
    def __init__(self, session: SparkSession) -> None:
        self.session = session

    def query(self, table: Table, sql: str) -> pa.Table:
        frame = self.session.sql(sql.replace("{table}", f"delta.`{table}`"))
        # toArrow fails on a null struct with a NOT NULL field, in Spark's own tables too.
        nullable = [frame[f"`{f.name}`"].cast(f.dataType) for f in frame.schema.toNullable()]
        return frame.select(nullable).toArrow()


class DuckDB(SQLReader):
    """The data files as plain Parquet, without the log."""

    def __init__(self) -> None:
        self.db = duckdb.connect(config={"autoinstall_known_extensions": False})

    def literal(self, value: object, type: str) -> str:
        if isinstance(value, bytes):
            return f"unhex('{value.hex()}')"
        names = {"TIMESTAMP": "TIMESTAMPTZ", "TIMESTAMP_NTZ": "TIMESTAMP"}
        return super().literal(value, names.get(type, type))

    def query(self, table: Table, sql: str) -> pa.Table:
        files = f"read_parquet('{table}/*.parquet', union_by_name = true)"
        return pa.table(self.db.cursor().sql(sql.replace("{table}", files)))
