"""Loads and queries a database on S3 with a Dask cluster. `tools/run cluster` runs it.

Both are started on this machine. For real ones, set the AWS_* variables instead of starting MinIO,
and make a Client with the address of your scheduler.
"""

from pathlib import Path

import local_dask
import local_minio
from distributed import Client
from querndb.distributed import Coordinator

FLIGHTS = Path(__file__).parent / "flights/flights.csv.gz"


def load_and_query(client: Client, bucket: str) -> None:
    with Coordinator(f"s3://{bucket}/flights", client.get_executor(), threads=1) as db:
        db.connection.query("""
            CREATE TABLE flights (
              time_hour TIMESTAMP NOT NULL, carrier VARCHAR, origin VARCHAR, dest VARCHAR,
              distance INTEGER, dep_delay INTEGER, arr_delay INTEGER
            ) PARTITION BY month(time_hour);
            CREATE ROLLUP flights_daily AS
            SELECT date_trunc('day', time_hour) AS day, carrier, avg(dep_delay) AS delay
            FROM flights GROUP BY ALL""")

        # Each statement is a task. Usually each would COPY a file of its own.
        insert = f"INSERT INTO flights FROM 's3://{bucket}/flights.csv.gz' WHERE origin = ?"
        report = db.load([(insert, [origin]) for origin in ["EWR", "JFK", "LGA"]])
        print(f"Workers wrote {report.rows} flights, and one commit published them.")
        print(f"{report.expired} were past every retention.\n")

        # The workers group their shares of the segments, and the ranks are given here.
        ranking = db.query("""
            SELECT rank() OVER (ORDER BY avg(arr_delay)) AS place, carrier,
                   round(avg(arr_delay), 1) AS minutes_late, count(DISTINCT dest) AS destinations
            FROM flights GROUP BY carrier ORDER BY place LIMIT 5""")
        print(ranking)


def main() -> None:
    with local_minio.running() as minio, local_dask.running(workers=2) as client:
        minio.send("PUT", "flights.csv.gz", FLIGHTS.read_bytes())
        load_and_query(client, local_minio.BUCKET)


if __name__ == "__main__":
    main()
