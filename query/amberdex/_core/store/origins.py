"""Where a remote index comes from: an HTTPS server or an S3 bucket."""

import os
from collections.abc import Iterator
from contextlib import closing
from typing import Any, Protocol
from urllib.parse import urljoin, urlsplit

from amberdex._core.errors import InvalidRequest, quoted
from amberdex._core.store.connections import TIMEOUT_SECONDS, connection_pool, is_protected, what_happened
from amberdex._core.store.threads import MOST_THREADS

_BLOCK = 1 << 20
_MOST_REDIRECTS = 5
# For a failure that is quick and often passes, such as a cut connection.
RETRIES = 2


class Unavailable(Exception):
    """`is_outage` tells an origin that does not answer from one that answers no."""

    def __init__(self, reason: str, *, is_outage: bool, retries: int = 0) -> None:
        super().__init__(reason)
        self.retries = retries
        self.is_outage = is_outage


class NoRanges(Exception):
    """The origin sends only whole files."""


class Origin(Protocol):
    def read(self, name: str, span: tuple[int, int] | None = None) -> Iterator[bytes]:
        """The file, or its bytes in [start, stop)."""


def origin_at(location: str) -> Origin:
    shown = quoted(location.partition("?")[0])
    try:
        url = urlsplit(location)
        _ = url.port
    except ValueError:
        raise InvalidRequest(f"{shown} is not a valid URL. Correct it.") from None
    if url.username:
        raise InvalidRequest("The index URL has a user name in it. Use a signed query string, or s3://.")
    if url.scheme == "s3" and url.netloc:
        return S3Origin(location)
    if is_protected(location):
        return _WebOrigin(location)
    raise InvalidRequest(f"{shown} is not an index location. Use a folder, s3://BUCKET/PREFIX or https://.")


class _WebOrigin:
    def __init__(self, location: str) -> None:
        base, mark, signature = location.partition("?")
        self._base = base.removesuffix("/manifest.json").rstrip("/").replace(" ", "%20")
        self._signature = mark + signature
        # By scheme and host. Connections are kept, since a query sends many small requests.
        self._pools = {urlsplit(base)[:2]: connection_pool(base)}

    def read(self, name: str, span: tuple[int, int] | None = None) -> Iterator[bytes]:
        from urllib3.exceptions import HTTPError

        # Only the manifest ever changes, so only it must get past caches.
        headers = {} if "/" in name else {"Cache-Control": "no-cache", "Accept-Encoding": "gzip"}
        if span:
            headers["Range"] = _range_header(span)
        try:
            with closing(self._get(f"{self._base}/{name}{self._signature}", headers)) as response:
                # A range of a file that is stored compressed counts other bytes, and may lie past its end.
                is_encoded = response.headers.get("Content-Encoding", "identity") != "identity"
                if span and (response.status in (200, 416) or (response.status == 206 and is_encoded)):
                    raise NoRanges
                if response.status >= 300:
                    raise _refusal(response.status)
                yield from response.stream(_BLOCK, decode_content=True)
        except (HTTPError, OSError, ValueError) as error:
            raise Unavailable(what_happened(error), is_outage=True, retries=_retries_after(error)) from None

    def _get(self, url: str, headers: dict[str, str]) -> Any:
        for _ in range(_MOST_REDIRECTS + 1):
            host = urlsplit(url)[:2]
            pool = self._pools.get(host) or self._pools.setdefault(host, connection_pool(url))
            response = pool.request("GET", url, headers=pool.headers | headers, preload_content=False, redirect=False)
            if not (target := response.get_redirect_location()):
                return response
            response.close()
            url = urljoin(url, target)
            if not is_protected(url) or (host[0], urlsplit(url).scheme) == ("https", "http"):
                raise Unavailable("it redirects to a URL that is not https://, which is refused", is_outage=False)
        raise Unavailable(f"it redirects more than {_MOST_REDIRECTS} times", is_outage=False)


def _refusal(status: int) -> Unavailable:
    from http.client import responses

    is_outage = status >= 500 or status in (408, 429)
    reason = f"HTTP {status} {responses.get(status, '')}".strip()
    return Unavailable(reason, is_outage=is_outage, retries=RETRIES if is_outage else 0)


def _retries_after(error: Exception) -> int:
    import ssl

    from urllib3.exceptions import ProtocolError, ReadTimeoutError, SSLError

    if isinstance(error, ReadTimeoutError):  # slow to find out, but a kept connection may have died unnoticed
        return 1
    is_cut_tls = isinstance(error, SSLError) and not isinstance(error.args[0], ssl.SSLCertVerificationError)
    return RETRIES if is_cut_tls or isinstance(error, ProtocolError) else 0


def _range_header(span: tuple[int, int]) -> str:
    return f"bytes={span[0]}-{span[1] - 1}"


class S3Origin:
    """Credentials, region and endpoint come from the usual AWS settings."""

    def __init__(self, location: str, *, timeout: int = TIMEOUT_SECONDS, attempts: int = 2) -> None:
        import boto3
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError

        self.bucket, _, prefix = location.removeprefix("s3://").partition("/")
        self.prefix = f"{prefix.strip('/')}/".lstrip("/")
        config = Config(
            connect_timeout=timeout,
            read_timeout=timeout,
            retries={"total_max_attempts": attempts},
            max_pool_connections=MOST_THREADS,
        )
        try:
            session = boto3.session.Session()
            self.client: Any = session.client("s3", config=config)
            if ".amazonaws." not in self.client.meta.endpoint_url:
                # Other stores refuse the checksums that boto3 adds by default. Readers check every byte anyway.
                settings = ("request_checksum_calculation", "response_checksum_validation")
                fewer = {name: "when_required" for name in settings if f"AWS_{name.upper()}" not in os.environ}
                self.client = session.client("s3", config=config.merge(Config(**fewer)))
        except (BotoCoreError, ValueError) as error:
            raise InvalidRequest(f"The AWS settings cannot be used ({error}). Correct them.") from None

    def read(self, name: str, span: tuple[int, int] | None = None) -> Iterator[bytes]:
        from botocore.exceptions import BotoCoreError, ClientError, IncompleteReadError, ResponseStreamingError

        try:
            part = {"Range": _range_header(span)} if span else {}
            response = self.client.get_object(Bucket=self.bucket, Key=self.prefix + name, **part)
            with closing(response["Body"]) as body:
                if span and "ContentRange" not in response:
                    raise NoRanges
                yield from body.iter_chunks(_BLOCK)
        except ClientError as error:
            is_outage = error.response["ResponseMetadata"].get("HTTPStatusCode", 500) >= 500
            raise Unavailable(error.response["Error"].get("Code", "refused"), is_outage=is_outage) from None
        except (IncompleteReadError, ResponseStreamingError):  # boto3 retries only until the body starts
            raise Unavailable("the connection was cut", is_outage=True, retries=RETRIES) from None
        except BotoCoreError as error:
            raise Unavailable(type(error).__name__, is_outage=True) from None
