"""The connection to a GRACC server: TLS, credentials, retries, and what its errors mean."""

import gzip
import ipaddress
import os
import time
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import urlsplit

import orjson
from opensearchpy import JSONSerializer, OpenSearch, RequestsHttpConnection, exceptions

from corehours import config
from corehours.errors import CorehoursError, RetryableError

_FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 30

_Result = TypeVar("_Result")


class _Orjson(JSONSerializer):
    def loads(self, s: str) -> Any:
        return orjson.loads(s)


class _Connection(RequestsHttpConnection):
    """Goes through the site's proxy, if it has one."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if ca_file := options["ca_certs"]:  # Else REQUESTS_CA_BUNDLE would overrule it.
            merge = self.session.merge_environment_settings
            self.session.merge_environment_settings = (  # type: ignore[method-assign]
                lambda *arguments: merge(*arguments) | {"verify": ca_file}
            )

    def _gzip_compress(self, body: Any) -> bytes:
        return gzip.compress(body, 1)  # At its own level, 9, this takes longer than the search.


class PartialAnswerError(RetryableError):
    """The server answered, but with less than the whole result."""


class Client:
    def __init__(self, url: str, settings: config.Gracc) -> None:
        self.url, self._retries = url, settings.retries
        if settings.ca_file and not os.path.isfile(settings.ca_file):
            raise CorehoursError(f"The CA file {settings.ca_file} does not exist. Mend `ca_file`.")
        host = _host(url)
        self.api = OpenSearch(
            hosts=[host],
            connection_class=_Connection,
            serializer=_Orjson(),
            http_compress=True,
            verify_certs=True,
            ca_certs=settings.ca_file or None,
            timeout=settings.timeout_seconds or None,
            max_retries=0,  # Its own retries do not wait.
            **_credentials(host),
        )

    def attempts(self) -> range:
        return range(self._retries + 1)

    def wait_or_raise(self, attempt: int, error: RetryableError) -> None:
        if attempt == self._retries:
            raise error from None
        time.sleep(min(_FIRST_WAIT_SECONDS * 2**attempt, _LONGEST_WAIT_SECONDS))

    def request(self, send: Callable[[], _Result]) -> _Result:
        for attempt in self.attempts():
            try:
                return send()
            except (exceptions.OpenSearchException, orjson.JSONDecodeError) as failure:
                error = self._explain(failure)
                if type(error) is not RetryableError:
                    raise error from None
                self.wait_or_raise(attempt, error)
        raise AssertionError

    def _explain(self, error: Exception) -> CorehoursError:
        where = f"GRACC at {self.url}"
        if isinstance(error, exceptions.SSLError) and "EOF" not in str(error):
            return CorehoursError(
                f"TLS to {where} failed: {_root_cause(error)}. If a private CA signed its "
                "certificate, set `ca_file` under [gracc], or COREHOURS_GRACC_CA_FILE."
            )
        if isinstance(error, exceptions.ConnectionTimeout):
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
        status, details = error.status_code, str(error.args[1:])
        if status in (401, 403):
            return CorehoursError(
                f"{where} refused access (HTTP {status}). Set COREHOURS_GRACC_USER and "
                "COREHOURS_GRACC_PASSWORD, or COREHOURS_GRACC_TOKEN."
            )
        if "search_context_missing" in details:
            return PartialAnswerError(f"{where} dropped the search part-way. Try again.")
        if "index_not_found" in details:
            return no_index(self.url)
        if status in (408, 429) or (isinstance(status, int) and status >= 500):
            return RetryableError(f"{where} is busy or failing (HTTP {status}). Try later.")
        return CorehoursError(
            f"{where} refused the search (HTTP {status}). Check the address, and its /q."
        )


def no_index(url: str) -> CorehoursError:
    return CorehoursError(
        f"No index at {url} matches the pattern. Check the address, and `index` under [gracc]."
    )


def _root_cause(error: exceptions.TransportError) -> str:
    cause: BaseException = error.info if isinstance(error.info, BaseException) else error
    while deeper := cause.__cause__ or cause.__context__:
        cause = deeper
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
