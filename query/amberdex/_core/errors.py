"""Every failure that a caller can meet, with its exit status and HTTP status."""

from collections.abc import Iterable


class AmberdexError(Exception):
    """The base of all errors. The message names the cause and the remedy."""

    code = "error"
    exit_status = 2
    http_status = 400


class InvalidRequest(AmberdexError):
    """A wrong call, or input that was refused."""

    code = "invalid_request"


class AccessDenied(AmberdexError):
    """The caller's grant does not cover the request."""

    code = "forbidden"
    http_status = 403


class NotFound(AmberdexError):
    """No visible document has this id."""

    code = "not_found"
    exit_status = 1
    http_status = 404


class UnusableIndex(AmberdexError):
    """The index or its model is missing, damaged, unreachable or too new."""

    code = "unusable_index"
    exit_status = 3
    http_status = 503


class OutdatedIndex(UnusableIndex):
    """The index has an earlier format, which only `amberdex migrate` reads."""


class NoSemantics(UnusableIndex):
    """The model or the vectors cannot be used; words alone still can."""


class NoReranker(UnusableIndex):
    """The reranker cannot be used; the fused order still can."""


NO_MODEL = "This index was built with --model none."
REBUILD = "Run `amberdex build` again, or restore the index from a copy."
MIGRATE = "An earlier release wrote the index. Run `amberdex migrate --index LOCATION`, which needs no sources."


def public_part(cause: str) -> str:
    """What any caller may learn of why an index is unusable. The rest may name a folder or a bucket."""
    return MIGRATE if MIGRATE in cause else ""


def damaged(fault: str) -> UnusableIndex:
    return UnusableIndex(f"The index is damaged: {fault}. {REBUILD}")


def choices(values: Iterable[str], most: int = 40) -> str:
    """The valid values, for an error message of bounded length."""
    listed = list(values)
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def quoted(value: object) -> str:
    """A caller's value, safe and short enough to repeat in a message."""
    try:
        text = repr(value)
    except (ValueError, RecursionError):  # a huge integer, a deep list
        return "that value"
    return text if len(text) <= 100 else text[:99] + "…"
