"""Holds every engine's answer against the exact one, which DuckDB works out from the events."""

import math

from contestant import Remote
from engines import QueryError, Row
from workloads import Query


def same_rows(found: list[Row], expected: list[Row], tolerance: float = 1e-9) -> bool:
    def same(a: str | None, b: str | None) -> bool:
        if a is None or b is None or a == b:
            return a == b
        if tolerance <= 1e-9 and a.lstrip("-").isdigit() and b.lstrip("-").isdigit():
            return False
        try:
            return math.isclose(float(a), float(b), rel_tol=tolerance, abs_tol=1e-12)
        except ValueError:
            return False

    return len(found) == len(expected) and all(
        len(a) == len(b) and all(map(same, a, b)) for a, b in zip(found, expected, strict=True)
    )


def check_answers(query: Query, contestants: dict[str, Remote], **values: object) -> None:
    expected = contestants["duckdb"].rows(query.exact_text(**values))
    for engine, contestant in contestants.items():
        found = contestant.rows(query.text(engine, **values))
        if same_rows(found, expected, query.tolerance):
            continue
        message = f"{query.name} {values or ''}: {engine} gave {found[:3]}, expected {expected[:3]}"
        if engine == "quern":
            raise QueryError(message)
        if query.tolerance <= 1e-9:
            print("note:", message)
