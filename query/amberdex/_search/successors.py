"""The memories and notes that have taken a superseded one's place."""

from amberdex._core.format.citations import SUPERSEDED_BY
from amberdex._core.format.vocabulary import KINDS, Trait
from amberdex._core.store.corpus import Corpus

_NOTE = KINDS.index("note")
_SUPERSEDED_TAG = "superseded-by:"


def successor_ids(corpus: Corpus, document: int) -> list[str]:
    is_marked = corpus.layout.traits.item(document) & Trait.SUPERSEDED
    return [row.id for row in corpus.documents(successors(corpus, document))] if is_marked else []


def successors(corpus: Corpus, document: int) -> list[int]:
    """The newest first. Ids hold within a scope."""
    row, own = corpus.documents([document])[0], corpus.entry_of(document)
    named = [tag[len(_SUPERSEDED_TAG) :] for tag in row.tags if tag.lower().startswith(_SUPERSEDED_TAG)]
    named += [each.removeprefix(SUPERSEDED_BY) for each in row.mentions if each.startswith(SUPERSEDED_BY)]
    found = {
        *corpus.lookup("supersedes", [row.id, *row.names], own.scope).tolist(),
        *(number for field in ("id", "names") for number in corpus.lookup(field, named, own.scope).tolist()),
    }

    def counts(number: int) -> bool:
        return corpus.layout.kind.item(number) <= _NOTE and (own.archived or not corpus.entry_of(number).archived)

    return sorted(filter(counts, found), key=lambda number: (-corpus.layout.updated_at.item(number), number))
