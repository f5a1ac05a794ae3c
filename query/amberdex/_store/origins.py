"""Where a remote index comes from: an HTTPS server or an S3 bucket."""

import ipaddress
from collections.abc import Iterator
from contextlib import closing
from typing import Any, Protocol
from urllib.parse import urlsplit

from amberdex._errors import InvalidRequest, quoted

_TIMEOUT_SECONDS = 5
_BLOCK = 1 << 20


class Unavailable(Exception):
    """`is_outage` tells an origin that does not answer from one that answers no."""

    def __init__(self, reason: str, *, is_outage: bool) -> None:
        super().__init__(reason)
        self.is_outage = is_outage


class Origin(Protocol):
    def read(self, name: str) -> Iterator[bytes]: ...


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

    def read(self, name: str) -> Iterator[bytes]:
        from http.client import HTTPException
        from urllib.error import HTTPError
        from urllib.request import Request, urlopen

        # Only the manifest ever changes, so only it must get past caches.
        headers = {} if "/" in name else {"Cache-Control": "no-cache"}
        try:
            with urlopen(
                Request(f"{self._base}/{name}{self._signature}", headers=headers), timeout=_TIMEOUT_SECONDS
            ) as body:
                while block := body.read(_BLOCK):
                    yield block
        except HTTPError as error:
            raise Unavailable(f"HTTP {error.code}", is_outage=error.code >= 500 or error.code == 429) from None
        except (OSError, HTTPException, ValueError) as error:
            raise Unavailable(type(getattr(error, "reason", error)).__name__, is_outage=True) from None


class S3Origin:
    """Credentials, region and endpoint come from the usual AWS settings."""

    def __init__(self, location: str, *, timeout: int = _TIMEOUT_SECONDS, attempts: int = 2) -> None:
        import boto3
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError

        self.bucket, _, prefix = location.removeprefix("s3://").partition("/")
        self.prefix = f"{prefix.strip('/')}/".lstrip("/")
        config = Config(connect_timeout=timeout, read_timeout=timeout, retries={"total_max_attempts": attempts})
        try:
            self.client: Any = boto3.session.Session().client("s3", config=config)
        except (BotoCoreError, ValueError) as error:
            raise InvalidRequest(f"The AWS settings cannot be used ({error}). Correct them.") from None

    def read(self, name: str) -> Iterator[bytes]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            with closing(self.client.get_object(Bucket=self.bucket, Key=self.prefix + name)["Body"]) as body:
                yield from body.iter_chunks(_BLOCK)
        except ClientError as error:
            is_outage = error.response["ResponseMetadata"].get("HTTPStatusCode", 500) >= 500
            raise Unavailable(error.response["Error"].get("Code", "refused"), is_outage=is_outage) from None
        except BotoCoreError as error:
            raise Unavailable(type(error).__name__, is_outage=True) from None
