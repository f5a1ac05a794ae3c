"""A kept conversation."""

from collections.abc import Iterator
from typing import Any

from amberdex_pipeline.formats.document import Conversation, Document
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.transcripts.wrappers import own_words
from amberdex_pipeline.project import kept

_REMEDY = "Restore the file from a backup, or delete it"


def detects(file: SourceFile) -> bool:
    return file.source.is_history


def read(file: SourceFile) -> Iterator[Document]:
    file.is_store = True
    header, (threads, damaged) = kept.read_header(file.path), kept.read_threads(file.path)
    ids = (message["id"] for thread in threads for message in thread.messages)
    if not (session := header.session if header else next(ids, "").partition(":")[0]):
        raise Unreadable(f"not a kept conversation. {_REMEDY}")
    for line in damaged:
        file.reject(f"damaged, so a kept message is lost. {_REMEDY}", line)
    for thread in threads:
        file.turn_to(Conversation(session, **_known(thread.about, kept.THREAD_FIELDS)))
        for message in thread.messages:
            values = {"path": file.relative, "replay_key": message["id"]} | _known(message, kept.MESSAGE_FIELDS)
            # An earlier release may have kept a wrapper that it did not know.
            if text := own_words(values.get("role", ""), values.pop("text")):
                yield Document(text=text, kind="message", scope=thread.scope, session=session, **values)


def _known(values: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: values[name] for name in names if name in values}
