"""Reading a table or a query, as one partition or as ranges of a column in a snapshot."""

import ctypes as c
import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow
from pyspark import TaskContext
from pyspark.sql import types
from pyspark.sql.datasource import DataSourceReader, Filter, InputPartition

from querndb._arrow import export_stream
from querndb._connection import Connection
from querndb._errors import InterfaceError
from querndb._library import Handle, encode, library
from querndb._values import to_typed_values
from querndb.spark._options import ReadOptions
from querndb.spark._sql import Condition, condition_for, quoted

_SPARK_TYPES = {
    "BOOLEAN": types.BooleanType(),
    "TINYINT": types.ByteType(),
    "SMALLINT": types.ShortType(),
    "INTEGER": types.IntegerType(),
    "BIGINT": types.LongType(),
    "REAL": types.FloatType(),
    "DOUBLE": types.DoubleType(),
    "VARCHAR": types.StringType(),
    "BLOB": types.BinaryType(),
    "DATE": types.DateType(),
    "TIMESTAMP": types.TimestampType(),
}
_TIME_TYPES = types.DateType, types.TimestampType
_RANGE_TYPES = types.IntegralType, *_TIME_TYPES


class _Column(NamedTuple):
    expression: str  # Gives the column in a type that Spark has.
    spark_type: types.DataType
    key: str | None  # As DESCRIBE gives it.


def _column(name: str, sql_type: str, key: str | None) -> _Column:
    element, depth = sql_type.rstrip("[]"), sql_type.count("[]")
    if element == "UBIGINT":
        element = "DECIMAL(20,0)"
    if element.startswith("DECIMAL"):
        spark_type = types.DecimalType(*map(int, element.removeprefix("DECIMAL")[1:-1].split(",")))
    else:
        element = element if element in _SPARK_TYPES else "VARCHAR"
        spark_type = _SPARK_TYPES[element]
    for _ in range(depth):
        spark_type = types.ArrayType(spark_type)
    expression = f"{quoted(name)}::{element}{'[]' * depth} AS {quoted(name)}"
    return _Column(expression, spark_type, key)


def _describe(options: ReadOptions) -> dict[str, _Column]:
    subject = options.relation if options.table else f"SELECT * FROM {options.relation}"
    with options.target.connect_to_read(**options.connection) as connection:
        rows = list(connection.query(f"DESCRIBE {subject}"))
    columns: dict[str, _Column] = {}
    seen = set()
    for name, sql_type, _, key, _ in rows:
        if name.lower() in seen:
            raise InterfaceError(f"the query has two columns named {quoted(name)}; rename one")
        seen.add(name.lower())
        columns[name] = _column(name, sql_type, key)
    return columns


def schema_of(options: ReadOptions) -> types.StructType:
    columns = _describe(options).items()
    return types.StructType([types.StructField(name, each.spark_type) for name, each in columns])


@dataclasses.dataclass
class _Range(InputPartition):
    condition: Condition | None = None  # None stands for all rows.


class Reader(DataSourceReader):
    def __init__(self, options: ReadOptions, schema: types.StructType) -> None:
        columns = _describe(options)
        for field in schema.fields:
            _check_field(field, columns)
        expressions = ", ".join(column.expression for column in columns.values())
        self._options = options
        self._schema = schema
        self._rows = f"(SELECT {expressions} FROM {options.relation})"
        self._range_column = _range_column(options, columns)
        self._conditions: list[Condition] = []

    def partitions(self) -> list[_Range]:
        if self._range_column is None:
            return [_Range()]
        column = quoted(self._range_column)
        with self._options.target.connect_to_read(**self._options.connection) as connection:
            [(low, high)] = connection.query(*self._select(f"min({column}), max({column})"))
        edges = [] if low is None else _edges(low, high, self._options.partitions)
        if not edges:
            return [_Range()]
        conditions = [
            Condition(f"{column} < ? OR {column} IS NULL", (edges[0],)),
            *(Condition(f"{column} >= ? AND {column} < ?", p) for p in itertools.pairwise(edges)),
            Condition(f"{column} >= ?", (edges[-1],)),
        ]
        return [_Range(condition) for condition in conditions]

    def read(self, partition: _Range) -> Iterator[pyarrow.RecordBatch]:
        target, task = self._options.target, TaskContext.get()
        # A read in one partition may use the whole machine; one of many keeps to its own cores.
        if partition.condition and task:
            target = target.with_defaults(threads=task.cpus())
        outputs = ", ".join(map(quoted, self._schema.fieldNames()))
        with target.connect_to_read(**self._options.connection) as connection:
            query = _StreamedQuery(connection, *self._select(outputs, partition.condition))
            with pyarrow.RecordBatchReader.from_stream(query) as batches:
                yield from batches

    def _select(self, outputs: str, also: Condition | None = None) -> tuple[str, list[object]]:
        conditions = self._conditions + ([also] if also else [])
        where = " AND ".join(f"({each.sql})" for each in conditions) or "true"
        parameters = [value for each in conditions for value in each.parameters]
        return f"SELECT {outputs} FROM {self._rows} WHERE {where}", parameters


class FilteringReader(Reader):
    """Used only on request, for two reasons. Spark refuses a reader that has `pushFilters` unless
    a setting is on. And Spark 4.1 keeps one reader for each load(), so the filters of one scan
    also drop rows from the other scans of that DataFrame.
    """

    def pushFilters(self, filters: list[Filter]) -> Iterator[Filter]:
        """Yields the filters that are left for Spark."""
        scalars = {f.name for f in self._schema.fields if isinstance(f.dataType, types.AtomicType)}
        for each in filters:
            if condition := condition_for(each, scalars):
                self._conditions.append(condition)
            else:
                yield each


def _check_field(field: types.StructField, columns: dict[str, _Column]) -> None:
    """The schema may be the user's own, or older than a change to the table."""
    if field.name not in columns:
        known = ", ".join(map(quoted, columns))
        raise InterfaceError(f"the schema's column {quoted(field.name)} is not among {known}")
    given, actual = field.dataType.simpleString(), columns[field.name].spark_type.simpleString()
    if given != actual:
        raise InterfaceError(
            f"column {quoted(field.name)} is read as {actual}, but the schema has {given}"
        )


def _range_column(options: ReadOptions, columns: dict[str, _Column]) -> str | None:
    if options.partitions == 1:
        return None
    name = options.partition_column
    if name is None:
        name = _time_column(columns)
        if name is None and options.must_split:
            raise InterfaceError('there is no time column to split by; name a "partition_column"')
    elif name not in columns or not isinstance(columns[name].spark_type, _RANGE_TYPES):
        raise InterfaceError(
            f'"partition_column" must be a column of integers, dates or timestamps, and '
            f"{quoted(name)} is not"
        )
    return name


def _time_column(columns: dict[str, _Column]) -> str | None:
    # DESCRIBE marks a time column that is part of the primary key only as "PRI".
    for key in "PARTITION", "PRI":
        for name, column in columns.items():
            if column.key == key and isinstance(column.spark_type, _TIME_TYPES):
                return name
    return None


def _edges(low: Any, high: Any, count: int) -> list[Any]:
    """The values that cut integers, dates or timestamps into at most `count` even ranges."""
    if isinstance(low, int):
        edges = {low + (high - low + 1) * i // count for i in range(1, count)}
    else:
        edges = {low + (high - low) / count * i for i in range(1, count)}
    return sorted(edges - {low})


class _StreamedQuery:
    """Arrow data that is computed as it is read, so that it need not fit in memory."""

    def __init__(self, connection: Connection, sql: str, parameters: Sequence[object]) -> None:
        arguments = connection._handle.pointer, encode(sql)
        self._statement = Handle(
            "statement", library.quern_statement_free, library.quern_prepare, *arguments
        )
        self._values, _ = to_typed_values(parameters)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return export_stream(self._fill)

    def _fill(self, address: int) -> None:
        stream = c.c_void_p()
        arguments = self._statement.pointer, self._values, len(self._values)
        library.quern_statement_stream(*arguments, c.byref(stream))
        library.quern_stream_to_arrow(stream, address)  # It takes the stream over.
