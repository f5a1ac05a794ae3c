"""What of the software decides an index's bytes, so that an upgrade reads and writes all anew."""

import os
import sys
from functools import cache

import amberdex

# Raise this when the same files give other documents, chunks or tables. tests/release/test_promises.py notices.
REVISION = 8


@cache
def installation() -> tuple[object, ...]:
    """It changes with any upgrade. Asking each library for its version would be much of an idle refresh."""
    folders = (folder for folder in sys.path if os.path.basename(folder) in ("site-packages", "dist-packages"))
    installed = [name for folder in filter(os.path.isdir, folders) for name in os.listdir(folder)]
    return (
        amberdex.__version__,
        REVISION,
        sys.version_info[:2],
        sorted(n for n in installed if n.endswith(".dist-info")),
    )
