"""Measures Quern, mostly against DuckDB and ClickHouse. Run it from the project's root."""

import argparse
import sys
from pathlib import Path

import chart
import growth
import peers
import pgbench
import steadiness
import tenants
from engines import QueryError
from workloads import FULL_SCALE, Workload

MEASURES = ["load", "query", "first", "serve", "steadiness", "tenants", "growth"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/run bench", description=__doc__)
    parser.add_argument("--measures", nargs="+", choices=[*MEASURES, "pgbench"], default=MEASURES)
    parser.add_argument("--workloads", nargs="+", choices=FULL_SCALE, default=list(FULL_SCALE))
    parser.add_argument("--share", type=float, default=1, help="of the full scale, such as 0.1")
    parser.add_argument("--queries", type=Path, help="other queries on the same tables")
    parser.add_argument("--chart", type=Path, help="write the leads to this SVG file")
    arguments = parser.parse_args()

    leads: dict[str, peers.Leads] = {}
    for name in arguments.workloads:
        workload = Workload(name, FULL_SCALE[name] * arguments.share)
        engines = workload.engines
        if "load" in arguments.measures:
            leads[f"load {name}"] = peers.load(workload, engines)
        if "query" in arguments.measures:
            leads[f"query {name}"] = peers.query(workload, engines, arguments.queries)
        if "first" in arguments.measures:
            leads[f"first {name}"] = peers.first(workload, engines, arguments.queries)
        if "serve" in arguments.measures and name == "ads":
            leads[f"serve {name}"] = peers.serve(workload, engines)
        if "pgbench" in arguments.measures and name == "ads":
            pgbench.measure(workload)
        if "steadiness" in arguments.measures and name == "ads":
            steadiness.measure(workload)
        if "tenants" in arguments.measures and name == "ads":
            tenants.measure(workload)
    if "growth" in arguments.measures:
        growth.measure()
    if arguments.chart:
        arguments.chart.write_text(chart.draw(leads))


if __name__ == "__main__":
    try:
        main()
    except (QueryError, OSError) as error:
        sys.exit(str(error))
