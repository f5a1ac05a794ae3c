from amberdex_pipeline.index import segments
from support import cli, contents, write

TEXTS = [
    "Running kilns run hot.",
    "loadPrefs load_prefs Zebra zebra",
    "窯の温度 émail Émail \U00020000 ｱ",
    "...",
    "kiln",
]


def test_one_batch_gives_the_bytes_that_merging_many_gives(tmp_path, monkeypatch):
    records = [{"id": f"n{n}", "text": text, "scope": "ABBCB"[n % 5]} for n, text in enumerate(TEXTS * 3)]
    source = write(tmp_path / "src", {"notes.jsonl": records, "kiln.py": "def fire_kiln():\n    return 1\n"})
    assert cli("build", source, "--out", "one", "--model", "none").status == 0
    monkeypatch.setattr(segments, "_CHARS_A_JOB", 1)
    assert cli("build", source, "--out", "many", "--model", "none").status == 0
    assert len(contents(tmp_path / "one")) > 15
    assert contents(tmp_path / "one") == contents(tmp_path / "many")
