"""The paths and file names in a text."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from amberdex_pipeline.common import limits
from amberdex_pipeline.common.languages import language_of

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
