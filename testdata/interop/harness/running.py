"""The binary with a trigger, which runs until it is told to stop."""

import json
import subprocess
import threading
import time
from collections.abc import Callable
from typing import Self

from harness.rows import Row
from harness.stream import TIMEOUT, Job, command


class Running:
    def __init__(self, job: Job, *flags: str) -> None:
        self.args = command(*job.run_args("--trigger", "0", *flags))
        self.log = job.folder / "running.log"
        self.summaries: list[Row] = []
        self.times: list[float] = []  # when each summary came

    def __enter__(self) -> Self:
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(self.args, stdout=subprocess.PIPE, stderr=log)
        self.reader = threading.Thread(target=self.read)
        self.reader.start()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self.process:
            self.process.terminate()
            self.reader.join(TIMEOUT)
            self.process.kill()
        assert failure or self.process.returncode == 0, self.notes()

    def read(self) -> None:
        for line in self.process.stdout or ():
            self.times.append(time.monotonic())
            self.summaries.append(json.loads(line))

    def notes(self) -> str:
        return self.log.read_text()

    def until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            assert self.process.poll() is None, self.notes()
            assert time.monotonic() < deadline, (self.summaries, self.notes())
            time.sleep(0.02)

    def until_rows(self, count: int) -> Row:
        """Wait until this run has written so many rows, and return the summary of the last."""
        self.until(lambda: sum(summary["rowsWritten"] for summary in self.summaries) >= count)
        return [summary for summary in self.summaries if summary["rowsWritten"]][-1]
