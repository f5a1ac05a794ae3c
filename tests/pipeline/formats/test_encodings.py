"""Text in any usual encoding is searchable, and a guess or a loss is said."""

import chardet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import amberdex
from amberdex_pipeline.common.decoding import decode
from support import everything, ids, jsonl


@pytest.mark.parametrize(
    ("encoding", "text", "word"),
    [
        ("cp1251", "Печь остывает всю ночь.", "остывает"),
        ("cp1250", "Piec stygnie przez całą noc, żółć.", "całą"),
        ("shift_jis", "窯は一晩かけて冷まします。", "一晩"),
        ("gbk", "窑炉需要整夜冷却。", "冷却"),
        ("cp1252", "Größe ändern", "größe"),
    ],
)
def test_a_legacy_note_is_searchable_and_called_a_guess(build, tmp_path, encoding, text, word):
    (warning,) = build({"n.md": text.encode(encoding)}, strict=True).warnings
    index = amberdex.open(tmp_path / "index")
    assert (index.get("n.md").text, ids(index.search(word))) == (text, ["n.md"])
    assert (warning[:5], "a guess" in warning) == ("n.md:", True)


def test_utf8_after_a_long_run_of_ascii(build, tmp_path):
    filler = "plain words\n" * 25_000
    report = build({"n.md": filler + "Печь", "r.jsonl": [{"text": filler}, {"id": "last", "text": "窯 é"}]})
    index = amberdex.open(tmp_path / "index")
    assert (index.get("last").text, ids(index.search("печь")), report.warnings) == ("窯 é", ["n.md"], [])


def test_lost_bytes_are_reported_by_line_and_a_typed_replacement_character_is_not(build, tmp_path):
    damaged = b'\xef\xbb\xbf{"text": "a"}\n{"id": "x", "text": "\xc3\xa9"}\n{"text": "b"}\n\xe2\x82'
    report = build({"r.jsonl": damaged, "n.md": "a \ufffd b"})
    assert [warning[:16] for warning in report.warnings] == ["r.jsonl:4: bytes"]
    assert amberdex.open(tmp_path / "index").get("x").text == "é"


@pytest.mark.parametrize("text", ["\x1b[31mred\x1b[0m é", "short\x1a", "BM25 ranks them", "%PDF- opens them, 窯"])
@pytest.mark.parametrize("name", ["n.md", "n.txt", "n.py"])
def test_text_that_starts_like_a_binary_file_is_read(index_of, name, text):
    assert index_of({name: text}).get(name).text == text


@pytest.mark.parametrize("line", ["Печь остывает всю ночь.", "窯は一晩かけて冷まします。", "Größe ändern"])
@pytest.mark.parametrize("shift", range(3))
def test_a_stray_byte_in_a_long_note_costs_one_character(index_of, line, shift):
    half = " " * shift + f"{line}\n" * 200
    assert index_of({"n.md": half.encode() + b"\x92" + half.encode()}).get("n.md").text == f"{half}\ufffd{half}"


def test_a_utf8_transcript_full_of_terminal_colours_is_kept(index_of):
    lines = [{"type": "user", "sessionId": "s", "message": {"content": t}} for t in ("\x1b[1ma " * 50_000, "café")]
    assert len(everything(index_of({"t.jsonl": jsonl(lines).replace("\\u001b", "\x1b")}))) == 2


def test_a_file_is_examined_once(build, monkeypatch):
    calls, detect = [], chardet.detect
    monkeypatch.setattr(chardet, "detect", lambda data, **options: calls.append(data) or detect(data, **options))
    build({"n.md": "a", "r.jsonl": [{"text": "b"}], "c.py": "c = 1"})
    assert len(calls) == 3


@given(st.text(st.characters(codec="utf-8", exclude_categories=["C"])), st.sampled_from(["utf-8", "utf-16"]))
def test_unicode_comes_back_as_it_was(text, encoding):
    assert decode(f"~{{ab~}} {text}\r\n".encode(encoding)) == f"~{{ab~}} {text}\n"


def test_utf16_without_a_bom_needs_a_text_file_s_name(index_of):
    data = "The kiln cools overnight.".encode("utf-16-le")
    index = index_of({"a.txt": data, "b.bin": data, "c.bin": b"\xff\xfe" + data})
    assert [document.id for document in everything(index)] == ["a.txt", "c.bin"]
