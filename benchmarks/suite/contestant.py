"""One engine with one database, in a process of its own."""

from __future__ import annotations

import multiprocessing
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from engines import ENGINES, THREADS, QueryError, Row


class Contestant:
    def __init__(self, name: str, folder: Path, *options: str) -> None:
        self.engine = ENGINES[name](str(folder), *options)
        self.connection = self.engine.connect()

    def rows(self, sql: str) -> list[Row]:
        return list(self.connection.rows(sql))

    def seconds(self, texts: list[str]) -> float:
        start = time.perf_counter()
        for sql in texts:
            self.connection.run(sql)
        return time.perf_counter() - start

    def serve(self, texts: list[str], seconds: float) -> list[float]:
        """Has one client per core ask without pause; returns every latency."""
        latencies: list[float] = []
        errors: list[QueryError] = []
        connections = [self.engine.connect() for _ in range(THREADS)]
        deadline = time.perf_counter() + seconds

        def client(number: int) -> None:
            try:
                while (start := time.perf_counter()) < deadline:
                    connections[number % THREADS].run(texts[number % len(texts)])
                    latencies.append(time.perf_counter() - start)
                    number += THREADS
            except QueryError as error:
                errors.append(error)

        clients = [threading.Thread(target=client, args=(n,)) for n in range(THREADS)]
        for thread in clients:
            thread.start()
        for thread in clients:
            thread.join()
        if errors:
            raise errors[0]
        return latencies

    def peak_mb(self) -> float:
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    def close(self) -> None:
        self.engine.close()


def host(pipe: Any, name: str, folder: Path, *options: str) -> None:
    contestant, method = None, ""
    while method != "close":
        method, arguments = pipe.recv()
        try:
            contestant = contestant or Contestant(name, folder, *options)
            pipe.send(getattr(contestant, method)(*arguments))
        except (QueryError, OSError) as error:
            pipe.send(QueryError(f"{name}: {error}"))


class Remote:
    """Calls a Contestant's methods across the process boundary."""

    def __init__(self, name: str, folder: Path, *options: str) -> None:
        context = multiprocessing.get_context("spawn")
        self.name = name
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(
            target=host, args=(far_end, name, folder, *options), daemon=True
        )
        self.process.start()
        far_end.close()

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: object) -> Any:
            self.pipe.send((method, arguments))
            try:
                answer = self.pipe.recv()
            except EOFError:
                raise QueryError(f"{self.name} crashed") from None
            if isinstance(answer, QueryError):
                raise answer
            if method == "close":
                self.process.join()
            return answer

        return call
