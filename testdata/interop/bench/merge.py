"""Scattered updates of a large table, beside delta-rs's MERGE."""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import duckdb
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

from bench.corpus import LONG_AGO
from bench.tables import Site

COLUMNS = ["Rows", "Changes", "Way", "Seconds", "Peak RSS, MB", "delta-rs, s", "delta-rs / ours"]
RUNS = 5
MERGE = "--merge-key=id", "--sequence-by=seq"
WAYS = {"rewriting": (), "vectors": ("-o", "delta.enableDeletionVectors=true")}
# Every so many keys get the same sequence. An odd factor scatters them.
EVENTS = """
    SELECT (i * 7919 + {seq}) % {rows} AS id, {seq}::BIGINT AS seq,
        'customer ' || hash(i, {seq}) % 1000000 AS name, (hash(i) % 100000)::BIGINT / 100 AS amount,
        ['new', 'paid', 'sent'][1 + i % 3] AS state, DATE '2026-01-01' + (i % 365)::INT AS day
    FROM range(0, {rows}, {step}) events(i)
"""


def land(site: Site, rows: int, changes: int, seq: int) -> Path:
    file = site.source / f"{seq}.parquet"
    duckdb.execute(f"COPY ({EVENTS.format(rows=rows, step=rows // changes, seq=seq)}) TO '{file}'")
    os.utime(file, (LONG_AGO + seq, LONG_AGO + seq))
    return file


def merge_by_delta_rs(table: Path, file: Path) -> float:
    start = time.perf_counter()
    merger = DeltaTable(table).merge(pq.read_table(file), "t.id = s.id", "s", "t")
    merger.when_matched_update_all("s.seq > t.seq").when_not_matched_insert_all().execute()
    return time.perf_counter() - start


def measure(folder: Path, rows: int, changes: int) -> Iterator[list[str]]:
    """The first batch of changes is left out, since it may write the indexes."""
    sites = {way: Site(folder / way) for way in WAYS}
    ours: dict[str, list[tuple[float, int]]] = {way: [] for way in WAYS}
    theirs = []
    for seq in range(RUNS + 2):
        for way, site in sites.items():
            file = land(site, rows, changes if seq else rows, seq)
            ours[way].append(site.run(*MERGE, *WAYS[way]))
            if seq and site.summary["merged"]["updated"] != changes:
                sys.exit(f"{changes} rows were to be updated: {site.summary}")
        if seq:
            theirs.append(merge_by_delta_rs(folder / "theirs", file))
        else:
            write_deltalake(folder / "theirs", pq.read_table(file))
    peer = median(theirs[1:])
    for way, runs in ours.items():
        seconds = median(seconds for seconds, _ in runs[2:])
        memory = max(memory for _, memory in runs)
        row = [f"{rows:,}", f"{changes:,}", way, f"{seconds:.3f}", f"{memory / 1e6:.0f}"]
        yield [*row, f"{peer:.2f}", f"{peer / seconds:.1f}"]
    shutil.rmtree(folder)


def rows(folder: Path, scale: float) -> Iterator[list[str]]:
    large = round(20 * scale) * 1_000_000
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        for count, changes in (large, large // 100), (large // 10, 1000), (large, 1000):
            yield from measure(Path(name) / "sites", count, changes)
