"""What policies cost: the ads dashboard with a WHERE, and on tenants' connections."""

import ctypes as c
import shutil
import statistics
import time
from collections.abc import Callable

from engines import Pointer, Quern, QueryError, declare
from workloads import Workload

QUERIES, TURNS, QUERIES_OF_RUN, CHECKED = 6000, 5, 50, 200


class Request:
    """One query of the dashboard, spelled both ways."""

    def __init__(self, text: str, tenant: object) -> None:
        condition = f"tenant = {tenant}"
        self.with_where = text.encode()
        self.bare = (
            text.replace(f"{condition} AND ", "").replace(f"WHERE {condition} ", "").encode()
        )
        if b"tenant" in self.bare:
            raise QueryError(f"cannot take the tenant out of {text}")
        self.options = (c.c_char_p * 2)(f"tenant={tenant}".encode(), None)


class Client:
    """Calls the C API with as little Python in between as it can."""

    def __init__(self, database: Quern) -> None:
        self.database, self.lib = database, database.lib
        declare(self.lib.quern_connect_with_options, Pointer, Pointer, Pointer, Pointer)
        self.kept = database.connect()

    def run(self, connection: Pointer, sql: bytes) -> int:
        result = Pointer()
        self.database.check(self.lib.quern_query(connection, sql, c.byref(result)))
        rows: int = self.lib.quern_result_row_count(result)
        self.lib.quern_result_free(result)
        return rows

    def run_alone(self, options: object, sql: bytes) -> int:
        connection = Pointer()
        self.database.check(
            self.lib.quern_connect_with_options(self.database.handle, options, c.byref(connection))
        )
        rows = self.run(connection, sql)
        self.lib.quern_disconnect(connection)
        return rows


def compare(database: Quern, requests: list[Request]) -> None:
    client = Client(database)
    ways: dict[str, Callable[[Request], int]] = {
        "WHERE, one connection": lambda r: client.run(client.kept.handle, r.with_where),
        "WHERE, a connection for each query": lambda r: client.run_alone(None, r.with_where),
        "policy, a connection for each query": lambda r: client.run_alone(r.options, r.bare),
    }
    for request in requests[:CHECKED]:
        if len({way(request) for way in ways.values()}) > 1:
            raise QueryError(f"the policy changes the rows of {request.with_where.decode()}")

    # Short runs take turns, so that all ways meet the same noise. Each way is at another place in
    # the traffic, so that none finds its rows in the processor's cache.
    times: dict[str, list[float]] = {label: [] for label in ways}
    for start in range(0, (1 + TURNS) * QUERIES, QUERIES_OF_RUN):
        for place, (label, way) in enumerate(ways.items()):
            first = (start + place * QUERIES // len(ways)) % QUERIES
            for request in requests[first : first + QUERIES_OF_RUN]:
                began = time.perf_counter()
                way(request)
                if start >= QUERIES:  # The first turn only warms up.
                    times[label].append(time.perf_counter() - began)

    base = statistics.mean(times["WHERE, one connection"])
    for label, taken in times.items():
        mean, median = statistics.mean(taken), statistics.median(taken)
        change = mean / base - 1
        print(f"{label:40}mean {1e3 * mean:.4f} ms ({change:+.1%}), p50 {1e3 * median:.4f} ms")


def measure(workload: Workload) -> None:
    requests = [
        Request(query.text("quern", **values), values["tenant"])
        for query, values in workload.traffic(QUERIES)
    ]
    workload.open(["quern"])["quern"].close()
    print(f"\ntenants on {workload.name}")
    copy = shutil.copytree(workload.home / "quern", workload.home / "copy")
    try:
        database = Quern(str(copy))
        database.connect().run("CREATE POLICY own ON ads USING (tenant = current_tenant())")
        compare(database, requests)
        database.close()
    finally:
        shutil.rmtree(copy)
