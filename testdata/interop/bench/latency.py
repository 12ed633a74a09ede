"""How soon a running stream with notifications commits an upload, and what it costs when idle."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import quantiles

import pytest

from harness.cloud import CloudStream
from harness.places import Folder, Place
from harness.rows import json_lines
from harness.running import Running
from harness.servers import Moto, isolate
from harness.stream import options

RATE = 20
BUSY_SECONDS, IDLE_SECONDS = 30, 20
COLUMNS = ["Store", "Files", "Commits", "p50, s", "p99, s", "Idle CPU, % of a core", "Idle commits"]


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(place: Place, folder: Path, scale: float) -> list[str]:
    folder.mkdir()
    stream = CloudStream(folder, place, place)
    uploads: dict[int, float] = {}

    def upload(id: int) -> None:
        uploads[id] = time.monotonic()
        stream.source.put(f"{id:06}.json", json_lines([{"id": id}]).encode())

    upload(*stream.new_ids(1))  # for the first listing, which is not timed
    ids = stream.new_ids(max(2, round(RATE * BUSY_SECONDS * scale)))
    with Running(stream, *options("cloudFiles.useNotifications=true")) as running:
        running.until_rows(1)
        with ThreadPoolExecutor(RATE) as pool:  # so that a slow upload does not lower the rate
            start = time.monotonic()
            for id in ids:
                time.sleep(max(0, start + id / RATE - time.monotonic()))
                pool.submit(upload, id)
        running.until_rows(len(stream.ids))
        version, idle = stream.table.delta().version(), IDLE_SECONDS * scale
        before = cpu_seconds(running.process.pid)
        time.sleep(idle)
        share = (cpu_seconds(running.process.pid) - before) / idle
    stream.assert_each_record_once()
    if any(summary["listingCalls"] for summary in running.summaries[1:]):
        sys.exit(f"{place}: the stream listed its source again")

    # A summary follows its commit and acknowledgement, so its time is an upper bound.
    summaries = zip(running.times, running.summaries, strict=True)
    commits = [at for at, summary in summaries for _ in range(summary["rowsWritten"])]
    table = stream.table.delta()
    order = table.to_pyarrow_table().sort_by("_ingested_at")["id"].to_pylist()
    delays = [at - uploads[id] for id, at in zip(order, commits, strict=True) if id in ids]
    cuts = quantiles(delays, n=100, method="inclusive")
    figures = [f"{figure:.2f}" for figure in (cuts[49], cuts[98], 100 * share)]
    return [str(len(ids)), str(version), *figures, str(table.version() - version)]


def rows(folder: Path, scale: float) -> Iterator[list[str]]:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as name, pytest.MonkeyPatch.context() as patch:
        scratch = Path(name)
        isolate(patch)
        yield ["local folder", *measure(Folder(scratch / "store"), scratch / "local", scale)]
        with Moto(scratch) as moto:
            moto.direct(patch, moto.port)
            yield ["moto", *measure(moto.bucket(), scratch / "moto", scale)]
