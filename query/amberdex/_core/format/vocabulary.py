"""The vocabulary that the tables share. `artifacts/format.md` specifies them."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # a hook needs only the names here
    from datetime import datetime

GLOBAL_SCOPE = "user:default"
# With a checkpoint's id, the tag of the commit that names it and of the request that it ends with.
CHECKPOINT_TAG = "checkpoint:"
KINDS = ("memory", "note", "code", "message", "commit")
STATUSES = ("Unconsolidated", "Working", "Core", "Deprecated")
MODES = ("hybrid", "lexical", "semantic")
ROLES = ("user", "assistant", "system", "tool")
# Each relation reads from the subject to the entry: "this file was edited_in that conversation". In the order shown.
RELATIONS = (
    "edited",
    "committed",
    "edited_in",
    "committed_in",
    "mentions",
    "mentioned_by",
    "references",
    "referenced_by",
    "used_by",
    "uses",
    "read",
    "read_in",
    "similar",
)

# The length of the hashes by which a rebuild recognises a document or a vector.
DIGEST_BYTES = 16

# Up to this many vectors, an exact scan is as quick as a sketch with rescoring.
EXACT_UP_TO = 1024

# The `updated_at` of a document that has no date. It sorts before every time.
UNDATED = -(1 << 62)


class Trait:
    """Bits of `documents.traits`."""

    TEST = 1
    EXAMPLE = 2
    VENDORED = 4
    SUPERSEDED = 8
    SUBAGENT = 16
    SOURCE_FILE = 32
    # Set on the first document of a session and of a thread, and on every document that is in none.
    OPENS_CONVERSATION = 64
    OPENS_THREAD = 128
    # Not sent by `publish` and `bundle`. Ranking does not see it, as it keeps only the low byte.
    PRIVATE = 256
    # Beside SUPERSEDED, if that is owed to private documents alone and so goes when they do.
    SUPERSEDED_PRIVATELY = 512
    # An assistant's message that only says what it is about to do, or a sub-agent's that its parent has as a report.
    NARRATION = 1024
    # What a sub-agent told the agent that sent it.
    REPORT = 2048
    # A user's message that only asks a question or pastes an error.
    ASKS = 4096
    # A memory or a note that cites files.
    CITES = 8192


def to_milliseconds(moment: "datetime") -> int:
    """A time without a zone is UTC, so that no machine's zone changes an index or an answer."""
    from datetime import UTC, datetime, timedelta

    since_epoch = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(1970, 1, 1, tzinfo=UTC)
    return since_epoch // timedelta(milliseconds=1)


def to_iso(milliseconds: int | None) -> str | None:
    if milliseconds is None:
        return None
    from datetime import datetime, timedelta

    moment = datetime(1970, 1, 1) + timedelta(milliseconds=milliseconds)
    return moment.isoformat(timespec="milliseconds" if milliseconds % 1000 else "seconds") + "Z"
