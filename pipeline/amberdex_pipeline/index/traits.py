"""The bits by which ranking knows a document."""

import re

from amberdex._core.format.vocabulary import Trait
from amberdex_pipeline.formats.document import Document

_BY_PATH = {
    Trait.TEST: re.compile(
        r"(?:^|[/.])(?i:tests?|__tests__|specs?|testdata|fixtures|__mocks__|e2e)/|(?:^|/)(?:test_|conftest\.)"
        r"|(?:[_.](?:tests?|spec)|(?:^|/)tests?|[a-z]Tests?)\.\w+$"
    ),
    Trait.EXAMPLE: re.compile(r"(?:^|/)_?(?:examples?|samples?|demos?|bench(?:es|marks?))/(?<!com/example/)", re.I),
    Trait.VENDORED: re.compile(r"(?:^|/)_?(?:vendor(?:ed)?|third[_-]?party|node_modules|site-packages)/", re.I),
}


def traits_of(document: Document) -> int:
    traits = Trait.SUBAGENT * document.subagent | Trait.PRIVATE * document.private
    traits |= Trait.OPENS_CONVERSATION * document.opens_conversation | Trait.OPENS_THREAD * document.opens_thread
    if document.superseded or document.status == "Deprecated":
        traits |= Trait.SUPERSEDED
    if document.superseded_privately and document.status != "Deprecated":
        traits |= Trait.SUPERSEDED_PRIVATELY
    if document.kind == "code" and document.path and document.named_by_path:
        traits |= sum(trait for trait, pattern in _BY_PATH.items() if pattern.search(document.path))
        traits |= Trait.SOURCE_FILE
    return traits
