"""The languages that are cut by patterns of their own. In the programs, `glaze` is never a definition."""

import itertools
import random
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from amberdex_pipeline.documents.chunks import Window, chunk, trees
from amberdex_pipeline.formats.document import Document
from programs import PROGRAMS

ODD = [
    "\0",
    "\U0010ffff",
    "\r",
    '"""',
    "'",
    "${",
    "<<A\n",
    "\n@a",
    "\n@a(",
    "/*",
    "[[",
    "{",
    "(",
    "$$",
    "<script>",
    "\n ",
]


def cut(language, text, path="a"):
    document = Document(path, text, "code", path=path, line=1, verbatim=True, language=language)
    return chunk(document, Window(None), lambda _: None)


def outline(language, text):
    return [(piece.heading, piece.first + 1, piece.last + 1) for piece in cut(language, text)]


def test_a_definition_is_found_by_its_name_its_language_and_its_line(index_of):
    index = index_of({path: program.text for path, program in PROGRAMS.items()})
    for path, program in PROGRAMS.items():
        hit = next(hit for hit in index.search("fire_kiln", language=program.language).hits if hit.path == path)
        assert (hit.title, (hit.start_line, hit.end_line)) == (program.heading, program.span)
        assert hit.reason.startswith("declares fire_kiln"), path
        assert index.related(f"{path}:{program.span[1]}").symbol == "fire_kiln", path
    assert "declares" in index.search("aws_s3_bucket.fire_kiln", language="terraform").hits[0].reason


def test_a_line_leads_to_the_users_of_its_definition(index_of):
    files = {"kiln.lua": PROGRAMS["kiln.lua"].text, "shop.lua": 'local kiln = require("kiln")\nkiln:fire_kiln(1)\n'}
    found = index_of(files).related("kiln.lua:8")
    assert [(entry.path, entry.reason) for entry in found.entries] == [("shop.lua", "uses fire_kiln")]


@pytest.mark.parametrize("path", PROGRAMS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_definitions_are_declared(path, line_end):
    program = PROGRAMS[path]
    chunks = cut(program.language, program.text.replace("\n", line_end), path)
    declared = {name for piece in chunks for name in piece.declares}
    assert declared >= {"fire_kiln", "rest"}
    assert not declared & {"glaze", "List"}
    assert [(each.first + 1, each.last + 1) for each in chunks if each.heading == program.heading] == [program.span]


def test_a_line_of_its_own_is_a_chunk_and_a_run_of_them_is_one():
    text = "val a = 1\n\nfun b() = 2\n\nfun c() = 3\nfun d() = 4\n/** Five. */\nfun e() = 5\n"
    assert outline("kotlin", text) == [(None, 1, 1), ("b", 3, 3), (None, 5, 6), ("e", 7, 8)]


def test_a_component_s_markup_and_styles_are_apart_from_its_script():
    script = "<script>\nexport default {\n  methods: {\n    save: function () {\n    },\n  },\n}\n</script>\n"
    found = outline("svelte", f"{script}<p>\n</p>\n<style>\n</style>\n")
    assert found == [(None, 1, 3), ("save", 4, 8), ("template", 9, 10), ("style", 11, 12)]


def test_a_class_that_the_grammar_cannot_read_keeps_its_name():
    text = "sealed class Kiln {\n  fun cool() {\n  }\n\n  fun fire() {\n    when (a) { ) ]\n  }\n"
    assert [heading for heading, *_ in outline("kotlin", text)] == ["Kiln", "Kiln.cool", "Kiln.fire"]


def test_tests_are_known_by_each_ecosystem_s_names(index_of):
    tests = ["src/androidTest/A.kt", "KilnSpec.scala", "KilnSuite.scala", "PotsUITests/Launch.swift", "kiln_spec.lua"]
    tests += ["integration_test/app.dart", "kiln_test.exs", "kiln.bats", "kiln.tftest.hcl", "test-kiln.sh"]
    others = ["src/main/Latest.kt", "Inspect.scala", "latest-kiln.sh", "Contests/A.swift"]
    index = index_of({path: f"porcelain {number}" for number, path in enumerate(tests + others)})
    found = {hit.path: "test" in hit.reason for hit in index.search("porcelain", limit=20).hits}
    assert found == {path: path in tests for path in tests + others}


def garbled(text, chance):
    words = re.findall(r"\w+|\s+|.", text)
    for _ in range(chance.randrange(8)):
        words.insert(
            chance.randrange(len(words)), chance.choice(chance.choice([ODD, words])) * chance.choice([1, 1, 40])
        )
    return "".join(words[: chance.randrange(len(words))]) + chance.choice(["", *ODD])


def cut_garbage():
    """Whole, and then with the time running out in the middle of it."""
    chance = random.Random(1)
    cases = [(each.language, garbled(each.text, chance)) for each in PROGRAMS.values() for _ in range(40)]
    cases += [("kotlin", "class A\n@a"), ("kotlin", "val a: Int\n@A("), ("shell", "echo {\U0010ffff")]
    for language, text in cases:
        assert "".join(piece.text for piece in cut(language, text)) == text, (language, text)
    trees._READ_BYTES = 4
    for program in PROGRAMS.values():
        for reads in range(2, 70, 2):
            clock = itertools.chain([0] * reads, itertools.repeat(1e9)).__next__
            trees.time = SimpleNamespace(monotonic=clock, thread_time=clock)
            assert "".join(piece.text for piece in cut(program.language, program.text)) == program.text


def test_garbage_neither_crashes_nor_hangs_a_grammar():
    program = f"import runpy; runpy.run_path({__file__!r})['cut_garbage']()"
    subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[2], check=True, timeout=120)
