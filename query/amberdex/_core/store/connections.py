"""How amberdex connects to a web server, be it an index's origin or another amberdex."""

import ipaddress
from typing import Any
from urllib.parse import unquote, urlsplit

from amberdex._core.errors import InvalidRequest, quoted
from amberdex._core.store.threads import MOST_THREADS

TIMEOUT_SECONDS = 5


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_protected(url: str) -> bool:
    """Whether nobody on the network can read or change what is sent."""
    parts = urlsplit(url)
    return bool(parts.netloc) and (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname)))


def connection_pool(url: str, timeout: float = TIMEOUT_SECONDS) -> Any:
    """A urllib3 manager for the URL's host, which neither retries nor follows a redirect.

    A request's own headers replace the manager's, so send `pool.headers | yours`.
    """
    import ssl

    import urllib3

    if not is_protected(url):
        raise InvalidRequest(f"{quoted(url.partition('?')[0])} is not encrypted. Use https://, or http:// on loopback.")
    # Some hosts refuse the agent strings of Python's libraries.
    headers = {"User-Agent": "amberdex"}
    options: dict[str, Any] = {"headers": headers, "maxsize": MOST_THREADS, "timeout": timeout, "retries": False}
    if urlsplit(url).scheme == "https":
        options["ssl_context"] = ssl.create_default_context()
    if not (proxy := _proxy_for(url)):
        return urllib3.PoolManager(**options)
    try:
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        login = urllib3.util.parse_url(proxy).auth
        proxy_headers = urllib3.make_headers(proxy_basic_auth=unquote(login)) if login else None
        return urllib3.ProxyManager(proxy, proxy_headers=proxy_headers, **options)
    except ValueError:
        raise InvalidRequest("The proxy is not an http:// or https:// URL. Correct HTTPS_PROXY.") from None


def what_happened(error: BaseException) -> str:
    """For an error of a pool's request. Its own message could quote a signed URL."""
    import ssl

    from urllib3 import exceptions

    cause = error.args[0] if error.args else None
    if isinstance(cause, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {cause.verify_message}; SSL_CERT_FILE can name a private authority"
    meanings = {
        exceptions.ProxyError: "the proxy cannot be reached, or refuses",
        exceptions.NameResolutionError: "the host's name is not known",
        exceptions.NewConnectionError: "nothing accepts connections there",
        exceptions.TimeoutError: "it did not answer in time",
        exceptions.SSLError: "the TLS connection failed",
        exceptions.DecodeError: "its compressed answer is damaged",
        exceptions.ProtocolError: "the connection was cut",
        exceptions.LocationValueError: "the URL is not valid",
    }
    return next((meaning for kind, meaning in meanings.items() if isinstance(error, kind)), type(error).__name__)


def _proxy_for(url: str) -> str | None:
    """Plain HTTP stays on this machine, so it never goes to a proxy."""
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    proxy = getproxies().get("https") if parts.scheme == "https" else None
    return proxy if proxy and not proxy_bypass(parts.netloc) else None
