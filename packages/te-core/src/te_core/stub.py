"""Stand in for a model's address on loopback, to see an agent's request without sending it."""

from __future__ import annotations

import gzip
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from attrs import field, frozen

from te_core.logfiles import Row, parse_row
from te_core.model import Refusal
from te_core.text import CHARS_PER_TOKEN

_REJECTION = json.dumps(
    {"type": "error", "error": {"type": "invalid_request_error", "message": "only measured"}}
).encode()


class UnsureRoute(Refusal):
    """A probe was not run, since its request might have gone to a real provider."""

    def __init__(self, agent: str, why: str) -> None:
        super().__init__(f"{agent} was not probed, as that might call a real model: {why}")


@frozen
class Stub:
    url: str
    bodies: list[Row] = field(factory=list)


def size(value: object) -> int:
    """The tokens that a part of a request takes, estimated from its JSON."""
    return len(json.dumps(value, ensure_ascii=False)) // CHARS_PER_TOKEN


@contextmanager
def stub() -> Iterator[Stub]:
    """Keep the body of each request, and reject it in a way that agents do not retry."""
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer  # slow to import

    bodies: list[Row] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            raw = self.rfile.read(int(self.headers.get("content-length", 0)))
            if self.headers.get("content-encoding") == "gzip":
                raw = gzip.decompress(raw)
            if "count_tokens" not in self.path and (body := parse_row(raw)):
                bodies.append(body)
            self.send_response(400)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(_REJECTION)))
            self.end_headers()
            self.wfile.write(_REJECTION)

        def log_message(self, format: str, *args: Any) -> None:
            """Print nothing of a request."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield Stub(f"http://127.0.0.1:{server.server_port}", bodies)
        finally:
            server.shutdown()
