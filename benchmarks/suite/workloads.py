"""The data and queries of benchmarks/workloads."""

import os
import random
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

import packages
from contestant import Remote
from engines import ENGINES

WORKLOADS = Path(__file__).parents[1] / "workloads"
FULL_SCALE = {
    "ssb": 10,
    "star": 10,
    "ads": 20,
    "flights": 1,
    "web": 10,
    "metrics": 20,
    "orders": 20,
}
# Compiled from records of the US Bureau of Transportation Statistics.
FLIGHTS = ("vega-datasets@3.3.1", "data/flights-3m.parquet", "data/airports.csv")


@dataclass
class Query:
    name: str
    sql: dict[str, str] = field(default_factory=dict)  # By engine; "" is the common text.
    tolerance: float = 1e-9

    def text(self, engine: str, **values: object) -> str:
        return Template(self.sql.get(engine, self.sql[""])).substitute(values)

    def exact_text(self, **values: object) -> str:
        """The query whose answer in DuckDB is the truth: it reads events and estimates nothing."""
        return self.text("exact", **values)


def warm_page_cache(folder: Path) -> None:
    """Otherwise the engine that was loaded last may be the only one whose files are in memory."""
    for file in filter(Path.is_file, folder.rglob("*")):
        with file.open("rb") as source, open(os.devnull, "wb") as nowhere:
            shutil.copyfileobj(source, nowhere)


def read_queries(file: Path) -> list[Query]:
    """Reads `-- name:`, `-- tolerance:` and `-- for: ENGINE` sections."""
    queries: list[Query] = []
    parts = re.split(r"^-- (name|for|tolerance): (\S+)\n", file.read_text(), flags=re.M)[1:]
    for kind, value, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if kind == "name":
            queries.append(Query(value))
        if kind == "tolerance":
            queries[-1].tolerance = float(value)
        if body.strip():
            queries[-1].sql[value if kind == "for" else ""] = body.strip().rstrip(";")
    return queries


def statements(file: Path, **values: object) -> list[str]:
    text = Template(file.read_text()).substitute(values)
    return [statement for statement in text.split(";\n") if statement.strip()]


@dataclass
class Workload:
    name: str
    scale: float

    @property
    def source(self) -> Path:
        return WORKLOADS / self.name

    @property
    def home(self) -> Path:
        return packages.CACHE / f"{self.name}-{self.scale:g}"

    @property
    def engines(self) -> list[str]:
        return [name for name in ENGINES if (self.source / f"{name}.sql").exists()]

    def traffic(self, count: int) -> list[tuple[Query, dict[str, object]]]:
        """A mix of small dashboard queries, each for a tenant and a week drawn at random."""
        queries = read_queries(self.source / "dashboard.sql")
        draw = random.Random(1)

        def values() -> dict[str, object]:
            day = draw.randint(1, 24)
            first, last = f"2026-01-{day:02}", f"2026-01-{day + 7:02}"
            return {"tenant": draw.randrange(2000), "first": first, "last": last}

        return [(draw.choice(queries), values()) for _ in range(count)]

    def generate(self) -> Path:
        out = self.home / "input"
        if not (out / "complete").exists():
            print(f"generating {self.name} at scale {self.scale:g}", flush=True)
            out.mkdir(parents=True, exist_ok=True)
            script = self.source / "generate.sql"
            downloads = packages.fetch(*FLIGHTS) / "data" if self.name == "flights" else None
            generator = Remote("duckdb", Path(":memory:"))
            generator.seconds(statements(script, out=out, scale=self.scale, downloads=downloads))
            generator.close()
            (out / "complete").touch()
        return out

    def load(self, engine: str) -> tuple[float, float, float]:
        """Loads from nothing; returns seconds, megabytes on disk and peak megabytes in memory."""
        script = statements(self.source / f"{engine}.sql", data=self.generate())
        folder, mark = self.home / engine, self.home / f"{engine}.loaded"
        mark.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        contestant = Remote(engine, folder)
        contestant.seconds(["SELECT 1"])
        seconds = contestant.seconds([sql for sql in script if "-- untimed" not in sql])
        peak = contestant.peak_mb()
        contestant.seconds([sql for sql in script if "-- untimed" in sql])
        if engine == "clickhouse":  # Its folder still holds the parts that merges replaced.
            size = int(
                contestant.rows("SELECT sum(bytes_on_disk) FROM system.parts WHERE active")[0][0]
            )
        contestant.close()
        if engine != "clickhouse":
            size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        os.sync()
        mark.touch()
        return seconds, size / 1e6, peak

    def open(self, engines: list[str]) -> dict[str, Remote]:
        for engine in engines:
            if not (self.home / f"{engine}.loaded").exists():
                print(f"loading {self.name} into {engine}", flush=True)
                self.load(engine)
        for engine in engines:
            warm_page_cache(self.home / engine)
        return {engine: Remote(engine, self.home / engine) for engine in engines}
