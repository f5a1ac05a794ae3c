"""Input past a limit is refused under a memory cap."""

import json

from amberdex_pipeline.common import limits
from amberdex_pipeline.documents.chunks import Window, chunk, trees
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.source_file import zstd
from support import linux_only, python, write

CAPPED = """
import json, re, resource
from pathlib import Path
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.sources.survey import survey
from amberdex_pipeline.documents.intake import Collector
from amberdex_pipeline.common.progress import Progress
from amberdex_pipeline.documents.spool import spooled
from amberdex_pipeline.common.workers import Workers
cap = (int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10) + (400 << 20)
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
config = Config((Source(Path("src")),))
intake = Collector(config, Path(), {}, Workers(1), Progress()).take_in(survey(config, Path("index")))
report, segments = intake.report, intake.segments
print(json.dumps([report.skipped, sorted(d.text for entries in segments.values() for d in spooled(entries))]))
"""


@linux_only
def test_input_past_each_limit_is_refused_under_a_memory_cap(tmp_path):
    after = b'\n{"text": "kept"}\n'
    squeeze = zstd.ZstdCompressor()
    bomb = [squeeze.compress(part) for part in (b'{"text": "', *[b"a" * limits.MIB] * 600, b'"}' + after)]
    aliases = "".join(f"k{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
    files = {
        "line.jsonl.zst": b"".join(bomb) + squeeze.flush(),
        "deep.jsonl": b'{"text": "x", "a": ' + b"[" * 300 + b"]" * 300 + b"}\n" + b"[" * 100_000 + after,
        "text.jsonl": [{"text": "a " * (limits.DOCUMENT_CHARS // 2 + 1)}],
        "id.jsonl": [{"id": "i" * 2000, "text": "x"}],
        "matter.md": "---\n" + "a: b\n" * 20_000 + "---\n",
        "aliases.md": f"---\nk0: &a0 [x]\n{aliases}deep: {'[' * 20_000}\n---\nkept",
        "d/" * (limits.FOLDER_DEPTH + 1) + "a.md": "x",
    }
    sizes = {
        "a.py": limits.CODE_BYTES,
        "a.md": limits.NOTE_BYTES,
        "a.json": 1 << 32,
        "a.jsonl": limits.JSON_LINES_BYTES,
    }
    source = write(tmp_path / "src", files | dict.fromkeys(sizes, '{"a": "' + "b c " * 3000))
    for name, size in sizes.items():
        with (source / name).open("ab") as stream:
            stream.truncate(size + 1)
    skipped, texts = json.loads(python(CAPPED))
    assert texts == ["kept"] * 3
    assert all("over the limit" in entry["reason"] for entry in skipped)
    assert len({entry["path"] for entry in skipped}) == len(files) + len(sizes) - 1


def test_code_whose_parser_is_out_of_time_is_cut_by_lines(monkeypatch):
    monkeypatch.setattr(trees, "_LEAST_SECONDS", -1)
    document, warnings = Document("a", "def f():\n    pass\n", "code", language="python", verbatim=True), []
    assert chunk(document, Window(None), warnings.append)
    assert len(warnings) == 1 and "cut by lines" in warnings[0]
