"""What a reader fetches, and what it keeps."""

import random
import threading

import faulty_proxy as faults
import local_minio
import pytest
import querndb
import workload

HISTORY = "SELECT sum(lo_revenue), max(lo_partkey), max(lo_custkey) FROM lineorder"
ONE_MONTH = workload.queries("ssb")["q1.2"].sql


@pytest.fixture(scope="module")
def ssb(minio):
    path = f"s3://{local_minio.BUCKET}/cached"
    with querndb.connect(path, threads=1) as db:
        db.query(workload.definitions("ssb"))
        db.query(*workload.inserts("ssb", 1_000_000, 1)[0])
        db.query("COMPACT")
        return path, {sql: list(db.query(sql)) for sql in [HISTORY, ONE_MONTH]}


@pytest.fixture
def fetch(ssb, proxy):
    """Runs queries in a new reader, and gives the requests for segments that they took."""
    path, answers = ssb

    def run(*queries, **options):
        with querndb.connect(path, read_only=True, s3_endpoint=proxy.endpoint, **options) as db:
            for sql in queries:
                assert list(db.query(sql)) == answers[sql]
        return [request for request in proxy.take_requests() if request.reads_segment()]

    return run


def test_a_month_fetches_a_sliver(minio, fetch):
    requests = fetch(ONE_MONTH)
    assert all("Range" in request.headers for request in requests)
    fetched = sum(request.reply_bytes for request in requests)
    # Four of 19 columns, in one or two of 16 blocks.
    assert 0 < fetched < 0.04 * sum(minio.sizes("cached/").values())


@pytest.fixture(scope="module")
def views(minio):
    """Half a million views of 500 sites, each with an id and an address of its own."""
    path = f"s3://{local_minio.BUCKET}/views"
    with querndb.connect(path, threads=1) as db:
        db.query("""
            CREATE TABLE views (site INTEGER, id BIGINT, millis INTEGER, url VARCHAR)
              CLUSTER BY (site);
            INSERT INTO views
            SELECT i % 500, hash(i) // 2, hash(i, 1) % 1000000, '/' || md5(i::VARCHAR) || '/' || i
            FROM range(500000) r(i);
            COMPACT""")
    return path


@pytest.mark.parametrize(
    ("condition", "rows", "most_bytes"),
    [
        ("site = 77", 1000, 150_000),
        ("id = (hash(4321::BIGINT) // 2)::BIGINT", 1, 250_000),
        # A chunk of the dictionary, and another should its filter pass by chance.
        ("url = '/' || md5('4321') || '/4321'", 1, 450_000),
    ],
)
def test_a_selective_query_fetches_only_its_pages(minio, views, proxy, condition, rows, most_bytes):
    with querndb.connect(views, read_only=True, s3_endpoint=proxy.endpoint) as db:
        assert len(list(db.query(f"SELECT * FROM views WHERE {condition}"))) == rows
    requests = [request for request in proxy.take_requests() if request.reads_segment()]
    assert sum(minio.sizes("views/").values()) > 15_000_000
    assert sum(request.reply_bytes for request in requests) < most_bytes
    assert len(requests) < 25


def test_reads_are_merged_and_run_in_parallel(minio, fetch, proxy):
    both = threading.Barrier(2, timeout=30)

    def wait_for_another(request):
        both.wait()
        return request.forward()

    def reads_blocks(request):
        first, _, last = request.headers.get("Range", "0-0").removeprefix("bytes=").partition("-")
        return int(last) - int(first) > 100_000

    left = proxy.fail_once(reads_blocks, wait_for_another, wait_for_another)
    requests = fetch(HISTORY, threads=1, s3_retries=0)
    assert not left and not both.broken
    assert len(requests) < 12  # Unmerged, it would be one for each of 48 blocks.


def test_answers_hold_through_faults(fetch, proxy):
    draws = random.Random(2)
    proxy.rule = lambda r: draws.choice(faults.FAULTS)(r) if draws.random() < 0.2 else r.forward()
    assert fetch(HISTORY, ONE_MONTH)


def test_the_cache_survives_restarts_and_damage(fetch, tmp_path):
    assert fetch(HISTORY, cache_folder=tmp_path)
    assert not fetch(HISTORY, cache_folder=tmp_path)
    flipped, cut, removed, *_ = sorted(tmp_path.rglob("*.piece"))
    flipped.write_bytes(bytes(byte ^ 1 for byte in flipped.read_bytes()))
    cut.write_bytes(b"")
    removed.unlink()
    assert len(fetch(HISTORY, cache_folder=tmp_path)) == 3
    assert not fetch(HISTORY, cache_folder=tmp_path)


def test_a_scan_of_history_keeps_the_hot_set_and_the_limit(fetch, tmp_path):
    cache = {"cache_folder": tmp_path, "cache_size": "4MB"}
    assert fetch(ONE_MONTH, ONE_MONTH, **cache)
    assert sum(request.reply_bytes for request in fetch(HISTORY, **cache)) > 4_000_000
    assert 3_000_000 < sum(file.stat().st_size for file in tmp_path.rglob("*.piece")) <= 4_000_000
    assert not fetch(ONE_MONTH, **cache)
