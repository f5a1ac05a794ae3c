"""Between code that declares a name and code that uses it. Nothing is compiled: names and import lines decide."""

import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from amberdex._core.errors import choices
from amberdex._core.format.documents import DocumentRow
from amberdex._core.format.vocabulary import Trait
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.kept import kept
from amberdex._core.text.analyzer import Analyzer
from amberdex._links.names import declarations, in_source_files, is_distinctive, occurrences
from amberdex._links.subject import Link, Subject, whole_word

_MOST_FILES_READ = 150
_MOST_CHUNKS_A_FILE = 8
_NAMES_SHOWN = 4
_SIDE_CODE = Trait.TEST | Trait.EXAMPLE | Trait.VENDORED
_CALLED_OR_CAPITAL = re.compile(r"\b(?:[A-Za-z_]\w*(?=\()|[A-Z]\w+)")

OPENING_CHUNKS = 3
_STANDS_FOR_ITS_FOLDER = ("__init__", "index", "mod", "lib")
# In these languages the files of a folder see each other's names without an import.
_ONE_PACKAGE_A_FOLDER = ("go", "java", "kotlin", "csharp", "swift", "scala", "terraform", "sql")
# The last two are the further lines of an import: a name and a comma, and Go's quoted path.
IMPORT = re.compile(
    r"^\s*(?:(?:pub )?use |import\b|from |#\s*include|using |export .*from |\} ?from |\w+,$|\"[\w./-]+\"$)|\brequire\b"
)


def used_by(subject: Subject, analyzer: Analyzer) -> Iterator[Link]:
    """Tests and examples come last; before that, the files that use the most and the rarest of its names."""
    users, traits = _Users(subject, analyzer), subject.corpus.layout.traits
    found = filter(None, map(users.link_to, users.likeliest()))
    for _, link in sorted(found, key=lambda each: (traits.item(each[1].document) & _SIDE_CODE != 0, -each[0])):
        yield link


class _Users:
    def __init__(self, subject: Subject, analyzer: Analyzer) -> None:
        self._subject, self._analyzer, self._corpus = subject, analyzer, subject.corpus
        # For each file and chunk, the subject's names whose stems it has.
        self._names_in: dict[int, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._weights: dict[str, float] = {}
        self._only_here: set[str] = set()
        self._is_method = bool(subject.span) and "." in (self._corpus.chunks(subject.chunks[:1])[0].heading or "")
        owners = self._corpus.layout.chunk_document
        for found in occurrences(subject.names, self._corpus, analyzer):
            chunks = in_source_files(found.others, self._corpus, subject.scope)
            self._weights[found.name] = (1 + is_distinctive(found.name)) / math.log(len(chunks) + 2)
            if declarations(found, self._corpus, subject.scope).keys() == {subject.document}:
                self._only_here.add(found.name)
            for chunk, document in zip(chunks.tolist(), owners[chunks].tolist(), strict=True):
                if document != subject.document or (subject.span and chunk not in subject.chunks):
                    self._names_in[document][chunk].append(found.name)

    def likeliest(self) -> list[int]:
        """A file with the module's name near its top is far likelier to import it."""
        layout, importing = self._corpus.layout, set()
        for found in occurrences([module_of(self._subject.row)], self._corpus, self._analyzer):
            owners = layout.chunk_document[found.others]
            importing = set(owners[found.others - layout.first_chunk[owners] < OPENING_CHUNKS].tolist())
        weights = {document: self._weight(chain(*names.values())) for document, names in self._names_in.items()}
        return sorted(weights, key=lambda d: (d not in importing, -weights[d], d))[:_MOST_FILES_READ]

    def link_to(self, document: int) -> tuple[float, Link] | None:
        names_in, meant = self._names_in[document], self._meant_in(document)
        likely = sorted(names_in, key=lambda chunk: -self._weight(meant.intersection(names_in[chunk])))
        chunks = [chunk for chunk in likely[:_MOST_CHUNKS_A_FILE] if not meant.isdisjoint(names_in[chunk])]
        used = {
            chunk: [name for name in names_in[chunk] if name in meant and self._is_used(name, row.text)]
            for chunk, row in zip(chunks, self._corpus.chunks(chunks), strict=True)
        }
        if not (every := list(dict.fromkeys(chain(*used.values())))):
            return None
        best = max(used, key=lambda chunk: self._weight(used[chunk]))
        reason, is_close = f"uses {choices(every, _NAMES_SHOWN)}", bool(self._subject.span)
        return self._weight(every), Link("used_by", document, reason, best, used[best], is_close, is_certain=False)

    def _meant_in(self, document: int) -> set[str]:
        """The names that, in this file, can be taken for the subject's."""
        subject, imported = self._subject, imported_words(self._corpus, document)
        if not sees(self._corpus.documents([document])[0], imported, subject.row):
            return {name for name in self._only_here if is_distinctive(name) or name in imported}
        # A method is never imported by its own name.
        if self._is_method or document == subject.document:
            return set(subject.names)
        return {name for name in subject.names if name in self._only_here or name in imported}

    def _is_used(self, name: str, text: str) -> bool:
        """Outside the imports. A plain word must be called, and after a dot it is some object's method."""
        pattern = whole_word(name)
        if name.islower() and name.isalpha():
            module = re.escape(module_of(self._subject.row))
            before = "" if self._is_method or not self._subject.span else rf"(?:(?<!\.)|(?<={module}\.))"
            pattern = re.compile(rf"{before}{pattern.pattern}\(")
        return name in text and any(pattern.search(line) and not IMPORT.search(line) for line in text.splitlines())

    def _weight(self, names: Iterable[str]) -> float:
        return math.fsum(self._weights[name] for name in set(names))


def uses(subject: Subject, analyzer: Analyzer) -> Iterator[Link]:
    """What one definition calls in other files. For a whole file, its imports say that already."""
    if not subject.span:
        return
    corpus, imported = subject.corpus, imported_words(subject.corpus, subject.document)
    names = [name for name in _CALLED_OR_CAPITAL.findall("\n".join(subject.lines)) if name not in subject.names]
    # Its functions say more of what it does than its types.
    for found in sorted(occurrences(names, corpus, analyzer), key=lambda found: found.name[0].isupper()):
        declared = declarations(found, corpus, subject.scope)
        rows = zip(declared, corpus.documents(list(declared)), strict=True)
        seen = [document for document, row in rows if sees(subject.row, imported, row)]
        if not seen and (is_distinctive(found.name) or found.name in imported):
            seen = list(declared)
        if len(seen) == 1 and subject.document not in declared:
            reason = f"declares {found.name}"
            yield Link("uses", seen[0], reason, declared[seen[0]], [found.name], is_certain=False)


@kept(lambda words: 100 * len(words))
def imported_words(corpus: Corpus, document: int) -> set[str]:
    opening = corpus.text_of(document, OPENING_CHUNKS)
    imports = "\n".join(filter(IMPORT.search, opening.splitlines()))
    return {*re.findall(r"\w+", imports), *re.findall(r"[\w-]+", imports)}


def sees(user: DocumentRow, imported: set[str], declarer: DocumentRow) -> bool:
    is_beside = posixpath.dirname(user.path or "") == posixpath.dirname(declarer.path or "")
    if is_beside and user.language == declarer.language and user.language in _ONE_PACKAGE_A_FOLDER:
        return True
    return user.id == declarer.id or module_of(declarer) in imported


def module_of(file: DocumentRow) -> str:
    folder, name = posixpath.split(file.location or file.path or "")
    stem = name.partition(".")[0]
    is_its_folder = stem in _STANDS_FOR_ITS_FOLDER or file.language == "go"
    return (posixpath.basename(folder) if is_its_folder else stem) or name
