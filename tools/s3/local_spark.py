"""A Spark cluster on 127.0.0.1, whose executors are processes of one core each."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator

from local_minio import HOST
from pyspark.sql import SparkSession
from querndb.spark import QuernDataSource


@contextlib.contextmanager
def running(executors: int, java_options: str = "") -> Iterator[SparkSession]:
    """Start MinIO first: the executors inherit this process's AWS_* variables."""
    with tempfile.TemporaryDirectory(prefix="quern-spark-") as folder:
        os.environ.update(
            SPARK_LOCAL_IP=HOST,
            SPARK_LOCAL_HOSTNAME=HOST,
            SPARK_LOCAL_DIRS=folder,
            SPARK_SCALA_VERSION="2.13",
            PYSPARK_PYTHON=sys.executable,
        )
        settings = {
            "spark.master": f"local-cluster[{executors},1,1024]",
            "spark.driver.extraJavaOptions": java_options,
            "spark.executor.extraJavaOptions": java_options,
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "5min",
            "spark.sql.python.filterPushdown.enabled": "true",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.shuffle.partitions": str(executors),
            "spark.sql.warehouse.dir": folder,
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
        }
        with SparkSession.builder.config(map=settings).getOrCreate() as spark:
            spark.dataSource.register(QuernDataSource)
            yield spark
