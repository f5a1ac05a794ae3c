"""A document without what its writer marked as private, and a conversation's title without a trace of it."""

import re

from amberdex_pipeline.common.languages import MARKDOWN
from amberdex_pipeline.formats.document import Conversation, Document
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.redaction.private_text import without_private

_LISTS = ("tags", "aliases", "excludes", "references", "conflicts", "supersedes", "source_links")
_BETWEEN_ITEMS = "\x1f"
# Chinese and Japanese put no space between words, so there each character counts.
_WORD = re.compile(r"[\u2e80-\ud7af]|[^\W\u2e80-\ud7af]{3,}")


def leave_out_private(document: Document, file: SourceFile) -> bool:
    """False if nothing is left of the document."""
    whole = (document.id, document.title, document.text)
    if not _is_source_code(document):
        _leave_out_of_text(document, file)
    document.id = without_private(document.id)
    document.title = document.title and (without_private(document.title).strip() or None)
    document.properties = document.properties and (without_private(document.properties) or None)
    for name in _LISTS:
        # Joined again, since a reader may have split the text between two tags at its commas.
        joined = _BETWEEN_ITEMS.join(getattr(document, name))
        if (public := without_private(joined)) != joined:
            setattr(document, name, [item.strip() for item in public.split(_BETWEEN_ITEMS)])
    if whole == (document.id, document.title, document.text):
        return True
    has_own_title = document.title and not document.named_by_path and document.kind != "message"
    return bool(document.id.strip() and (document.text.strip() or has_own_title))


def public_title(title: str, conversation: Conversation, file: SourceFile) -> str | None:
    """An agent makes a title from the prompts, and so may retell what was private without its tags."""
    public = without_private(title).strip()
    return public if public and _words(public).isdisjoint(file.private_words.get(conversation, ())) else None


def _is_source_code(document: Document) -> bool:
    if document.language == MARKDOWN:
        return False
    return document.kind == "code" or (document.verbatim and document.language is not None)


def _leave_out_of_text(document: Document, file: SourceFile) -> None:
    public = without_private(document.text, keeping_lines=document.verbatim)
    if public == document.text:
        return
    if document.kind == "message":
        file.private_words.setdefault(file.conversation, set()).update(_words(document.text) - _words(public))
        file.bookmark.is_usable = False  # a later title must meet these words too, and they may not be stored
    document.text = public if document.verbatim else public.strip()


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
