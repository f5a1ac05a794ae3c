"""Whether hostile text costs more than its size. callgrind counts instructions, so no machine's speed matters.

Needs valgrind. Exits 1 if a step's work grows much faster than its input.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from amberdex._core.text.analyzer import Analyzer
from amberdex._core.text.snippets import snippet
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Source
from amberdex_pipeline.documents.chunks import Window, chunk
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.files import markdown
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.transcripts import claude_code, codex
from amberdex_pipeline.redaction import redact

# Each is repeated to make a text.
RUNS = [
    *("a", "a-", "1.", "aB", " ", "\n", "数", "@a", "(", "def f():\n a\n"),
    *("[[", "](", "#", "# a\n", "`", "- ", "> ", "<system-reminder>"),
    *("eyJ", "sk-", "://a:", "-----BEGIN PRIVATE KEY-----\n", "bearer ", "basic ", "authorization:", "curl -u "),
    *("password=", "password ", 'token="', 'token="""a', "token=a||", "${token:-", "<token>"),
    *("- token: |\n", " token: |\n", "token: |\n  ", "token: a[]|"),
]
# Four times the text is four times the work if that is linear, and sixteen times if it is quadratic.
SIZES = (8_000, 32_000)
MOST_GROWTH = 8
# Below this, a fixed cost that only the larger text has can look like growth.
FEW_INSTRUCTIONS = 5_000_000


def steps(folder):
    analyzer, window = Analyzer(), Window(None)

    def read_note(text):
        (folder / "a.md").write_text(f"data: {text}", encoding="utf-8")
        list(markdown.read(SourceFile(folder / "a.md", "a.md", Source(folder), Report())))

    def cut(kind, language):
        return lambda text: chunk(Document("a", text, kind, language=language, verbatim=True), window, print)

    return {
        "redact": redact,
        "terms": analyzer.terms,
        "snippet": lambda text: snippet(text, ["a"]),
        "prompt": lambda text: (claude_code._typed(text), codex._typed(text)),
        "read a note": read_note,
        "cut a note": cut("note", "markdown"),
        # A language without a grammar: tree-sitter is quadratic on garbage, and a build stops it by the clock.
        "cut code": cut("code", "haskell"),
        **{f"cut {language}": cut("code", language) for language in ("sql", "shell")},
    }


def work(folder):
    """Runs under callgrind, which writes out its count at each call of getppid."""
    for step in (every := steps(folder).values()):
        for run in RUNS:
            step(run * 3)  # imports and patterns are made on first use
    os.getppid()
    for step in every:
        for run in RUNS:
            for size in SIZES:
                step(run * (size // len(run)))
                os.getppid()


def counts(folder):
    """In the order of `work`."""
    options = ["--tool=callgrind", "--quiet", "--dump-before=getppid", f"--callgrind-out-file={folder}/count"]
    subprocess.run(["valgrind", *options, sys.executable, __file__, "--work-in", folder], check=True)
    for dump in sorted(folder.glob("count.*"), key=lambda dump: int(dump.suffix[1:]))[1:]:
        yield int(re.search(r"^totals: (\d+)", dump.read_text(), re.MULTILINE)[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work-in", type=Path, help=argparse.SUPPRESS)
    if folder := parser.parse_args().work_in:
        return work(folder)
    is_too_fast = False
    with tempfile.TemporaryDirectory() as name:
        counted = counts(Path(name))
        for step in steps(Path(name)):
            pairs = {run: (next(counted), next(counted)) for run in RUNS}
            growth = {run: large / small for run, (small, large) in pairs.items() if large > FEW_INSTRUCTIONS}
            worst = sorted(growth, key=growth.get, reverse=True)[:3]
            print(f"{step}:", ", ".join(f"{run!r} x{growth[run]:.1f}" for run in worst) or "little work")
            is_too_fast |= any(each > MOST_GROWTH for each in growth.values())
    return int(is_too_fast)


if __name__ == "__main__":
    sys.exit(main())
