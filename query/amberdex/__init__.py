"""Search an amberdex index. The names in `__all__` are the public Python interface."""

from amberdex._core.errors import AccessDenied, AmberdexError, InvalidRequest, NotFound, UnusableIndex
from amberdex._index import Index, open
from amberdex._results import (
    Document,
    Hit,
    Pack,
    PackEntry,
    Related,
    RelatedEntry,
    Response,
    Session,
    Sessions,
    Status,
    Verification,
)

__version__ = "1.1.0"

__all__ = [
    "AccessDenied",
    "AmberdexError",
    "Document",
    "Hit",
    "Index",
    "InvalidRequest",
    "NotFound",
    "Pack",
    "PackEntry",
    "Related",
    "RelatedEntry",
    "Response",
    "Session",
    "Sessions",
    "Status",
    "UnusableIndex",
    "Verification",
    "open",
]
