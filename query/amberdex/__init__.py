"""Search an amberdex index. The names in `__all__` are the public Python interface."""

from importlib import import_module
from typing import TYPE_CHECKING

from amberdex._core.errors import AccessDenied, AmberdexError, InvalidRequest, NotFound, UnusableIndex

if TYPE_CHECKING:
    from amberdex._index import Index, open
    from amberdex._results import (
        Brief,
        BriefEntry,
        Document,
        Hit,
        Memories,
        Memory,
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

__version__ = "2.0.0"

__all__ = [
    "AccessDenied",
    "AmberdexError",
    "Brief",
    "BriefEntry",
    "Document",
    "Hit",
    "Index",
    "InvalidRequest",
    "Memories",
    "Memory",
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


if not TYPE_CHECKING:  # a type checker would take any name for known

    def __getattr__(name):
        """On first use, since most of a hook's events need none of them."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("amberdex._index" if name in ("Index", "open") else "amberdex._results"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
