"""The server's log: one JSON object a line, on stderr."""

import json
import sys
from typing import Any

# Details name buckets and folders, so they go to the log alone.
UNAVAILABLE = "The index cannot be used now. Try again later; the server's log has the cause."


def log(**fields: Any) -> None:
    sys.stderr.write(json.dumps(fields) + "\n")
    sys.stderr.flush()
