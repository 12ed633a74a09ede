"""What a filter, computed columns and rules add to a load, beside DuckDB on the same query."""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench import peer
from bench.corpus import CORPORA
from bench.loads import corpus, files, load, read
from bench.shapes import hash_values, parquet_in, run_peer

COLUMNS = ["Workload", "Plain, s", "With expressions, s", "Added", "DuckDB, s", "DuckDB / ours"]
RUNS = 7


@dataclass(frozen=True)
class Query:
    """Each part is in the SQL that Spark and DuckDB share, but for the name of the hash."""

    workload: str
    where: str
    left_out: str
    computed: str
    dropping: str
    keeping: str

    def flags(self) -> list[str]:
        return [
            *("--where", self.where, "--select", f"* EXCEPT ({self.left_out}), {self.computed}"),
            *("--expect", f"sound: {self.dropping} ON VIOLATION DROP ROW"),
            *("--expect", f"usual: {self.keeping}"),
        ]

    def sql(self) -> str:
        computed = self.computed.replace("sha2(", "sha256(").replace(", 256)", ")")
        selected = f"SELECT * EXCLUDE ({self.left_out}), {computed} FROM source WHERE {self.where}"
        failed = (
            f"CASE WHEN ({self.keeping}) IS NOT TRUE THEN ['usual'] END AS _failed_expectations"
        )
        return f"SELECT *, {failed} FROM ({selected}) WHERE {self.dropping}"


ORDER = "CAST(price AS DECIMAL(12,2)) AS amount, quantity * (1 - discount) AS units"
EVENT = "CAST(amount AS DECIMAL(12,2)) AS amount, device.screen.w * device.screen.h AS pixels"
OF_ORDERS = "amount >= 100", "quantity < 20"
OF_EVENTS = "amount >= 100", "latency_ms < 29000"
QUERIES = {
    "`csv`": Query(
        "csv", "country <> 'TR'", "price, email", f"{ORDER}, upper(email) AS email", *OF_ORDERS
    ),
    "`json`": Query(
        "json", "kind <> 'scroll'", "amount, url", f"{EVENT}, lower(url) AS url", *OF_EVENTS
    ),
    "`csv`, with `sha2`": Query(
        "csv", "country <> 'TR'", "price, email", f"{ORDER}, sha2(email, 256) AS email", *OF_ORDERS
    ),
    "`json`, with `sha2`": Query(
        "json", "kind <> 'scroll'", "amount, url", f"{EVENT}, sha2(url, 256) AS url", *OF_EVENTS
    ),
}


def measure(query: Query, folder: Path, scale: float) -> tuple[float, float, float]:
    source = corpus(query.workload, folder, scale)
    plain, ours, theirs = [], [], []
    for run in range(RUNS):
        with tempfile.TemporaryDirectory(dir=folder) as name:
            scratch = Path(name)
            read(files(source))
            plain.append(load(source, scratch / "plain").seconds)
            done = load(source, scratch / "ours", *query.flags())
            ours.append(done.seconds)
            shape = CORPORA[query.workload]
            job = peer.Job("DuckDB", shape.format, f"{source}/*", name, query=query.sql())
            theirs.append(run_peer(job) or sys.exit(1))
            wanted = [file for file in parquet_in(scratch) if Path(file).parent == scratch]
            if run == 0 and hash_values(done.data(), wanted) != hash_values(wanted, wanted):
                sys.exit(f"{query.workload}: some value differs from DuckDB's")
    return median(plain), median(ours), median(theirs)


def rows(folder: Path, scale: float) -> Iterator[list[str]]:
    for title, query in QUERIES.items():
        plain, ours, theirs = measure(query, folder, scale)
        times = f"{plain:.2f}", f"{ours:.2f}", f"{ours / plain - 1:.0%}", f"{theirs:.2f}"
        yield [title, *times, f"{theirs / ours:.2f}"]
