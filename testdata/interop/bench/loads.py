"""One timed run of Alluvia, and the checks of its output."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import duckdb
from deltalake import DeltaTable

from bench.corpus import CORPORA
from harness.stream import alluvia, command


@dataclass(frozen=True)
class Load:
    seconds: float
    peak_memory: int
    table: Path

    def data(self) -> list[str]:
        return DeltaTable(self.table).file_uris()


def files(folder: Path) -> list[Path]:
    return [file for file in folder.rglob("*") if file.is_file()]


def size(folder: Path) -> int:
    return sum(file.stat().st_size for file in files(folder))


def megabytes(count: int) -> str:
    return f"{count / 1e6:,.0f}"


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def corpus(workload: str, folder: Path, scale: float) -> Path:
    source = folder / f"{workload}-{scale:g}"
    CORPORA[workload].make(source, scale)
    return source


def metered(scratch: Path, *arguments: object, wrapper: Iterable[str] = ()) -> tuple[float, int]:
    """Return the seconds and the peak memory of a whole process."""
    memory = scratch / "memory"
    # On Linux a child's peak RSS starts at its parent's, so a small parent has to measure it.
    meter = [*wrapper, "time", "--format=%M", f"--output={memory}"]
    os.sync()  # what others have written is not this run's to wait for
    start = time.perf_counter()
    done = subprocess.run([*meter, *command(*arguments)], capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return seconds, int(memory.read_text()) * 1024


def load(source: Path, scratch: Path, *flags: object, wrapper: Iterable[str] = ()) -> Load:
    """Load with default options. A new scratch folder has no table or cache."""
    scratch.mkdir(exist_ok=True)
    table = scratch / "table"
    arguments = "run", source, table, "--cache-dir", scratch / "cache", *flags
    return Load(*metered(scratch, *arguments, wrapper=wrapper), table)


def read(paths: list[Path]) -> None:
    """Read every byte, and do nothing with it."""

    def drain(some: list[Path]) -> None:
        names = b"\0".join(map(bytes, some))
        subprocess.run(["xargs", "-0", "cat"], input=names, stdout=subprocess.DEVNULL, check=True)

    cores = len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(drain, [paths[n::cores] for n in range(min(cores, len(paths)))]))


def check_ids(parquet: list[str], ids: range, copies: int = 1) -> None:
    found = duckdb.execute("SELECT count(*), sum(id) FROM read_parquet(?)", [parquet]).fetchall()
    if found != [(copies * len(ids), copies * (ids.start + ids.stop - 1) * len(ids) // 2)]:
        sys.exit(f"{parquet[0]}: the rows and the sum of their ids are {found}")


def ddl(table: Path) -> str:
    """Return the columns that came from the files."""
    columns = alluvia("schema", table).stdout.splitlines()
    return " ".join(c for c in columns if not c.startswith(("_", "day ", "hour "))).rstrip(",")
