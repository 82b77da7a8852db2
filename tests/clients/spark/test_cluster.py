"""querndb.spark on a Spark cluster of two executors over MinIO."""

import os
import re
import signal
import threading
from pathlib import Path

import local_minio
import local_spark
import pytest
import querndb
from pyspark.sql import functions as f

HITS = """CREATE TABLE hits (n BIGINT PRIMARY KEY);
          CREATE ROLLUP total AS SELECT count(*) AS hits, sum(n) AS n FROM hits"""
TOTALS = "SELECT count(*), sum(n) FROM kept_events('hits') UNION ALL FROM total"


@pytest.fixture(scope="module")
def spark(minio):
    # The jobs are too short to repay the JVM's optimizing compiler.
    with local_spark.running(2, "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC") as session:
        yield session


def run(path, sql):
    with querndb.connect(path) as db:
        return list(db.query(sql))


def save(frame, path, table="hits", **options):
    frame.write.format("quern").options(table=table, **options).mode("append").save(path)


def load(spark, path, **options):
    return spark.read.format("quern").options(**options).load(path)


def test_the_manual(spark, tmp_path):
    (tmp_path / "1.json").write_text('{"ts": "2025-12-31T12:00:00Z", "site": "shop"}')
    page = (Path(__file__).parents[3] / "docs/spark.md").read_text()
    names = {"spark": spark, "arrivals": str(tmp_path), "checkpoint": f"{tmp_path}.checkpoint"}
    for example in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(example.replace("my-bucket", local_minio.BUCKET), names)
    assert names["by_site"].collect() == [("blog", 500), ("docs", 500), ("shop", 1)]
    assert names["largest"] == 999
    assert names["recent"] == 136


def test_values_come_back_and_filters_agree_with_sparks_own(spark, path):
    columns = """id INTEGER, b BOOLEAN, r REAL, d DOUBLE, m DECIMAL(20, 4), "a.b c" VARCHAR,
        bytes BLOB, day DATE, ts TIMESTAMP, list SMALLINT[], u UUID, j JSON"""
    run(path, f"CREATE TABLE t ({columns})")
    frame = spark.sql("""
        SELECT id::INT AS id, id % 2 = 0 AS b, (id / 10)::FLOAT AS r,
               if(id = 3, 'NaN'::DOUBLE, id) AS d, (id / 4)::DECIMAL(20, 4) AS m,
               nullif(concat("' OR true -- %", id), "' OR true -- %1") AS `a.b c`,
               X'00FF' AS bytes, DATE '2026-01-01' + id::INT AS day,
               timestamp_micros(1767225600000000 + id) AS ts, array(id::SHORT, NULL) AS list,
               concat('00000000-0000-0000-0000-00000000000', id) AS u, named_struct('k', id) AS j
        FROM range(0, 8, 1, 2)""")
    save(frame, path, "t")
    frame = frame.withColumn("j", f.to_json("j"))
    whole = load(spark, path, table="t")
    assert whole.dtypes == frame.dtypes

    where = """b AND r >= 0.2F AND d <> 'NaN'::DOUBLE AND m IN (0.5, 0.75, 1, 1.5) AND id % 3 > 0
        AND startswith(`a.b c`, "' OR true -- %") AND bytes = X'00FF' AND day > '2026-01-01'
        AND ts < '2026-01-01 00:00:00.000004' AND u LIKE '%-%'"""
    pushed = load(spark, path, table="t", push_filters=True).where(where)
    assert pushed.collect() == whole.where(where).collect() == frame.where("id = 2").collect()
    left_to_spark = re.findall(
        r"Filter (.*)", pushed._jdf.queryExecution().executedPlan().toString()
    )
    assert "% 3" in left_to_spark[0] and not re.search("day|ts|a.b c|bytes", left_to_spark[0])
    # Without push_filters, a DataFrame that was filtered once still has all its rows.
    assert repr(sorted(whole.collect())) == repr(frame.collect())


def test_a_stream_counts_a_repeated_batch_once(spark, path, tmp_path):
    run(path, HITS)
    (tmp_path / "in").mkdir()
    numbers = spark.readStream.schema("n LONG").option("maxFilesPerTrigger", 1)
    stream = numbers.csv(str(tmp_path / "in")).writeStream.format("quern")
    stream.options(table="hits", checkpointLocation=str(tmp_path / "checkpoint"))

    def feed(**files):
        for name, text in files.items():
            (tmp_path / "in" / name).write_text(text)
        query = stream.trigger(availableNow=True).start(path)
        query.awaitTermination()
        return query.id

    source = feed(a="1\n2\n")
    # As if the driver had died between Quern's commit and its own.
    for name in "0", ".0.crc":
        (tmp_path / "checkpoint/commits" / name).unlink()
    assert feed(empty="", b="4\n") == source
    assert run(path, TOTALS) == [(3, 7)] * 2
    assert run(path, "SELECT source, position FROM quern_sources()") == [(source, 3)]


def test_a_complete_stream_replaces_the_rows(spark, path, tmp_path):
    run(path, HITS)
    for name in "ab":
        (tmp_path / name).write_text("1\n2\n")
    numbers = spark.readStream.schema("n LONG").option("maxFilesPerTrigger", 1).csv(str(tmp_path))
    stream = numbers.agg(f.sum("n").alias("n")).writeStream.format("quern").outputMode("complete")
    stream.options(table="hits", checkpointLocation=f"{tmp_path}.checkpoint")
    stream.trigger(availableNow=True).start(path).awaitTermination()
    assert run(path, TOTALS) == [(1, 6)] * 2


def test_spark_still_shares_pushed_filters_among_scans(spark, path):
    """The reason that push_filters is off by default. Once this fails, it can be on."""
    run(path, "CREATE TABLE t AS FROM range(10) r(n)")
    frame = load(spark, path, table="t", push_filters=True)
    assert len(frame.where("n < 3").collect()) == 3
    assert len(frame.collect()) == 3


def test_more_types_can_be_written(spark, path):
    run(path, "CREATE TABLE t (ts TIMESTAMP, j JSON, t TIME, i INTERVAL, d INTERVAL, n INTEGER)")
    values = """TIMESTAMP_NTZ '2026-01-01 10:00:00' AS ts, map('a', 1) AS j, '10:30:00' AS t,
        '1 month' AS i, INTERVAL 2 HOURS AS d, NULL AS n"""
    save(spark.sql(f"SELECT {values}"), path, "t")
    assert run(path, "SELECT COLUMNS(*)::VARCHAR FROM t") == [
        ("2026-01-01 10:00:00", '{"a":1}', "10:30:00", "1 month", "02:00:00", None)
    ]


def test_a_failed_job_adds_nothing(spark, path):
    run(path, HITS)
    frame = spark.range(0, 2, 1, 2).selectExpr("if(id = 0, '1', 'many') AS n")
    with pytest.raises(Exception, match="many"):
        save(frame, path)
    assert run(path, TOTALS) == [(0, None)] * 2


def test_an_executor_dies_in_the_middle_of_a_write(spark, path, proxy):
    def executor_process(_):
        """An executor starts a daemon, which forks the workers."""
        status = Path(f"/proc/{os.getppid()}/status").read_text()
        return [int(re.search(r"PPid:\s*(\d+)", status)[1])]

    run(path, HITS)
    tasks = spark.sparkContext.parallelize(range(2), 2).barrier()
    victim, survivor = tasks.mapPartitions(executor_process).collect()
    assert victim != survivor
    assert b"ExecutorBackend" in Path(f"/proc/{victim}/cmdline").read_bytes()
    # Holds an upload of each executor until one is dead, and then lets both reach the bucket.
    both = threading.Barrier(2, lambda: os.kill(victim, signal.SIGKILL), 120)

    def hold(request):
        both.wait()
        return request.forward()

    proxy.fail_once(lambda request: request.path.endswith(".segment"), hold, hold)
    save(spark.range(0, 400, 1, 4).toDF("n"), path, s3_endpoint=proxy.endpoint)
    assert not both.broken and not Path(f"/proc/{victim}").exists()
    assert run(path, TOTALS) == [(400, sum(range(400)))] * 2
