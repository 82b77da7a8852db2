"""Ways to reach a server: through psycopg, through psql, and message by message."""

import socket
import struct
import subprocess
from typing import Any

import psycopg
from local_server import PASSWORD, Server

SCHEMA = """
    CREATE TABLE calls (ts TIMESTAMP NOT NULL, tenant INTEGER, id BIGINT,
      cost DECIMAL(9,2) DEFAULT 0, tags VARCHAR[], PRIMARY KEY (tenant, id)) PARTITION BY day(ts);
    CREATE ROLLUP calls_daily AS
      SELECT date_trunc('day', ts) AS day, tenant, sum(cost) AS cost FROM calls GROUP BY ALL;
    CREATE POLICY own_calls ON calls USING (tenant = current_tenant());
    CREATE TABLE salaries (name VARCHAR, amount INTEGER);
    CREATE VIEW payroll AS SELECT sum(amount) AS total FROM salaries;
    INSERT INTO calls VALUES ('2026-01-01 10:00', 7, 1, 1.25, ['a']), ('2026-01-02', 8, 1, 4, [])"""
ENDLESS = "SELECT count(*) FROM range(1000000000000000) t(i) WHERE hash(i) = 0"


def connect(server: Server, **options: Any) -> psycopg.Connection[Any]:
    usual = {"user": "quern", "password": PASSWORD, "dbname": "quern", "autocommit": True}
    return psycopg.connect(host="127.0.0.1", port=server.port, **(usual | options))


def psql(
    server: Server, *commands: str, stdin: str = "", **login: str
) -> subprocess.CompletedProcess[str]:
    arguments = [word for command in commands for word in ("-c", command)]
    return subprocess.run(
        ["psql", "-XAw", "-v", "ON_ERROR_STOP=1", *arguments],
        env=server.variables(**login) | {"LC_ALL": "C.UTF-8"},
        input=stdin,
        capture_output=True,
        text=True,
    )


def message(kind: bytes, *fields: bytes | str) -> bytes:
    body = b"".join(f.encode() + b"\0" if isinstance(f, str) else f for f in fields)
    return kind + struct.pack("!i", len(body) + 4) + body


SYNC = message(b"S")


def parse(sql: str, name: str = "") -> bytes:
    return message(b"P", name, sql, bytes(2))


def bind(portal: str = "", statement: str = "") -> bytes:
    return message(b"B", portal, statement, bytes(6))


def execute(portal: str = "", rows: int = 0) -> bytes:
    return message(b"E", portal, struct.pack("!i", rows))


class Wire:
    """A connection whose messages are written by hand. libpq logs it in, if anything does."""

    def __init__(self, server: Server, logged_in: bool = True) -> None:
        if logged_in:
            self.owner = connect(server, sslmode="disable")
            self.socket = socket.fromfd(self.owner.fileno(), socket.AF_INET, socket.SOCK_STREAM)
        else:
            self.socket = socket.create_connection(("127.0.0.1", server.port))
        self.socket.settimeout(30)
        self.file = self.socket.makefile("rb")
        self.bodies: list[bytes] = []

    def exchange(self, *messages: bytes, until: bytes = b"Z") -> str:
        """The kinds of the answers, up to `until` or the end. An error is followed by its code."""
        self.socket.sendall(b"".join(messages))
        kinds, kind, self.bodies = "", b"", []
        while kind != until and (kind := self.file.read(1)):
            self.bodies.append(self.file.read(struct.unpack("!i", self.file.read(4))[0] - 4))
            kinds += kind.decode()
            if kind == b"E":
                kinds += "(" + self.bodies[-1].split(b"\0C")[1][:5].decode() + ")"
        return kinds
