"""Each shape of input, loaded by Alluvia and by each peer in turn, and checked against them."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import geometric_mean, median

import duckdb

from bench import peer
from bench.corpus import CORPORA, SHAPES, Corpus
from bench.loads import check_ids, corpus, ddl, files, load, megabytes, read, size, timed

OURS = "Alluvia"
# A peer that takes this many times as long as the fastest one is not run again.
HOPELESS = 3


@dataclass
class Figures:
    workload: str
    files: int
    size: int
    peak_memory: int = 0
    output: int = 0  # the data files
    ledger: int = 0  # all else in the table's folder
    their_output: int = 0
    scans: float = 0  # DuckDB's time to scan our output, over that for its own
    runs: dict[str, list[float]] = field(default_factory=dict)

    def add(self, name: str, seconds: float) -> None:
        self.runs.setdefault(name, []).append(seconds)

    def seconds(self, name: str) -> float:
        return median(self.runs[name])

    def peers(self) -> list[str]:
        return [name for name in peer.PEERS if name in self.runs]

    def fastest_peer(self) -> float:
        return min(map(self.seconds, self.peers()))

    def ratio(self) -> float:
        return self.fastest_peer() / self.seconds(OURS)


def able_peers(shape: Corpus) -> list[str]:
    """Return those that read the format. The first one's values are held against ours."""
    if shape.european:  # ClickHouse has no decimal commas.
        return ["DuckDB", "Polars", "delta-rs"]
    others = {"avro": ["Polars", "ClickHouse", "delta-rs"], "excel": ["Polars", "delta-rs"]}
    return [] if shape.format == "xml" else others.get(shape.format, list(peer.PEERS))


def run_peer(job: peer.Job) -> float | None:
    """Return None if the peer fails, as ClickHouse does on some nested types."""
    command = [os.environ["PEERS_PYTHON"], peer.__file__, json.dumps(asdict(job))]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(f"{job.peer} failed on {job.files}: {done.stderr[-200:]}", file=sys.stderr)
        return None
    return float(done.stdout)


def parquet_in(folder: Path) -> list[str]:
    return [str(file) for file in folder.rglob("*.parquet") if "_delta_log" not in file.parts]


def hash_values(parquet: list[str], like: list[str]) -> object:
    """Hash every value of the columns that another output has, in its types."""
    with duckdb.connect() as db:
        db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        columns = db.execute("DESCRIBE FROM read_parquet(?)", [like]).fetchall()
        # Delta has no UUID, and the folders' numbers are not in the files.
        types = {name: kind.replace("UUID", "VARCHAR") for name, kind, *_ in columns}
        casts = [
            f'"{name}"::{kind}' for name, kind in types.items() if name not in peer.FOLDER_KEYS
        ]
        query = f"SELECT count(*), sum(hash({', '.join(casts)})) FROM read_parquet(?)"
        return db.execute(query, [parquet]).fetchall()


def compare_outputs(figures: Figures, ours: list[str], scratch: Path) -> None:
    first = figures.peers()[0]
    theirs = parquet_in(scratch / first)
    if hash_values(ours, theirs) != hash_values(theirs, theirs):
        sys.exit(f"{figures.workload}: some value differs from {first}'s")
    if first != "DuckDB":  # It cannot read the source, and so writes the same rows.
        duckdb.read_parquet(theirs).write_parquet(str(scratch / "copy"), compression="snappy")
        theirs = [str(scratch / "copy")]
    figures.their_output = sum(Path(file).stat().st_size for file in theirs)
    our_scan = timed(lambda: hash_values(ours, theirs))
    figures.scans = our_scan / timed(lambda: hash_values(theirs, theirs))


def measure(workload: str, folder: Path, scale: float, runs: int, known: bool) -> Figures:
    shape, source = CORPORA[workload], corpus(workload, folder, scale)
    ids, flags = shape.ids(scale), shape.flags
    figures = Figures(workload, len(files(source)), size(source))
    peers = able_peers(shape) if workload in SHAPES else []
    for run in range(runs if workload in SHAPES else 1):
        with tempfile.TemporaryDirectory(dir=folder) as name:
            scratch = Path(name)
            read(files(source))  # into the page cache
            if known and run == 0:
                flags += "--schema", ddl(load(source, scratch / "inferred", *flags).table)
            ours = load(source, scratch / OURS, *flags)
            check_ids(ours.data(), ids)
            figures.add(OURS, ours.seconds)
            figures.peak_memory = max(figures.peak_memory, ours.peak_memory)
            figures.output = sum(Path(file).stat().st_size for file in ours.data())
            figures.ledger = size(ours.table) - figures.output
            for engine in peers:
                glob, out = str(source / shape.glob), scratch / engine
                how = known, shape.european, shape.partition
                seconds = run_peer(peer.Job(engine, shape.format, glob, str(out), *how))
                if seconds is not None:
                    check_ids(parquet_in(out), ids)
                    figures.add(engine, seconds)
            if peers and run == 0:
                compare_outputs(figures, ours.data(), scratch)
                limit = HOPELESS * figures.fastest_peer()
                peers = [engine for engine in figures.peers() if figures.seconds(engine) < limit]
    return figures


TIME_COLUMNS = ["Workload", *(f"{name}, s" for name in (OURS, *peer.PEERS)), "Fastest / ours"]
SIZE_COLUMNS = [
    *("Workload", "Files", "Input, MB", "Peak RSS, MB", "Log and ledger, MB", "Data, MB"),
    *("Data / DuckDB's", "DuckDB's scan of ours / its own"),
]


def time_rows(all_figures: list[Figures]) -> list[list[str]]:
    rows = []
    for f in all_figures:
        times = [f"{f.seconds(name):.2f}" if name in f.runs else "" for name in (OURS, *peer.PEERS)]
        rows.append([f.workload, *times, f"{f.ratio():.2f}" if f.peers() else ""])
    if ratios := [f.ratio() for f in all_figures if f.peers()]:
        blanks = [""] * (len(TIME_COLUMNS) - 2)
        rows.append(["Geometric mean", *blanks, f"{geometric_mean(ratios):.2f}"])
    return rows


def size_row(f: Figures) -> list[str]:
    row = [f.workload, f"{f.files:,}", megabytes(f.size), megabytes(f.peak_memory)]
    row += [f"{f.ledger / 1e6:.1f}", f"{f.output / 1e6:.1f}"]
    if f.their_output:
        row += [f"{f.output / f.their_output:.2f}", f"{f.scans:.2f}"]
    return row
