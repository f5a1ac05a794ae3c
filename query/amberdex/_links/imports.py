"""What a source file can see of another, judged from the import lines at its top."""

import posixpath
import re

from amberdex._core.format.documents import DocumentRow
from amberdex._core.store.corpus import Corpus

OPENING_CHUNKS = 3
_STANDS_FOR_ITS_FOLDER = ("__init__", "index", "mod", "lib")
# In these languages the files of a folder see each other's names without an import.
_ONE_PACKAGE_A_FOLDER = ("go", "java", "kotlin", "csharp", "swift")
# The last two are the further lines of an import: a name and a comma, and Go's quoted path.
IMPORT = re.compile(
    r"^\s*(?:(?:pub )?use |import\b|from |#\s*include|using |export .*from |\} ?from |\w+,$|\"[\w./-]+\"$)|\brequire\b"
)


def imported_words(corpus: Corpus, document: int) -> set[str]:
    opening = "".join(row.text for row in corpus.chunks(corpus.chunks_of(document)[:OPENING_CHUNKS]))
    lines = filter(IMPORT.search, opening.splitlines())
    return {word for line in lines for pattern in (r"\w+", r"[\w-]+") for word in re.findall(pattern, line)}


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
