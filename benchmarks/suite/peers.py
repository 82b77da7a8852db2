"""The comparisons. Each prints a table, and returns the leads that it found."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from answers import check_answers
from contestant import Remote
from workloads import Query, Workload, read_queries

ROUNDS = 5

Leads = dict[str, float]


class Table:
    """Figures with a column for each engine, Quern first."""

    def __init__(self, title: str, engines: list[str]) -> None:
        print(f"\n{title:24}" + "".join(f"{name:>12}" for name in [*engines, "lead"]))

    def add(self, label: str, values: Sequence[float], less_is_better: bool = True) -> float:
        ours, *peers = values
        lead = min(peers) / ours if less_is_better else ours / max(peers)
        cells = "".join(f"{value:12.{3 if value < 100 else 0}f}" for value in values)
        print(f"{label:24}{cells}{lead:11.2f}x", flush=True)
        return lead


def load(workload: Workload, engines: list[str]) -> Leads:
    seconds, size, peak = zip(*(workload.load(engine) for engine in engines), strict=True)
    table = Table(f"load {workload.name}", engines)
    table.add("MB on disk", size)
    table.add("peak MB in memory", peak)
    return {"load": table.add("seconds", seconds)}


def query(workload: Workload, engines: list[str], file: Path | None) -> Leads:
    """The engines take turns, so that a slow moment of the machine falls on all of them."""
    contestants = workload.open(engines)
    queries = read_queries(file or workload.source / "queries.sql")
    table = Table(f"{workload.name}, median ms", engines)
    leads = {}
    for each in queries:
        check_answers(each, contestants)
        rounds = [[contestants[e].seconds([each.text(e)]) for e in engines] for _ in range(ROUNDS)]
        medians = [1e3 * statistics.median(times) for times in zip(*rounds, strict=True)]
        leads[each.name] = table.add(each.name, medians)
    table.add("peak MB in memory", [contestants[e].peak_mb() for e in engines])
    for contestant in contestants.values():
        contestant.close()
    return summarized(leads)


def first(workload: Workload, engines: list[str], file: Path | None) -> Leads:
    """Each query's first two runs in a process that has just opened the database."""
    for contestant in workload.open(engines).values():
        contestant.close()

    def milliseconds(engine: str, each: Query) -> float:
        contestant = Remote(engine, workload.home / engine)
        contestant.seconds(["SELECT 1"])
        seconds: float = contestant.seconds([each.text(engine)] * 2)
        contestant.close()
        return 1e3 * seconds

    table = Table(f"{workload.name}, two runs, ms", engines)
    leads = {}
    for each in read_queries(file or workload.source / "queries.sql"):
        rounds = [[milliseconds(engine, each) for engine in engines] for _ in range(2)]
        leads[each.name] = table.add(each.name, [min(times) for times in zip(*rounds, strict=True)])
    return summarized(leads)


def summarized(leads: Leads) -> Leads:
    mean, least = statistics.geometric_mean(leads.values()), min(leads.values())
    print(f"geometric mean of the leads: {mean:.2f}x; the least: {least:.2f}x")
    return leads


def serve(workload: Workload, engines: list[str]) -> Leads:
    contestants = workload.open(engines)
    traffic = workload.traffic(50000)
    for each, values in traffic[:40]:
        check_answers(each, contestants, **values)
    turns, seconds = 4, 1.5
    latencies: dict[str, list[float]] = {engine: [] for engine in engines}
    for turn in range(turns):
        for engine in engines:
            texts = [each.text(engine, **drawn) for each, drawn in traffic[turn::turns]]
            measured = contestants[engine].serve(texts, seconds)
            if turn > 0:  # The first only warms up.
                latencies[engine] += measured
    for contestant in contestants.values():
        contestant.close()

    table = Table(f"serve {workload.name}", engines)
    cuts = [statistics.quantiles(latencies[engine], n=100) for engine in engines]
    rates = [len(latencies[engine]) / ((turns - 1) * seconds) for engine in engines]
    table.add("p50 ms", [1e3 * cut[49] for cut in cuts])
    return {
        "p99": table.add("p99 ms", [1e3 * cut[98] for cut in cuts]),
        "queries a second": table.add("queries a second", rates, less_is_better=False),
    }
