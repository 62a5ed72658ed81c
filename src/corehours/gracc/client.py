"""The connection to a GRACC server: TLS, credentials, retries, and what its errors mean."""

import gzip
import ipaddress
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import orjson
from opensearchpy import JSONSerializer, OpenSearch, RequestsHttpConnection, exceptions

from corehours import config
from corehours.core.errors import CorehoursError, RetryableError
from corehours.gracc.replies import MalformedReplyError, Reply, read_reply, reason
from corehours.gracc.transport import Transport

_FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 30
_LONGEST_RETRY_AFTER_SECONDS = 300
_MOST_REDIRECTS = 5


class _Orjson(JSONSerializer):
    def loads(self, s: str) -> Any:
        return orjson.loads(s)


class _Connection(RequestsHttpConnection):
    """A connection that goes through the site's proxy, if it has one, and keeps to `ca_file`."""

    def __init__(self, adapter: Transport, **options: Any) -> None:
        super().__init__(**options)
        self.session.max_redirects = _MOST_REDIRECTS
        for scheme in ("http://", "https://"):
            self.session.mount(scheme, adapter)
        if ca_file := options["ca_certs"]:  # Else REQUESTS_CA_BUNDLE would overrule it.
            merge = self.session.merge_environment_settings
            self.session.merge_environment_settings = (  # type: ignore[method-assign]
                lambda *arguments: merge(*arguments) | {"verify": ca_file}
            )

    def _gzip_compress(self, body: Any) -> bytes:
        return gzip.compress(body, 1)  # At its own level, 9, this takes longer than the search.


class PartialAnswerError(RetryableError):
    """The server answered, but with less than the whole result."""


class LostShardsError(PartialAnswerError):
    """Some of the shards are down, or failed."""


class ClosedIndexError(CorehoursError):
    """One of the indices is closed."""


class NoIndexError(CorehoursError):
    """A name or a wildcard stands for no index."""


class Client:
    """Sends requests to one GRACC server, retries them, and says what their failures mean."""

    def __init__(self, url: str, settings: config.Gracc) -> None:
        self.url, self._retries = url, settings.retries
        if settings.ca_file and not os.path.isfile(settings.ca_file):
            raise CorehoursError(f"The CA file {settings.ca_file} does not exist. Mend `ca_file`.")
        host, self._transport = _host(url), Transport(url)
        self.open_scrolls: set[str] = set()
        self.api = OpenSearch(
            hosts=[host],
            connection_class=_Connection,
            adapter=self._transport,
            serializer=_Orjson(),
            http_compress=True,
            verify_certs=True,
            ca_certs=settings.ca_file or None,
            timeout=settings.timeout_seconds or None,
            max_retries=0,  # Its own retries do not wait.
            **_credentials(host),
        )

    def close(self) -> None:
        """Frees any scrolls that are still open, and closes the connections."""
        for scroll_id in list(self.open_scrolls):  # Of searches that another's error cut short.
            self.clear_scroll(scroll_id)
        self.api.close()

    def clear_scroll(self, scroll_id: str | None) -> None:
        """Asks the server to free a scroll that this client opened. A refusal is no error."""
        if scroll_id in self.open_scrolls:
            self.open_scrolls.discard(scroll_id)
            # Anonymous users may lack the right; the scroll then expires by itself.
            with suppress(exceptions.OpenSearchException, ValueError):
                self.api.clear_scroll(body={"scroll_id": scroll_id}, request_timeout=5)

    def attempts(self) -> range:
        """The numbers of the tries that a request gets, from 0."""
        return range(self._retries + 1)

    def wait_or_raise(self, attempt: int, error: RetryableError) -> None:
        """Waits before the next try, twice as long each time, or raises the error after the last."""
        if attempt == self._retries:
            raise error from None
        time.sleep(min(_FIRST_WAIT_SECONDS * 2**attempt, _LONGEST_WAIT_SECONDS))

    def request[Result](self, send: Callable[[], Result]) -> Result:
        """Calls `send` and returns its result. A busy or unreachable server is tried again."""
        for attempt in self.attempts():
            self._wait_as_asked()
            try:
                return send()
            except (exceptions.OpenSearchException, orjson.JSONDecodeError) as failure:
                error = self._explain(failure)
                if type(error) is not RetryableError:
                    raise error from None
                self.wait_or_raise(attempt, error)
        raise AssertionError

    def whole(self, sent: Any, *, continues_scroll: bool = False) -> Reply:
        """Reads a search's reply, and raises an error if it is less than the whole answer."""
        try:
            reply = read_reply(sent, continues_scroll=continues_scroll)
        except MalformedReplyError as error:
            raise self.not_opensearch(str(error)) from None
        if reply.shards is None:
            raise self.not_opensearch("it has no `_shards`")
        if reply.shards == 0:
            raise self.no_index()
        if reply.shortfall:
            kind = LostShardsError if reply.lost_shards else PartialAnswerError
            raise kind(f"The search of GRACC at {self.url} {reply.shortfall}. Try later.")
        return reply

    def no_index(self) -> NoIndexError:
        """The error for a pattern that matches no index."""
        return NoIndexError(
            f"No index at {self.url} matches the pattern. Check the address, and the indices under "
            "[gracc]."
        )

    def not_opensearch(self, oddity: str) -> CorehoursError:
        """The error for a reply that OpenSearch would not send. `oddity` says what is wrong with it."""
        return CorehoursError(
            f"GRACC at {self.url} did not answer as OpenSearch does: {oddity}. Check the address, "
            "and its /q."
        )

    def _wait_as_asked(self) -> None:
        """Waits out the server's Retry-After, which holds for all searches that are running."""
        if (seconds := self._transport.seconds_to_wait) > _LONGEST_RETRY_AFTER_SECONDS:
            raise RetryableError(
                f"GRACC at {self.url} is busy, and asks for a wait of {seconds / 60:,.0f} minutes; "
                f"corehours waits {_LONGEST_RETRY_AFTER_SECONDS // 60} at most. Try after that."
            )
        if seconds:
            time.sleep(seconds)

    def _explain(self, error: Exception) -> CorehoursError:
        where = f"GRACC at {self.url}"
        cause = error.info if isinstance(error, exceptions.ConnectionError) else None
        if isinstance(cause, CorehoursError):
            return cause
        if isinstance(error, exceptions.SSLError) and "EOF" not in str(error):
            return CorehoursError(
                f"TLS to {where} failed: {_root_cause(error)}. If a private CA signed its "
                "certificate, set `ca_file` under [gracc], or COREHOURS_GRACC_CA_FILE."
            )
        # `requests` reports a timeout in the body as a broken connection.
        is_slow_body = isinstance(_deepest(cause), TimeoutError)
        if isinstance(error, exceptions.ConnectionTimeout) or is_slow_body:
            return RetryableError(
                f"{where} did not answer in time. Try later, or raise `timeout_seconds`."
            )
        if isinstance(error, exceptions.ConnectionError):
            return RetryableError(
                f"Cannot reach {where}: {_root_cause(error)}. Check the address, or try later."
            )
        if not isinstance(error, exceptions.TransportError):
            return CorehoursError(
                f"{where} did not answer in OpenSearch's JSON. Check the address, and its /q."
            )
        return self._explain_status(error)

    def _explain_status(self, error: exceptions.TransportError) -> CorehoursError:
        where, status, details = f"GRACC at {self.url}", error.status_code, str(error.args[1:])
        said = reason(error.info.get("error")) if isinstance(error.info, dict) else ""
        answer = f"HTTP {status}: {said}" if said else f"HTTP {status}"
        if status in (401, 403):
            return CorehoursError(
                f"{where} refused access (HTTP {status}). Set COREHOURS_GRACC_USER and "
                "COREHOURS_GRACC_PASSWORD, or COREHOURS_GRACC_TOKEN."
            )
        if "search_context_missing" in details:
            return PartialAnswerError(f"{where} dropped the search part-way. Try again.")
        if "index_not_found" in details:
            return self.no_index()
        if "missing shards" in details:
            down = sorted(set(re.findall(r"\[([^\[\]]+)\]\[\d+\]", details)))
            return LostShardsError(
                f"{where} has shards that are down, in {reason(', '.join(down))}. Try later."
            )
        if "index_closed" in details:
            return ClosedIndexError(
                f"{where} has a closed index that the search needs ({said}). Ask its operators to "
                "open it, or leave it out of the indices under [gracc]."
            )
        if status in (408, 429) or (isinstance(status, int) and status >= 500):
            return RetryableError(f"{where} is busy or failing ({answer}). Try later.")
        return CorehoursError(
            f"{where} refused the search ({answer}). Check the address, and its /q."
        )


def _deepest(error: Any) -> Any:
    while isinstance(error, BaseException) and (deeper := error.__cause__ or error.__context__):
        error = deeper
    return error


def _root_cause(error: exceptions.TransportError) -> str:
    cause = _deepest(error.info if isinstance(error.info, BaseException) else error)
    return str(
        getattr(cause, "verify_message", None) or getattr(cause, "strerror", None) or cause
    ).rstrip(".")


def _host(url: str) -> dict[str, Any]:
    try:
        parts = urlsplit(url)
        is_secure = parts.scheme == "https"
        port = parts.port or (443 if is_secure else 80)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise CorehoursError(
            f"{url} is not an address for GRACC. Write it like {config.PUBLIC_GRACC}."
        )
    return {"host": parts.hostname, "port": port, "use_ssl": is_secure, "url_prefix": parts.path}


def _credentials(host: dict[str, Any]) -> dict[str, Any]:
    user, password, token = (
        os.getenv(f"COREHOURS_GRACC_{n}", "") for n in ("USER", "PASSWORD", "TOKEN")
    )
    token = token.strip()
    if not (user or token):
        return {}
    if not host["use_ssl"] and not _is_loopback(host["host"]):
        raise CorehoursError("GRACC credentials are not sent unencrypted. Use an https:// address.")
    if not (token.isascii() and token.isprintable()):
        raise CorehoursError(
            "COREHOURS_GRACC_TOKEN holds characters that no token has. Set it again."
        )
    if token:
        return {"headers": {"authorization": f"Bearer {token}"}}
    return {"http_auth": (user.encode(), password.encode())}


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
