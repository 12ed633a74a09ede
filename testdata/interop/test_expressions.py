"""Spark judges the expressions, and the tables that have constraints and generated columns."""

import os
import re
import struct

from harness.expressions import ask_alluvia, ask_spark, requests
from harness.readers import Arrow

SEED = int(os.environ.get("SEED", "0"))
ZONES = {"UTC": 3400, "Europe/Berlin": 1600, "America/New_York": 1000}

# Where Alluvia cannot be sure of Spark's value, the row fails for one of these limits.
LIMITS = re.compile("over the limit|outside the years|not UTF-8|differently|takes too long")


def spelled(kind):
    return kind.lower().replace(" ", "")


def rounded(text):
    """Java 17 prints some numbers with more digits than they need, and later ones do not."""
    return re.sub(r"\d\.\d+E-?\d+", lambda number: f"{float(number[0]):.6e}", text)


def same_value(kind, ours, theirs):
    if isinstance(ours, dict):
        return isinstance(theirs, dict) or bool(LIMITS.search(ours["failed"]))
    if isinstance(theirs, dict) and "Division impossible" in theirs["failed"]:
        return True  # Spark has no remainder where the quotient has over 38 digits.
    if isinstance(theirs, dict) or ours is None or theirs is None:
        return ours == theirs
    if kind == "double":
        return repr(float(ours)) == repr(float(theirs))
    if kind == "float":
        return struct.pack("f", float(ours)) == struct.pack("f", float(theirs))
    return rounded(ours) == rounded(theirs)


def difference(ours, theirs):
    if "error" in ours:
        is_constant_failure = "fails for every row" in ours["error"]
        is_fair = "error" in theirs or ours.get("unsupported") or is_constant_failure
        return None if is_fair else f"only Alluvia refuses it: {ours['error']}"
    if "error" in theirs:
        if re.search('"VOID"|NULL_TYPE', theirs["error"]):
            return None  # A column with no value yet is such a NULL, and has to pass anywhere.
        return f"only Spark refuses it: {theirs['error']}"
    if spelled(ours["type"]) != spelled(theirs["type"]):
        return f"it is {ours['type']}, and in Spark {theirs['type']}"
    for row, (value, wanted) in enumerate(zip(ours["values"], theirs["values"], strict=True)):
        if not same_value(theirs["type"], value, wanted):
            return f"row {row} is {value!r}, and in Spark {wanted!r}"
    return None


def test_random_expressions_give_sparks_values_and_types(tmp_path):
    asked = requests(SEED, ZONES)
    texts = [text for request in asked for text in request["expressions"]]
    answers = list(
        zip(texts, ask_alluvia(asked, tmp_path), ask_spark(asked, tmp_path), strict=True)
    )

    faults = [f"{text}: {d}" for text, ours, theirs in answers if (d := difference(ours, theirs))]
    assert not faults, "\n".join(faults[:20])
    values = [ours["values"] for _, ours, _ in answers if "values" in ours]
    assert len(values) >= 5000
    limited = [
        v for row in values for v in row if isinstance(v, dict) and LIMITS.search(v["failed"])
    ]
    print(f"{len(values)} expressions, {sum(map(len, values))} values, {len(limited)} past a limit")
    assert len(limited) < 0.02 * sum(map(len, values))


def test_a_load_gives_the_rows_of_sparks_query(spark, stream):
    where = "country <> 'TEST' AND size(tags) < 3"
    columns = """* EXCEPT (ssn, email, amt, user.secret), sha2(email, 256) AS email,
        CAST(amt AS DECIMAL(12,2)) / 3 AS third, user.id AS user_id, split(email, '@') AS parts,
        to_date(from_utc_timestamp(timestamp_seconds(id * 9999), 'Asia/Tokyo')) AS day"""
    stream.land(
        {
            **{"id": n, "country": ["DE", "TEST", None][n % 3], "tags": ["t"] * (n % 5)},
            **{"ssn": f"s{n}", "email": f"é{n}@example.com", "amt": n * 0.005},
            "user": {"id": n, "secret": "x"} if n % 7 else None,
        }
        for n in range(10_000)
    )
    stream.run("--where", where, "--select", columns, "--partition-by", "country")

    spark.read.json(str(stream.source)).where(where).createOrReplaceTempView("kept")
    want = spark.sql(f"SELECT {columns} FROM kept").where("user_id IS NOT NULL")
    got = spark.read.load(str(stream.table), "delta").select(want.columns)
    assert got.dtypes == want.dtypes
    assert sorted(got.where("user IS NOT NULL").collect()) == sorted(want.collect())
    assert got.count() == spark.table("kept").count()


def test_generated_columns_and_defaults_are_sparks(spark, stream):
    from_spark = f"delta.`{stream.table}`"
    jvm = spark._jvm
    tables = jvm.io.delta.tables.DeltaTable
    day = tables.columnBuilder(spark._jsparkSession, "day").dataType("DATE")
    builder = tables.create(spark._jsparkSession).location(str(stream.table))
    builder = builder.addColumn("id", "INT").addColumn("at", "TIMESTAMP").addColumn("s", "STRING")
    builder = builder.addColumn(day.generatedAlwaysAs("CAST(at AS DATE)").build())
    builder.property("delta.feature.allowColumnDefaults", "supported").execute()
    spark.sql(f"ALTER TABLE {from_spark} ALTER COLUMN s SET DEFAULT upper('new')")
    spark.sql(f"INSERT INTO {from_spark} (id, at) VALUES (1, '2026-03-01 23:30:00')")
    stream.land([{"id": 2, "at": "2026-03-01 23:30:00"}])
    stream.run()

    first, second = spark.sql(f"SELECT at, s, day FROM {from_spark} ORDER BY id").collect()
    assert second == first
    assert first.s == "NEW"


def test_constraints_hold(writer, stream):
    writer.create(stream.table)
    writer.add_constraint(stream.table, "id > 0 AND name LIKE 'n%'")
    stream.land([{"id": 1, "name": "n"}])
    stream.land([{"id": 2, "name": "n"}, {"id": 0, "name": "n"}])

    assert "record 2 breaks the constraint rule" in stream.run(status=3)["problems"][0]["reason"]
    assert Arrow().ids(stream.table) == [1]
