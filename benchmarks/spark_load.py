"""The figures of docs/spark.md: loading a bucket from Spark, beside writing Parquet and then COPY.

tools/run clients spark
"""

import statistics
import tempfile
import time
import uuid
from collections.abc import Callable

import local_minio
import local_spark
import querndb
import workload
from pyspark.sql import DataFrame

ROWS = 2_000_000
RUNS = 3
TOTALS = "SELECT count(*), sum(spend_micros) FROM ads"


def through_the_data_source(frame: DataFrame, path: str) -> None:
    frame.write.format("quern").option("table", "ads").mode("append").save(path)


def through_parquet(frame: DataFrame, path: str) -> None:
    """The files stay on this machine's disk, which spares them two trips that a cluster makes."""
    with tempfile.TemporaryDirectory() as folder:
        frame.write.mode("overwrite").parquet(folder)
        with querndb.connect(path) as db:
            db.query(f"COPY ads FROM '{folder}/*.parquet'")


def seconds(load: Callable[[DataFrame, str], None], frame: DataFrame, totals: object) -> float:
    path = f"s3://{local_minio.BUCKET}/{uuid.uuid4().hex}"
    with querndb.connect(path) as db:
        db.query(workload.definitions("ads"))
    start = time.perf_counter()
    load(frame, path)
    elapsed = time.perf_counter() - start
    with querndb.connect(path, read_only=True) as db:
        assert list(db.query(TOTALS)) == totals
    return elapsed


def main() -> None:
    with local_minio.running(), local_spark.running(2) as spark:
        with tempfile.TemporaryDirectory() as folder:
            with querndb.connect(folder) as db:
                db.query(workload.definitions("ads"))
                db.query(*workload.inserts("ads", ROWS, 1)[0])
                db.query("CREATE SNAPSHOT made")
                totals = list(db.query(TOTALS))
            reader = spark.read.format("quern").options(table="ads", snapshot="made", partitions=2)
            frame = reader.load(folder).cache()
            assert frame.count() == ROWS
            for load in through_the_data_source, through_parquet:
                first, *times = (seconds(load, frame, totals) for _ in range(1 + RUNS))
                print(
                    f"{load.__name__}: first {first:.1f} s, then {statistics.median(times):.1f} s "
                    f"({min(times):.1f} to {max(times):.1f})"
                )


if __name__ == "__main__":
    main()
