"""What pandas and Polars need beyond a plain Arrow stream."""

import importlib
import sys
from collections.abc import Callable, Sequence
from typing import Any

from querndb._types import plain


def without_row_labels(data: Any) -> Any:
    """pandas exports a frame's index as columns. Keeps only the levels with a name of their own."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(data, pandas.DataFrame):
        return data
    names = data.index.names
    labels = [level for level, name in enumerate(names) if name is None or name in data.columns]
    if len(labels) == len(names):
        return data.reset_index(drop=True)
    if labels:
        data = data.droplevel(labels)
    if isinstance(data.index, pandas.RangeIndex):  # pandas exports this kind only as metadata.
        return data.set_axis(pandas.Index(data.index.to_numpy(), name=data.index.name))
    return data


def to_polars(stream: object, types: Sequence[str], read: Callable[[int], list[Any]]) -> Any:
    """Polars has no type for Arrow's intervals, so `stream` gives their bytes, and read(column)
    their values."""
    polars = importlib.import_module("polars")
    frame = polars.DataFrame(stream)
    for column, name in enumerate(types):
        if name.startswith("INTERVAL"):
            series = _interval_series(polars, read(column), depth=name.count("[]"))
            frame.replace_column(column, series.alias(frame.columns[column]))
    return frame


def _interval_series(polars: Any, values: list[Any], depth: int) -> Any:
    def has_months(value: Any) -> bool:
        if isinstance(value, list):
            return any(map(has_months, value))
        return bool(getattr(value, "months", 0))

    def as_struct(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(as_struct, value))
        interval: Any = plain(value)
        return None if interval is None else interval._asdict()

    dtype = polars.Duration("us")
    if has_months(values):
        fields = {"months": polars.Int32, "days": polars.Int32, "microseconds": polars.Int64}
        values, dtype = as_struct(values), polars.Struct(fields)
    for _ in range(depth):
        dtype = polars.List(dtype)
    return polars.Series(values, dtype=dtype)
