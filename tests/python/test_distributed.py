"""querndb.distributed, on a Dask cluster of two processes over MinIO."""

import os
import re
import runpy
import shutil
import signal
import threading
import time
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path

import faulty_proxy as faults
import local_dask
import local_minio
import pytest
import querndb
import workload
from querndb import Code, CommitReport, SourcePosition
from querndb.distributed import Coordinator

ROOT = Path(__file__).parents[2]
ROWS = {"ssb": 600_000, "ads": 200_000}
HITS = "CREATE TABLE hits (n BIGINT); CREATE ROLLUP total AS SELECT sum(n) AS n FROM hits"
ADD = "INSERT INTO hits SELECT * FROM range(?, ?)"
PARTS = [(ADD, [n, n + 100]) for n in range(0, 600, 100)]
TOTAL = "SELECT count(*), count(DISTINCT n), sum(n) FROM hits"


@pytest.fixture(scope="module")
def client(minio):
    with local_dask.running(workers=2) as connected:
        yield connected


@pytest.fixture
def hits(client, path):
    with Coordinator(path, client.get_executor()) as coordinator:
        coordinator.connection.query(HITS)
        yield coordinator


@pytest.mark.parametrize("name", ROWS)
def test_answers_equal_those_of_one_process(client, path, name):
    with querndb.connect() as alone, Coordinator(path, client.get_executor()) as cluster:
        alone.query(workload.definitions(name))
        alone.query(*workload.inserts(name, ROWS[name], 1)[0])
        cluster.connection.query(workload.definitions(name))
        assert cluster.load(workload.inserts(name, ROWS[name], 4)).rows == ROWS[name]
        queries = workload.queries(name)
        assert len(queries) == {"ssb": 13, "ads": 14}[name]
        for sql, tolerance in queries.values():
            expected = [
                tuple(within(value, tolerance) for value in row) for row in alone.query(sql)
            ]
            assert expected, sql
            assert list(cluster.query(sql, tasks=5)) == expected, sql


def within(value, tolerance):
    is_rounded = isinstance(value, float) or (isinstance(value, int) and tolerance > 1e-9)
    return pytest.approx(value, rel=tolerance) if is_rounded else value


def kill_a_worker_at(which, client, proxy):
    """Holds a request of each worker until one of them is dead, and so in the middle of a task."""
    client.wait_for_workers(2)
    victim = min(client.run(os.getpid).values())
    both = threading.Barrier(2, lambda: os.kill(victim, signal.SIGKILL), 60)

    def hold(request):
        both.wait()
        return request.forward()

    proxy.fail_once(which, hold, hold)
    return lambda: not both.broken and victim not in client.run(os.getpid).values()


def test_a_worker_dies_in_the_middle_of_a_load(client, path, proxy):
    with Coordinator(path, client.get_executor(), s3_endpoint=proxy.endpoint, threads=1) as cluster:
        cluster.connection.query(HITS)
        died = kill_a_worker_at(lambda request: request.path.endswith(".segment"), client, proxy)
        assert cluster.load(PARTS) == CommitReport(True, 600, 0)
        assert died()
        assert list(cluster.connection.query(TOTAL)) == [(600, 600, 179700)]
        assert list(cluster.connection.query("SELECT n FROM total")) == [(179700,)]


def test_a_worker_dies_in_the_middle_of_a_query(client, hits, path, proxy):
    hits.load(PARTS)
    with Coordinator(path, client.get_executor(), s3_endpoint=proxy.endpoint, threads=1) as cluster:
        died = kill_a_worker_at(faults.Request.reads_segment, client, proxy)
        assert list(cluster.query(TOTAL)) == [(600, 600, 179700)]
        assert died()


def test_a_load_is_all_or_nothing_and_can_be_repeated(hits):
    with pytest.raises(querndb.DataError) as caught:
        hits.load([*PARTS, "INSERT INTO hits VALUES ('many')"])
    assert caught.value.code == Code.DATA
    assert list(hits.query(TOTAL)) == [(0, 0, None)]

    assert hits.load(PARTS, SourcePosition("feed", 1)) == CommitReport(True, 600, 0)
    assert not hits.load(PARTS, SourcePosition("feed", 1)).applied
    assert hits.load(["INSERT INTO hits VALUES (0)"] * 2 + [(ADD, [0, 0])]).rows == 2
    assert hits.load([]).rows == 0
    assert list(hits.query(TOTAL)) == [(602, 600, 179700)]


def test_a_load_goes_in_though_retention_is_due(path):
    with querndb.connect(path) as db:
        db.query("""CREATE TABLE t (ts TIMESTAMP) PARTITION BY day(ts);
                    CREATE ROLLUP recent WITH (retention = '1 hour') AS
                    SELECT date_trunc('second', ts), count(*) FROM t GROUP BY ALL""")
    time.sleep(1.1)
    with ThreadPoolExecutor(1) as pool, Coordinator(path, pool) as cluster:
        assert cluster.load(["INSERT INTO t VALUES ('2020-01-01')"]) == CommitReport(True, 1, 0)


def test_what_cannot_be_spread_says_so(hits):
    with pytest.raises(querndb.NotSupportedError, match="cannot be split.*reads no table"):
        hits.query("SELECT 1")
    with pytest.raises(querndb.NotSupportedError, match="only INSERT and COPY"):
        hits.load(["DELETE FROM hits"])
    with pytest.raises(querndb.InterfaceError, match="list of statements"):
        hits.load("INSERT INTO hits VALUES (1)")


def test_any_executor_can_query_a_folder(tmp_path):
    with ThreadPoolExecutor(2) as pool, Coordinator(tmp_path, pool) as cluster:
        cluster.connection.query(HITS)
        for part in PARTS:
            cluster.connection.query(*part)
            cluster.connection.query("CHECKPOINT")
        assert list(cluster.query(TOTAL + " WHERE n < ?", [500])) == [(500, 500, 124750)]
        with pytest.raises(querndb.NotSupportedError, match="on S3"):
            cluster.load(PARTS)


def test_workers_follow_a_folder_that_is_made_anew(tmp_path):
    for rows in (3, 5):
        with ThreadPoolExecutor(2) as pool, Coordinator(tmp_path / "db", pool) as cluster:
            cluster.connection.query(f"CREATE TABLE t AS FROM range({rows}) r(n); CHECKPOINT")
            assert list(cluster.query("SELECT max(n) FROM t WHERE n % 2 = 0")) == [(rows - 1,)]
        shutil.rmtree(tmp_path / "db")


def test_a_load_reports_what_expired(path):
    with ThreadPoolExecutor(2) as pool, Coordinator(path, pool) as cluster:
        cluster.connection.query(
            "CREATE TABLE t (ts TIMESTAMP) PARTITION BY day(ts) WITH (retention = '1 day')"
        )
        inserts = [f"INSERT INTO t VALUES ('2001-01-01'), ({t})" for t in ("now()", "'2002-01-01'")]
        assert cluster.load(inserts) == CommitReport(True, 4, 3)


class Meddling(Executor):
    """Runs each call at once, and gives what `meddle` makes of its result."""

    def __init__(self, meddle):
        self.meddle = meddle
        self.shown = ""

    def submit(self, work, /, *arguments):
        self.shown += repr([vars(each) for each in arguments])
        done = Future()
        done.set_result(self.meddle(work(*arguments)))
        return done


def test_tasks_read_one_snapshot(hits, minio, path):
    def change(partial):
        hits.connection.query("DELETE FROM hits WHERE n % 2 = 0; COMPACT")
        return partial

    hits.load(PARTS)
    executor = Meddling(change)
    keys = {"s3_access_key_id": minio.key_id, "s3_secret_access_key": minio.secret}
    with Coordinator(path, executor, **keys) as cluster:
        assert list(cluster.query(TOTAL)) == [(600, 600, 179700)]
        assert list(cluster.query(TOTAL)) == [(300, 300, 90000)]
    assert path in executor.shown and minio.secret not in executor.shown


@pytest.mark.parametrize(
    "change, words",
    [
        ("CREATE ROLLUP late AS SELECT max(n) AS n FROM hits", "added a rollup"),
        ("DROP TABLE hits; CREATE TABLE hits (n BIGINT)", "dropped"),
    ],
)
def test_staged_rows_must_still_fit_their_table(hits, path, change, words):
    executor = Meddling(lambda staged: (hits.connection.query(change), staged)[1])
    with Coordinator(path, executor) as cluster, pytest.raises(querndb.Error, match=words):
        cluster.load(PARTS[:1])
    assert list(hits.query(TOTAL)) == [(0, 0, None)]


def test_staged_rows_go_in_once_and_only_where_they_were_staged(hits, path):
    first = []
    executor = Meddling(lambda staged: first.append(staged) or first[0])
    with Coordinator(path, executor) as cluster:
        with pytest.raises(querndb.Error, match="already has these staged rows"):
            cluster.load(PARTS[:2])
        assert cluster.load(PARTS[:1], SourcePosition("feed", 1)).applied
        assert not cluster.load(PARTS[:1], SourcePosition("feed", 1)).applied
    assert list(hits.query(TOTAL)) == [(100, 100, 4950)]
    with Coordinator(path[:-1] + "-other", executor) as other:
        other.connection.query(HITS)
        with pytest.raises(querndb.Error, match="staged in another database"):
            other.load(PARTS[:1])


def test_the_example(capsys):
    runpy.run_path(str(ROOT / "examples/cluster.py"))["main"]()
    assert "336776 flights" in capsys.readouterr().out


def test_the_manual(client, minio, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for day in (1, 2):
        minio.send("PUT", f"raw/{day}.csv", f"ts,site\n2026-01-0{day},docs\n".encode())
    page = (ROOT / "docs/cluster.md").read_text().replace("my-bucket", local_minio.BUCKET)
    [example] = re.findall(r"```python\n(.*?)```", page, re.S)
    names = {"client": client}
    exec(example, names)
    assert list(names["result"]) == [("docs", 2)]


@pytest.mark.parametrize("options", ["", ", keep_events = false"])
def test_a_load_settles_duplicates_among_tasks(client, path, options):
    with Coordinator(path, client.get_executor()) as cluster:
        cluster.connection.query(
            f"CREATE TABLE hits (n BIGINT PRIMARY KEY) WITH (on_conflict = 'ignore'{options});"
            "CREATE ROLLUP total AS SELECT count(*) AS hits, sum(n) AS n FROM hits;"
            "INSERT INTO hits VALUES (5)"
        )
        report = cluster.load([*PARTS, (ADD, [550, 650]), "INSERT INTO hits VALUES (650), (650)"])
        assert (report.rows, report.duplicates) == (702, 52)
        assert list(cluster.connection.query("FROM total")) == [(651, sum(range(651)))]
