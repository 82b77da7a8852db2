import json
import os
import pickle
import re
import signal
import threading
import uuid
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import numpy
import pandas
import polars
import pyarrow
import pytest
import querndb

UTC = timezone.utc
ENDLESS = "SELECT max(i % 7) FROM range(1000000000000000) r(i)"
HITS = {"ts": [datetime(2026, 1, 1, 1), datetime(2026, 1, 1, 2)], "site": ["a", None], "n": [1, 2]}


@pytest.fixture
def db():
    with querndb.connect(threads=2) as connection:
        connection.query("""
            CREATE TABLE hits (ts TIMESTAMP NOT NULL, site VARCHAR, n BIGINT) PARTITION BY day(ts);
            CREATE ROLLUP daily AS SELECT ts::DATE AS day, sum(n) AS n FROM hits GROUP BY ALL""")
        yield connection


def total(db):
    return db.execute("SELECT coalesce(sum(n), 0) FROM daily").fetchone()[0]


def test_the_readme_runs(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "README.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert capsys.readouterr().out == "answer\n42\n(1 row)\n"


def test_the_manual_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    with querndb.connect("metrics", read_only=True) as reopened:
        assert list(reopened.query("FROM quern_sources()")) == [("batches", 1)]


@pytest.mark.parametrize(
    ("value", "sql_type"),
    [
        (None, "INTEGER"),
        (True, "BOOLEAN"),
        (-(2**63), "BIGINT"),
        (2**64 - 1, "UBIGINT"),
        (0.1, "DOUBLE"),
        (Decimal("12345678901234567890.12"), "DECIMAL(30,2)"),
        ("a\0'é", "VARCHAR"),
        ("", "VARCHAR"),
        (b"\0\xff", "BLOB"),
        (date(1969, 12, 31), "DATE"),
        (datetime(2026, 1, 1, 0, 0, 0, 7, timezone(timedelta(hours=5))), "TIMESTAMP"),
        (time(23, 59, 59, 999_999), "TIME"),
        (timedelta(days=1), "TIME"),
        (timedelta(days=-1, microseconds=5), "INTERVAL"),
        (querndb.Interval(1, 2, 3), "INTERVAL"),
        (uuid.UUID(int=2**127 + 5), "UUID"),
    ],
)
def test_values_come_back_unchanged(db, value, sql_type):
    result = db.query(f"SELECT $1::{sql_type}, [$1::{sql_type}, NULL]", [value])
    assert list(result) == [(value, [value, None])]
    assert result.types == [sql_type, sql_type + "[]"]


AWKWARD_TEXTS = ["", "NULL", " a, b ", "'", '"]', "\\", "\\n\n\0é", "{"]
MOMENT = datetime(2026, 1, 2, 3, 4, 5, 6, UTC)


@pytest.mark.parametrize(
    ("value", "sql_type"),
    [
        (Decimal("-12.50"), "DECIMAL(4,2)"),
        (Decimal("0.001"), "DECIMAL(3,3)"),
        (Decimal("1E-9"), "DECIMAL(9,9)"),
        (Decimal("1E+3"), "DECIMAL(4,0)"),
        (10**37, "DECIMAL(38,0)"),
        ([], "NULL[]"),
        ([1, None, -(2**63)], "BIGINT[]"),
        ([-1, 2**64 - 1], "DECIMAL(20,0)[]"),
        ([Decimal("0.25"), 100], "DECIMAL(5,2)[]"),
        ([1, 0.1, 1e300, float("-inf")], "DOUBLE[]"),
        ([[True], [], None], "BOOLEAN[][]"),
        (AWKWARD_TEXTS, "VARCHAR[]"),
        ([AWKWARD_TEXTS], "VARCHAR[][]"),
        ([b"\\x00\0\xff", b""], "BLOB[]"),
        ([MOMENT.astimezone(timezone(timedelta(hours=5)))], "TIMESTAMP[]"),
        ([date(1, 2, 3)], "DATE[]"),
        ([time(1, 2, 3, 4)], "TIME[]"),
        ([timedelta(-1, 5, 7), querndb.Interval(-1, 2, -3)], "INTERVAL[]"),
        ([uuid.UUID(int=5)], "UUID[]"),
    ],
)
def test_decimals_and_lists_go_in_as_themselves(db, value, sql_type):
    for result in (
        db.query("SELECT ?", [value]),
        db.query("SELECT $V + 0, $x", {"x": value, "v": 1}),
    ):
        assert (result.types[-1], next(iter(result))[-1]) == (sql_type, value)
    if value != []:
        db.query(f"CREATE TABLE t (x {sql_type})")
        with db.appender("t") as rows:
            rows.append_row([value])
        assert list(db.query("SELECT x FROM t WHERE x = ?", [value])) == [(value,)]


@pytest.mark.parametrize(
    "value", [{"a": {"b": AWKWARD_TEXTS}, '"': None}, [1, "a"], [[1], 2], AWKWARD_TEXTS, [{"a": 1}]]
)
def test_dicts_and_lists_go_into_json(db, value):
    db.query("CREATE TABLE t (doc JSON)")
    db.query("INSERT INTO t VALUES ($doc)", {"doc": value})
    with db.appender("t") as rows:
        rows.append_row([value])
    assert [json.loads(doc) for (doc,) in db.query("FROM t")] == [value, value]


def test_json_keeps_digits_and_refuses_what_it_cannot_hold(db):
    doc = {"price": Decimal("0.12345678901234567890"), 7: date(2026, 1, 2)}
    assert list(db.query("SELECT ?", [doc])) == [
        ('{"price":0.12345678901234567890,"7":"2026-01-02"}',)
    ]
    endless = []
    endless.append(endless)
    for value, words in ({"a": float("nan")}, "nan"), (endless, "nests"), ([object()], "object"):
        with pytest.raises(querndb.InterfaceError, match=f"parameter 1: .*{words}"):
            db.query("SELECT ?", [value])


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (pandas.NA, None),
        (pandas.NaT, None),
        (numpy.datetime64("NaT"), None),
        (numpy.timedelta64("NaT"), None),
        (numpy.bool_(True), True),
        (numpy.int8(-3), -3),
        (numpy.uint64(2**64 - 1), 2**64 - 1),
        (numpy.float32(0.5), 0.5),
        (numpy.str_("a"), "a"),
        (numpy.datetime64("2026-01-02"), date(2026, 1, 2)),
        (numpy.datetime64("2026-01-02T03:04:05.000006789"), MOMENT),
        (pandas.Timestamp(MOMENT), MOMENT),
        (numpy.timedelta64(90, "m"), timedelta(minutes=90)),
        (numpy.timedelta64(2000, "ns"), timedelta(microseconds=2)),
        (numpy.timedelta64(1, "Y"), querndb.Interval(months=12)),
        (pandas.Timedelta(hours=-1), timedelta(hours=-1)),
        (numpy.array([[1, 2], [3, 4]]), [[1, 2], [3, 4]]),
        ((1, pandas.NA), [1, None]),
    ],
)
def test_values_of_numpy_and_pandas_are_parameters(db, value, expected):
    [(found,)] = db.query("SELECT ?", [value])
    assert (found, type(found)) == (expected, type(expected))


def test_the_index_of_a_frame_is_a_column_only_if_it_is_named(db):
    frame = pandas.DataFrame({"ts": [MOMENT] * 4, "n": [1, 2, 4, 8]})
    filtered = frame[frame.n != 2]
    for each in (
        filtered,
        filtered.set_index("ts"),
        filtered.set_index("ts", drop=False),
        filtered.set_index("ts", append=True),
    ):
        assert db.append("hits", each).rows == 3
        db.register("frame", each)
        assert sorted(db.query("FROM frame").names) == ["n", "ts"]
    assert total(db) == 4 * 13


def test_a_named_index_that_is_a_range_is_a_column_too(db):
    db.append("hits", pandas.DataFrame({"ts": MOMENT}, index=pandas.RangeIndex(5, 8, name="n")))
    assert total(db) == 5 + 6 + 7


def test_a_value_that_arrow_lacks_is_the_error(db):
    with pytest.raises(pyarrow.ArrowInvalid, match="no time 24:00:00"):
        db.query("SELECT TIME '24:00'").to_pandas()


def test_times_that_one_side_lacks_are_refused_with_the_reason(db):
    with pytest.raises(querndb.DataError, match="years 1 to 9999"):
        db.execute("SELECT [DATE '9999-12-31' + 1]")
    with pytest.raises(querndb.InterfaceError, match="parameter 1: a TIME has no zone"):
        db.execute("SELECT ?", [time(8, tzinfo=timezone.utc)])


def test_intervals_become_polars_durations(db):
    frame = db.query("""
        SELECT i, to_hours(nullif(i, 2)) AS d, [to_days(i)] AS l, to_months(nullif(i, 2)) AS m
        FROM range(3) r(i) ORDER BY i""").to_polars()
    assert frame["d"].dtype == polars.Duration("us")
    assert frame.to_dict(as_series=False) == {
        "i": [0, 1, 2],
        "d": [timedelta(0), timedelta(hours=1), None],
        "l": [[timedelta(days=n)] for n in range(3)],
        "m": [*({"months": n, "days": 0, "microseconds": 0} for n in range(2)), None],
    }
    assert db.query("SELECT to_days(1) AS d LIMIT 0").to_polars()["d"].dtype == polars.Duration


def test_reports_count_duplicates(db):
    db.query("CREATE TABLE t (id BIGINT PRIMARY KEY); INSERT INTO t VALUES (1)")
    with pytest.raises(querndb.IntegrityError):
        db.query("INSERT INTO t VALUES (1)")
    cursor = db.cursor().executemany("INSERT INTO t VALUES (?) ON CONFLICT DO NOTHING", [[1], [2]])
    assert (cursor.rowcount, cursor.duplicates, cursor.replaced) == (2, 1, 0)
    db.query("CREATE TABLE u (id BIGINT PRIMARY KEY) WITH (on_conflict = 'ignore')")
    report = pickle.loads(pickle.dumps(db.append("u", pyarrow.table({"id": [1, 1, 2]}))))
    assert (report, report.duplicates, report.replaced) == ((True, 3, 0), 1, 0)


def test_an_error_has_its_place_and_sqlstate(db):
    sql = "SELECT 'éé', size FROM hits"
    with pytest.raises(querndb.ProgrammingError) as refused:
        db.query(sql)
    assert (refused.value.offset, refused.value.sqlstate) == (sql.index("size"), "42703")
    with pytest.raises(querndb.IntegrityError):
        db.query("INSERT INTO hits (ts) VALUES (NULL)")


def test_cursors_follow_db_api(db):
    cursor = db.cursor()
    cursor.executemany(
        "INSERT INTO hits VALUES (?, 'a', ?)", [(date(2026, 1, 1), n) for n in range(4)]
    )
    assert (cursor.rowcount, cursor.description) == (4, None)
    cursor.execute("SELECT n, site FROM hits ORDER BY n")
    assert [column[:2] for column in cursor.description] == [
        ("n", querndb.NUMBER),
        ("site", querndb.STRING),
    ]
    assert cursor.fetchone() == (0, "a")
    assert cursor.fetchmany(2) == [(1, "a"), (2, "a")]
    assert cursor.fetchall() == [(3, "a")]
    assert cursor.fetchone() is None


def test_db_api_constructors_count_in_utc(db):
    makers = querndb.DateFromTicks, querndb.TimeFromTicks, querndb.TimestampFromTicks
    assert list(db.query("SELECT ?, ?, ?", [make(90_000) for make in makers])) == [
        (date(1970, 1, 2), time(1), datetime(1970, 1, 2, 1, tzinfo=UTC))
    ]


def test_json_events_are_appended(db):
    with db.appender("hits") as rows:
        rows.append_json('{"ts": "2026-01-01", "n": 40}')
        rows.append_json(b'[{"ts": 1767225600, "n": 2}]')
        with pytest.raises(querndb.InterfaceError, match="list is not Arrow"):
            rows.append([{"n": 1}])
    assert total(db) == 42


def test_every_way_of_appending_shows_what_expired(db):
    db.query("CREATE TABLE t (ts TIMESTAMP) PARTITION BY day(ts) WITH (retention = '1 day')")
    old, new = datetime(2001, 1, 1), datetime.now()
    insert = "INSERT INTO t VALUES (?)"
    assert db.append("t", pyarrow.table({"ts": [old, new]})) == (True, 2, 1)
    assert list(db.query(insert, [old])) == [(1, 1)]
    with pytest.warns(querndb.ExpiredRowsWarning) as caught:
        with db.appender("t") as rows:
            rows.append_row([old])
            assert rows.commit().expired == 1
            for time in (old, old, new):
                rows.append_row([time])
        assert db.execute(insert, [old]).expired == 1
        assert db.cursor().execute(insert, [old]).expired == 1
        assert db.cursor().executemany(insert, [[old], [new], [old], [old]]).expired == 3
        assert db.execute(insert, [new]).expired == 0
    assert rows.report == (True, 4, 3)
    assert [str(each.message)[:6] for each in caught] == ["2 of 3", "1 of 1", "1 of 1", "3 of 4"]
    assert {each.filename for each in caught} == {__file__}


@pytest.mark.parametrize("value", ["many", 2**70, 1.5, "\ud800", {"a": 1}])
def test_a_refused_value_is_named_with_its_row_and_column(db, value):
    with db.appender("hits") as rows:
        rows.append_row(["2026-01-01", "a", 1])
        with pytest.raises(querndb.Error, match='^row 2, column "n": '):
            rows.append_row(["2026-01-01", "a", value])
        with pytest.raises(querndb.DataError, match='^row 3, column "ts"'):
            rows.append_row([None, "a", 1])
    assert total(db) == 1


def test_a_refused_value_of_a_frame_is_named_across_its_batches(db):
    def append(**columns):
        table = pyarrow.table({"ts": [datetime(2026, 1, 1)] * 4, **columns})
        db.append("hits", table.to_reader(max_chunksize=2))

    no_text = pyarrow.array([b"a", b"a", b"\xff", b"a"]).view(pyarrow.string())
    for place, columns in [
        ('row 4, column "n"', {"n": ["1", "2", "3", "four"]}),
        ('row 3, column "n"', {"n": pyarrow.array(["1", "1", "x", "x"]).dictionary_encode()}),
        ('row 3, column "site"', {"site": no_text}),
        ('column "site"', {"site": pyarrow.DictionaryArray.from_arrays([0, 1, 2, 3], no_text)}),
        ('row 2, column "ts"', {"ts": pyarrow.array([0, 2**62, 0, 0], pyarrow.timestamp("s"))}),
        ('row 3, column "ts"', {"ts": [date(2026, 1, 1)] * 2 + [None] * 2}),
    ]:
        with pytest.raises(querndb.DataError, match=f"^{place}"):
            append(**columns)
    assert total(db) == 0


def test_an_address_that_pathlib_has_shortened_is_no_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(querndb.ProgrammingError, match="s3://bucket/name"):
        querndb.connect(Path("s3://bucket/db"))
    assert not os.listdir()


def test_transactions_are_whole(db):
    insert = "INSERT INTO hits VALUES (?, 'a', 1)"
    with pytest.raises(querndb.DataError):
        db.cursor().executemany(insert, [["2026-01-01"], ["no time"]])
    with pytest.raises(KeyError), db.transaction():
        db.query(insert, ["2026-01-01"])
        raise KeyError
    db.autocommit = False
    db.query(insert, ["2026-01-01"])
    db.rollback()
    db.query(insert, ["2026-01-01"])
    db.commit()
    assert total(db) == 1


def test_errors_have_codes(db):
    with pytest.raises(querndb.OperationalError, match="rollup") as refused:
        db.query("SET rollups_only = true; SELECT max(n) FROM hits")
    assert refused.value.code == querndb.Code.NOT_ANSWERABLE
    with pytest.raises(querndb.InterfaceError, match="NUL"):
        db.query("DELETE FROM hits\0 WHERE n = 1")
    with pytest.raises(querndb.ProgrammingError, match="no names"):
        db.query("SELECT ?", {"n": 1})
    with pytest.raises(querndb.ProgrammingError, match=r"no value .* \$b"):
        db.query("SELECT $a + $b", {"a": 1})
    with pytest.raises(querndb.InterfaceError, match=r"\$a: a set"):
        db.query("SELECT $a", {"a": {1}})
    assert db.execute("SELECT $b - $A, $b", {"a": 1, "b": 5}).fetchall() == [(4, 5)]
    db.close()
    with pytest.raises(querndb.InterfaceError, match="closed"):
        db.query("SELECT 1")


@pytest.mark.parametrize("make", [pandas.DataFrame, polars.DataFrame, pyarrow.table])
def test_frames_are_appended_and_queried(db, make):
    for applied in (True, False):
        assert db.append("hits", make(HITS), querndb.SourcePosition("feed", 1)).applied == applied
    assert total(db) == 3
    db.register("frame", make(HITS))
    for _ in range(2):
        assert list(db.query("SELECT site FROM frame JOIN hits USING (ts, site)")) == [("a",)]
    db.unregister("frame")
    with pytest.raises(querndb.ProgrammingError, match="frame"):
        db.query("FROM frame")


def test_results_become_frames(db):
    with db.appender("hits") as rows:
        for row in zip(*HITS.values(), strict=True):
            rows.append_row(row)
    result = db.query("FROM hits ORDER BY ts")
    expected = HITS | {"ts": [time.replace(tzinfo=UTC) for time in HITS["ts"]]}
    assert result.to_arrow().to_pydict() == expected
    assert result.to_polars().to_dict(as_series=False) == expected
    assert result.to_pandas()["n"].tolist() == expected["n"]


def test_a_result_shows_its_text_as_text(db):
    result = db.query("SELECT '<b>' || chr(27) AS tag, i FROM range(30) r(i)")
    assert "<td>&lt;b&gt;" in result._repr_html_()
    assert repr(result).startswith("tag        i\n'<b>\\x1b'  0\n")
    assert repr(result).endswith("(first 20 of 30 rows)")


@pytest.fixture
def ctrl_c():
    """A background job starts with SIGINT ignored, and Python then installs no handler."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, previous)


def test_ctrl_c_cancels_while_other_threads_run(ctrl_c):
    with querndb.Database(threads=1) as database:

        def interrupt_once_running():
            watcher = database.connect()
            while not watcher.query("FROM quern_queries() WHERE sql = ?", [ENDLESS]):
                pass
            ctrl_c()

        db = database.connect()
        threading.Thread(target=interrupt_once_running).start()
        with pytest.raises(KeyboardInterrupt):
            db.query(ENDLESS)
        assert list(db.query("SELECT state FROM quern_queries() WHERE sql = ?", [ENDLESS])) == [
            ("failed",)
        ]


def test_a_failure_in_the_background_reaches_the_callback(tmp_path: Path) -> None:
    add_segment = "INSERT INTO t FROM range(10); CHECKPOINT;"
    with querndb.connect(tmp_path, threads=1) as db:
        db.query("CREATE TABLE t (n BIGINT);" + add_segment * 7)
    for segment in tmp_path.glob("*.segment"):
        os.truncate(segment, 8)

    heard: list[querndb.MaintenanceFailure] = []
    with querndb.connect(tmp_path, threads=1) as db:
        db.database.on_maintenance_failure(heard.append)
        db.query(add_segment + "INSERT INTO t FROM range(20000)")
        db.database.on_maintenance_failure(None)
        listed = list(db.query("SELECT failed_at, error FROM quern_maintenance()"))
    [failure] = heard
    assert (failure.table, failure.work) == ("t", "compaction")
    assert failure.error.code == querndb.Code.CORRUPT
    assert listed == [(failure.time, str(failure.error))]
