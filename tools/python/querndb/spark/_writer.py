"""Writing: each task stages its rows as segments, and the driver commits them all at once.

Spark hands the driver one message for each partition, from whichever attempt it accepted. The
segments of the other attempts, and of an aborted write, are never committed, and maintenance
removes them after the grace period. So `abort` has nothing to do.
"""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

import pyarrow
from pyspark import TaskContext
from pyspark.sql import types
from pyspark.sql.datasource import (
    DataSourceArrowWriter,
    DataSourceStreamArrowWriter,
    WriterCommitMessage,
)

from querndb import _tasks
from querndb._appender import SourcePosition
from querndb._connection import Connection
from querndb._errors import InterfaceError, warn_if_expired
from querndb.spark._options import WriteOptions
from querndb.spark._sql import quoted


@dataclasses.dataclass
class _Staged(WriterCommitMessage):
    parcel: bytes | None  # None if the partition was empty.
    # Spark tells a streaming query's id to its tasks, and not to the process that commits.
    query_id: str | None


class _Writer:
    def __init__(self, options: WriteOptions, schema: types.StructType, overwrite: bool) -> None:
        for field in schema.fields:
            if _has_variant(field.dataType):
                raise InterfaceError(f"column {quoted(field.name)} has a VARIANT; use to_json()")
        self._options = options
        self._overwrite = overwrite

    def write(self, iterator: Iterator[pyarrow.RecordBatch]) -> _Staged:
        task = TaskContext.get()
        query_id = task and task.getLocalProperty("sql.streaming.queryId")
        first = next(iterator, None)
        if first is None:
            return _Staged(None, query_id)
        rows = pyarrow.RecordBatchReader.from_batches(
            first.schema, itertools.chain([first], iterator)
        )
        table, target = self._options.table, self._options.target
        name = f"rows for {table}"  # Never the table's own name, which it would hide.
        with target.with_defaults(threads=task.cpus() if task else 1).connect_to_write() as db:
            db.register(name, rows)
            insert = f"INSERT INTO {quoted(table)} BY NAME FROM {quoted(name)}"
            return _Staged(_tasks.stage(db, insert), query_id)

    def _commit(self, messages: Sequence[_Staged], position: SourcePosition | None) -> None:
        staged = [each.parcel for each in messages if each.parcel is not None]
        with self._options.target.connect_to_write() as db, db.transaction():
            # The commit would find a repeat too, but only after refusing its duplicate keys.
            if position and _is_repeat(db, position):
                return
            if self._overwrite:
                db.query(f"DELETE FROM {quoted(self._options.table)}")
            report = _tasks.commit_staged(db, staged, [position] if position else [])
        warn_if_expired(report.expired, report.rows)


class BatchWriter(_Writer, DataSourceArrowWriter):
    def __init__(self, options: WriteOptions, schema: types.StructType, overwrite: bool) -> None:
        super().__init__(options, schema, overwrite)
        # Refuses an unknown table or column before Spark computes any rows.
        with options.target.connect_to_write() as db:
            db.appender(options.table, schema.fieldNames()).close()

    def commit(self, messages: Sequence[_Staged]) -> None:
        self._commit(messages, self._options.position)


class StreamWriter(_Writer, DataSourceStreamArrowWriter):
    def __init__(self, options: WriteOptions, schema: types.StructType, overwrite: bool) -> None:
        if options.position:
            raise InterfaceError(
                'a stream takes no "source" or "position": they are its id and its batch\'s number'
            )
        super().__init__(options, schema, overwrite)

    def commit(self, messages: Sequence[_Staged], batchId: int) -> None:
        # Spark runs at least one task, even for a batch without partitions.
        query_id = messages[0].query_id
        if query_id is None:
            raise InterfaceError("Spark did not give the streaming query's id to its tasks")
        self._commit(messages, SourcePosition(query_id, batchId + 1))


def _is_repeat(db: Connection, given: SourcePosition) -> bool:
    sql = "FROM quern_sources() WHERE source = ? AND position >= ?"
    return len(db.query(sql, [given.source, given.position])) > 0


def _has_variant(spark_type: types.DataType) -> bool:
    """Arrow carries a VARIANT as a struct of two blobs, which would be stored as just that."""
    if isinstance(spark_type, types.ArrayType):
        return _has_variant(spark_type.elementType)
    if isinstance(spark_type, types.MapType):
        return _has_variant(spark_type.valueType)
    if isinstance(spark_type, types.StructType):
        return any(_has_variant(field.dataType) for field in spark_type.fields)
    return isinstance(spark_type, types.VariantType)
