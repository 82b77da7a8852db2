"""An HTTP proxy in front of a local server, which notes requests, and mishandles chosen ones."""

import contextlib
import dataclasses
import http.client
import threading
import time
from collections.abc import Callable
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from local_minio import HOST


@dataclasses.dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = dataclasses.field(default_factory=dict)
    is_cut_short: bool = False


@dataclasses.dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]
    body: bytes
    server_port: int
    reply_bytes: int = 0

    def forward(self) -> Reply:
        with contextlib.closing(http.client.HTTPConnection(HOST, self.server_port)) as connection:
            connection.request(self.method, self.path, self.body, self.headers)
            reply = connection.getresponse()
            return Reply(reply.status, reply.read(), dict(reply.getheaders()))

    def reads_segment(self) -> bool:
        return self.method == "GET" and self.path.endswith(".segment")

    def commits(self) -> bool:
        return self.method == "PUT" and "/commits/" in self.path


# What to do with a request. None hangs up.
Rule = Callable[[Request], Reply | None]


def error(status: int, code: str, message: str = "") -> Reply:
    return Reply(status, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode())


def drop_request(_: Request) -> None:
    return None


def drop_reply(request: Request) -> None:
    request.forward()


def cut_reply(request: Request) -> Reply:
    return dataclasses.replace(request.forward(), is_cut_short=True)


def slow_down(_: Request) -> Reply:
    return error(503, "SlowDown")


def fail_afterwards(request: Request) -> Reply:
    request.forward()
    return error(500, "InternalError")


def delay(request: Request) -> Reply:
    time.sleep(0.05)
    return request.forward()


def deliver_late(request: Request) -> None:
    """It reaches the server after the client has given up on it."""
    threading.Timer(0.05, request.forward).start()


FAULTS: list[Rule] = [
    drop_request,
    drop_reply,
    cut_reply,
    slow_down,
    fail_afterwards,
    delay,
    deliver_late,
]


class Proxy(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, server_port: int) -> None:
        super().__init__((HOST, 0), _Handler)
        self.target_port = server_port
        self.endpoint = f"http://{HOST}:{self.server_address[1]}"
        self.rule: Rule = Request.forward
        self.seconds_ahead = 0  # Of the clock in its replies.
        self.requests: list[Request] = []

    def take_requests(self) -> list[Request]:
        taken, self.requests = self.requests, []
        return taken

    def fail_once(self, which: Callable[[Request], bool], *faults: Rule) -> list[Rule]:
        """Gives each fault to one request of that kind, and returns the list of those left."""
        left = list(faults)

        def rule(request: Request) -> Reply | None:
            with contextlib.suppress(IndexError):
                if which(request):
                    return left.pop(0)(request)
            return request.forward()

        self.rule = rule
        return left

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def relay(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        headers = {name: value for name, value in self.headers.items() if name != "Expect"}
        body = self.rfile.read(length)
        request = Request(self.command, self.path, headers, body, self.server.target_port)
        self.server.requests.append(request)
        reply = self.server.rule(request) if len(body) == length else None
        self.close_connection = reply is None or reply.is_cut_short
        if reply is None:
            return
        request.reply_bytes = len(reply.body)
        headers = {"Content-Length": str(len(reply.body)), **reply.headers}
        headers["Date"] = formatdate(time.time() + self.server.seconds_ahead, usegmt=True)
        self.send_response_only(reply.status)
        for name, value in headers.items():
            if name not in ("Connection", "Transfer-Encoding"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body[: len(reply.body) // 2] if reply.is_cut_short else reply.body)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = relay

    def log_message(self, *_: Any) -> None:
        pass
