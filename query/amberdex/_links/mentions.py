"""Between memories or notes and the files and symbols that they name."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from amberdex._core.format.citations import SUPERSEDED, names_among, overlap
from amberdex._core.format.vocabulary import GLOBAL_SCOPE, KINDS, Trait
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.kept import kept
from amberdex._core.text.analyzer import Analyzer
from amberdex._links.cited import cited_by
from amberdex._links.names import declarations, is_distinctive, occurrences
from amberdex._links.subject import Link, Subject, whole_word

_PROSE = KINDS.index("note")
_MOST_READ = 40
_MOST_CHUNKS_READ = 64
_NAME = re.compile(r"[A-Za-z_]\w+")
_QUOTED = re.compile(r"`(?:[\w.]+\.)?(\w+)(?:\(\))?`")


def mentioned_by(subject: Subject, analyzer: Analyzer) -> Iterator[Link]:
    corpus, layout = subject.corpus, subject.corpus.layout
    by_symbol = []
    for found in occurrences(subject.names, corpus, analyzer):
        chunks = found.others[layout.kind[layout.chunk_document[found.others]] <= _PROSE][:_MOST_READ].tolist()
        if chunks and declarations(found, corpus, subject.scope).keys() == {subject.document}:
            for chunk, row in zip(chunks, corpus.chunks(chunks), strict=True):
                document = layout.chunk_document.item(chunk)
                if found.name in _symbols_in(row.text) and _may_speak_of(corpus, document, subject.scope):
                    reason, is_close = f"names {found.name}", bool(subject.span)
                    by_symbol.append(Link("mentioned_by", document, reason, chunk, [found.name], is_close, False))
    links = [*by_symbol, *_naming_the_file(subject)] if subject.span else [*_naming_the_file(subject), *by_symbol]
    links.sort(key=lambda link: layout.kind.item(link.document))  # memories before notes
    superseded = []
    for link in [*citing(subject), *links]:
        if layout.traits.item(link.document) & Trait.SUPERSEDED:
            superseded.append(link._replace(reason=link.reason + SUPERSEDED, is_close=False))
        else:
            yield link
    yield from superseded


def mentions(subject: Subject, analyzer: Analyzer) -> Iterator[Link]:
    corpus, text = subject.corpus, "\n".join(subject.lines)
    scope = subject.scope if subject.scope.startswith("project:") else None
    for cited in cited_by(corpus, subject.document):
        if cited.file is not None:
            chunk = cited.span and corpus.chunk_at(cited.file, cited.span[0])
            reason = f"is cited as {cited.place}{', and has changed' * cited.has_changed}"
            yield Link("mentions", cited.file, reason, chunk, cited=cited.span)
    for mention in names_among(subject.row.mentions):
        files = files_called(corpus, mention, scope)
        if len(files) == 1 and (not subject.span or mention in text):
            yield Link("mentions", files[0], f"is named as {mention}")
    for found in occurrences(_symbols_in(text), corpus, analyzer):
        if len(declared := declarations(found, corpus, scope)) == 1:
            [(document, chunk)] = declared.items()
            yield Link("mentions", document, f"declares {found.name}", chunk, [found.name], is_certain=False)


def _symbols_in(text: str) -> list[str]:
    """A plain word is a symbol only between backticks, and there only as a type or with its parentheses."""
    quoted = [found[1] for found in _QUOTED.finditer(text) if found[1][0].isupper() or found[0].endswith(")`")]
    return [*filter(is_distinctive, _NAME.findall(text)), *quoted]


def citing(subject: Subject) -> list[Link]:
    """Those that cite the very lines come first, and then the newest."""
    corpus, layout, links = subject.corpus, subject.corpus.layout, []
    for memory in layout.citing.tolist() if subject.location else ():
        if corpus.entry_of(memory).scope in (subject.scope, GLOBAL_SCOPE):
            for cited in (cited for cited in cited_by(corpus, memory) if cited.file == subject.document):
                is_close = bool(subject.span and cited.span and overlap(subject.span, cited.span))
                links.append(Link("mentioned_by", memory, f"cites {cited.place}", is_close=is_close, cited=cited.span))
    return sorted(links, key=lambda link: (not link.is_close, -layout.updated_at.item(link.document)))


def _naming_the_file(subject: Subject) -> Iterator[Link]:
    """By its path or any ending of it that no other file of the scope has."""
    corpus, parts = subject.corpus, (subject.location or "").split("/")
    for ending in filter(None, ("/".join(parts[start:]) for start in range(len(parts)))):
        found = corpus.lookup("mentions", [ending]).tolist()
        if found and files_called(corpus, ending, subject.scope) == [subject.document]:
            for document in found[:_MOST_READ]:
                if _may_speak_of(corpus, document, subject.scope):
                    yield Link(
                        "mentioned_by", document, f"names {ending}", _chunk_with(corpus, document, ending), [ending]
                    )


def _may_speak_of(corpus: Corpus, document: int, scope: str) -> bool:
    """A project's notes name its own files. A person's or an agent's may name any."""
    own = corpus.entry_of(document).scope
    return own == scope or not own.startswith("project:")


def _chunk_with(corpus: Corpus, document: int, text: str) -> int | None:
    chunks, pattern = corpus.chunks_of(document)[:_MOST_CHUNKS_READ], whole_word(text)
    return next((n for n, row in zip(chunks, corpus.chunks(chunks), strict=True) if pattern.search(row.text)), None)


def files_called(corpus: Corpus, mention: str, scope: str | None) -> list[int]:
    """A file whose whole path it is hides those that only end so."""
    named = _files_by_name(corpus).get(posixpath.basename(mention).lower(), [])
    named = [number for number in named if scope in (None, corpus.entry_of(number).scope)]
    paths = [f"/{row.location or row.path}".lower() for row in corpus.documents(named)]
    ending = f"/{mention.lower()}"
    exact = [number for number, path in zip(named, paths, strict=True) if path == ending]
    return exact or [number for number, path in zip(named, paths, strict=True) if path.endswith(ending)]


@kept(lambda by_name: 200 * len(by_name))
def _files_by_name(corpus: Corpus) -> dict[str, list[int]]:
    by_name = defaultdict(list)
    for path, document in corpus.files():
        by_name[posixpath.basename(path).lower()].append(document)
    return by_name
