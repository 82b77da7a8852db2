"""What ten times the rows, groups, columns or segments cost Quern."""

import tempfile
import time
from collections.abc import Callable
from typing import NamedTuple

import packages
from engines import Quern

TIMED_TABLE = "CREATE TABLE t (ts TIMESTAMP NOT NULL, k BIGINT, v BIGINT) PARTITION BY hour(ts)"


class Case(NamedTuple):
    what: str
    size: int  # The larger of the two.
    fill: Callable[[int], str]
    query: str


def keyed(rows: int, groups: int) -> str:
    values = f"(hash(hash(i) % {groups}) // 2)::BIGINT AS k, i % 1000 AS v"
    return f"CREATE TABLE t AS SELECT {values} FROM range({rows}) r(i)"


def wide(columns: int) -> str:
    values = ", ".join(f"(i * {c + 1}) % 997 AS c{c}" for c in range(columns))
    return f"CREATE TABLE t AS SELECT {values} FROM range(100000) r(i)"


def hourly(hours: int) -> str:
    """An hour needs 65,536 rows to get a segment of its own, so the rows are made cheap."""
    start = "TIMESTAMP '2020-01-01' + h * INTERVAL '1 hour'"
    rows = (
        f"SELECT {start}, h % 10, 1 FROM (SELECT i // 70000 AS h FROM range({70000 * hours}) r(i))"
    )
    return f"{TIMED_TABLE}; INSERT INTO t {rows}"


BY_KEY = "SELECT k, sum(v) AS s FROM t GROUP BY k ORDER BY s DESC, k LIMIT 10"
CASES = [
    Case("rows", 50_000_000, lambda rows: keyed(rows, 1000), BY_KEY),
    Case("groups", 5_000_000, lambda groups: keyed(10_000_000, groups), BY_KEY),
    Case("columns", 1000, wide, "SELECT c1, sum(c2) FROM t WHERE c3 < 500 GROUP BY c1"),
    Case("segments", 20_000, hourly, "SELECT k, count(*) FROM t GROUP BY k"),
]


def costs(case: Case, size: int) -> list[float]:
    """Milliseconds to load, to open, to ask for the first time, and to ask again."""
    with tempfile.TemporaryDirectory(dir=packages.CACHE) as folder:
        marks = [time.perf_counter()]
        database = Quern(folder)
        database.connect().run(case.fill(size))
        database.close()
        marks.append(time.perf_counter())
        database = Quern(folder)
        connection = database.connect()
        marks.append(time.perf_counter())
        for _ in range(6):
            connection.run(case.query)
            marks.append(time.perf_counter())
        database.close()
    load, opening, first, *later = (1e3 * (b - a) for a, b in zip(marks, marks[1:], strict=False))
    return [load, opening, first, min(later)]


def measure() -> None:
    packages.CACHE.mkdir(parents=True, exist_ok=True)
    print(f"\n{'growth, ms':24}" + "".join(f"{h:>12}" for h in ("load", "open", "first", "again")))
    for case in CASES:
        for size in case.size // 10, case.size:
            cells = "".join(f"{cost:12.1f}" for cost in costs(case, size))
            print(f"{f'{size:,} {case.what}':24}{cells}", flush=True)
