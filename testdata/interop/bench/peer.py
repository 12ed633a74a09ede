"""Another engine doing the nearest thing to a load: inferring types and writing Snappy Parquet.

It runs as a process of its own, in the Python that has requirements.txt. It takes a Job as JSON,
and prints the seconds of work. Leaving out start-up and imports favours the peer.
"""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Work = Callable[[], object]
FOLDER_KEYS = "day", "hour"


@dataclass(frozen=True)
class Job:
    peer: str
    format: str
    files: str  # a glob
    out: str
    # With known, the peer is given the schema that it inferred before the clock started.
    known: bool = False
    european: bool = False
    partition: str = ""
    # Only DuckDB takes a query, in which the files are the table source.
    query: str = "FROM source"


def duckdb_reader(job: Job, columns: str = "") -> str:
    settings = [f"'{job.files}'"]
    if columns and job.format != "parquet":
        settings.append(f"columns = {columns}")
    if columns and job.format == "csv":
        settings.append("header = true, auto_detect = false")
    if job.european:
        settings.append("sep = ';', decimal_separator = ',', dateformat = '%d.%m.%Y'")
    if job.format == "json" and not columns:
        # It would take 500 sparse fields for the keys of one map.
        settings.append("map_inference_threshold = -1")
    return f"read_{job.format.replace('json', 'ndjson')}({', '.join(settings)})"


def with_duckdb(job: Job) -> Work:
    import duckdb

    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("SET preserve_insertion_order = false; SET enable_progress_bar = false")
    columns = ""
    if job.known:
        found = db.execute(f"DESCRIBE FROM {duckdb_reader(job)}").fetchall()
        columns = str({name: kind for name, kind, *_ in found if name not in FOLDER_KEYS})
    target = f"'{job.out}/data.parquet' (COMPRESSION snappy)"
    if job.partition:
        target = f"'{job.out}' (FORMAT parquet, COMPRESSION snappy, PARTITION_BY {job.partition})"
    query = job.query.replace("FROM source", f"FROM {duckdb_reader(job, columns)}")
    return lambda: db.execute(f"COPY ({query}) TO {target}")


def polars_scan(job: Job, schema: Any = None) -> Any:
    import polars

    if job.format in ("avro", "excel"):
        read: Any = polars.read_avro if job.format == "avro" else polars.read_excel
        paths = sorted(Path("/").glob(job.files.lstrip("/")))
        return polars.concat([read(path) for path in paths]).lazy()
    if job.format == "csv":
        dialect: dict[str, Any] = {"separator": ";", "decimal_comma": True} if job.european else {}
        return polars.scan_csv(job.files, schema=schema, try_parse_dates=True, **dialect)
    if job.format == "parquet":
        return polars.scan_parquet(job.files, schema=schema)
    # Its default of 100 rows would miss sparse fields.
    return polars.scan_ndjson(job.files, schema=schema, infer_schema_length=1000)


def with_polars(job: Job) -> Work:
    import polars

    schema = polars_scan(job).collect_schema() if job.known else None
    target: Any = f"{job.out}/data.parquet"
    if job.partition:
        target = polars.PartitionBy(job.out, key=job.partition, include_key=False)
    settings = {"compression": "snappy", "maintain_order": False, "mkdir": True}
    return lambda: polars_scan(job, schema).sink_parquet(target, **settings)


def with_delta_rs(job: Job) -> Work:
    import deltalake  # noqa: F401
    import polars  # noqa: F401

    schema = polars_scan(job).collect_schema() if job.known else None
    settings = {"partition_by": job.partition or None}
    return lambda: polars_scan(job, schema).sink_delta(job.out, delta_write_options=settings)


def with_clickhouse(job: Job) -> Work:
    from chdb import session

    db = session.Session()
    db.query("SET output_format_parquet_compression_method = 'snappy'")
    names = {"csv": "CSVWithNames", "parquet": "Parquet", "json": "JSONEachRow", "avro": "Avro"}
    source = f"file('{job.files}', {names[job.format]})"
    target = f"file('{job.out}/data.parquet', Parquet)"
    if job.partition:
        folder = f"{job.out}/{job.partition}={{_partition_id}}"
        target = f"file('{folder}/data.parquet', Parquet) PARTITION BY {job.partition}"
    if job.known:
        db.query(f"DESCRIBE {source}")  # It keeps the schemas that it has inferred.
    return lambda: db.query(f"INSERT INTO FUNCTION {target} SELECT * FROM {source}")


def optimize_with_delta_rs(job: Job) -> Work:
    from deltalake import DeltaTable

    return lambda: DeltaTable(job.out).optimize.compact()


PEERS = {
    "DuckDB": with_duckdb,
    "Polars": with_polars,
    "ClickHouse": with_clickhouse,
    "delta-rs": with_delta_rs,
}


def main() -> None:
    job = Job(**json.loads(sys.argv[1]))
    Path(job.out).mkdir(exist_ok=True)
    work = optimize_with_delta_rs(job) if job.format == "delta" else PEERS[job.peer](job)
    start = time.perf_counter()
    work()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
