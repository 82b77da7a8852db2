"""The dashboard queries of the ads workload through the server, beside the same in process."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from engines import THREADS, QueryError
from steadiness import show
from workloads import Workload, read_queries

sys.path.append(str(Path(__file__).parents[2] / "tools/server"))
import local_server  # noqa: E402

SECONDS = 5
LEAST_SHARE = 1 / 3
# As Workload.traffic draws them. In the simple protocol, pgbench writes the values into the text.
DRAW = "\\set tenant random(0, 1999)\n\\set first random(1, 24)\n\\set last :first + 7\n"


def scripts(workload: Workload, protocol: str) -> list[str]:
    date = r"'2026-01-\1'" if protocol == "simple" else r"make_date(2026, 1, \1)"
    texts = [
        query.text("quern", tenant=":tenant", first=":first", last=":last")
        for query in read_queries(workload.source / "dashboard.sql")
    ]
    return [DRAW + re.sub(r"'(:\w+)'", date, text) for text in texts]


def rate(server: local_server.Server, workload: Workload, protocol: str, clients: int) -> float:
    """Queries a second. Every client stays connected throughout, and none may fail."""
    command = f"pgbench -n -M {protocol} -c {clients} -j {THREADS} -T {SECONDS}".split()
    with tempfile.TemporaryDirectory() as folder:
        for number, script in enumerate(scripts(workload, protocol)):
            Path(folder, str(number)).write_text(script)
            command += ["-f", f"{folder}/{number}"]
        done = subprocess.run(command, env=server.variables(), capture_output=True, text=True)
    found = re.search(r"^tps = ([\d.]+)", done.stdout, flags=re.M)
    if done.returncode != 0 or not found:
        raise QueryError(done.stderr)
    return float(found[1])


def measure(workload: Workload) -> None:
    texts = [query.text("quern", **values) for query, values in workload.traffic(50000)]
    host = workload.open(["quern"])["quern"]
    host.serve(texts, 2)  # Only warms up.
    in_process = len(host.serve(texts, SECONDS)) / SECONDS
    host.close()
    print(f"\npgbench on {workload.name}, in queries a second")
    show(f"in process, {THREADS} threads", f"{in_process:.0f}")

    shares = []
    with local_server.running(workload.home / "quern") as server:
        rate(server, workload, "simple", THREADS)  # Only warms up.
        for protocol, clients in (
            ("simple", THREADS),
            ("extended", THREADS),
            ("prepared", THREADS),
            ("simple", 500),
        ):
            served = rate(server, workload, protocol, clients)
            shares.append(served / in_process)
            show(f"{protocol}, {clients} connections", f"{served:.0f} ({shares[-1]:.0%})")
    if shares[0] < LEAST_SHARE:
        raise QueryError("the server gives less than a third of the rate in process")
