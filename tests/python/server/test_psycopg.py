"""psycopg 3, unchanged, against the server. Its own codecs are the oracle for values."""

import random
import threading
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

import local_server
import psycopg
import pytest
from local_server import Server
from psycopg import errors
from psycopg.types import TypeInfo
from psycopg.types.json import Json, Jsonb
from wire import ENDLESS, connect

Connection = psycopg.Connection[Any]

VALUES: dict[str, list[Any]] = {
    "BOOLEAN": [True, False],
    "TINYINT": [-128, 127],
    "SMALLINT": [-(2**15), 0],
    "INTEGER": [-(2**31), 2**31 - 1],
    "BIGINT": [-(2**63), 2**63 - 1],
    "UBIGINT": [2**64 - 1],
    "REAL": [0.5, float("-inf")],
    "DOUBLE": [0.1, 1e300, -3.0, float("inf")],
    "DECIMAL(38,10)": [Decimal("-1234567890123456789012345678.0123456789"), Decimal("1E+5")],
    "VARCHAR": ["", "NULL", 'é "{a,b}" \\ \t\n', "'x', 'y'"],
    "BLOB": [b"", b"\0\xff\\x41", b"AB"],
    "DATE": [date(1, 1, 1), date(1999, 12, 31), date(9999, 12, 31)],
    "TIME": [time(0), time(23, 59, 59, 999999)],
    "TIMESTAMP": [datetime(1969, 12, 31, 23, 59, 59, 5, UTC), datetime(2026, 3, 1, tzinfo=UTC)],
    "INTERVAL": [timedelta(0), timedelta(-3, 4, 5), timedelta(400)],
    "UUID": [UUID(int=0), UUID("f81d4fae-7dec-11d0-a765-00a0c91e6bf6")],
}


def column(db: Connection, sql: str, *values: Any, **options: Any) -> list[Any]:
    return [row[0] for row in db.execute(sql, values or None, **options)]


@pytest.mark.parametrize("sql_type", VALUES)
def test_values_go_in_and_come_back(db: Connection, sql_type: str) -> None:
    values = VALUES[sql_type] + [None]
    rows = [(n, value, values[n:]) for n, value in enumerate(values[:-1])] + [(9, None, [])]
    db.execute(f"CREATE TEMP TABLE v (n INTEGER, one {sql_type}, many {sql_type}[])")
    for style in ("%t", "%b"):
        db.cursor().executemany(f"INSERT INTO v VALUES (%s, {style}, {style})", rows)
    types = [each.type_code for each in db.execute("FROM v").description or []]
    for format in ("text", "binary"):
        with db.cursor().copy(f"COPY v FROM STDIN (FORMAT {format})") as copy:
            if format == "binary":
                copy.set_types(types)
            for row in rows:
                copy.write_row(row)
    expected = [row for row in rows for _ in range(4)]
    for binary in (False, True):
        assert db.execute("FROM v ORDER BY n", binary=binary).fetchall() == expected
    for format in ("text", "binary"):
        with db.cursor().copy(f"COPY (FROM v ORDER BY n) TO STDOUT (FORMAT {format})") as copy:
            copy.set_types(types)
            assert list(copy.rows()) == expected


@pytest.mark.parametrize("binary", [False, True])
def test_parameters_keep_their_types(db: Connection, binary: bool) -> None:
    draw = random.Random(1)
    numbers = [
        Decimal(draw.randrange(-(10**digits), 10**digits)).scaleb(draw.randrange(-18, 10))
        for digits in range(20)
        for _ in range(5)
    ]
    values = [*numbers, Decimal("0.00"), [[1, None], [3, 4]], UUID(int=5), timedelta(1), b"\0"]
    sql = "SELECT " + ", ".join(["%b" if binary else "%t"] * (len(values) + 2))
    row = db.execute(sql, [*values, Json({"a": [1]}), Jsonb("é")], binary=binary).fetchone()
    assert row == (*values, {"a": [1]}, "é")


def test_text_is_spelled_as_in_postgresql(db: Connection) -> None:
    sql = """SELECT 'nan'::DOUBLE, 2.0::REAL, DATE '0001-01-01' - 1, TIMESTAMP '2026-01-01 08:00',
                    INTERVAL '-14 months 1 day', [[1], [2, 3]], ['a b', NULL], NULL"""
    result = db.pgconn.exec_(sql.encode())
    assert [result.get_value(0, c) for c in range(result.nfields)] == [
        b"NaN",
        b"2",
        b"0001-12-31 BC",
        b"2026-01-01 08:00:00+00",
        b"-1 years -2 mons +1 day",
        b"{{1},{2,3}}",
        b'{"a b",NULL}',
        None,
    ]
    with pytest.raises(errors.FeatureNotSupported, match="lengths differ"):
        db.execute(sql, binary=True)


def test_the_catalog_has_the_types_that_results_have(db: Connection) -> None:
    types = [name + suffix for name in [*VALUES, "JSON"] for suffix in ("", "[]")]
    db.execute(f"CREATE TEMP TABLE v ({', '.join(f'c{i} {t}' for i, t in enumerate(types))})")
    result = db.pgconn.exec_(b"FROM v")
    listed = "SELECT atttypid, attlen, atttypmod FROM pg_attribute WHERE attrelid = 'v'::regclass"
    assert db.execute(listed + " ORDER BY attnum").fetchall() == [
        (result.ftype(c), result.fsize(c), result.fmod(c)) for c in range(len(types))
    ]
    for name, oid, array in db.execute(
        "SELECT typname, oid, typarray FROM pg_type WHERE typelem = 0"
    ):
        known = psycopg.adapters.types[name]
        assert (oid, array) == (known.oid, known.array_oid)
    with db.transaction():
        assert getattr(TypeInfo.fetch(db, "uuid"), "array_oid", None) == 2951


@pytest.mark.parametrize(
    "sql, error",
    [
        ("SELEC 1", errors.SyntaxError),
        ("FROM nowhere", errors.UndefinedTable),
        ("SELECT nothing FROM t", errors.UndefinedColumn),
        ("INSERT INTO t VALUES (NULL, 'a')", errors.NotNullViolation),
        ("SELECT 'a'::INTEGER", errors.DataError),
        ("SET TIME ZONE 'Asia/Tokyo'", errors.FeatureNotSupported),
        ("BEGIN ISOLATION LEVEL SERIALIZABLE", errors.FeatureNotSupported),
        ("COPY (DELETE FROM t) TO STDOUT", errors.SyntaxError),
        ("FETCH 1 FROM nothing", errors.InvalidCursorName),
        (f"FETCH {2**64} FROM nothing", errors.SyntaxError),
    ],
)
def test_errors_have_their_codes(db: Connection, sql: str, error: type[Exception]) -> None:
    for prepare in (False, True):
        with pytest.raises(error):
            db.execute(sql, prepare=prepare)
        assert column(db, "SELECT 1") == [1]


def test_a_failed_transaction_commits_nothing(db: Connection) -> None:
    db.execute("BEGIN; INSERT INTO t VALUES (1, 'a')")
    with pytest.raises(errors.UndefinedTable):
        db.execute("FROM nowhere")
    with pytest.raises(errors.InFailedSqlTransaction):
        db.execute("SELECT 1")
    assert db.execute("COMMIT").statusmessage == "ROLLBACK"
    assert column(db, "FROM t") == []


def test_a_script_may_start_with_a_byte_order_mark(db: Connection, writer: Server) -> None:
    for sql in ("\ufeffBEGIN", "\ufeffINSERT INTO t VALUES (1, 'a')", "COMMIT"):
        db.execute(sql)
    with connect(writer) as other:
        assert column(other, "\ufeffFROM t") == [1]


def test_statements_that_are_sent_together_commit_together(db: Connection) -> None:
    with pytest.raises(errors.NotNullViolation):
        db.execute("INSERT INTO t VALUES (1, 'a'); INSERT INTO t VALUES (NULL, 'b')")
    with pytest.raises(errors.NotNullViolation):
        db.cursor().executemany("INSERT INTO t (n) VALUES (%s)", [[1], [None], [3]])
    assert db.execute("INSERT INTO t (n) VALUES (5), (6); UPDATE t SET n = n + 1").rowcount == 2
    assert column(db, "FROM t ORDER BY n") == [6, 7]


@pytest.mark.parametrize("level, seen", [("READ COMMITTED", [1]), ("REPEATABLE READ", [])])
def test_isolation(db: Connection, writer: Server, level: str, seen: list[int]) -> None:
    with connect(writer) as other:
        other.execute(f"BEGIN ISOLATION LEVEL {level} READ ONLY; FROM t")
        with db.transaction():
            db.execute("INSERT INTO t VALUES (1, 'a')")
            assert column(other, "FROM t") == []
        assert column(other, "FROM t") == seen
        with pytest.raises(errors.ReadOnlySqlTransaction):
            other.execute("DELETE FROM t")


def test_a_savepoint_undoes_all_changes_or_none(db: Connection) -> None:
    with db.transaction():
        with db.transaction(force_rollback=True):
            db.execute("INSERT INTO t VALUES (1, 'undone')")
        db.execute("INSERT INTO t VALUES (2, 'kept')")
        with pytest.raises(errors.UndefinedTable), db.transaction():
            db.execute("FROM nowhere")
    db.execute("BEGIN; DELETE FROM t; SAVEPOINT a; INSERT INTO t VALUES (3, 'lost')")
    with pytest.raises(errors.FeatureNotSupported, match="only a part"):
        db.execute("ROLLBACK TO a")
    db.execute("COMMIT")
    assert column(db, "FROM t") == [2]


def test_a_commit_with_a_position_counts_once(db: Connection) -> None:
    for applied in (True, False):
        db.execute("BEGIN; INSERT INTO t VALUES (1, 'a')")
        assert column(db, "COMMIT WITH (source = %s, position = %s)", "feed", 1) == [applied]
    assert column(db, "FROM t") == [1]


def test_a_cursor_streams_a_result_that_could_never_be_held(db: Connection) -> None:
    with db.transaction(), db.cursor("all", binary=True) as cursor:
        cursor.execute("SELECT i, repeat('x', 100) FROM range(%s) t(i)", [10**15])
        assert [row[0] for row in cursor.fetchmany(3)] == [0, 1, 2]
        cursor.scroll(10_000)
        assert column(db, "SELECT 5") == [5]
        assert cursor.fetchone() == (10_003, "x" * 100)


@pytest.mark.parametrize("undo", ["ROLLBACK", "ROLLBACK TO a; COMMIT"])
def test_a_rollback_closes_the_cursors_that_it_undoes(db: Connection, undo: str) -> None:
    db.execute("DECLARE earlier CURSOR WITH HOLD FOR SELECT 5")
    db.execute("BEGIN; SAVEPOINT a; INSERT INTO t VALUES (1, 'undone')")
    db.execute("DECLARE later CURSOR WITH HOLD FOR FROM t")
    db.execute(undo)
    with pytest.raises(errors.InvalidCursorName):
        db.execute("FETCH later")
    assert column(db, "FETCH earlier") == [5]


def test_a_prepared_statement_follows_its_table(db: Connection) -> None:
    for n in range(3):
        db.execute("INSERT INTO t VALUES (%s, %s)", [n, "a"], prepare=True)
    assert db.execute("FROM t WHERE n = %s", [1], prepare=True).fetchall() == [(1, "a")]
    db.execute("ALTER TABLE t DROP COLUMN s")
    assert db.execute("FROM t WHERE n = %s", [2], prepare=True).fetchall() == [(2,)]


def test_a_statement_can_be_cancelled_or_time_out(db: Connection) -> None:
    stopped = threading.Event()

    def cancel() -> None:
        while not stopped.wait(0.05):
            db.cancel()

    canceller = threading.Thread(target=cancel)
    canceller.start()
    with pytest.raises(errors.QueryCanceled):
        db.execute(ENDLESS)
    stopped.set()
    canceller.join()
    db.cancel()
    assert column(db, "SELECT 1") == [1]
    with pytest.raises(errors.QueryCanceled):
        db.execute("SET LOCAL statement_timeout = '50ms'; " + ENDLESS)
    assert column(db, "SHOW statement_timeout") == ["0"]


def test_a_cancelled_statement_leaves_a_cursor_alone(db: Connection) -> None:
    db.execute("DECLARE c CURSOR WITH HOLD FOR FROM range(3)")
    with pytest.raises(errors.QueryCanceled):
        db.execute("SET LOCAL statement_timeout = '50ms'; " + ENDLESS)
    assert column(db, "FETCH ALL c") == [0, 1, 2]


@pytest.mark.parametrize(
    "options, data, text",
    [
        (r"DELIMITER E'\x01'", "1\1a\n", "a"),
        (r"DELIMITER E'\001'", "1\1a\n", "a"),
        (r"FORMAT csv, NULL E'\101\x''\\'", "1,Ax'\\\n", None),
        ("FORMAT csv, HEADER on", "n,s\n1,a\n\\.", "a"),
    ],
)
def test_copy_reads_as_postgresql_does(
    db: Connection, options: str, data: str, text: str | None
) -> None:
    with db.cursor().copy(f"COPY t FROM STDIN ({options})") as copy:
        copy.write(data)
    assert db.execute("FROM t").fetchall() == [(1, text)]


def test_a_copy_that_fails_loads_nothing(db: Connection) -> None:
    rows = "".join(f"{n}\t{'x' * 100}\n" for n in range(5000))
    with pytest.raises(errors.DataError, match="line 5001"):
        with db.cursor().copy("COPY t FROM STDIN") as copy:
            copy.write(rows + "many\tx\n")
    with pytest.raises(KeyError), db.cursor().copy("COPY t FROM STDIN") as copy:
        copy.write(rows)
        raise KeyError
    assert column(db, "SELECT count(*) FROM t") == [0]


def test_settings(writer: Server) -> None:
    with connect(writer, application_name="a", options="-c integer_division=on") as db:
        db.execute("SET application_name = 'b'; SET integer_division = off")
        db.execute("CREATE TEMP TABLE scratch (n INTEGER)")
        assert db.info.parameter_status("application_name") == "b"
        db.execute("DISCARD ALL")
        assert db.info.parameter_status("application_name") == "a"
        assert db.execute("SELECT 7 / 2, to_regclass('scratch')").fetchone() == (3, None)


def test_it_follows_the_application_that_writes(tmp_path: Path) -> None:
    local_server.run_sql(tmp_path, "CREATE TABLE t (n INTEGER)")
    with local_server.running(tmp_path) as server, connect(server, autocommit=False) as db:
        assert column(db, "FROM t") == []
        local_server.run_sql(tmp_path, "INSERT INTO t VALUES (1)")
        assert column(db, "FROM t") == [1]
