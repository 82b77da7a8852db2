"""A Dask cluster of one-thread worker processes on 127.0.0.1."""

import contextlib
from collections.abc import Iterator

from distributed import Client, LocalCluster
from local_minio import HOST


@contextlib.contextmanager
def running(workers: int) -> Iterator[Client]:
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host=HOST,
        dashboard_address=None,
        # Even without a dashboard, the scheduler would take port 8787.
        scheduler_kwargs={"dashboard_address": f"{HOST}:0"},
    )
    with cluster, Client(cluster) as client:
        yield client
