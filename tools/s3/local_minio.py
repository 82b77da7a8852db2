"""A MinIO server on 127.0.0.1, with one bucket, for tests, examples and benchmarks."""

import contextlib
import hashlib
import hmac
import http.client
import os
import secrets
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from urllib.parse import quote
from xml.etree import ElementTree

HOST = "127.0.0.1"
BUCKET = "quern"


class Minio:
    """A client of that bucket which owes nothing to Quern's."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.key_id = "id" + secrets.token_hex(8)
        self.secret = secrets.token_hex(16)

    def variables(self) -> dict[str, str]:
        return {
            "AWS_ENDPOINT_URL": f"http://{HOST}:{self.port}",
            "AWS_ACCESS_KEY_ID": self.key_id,
            "AWS_SECRET_ACCESS_KEY": self.secret,
        }

    def sizes(self, prefix: str) -> dict[str, int]:
        """Of the objects under a prefix, by the rest of their keys."""
        found: dict[str, int] = {}
        after = ""
        while True:
            query = {"list-type": "2", "prefix": prefix, "start-after": after}
            page = ElementTree.fromstring(self.send("GET", "", query=query))
            for entry in page.iterfind("{*}Contents"):
                after = entry.findtext("{*}Key", "")
                found[after.removeprefix(prefix)] = int(entry.findtext("{*}Size", ""))
            if page.findtext("{*}IsTruncated") != "true":
                return found

    def send(
        self, method: str, key: str, body: bytes = b"", query: dict[str, str] | None = None
    ) -> bytes:
        path = quote(f"/{BUCKET}/{key}")
        pairs = "&".join(
            f"{name}={quote(text, '')}" for name, text in sorted((query or {}).items())
        )
        headers = {
            "host": f"{HOST}:{self.port}",
            "x-amz-content-sha256": hashlib.sha256(body).hexdigest(),
            "x-amz-date": time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()),
        }
        headers["authorization"] = self._authorization([method, path, pairs], headers)
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port)) as connection:
            connection.request(method, f"{path}?{pairs}", body, headers)
            reply = connection.getresponse()
            if reply.status >= 300:
                raise OSError(f"{method} {path}: {reply.status} {reply.read()!r}")
            return reply.read()

    def _authorization(self, request: list[str], headers: dict[str, str]) -> str:
        stamp, names = headers["x-amz-date"], ";".join(headers)
        lines = [f"{name}:{value}" for name, value in headers.items()]
        canonical = "\n".join([*request, *lines, "", names, headers["x-amz-content-sha256"]])
        scope = f"{stamp[:8]}/us-east-1/s3/aws4_request"
        digest = hashlib.sha256(canonical.encode()).hexdigest()
        signature = f"AWS4{self.secret}".encode()
        for part in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{stamp}\n{scope}\n{digest}"]:
            signature = hmac.digest(signature, part.encode(), "sha256")
        return (
            f"AWS4-HMAC-SHA256 Credential={self.key_id}/{scope}, "
            f"SignedHeaders={names}, Signature={signature.hex()}"
        )


@contextlib.contextmanager
def running() -> Iterator[Minio]:
    """Meanwhile this process's AWS_* variables lead to it, and to nothing else."""
    with socket.create_server((HOST, 0)) as probe:
        minio = Minio(probe.getsockname()[1])
    saved = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="quern-minio-") as folder:
        settings = {
            "PATH": saved["PATH"],
            "HOME": folder,
            "MINIO_ROOT_USER": minio.key_id,
            "MINIO_ROOT_PASSWORD": minio.secret,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
        }
        command = ["minio", "server", "--quiet", "--address", f"{HOST}:{minio.port}", "data"]
        server = subprocess.Popen(command, cwd=folder, env=settings, stdout=subprocess.DEVNULL)
        try:
            _make_bucket_once_up(minio, server)
            for name in saved:
                if name.startswith("AWS_"):
                    del os.environ[name]
            os.environ.update(minio.variables(), no_proxy=HOST)
            yield minio
        finally:
            os.environ.clear()
            os.environ.update(saved)
            server.kill()
            server.wait()


def _make_bucket_once_up(minio: Minio, server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 60
    while True:
        try:
            minio.send("PUT", "")
            return
        except OSError:
            if server.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
