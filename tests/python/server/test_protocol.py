"""The order of messages, as "Frontend/Backend Protocol" in PostgreSQL's manual has it."""

import struct
from typing import Any

import psycopg
from local_server import Server
from wire import SYNC, Wire, bind, execute, message, parse


def test_simple_queries(reader: Server) -> None:
    wire = Wire(reader)
    assert wire.exchange(message(b"Q", " ; -- nothing")) == "IZ"
    assert wire.exchange(message(b"Q", ";SELECT ';';; /* ; */ BEGIN;")) == "TDCCZ"
    assert wire.bodies[-1] == b"T"
    assert wire.exchange(message(b"Q", "FROM nowhere; SELECT 1")) == "E(42P01)Z"
    assert wire.bodies[-1] == b"E"
    assert wire.exchange(message(b"Q", "ROLLBACK; COMMIT")) == "CNCZ"


def test_portals_are_suspended_and_end_with_their_transaction(reader: Server) -> None:
    wire = Wire(reader)
    start = parse("FROM range(3)", "s") + bind("a", "s") + bind("b", "s")
    steps = execute("a", 2) + execute("b", 1) + execute("a", 2) + execute("a")
    assert wire.exchange(start, steps, SYNC) == "122DDsDsDCCZ"
    assert wire.exchange(execute("b"), SYNC) == "E(34000)Z"
    assert wire.exchange(message(b"C", b"S", "s"), bind("", "s"), SYNC) == "3E(26000)Z"


def test_an_error_skips_to_the_next_sync(reader: Server) -> None:
    wire = Wire(reader)
    assert wire.exchange(parse("SELECT 1; SELECT 2"), bind(), execute(), SYNC) == "E(42601)Z"
    assert (
        wire.exchange(parse("SELECT $1"), bind(), message(b"Q", "SELECT 1"), SYNC) == "1E(08P01)Z"
    )
    assert wire.exchange(parse("", "s"), parse("", "s"), SYNC) == "1E(42P05)Z"
    assert wire.exchange(bind("", "s"), message(b"D", b"P", ""), execute(), SYNC) == "2nIZ"


def test_a_statement_is_described_without_running(
    db: psycopg.Connection[Any], writer: Server
) -> None:
    wire = Wire(writer)
    describe = message(b"D", b"S", "") + SYNC
    assert wire.exchange(parse("INSERT INTO t VALUES ($1, $2)"), describe) == "1tnZ"
    assert struct.unpack("!hii", wire.bodies[1]) == (2, 23, 25)
    assert wire.exchange(parse("FROM t", "s"), message(b"D", b"S", "s"), SYNC) == "1tTZ"
    db.execute("ALTER TABLE t DROP COLUMN s")
    assert wire.exchange(bind("", "s"), execute(), SYNC) == "2E(0A000)Z"


def test_a_snapshot_is_made_whatever_message_follows(writer: Server) -> None:
    wire = Wire(writer)
    create = parse("CREATE SNAPSHOT flushed") + bind() + execute()
    assert wire.exchange(create, message(b"H"), SYNC) == "12CZ"
    assert wire.exchange(message(b"Q", "DROP SNAPSHOT flushed")) == "CZ"


def test_copy_in_an_extended_query(db: psycopg.Connection[Any], writer: Server) -> None:
    wire = Wire(writer)
    assert wire.exchange(parse("COPY t FROM STDIN"), bind(), execute(), SYNC, until=b"G") == "12G"
    data = message(b"d", b"1\ta\n2") + message(b"H") + message(b"d", b"\t\\N\n")
    assert wire.exchange(data, message(b"c"), SYNC) == "CZ"
    assert db.execute("FROM t ORDER BY n").fetchall() == [(1, "a"), (2, None)]


def test_a_later_version_is_negotiated_down(reader: Server) -> None:
    wire = Wire(reader, logged_in=False)
    startup = message(b"", struct.pack("!hh", 3, 2), "user", "quern", "_pq_.x", "1", "")
    assert wire.exchange(startup, until=b"R") == "vR"
    assert wire.bodies[0] == struct.pack("!hhi", 3, 0, 1) + b"_pq_.x\0"
