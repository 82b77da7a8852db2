"""Quern as a data source of Spark 4.1 or later.

spark.dataSource.register(QuernDataSource)
frame.write.format("quern").option("table", "hits").mode("append").save("s3://bucket/metrics")
spark.read.format("quern").option("table", "hits").load("s3://bucket/metrics")
"""

import contextlib
import uuid
from collections.abc import Iterator

from pyspark.sql.datasource import DataSource
from pyspark.sql.types import StructType

from querndb._connection import Option
from querndb._tasks import Target
from querndb.spark._options import ReadOptions, WriteOptions
from querndb.spark._reader import FilteringReader, Reader, schema_of
from querndb.spark._writer import BatchWriter, StreamWriter

__all__ = ["QuernDataSource", "temporary_snapshot"]


class QuernDataSource(DataSource):
    """The format "quern". Spark calls these methods, in processes of its own."""

    @classmethod
    def name(cls) -> str:
        return "quern"

    def schema(self) -> StructType:
        return schema_of(ReadOptions(self.options))

    def reader(self, schema: StructType) -> Reader:
        options = ReadOptions(self.options)
        return (FilteringReader if options.push_filters else Reader)(options, schema)

    def writer(self, schema: StructType, overwrite: bool) -> BatchWriter:
        return BatchWriter(WriteOptions(self.options), schema, overwrite)

    def streamWriter(self, schema: StructType, overwrite: bool) -> StreamWriter:
        return StreamWriter(WriteOptions(self.options), schema, overwrite)


@contextlib.contextmanager
def temporary_snapshot(path: str, **options: Option) -> Iterator[str]:
    """Makes a snapshot, gives its name for the option `snapshot`, and drops it at the end."""
    target, name = Target.of(path, options), f"spark_{uuid.uuid4().hex}"
    with target.connect_to_write() as connection:
        connection.query(f"CREATE SNAPSHOT {name}")
    try:
        yield name
    finally:
        with target.connect_to_write() as connection:
            connection.query(f"DROP SNAPSHOT IF EXISTS {name}")
