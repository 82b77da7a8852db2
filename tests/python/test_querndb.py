import os
import re
import signal
import threading
import uuid
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import pandas
import polars
import pyarrow
import pytest
import querndb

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
