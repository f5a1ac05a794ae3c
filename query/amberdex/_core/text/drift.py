"""Whether two installations make the same terms. If they do not, a search misses words that the index holds."""

import hashlib
from functools import cache

import Stemmer

from amberdex._core.errors import quoted
from amberdex._core.text.analyzer import NO_STEMMER, Analyzer, stemmer_names

# Indexes record a hash of this text's terms, so it must never change.
_PROBE = (
    "zebra signing keys interval internal international interfering skis evening added university emergency "
    "organization paste biologist jazze succes loadUserPrefs read_HTTPHeaders utf-8 sha256 v2.1 C++ F# "
    "Straße canción Ølstykke ﬁle ключи κλειδιά مفاتيح कुंजी 密钥轮换 ｶｷﾞ 🔑"
)
_REMEDY = "Run `amberdex build` again with this installation"


@cache
def fingerprint(stemmer: str) -> str:
    """The version covers changes that the probe cannot foresee, and the probe a version that is misreported.

    Python's Unicode version is left out: it matters for few texts, and readers often run another Python.
    """
    version = "" if stemmer == NO_STEMMER else Stemmer.version()
    described = " ".join([version, *Analyzer(stemmer).terms(_PROBE)])
    return hashlib.sha256(described.encode()).hexdigest()[:16]


def mismatch(stemmer: str, recorded: str) -> str | None:
    """Why this installation may not make an index's terms, as far as its manifest tells."""
    if stemmer not in stemmer_names():
        return f"The index needs the stemmer {quoted(stemmer)}, which is not installed. Upgrade PyStemmer."
    if recorded == fingerprint(stemmer):
        return None
    return (
        "The index was built with another release of the stemmer, so a search can miss words. "
        f"{_REMEDY}, or install the release of PyStemmer that built it."
    )
