"""Several writers on one bucket, through faults."""

import multiprocessing
import random
import time
from concurrent.futures import ProcessPoolExecutor

import faulty_proxy as faults
import pytest
import querndb
from faulty_proxy import Request
from querndb import Code, SourcePosition

EVENTS = """
    CREATE TABLE events (day DATE NOT NULL, writer INTEGER, n BIGINT) PARTITION BY month(day);
    CREATE ROLLUP daily AS SELECT day, writer, count(*) AS events FROM events GROUP BY ALL"""
ADD = """
    INSERT INTO events SELECT DATE '2026-01-01' + (n % 60)::INTEGER, ?, n FROM range(?, ?) t(n)"""
BATCHES = [1, 3, 20] * 4 + [300_000] + [2, 500, 1] * 6


def write(path, endpoint, writer):
    with querndb.connect(path, s3_endpoint=endpoint, threads=1 + writer % 2) as db:
        done = 0
        for number, rows in enumerate(BATCHES):
            db.query(ADD, [writer, done, done + rows])
            done += rows
            if number % 10 == writer:
                db.query("COMPACT" if writer == 3 else "CHECKPOINT")


def numbers(path):
    with querndb.connect(path, read_only=True) as db:
        return [n for (n,) in db.query("SELECT n FROM events ORDER BY n")]


@pytest.fixture
def events(path):
    with querndb.connect(path) as db:
        db.query(EVENTS)
    return path


def test_a_change_of_the_table_does_not_hide_another_backfill(events):
    backfill = """BEGIN; DELETE FROM events WHERE day = '2026-01-01';
                  INSERT INTO events VALUES ('2026-01-01', 1, 1)"""
    with querndb.connect(events) as first, querndb.connect(events) as second:
        first.query(backfill)
        second.query(backfill + "; COMMIT; ALTER TABLE events ADD COLUMN note VARCHAR")
        with pytest.raises(querndb.Error) as caught:
            first.query("COMMIT")
        assert caught.value.code == Code.CONFLICT
    assert numbers(events) == [1]


@pytest.mark.parametrize("maintenance", ["SELECT 1", "COMPACT"])
def test_a_swap_of_tables_conflicts_with_another_writer(events, maintenance):
    swap = """BEGIN; CREATE TABLE copy AS FROM events; DROP TABLE events;
              ALTER TABLE copy RENAME TO events"""
    with querndb.connect(events) as first, querndb.connect(events) as second:
        first.query(swap)
        second.query(ADD, [1, 0, 2])
        second.query(maintenance)
        with pytest.raises(querndb.Error) as caught:
            first.query("COMMIT")
        assert caught.value.code == Code.CONFLICT
        first.query(swap)
        second.query(maintenance)
        first.query("COMMIT")
    assert numbers(events) == [0, 1]


def test_four_writers_lose_and_double_nothing(events, proxy):
    draws = random.Random(1)
    met = set()

    def sometimes_fail(request):
        rule = draws.choice(faults.FAULTS) if draws.random() < 0.15 else Request.forward
        if request.commits():
            met.add(rule)
        return rule(request)

    proxy.rule = sometimes_fail
    with ProcessPoolExecutor(4, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(write, [events] * 4, [proxy.endpoint] * 4, range(4)))

    rows = sum(BATCHES)
    with querndb.connect(events, read_only=True) as db:
        each = (
            "SELECT writer, count(*), count(DISTINCT n), max(n) FROM events GROUP BY 1 ORDER BY 1"
        )
        assert list(db.query(each)) == [(writer, rows, rows, rows - 1) for writer in range(4)]
        assert list(db.query("SELECT sum(events) FROM daily GROUP BY writer")) == [(rows,)] * 4
        db.query("CHECK DATABASE")
    assert len(met) > len(faults.FAULTS) // 2
    bodies = {(request.path, request.body) for request in proxy.requests if request.commits()}
    assert len(bodies) > len(dict(bodies)), "the writers never raced for a commit"


def change(path, endpoint, writer):
    """Changes a writer's own rows at random, and returns the numbers that should be left."""
    draws = random.Random(writer)
    kept = []
    with querndb.connect(path, s3_endpoint=endpoint, threads=1 + writer % 2) as db:
        for step in range(12):
            db.query(ADD, [writer, 100 * step, 100 * step + 70])
            kept += range(100 * step, 100 * step + 70)
            some = f"WHERE writer = {writer} AND n % 5 = {step % 5}"
            hit = [n for n in kept if n % 5 == step % 5]
            rest = [n for n in kept if n % 5 != step % 5]
            rollup = (
                f"CREATE ROLLUP r{writer}_{step} AS SELECT day, writer, sum(n) AS n FROM events"
            )
            sql, after = draws.choice(
                [
                    (f"DELETE FROM events {some}", rest),
                    (f"UPDATE events SET n = n + 1 {some}", rest + [n + 1 for n in hit]),
                    (f"{rollup} GROUP BY ALL", kept),
                    ("CHECKPOINT", kept),
                    ("COMPACT", kept),
                ]
            )
            try:
                db.query(sql)
                kept = after
            except querndb.Error as error:
                assert error.code == Code.CONFLICT
            totals = db.query("SELECT count(*), sum(n) FROM events WHERE writer = ?", [writer])
            assert list(totals) == [(len(kept), sum(kept))]
    return kept


def test_each_change_of_four_writers_is_whole_or_refused(events, proxy):
    draws = random.Random(3)
    proxy.rule = lambda r: draws.choice(faults.FAULTS)(r) if draws.random() < 0.05 else r.forward()
    with ProcessPoolExecutor(4, multiprocessing.get_context("spawn")) as pool:
        kept = pool.map(change, [events] * 4, [proxy.endpoint] * 4, range(4))
        assert sorted(n for each in kept for n in each) == numbers(events)


@pytest.mark.parametrize(
    "fault", [*faults.FAULTS, lambda _: faults.error(409, "ConditionalRequestConflict")]
)
def test_a_commit_lands_once_while_another_gets_in(events, proxy, fault):
    with querndb.connect(events) as rival:

        def fail_and_let_the_rival_in(request):
            reply = fault(request)
            rival.query(ADD, [0, 1, 2])
            return reply

        with querndb.connect(events, s3_endpoint=proxy.endpoint) as db:
            left = proxy.fail_once(Request.commits, fail_and_let_the_rival_in)
            db.query(ADD, [0, 1, 2])
            assert not left
    assert numbers(events) == [1, 1]


@pytest.mark.parametrize("fault", [faults.drop_reply, faults.drop_request])
def test_positions_settle_a_commit_whose_fate_is_unknown(events, proxy, fault):
    with querndb.connect(events, s3_endpoint=proxy.endpoint, s3_retries=1) as db:

        def send():
            with db.appender("events") as rows:
                rows.append_row(["2026-01-01", 0, 7])
                return rows.commit(SourcePosition("feed", 1))

        proxy.rule = lambda request: fault(request) if request.commits() else request.forward()
        with pytest.raises(querndb.Error, match="unknown whether the commit was made"):
            send()
        proxy.rule = Request.forward
        assert send().applied == (fault is faults.drop_request)
    assert numbers(events) == [7]


def test_changes_of_the_same_rows_conflict(events):
    with querndb.connect(events) as one, querndb.connect(events) as other:
        one.query(ADD, [0, 0, 3])
        one.query("BEGIN; UPDATE events SET n = n + 10")
        other.query("UPDATE events SET n = n + 100")
        with pytest.raises(querndb.Error) as caught:
            one.query("COMMIT")
        assert caught.value.code == Code.CONFLICT

        one.query("BEGIN; DELETE FROM events WHERE n = 100")
        other.query("CHECKPOINT")
        one.query("COMMIT")
    assert numbers(events) == [101, 102]


def segments(minio, prefix):
    return {name for name in minio.sizes(prefix) if name.endswith(".segment")}


def checkpoint_later(path, proxy, seconds):
    proxy.seconds_ahead = seconds
    with querndb.connect(path, s3_endpoint=proxy.endpoint, grace_period="1h") as db:
        db.query("CHECKPOINT")
        return {name for (name,) in db.query("SELECT file FROM quern_segments()")}


def test_dead_files_stay_for_the_grace_period(minio, events, prefix, proxy):
    with querndb.connect(events) as db, querndb.connect(events, read_only=True) as reader:
        for n in range(3):
            db.query(ADD, [0, n, n + 1])
            db.query("CHECKPOINT")
        reader.query("BEGIN")
        db.query("COMPACT")
        before = segments(minio, prefix)

        assert checkpoint_later(events, proxy, 3500) < before == segments(minio, prefix)
        assert list(reader.query("SELECT sum(n) FROM events")) == [(3,)]
    # The first round declares them dead, and one a grace period later removes them.
    checkpoint_later(events, proxy, 3700)
    assert checkpoint_later(events, proxy, 7400) == segments(minio, prefix) < before
    assert numbers(events) == [0, 1, 2]


def test_a_load_that_outlasts_the_grace_period_is_refused(events):
    with querndb.connect(events, grace_period="1s") as db:
        db.query("BEGIN")
        db.query(ADD, [0, 0, 300_000])
        db.query("SELECT count(*) FROM events")
        time.sleep(4)
        with pytest.raises(querndb.Error, match="grace_period"):
            db.query("COMMIT")
    assert numbers(events) == []


def test_a_writer_whose_clock_is_ahead_of_the_server_expires_nothing_early(path, proxy):
    proxy.seconds_ahead = -600
    with querndb.connect(path, s3_endpoint=proxy.endpoint) as db:
        db.query("""
            CREATE TABLE t (ts TIMESTAMP NOT NULL) PARTITION BY day(ts) WITH (keep_events = false);
            CREATE ROLLUP r WITH (retention = '2 minutes') AS
            SELECT date_trunc('minute', ts) FROM t GROUP BY ALL""")
        late = "INSERT INTO t VALUES (now() - INTERVAL 10 MINUTE), (now() - INTERVAL 14 MINUTE)"
        assert list(db.query(late)) == [(2, 1)]


def test_a_stalled_writer_does_not_win_a_name_that_was_freed(minio, events, prefix, proxy):
    with querndb.connect(events, s3_endpoint=proxy.endpoint, threads=1) as stalled:
        with querndb.connect(events) as db:
            db.query(ADD, [0, 1, 2])
        checkpoint_later(events, proxy, 700)
        assert not minio.sizes(prefix + "commits/")
        stalled.query(ADD, [0, 2, 3])
    assert numbers(events) == [1, 2]
