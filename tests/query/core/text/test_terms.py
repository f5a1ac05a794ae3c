"""Terms are part of the index format: these must hold on every Python and every allowed release of PyStemmer."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amberdex._core.text.analyzer import WORD, Analyzer

TERMS = {
    "zebra signing keys": "zebra sign key",
    "a b, c.": "a b c",
    "trailing- -leading a--b": "trail lead a b",
    "well-known": "wellknown well known",
    "loadUserPrefs load_user_prefs": "loaduserpref load user pref loaduserpref load user pref",
    "parseHTTPResponse": "parsehttprespons pars http respons",
    "__init__ _": "init",
    "sha256 utf-8": "sha256 sha 256 utf8 utf 8",
    "v2.1 3.11.2. 1.x a.1": "2.1 3.11.2 1 x a 1",
    "C++ c# F# abc++ objective-c++": "c++ c# f# abc objectivec++ object c++",
    "don't": "don t",
    "café cafe\u0301": "cafe cafe",
    "Straße STRASSE ẞ": "strass strass ss",
    "Ølstykke Łódź œuvre": "olstykk lodz oeuvr",
    "İstanbul ısı": "istanbul isi",
    "Tiếng Việt": "tieng viet",
    "ﬁle Ｆｕｌｌ x² ½": "file full x2 1⁄2",
    "Ключи ёлка": "ключи елка",
    "ΟΔΟΣ κλειδιά": "οδοσ κλειδια",
    "Բանալի և": "բանալի եւ",
    "გასაღები ᲒᲐ": "გასაღები გა",
    "שָׁלוֹם": "שלום",
    "مِفْتَاح ٣.١٤": "مفتاح ٣.١٤",
    "کلید\u200cها": "کلید ها",
    "कुंजी क़लम": "कुंजी क़लम",
    "চাবি": "চাবি",
    "சாவி": "சாவி",
    "ቁልፍ": "ቁልፍ",
    "ᏣᎳᎩ": "ᏣᎳᎩ",
    "กุญแจ": "กุ ุญ ญแ แจ ก ุ ญ แ จ",
    "ກະແຈ": "ກະ ະແ ແຈ ກ ະ ແ ຈ",
    "សោ": "ស",
    "သော့": "သ",
    "密钥轮换": "密钥 钥轮 轮换 密 钥 轮 换",
    "鍵のローテーション": "鍵の のロ ロー ーテ テー ーシ ショ ョン 鍵 の ロ ー テ ー シ ョ ン",
    "ｶｷﾞ": "カギ カ ギ",
    "열쇠 교체": "열쇠 열 쇠 교체 교 체",
    "API密钥v2": "api 密钥 v2 密 钥",
    "𠮷野家": "𠮷野 野家 𠮷 野 家",
    "🔑 ✅done ❤\ufe0f": "🔑 ✅ done ❤",
}
# The format's rule for ASCII, with none of the devices that make the real pattern fast.
PLAIN_WORD = re.compile(r"\w+(?:(?:-|(?<=\d)\.(?=\d))\w+)*(?:(?<=\b[cCfF])(?:\+\+|#))?")


@pytest.mark.parametrize("text", TERMS)
def test_a_text_gives_the_format_s_terms(text):
    assert Analyzer().terms(text) == TERMS[text].split()


@given(st.lists(st.sampled_from(["a", "c", "F", "1", "_", "-", ".", "+", "++", "#", " "]), max_size=40).map("".join))
def test_words_are_those_of_the_plain_pattern(text):
    assert WORD.findall(text) == PLAIN_WORD.findall(text)
