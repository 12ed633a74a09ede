"""DuckDB doing the nearest thing to a load: inferring types and writing Snappy Parquet."""

import time
from pathlib import Path

import duckdb

SOURCES = {
    "json": "read_ndjson('{}/*.json')",
    "gzip": "read_ndjson('{}/*.json.gz')",
    "csv": "read_csv('{}/*.csv')",
    "small": "read_ndjson('{}/*/*/*.json')",
}


def load(workload: str, source: Path, out: Path) -> float:
    """Return the seconds of work. Leaving out start-up favours DuckDB."""
    out.mkdir()
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        db.execute("SET preserve_insertion_order = false; SET enable_progress_bar = false")
        query = f"SELECT * FROM {SOURCES[workload].format(source)}"
        start = time.perf_counter()
        db.execute(f"COPY ({query}) TO '{out}/data.parquet' (COMPRESSION snappy)")
        return time.perf_counter() - start
