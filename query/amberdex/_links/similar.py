"""Other documents of the same kind whose vectors are near the subject's."""

from collections.abc import Iterator

import numpy as np

from amberdex._core.format.manifest import Calibration
from amberdex._core.format.vectors import decode
from amberdex._core.text.drafts import unit_sum
from amberdex._links.subject import Link, Subject
from amberdex._search.retrieve.meaning import Meaning

# On the model's scale, where 1 is a question and its answer. Two texts of one kind are closer than that by nature.
_LEAST_CLOSENESS = 1.3
_CANDIDATES = 48


def similar(subject: Subject, calibration: Calibration) -> Iterator[Link]:
    corpus, layout = subject.corpus, subject.corpus.layout
    if layout.is_narration[subject.document]:  # its vector is not of its text
        return
    is_other = (layout.kind == layout.kind[subject.document]) & ~layout.is_narration
    is_other &= layout.conversation != layout.conversation[subject.document]
    # Drafts and final vectors are two spaces, so only the one of the subject's first chunk is compared.
    is_draft = corpus.is_draft.item(subject.chunks[0])
    own = np.array([chunk for chunk in subject.chunks if corpus.is_draft[chunk] == is_draft])
    allowed = is_other.take(layout.chunk_document) & (corpus.is_draft == is_draft)
    if not allowed.any():
        return
    corpus.open_vectors()
    vector = unit_sum(decode(corpus.vector_codes(own)))
    meaning = Meaning(None, vector, calibration) if is_draft else Meaning(vector, None, calibration)
    chunks = np.sort(meaning.nearest(corpus, _CANDIDATES, allowed))
    cosines = meaning.cosines(corpus, chunks)
    least = calibration.unrelated + _LEAST_CLOSENESS * (calibration.related - calibration.unrelated)
    for at in (-cosines).argsort(kind="stable").tolist():
        if cosines[at] >= least:
            document = layout.chunk_document.item(chunks[at])
            yield Link("similar", document, f"meaning {cosines[at]:.2f}", chunks.item(at), is_certain=False)
