"""The filter by tags. As in Obsidian, a tag covers those nested below it, and may be written with its `#`."""

from collections.abc import Iterable

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.store.corpus import Corpus
from amberdex._core.text.analyzer import unicode_forms


def tagged(corpus: Corpus, tags: Iterable[str]) -> Array:
    """The numbers of the documents with any of the tags, in no order."""
    names = {form for tag in tags for name in (tag, tag.lstrip("#").rstrip("/")) for form in unicode_forms(name)}

    def nested(wanted: tuple[int, str]) -> Array:
        segment, name = wanted
        return corpus.segments[segment].every("tags", f"{name}/")[1] + corpus.document_starts[segment]

    below = corpus.each(nested, [(segment, name) for segment in range(len(corpus.segments)) for name in names])
    return np.concatenate([corpus.lookup("tags", names), *below])
