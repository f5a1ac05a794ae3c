"""Between code that declares a name and code that uses it. Nothing is compiled: names and import lines decide."""

import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from amberdex._errors import choices
from amberdex._format.vocabulary import Trait
from amberdex._links.link import Link
from amberdex._links.names import declarations, in_source_files, is_distinctive, occurrences
from amberdex._links.subject import Subject, chunks_of, whole_word
from amberdex._store.corpus import Corpus
from amberdex._text.analyzer import Analyzer

_MOST_FILES_READ = 60
_MOST_CHUNKS_A_FILE = 6
_OPENING_CHUNKS = 3
_NAMES_SHOWN = 4
_SIDE_CODE = Trait.TEST | Trait.EXAMPLE | Trait.VENDORED
_STANDS_FOR_ITS_FOLDER = ("__init__", "index", "mod", "lib")
# In these languages the files of a folder see each other's names without an import.
_ONE_PACKAGE_A_FOLDER = ("go", "java", "kotlin", "csharp", "swift")
_IMPORT = re.compile(
    r"^\s*(?:(?:pub )?use|import|from|#\s*include|using|export .*from|\}? ?from|\"[\w./-]+\"$)|\brequire"
)
_CALLED_OR_CAPITAL = re.compile(r"\b(?:[A-Za-z_]\w*(?=\()|[A-Z]\w+)")


def used_by(subject: Subject, analyzer: Analyzer) -> Iterator[Link]:
    corpus, owners = subject.corpus, subject.corpus.layout.chunk_document
    names_in: dict[int, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    weights: dict[str, float] = {}
    only_here = set()
    for found in occurrences(subject.names, corpus, analyzer):
        having = in_source_files(found.others, corpus, subject.scope)
        weights[found.name] = (1 + is_distinctive(found.name)) / math.log(len(having) + 2)
        if (declarations(found, corpus, subject.scope) or {}).keys() == {subject.document}:
            only_here.add(found.name)
        for chunk, document in zip(having.tolist(), owners[having].tolist(), strict=True):
            if document != subject.document or (subject.span and chunk not in subject.chunks):
                names_in[document][chunk].append(found.name)

    def weight(names: Iterable[str]) -> float:
        return sum(map(weights.__getitem__, dict.fromkeys(names)))

    # A file that has the module's name too is far likelier to import it.
    module = occurrences([_module(subject.row.path or "")], corpus, analyzer)
    with_module = {document for found in module for document in owners[found.others].tolist()}
    likely = sorted(names_in, key=lambda d: (d not in with_module, -weight(chain(*names_in[d].values())), d))
    links = []
    for document in likely[:_MOST_FILES_READ]:
        sees_it = _sees(corpus, document, subject.document)
        chunks = sorted(names_in[document], key=lambda chunk: -weight(names_in[document][chunk]))[:_MOST_CHUNKS_A_FILE]
        used = {}
        for chunk, row in zip(chunks, corpus.chunks(chunks), strict=True):
            names = [n for n in names_in[document][chunk] if sees_it or (n in only_here and is_distinctive(n))]
            used[chunk] = [name for name in names if _is_used(name, row.text)]
        best = max(used, key=lambda chunk: weight(used[chunk]))
        if every := list(dict.fromkeys(name for names in used.values() for name in names)):
            reason = f"uses {choices(every, _NAMES_SHOWN)}"
            link = Link("used_by", document, reason, best, used[best], bool(subject.span), is_certain=False)
            links.append((corpus.layout.traits.item(document) & _SIDE_CODE != 0, -weight(every), link))
    yield from (link for *_, link in sorted(links, key=lambda each: each[:2]))


def uses(subject: Subject, analyzer: Analyzer) -> Iterator[Link]:
    """What one definition calls in other files. For a whole file, its imports say that already."""
    corpus, text = subject.corpus, "\n".join(subject.lines)
    names = [name for name in _CALLED_OR_CAPITAL.findall(text) if name not in subject.names] if subject.span else []
    for found in occurrences(names, corpus, analyzer):
        declared = declarations(found, corpus, subject.scope) or {}
        seen = [document for document in declared if _sees(corpus, subject.document, document)]
        if not seen and is_distinctive(found.name):
            seen = list(declared)
        if len(seen) == 1 and subject.document not in declared:
            reason = f"declares {found.name}"
            yield Link("uses", seen[0], reason, declared[seen[0]], [found.name], is_close=True, is_certain=False)


def _is_used(name: str, text: str) -> bool:
    """Outside the imports, and a plain word only where it is called or is a type."""
    pattern = whole_word(name)
    if name.islower() and name.isalpha():
        pattern = re.compile(rf"{pattern.pattern}\(")
    return any(pattern.search(line) and not _IMPORT.search(line) for line in text.split("\n"))


def _sees(corpus: Corpus, user: int, declarer: int) -> bool:
    own, other = corpus.documents([user, declarer])
    is_beside = posixpath.dirname(own.path or "") == posixpath.dirname(other.path or "")
    if user == declarer or (is_beside and own.language == other.language and own.language in _ONE_PACKAGE_A_FOLDER):
        return True
    path = other.path or ""
    module = whole_word(posixpath.basename(posixpath.dirname(path)) if other.language == "go" else _module(path))
    opening = "".join(row.text for row in corpus.chunks(chunks_of(corpus, user)[:_OPENING_CHUNKS]))
    return any(_IMPORT.search(line) and module.search(line) for line in opening.split("\n"))


def _module(path: str) -> str:
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0]
    return (posixpath.basename(folder) if stem in _STANDS_FOR_ITS_FOLDER else stem) or name
