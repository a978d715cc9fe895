"""A scripted model on loopback that keeps every request, with a prefix cache like a provider's."""

from __future__ import annotations

import gzip
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rig import protocols
from rig.exchange import Call, Policy, Request, Usage, cost, script, totals

MAX_REQUESTS = 1000
CACHED_PROMPTS = 8
# Anthropic writes a prompt to the cache up to its last mark; a few tokens follow that mark.
TOKENS_PAST_THE_MARK = 3
# In seconds. OpenAI has no marks, and keeps a prompt for half an hour.
SHORT, LONG, UNMARKED = 300, 3600, 1800


def shared_length(one: str, other: str) -> int:
    """The length of the common prefix, by bisection, so that the comparing is done in C."""
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        if one.startswith(other[low:middle], low):
            low = middle
        else:
            high = middle - 1
    return low


class ModelServer:
    """A context manager. `policy` answers each request and may be swapped at any time."""

    cost = staticmethod(cost)

    def __init__(self, policy: Policy | None = None) -> None:
        self.policy = policy or script()
        self.requests: list[Request] = []
        self.failures: list[Exception] = []
        self.strict_cache = False
        """Each model has a cache of its own, which expires."""
        self.unknown_models: set[str] = set()
        """A request for one of these gets the provider's 404."""
        self.ahead = 0.0
        """The seconds by which the sandbox's clock has been moved."""
        self.headers: dict[str, str] = {}
        """Sent with every response."""
        self.closing_fields: dict[str, object] = {}
        """Added to each Anthropic response, in the event that gives its output tokens."""
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self) -> ModelServer:
        threading.Thread(target=self._http.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._http.shutdown()
        self._http.server_close()

    @property
    def totals(self) -> dict[str, int]:
        return totals(self.requests)

    def answer(self, request: Request) -> tuple[str, list[Call]]:
        with self._lock:
            request.at = time.time() + self.ahead
            request.usage = self._input_usage(request)
            self.requests.append(request)
            try:
                reply = self.policy(request) if len(self.requests) < MAX_REQUESTS else "stopping"
            except Exception as failure:
                # An agent would retry a broken connection for minutes; the test raises this.
                self.failures.append(failure)
                reply = "stopping"
        text = reply if isinstance(reply, str) else ""
        calls = [] if isinstance(reply, str) else reply if isinstance(reply, list) else [reply]
        request.usage.output = 1 + len(text + "".join(json.dumps(c.input) for c in calls)) // 4
        return text, calls

    def _input_usage(self, request: Request) -> Usage:
        recent = self.requests[-CACHED_PROMPTS:]
        if self.strict_cache:
            recent = [old for old in recent if _is_kept(old, request)]
        cached = max((shared_length(request.text, old.text) for old in recent), default=0) // 4
        uncached = request.tokens - cached
        if not request.path.endswith("/messages"):
            return Usage(input=uncached, cache_read=cached)
        fresh = min(uncached, TOKENS_PAST_THE_MARK)
        written = uncached - fresh
        hour = written if "1h" in request.lifetimes else 0
        return Usage(input=fresh, cache_read=cached, cache_write=written, cache_write_1h=hour)


def _is_kept(old: Request, new: Request) -> bool:
    lifetime = LONG if "1h" in old.lifetimes else SHORT
    if not old.path.endswith("/messages"):
        lifetime = UNMARKED
    return old.body.get("model") == new.body.get("model") and new.at - old.at <= lifetime


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        self._send(404, "{}")

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.headers.get("content-encoding") == "gzip":
            raw = gzip.decompress(raw)
        path = self.path.split("?")[0]
        if path.endswith("/count_tokens"):
            return self._send(200, json.dumps({"input_tokens": len(raw) // 4}))
        encode = next((p for e, p in protocols.BY_PATH_ENDING.items() if path.endswith(e)), None)
        if encode is None:
            return self._send(404, "{}")
        request = Request(path, json.loads(raw))
        if request.body.get("model") in self.server.model.unknown_models:
            error = {"type": "not_found_error", "message": f"model: {request.body['model']}"}
            return self._send(404, json.dumps({"type": "error", "error": error}))
        reply = encode(request, *self.server.model.answer(request))
        for event in (event for event in reply.events if event.get("type") == "message_delta"):
            event |= self.server.model.closing_fields
        if request.body.get("stream"):
            return self._send(200, reply.stream, "text/event-stream")
        return self._send(200, json.dumps(reply.whole))

    def _send(self, status: int, body: str, kind: str = "application/json") -> None:
        data = body.encode()
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(data)))
        for name, value in self.server.model.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)
