"""A document made fit to store: valid Unicode, no secrets, no blobs, fields of bounded size, and the files it names."""

import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote

from amberdex._core.format.citations import CITES, cites_among
from amberdex._core.text.analyzer import without_surrogates
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.languages import WITH_BARE_VALUES, language_of
from amberdex_pipeline.documents.private import leave_out_private, public_title
from amberdex_pipeline.formats.document import Conversation, Document
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.redaction import redact

_BLOB_CHARS = 2048
_BLOB = re.compile(rf"(?<![A-Za-z0-9+/=_-])[A-Za-z0-9+/=_-]{{{_BLOB_CHARS},}}")
_EXCLUSION_TAG = "stance:excluded:"
_SUPERSEDED_TAG = "superseded-by:"
_STRINGS = {
    "title": limits.TITLE_CHARS,
    "path": limits.ID_CHARS,
    "session": limits.ID_CHARS,
    "language": limits.TAG_CHARS,
    "properties": limits.FRONT_MATTER_CHARS,
    "thread": limits.ID_CHARS,
}
_LISTS = {
    "tags": (limits.TAGS, limits.TAG_CHARS),
    "aliases": (limits.TAGS, limits.TITLE_CHARS),
    "excludes": (limits.TAGS, limits.TAG_CHARS),
    **dict.fromkeys(("references", "conflicts", "supersedes", "source_links"), (limits.LINKS, limits.ID_CHARS)),
}
# Every document of a file has the same.
_RECURRING = ("path", "scope", "session", "thread")
_redact_recurring = lru_cache(maxsize=16)(redact)
_URL = re.compile(r"://[^\s<>\"'`)\]]*")
_LINK_WITH_SPACES = re.compile(r"\]\((?:<([^<>\n#]{1,300})[^<>\n]{0,100}>|([^\s()#%]{0,300}%[^\s()#]{2,300}))")
_ASCII_WORD = re.compile(r"[\w.~@+/\\-]+", re.ASCII)
_WORD = re.compile(r"[\w.~@+/\\-]+")
_SUFFIX = re.compile(r"\.([A-Za-z][A-Za-z0-9]{0,9})$")
_HOST = re.compile(r"www\.|(?:[\w-]{1,63}\.){1,8}(?:com|org|net|io|dev|edu|gov|ai|app)(?:/|$)|[\w.+-]{1,100}@")
# Besides those of the languages. In a path, any suffix will do.
_SUFFIXES = frozenset("txt rst adoc org tex csv tsv jsonl ndjson ipynb lock cfg conf ini xml mod svg pdf png".split())
_WITHOUT_A_SUFFIX = frozenset(
    "Makefile Dockerfile Containerfile Jenkinsfile Gemfile Rakefile Procfile Justfile".split()
)
_NO_FILE = re.compile(r"(?:^|/)(?:e\.g|i\.e|[ap]\.m|(?:Node|Next|Nuxt|Vue|React|Express|Three|D3)\.js)$")


def clean(document: Document, file: SourceFile, *, redacting: bool) -> bool:
    """False if the document is all private, or cannot be indexed, which is then reported."""
    line = document.line
    if len(document.id) > limits.ID_CHARS:
        file.reject(f"the id is over the limit of {limits.ID_CHARS} characters", line)
        return False
    if len(document.text) > limits.DOCUMENT_CHARS:
        file.reject(f"the text is over the limit of {limits.DOCUMENT_CHARS // limits.MIB} MiB", line)
        return False
    if not leave_out_private(document, file):
        return False

    def safe(name: str, text: str, most: int) -> str:
        text = without_surrogates(text)
        if redacting:
            is_text = name == "text"
            is_program = is_text and document.language not in WITH_BARE_VALUES
            text, places = _redact_recurring(text) if name in _RECURRING else redact(text, is_program=is_program)
            for offset, kind in places:
                keeps_lines = is_text and document.verbatim
                file.report.redacted(file.relative, line + offset if line and keeps_lines else line, kind)
        if len(text) > most:
            file.report.warn(f"{name} is cut to the limit of {most} characters.", file.relative, line)
        return text[:most]

    document.text = safe("text", document.text, 2 * limits.DOCUMENT_CHARS)
    if max(map(len, document.text.split("\n"))) >= _BLOB_CHARS:
        document.text, blobs = _BLOB.subn("[encoded data]", document.text)
        if blobs:
            file.report.skip(file.relative, f"encoded data: {blobs} unbroken run(s) left out of the text", line)
    document.id = safe("id", document.id, 2 * limits.ID_CHARS)
    document.scope = safe("scope", document.scope or "", limits.ID_CHARS)
    for name, most in _STRINGS.items():
        if value := getattr(document, name):
            setattr(document, name, safe(name, value, most))
    for tag in document.tags:
        if tag.lower().startswith(_EXCLUSION_TAG):
            document.excludes.append(tag[len(_EXCLUSION_TAG) :])
        document.superseded = document.superseded or tag.lower().startswith(_SUPERSEDED_TAG)
    for name, (count, most) in _LISTS.items():
        if given := getattr(document, name):
            values = list(dict.fromkeys(given))
            if len(values) > count:
                file.report.warn(f"only the first {count} {name} are kept.", file.relative, line)
            setattr(document, name, [safe(name, value, most) for value in values[:count] if value])
    carried, document.mentions = document.mentions[: limits.MENTIONS], []
    if document.kind in ("memory", "note"):
        mentions = mentions_in("\n".join([*document.source_links, document.text]))
        if len(mentions) > limits.MENTIONS:
            file.report.warn(f"only the first {limits.MENTIONS} files that it names are linked.", file.relative, line)
        cites = (each._replace(path=safe("cites", each.path, limits.ID_CHARS)) for each in cites_among(carried))
        successors = (safe("superseded_by", each, limits.ID_CHARS) for each in carried if not each.startswith(CITES))
        document.mentions = [*mentions[: limits.MENTIONS], *(each.as_mention() for each in cites), *successors]
    return True


def clean_scope(scope: str, *, redacting: bool) -> str:
    """For a scope that is made from a folder's name."""
    scope = without_surrogates(scope)
    return redact(scope)[0] if redacting else scope


def clean_title(conversation: Conversation, file: SourceFile, *, redacting: bool) -> None:
    """A conversation's title and ids are known only once its file is read."""
    titles = file.bookmark.titles
    titles |= {kind: public_title(title, conversation, file) for kind, title in titles.items() if title}
    conversation.title = conversation.title and public_title(conversation.title, conversation, file)
    if redacting:
        titles |= {kind: redact(without_surrogates(title))[0] for kind, title in titles.items() if title}
    for name in ("title", "session", "parent"):
        if value := getattr(conversation, name):
            value = without_surrogates(value)
            setattr(conversation, name, (redact(value)[0] if redacting else value)[: limits.TITLE_CHARS])


def mentions_in(text: str) -> list[str]:
    """Each once, in order, without a line or an anchor."""
    text = _URL.sub(" ", text)
    linked = [unquote(bracketed or encoded) for bracketed, encoded in _LINK_WITH_SPACES.findall(text)]
    words = dict.fromkeys([*linked, *_words(_LINK_WITH_SPACES.sub(" ", text))])
    paths = (word.replace("\\_", "_").replace("\\", "/").rstrip(".").lstrip("@").removeprefix("./") for word in words)
    return list(dict.fromkeys(filter(_names_a_file, paths)))


def _words(text: str) -> Iterator[str]:
    for word in _WORD.findall(text):
        if "." in word or word.endswith("file"):
            yield word
            if not word.isascii() and max(word) >= "\u2e80":  # Chinese and Japanese put no space around a name
                yield from _ASCII_WORD.findall(word)


def _names_a_file(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    if len(path) > limits.ID_CHARS or not path.isprintable() or _HOST.match(path) or _NO_FILE.search(path):
        return False
    if name in _WITHOUT_A_SUFFIX:
        return True
    suffix = _SUFFIX.search(name)
    if not suffix or not (folder or suffix.start()):
        return False
    return bool(folder or suffix[1].lower() in _SUFFIXES or language_of(name))
