"""How Quern alone holds up on the ads workload: beside other work, cancelled, short of memory."""

import itertools
import shutil
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from contestant import Remote
from engines import Quern, QuernConnection, QueryError
from workloads import Workload, read_queries

SECONDS = 5
EVENTS_PER_COMMIT, EVENTS_PER_SECOND = 10_000, 500_000
LONG_QUERY = "SELECT user_id, site, count(*) AS n FROM ads GROUP BY ALL ORDER BY n DESC LIMIT 10"


def repeat(work: Callable[[], object], pace: float = 0) -> list[float]:
    """Starts it every `pace` seconds, or as often as it can; returns the time of each run."""
    times: list[float] = []
    first = time.perf_counter()
    while (start := time.perf_counter()) < first + SECONDS:
        work()
        times.append(time.perf_counter() - start)
        if (wait := first + pace * len(times) - time.perf_counter()) > 0:
            time.sleep(wait)
    return times


def ask(connection: QuernConnection, texts: list[str], pace: float = 0.001) -> list[float]:
    """Dashboard queries, after a round to warm up."""
    for text in texts:
        connection.run(text)
    cycle = itertools.cycle(texts)
    return repeat(lambda: connection.run(next(cycle)), pace)


def show(label: str, figures: str) -> None:
    print(f"{label:44}{figures}", flush=True)


def report(label: str, times: list[float]) -> None:
    cuts = statistics.quantiles(times, n=100)
    show(label, f"p50 {1e3 * cuts[49]:.3f} ms, p99 {1e3 * cuts[98]:.3f} ms")


def beside_other_work(database: Quern, texts: list[str]) -> None:
    dashboard, scanner, writer = (database.connect() for _ in range(3))
    report("dashboard, idle", ask(dashboard, texts))
    writer.run(
        f"CREATE TABLE fresh AS FROM ads WHERE ts >= '2026-01-31 23:00' LIMIT {EVENTS_PER_COMMIT}"
    )
    events = int(writer.rows("SELECT count(*) FROM fresh")[0][0] or 0)
    cycle = itertools.cycle(texts)
    with ThreadPoolExecutor() as pool:
        scans = pool.submit(repeat, lambda: scanner.run(LONG_QUERY))
        commits = pool.submit(
            repeat, lambda: writer.run("INSERT INTO ads FROM fresh"), events / EVENTS_PER_SECOND
        )
        report(
            "dashboard, beside a long query and ingest",
            repeat(lambda: dashboard.run(next(cycle)), 0.001),
        )
    show("  events a second", f"{len(commits.result()) * events / SECONDS:.0f}")
    show("  the long query", f"{statistics.median(scans.result()):.2f} s")


def cancelling(database: Quern, texts: list[str]) -> None:
    connection = database.connect()

    def run(text: str) -> float:
        with suppress(QueryError):
            connection.run(text)
        return time.perf_counter()

    delays = []
    with ThreadPoolExecutor() as pool:
        for text, wait in itertools.product(texts, (0.01, 0.05, 0.15, 0.25)):
            ended = pool.submit(run, text)
            time.sleep(wait)
            if not ended.done():
                asked = time.perf_counter()
                connection.cancel()
                delays.append(1e3 * (ended.result() - asked))
    median, worst = statistics.median(delays or [0]), max(delays, default=0)
    show(f"cancelling, {len(delays)} times", f"median {median:.1f} ms, worst {worst:.1f} ms")


def following_advice(database: Quern, texts: list[str]) -> None:
    connection = database.connect()

    def timed(label: str) -> None:
        times = ask(connection, texts, pace=0)
        report(label, times)
        show("  mean", f"{1e3 * statistics.mean(times):.3f} ms")

    timed("dashboard, hand-made rollups")
    connection.run("DROP ROLLUP ads_hourly; DROP ROLLUP ads_daily")
    timed("dashboard, no rollups")
    for (statement,) in connection.rows("SELECT statement FROM quern_advice()"):
        print(" ", statement)
        connection.run(statement or "")
    connection.run("COMPACT ads")
    timed("dashboard, advised rollups")


def measure(workload: Workload) -> None:
    queries = [query.text("quern") for query in read_queries(workload.source / "queries.sql")]
    dashboard = [query.text("quern", **values) for query, values in workload.traffic(3000)]
    workload.open(["quern"])["quern"].close()
    print(f"\nsteadiness on {workload.name}")

    limited = Remote("quern", workload.home / "quern", "memory_limit=512MB")
    seconds = limited.seconds(queries)
    show("all queries with memory_limit=512MB", f"{seconds:.1f} s, peak {limited.peak_mb():.0f} MB")
    limited.close()

    for trial, texts in (
        (cancelling, queries),
        (beside_other_work, dashboard),
        (following_advice, dashboard),
    ):
        copy = shutil.copytree(workload.home / "quern", workload.home / "copy")
        try:
            database = Quern(str(copy))
            trial(database, texts)
            database.close()
        finally:
            shutil.rmtree(copy)
