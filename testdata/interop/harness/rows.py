"""Rows as Python values: written as JSON, and compared without loss."""

import base64
import json
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

Row = dict[str, Any]

OWN_COLUMNS = ("_rescued_data", "_source_file", "_ingested_at")


def json_lines(rows: Iterable[Row]) -> str:
    def text(value: object) -> str:
        return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)

    return "".join(json.dumps(row, default=text, ensure_ascii=False) + "\n" for row in rows)


def exact(value: object) -> object:
    """Return a form in which NaN equals NaN, while 1, 1.0 and True differ, as do 0.0 and -0.0."""
    match value:
        case dict():
            return {key: exact(item) for key, item in value.items()}
        case list():
            return [exact(item) for item in value]
        case datetime() if value.tzinfo:
            return repr(value.astimezone(UTC))
    return repr(value)


def select(rows: Iterable[Row], *columns: str) -> list[Row]:
    return [{column: row[column] for column in columns} for row in rows]


def by_id(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: row["id"])
