"""What `requests` leaves undone: a deadline for a whole reply, Retry-After, and safe redirects."""

import http.client
import io
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from typing import Any
from urllib.parse import urljoin, urlsplit

from requests import PreparedRequest, Response, Session
from requests.adapters import HTTPAdapter
from urllib3 import Timeout

from corehours.core.errors import CorehoursError

_REDIRECTS_THAT_KEEP_THE_BODY = (307, 308)


class _UntilDeadline(io.RawIOBase):
    """A stream whose reads share one deadline. A socket's own timeout starts anew with each byte."""

    def __init__(self, connection: socket.socket, stream: Any, seconds: float) -> None:
        self._connection, self._stream = connection, stream
        self._deadline = time.monotonic() + seconds

    def readable(self) -> bool:
        """Always true."""
        return True

    def readinto(self, buffer: Any) -> int:
        """Reads what has arrived, waiting no longer than the deadline."""
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._connection.settimeout(left)
        return int(self._stream.readinto(buffer))

    def close(self) -> None:
        """Closes the socket's stream too."""
        self._stream.close()
        super().close()


class _ResponseWithDeadline(http.client.HTTPResponse):
    def __init__(self, connection: socket.socket, *arguments: Any, **options: Any) -> None:
        super().__init__(connection, *arguments, **options)
        # urllib3 has just set it to what connecting and sending left of the total.
        if seconds := connection.gettimeout():
            self.fp = io.BufferedReader(_UntilDeadline(connection, self.fp.detach(), seconds))


@cache
def _with_deadline(connection: type) -> type:
    return type(connection.__name__, (connection,), {"response_class": _ResponseWithDeadline})


class Transport(HTTPAdapter):
    """Carries all the requests to one server, from any thread."""

    def __init__(self, url: str) -> None:
        super().__init__()
        self._url, self._retry_at = url, 0.0

    @property
    def seconds_to_wait(self) -> float:
        """What is left of the longest wait that the server has asked for."""
        return max(self._retry_at - time.monotonic(), 0)

    def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
        """The pool for a request, set to read each reply under one deadline."""
        pool: Any = super().get_connection_with_tls_context(*arguments, **options)
        pool.ConnectionCls = _with_deadline(type(pool).ConnectionCls)
        return pool

    def send(  # type: ignore[override]
        self, request: PreparedRequest, *, timeout: float | None, **options: Any
    ) -> Response:
        """Sends a request under one deadline, refuses unsafe redirects, and notes Retry-After."""
        total: Any = Timeout(total=timeout)
        response = super().send(request, timeout=total, **options)
        if response.is_redirect and (refusal := self._refusal(request, response)):
            response.close()
            raise refusal
        if not response.ok and (seconds := _retry_after(response.headers)):
            self._retry_at = max(self._retry_at, time.monotonic() + seconds)
        return response

    def _refusal(self, request: PreparedRequest, redirect: Response) -> CorehoursError | None:
        """The error for a redirect that must not be followed; None for a safe one."""
        old = urlsplit(str(request.url))
        new = urlsplit(urljoin(old.geturl(), redirect.headers["location"]))
        if redirect.status_code not in _REDIRECTS_THAT_KEEP_THE_BODY:
            harm = "drop the query"
        elif old.scheme == "https" and new.scheme != "https":
            harm = "leave TLS"
        elif "authorization" in request.headers and _is_elsewhere(old.geturl(), new.geturl()):
            harm = "take the credentials to another server"
        else:
            return None
        endpoint = old.path.removeprefix(urlsplit(self._url).path)
        address = f"{new.scheme}://{new.netloc.rpartition('@')[2]}{new.path.removesuffix(endpoint)}"
        return CorehoursError(
            f"GRACC at {self._url} redirects to {address} (HTTP {redirect.status_code}), and "
            f"following that would {harm}. If GRACC is there now, set `url` under [gracc] to it."
        )


def _is_elsewhere(old: str, new: str) -> bool:
    with Session() as session:
        return bool(session.should_strip_auth(old, new))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """How many seconds a reply's Retry-After asks for; None if it has none that can be read."""
    asked = headers.get("retry-after", "").strip()
    if asked.isdecimal():
        return float(asked)
    if (until := _moment(asked)) is None:
        return None
    # By the server's own clock, which may differ from this machine's.
    return until - (_moment(headers.get("date", "")) or time.time())


def _moment(http_date: str) -> float | None:
    with suppress(ValueError, OverflowError):
        if parts := parsedate_tz(http_date):
            return mktime_tz(parts)
    return None
