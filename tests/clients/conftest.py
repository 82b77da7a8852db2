"""Clients that are too heavy for CI. `tools/run clients` installs each and runs its file."""

from collections.abc import Iterator

import local_server
import pytest
from local_server import Server


@pytest.fixture
def writer() -> Iterator[Server]:
    with local_server.running(":memory:", "--writable") as server:
        yield server
