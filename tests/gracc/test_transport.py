"""What a proxy in front of GRACC may do: ask for a wait, send a reply by drops, or redirect."""

import ssl
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest
import trustme

from corehours import config
from corehours.core.errors import CorehoursError, RetryableError
from corehours.gracc.documents import Search
from corehours.gracc.opening import open_gracc
from tests.helpers import HTCONDOR, job
from tests.services.proxy import Request, proxy


@pytest.fixture
def loaded(server):
    server.add(HTCONDOR.documents([job(1), job(2)]))
    return server


@pytest.fixture
def tls(monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    return context


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only by the client's sleeping."""
    clock = SimpleNamespace(now=0, time=time.time, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    for module in ("client", "transport"):
        monkeypatch.setattr(f"corehours.gracc.{module}.time", clock)
    return clock


def jobs(url, **settings):
    with open_gracc(url, config.Gracc(**settings)) as gracc:
        return sum(page.num_rows for page in gracc.find(Search()))


def in_a_minute(now):
    return formatdate(now + 60, usegmt=True)


@pytest.mark.parametrize(
    ("status", "headers", "least", "most"),
    [
        (429, lambda: {"Retry-After": "60"}, 60, 60),
        (503, lambda: {"Retry-After": in_a_minute(time.time())}, 45, 60),
        (429, lambda: {"Retry-After": in_a_minute(1e9), "Date": formatdate(1e9)}, 60, 60),
        (429, lambda: {"Retry-After": in_a_minute(1e9)}, 0.5, 0.5),
        (429, lambda: {"Retry-After": "soon"}, 0.5, 0.5),
    ],
    ids=["seconds", "a date", "a date by another clock", "a past date", "nonsense"],
)
def test_retry_after_is_waited_out(loaded, clock, status, headers, least, most):
    def busy_at_first(request):
        return (status, b"{}", headers()) if len(seen) == 1 else request.forward()

    with proxy(loaded, busy_at_first) as (url, seen):
        assert jobs(url) == 2
    assert least <= clock.now <= most


def test_an_absurd_retry_after_is_refused(loaded, clock):
    with (
        proxy(loaded, lambda _: (429, b"{}", {"Retry-After": "86400"})) as (url, seen),
        pytest.raises(RetryableError, match="a wait of 1,440 minutes"),
    ):
        jobs(url)
    assert (len(seen), clock.now < 1) == (1, True)


@pytest.mark.parametrize("is_secure", [False, True], ids=["http", "https"])
@pytest.mark.parametrize("slow", ["headers", "body"])
def test_a_reply_that_drips_ends_at_the_deadline(loaded, tls, slow, is_secure):
    def dripping(request):
        body = request.forward()[1]
        head = b"HTTP/1.0 200 OK\r\ncontent-type: application/json\r\nx-padding: "
        rest = b"x\r\n\r\n"
        yield head if slow == "headers" else head + rest
        for _ in range(100):
            time.sleep(0.05)
            yield b" "
        yield rest + body if slow == "headers" else body

    with (
        proxy(loaded, dripping, tls if is_secure else None) as (url, _),
        pytest.raises(RetryableError, match="did not answer in time"),
    ):
        jobs(url, timeout_seconds=1, retries=0, ca_file="ca.pem")


def moved(status, address):
    return lambda request: (status, b"", {"Location": address + request.path.removeprefix("/q")})


@pytest.mark.parametrize("status", [301, 302, 303])
def test_a_redirect_that_drops_the_query_is_an_error_that_names_the_address(loaded, status):
    with (
        proxy(loaded) as (new, arrived),
        proxy(loaded, moved(status, new.replace("://", "://me:secret@"))) as (old, _),
        pytest.raises(CorehoursError, match=f"redirects to {new} .*drop the query"),
    ):
        jobs(old)
    assert arrived == []


@pytest.mark.parametrize("status", [307, 308])
def test_a_redirect_that_keeps_the_query_is_followed(loaded, status):
    with proxy(loaded) as (new, _), proxy(loaded, moved(status, new)) as (old, _):
        assert jobs(old) == 2


@pytest.mark.parametrize("credential", ["USER", "TOKEN"])
def test_credentials_follow_a_redirect_on_their_own_server_only(loaded, monkeypatch, credential):
    monkeypatch.setenv(f"COREHOURS_GRACC_{credential}", "me")

    def nearby(request):
        if not request.path.startswith("/new"):
            return moved(307, "/new")(request)
        request.path = request.path.removeprefix("/new")
        return Request.forward(request) if "authorization" in request.headers else (401, b"{}")

    with proxy(loaded, nearby) as (url, _):
        assert jobs(url) == 2
    with (
        proxy(loaded) as (new, arrived),
        proxy(loaded, moved(307, new)) as (old, _),
        pytest.raises(CorehoursError, match="credentials to another server"),
    ):
        jobs(old)
    assert arrived == []


def test_a_redirect_may_not_leave_tls(loaded, tls):
    with (
        proxy(loaded, moved(308, loaded.url), tls) as (url, _),
        pytest.raises(CorehoursError, match="leave TLS"),
    ):
        jobs(url, ca_file="ca.pem")
