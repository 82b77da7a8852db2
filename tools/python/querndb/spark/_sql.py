"""Spark's names and filters as SQL. Names are quoted, and values become parameters."""

from collections.abc import Collection
from typing import NamedTuple

from pyspark.sql import datasource

_TEMPLATES = {
    datasource.EqualTo: "{} = ?",
    datasource.EqualNullSafe: "{} IS NOT DISTINCT FROM ?",
    datasource.GreaterThan: "{} > ?",
    datasource.GreaterThanOrEqual: "{} >= ?",
    datasource.LessThan: "{} < ?",
    datasource.LessThanOrEqual: "{} <= ?",
    datasource.StringStartsWith: "starts_with({}, ?)",
    datasource.StringEndsWith: "ends_with({}, ?)",
    datasource.StringContains: "contains({}, ?)",
    datasource.IsNull: "{} IS NULL",
    datasource.IsNotNull: "{} IS NOT NULL",
}


class Condition(NamedTuple):
    sql: str
    parameters: tuple[object, ...] = ()


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def condition_for(pushed: datasource.Filter, columns: Collection[str]) -> Condition | None:
    """None unless the filter is of a known kind, and on one of these columns."""
    if isinstance(pushed, datasource.Not):
        inner = condition_for(pushed.child, columns)
        return inner and Condition(f"NOT ({inner.sql})", inner.parameters)
    path: tuple[str, ...] = getattr(pushed, "attribute", ())
    if len(path) != 1 or path[0] not in columns:
        return None
    if isinstance(pushed, datasource.In) and pushed.value:
        marks = ", ".join("?" * len(pushed.value))
        return Condition(f"{quoted(path[0])} IN ({marks})", tuple(pushed.value))
    if template := _TEMPLATES.get(type(pushed)):
        values = (pushed.value,) if hasattr(pushed, "value") else ()
        return Condition(template.format(quoted(path[0])), values)
    return None
