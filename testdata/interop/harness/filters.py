"""Row filters, with the answer that an engine should give."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from harness.rows import Row

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def lookup(row: Row, column: str) -> Any:
    value: Any = row
    for name in column.split("."):
        value = None if value is None else value.get(name)
    return value


@dataclass(frozen=True)
class Filter:
    column: str
    test: str  # one of COMPARISONS, "IS NULL", "IS NOT NULL" or "isnan"
    value: object = None
    type: str = ""  # the value's, in Spark's DDL

    def sql(self, literal: Callable[[object, str], str]) -> str:
        if self.test in COMPARISONS:
            return f"{self.column} {self.test} {literal(self.value, self.type)}"
        return f"isnan({self.column})" if self.test == "isnan" else f"{self.column} {self.test}"

    def matches(self, row: Row, nan_is_greatest: bool) -> bool:
        value = lookup(row, self.column)
        if value is None or self.test == "IS NULL":
            return value is None and self.test == "IS NULL"
        if isinstance(value, float) and math.isnan(value):
            return self.test in ("IS NOT NULL", "isnan") or (nan_is_greatest and ">" in self.test)
        if self.test in COMPARISONS:
            return bool(COMPARISONS[self.test](value, self.value))
        return self.test == "IS NOT NULL"


def at_bounds(files: Iterable[list[Row]], column: str, type: str) -> Iterator[Filter]:
    """Yield the filters that lose a row if a file's statistics are too tight by any amount."""
    yield Filter(column, "IS NULL")
    yield Filter(column, "IS NOT NULL")
    for rows in files:
        if values := [value for row in rows if (value := lookup(row, column)) is not None]:
            low, high = min(values), max(values)
            yield from (Filter(column, "=", value, type) for value in sorted({low, high}))
            yield Filter(column, "<=", low, type)
            yield Filter(column, ">=", high, type)
