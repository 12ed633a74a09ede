"""How a load's time and memory go with its size and the cores, and what an idle run costs."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import median

from bench.corpus import CORPORA, LONG_AGO, SHAPES
from bench.loads import Load, check_ids, corpus, files, load, megabytes, read, size, timed

COLUMNS = ["Case", "Result"]
RUNS = 3
FIVE = "json", "gzip", "csv", "parquet", "small"
BUDGET = "env", "GOMEMLIMIT=256MiB"


def fresh(workload: str, folder: Path, scale: float, wrapper: Iterable[str] = ()) -> Load:
    read(files(source := corpus(workload, folder, scale)))  # into the page cache
    with tempfile.TemporaryDirectory(dir=folder) as name:
        done = load(source, Path(name), wrapper=wrapper)
        check_ids(done.data(), CORPORA[workload].ids(scale))
        return done


def in_turn(*cases: Callable[[], float]) -> list[float]:
    times = [[case() for case in cases] for _ in range(RUNS)]
    return [median(column) for column in zip(*times, strict=True)]


def cores(workload: str, folder: Path, scale: float) -> str:
    def on(count: int) -> Callable[[], float]:
        chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[:count]))
        return lambda: fresh(workload, folder, scale, ["taskset", "--cpu-list", chosen]).seconds

    one, two = in_turn(on(1), on(2))
    return f"{one:.2f} s, {two:.2f} s: {one / two:.2f} times"


def tenfold(workload: str, folder: Path, scale: float) -> str:
    """The larger source is ten copies of the files, to be quick to make."""
    source, memory = corpus(workload, folder, scale), []
    with tempfile.TemporaryDirectory(dir=folder) as name:
        for n in range(10):
            shutil.copytree(source, Path(name) / f"copy{n}")

        def large() -> float:
            read(files(Path(name)))
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                done = load(Path(name), Path(scratch))
                check_ids(done.data(), CORPORA[workload].ids(scale), copies=10)
            memory.append(done.peak_memory)
            return done.seconds

        once, ten = in_turn(lambda: fresh(workload, folder, scale).seconds, large)
    return f"{ten:.1f} s, {ten / once:.1f} times as long, {megabytes(max(memory))} MB"


def idle(folder: Path, count: int) -> str:
    with tempfile.TemporaryDirectory(dir=folder) as name:
        source, scratch = Path(name) / "landing", Path(name) / "run"
        for n in range(count):
            file = source / f"{n // 1000:04}" / f"{n:07}.json"
            if n % 1000 == 0:
                file.parent.mkdir(parents=True)
            land(file, f'{{"id":{n}}}')
        first = load(source, scratch)
        find = ["find", str(source), "-printf", "%s %T@\n"]
        ours, theirs = in_turn(
            lambda: load(source, scratch).seconds,
            lambda: timed(lambda: subprocess.run(find, stdout=subprocess.DEVNULL, check=True)),
        )
        check_ids(first.data(), range(count))
    loading = f"{first.seconds:.2f} s and {megabytes(first.peak_memory)} MB"
    return f"{ours:.3f} s, and `find` {theirs:.3f} s; loading them took {loading}"


def land(file: Path, text: str) -> None:
    file.write_text(text)
    os.utime(file, (LONG_AGO, LONG_AGO))


def land_hashed(source: Path, ids: range) -> None:
    """The order of their names is not the order in which they were made."""
    for n in ids:
        land(source / f"{hashlib.sha256(b'%d' % n).hexdigest()[:32]}.json", f'{{"id":{n}}}')


def first_load(source: Path, ids: range, wrapper: Iterable[str] = ()) -> tuple[float, str]:
    with tempfile.TemporaryDirectory(dir=source.parent) as name:
        done = load(source, Path(name), wrapper=wrapper)
        check_ids(done.data(), ids)
        index = megabytes(size(Path(name) / "cache"))
    memory = megabytes(done.peak_memory)
    return done.seconds, f"{done.seconds:.2f} s, {memory} MB, an index of {index} MB"


def hashed(folder: Path, count: int) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory(dir=folder) as name:
        source = Path(name) / "landing"
        source.mkdir()
        land_hashed(source, range(count))
        case = f"{count:,} files with hashed names"
        once, result = sorted(first_load(source, range(count)) for _ in range(RUNS))[RUNS // 2]
        yield [case, result]
        yield [f"{case}, in 256 MiB", first_load(source, range(count), BUDGET)[1]]
        land_hashed(source, range(count, 10 * count))
        ten, result = first_load(source, range(10 * count))
        yield ["Ten times as many", f"{result}: {ten / once:.1f} times as long"]


def wide(folder: Path, count: int, wrapper: Iterable[str] = ()) -> str:
    """Load so many rows of 5,000 columns, of which 1,700 make 50 MB."""
    columns = range(1, 5000)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        source = Path(name) / "landing"
        source.mkdir()
        lines = [",".join(["id", *(f"c{c}" for c in columns)])]
        for n in range(count):
            lines.append(",".join([str(n), *(str(n * c * 7919 % 100_003) for c in columns)]))
        land(source / "wide.csv", "\n".join(lines))
        return first_load(source, range(count), wrapper)[1]


def linked(workload: str, folder: Path, scale: float) -> str:
    """Return the peak memory for ten times a shape's files, which are links to save room."""
    source = corpus(workload, folder, scale)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        landing = Path(name) / "landing"
        for n in range(10):
            shutil.copytree(source, landing / f"copy{n}", copy_function=os.link)
        done = load(landing, Path(name), *CORPORA[workload].flags)
        check_ids(done.data(), CORPORA[workload].ids(scale), copies=10)
    return f"{megabytes(done.peak_memory)} MB"


def rows(folder: Path, scale: float) -> Iterator[list[str]]:
    for workload in FIVE:
        yield [f"{workload}, on one core and on two", cores(workload, folder, scale)]
    for workload, share in ("large", 0.1), ("large-csv", 0.25):
        yield [f"{workload}, one file of 0.5 GB, likewise", cores(workload, folder, share * scale)]
    for workload in FIVE:
        yield [f"{workload}, ten times the size", tenfold(workload, folder, scale)]
    for workload in SHAPES:
        if workload not in FIVE:
            yield [f"{workload}, ten times the size", linked(workload, folder, scale)]
    yield from hashed(folder, round(100_000 * scale))
    yield ["5,000 columns, in 256 MiB", wide(folder, round(1700 * scale), BUDGET)]
    yield ["5,000 columns, ten times the size", wide(folder, round(17_000 * scale))]
    for count in 10, round(1_000_000 * scale):
        yield [f"Nothing new in {count:,} local files", idle(folder, count)]
