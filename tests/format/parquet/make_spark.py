"""Writes the spark-*.parquet files of this folder. Run it with pyspark 4.1."""

import shutil
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession

ROWS = """FROM VALUES
  (true, -128Y, -12.34BD, 1234567890123456789012.5BD, 'é', X'FF', DATE '1969-12-31',
   TIMESTAMP '2400-01-31 08:00:00.123456', array(1, 2), array(array('a', NULL), array()),
   array(named_struct('x', 1)), map('k', array(1.5D))),
  (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
  v(b, i8, d4, d23, s, x, day, ts, l, ll, ls, m)"""
VARIANTS = """SELECT parse_json(j) AS v FROM VALUES
  ('{"a":1,"b":["x",2.5,{"c":null}]}'), ('{"a":"text","z":true}'), ('{"a":3,"b":[]}'), ('[1,2]'),
  ('"alone"') v(j)"""

spark = (
    SparkSession.builder.master("local[1]")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.ui.enabled", "false")
    .config("spark.sql.session.timeZone", "UTC")
    .getOrCreate()
)


def write(name: str, sql: str, options: dict[str, str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        spark.sql(sql).coalesce(1).write.options(**options).parquet(folder, mode="overwrite")
        (part,) = Path(folder).glob("*.parquet")
        shutil.copy(part, Path(__file__).with_name(f"spark-{name}.parquet"))


# A fuzzer's edits get past neither compression nor checksums.
BARE = {"compression": "none", "parquet.page.write-checksum.enabled": "false"}
write("default", ROWS, {})
write("lz4", ROWS, {"compression": "lz4"})
write("v2", ROWS, BARE | {"parquet.writer.version": "v2"})
write("variant", VARIANTS, BARE)
spark.conf.set("spark.sql.parquet.writeLegacyFormat", "true")
write("legacy", ROWS, BARE)
