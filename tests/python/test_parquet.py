"""Quern reads the Parquet of pyarrow and Polars, and they read Quern's."""

import datetime as dt
import json
import random
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import querndb
from arrow_types import CONVERTED, KEPT


@pytest.fixture
def db(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[querndb.Connection]:
    monkeypatch.chdir(tmp_path)
    with querndb.connect(threads=2) as connection:
        yield connection


def read(db: querndb.Connection, path: str = "t.parquet") -> pa.Table:
    return db.query(f"FROM '{path}'").to_arrow()


def write(db: querndb.Connection, table: pa.Table) -> None:
    db.register("given", table)
    db.query("COPY (FROM given) TO 't.parquet'")


def random_type(rng: random.Random, depth: int, with_structs: bool) -> pa.DataType:
    kind = rng.randrange(4 if with_structs else 2) if depth > 0 else 0
    if kind == 0:
        return rng.choice([pa.int64(), pa.string(), pa.bool_()])
    inner = [
        pa.field(name, random_type(rng, depth - 1, with_structs), nullable=rng.random() < 0.7)
        for name in "ab"
    ]
    return [pa.list_(inner[0]), pa.struct(inner), pa.map_(pa.string(), inner[0])][kind - 1]


def random_value(rng: random.Random, field: pa.Field) -> Any:
    """Lists and dicts, as JSON would have them."""
    kind = field.type
    if field.nullable and rng.random() < 0.2:
        return None
    if pa.types.is_map(kind):
        return {f"k{i}": random_value(rng, kind.item_field) for i in range(rng.randrange(3))}
    if pa.types.is_list(kind):
        return [random_value(rng, kind.value_field) for _ in range(rng.randrange(4))]
    if pa.types.is_struct(kind):
        return {child.name: random_value(rng, child) for child in kind}
    number = rng.randrange(-50, 50)
    return {pa.int64(): number, pa.string(): f'"{number}\0', pa.bool_(): number > 0}[kind]


@pytest.fixture(scope="module")
def mixed() -> pa.Table:
    """Columns with NULLs, runs, and differences of every width."""
    rng = random.Random(1)
    rows = range(6000)

    def column(kind: pa.DataType, values: list[Any]) -> pa.Array:
        return pa.array(values, kind, mask=pa.array(n % 1500 < 400 and n % 7 < 5 for n in rows))

    def signed(bits: int) -> list[int]:
        return [rng.randrange(-(2 ** (n // 90 % bits)), 2 ** (n // 90 % bits)) for n in rows]

    return pa.table(
        {
            "b": column(pa.bool_(), [n % 100 < 30 or rng.random() < 0.5 for n in rows]),
            "i32": column(pa.int32(), signed(32)),
            "i64": column(pa.int64(), signed(64)),
            "f32": column(pa.float32(), [rng.random() for _ in rows]),
            "f64": column(pa.float64(), [n // 50 / 7 for n in rows]),
            "s": column(pa.string(), [f"page/{n // 9}/é" * (n % 4) for n in rows]),
            "wide": column(pa.decimal128(30, 2), [Decimal(n) / 4 for n in signed(80)]),
            "l": column(pa.list_(pa.int64()), [[n, None, -n][: n % 4] for n in rows]),
        }
    )


ENCODINGS: dict[str, dict[str, Any]] = {
    "dictionary": {},
    "dictionary, then plain": {"dictionary_pagesize_limit": 500},
    "plain": {"use_dictionary": False},
    "delta": {
        "use_dictionary": False,
        "column_encoding": dict.fromkeys(["i32", "i64", "l.list.element"], "DELTA_BINARY_PACKED")
        | dict.fromkeys(["s", "wide"], "DELTA_BYTE_ARRAY")
        | {"b": "RLE"},
    },
    "split": {
        "use_dictionary": False,
        "column_encoding": dict.fromkeys(["i32", "i64", "f32", "f64", "wide"], "BYTE_STREAM_SPLIT")
        | {"s": "DELTA_LENGTH_BYTE_ARRAY"},
    },
}


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding(
    db: querndb.Connection, mixed: pa.Table, encoding: str, version: str
) -> None:
    pages = {"data_page_size": 700, "write_batch_size": 333, "row_group_size": 5000}
    pq.write_table(mixed, "t.parquet", data_page_version=version, **pages, **ENCODINGS[encoding])
    assert read(db) == mixed


@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_every_codec(db: querndb.Connection, mixed: pa.Table, codec: Any) -> None:
    arrow_codec = "none" if codec == "uncompressed" else codec
    for version in ("1.0", "2.0"):
        options = {"data_page_version": version, "write_page_checksum": True}
        pq.write_table(mixed, "t.parquet", compression=arrow_codec, **options)
        assert read(db) == mixed
    polars.DataFrame(mixed).write_parquet("t.parquet", compression=codec)
    assert read(db) == mixed


def in_parquet(kind: pa.DataType) -> bool:
    return not (pa.types.is_interval(kind) or pa.types.is_run_end_encoded(kind))


@pytest.mark.parametrize(
    "case", [case for case in KEPT + CONVERTED if in_parquet(case[0])], ids=lambda c: str(c[0])
)
def test_types_map_as_for_arrow(db: querndb.Connection, case: tuple[Any, ...]) -> None:
    given = pa.table({"v": pa.array((case[1] + [None]) * 3, case[0])})
    db.register("given", given)
    expected = db.query("FROM given").to_arrow()
    for options in ({}, {"use_dictionary": False, "store_decimal_as_integer": True}):
        pq.write_table(given, "t.parquet", **options)
        assert read(db) == expected


def test_types_of_polars(db: querndb.Connection) -> None:
    took = dt.timedelta(days=1, microseconds=5)
    frame = polars.DataFrame(
        {
            "kind": polars.Series(["a", None], dtype=polars.Categorical),
            "took": [took, None],
            "laps": [[{"n": 1, "took": dt.timedelta(seconds=2)}], None],
            "clock": [dt.time(1, 2, 3, 4), None],
            "pair": polars.Series([[1, 2], None], dtype=polars.Array(polars.UInt8, 2)),
            "nothing": [None, None],
        }
    )
    frame.write_parquet("t.parquet")
    assert list(db.query("FROM 't.parquet'")) == [
        ("a", took, ['{"n":1,"took":"00:00:02"}'], dt.time(1, 2, 3, 4), [1, 2], None),
        (None,) * 6,
    ]


@pytest.mark.parametrize("seed", range(25))
def test_nested_values_are_lists_and_json(db: querndb.Connection, seed: int) -> None:
    rng = random.Random(seed)
    field = pa.field("v", pa.list_(random_type(rng, 3, with_structs=True)))
    values = [random_value(rng, field) for _ in range(300)]
    table = pa.table({"v": pa.array(values, field.type)})
    version = rng.choice(["1.0", "2.0"])
    pq.write_table(
        table, "t.parquet", data_page_version=version, data_page_size=50, write_batch_size=20
    )
    rows = db.query("SELECT to_json(v)::VARCHAR FROM 't.parquet'")
    assert [text and json.loads(text) for (text,) in rows] == values


@pytest.mark.parametrize(
    "case", [case for case in KEPT if in_parquet(case[0])], ids=lambda c: str(c[0])
)
def test_others_read_every_type(db: querndb.Connection, case: tuple[Any, ...]) -> None:
    for repeats in (1, 9):  # Without a dictionary, and with one.
        given = pa.table({"v": pa.array((case[1] + [None]) * repeats, case[0])})
        write(db, given)
        assert pq.read_table("t.parquet", page_checksum_verification=True) == given
        # Polars reads JSON, UUIDs and a column of NULLs as their physical types.
        kind = pa.int32() if case[0] == pa.null() else getattr(case[0], "storage_type", case[0])
        by_polars = polars.read_parquet("t.parquet").to_arrow()
        assert by_polars["v"].cast(kind) == given["v"].cast(kind)


def test_others_read_many_pages_and_row_groups(db: querndb.Connection, mixed: pa.Table) -> None:
    given = pa.concat_tables([mixed] * 25)
    write(db, given)
    assert pq.ParquetFile("t.parquet").num_row_groups == 2
    assert pq.read_table("t.parquet") == given
    assert polars.read_parquet("t.parquet").equals(polars.DataFrame(given))
    assert read(db) == given


def test_others_read_no_rows(db: querndb.Connection, mixed: pa.Table) -> None:
    write(db, mixed[:0])
    assert pq.read_table("t.parquet") == read(db) == mixed[:0]
    assert polars.read_parquet("t.parquet").shape == (0, 8)
    pq.write_table(mixed[:0], "t.parquet")
    assert read(db) == mixed[:0]


def test_statistics_are_those_that_pyarrow_writes(db: querndb.Connection, mixed: pa.Table) -> None:
    def statistics(path: str) -> list[tuple[Any, ...]]:
        group = pq.read_metadata(path).row_group(0)
        chunks = (group.column(i).statistics for i in range(group.num_columns))
        return [(each.min, each.max, each.null_count) for each in chunks]

    given = mixed.append_column("u", pa.array([1, 2**63] * 3000, pa.uint64()))
    write(db, given)
    pq.write_table(given, "theirs.parquet")
    assert statistics("t.parquet") == statistics("theirs.parquet")


def test_filters_lose_no_rows_to_statistics(db: querndb.Connection, mixed: pa.Table) -> None:
    given = mixed.append_column("u", pa.array(range(2**32 - 6000, 2**32), pa.uint32()))
    db.register("given", given)
    pq.write_table(given, "arrow.parquet", row_group_size=100)
    polars.DataFrame(given).write_parquet("polars.parquet", row_group_size=100)
    for condition in (
        "NOT b",
        "i32 < -1000",
        "i64 IN (0, 5)",
        "f64 <= 3",
        "s > 'page/6'",
        "s IS NULL",
        "wide < -100.25",
        "u > 4294967000",
        "l IS NULL",
    ):
        counts = {
            tuple(db.query(f"SELECT count(*) FROM {table} WHERE {condition}"))
            for table in ("given", "'arrow.parquet'", "'polars.parquet'")
        }
        assert len(counts) == 1 and counts != {((0,),)}, condition


def test_hive_folders(db: querndb.Connection) -> None:
    day = dt.date(2026, 1, 31)
    table = pa.table({"n": [1, 2, 3], "day": [day, day, None], "site": ["a/b c", "é=%", "x"]})
    pq.write_to_dataset(table, "arrow", partition_cols=["day", "site"])
    polars.DataFrame(table).write_parquet("polars", partition_by=["day", "site"])
    for path in ("arrow", "arrow/*/*/*.parquet", "polars/**/*.parquet"):
        assert db.query(f"FROM read_parquet('{path}') ORDER BY n").to_arrow() == table


def test_values_that_sql_cannot_hold_fail_only_their_column(db: querndb.Connection) -> None:
    for array, message in [
        (pa.array([1], pa.decimal256(39, 0)), r"no SQL type for Parquet's DECIMAL\(39,0\)"),
        (pa.array([2**62], pa.timestamp("ms")), "out of range for TIMESTAMP"),
        (pa.array([b"\xff"]).view(pa.string()), "not UTF-8"),
        (pa.array(["{"], pa.json_()), "not valid JSON"),
    ]:
        pq.write_table(pa.table({"v": array, "n": [7]}), "t.parquet")
        assert list(db.query("SELECT n FROM 't.parquet'")) == [(7,)]
        with pytest.raises(querndb.DatabaseError, match=f't.parquet.*"v".*{message}'):
            read(db)


def test_a_row_group_may_be_larger_than_the_memory_limit(tmp_path: Path) -> None:
    texts = pa.table({"s": [""] * 9000 + [f"{n:05}" * 4000 for n in range(5000)]})
    pq.write_table(texts, tmp_path / "t.parquet", use_dictionary=False, write_batch_size=16)
    with querndb.connect(memory_limit="32MB") as db:
        db.query(f"COPY (FROM '{tmp_path}/t.parquet') TO '{tmp_path}/copy.parquet'")
        lengths = db.query(f"SELECT sum(length(s)) FROM '{tmp_path}/copy.parquet'")
        assert list(lengths) == [(100_000_000,)]
