"""Random expressions over columns of edge values, and what Spark and Alluvia make of them."""

import json
import os
import random
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyspark

from harness.grammar import COLUMNS, FORMS, LEAVES

Answer = dict[str, Any]
ROWS = 31
PLACE = re.compile(r"<([a-z]+)>")
# Spark rounds a decimal to 34 digits when it changes its sign, and Alluvia does not.
NEGATES_WIDE = re.compile(r"(\(- |abs\().*\b[qw]\b")
TOOLS = Path(__file__).parents[1] / "evaluate"


def select_list(seed: int) -> str:
    """Return the columns as a select list over id. Each has its values in an order of its own."""
    generator = random.Random(seed)
    items = []
    for name, (kind, values) in COLUMNS.items():
        rows = [*values, "NULL"]
        rows = generator.sample(rows, min(len(rows), ROWS))
        rows += generator.choices(rows, k=ROWS - len(rows))
        cases = " ".join(f"WHEN {n} THEN CAST({v} AS {kind})" for n, v in enumerate(rows))
        items.append(f"CASE id {cases} END AS {name}")
    return ", ".join(items)


def expression(generator: random.Random, sort: str, depth: int) -> str:
    """Return one of a sort. Now and then a part is of another, which Spark casts or refuses."""
    if sort == "any" or (sort in FORMS and generator.random() < 0.04):
        sort = generator.choice(list(FORMS))
    is_leaf = depth == 0 or sort not in FORMS
    form = generator.choice(LEAVES[sort] if is_leaf else FORMS[sort])

    def part(match: re.Match[str]) -> str:
        return expression(generator, match[1], generator.randrange(depth) if depth else 0)

    return PLACE.sub(part, form)


def requests(seed: int, zones: Mapping[str, int]) -> list[dict[str, Any]]:
    """Return a request for each zone, with so many distinct expressions."""
    generator = random.Random(seed)
    sorts = [sort for sort, forms in FORMS.items() for _ in forms]
    made = []
    for zone, count in zones.items():
        texts: dict[str, None] = {}
        while len(texts) < count:
            text = expression(generator, generator.choice(sorts), generator.randint(1, 3))
            if not NEGATES_WIDE.search(text):
                texts[text] = None
        columns = select_list(generator.randrange(1 << 30))
        made.append({"zone": zone, "rows": ROWS, "columns": columns, "expressions": list(texts)})
    return made


def ask(command: list[str], asked: list[dict[str, Any]], folder: Path) -> list[Answer]:
    environment = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1"}
    done = subprocess.run(
        command, input=json.dumps(asked).encode(), capture_output=True, cwd=folder, env=environment
    )
    assert done.returncode == 0, done.stderr.decode()[-3000:]
    return [json.loads(line) for line in done.stdout.splitlines()]


def ask_spark(asked: list[dict[str, Any]], folder: Path) -> list[Answer]:
    jars = Path(pyspark.__file__).with_name("jars")
    opened = "java.nio", "sun.nio.ch", "sun.util.calendar"
    flags = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in opened]
    flags += ["-Xmx2g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8"]
    return ask(["java", *flags, "-cp", f"{jars}/*", str(TOOLS / "Evaluate.java")], asked, folder)


def ask_alluvia(asked: list[dict[str, Any]], folder: Path) -> list[Answer]:
    program = folder / "evaluate"
    subprocess.run(["go", "build", "-o", program], cwd=TOOLS, check=True)
    return ask([str(program)], asked, folder)
