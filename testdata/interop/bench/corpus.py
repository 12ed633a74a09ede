"""The benchmark's input files."""

import gzip
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from xml.sax.saxutils import escape

import pyarrow.parquet
import xlsxwriter

from bench.rows import (
    DEEP,
    EUROPEAN,
    EVENTS,
    NUMBERS,
    ORDERS,
    SPARSE,
    TEXT,
    copy,
    database,
    events,
    parts,
    select,
)
from harness.formats import write_avro
from harness.rows import Row

# The files' modification time. A run would wait for newer files to settle.
LONG_AGO = 1_700_000_000

Writer = Callable[[Path, range], None]


def in_parts(columns: str, rows: int, extension: str, options: str = "") -> Writer:
    def write(folder: Path, ids: range) -> None:
        for n, part in parts(ids, rows):
            copy(columns, part, folder / f"part-{n:05}.{extension}", options)

    return write


def in_one(columns: str, name: str, options: str = "") -> Writer:
    return lambda folder, ids: copy(columns, ids, folder / name, options)


def gzipped(write_plain: Writer) -> Writer:
    def write(folder: Path, ids: range) -> None:
        write_plain(folder, ids)
        for plain in list(folder.iterdir()):
            packed = gzip.compress(plain.read_bytes(), 6, mtime=0)
            plain.with_name(f"{plain.name}.gz").write_bytes(packed)
            plain.unlink()

    return write


def write_sparse(folder: Path, ids: range) -> None:
    for n, part in parts(ids, 20_000):
        rows = f"SELECT {SPARSE} FROM range({part.start}, {part.stop}) t(i)"
        # A patch leaves out the nulls.
        lines = database().sql(f"SELECT json_merge_patch('{{}}', to_json(e)) FROM ({rows}) e")
        text = "".join(line + "\n" for (line,) in lines.fetchall())
        (folder / f"part-{n:05}.json").write_text(text, encoding="utf-8")


def write_small(folder: Path, ids: range) -> None:
    lines = events()
    for n, part in parts(ids, 3):
        file = folder / f"day={n // 2000:03}" / f"hour={n // 100 % 20:02}" / f"e-{n:07}.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(islice(lines, len(part))), encoding="utf-8")


def write_small_json(folder: Path, ids: range) -> None:
    lines = events()
    for n, part in parts(ids, 20):
        text = "".join(islice(lines, len(part)))
        (folder / f"part-{n:05}.json").write_text(text, encoding="utf-8")


def write_pandas(folder: Path, ids: range) -> None:
    """These are what pandas writes through pyarrow: zstd, dictionaries and nanoseconds."""
    columns = f"{ORDERS}, (TIMESTAMP '2026-01-01' + to_seconds(i))::TIMESTAMP_NS AS updated_at"
    for n, part in parts(ids, 500_000):
        rows = select(columns, part).to_arrow_table()
        pyarrow.parquet.write_table(rows, folder / f"part-{n:05}.parquet", compression="zstd")


def records(columns: str, ids: range) -> list[Row]:
    rows: list[Row] = select(columns, ids).to_arrow_table().to_pylist()
    return rows


def write_avro_numbers(folder: Path, ids: range) -> None:
    types = {
        **{"id": "long", "measured_at": {"type": "long", "logicalType": "timestamp-micros"}},
        **{"sensor": "int", "temperature": "double", "drift": "double", "pressure": "double"},
        **{"humidity": ["null", "double"], "pulses": "long", "quality": "int"},
    }
    fields = [{"name": name, "type": type} for name, type in types.items()]
    columns = NUMBERS.replace("TIMESTAMP", "TIMESTAMPTZ")
    for n, part in parts(ids, 250_000):
        write_avro(folder / f"part-{n:05}.avro", fields, records(columns, part), codec="deflate")


def write_avro_orders(folder: Path, ids: range) -> None:
    types = {
        **{"id": "long", "customer_id": "long", "placed_at": "string"},
        **{"ship_date": {"type": "int", "logicalType": "date"}},
        **{"status": "string", "country": "string", "sku": "string", "quantity": "int"},
        **{"price": "double", "discount": "double", "express": "boolean"},
        **{"email": "string", "comment": "string"},
    }
    fields = [{"name": name, "type": ["null", type]} for name, type in types.items()]
    for n, part in parts(ids, 125_000):
        write_avro(folder / f"part-{n:05}.avro", fields, records(ORDERS, part), codec="snappy")


def write_large_avro(folder: Path, ids: range) -> None:
    types = {"id": "long", "price": "double", "tags": {"type": "array", "items": "string"}}
    fields = [{"name": name, "type": type} for name, type in types.items()]
    rows = ({"id": i, "price": i / 100, "tags": [f"{i * i:080}"] * 4} for i in ids)
    write_avro(folder / "orders.avro", fields, rows)


def write_excel(folder: Path, ids: range) -> None:
    columns = ORDERS.replace("stamp(i)", "TIMESTAMP '2026-01-01' + to_seconds(i * 37)")
    settings = {"default_date_format": "yyyy-mm-dd hh:mm:ss", "strings_to_urls": False}
    for n, part in parts(ids, 50_000):
        rows = select(columns, part)
        with xlsxwriter.Workbook(folder / f"part-{n:05}.xlsx", settings) as book:
            sheet = book.add_worksheet()
            for line, row in enumerate([rows.columns, *rows.fetchall()]):
                sheet.write_row(line, 0, row)


def write_xml(folder: Path, ids: range) -> None:
    with (folder / "orders.xml").open("w", encoding="utf-8") as out:
        out.write('<?xml version="1.0" encoding="UTF-8"?>\n<orders>\n')
        for _, part in parts(ids, 100_000):
            for row in records(ORDERS, part):
                out.write(f'  <order status="{row.pop("status")}">\n')
                for name, value in row.items():
                    if value is not None:
                        out.write(f"    <{name}>{escape(str(value))}</{name}>\n")
                out.write("  </order>\n")
        out.write("</orders>\n")


@dataclass(frozen=True)
class Corpus:
    write: Writer
    rows: int
    # The format and the glob are for the peers.
    format: str
    glob: str = "*"
    european: bool = False
    partition: str = ""
    options: tuple[str, ...] = ()

    @property
    def flags(self) -> tuple[str, ...]:
        return self.options + (("--partition-by", self.partition) if self.partition else ())

    def ids(self, scale: float) -> range:
        return range(max(1, round(self.rows * scale)))

    def make(self, folder: Path, scale: float) -> None:
        """Fill the folder, unless an earlier run has."""
        if folder.exists():
            return
        partial = folder.with_name(f"{folder.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        self.write(partial, self.ids(scale))
        for file in partial.rglob("*"):
            os.utime(file, (LONG_AGO, LONG_AGO))
        partial.rename(folder)


write_json = in_parts(EVENTS, 20_000, "json")
write_csv = in_parts(ORDERS, 125_000, "csv")
write_european = in_parts(EUROPEAN, 250_000, "csv", "(DELIMITER ';', FORCE_QUOTE *)")
ROW_TAG = "-o", "rowTag=order"

SHAPES = {
    "json": Corpus(write_json, 1_280_000, "json"),
    "gzip": Corpus(gzipped(write_json), 1_280_000, "json", "*.gz"),
    "sparse": Corpus(write_sparse, 320_000, "json"),
    "deep": Corpus(in_parts(DEEP, 20_000, "json"), 320_000, "json"),
    "text": Corpus(in_parts(TEXT, 2_000, "json"), 64_000, "json"),
    "small": Corpus(write_small, 150_000, "json", "*/*/*.json"),
    "small-gzip": Corpus(gzipped(write_small_json), 200_000, "json", "*.gz"),
    "csv": Corpus(write_csv, 4_000_000, "csv"),
    "numbers": Corpus(in_parts(NUMBERS, 250_000, "csv"), 3_000_000, "csv"),
    "european": Corpus(write_european, 3_000_000, "csv", european=True),
    "one-gzip": Corpus(gzipped(in_one(ORDERS, "orders.csv")), 2_000_000, "csv", "*.gz"),
    "small-csv": Corpus(in_parts(ORDERS, 50, "csv"), 500_000, "csv"),
    "8-partitions": Corpus(write_csv, 2_000_000, "csv", partition="country"),
    "365-partitions": Corpus(write_csv, 2_000_000, "csv", partition="ship_date"),
    "parquet": Corpus(in_parts(ORDERS, 125_000, "parquet"), 4_000_000, "parquet"),
    "pandas": Corpus(write_pandas, 4_000_000, "parquet"),
    "nested": Corpus(in_parts(EVENTS, 125_000, "parquet"), 2_000_000, "parquet"),
    "small-parquet": Corpus(in_parts(ORDERS, 100, "parquet"), 400_000, "parquet"),
    "avro": Corpus(write_avro_numbers, 2_000_000, "avro"),
    "avro-text": Corpus(write_avro_orders, 1_000_000, "avro"),
    "excel": Corpus(write_excel, 200_000, "excel"),
    "xml": Corpus(write_xml, 600_000, "xml", options=ROW_TAG),
}

# Each is one file of 2 GB or more, to show that memory does not grow with it.
LARGE = {
    "large": Corpus(in_one(EVENTS, "events.json"), 12_700_000, "json"),
    "array": Corpus(in_one(EVENTS, "events.json", "(ARRAY)"), 5_100_000, "json"),
    "large-csv": Corpus(in_one(ORDERS, "orders.csv"), 16_000_000, "csv"),
    "large-parquet": Corpus(in_one(ORDERS, "orders.parquet"), 48_000_000, "parquet"),
    "large-avro": Corpus(write_large_avro, 6_000_000, "avro"),
    "large-xml": Corpus(write_xml, 4_600_000, "xml", options=ROW_TAG),
}

CORPORA = SHAPES | LARGE
