"""A job whose source and table are on any stores, and which knows what it has landed."""

from collections.abc import Iterable
from pathlib import Path

from harness.places import Place
from harness.race import miscounted
from harness.rows import json_lines
from harness.stream import Job


class CloudStream(Job):
    source: Place
    table: Place

    def __init__(self, folder: Path, source: Place, table: Place, *flags: str) -> None:
        super().__init__(folder, *flags)
        self.source, self.table = source / "landing", table / "table"
        self.ids: list[int] = []
        self.landed: dict[str, bytes] = {}

    def land_text(self, text: str, extension: str = "json") -> None:
        self.source.put(f"{next(self._numbers):06}.{extension}", text.encode())

    def new_ids(self, count: int) -> range:
        ids = range(len(self.ids), len(self.ids) + count)
        self.ids.extend(ids)
        return ids

    def land_named(self, names: Iterable[str]) -> None:
        """Add files of two records each."""
        files = {name: json_lines({"id": i} for i in self.new_ids(2)).encode() for name in names}
        self.source.fill(files)
        self.landed |= files

    def land_files(self, count: int) -> None:
        """Add files in three folders, whose names repeat from one folder to the next."""
        numbers = [next(self._numbers) for _ in range(count)]
        self.land_named(f"{'abc'[n % 3]}/{n // 3:06}.json" for n in numbers)

    def assert_each_record_once(self) -> None:
        assert miscounted(self.table, self.ids) == {}
        assert self.verify()["rows"] == len(self.ids)
