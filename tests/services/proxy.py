"""A proxy on loopback in front of the real OpenSearch: for TLS, the /q prefix, and faults."""

import gzip
import http.client
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes
    upstream: int

    @property
    def text(self):
        is_zipped = self.headers.get("content-encoding") == "gzip"
        return (gzip.decompress(self.body) if is_zipped else self.body).decode()

    @property
    def is_scroll(self):
        return self.method != "DELETE" and self.path.startswith("/q/_search/scroll")

    def forward(self):
        """The real server's status and body."""
        connection = http.client.HTTPConnection("127.0.0.1", self.upstream)
        headers = {"content-type": "application/json"}
        connection.request(self.method, self.path.removeprefix("/q"), self.text.encode(), headers)
        reply = connection.getresponse()
        answer = reply.status, reply.read()
        connection.close()
        return answer


@contextmanager
def proxy(upstream, answer=Request.forward, tls=None):
    """Yields its URL and the requests seen.

    `answer` returns a status, a body and perhaps headers; or an iterator of the raw reply's bytes;
    or None to drop the connection.
    """
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            headers = {name.lower(): value for name, value in self.headers.items()}
            body = self.rfile.read(int(headers.get("content-length", 0)))
            seen.append(request := Request(self.command, self.path, headers, body, upstream.port))
            if isinstance(reply := answer(request), Iterator):
                self.wfile.writelines(reply)
            elif reply:
                self.send_response_only(reply[0])
                for name, value in dict(*reply[2:]).items():
                    self.send_header(name, value)
                self.send_header("content-type", "application/json")
                self.send_header("content-length", len(reply[1]))
                self.end_headers()
                self.wfile.write(reply[1])

        do_GET = do_POST = do_PUT = do_DELETE = respond  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/q", seen
        finally:
            server.shutdown()
