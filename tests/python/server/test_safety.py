"""What the server refuses, and that one client's trouble stays its own."""

import os
import socket
import struct
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import local_server
import psycopg
import pytest
from local_server import Server
from psycopg import errors
from wire import ENDLESS, Wire, connect, message

VERIFIER = "SCRAM-SHA-256$4096:c2FsdA==$" + ":".join(["A" * 43 + "="] * 2)


def wait_until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def endless_queries(server: Server) -> int:
    with connect(server) as db:
        sql = "FROM quern_queries() WHERE state = 'running' AND sql = %s"
        return db.execute(sql, [ENDLESS]).rowcount


@pytest.mark.parametrize(
    "users, reason",
    [
        ("# Nobody\n", "nobody could log in"),
        ("\nann hunter2\n", "line 2: after the name comes what `quern --verifier` prints"),
        (f"ann {VERIFIER}\nann {VERIFIER}", 'line 2: the user "ann" is also in'),
        (f"ann {VERIFIER} tennant=7", 'line 1: there is no connection option "tennant"'),
    ],
)
def test_it_does_not_start_without_sound_users(folder: Path, users: str, reason: str) -> None:
    (folder.parent / "unsound").write_text(users)
    flags = ["--listen", "127.0.0.1:0", "--users", str(folder.parent / "unsound")]
    done = subprocess.run(
        [local_server.shell(), folder, *flags],
        env=os.environ | {"QUERN_PASSWORD": ""},
        capture_output=True,
        text=True,
        timeout=30,
    )
    assert done.returncode == 1
    assert reason in done.stderr
    assert "hunter2" not in done.stderr


def test_a_users_options_are_fixed(reader: Server) -> None:
    with connect(reader, user="Zoë B", password="ﬁé") as db:
        assert db.execute("SELECT current_user").fetchone() == ("Zoë B",)
        for sql in ("SET timeout = 0", "\ufeffSET timeout = 0", f"FROM read_csv('{__file__}')"):
            with pytest.raises(errors.InsufficientPrivilege):
                db.execute(sql)
    for option in ("tenant=8", "pg_user=quern", "read_only=false"):
        with pytest.raises(psycopg.OperationalError, match="fixed for this user"):
            connect(reader, user="acme", password="acme", options=f"-c {option}")


def test_sql_cannot_reach_files(writer: Server, tmp_path: Path) -> None:
    (tmp_path / "in.csv").write_text("n\n1\n")
    with connect(writer) as db:
        db.execute("CREATE TEMP TABLE a (n INTEGER)")
        for sql in (
            f"FROM '{tmp_path}/in.csv'",
            f"COPY a FROM '{tmp_path}/in.csv'",
            f"COPY a TO '{tmp_path}/out.csv'",
            f"COPY (FROM read_csv('{tmp_path}/in.csv')) TO STDOUT",
            f"BACKUP TO '{tmp_path}/backup'",
        ):
            with pytest.raises(errors.InsufficientPrivilege):
                db.execute(sql)
    assert os.listdir(tmp_path) == ["in.csv"]


def test_tls_binds_the_password_to_the_certificate(folder: Path, tmp_path: Path) -> None:
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    )
    subprocess.run(
        [*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    with local_server.running(folder, "--tls-cert", certificate, "--tls-key", key) as server:
        for binding in ("require", "disable"):
            tls = {"sslmode": "verify-full", "sslrootcert": certificate, "channel_binding": binding}
            with connect(server, **tls) as db:
                assert db.execute("SELECT repeat('x', 500000)").fetchone() == ("x" * 500000,)
        early = message(b"", struct.pack("!i", 80877103)) + message(b"Q", "SELECT 1")
        assert Wire(server, logged_in=False).exchange(early) == "E(08P01)"


@pytest.mark.parametrize(
    "logged_in, data",
    [
        (False, struct.pack("!i", 10_005)),
        (False, message(b"", struct.pack("!hh", 3, 0), b"user")),
        (True, b"Q" + struct.pack("!i", (64 << 20) + 5)),
        (True, b"Q" + struct.pack("!i", 3)),
        (True, message(b"Q", b"SELECT 1")),
        (True, message(b"B", "", "", struct.pack("!hhi", 0, 1, 99))),
        (True, message(b"?")),
    ],
)
def test_a_malformed_message_ends_its_connection(
    reader: Server, logged_in: bool, data: bytes
) -> None:
    with connect(reader) as other:
        assert Wire(reader, logged_in).exchange(data) == "E(08P01)"
        assert other.execute("SELECT 1").fetchone() == (1,)


def test_clients_that_stall_are_cut_off_and_idle_ones_are_not() -> None:
    flags = ["--writable", "--login-timeout", "1", "--stall-timeout", "0.5"]
    with local_server.running(":memory:", *flags) as server, connect(server) as idle:
        idle.execute("CREATE TABLE t (n INTEGER)")
        wires = [Wire(server, logged_in=False)]
        for data in (
            message(b"Q", "SELECT 1")[:7],
            message(b"Q", "FROM range(1000000000000000)"),
            message(b"Q", "COPY t FROM STDIN") + message(b"d", b"1\n"),
            message(b"Q", "BEGIN; INSERT INTO t VALUES (2)"),
        ):
            wires.append(Wire(server))
            wires[-1].socket.sendall(data)
        wait_until(lambda: server.log.read_text().count("timed out") == len(wires))
        assert idle.execute("FROM t").fetchall() == []


def test_a_client_that_vanishes_takes_its_query_along(reader: Server) -> None:
    wire = Wire(reader)
    wire.socket.sendall(message(b"Q", ENDLESS))
    wait_until(lambda: endless_queries(reader))
    wrong_key = message(b"", struct.pack("!iii", 80877102, wire.owner.info.backend_pid, 0))
    assert Wire(reader, logged_in=False).exchange(wrong_key) == ""
    assert endless_queries(reader) == 1
    wire.socket.shutdown(socket.SHUT_RDWR)
    wait_until(lambda: not endless_queries(reader))


def test_connections_are_limited(folder: Path) -> None:
    with local_server.running(folder, "--max-connections", "2") as server, ExitStack() as stack:
        waiting = [Wire(server, logged_in=False) for _ in range(3)]
        connections = [stack.enter_context(connect(server)) for _ in range(2)]
        with pytest.raises(psycopg.OperationalError, match="limit of 2 connections"):
            connect(server)
        assert connections[1].execute("SELECT 1").fetchone() == (1,)
        for wire in waiting:
            wire.socket.close()


def test_sigterm_keeps_what_was_committed(tmp_path: Path) -> None:
    with local_server.running(tmp_path, "--writable") as server:
        busy, open_transaction = Wire(server), Wire(server)
        busy.exchange(message(b"Q", "CREATE TABLE t AS SELECT 1 AS n"))
        assert open_transaction.exchange(message(b"Q", "BEGIN; INSERT INTO t VALUES (2)")) == "CCZ"
        busy.socket.sendall(message(b"Q", ENDLESS))
        wait_until(lambda: endless_queries(server))
    assert (busy.exchange(), open_transaction.exchange()) == ("TE(57P01)", "E(57P01)")
    with local_server.running(tmp_path) as server, connect(server) as db:
        assert db.execute("FROM t").fetchall() == [(1,)]
