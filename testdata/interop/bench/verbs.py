"""What the verbs that read or rewrite a table cost, beside loading it."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import duckdb
from deltalake import DeltaTable

from bench import peer
from bench.corpus import CORPORA
from bench.loads import check_ids, corpus, files, load, megabytes, metered, read
from bench.shapes import run_peer

COLUMNS = ["Verb", "Seconds", "Peak RSS, MB", "Compared with", "Its seconds", "Share of that"]
RUNS = 3
WORKLOAD = "csv"
# Rewrites are also timed on a table that loads by copying, and on partitioned ones.
OTHER_WORKLOADS = "pandas", "8-partitions", "365-partitions"

Timing = tuple[float, int]


def widen(source: Path, scratch: Path, next_id: int) -> Timing:
    """A late file has a fraction in a column of whole numbers."""
    first = min(files(source))
    header, row = first.read_text(encoding="utf-8").splitlines()[:2]
    fields = row.split(",")
    fields[0] = str(next_id)
    fields[header.split(",").index("quantity")] = "1.5"
    (source / "late.csv").write_text(f"{header}\n{','.join(fields)}\n", encoding="utf-8")
    done = load(source, scratch, "-o", "settleTime=0")
    types = duckdb.read_parquet(done.data()).select("quantity").types
    if types != ["DOUBLE"]:
        sys.exit(f"quantity was not widened: it is {types}")
    return done.seconds, done.peak_memory


def rewrites(source: Path, table: Path) -> dict[str, tuple[object, ...]]:
    middle = sorted(files(source))[len(files(source)) // 2].name
    return {
        "schema retype, of one column": ("schema", "retype", table, "customer_id", "STRING"),
        "reload, of one file": ("reload", table, middle),
    }


def one_round(original: Path, scratch: Path, ids: range) -> Iterator[tuple[str, Timing]]:
    source, table = scratch / "in", scratch / "table"
    shutil.copytree(original, source, copy_function=os.link)
    read(files(source))
    first = load(source, scratch)
    yield "run", (first.seconds, first.peak_memory)
    verbs: dict[str, tuple[object, ...]] = {
        "run, with nothing new": ("run", source, table, "--cache-dir", scratch / "cache"),
        "preview": ("preview", source),
        "status": ("status", table),
        "files": ("files", table),
        "head": ("head", table),
        "verify": ("verify", table),
        **rewrites(source, table),
    }
    for name, arguments in verbs.items():
        yield name, metered(scratch, *arguments)
        check_ids(DeltaTable(table).file_uris(), ids)
    yield "run, which widens one column", widen(source, scratch, ids.stop)
    check_ids(DeltaTable(table).file_uris(), range(ids.stop + 1))


def optimize(source: Path, scratch: Path, ids: range) -> tuple[Timing, float]:
    """Return our time and that of delta-rs, for a table with a data file for each source file."""
    flags = "-o", "maxFilesPerTrigger=1", "-o", "autoCompact=false"
    ours, theirs = load(source, scratch, *flags).table, scratch / "theirs"
    shutil.copytree(ours, theirs)
    timing = metered(scratch, "optimize", ours)
    seconds = run_peer(peer.Job("delta-rs", "delta", "", str(theirs)))
    for table in ours, theirs:
        check_ids(DeltaTable(table).file_uris(), ids)
    return timing, seconds or sys.exit(1)


def row(verb: str, timings: list[Timing], other: str, other_seconds: float) -> list[str]:
    seconds = median(timing[0] for timing in timings)
    memory = megabytes(max(timing[1] for timing in timings))
    share = f"{seconds / other_seconds:.2f}"
    return [verb, f"{seconds:.2f}", memory, other, f"{other_seconds:.2f}", share]


def rewrite_rows(workload: str, folder: Path, scale: float) -> Iterator[list[str]]:
    source, shape = corpus(workload, folder, scale), CORPORA[workload]
    loads = []
    timings: dict[str, list[Timing]] = {}
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory(dir=folder) as name:
            read(files(source))
            first = load(source, Path(name), *shape.flags)
            loads.append(first.seconds)
            for verb, arguments in rewrites(source, first.table).items():
                timings.setdefault(verb, []).append(metered(Path(name), *arguments))
                check_ids(first.data(), shape.ids(scale))
    for verb, runs in timings.items():
        yield row(f"{verb}, in `{workload}`", runs, "the first run", median(loads))


def rows(folder: Path, scale: float) -> Iterator[list[str]]:
    source, ids = corpus(WORKLOAD, folder, scale), CORPORA[WORKLOAD].ids(scale)
    timings: dict[str, list[Timing]] = {}
    packings = []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory(dir=folder) as name:
            for verb, timing in one_round(source, Path(name), ids):
                timings.setdefault(verb, []).append(timing)
        with tempfile.TemporaryDirectory(dir=folder) as name:
            packings.append(optimize(source, Path(name), ids))
    loading = median(timing[0] for timing in timings.pop("run"))
    for verb, runs in timings.items():
        yield row(verb, runs, "the first run", loading)
    ours, theirs = zip(*packings, strict=True)
    yield row("optimize", list(ours), "delta-rs", median(theirs))
    for workload in OTHER_WORKLOADS:
        yield from rewrite_rows(workload, folder, scale)
