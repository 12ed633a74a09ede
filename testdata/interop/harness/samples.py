"""Source files, with the rows that every reader should find once they are loaded."""

from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path
from typing import Self

from harness.rows import Row, json_lines
from harness.stream import Stream
from harness.table import Table


class Log(StrEnum):
    """Where a reader finds the table's state."""

    COMMITS = auto()
    CHECKPOINT = auto()
    CHECKPOINT_ALONE = auto()


@dataclass(frozen=True)
class Sample:
    files: list[str]
    rows: list[Row]
    columns: dict[str, str]  # the table's, with their types in Spark's DDL
    flags: tuple[str, ...] = ()
    extension: str = "json"

    @classmethod
    def declared(cls, columns: dict[str, str], files: list[list[Row]]) -> Self:
        """Return a sample that is loaded with --schema, and reads back as it was written."""
        return cls(
            files=[json_lines(rows) for rows in files],
            rows=[dict.fromkeys(columns) | row for rows in files for row in rows],
            columns=columns,
            flags=("--schema", ddl(columns)),
        )

    def load(self, folder: Path, log: Log = Log.COMMITS) -> Table:
        """Load the files, in a run and a commit each."""
        stream = Stream(folder)
        for text in self.files:
            stream.land_text(text, self.extension)
            stream.run(*self.flags)
        assert not stream.table.checkpoints()
        if log != Log.COMMITS:
            empty = "id\n" if self.extension == "csv" else "[]"
            stream.checkpoint(*self.flags, empty=empty, extension=self.extension)
        if log == Log.CHECKPOINT_ALONE:
            stream.table.clean_log()
        assert stream.verify()["rows"] == len(self.rows)
        return stream.table


def ddl(columns: dict[str, str]) -> str:
    return ", ".join(f"`{name}` {type}" for name, type in columns.items())


def numbered(files: list[list[Row]]) -> list[list[Row]]:
    """Give each row an id: its file's number times 1,000,000, plus its own."""
    return [
        [{"id": n * 1_000_000 + i} | row for i, row in enumerate(rows)]
        for n, rows in enumerate(files)
    ]
