"""pytest's fixtures for a database on MinIO, which a conftest.py imports."""

import uuid
from collections.abc import Iterator

import local_minio
import pytest
from faulty_proxy import Proxy
from local_minio import Minio


@pytest.fixture(scope="session")
def minio() -> Iterator[Minio]:
    with local_minio.running() as server:
        yield server


@pytest.fixture
def proxy(minio: Minio) -> Iterator[Proxy]:
    with Proxy(minio.port) as running:
        yield running


@pytest.fixture
def prefix(minio: Minio) -> str:
    return f"{uuid.uuid4().hex}/"


@pytest.fixture
def path(prefix: str) -> str:
    """Of a database that is not there yet."""
    return f"s3://{local_minio.BUCKET}/{prefix}"
