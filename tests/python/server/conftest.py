from collections.abc import Iterator
from pathlib import Path
from typing import Any

import local_server
import psycopg
import pytest
from local_server import Server
from wire import SCHEMA, connect


@pytest.fixture(scope="session")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("served") / "database"
    local_server.run_sql(folder, SCHEMA)
    return folder


@pytest.fixture(scope="session")
def reader(folder: Path) -> Iterator[Server]:
    """A read-only server of SCHEMA. The user acme is tenant 7."""
    users = folder.parent / "users"
    users.write_text(
        f"\ufeff# Customers\r\nacme {local_server.verifier('acme')} tenant=7\r\n\r\n"
        f"'Zoë B' {local_server.verifier('ﬁé')} timeout=1h file_access=true  # Staff\n"
    )
    with local_server.running(folder, "--users", users) as server:
        yield server


@pytest.fixture(scope="session")
def writer() -> Iterator[Server]:
    with local_server.running(":memory:", "--writable", "--set", "memory_limit=64MB") as server:
        yield server


@pytest.fixture
def db(writer: Server) -> Iterator[psycopg.Connection[Any]]:
    """A connection that may write, with an empty table t."""
    with connect(writer) as connection:
        connection.execute("CREATE OR REPLACE TABLE t (n INTEGER NOT NULL, s VARCHAR)")
        yield connection
