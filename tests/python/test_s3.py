"""Requests, files and backups, on MinIO."""

import base64
import gzip
import hashlib
import os
import shutil
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import faulty_proxy as faults
import local_minio
import pytest
import querndb
from querndb import Code

HITS = """
    CREATE TABLE hits (day DATE NOT NULL, n BIGINT) PARTITION BY month(day);
    CREATE ROLLUP daily AS SELECT day, sum(n) AS n FROM hits GROUP BY ALL;
    INSERT INTO hits SELECT DATE '2026-01-01' + (i % 90)::INTEGER, i FROM range(1000) t(i);"""
TOTAL = "SELECT count(*), sum(n) FROM hits"


def failure(call, *arguments, **options):
    with pytest.raises(querndb.Error) as caught:
        call(*arguments, **options)
    return caught.value.code, str(caught.value)


@pytest.mark.parametrize("name", ["plain", "a b+c&d=é%41~*/deeper"])
def test_a_reader_starts_with_nothing_and_follows_commits(path, name):
    with querndb.connect(path + name) as writer:
        writer.query(HITS + "CHECKPOINT")
        with querndb.connect(path + name, read_only=True) as reader:
            assert list(reader.query(TOTAL)) == [(1000, 499500)]
            writer.query("DELETE FROM hits WHERE n < 10; INSERT INTO hits VALUES ('2026-01-01', 5)")
            assert list(reader.query(TOTAL)) == [(991, 499460)]
            assert failure(reader.query, "DELETE FROM hits")[0] == Code.INVALID


def test_max_staleness_spares_requests(path, proxy):
    with querndb.connect(path) as writer:
        writer.query(HITS)
        with querndb.connect(path, s3_endpoint=proxy.endpoint, max_staleness="1h") as lax:
            writer.query("INSERT INTO hits VALUES ('2026-01-01', 1)")
            proxy.take_requests()
            assert list(lax.query(TOTAL)) == [(1000, 499500)]
            assert not proxy.take_requests()
            lax.query("INSERT INTO hits VALUES ('2026-01-01', 2)")
            assert list(lax.query(TOTAL)) == [(1002, 499503)]


def test_what_is_no_database_is_left_alone(minio, path, prefix):
    assert "holds no database" in failure(querndb.connect, path, read_only=True)[1]
    minio.send("PUT", prefix + "photos/cat.jpg", b"cat")
    assert "is not a database" in failure(querndb.connect, path)[1]
    assert minio.sizes(prefix) == {"photos/cat.jpg": 3}
    assert "NoSuchBucket" in failure(querndb.connect, "s3://no-such-bucket/a")[1]
    assert failure(querndb.connect, "s3://")[0] == Code.INVALID
    assert failure(querndb.connect, path + "../other")[0] == Code.INVALID


def test_an_empty_page_does_not_end_a_listing(minio, path, prefix, proxy):
    minio.send("PUT", prefix + "cat.jpg", b"cat")
    empty = b"""<ListBucketResult><IsTruncated>true</IsTruncated>
        <NextContinuationToken>more</NextContinuationToken></ListBucketResult>"""
    first = []

    def start_with_an_empty_page(request):
        if "continuation-token=more" in request.path:
            return first.pop().forward()
        first.append(request)
        return faults.Reply(200, empty)

    proxy.rule = start_with_an_empty_page
    assert "is not a database" in failure(querndb.connect, path, s3_endpoint=proxy.endpoint)[1]


def test_https_needs_a_certificate_that_is_trusted(minio, path, tmp_path, monkeypatch):
    pem = tmp_path / "local.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:"
    command = [*(make + local_minio.HOST).split(), "-keyout", pem, "-out", pem]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    proxy = faults.Proxy(minio.port)
    proxy.socket = tls.wrap_socket(proxy.socket, server_side=True)
    with proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint.replace("http:", "https:"))
        assert "certificate" in failure(querndb.connect, path)[1]
        assert not proxy.requests
        monkeypatch.setenv("AWS_CA_BUNDLE", str(pem))
        with querndb.connect(path) as db:
            assert list(db.query(HITS + TOTAL)) == [(1000, 499500)]


def test_the_shell_signs_with_the_libcurl_of_the_system(minio, path, prefix):
    """Python loads a newer one from its environment, and the two make signatures differently."""
    odd = "a b+c&d=é%41~"
    minio.send("PUT", f"{prefix}{odd}.csv", b"day,n\n2026-01-01,5\n")
    script = f"""{HITS} COPY hits FROM '{path}{odd}*.csv';
        CREATE TABLE noise AS SELECT hash(i), hash(i, 1), hash(i, 2) FROM range(900000) t(i);
        CHECK DATABASE; {TOTAL}"""
    command = [os.environ["QUERN_SHELL"], f"{path}{odd}/db", "--set", "threads=1", "-c", script]
    printed = subprocess.check_output([*command, "--format", "csv"], text=True)
    assert printed.endswith("1001,499505\n")


def test_a_server_that_ignores_conditions_is_refused(minio, path, prefix, proxy):
    def accept_anyway(request):
        reply = request.forward()
        return faults.Reply(200) if reply.status == 412 else reply

    proxy.rule = accept_anyway
    code, message = failure(querndb.connect, path, s3_endpoint=proxy.endpoint)
    assert code == Code.UNSUPPORTED and "If-None-Match" in message
    assert not minio.sizes(prefix)


def test_credentials_come_from_options_or_variables(minio, path, monkeypatch):
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert "needs credentials" in failure(querndb.connect, path)[1]
    querndb.connect(path, s3_access_key_id=minio.key_id, s3_secret_access_key=minio.secret).close()


def test_no_message_shows_a_credential(path, proxy):
    keys = {
        "s3_access_key_id": "hidden-id",
        "s3_secret_access_key": "hidden-secret",
        "s3_session_token": "hidden-token",
    }
    proxy.rule = lambda request: faults.error(403, "AccessDenied", str(request.headers))
    for options in [
        {},
        {"s3_endpoint": proxy.endpoint},
        {"s3_endpoint": proxy.endpoint.replace("//", "//hidden:hidden@")},
        {"s3_session_token": "hidden\r\nHeader: 1"},
        {"s3_secret_acess_key": "hidden"},
    ]:
        assert "hidden" not in failure(querndb.connect, path, **(keys | options))[1]
    [request] = proxy.take_requests()
    assert request.headers["x-amz-security-token"] == "hidden-token"
    assert "x-amz-security-token" in request.headers["Authorization"]
    assert "hidden-secret" not in str(request)


@pytest.mark.parametrize(
    "rule, tries, words",
    [
        (faults.slow_down, 4, "SlowDown"),
        (faults.drop_request, 4, "cannot list"),
        (lambda _: faults.error(403, "AccessDenied"), 1, "AccessDenied"),
        (lambda _: faults.Reply(301, headers={"x-amz-bucket-region": "eu-west-1"}), 1, "eu-west-1"),
        (lambda _: faults.Reply(200, b"<html>Welcome</html>"), 1, "not an S3 listing"),
    ],
)
def test_retries_are_bounded(path, proxy, rule, tries, words):
    proxy.rule = rule
    code, message = failure(querndb.connect, path, s3_endpoint=proxy.endpoint, s3_retries=3)
    assert code == Code.IO and words in message
    assert len(proxy.requests) == tries


def test_a_request_that_stands_still_is_sent_again(path, proxy):
    opened = threading.Event()
    left = proxy.fail_once(lambda _: True, lambda _: opened.wait() and None)
    querndb.connect(path, s3_endpoint=proxy.endpoint, s3_timeout="1s").close()
    opened.set()
    assert not left


def test_large_uploads_go_in_parts_and_survive_faults(minio, path, prefix, proxy):
    left = proxy.fail_once(
        lambda request: "uploadId" in request.path and request.method == "POST",
        lambda _: faults.error(200, "InternalError"),
        faults.drop_reply,
    )
    noise = "SELECT hash(i) AS a, hash(i, 1) AS b, hash(i, 2) AS c FROM range(900000) t(i)"
    with querndb.connect(path, s3_endpoint=proxy.endpoint, threads=1) as db:
        db.query(f"CREATE TABLE noise AS {noise}")
    assert not left
    assert sum("partNumber" in request.path for request in proxy.requests) >= 3
    # A bucket with Object Lock takes no object and no part without its checksum.
    for put in (request for request in proxy.requests if request.method == "PUT"):
        assert base64.b64decode(put.headers["Content-MD5"]) == hashlib.md5(put.body).digest()
    with querndb.connect(path, read_only=True) as db:
        db.query("CHECK DATABASE")
        sums = "SELECT sum(a % 1000), sum(b % 1000), sum(c % 1000) FROM "
        assert list(db.query(sums + "noise")) == list(db.query(f"{sums}({noise})"))

    proxy.rule = lambda r: faults.error(403, "Full") if "partNumber=2" in r.path else r.forward()
    with querndb.connect(path, s3_endpoint=proxy.endpoint, threads=1) as db:
        assert "Full" in failure(db.query, f"INSERT INTO noise {noise}")[1]
    [abort] = [r for r in proxy.requests if r.method == "DELETE"]
    assert "uploadId" in abort.path


def test_a_commit_that_is_refused_is_known_not_to_be_made(path, proxy):
    def deny(_):
        return faults.error(403, "AccessDenied")

    with querndb.connect(path, s3_endpoint=proxy.endpoint, s3_retries=1, threads=1) as db:
        db.query("CREATE TABLE t (n BIGINT)")
        for replies, fate, rows in [
            ([deny], "the commit was not made", 0),
            ([lambda _: faults.error(400, "ExpiredToken")], "the commit was not made", 0),
            ([faults.slow_down, deny], "the commit was not made", 0),
            ([faults.slow_down] * 2, "the commit was not made", 0),
            # A refusal says nothing of an earlier attempt, be it Quern's or libcurl's.
            ([faults.fail_afterwards, deny], "unknown whether", 1),
            ([faults.drop_reply, deny], "unknown whether", 2),
        ]:
            left = proxy.fail_once(faults.Request.commits, *replies)
            assert fate in failure(db.query, "INSERT INTO t VALUES (1)")[1]
            assert not left
            assert list(db.query("SELECT count(*) FROM t")) == [(rows,)]


def test_copy_reads_files_over_pages_of_a_listing(minio, path, prefix):
    def put(n):
        minio.send("PUT", f"{prefix}in/part {n}+.csv", f"n\n{n}\n".encode())

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, range(1010)))
    minio.send("PUT", prefix + "in/deeper/more.jsonl.gz", gzip.compress(b'{"n": -5}\n'))
    with querndb.connect() as db:
        db.query(f"CREATE TABLE hits (n BIGINT); COPY hits FROM '{path}in/*.csv'")
        assert list(db.query(TOTAL)) == [(1010, sum(range(1010)))]
        assert list(db.query(f"SELECT n FROM '{path}*/deep*/*.gz'")) == [(-5,)]
        assert "no file matches" in failure(db.query, f"COPY hits FROM '{path}none.csv'")[1]
        assert failure(db.query, f"COPY hits TO '{path}out.csv'")[0] == Code.UNSUPPORTED
    with querndb.connect(file_access=False) as db:
        assert failure(db.query, f"SELECT * FROM '{path}in/*.csv'")[0] == Code.INVALID


def test_a_folder_of_parquet_is_read_as_a_table(minio, path, prefix, tmp_path):
    with querndb.connect() as db:
        db.query(f"COPY (SELECT range AS n FROM range(1000)) TO '{tmp_path}/part.parquet'")
        for day in (1, 2):
            part = (tmp_path / "part.parquet").read_bytes()
            minio.send("PUT", f"{prefix}hits/day={day}/part.parquet", part)
        minio.send("PUT", f"{prefix}hits/_SUCCESS", b"{}")
        for files in ("hits", "hits/", "**/*.parquet"):
            sums = db.query(f"SELECT sum(n), sum(day) FROM read_parquet('{path}{files}')")
            assert list(sums) == [(999_000, 3000)]


def test_backup_moves_a_database_either_way(path, tmp_path):
    with querndb.connect(tmp_path / "first") as db:
        db.query(HITS + "CHECKPOINT; DELETE FROM hits WHERE n = 7")
        db.query(f"INSERT INTO hits VALUES ('2026-01-01', 1); BACKUP TO '{path}a'")
        assert "not empty" in failure(db.query, f"BACKUP TO '{path}a'")[1]
    shutil.rmtree(tmp_path / "first")
    with querndb.connect(path + "a") as db:
        db.query(f"INSERT INTO hits VALUES ('2026-01-01', 2); BACKUP TO '{path}b'")
    with querndb.connect(path + "b", read_only=True) as db:
        db.query(f"BACKUP TO '{tmp_path}/second'")
    with querndb.connect(tmp_path / "second") as db:
        db.query("CHECK DATABASE")
        assert list(db.query(TOTAL)) == [(1001, 499496)]
        assert list(db.query("SELECT sum(n) FROM daily")) == [(499496,)]


def test_snapshots_and_incremental_backups_go_either_way(path, tmp_path):
    with querndb.connect(path + "a") as db:
        db.query(HITS + "CHECKPOINT; CREATE SNAPSHOT first")
        for n in (1, 2):
            db.query(f"INSERT INTO hits VALUES ('2026-01-01', {n}); CHECKPOINT")
            db.query(f"BACKUP TO '{path}b' (INCREMENTAL); BACKUP TO '{tmp_path}/b' (INCREMENTAL)")
        assert list(db.query("RESTORE TABLE hits FROM SNAPSHOT first")) == [(2, None, None)]
        assert "not a backup" in failure(db.query, f"BACKUP TO '{path}a' (INCREMENTAL)")[1]
    for copy in (path + "b", tmp_path / "b"):
        with querndb.connect(copy, read_only=True) as db:
            db.query("CHECK DATABASE")
            for at, rows in (("first", 1000), ("backup_1", 1001)):
                assert list(db.query("SELECT count(*) FROM hits AT (SNAPSHOT => ?)", [at])) == [
                    (rows,)
                ]
            assert list(db.query(TOTAL)) == [(1002, 499503)]


def test_damage_is_named_and_never_read_as_data(minio, path, prefix):
    with querndb.connect(path) as writer:
        writer.query(HITS + "CHECKPOINT; INSERT INTO hits VALUES ('2026-01-01', 1)")
        names = sorted(minio.sizes(prefix))
        newest = {name.partition("/")[0] if "/" in name else "": name for name in names}
        assert len(newest) == 3
        for name in newest.values():
            whole = minio.send("GET", prefix + name)
            middle = len(whole) // 2
            flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
            for damaged in [flipped, whole[:middle], b""]:
                minio.send("PUT", prefix + name, damaged)
                code, message = failure(
                    lambda: querndb.connect(path, read_only=True).query("CHECK DATABASE")
                )
                assert code == Code.CORRUPT and name in message
            minio.send("PUT", prefix + name, whole)
