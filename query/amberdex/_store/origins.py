"""Where a remote index comes from: an HTTPS server or an S3 bucket."""

import ipaddress
import os
from collections.abc import Iterator
from contextlib import closing
from typing import Any, Protocol
from urllib.parse import unquote, urlsplit

from amberdex._errors import InvalidRequest, quoted
from amberdex._store.task import MOST_THREADS

_TIMEOUT_SECONDS = 5
_BLOCK = 1 << 20


class Unavailable(Exception):
    """`is_outage` tells an origin that does not answer from one that answers no."""

    def __init__(self, reason: str, *, is_outage: bool) -> None:
        super().__init__(reason)
        self.is_outage = is_outage


class NoRanges(Exception):
    """The origin sends only whole files."""


class Origin(Protocol):
    def read(self, name: str, span: tuple[int, int] | None = None) -> Iterator[bytes]:
        """The file, or its bytes in [start, stop)."""


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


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
    if (url.scheme == "https" and url.netloc) or (url.scheme == "http" and is_loopback(url.hostname)):
        return _WebOrigin(location)
    raise InvalidRequest(f"{shown} is not an index location. Use a folder, s3://BUCKET/PREFIX or https://.")


class _WebOrigin:
    def __init__(self, location: str) -> None:
        base, mark, signature = location.partition("?")
        self._base = base.removesuffix("/manifest.json").rstrip("/").replace(" ", "%20")
        self._signature = mark + signature
        self._connections = _connection_pool(base)

    def read(self, name: str, span: tuple[int, int] | None = None) -> Iterator[bytes]:
        from urllib3.exceptions import HTTPError

        # Only the manifest ever changes, so only it must get past caches.
        headers = {} if "/" in name else {"Cache-Control": "no-cache"}
        if span:
            headers["Range"] = _range_header(span)
        try:
            url = f"{self._base}/{name}{self._signature}"
            response = self._connections.request("GET", url, headers=headers, preload_content=False)
            with closing(response):
                if response.status >= 300:
                    is_outage = response.status >= 500 or response.status == 429
                    raise Unavailable(f"HTTP {response.status}", is_outage=is_outage)
                if span and response.status != 206:
                    raise NoRanges
                yield from response.stream(_BLOCK)
        except (HTTPError, OSError, ValueError) as error:
            raise Unavailable(type(getattr(error, "reason", None) or error).__name__, is_outage=True) from None


def _connection_pool(url: str) -> Any:
    """Connections are kept, since a query sends many small requests."""
    import ssl

    import urllib3

    # A kept connection may have been closed meanwhile, so a failed read is tried once more.
    retries = urllib3.Retry(total=6, connect=0, read=1, other=0, redirect=5, respect_retry_after_header=False)
    options: dict[str, Any] = {"maxsize": MOST_THREADS, "timeout": _TIMEOUT_SECONDS, "retries": retries}
    if url.startswith("https:"):
        options["ssl_context"] = ssl.create_default_context()
    if proxy := _proxy_for(url):
        login = urllib3.util.parse_url(proxy).auth
        headers = urllib3.make_headers(proxy_basic_auth=unquote(login)) if login else None
        return urllib3.ProxyManager(proxy if "://" in proxy else f"http://{proxy}", proxy_headers=headers, **options)
    return urllib3.PoolManager(**options)


def _proxy_for(url: str) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    proxy = getproxies().get(parts.scheme)
    return proxy if proxy and not proxy_bypass(parts.netloc) else None


def _range_header(span: tuple[int, int]) -> str:
    return f"bytes={span[0]}-{span[1] - 1}"


class S3Origin:
    """Credentials, region and endpoint come from the usual AWS settings."""

    def __init__(self, location: str, *, timeout: int = _TIMEOUT_SECONDS, attempts: int = 2) -> None:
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
        from botocore.exceptions import BotoCoreError, ClientError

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
        except BotoCoreError as error:
            raise Unavailable(type(error).__name__, is_outage=True) from None
