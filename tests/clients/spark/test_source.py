"""querndb.spark without a JVM: the tests call its readers and writers as Spark's workers do."""

import datetime
import decimal
import operator
import pickle
import random

import pyarrow
import pytest
import querndb
from pyspark.sql import datasource as ds
from pyspark.sql import types
from pyspark.sql.pandas.types import to_arrow_schema
from querndb.spark import QuernDataSource, temporary_snapshot

START = datetime.datetime(2026, 1, 1, tzinfo=datetime.UTC)
ODD = 'it"s {0} ?'
VALUES = {
    "ts": [START + datetime.timedelta(hours=7 * i, microseconds=i) for i in range(20)],
    "day": [START.date() + datetime.timedelta(days=i) for i in range(3)] + [None],
    "n": [-(2**63), -1, 0, 7, 2**63 - 1, None],
    "real": [-1.5, 0.0, 0.10000000149011612, float("inf"), None],
    "price": [decimal.Decimal(text) for text in ("-0.01", "0.00", "12.50")] + [None],
    "bytes": [b"", b"\0'", b"\xff", None],
    "flag": [True, False, None],
    ODD: ["", "a", "a%", "a_c", "abc", "' OR true --", "\\", "?", "a\0b", "é", "😀", None],
}
TABLE = """CREATE TABLE t (ts TIMESTAMP NOT NULL, day DATE, n BIGINT, real REAL,
  price DECIMAL(8, 2), bytes BLOB, flag BOOLEAN, "it""s {0} ?" VARCHAR, id INTEGER,
  PRIMARY KEY (ts, id)) PARTITION BY day(ts)"""
COMPARISONS = {
    ds.EqualTo: operator.eq,
    ds.GreaterThan: operator.gt,
    ds.GreaterThanOrEqual: operator.ge,
    ds.LessThan: operator.lt,
    ds.LessThanOrEqual: operator.le,
}
SEARCHES = {
    ds.StringStartsWith: str.startswith,
    ds.StringEndsWith: str.endswith,
    ds.StringContains: operator.contains,
}


def source(path, **options):
    texts = {key: str(value) for key, value in options.items()}
    return QuernDataSource(ds.CaseInsensitiveDict(path=str(path), **texts))


def sent(value):
    return pickle.loads(pickle.dumps(value))


def plan(path, filters=(), schema=None, **options):
    """A function for each partition, which reads its rows."""
    reading = source(path, **options, push_filters=bool(filters))
    schema = schema or reading.schema()
    reader = reading.reader(schema)
    assert not filters or list(reader.pushFilters(filters)) == []

    def read(partition):
        batches = list(sent(reader).read(sent(partition)))
        assert all(batch.schema == to_arrow_schema(schema) for batch in batches)
        return [row for batch in batches for row in batch.to_pylist()]

    return [lambda each=each: read(each) for each in reader.partitions()]


def read(path, *arguments, **options):
    return [row for partition in plan(path, *arguments, **options) for row in partition()]


def write(path, *partitions, overwrite=False, **options):
    schema = types.StructType().add("n", "long")
    writer = source(path, **{"table": "hits", **options}).writer(schema, overwrite)
    batches = ([pyarrow.record_batch({"n": [n]}) for n in numbers] for numbers in partitions)
    sent(writer).commit([sent(sent(writer).write(iter(each))) for each in batches])


def run(path, sql):
    with querndb.connect(path) as db:
        return list(db.query(sql))


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    choose = random.Random(1).choice
    rows = [{name: choose(each) for name, each in VALUES.items()} | {"id": i} for i in range(300)]
    folder = tmp_path_factory.mktemp("events")
    with querndb.connect(folder) as db:
        db.query(TABLE)
        db.append("t", pyarrow.Table.from_pylist(rows))
        db.query("CREATE SNAPSHOT s; CREATE POLICY own ON t USING (n = current_tenant())")
    return folder, rows


def random_filter(chance):
    """With a function that evaluates it for a row, to True, False or None."""
    name = chance.choice([*VALUES, ODD, ODD])
    path, given = (name,), chance.choice([each for each in VALUES[name] if each is not None])
    several = chance.sample(VALUES[name], 2)
    absent = None if None in several else False
    kinds = COMPARISONS | (SEARCHES if name == ODD else {})
    pushed, test = chance.choice(
        [
            *(
                (k(path, given), lambda v, k=k: v if v is None else kinds[k](v, given))
                for k in kinds
            ),
            (ds.EqualNullSafe(path, several[0]), lambda v: v == several[0]),
            (ds.In(path, several), lambda v: v if v is None else v in several or absent),
            (ds.IsNull(path), lambda v: v is None),
            (ds.IsNotNull(path), lambda v: v is not None),
        ]
    )
    if chance.random() < 0.3:
        return ds.Not(pushed), lambda row: test(row[name]) is False
    return pushed, lambda row: test(row[name])


def test_filters_and_partitions_give_each_matching_row_once(events):
    folder, rows = events
    for seed in range(300):
        chance = random.Random(seed)
        filters, tests = zip(*(random_filter(chance) for _ in range(1 + seed % 2)), strict=True)
        column, count = chance.choice(["ts", "day", "n", "id"]), chance.choice([1, 2, 5])
        options = {"snapshot": "s", "partition_column": column, "partitions": count}
        found = sorted(read(folder, filters, table="t", **options), key=lambda row: row["id"])
        assert found == [row for row in rows if all(test(row) for test in tests)], filters


def test_other_filters_are_left_to_spark(events):
    reading = source(events[0], query="SELECT [1] AS list, 1 AS n", push_filters=True)
    filters = [ds.EqualTo(("list",), [1]), ds.Not(ds.IsNull(("n", "part"))), ds.In(("n",), ())]
    assert list(reading.reader(reading.schema()).pushFilters(filters)) == filters


def test_a_snapshot_is_split_by_time_and_holds_still(path):
    run(path, "CREATE TABLE t (ts TIMESTAMP) PARTITION BY day(ts)")
    run(path, "INSERT INTO t SELECT TIMESTAMP '2026-01-01' + to_hours(n) FROM range(160) r(n)")
    with temporary_snapshot(path) as name:
        first, *others = plan(path, table="t", snapshot=name)
        assert len(first()) == 10
        run(path, "DELETE FROM t; COMPACT")
        assert [len(each()) for each in others] == [10] * 15
    assert run(path, "FROM quern_snapshots()") == []


def test_a_time_column_is_found_within_a_key(events):
    assert len(plan(events[0], table="t", snapshot="s", partitions=3)) == 3


def test_a_query_is_answered_from_a_rollup(path):
    run(
        path,
        """CREATE TABLE t (ts TIMESTAMP, n BIGINT) PARTITION BY day(ts) WITH (keep_events = false);
        CREATE ROLLUP r AS SELECT ts::DATE AS day, sum(n) AS n FROM t GROUP BY ALL;
        INSERT INTO t SELECT TIMESTAMP '2026-01-01' + to_hours(n), 1 FROM range(96) r(n);
        CREATE SNAPSHOT s""",
    )
    query = "SELECT ts::DATE AS day, sum(n) AS n FROM t GROUP BY ALL -- By day"
    later = [ds.GreaterThan(("day",), START.date())]
    for options in {}, {"snapshot": "s", "partition_column": "day"}:
        assert [row["n"] for row in read(path, later, query=query, **options)] == [24] * 3
    with pytest.raises(querndb.Error) as caught:
        read(path, table="t")
    assert caught.value.code == querndb.Code.NOT_ANSWERABLE


def test_types_that_spark_lacks(events):
    key = "00000000-0000-0000-0000-00000000000a"
    query = f"""SELECT 18446744073709551615::UBIGINT AS u, ['{key}'::UUID] AS keys, NULL AS nothing,
        '{{"a":1}}'::JSON AS j, TIME '24:00' AS t, INTERVAL 1 MONTH AS i, [[1]] AS deep;"""
    [row] = read(events[0], [ds.StringStartsWith(("t",), "24")], query=query)
    assert list(row.values()) == [2**64 - 1, [key], None, '{"a":1}', "24:00:00", "1 month", [[1]]]


def test_a_schema_picks_columns_and_a_tenant_rows(events):
    folder, rows = events
    found = read(folder, schema=types.StructType().add("id", "integer"), table="t", tenant=7)
    assert sorted(row["id"] for row in found) == [row["id"] for row in rows if row["n"] == 7]


@pytest.mark.parametrize(
    "options, words",
    [
        ({}, 'either the option "table"'),
        ({"table": 't" --'}, "no table"),
        ({"table": "t", "tabel": "t"}, "tabel"),
        ({"table": "t", "partitions": 2}, 'needs the option "snapshot"'),
        ({"table": "t", "partitions": "many"}, "is an integer"),
        ({"table": "t", "partitions": 0}, "from 1 to"),
        ({"table": "t", "snapshot": "s", "partition_column": "flag"}, '"flag" is not'),
        ({"query": "FROM t", "snapshot": "s", "partitions": 2}, "no time column"),
        ({"query": "SELECT 1 AS a, 2 AS A"}, "two columns"),
        ({"table": "t", "schema": types.StructType().add("n", "string")}, "read as bigint"),
        ({"table": "t", "schema": types.StructType().add("m", "long")}, '"m" is not among'),
    ],
)
def test_a_wrong_read_is_refused(events, options, words):
    with pytest.raises(querndb.Error, match=words):
        read(events[0], **options)


def test_keys_hold_among_partitions_and_a_repeat_adds_nothing(path):
    run(path, "CREATE TABLE hits (n BIGINT PRIMARY KEY)")
    for _ in range(2):
        write(path, [1, 2], [], [3], source="nightly", position=1)
    for partitions in ([4], [4]), ([5], [3]), ([6, 6],):
        with pytest.raises(querndb.IntegrityError):
            write(path, *partitions)
    with pytest.raises(querndb.Error, match="nightly"):
        write(path, [7], source="nightly", position=3)
    assert run(path, "FROM hits ORDER BY n") == [(1,), (2,), (3,)]


@pytest.mark.parametrize("key", ["", "PRIMARY KEY"])
@pytest.mark.parametrize("keep", [True, False])
def test_overwrite_replaces_events_and_rollups(path, key, keep):
    run(path, f"CREATE TABLE hits (n BIGINT {key}) WITH (keep_events = {keep})")
    run(path, "CREATE ROLLUP total AS SELECT count(*) AS hits, sum(n) AS n FROM hits")
    write(path, [1, 2])
    write(path, [2], [3], overwrite=True)
    assert run(path, "FROM total") == [(2, 5)]
    write(path, [], overwrite=True)
    assert run(path, "SELECT count(*) FROM hits") == [(0,)]


def test_small_writes_are_compacted(path):
    run(path, "CREATE TABLE hits (n BIGINT)")
    for n in range(40):
        write(path, [n])
    [(rows, segments)] = run(path, "SELECT rows, segments FROM quern_tables()")
    assert rows == 40 and segments <= 33  # A writer that finds 32 waiting compacts them.


def test_a_task_whose_input_fails_stages_nothing(path):
    def batches():
        yield pyarrow.record_batch({"n": [1]})
        raise OSError("the shuffle is lost")

    run(path, "CREATE TABLE hits (n BIGINT)")
    writer = source(path, table="hits").writer(types.StructType().add("n", "long"), False)
    with pytest.raises(querndb.Error, match="the shuffle is lost"):
        writer.write(batches())


def test_a_wrong_write_is_refused_before_any_task(path, tmp_path):
    run(path, "CREATE TABLE hits (n BIGINT, j JSON)")
    variant = types.StructType().add("j", types.ArrayType(types.VariantType()))
    for where, options, schema, words in [
        (tmp_path, {"table": "hits"}, variant, "only a database on S3"),
        (path, {}, variant, 'option "table"'),
        (path, {"table": "hits", "position": 1}, variant, "both the options"),
        (path, {"table": "hits"}, variant, "to_json"),
        (path, {"table": "hats"}, types.StructType().add("n", "long"), "hats"),
        (path, {"table": "hits"}, types.StructType().add("m", "long"), '"m"'),
    ]:
        with pytest.raises(querndb.Error, match=words):
            source(where, **options).writer(schema, False)
