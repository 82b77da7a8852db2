"""The figures of docs/cluster.md, on MinIO and Dask on this machine.

tools/run cluster benchmarks/bucket.py [requests] [warm] [workers]
"""

import os
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import local_dask
import local_minio
import querndb
import workload
from faulty_proxy import Proxy
from querndb.distributed import Coordinator

ROWS = 6_000_000
PATH = f"s3://{local_minio.BUCKET}/ssb"
QUERIES = {name: query.sql for name, query in workload.queries("ssb").items()}
# The benchmark's own queries take milliseconds.
SLOW_QUERY = """
    SELECT s_region, count(*), max(sha256(c_city || p_brand || lo_orderkey || lo_revenue))
    FROM lineorder GROUP BY ALL ORDER BY ALL"""


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def traffic(proxy: Proxy) -> str:
    requests = proxy.take_requests()
    kinds = Counter("LIST" if "list-type" in each.path else each.method for each in requests)
    read = sum(each.reply_bytes for each in requests)
    written = sum(len(each.body) for each in requests)
    return f"{dict(kinds)}, {read / 1e6:.3f} MB read, {written / 1e6:.3f} MB written"


def load(minio: local_minio.Minio) -> None:
    with Proxy(minio.port) as proxy, querndb.connect(PATH, s3_endpoint=proxy.endpoint) as db:
        db.query(workload.definitions("ssb"))
        proxy.take_requests()
        db.query(*workload.inserts("ssb", ROWS, 1)[0])
        print("load:", traffic(proxy))
        db.query("COMPACT")
        print("compact:", traffic(proxy))
        [(count, size)] = db.query("SELECT count(*), sum(bytes) FROM quern_segments()")
        manifest = max(minio.sizes("ssb/manifests/").items())[1]
        print(f"{count} segments of {size / 1e6:.1f} MB in all; a manifest of {manifest} bytes")


def requests(minio: local_minio.Minio) -> None:
    with Proxy(minio.port) as proxy:
        for name, sql in QUERIES.items():
            with querndb.connect(PATH, read_only=True, s3_endpoint=proxy.endpoint) as db:
                db.query(sql)
                print(f"open and {name}, cold:", traffic(proxy))
                db.query(sql)
                again = traffic(proxy)
        print("again:", again)
        with querndb.connect(PATH + "-small", s3_endpoint=proxy.endpoint) as db:
            db.query("CREATE TABLE counts (n BIGINT)")
            proxy.take_requests()
            for n in range(640):
                db.query("INSERT INTO counts VALUES (?)", [n])
            print("640 small commits:", traffic(proxy))


def warm(_: local_minio.Minio) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        querndb.connect(PATH, read_only=True).query(f"BACKUP TO '{scratch}/copy'")
        bucket = partial(querndb.connect, PATH, read_only=True, cache_folder=f"{scratch}/cache")
        ways = {
            "folder": partial(querndb.connect, f"{scratch}/copy"),
            "bucket, max_staleness=1s": partial(bucket, max_staleness="1s"),
            "bucket": bucket,
        }
        compare("in memory", ways, runs=25, reopens=False)
        compare("on disk only", ways, runs=5, reopens=True)


def compare(
    title: str, ways: Mapping[str, Callable[[], querndb.Connection]], runs: int, reopens: bool
) -> None:
    """Prints the geometric mean over the queries of each one's median time, taking turns."""
    connections = {way: connect() for way, connect in ways.items()}
    medians: dict[str, list[float]] = {way: [] for way in ways}
    for sql in QUERIES.values():
        times: dict[str, list[float]] = {way: [] for way in ways}
        for _ in range(1 + runs):
            for way, connect in ways.items():
                if reopens:
                    connections[way].close()
                    connections[way] = connect()
                times[way].append(seconds(partial(connections[way].query, sql)))
        for way in ways:
            medians[way].append(statistics.median(times[way][1:]))
    means = {way: statistics.geometric_mean(each) for way, each in medians.items()}
    for way, mean in means.items():
        print(f"warm {title}, {way}: {mean * 1e3:.3f} ms, {mean / means['folder']:.2f}x")
        connections[way].close()


def workers(_: local_minio.Minio) -> None:
    """Prints the best of seven runs on each cluster, taking turns."""
    with (
        local_dask.running(workers=1) as small,
        local_dask.running(workers=2) as large,
        Coordinator(PATH, small.get_executor(), threads=1) as on_one,
        Coordinator(PATH, large.get_executor(), threads=1) as on_two,
    ):
        runs = [
            [seconds(partial(db.query, SLOW_QUERY)) for db in (on_one, on_two)] for _run in range(7)
        ]
    one, two = map(min, zip(*runs, strict=True))
    print(f"one worker {one:.2f} s, two {two:.2f} s: {one / two:.2f}x")


def main() -> None:
    parts = {part.__name__: part for part in [requests, warm, workers]}
    chosen = sys.argv[1:] or list(parts)
    if not set(chosen) <= set(parts):
        sys.exit(__doc__)
    print(f"ssb, {ROWS} rows, {len(os.sched_getaffinity(0))} cores")
    # Off the main thread, querndb calls the library directly.
    with local_minio.running() as minio, ThreadPoolExecutor(1) as thread:
        load(minio)
        for name in chosen:
            thread.submit(parts[name], minio).result()


if __name__ == "__main__":
    main()
