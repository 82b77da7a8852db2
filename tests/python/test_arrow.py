"""Round trips between pyarrow and Quern."""

import contextlib
import ctypes as c
import gc
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pytest
import querndb
from arrow_types import CONVERTED, KEPT
from querndb._arrow import export_stream
from querndb._library import Handle, library


@pytest.fixture
def db() -> Iterator[querndb.Connection]:
    with querndb.connect(threads=2) as connection:
        yield connection


def query(db: querndb.Connection, sql: str) -> pa.Table:
    table = db.query(sql).to_arrow()
    table.validate(full=True)
    return table


def streamed(db: querndb.Connection, sql: str) -> pa.Table:
    """Through the C API, since the package does not export rows as they are computed."""
    prepare = library.quern_prepare, db._handle.pointer, sql.encode()
    statement = Handle("statement", library.quern_statement_free, *prepare)
    stream = c.c_void_p()
    arguments = statement.pointer, None, c.c_size_t(0), c.byref(stream)
    assert not library["quern_statement_stream"](*arguments)
    capsule = export_stream(lambda out: library["quern_stream_to_arrow"](stream, c.c_void_p(out)))
    return pa.RecordBatchReader._import_from_c_capsule(capsule).read_all()


@pytest.mark.parametrize(("arrow_type", "values"), KEPT[1:], ids=str)
def test_every_type_comes_back_from_a_table(
    db: querndb.Connection, arrow_type: pa.DataType, values: list[Any]
) -> None:
    given = pa.table({"v": pa.array((values + [None]) * 9, arrow_type)}).slice(5, 11)
    db.register("given", given)
    assert query(db, "CREATE TABLE t AS FROM given; CHECKPOINT; FROM t") == given


@pytest.mark.parametrize("case", KEPT + CONVERTED, ids=lambda case: str(case[0]))
def test_slices_of_several_batches(db: querndb.Connection, case: tuple[Any, ...]) -> None:
    arrow_type, values, *expected = case
    whole = pa.array((values + [None]) * 9, arrow_type)
    wanted = (expected[0] + [None]) * 9 if expected else whole.to_pylist()
    db.register("given", pa.table({"v": pa.chunked_array([whole[1:4], whole[:0], whole[11:]])}))
    assert query(db, "FROM given")["v"].to_pylist() == wanted[1:4] + wanted[11:]


def test_a_long_stream_keeps_its_order(db: querndb.Connection) -> None:
    names = pa.array(str(n % 7) for n in range(30_000))
    given = pa.table({"n": pa.array(range(30_000)), "name": names})
    db.register("given", given.set_column(1, "name", names.dictionary_encode()))
    assert streamed(db, "FROM given") == given


def test_the_appender_matches_columns_by_name(db: querndb.Connection) -> None:
    db.query("CREATE TABLE t (user_id INTEGER, kind VARCHAR DEFAULT 'view', n DOUBLE)")
    with contextlib.closing(db.appender("t")) as appender:
        appender.append(pa.table({"n": [1], "userId": [7]}))
        with pytest.raises(querndb.DataError, match="user_id.*2.5"):
            appender.append(pa.table({"user_id": [2.5]}))
        appender.commit()
    assert query(db, "FROM t").to_pylist() == [{"user_id": 7, "kind": "view", "n": 1}]


def test_errors_cross_in_both_directions(db: querndb.Connection) -> None:
    def failing() -> Iterator[pa.RecordBatch]:
        yield pa.record_batch({"v": [1]})
        raise ValueError("the producer broke")

    db.register("given", pa.RecordBatchReader.from_batches(pa.schema({"v": pa.int64()}), failing()))
    with pytest.raises(querndb.DataError, match="the producer broke"):
        db.query("FROM given")
    with pytest.raises(pa.ArrowInvalid, match="TINYINT"):
        streamed(db, "SELECT CAST(range AS TINYINT) FROM range(1000)")


def test_what_sql_cannot_hold_is_refused(db: querndb.Connection) -> None:
    db.register("given", pa.table({"v": pa.array([1], pa.decimal256(39, 0)), "n": [7]}))
    assert list(db.query("SELECT n FROM given")) == [(7,)]
    for array, message in [
        (pa.array([1], pa.decimal256(39, 0)), "no SQL type"),
        (pa.array([2**62], pa.timestamp("s")), "out of range"),
        (pa.array([b"\xff"]).view(pa.string()), "not UTF-8"),
        (pa.array(["{"], pa.json_()), "not valid JSON"),
        (pa.DictionaryArray.from_arrays([1], ["a"], safe=False), "outside its dictionary"),
    ]:
        db.register("given", pa.table({"v": array}))
        with pytest.raises(querndb.DatabaseError, match=f'"v".*{message}'):
            db.query("FROM given")


def test_what_was_given_is_released(db: querndb.Connection) -> None:
    gc.collect()
    before = pa.total_allocated_bytes()
    db.register("given", pa.table({"v": ["text"] * 10_000}).to_reader())
    kept = query(db, "FROM given")
    assert pa.total_allocated_bytes() == before
    assert kept["v"][-1].as_py() == "text"
