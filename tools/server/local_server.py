"""`quern --listen` on 127.0.0.1, for tests and benchmarks. QUERN_SHELL names the program."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PASSWORD = "open sesame"


def shell() -> str:
    return os.environ.get("QUERN_SHELL", "build/release/quern")


def run_sql(database: Path, sql: str) -> None:
    """Runs it in a process of its own, as the application beside the server would."""
    done = subprocess.run([shell(), database, "-c", sql], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)


def verifier(password: str) -> str:
    return subprocess.check_output([shell(), "--verifier"], input=password, text=True).strip()


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int
    log: Path

    def variables(self, user: str = "quern", password: str = PASSWORD) -> dict[str, str]:
        """An environment that leads PostgreSQL's clients here and nowhere else."""
        others = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        return others | {
            "PGHOST": "127.0.0.1",
            "PGPORT": str(self.port),
            "PGDATABASE": "quern",
            "PGUSER": user,
            "PGPASSWORD": password,
        }


@contextmanager
def running(database: Path | str, *flags: Path | str) -> Iterator[Server]:
    """At the end, SIGTERM must stop it cleanly."""
    with tempfile.NamedTemporaryFile() as file:
        log = Path(file.name)
        process = subprocess.Popen(
            [shell(), database, "--listen", "127.0.0.1:0", *flags],
            env=os.environ | {"QUERN_PASSWORD": PASSWORD},
            stderr=file,
        )
        try:
            while not (started := re.search(r"listening on 127.0.0.1:(\d+)", log.read_text())):
                if process.poll() is not None:
                    raise RuntimeError(log.read_text())
                time.sleep(0.01)
            yield Server(process, int(started[1]), log)
            process.terminate()
            if process.wait(timeout=60) != 0:
                raise RuntimeError(f"status {process.returncode}: {log.read_text()}")
        finally:
            process.kill()
            process.wait()
