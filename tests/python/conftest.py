import uuid

import local_minio
import pytest
from faulty_proxy import Proxy


@pytest.fixture(scope="session")
def minio():
    with local_minio.running() as server:
        yield server


@pytest.fixture
def proxy(minio):
    with Proxy(minio.port) as running:
        yield running


@pytest.fixture
def prefix(minio):
    return f"{uuid.uuid4().hex}/"


@pytest.fixture
def path(prefix):
    """Of a database that is not there yet."""
    return f"s3://{local_minio.BUCKET}/{prefix}"
