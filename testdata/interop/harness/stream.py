"""The real binary, at work on a landing folder and a table."""

import json
import os
import subprocess
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from harness.rows import Row, json_lines
from harness.table import Table

TIMEOUT = 120
CHECKPOINT_INTERVAL = 10


def command(*args: object) -> list[str]:
    return [os.environ["ALLUVIA_BINARY"], *map(str, args)]


def alluvia(*args: object, status: int = 0) -> subprocess.CompletedProcess[str]:
    """Run the binary, which must exit with this status."""
    done = subprocess.run(command(*args), capture_output=True, encoding="utf-8", timeout=TIMEOUT)
    assert done.returncode == status, done.stdout + done.stderr
    return done


class Stream:
    def __init__(self, folder: Path, source: Path | None = None) -> None:
        self.folder = folder
        self.source = source or folder / "landing"
        self.source.mkdir(parents=True, exist_ok=True)
        self.table = Table(folder / "table")
        self._numbers = count()

    def land_text(self, text: str, extension: str = "json") -> None:
        """Add a file, whole at once: runs here do not wait for files to settle."""
        partial = self.folder / "partial"
        partial.write_text(text, encoding="utf-8")
        partial.rename(self.source / f"{next(self._numbers):06}.{extension}")

    def land(self, rows: Iterable[Row]) -> None:
        self.land_text(json_lines(rows))

    def run_args(self, *flags: str, cache: str = "cache") -> list[object]:
        settings = ["-o", "settleTime=0", "--cache-dir", self.folder / cache, "--json"]
        return ["run", self.source, self.table, *settings, *flags]

    def run(self, *flags: str) -> Row:
        summary: Row = json.loads(alluvia(*self.run_args(*flags)).stdout)
        return summary

    def refusal(self) -> str:
        """Run, expecting failure, and return the message."""
        # A test's folder is named after it, and could supply the words that it looks for.
        return alluvia(*self.run_args(), status=1).stderr.replace(str(self.folder), "")

    def checkpoint(self, *flags: str, empty: str = "[]", extension: str = "json") -> None:
        """Commit files that have no rows, until Alluvia has written a log checkpoint."""
        before = self.table.checkpoints()
        for _ in range(CHECKPOINT_INTERVAL):
            self.land_text(empty, extension)
        self.run("-o", "maxFilesPerTrigger=1", *flags)
        assert self.table.checkpoints() != before

    def verify(self, status: int = 0) -> Row:
        report: Row = json.loads(alluvia("verify", self.table, "--json", status=status).stdout)
        return report

    def head(self) -> list[Row]:
        lines = alluvia("head", self.table, "--json", "-n", 1000).stdout.splitlines()
        return [json.loads(line) for line in lines]
