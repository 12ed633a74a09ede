"""Copies of the binary that race on one table and are killed, and the judge of the result."""

import shutil
import signal
import subprocess
from collections import Counter
from collections.abc import Iterable
from random import Random

from harness.readers import Arrow
from harness.stream import Stream, command
from harness.table import Table

SMALL_BATCHES = ("-o", "maxFilesPerTrigger=2")


class Racer:
    """One copy of the binary, started again and again."""

    def __init__(self, stream: Stream, name: str, random: Random) -> None:
        self.stream, self.name, self.random = stream, name, random
        self.output = stream.folder / f"{name}.log"
        self.start()

    def start(self) -> None:
        cache = self.random.choice([f"{self.name}-cache", "shared-cache"])
        if self.random.random() < 0.2:
            shutil.rmtree(self.stream.folder / cache, ignore_errors=True)
        args = command(*self.stream.run_args(*SMALL_BATCHES, cache=cache))
        with self.output.open("wb") as output:
            self.process = subprocess.Popen(args, stdout=output, stderr=output)

    def kill(self) -> bool:
        """Send SIGKILL and report whether it hit. A run that ended first must have succeeded."""
        self.process.kill()
        status = self.process.wait()
        assert status in (0, -signal.SIGKILL), self.output.read_text()
        return status != 0


def miscounted(table: Table, ids: Iterable[int]) -> dict[int, int]:
    """Return the ids that are lost, doubled or unknown, each with how often delta-rs finds it.

    The ids are counted here because delta-rs's own count(*) can pass over files.
    """
    found, wanted = Counter(Arrow().ids(table)), Counter(ids)
    return {id: found[id] for id in found | wanted if found[id] != wanted[id]}
