"""The tables, rows and queries of benchmarks/workloads, for Quern alone."""

import itertools
import re
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parents[2] / "benchmarks/workloads"


class Query(NamedTuple):
    sql: str
    tolerance: float


def definitions(workload: str) -> str:
    statements = (FOLDER / workload / "quern.sql").read_text().split(";\n")
    return ";".join(each for each in statements if re.search("^CREATE", each, re.M))


def inserts(workload: str, rows: int, parts: int) -> list[tuple[str, list[int]]]:
    sql = (FOLDER / workload / "insert.sql").read_text()
    edges = [rows * part // parts for part in range(parts + 1)]
    return [(sql, [first, end, rows]) for first, end in itertools.pairwise(edges)]


def queries(workload: str) -> dict[str, Query]:
    text = (FOLDER / workload / "queries.sql").read_text()
    found = re.findall(r"^-- name: (\S+)\n(?:-- tolerance: (\S+)\n)?(.*?);$", text, re.M | re.S)
    return {name: Query(sql, float(tolerance or 1e-9)) for name, tolerance, sql in found}
