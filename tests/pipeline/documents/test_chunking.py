import pytest
from hypothesis import given
from hypothesis import strategies as st

from amberdex_models.cards import DEFAULT
from amberdex_models.fetch import fetch
from amberdex_pipeline.common.languages import language_of
from amberdex_pipeline.documents.chunks import Window, chunk
from amberdex_pipeline.formats.document import Document

# In each, the wanted definition takes lines 5 to 8, with its comment or decorator.
PROGRAMS = {
    "a.py": (
        "class Kiln:\n  def cool(self):\n    pass\n\n  @timed\n  def fire(self):\n    a()\n    b()\n",
        "Kiln.fire",
    ),
    "a.js": ("function cool() {\n  a();\n}\n\n// Heats.\nexport const fire = () => {\n  b();\n};\n", "fire"),
    "a.ts": ("class Kiln {\n  cool(): void {\n  }\n\n  @timed()\n  fire(): void {\n    b();\n  }\n", "Kiln.fire"),
    "a.tsx": ("function Cool() {\n  return <a/>;\n}\n\n// Heats.\nfunction fire() {\n  return <b/>;\n}\n", "fire"),
    "a.go": ("package a\nfunc cool() {\n}\n\n// Heats.\nfunc (k *Kiln) fire() {\n\tb()\n}\n", "Kiln.fire"),
    "a.rs": ("impl Kiln {\n  fn cool() {\n  }\n\n  #[inline]\n  fn fire() {\n    b();\n  }\n", "Kiln.fire"),
    "a.java": ("class Kiln {\n  void cool() {\n  }\n\n  @Timed\n  void fire() {\n    b();\n  }\n", "Kiln.fire"),
    "a.cs": ("class Kiln {\n  void Cool() {\n  }\n\n  [Timed]\n  void fire() {\n    B();\n  }\n", "Kiln.fire"),
    "a.c": ("int cool(void) {\n  return 0;\n}\n\n/* Heats. */\nchar *fire(int a) {\n  return 0;\n}\n", "fire"),
    "a.cpp": ("namespace n {\nint cool() {\n}\n\n// Heats.\nint& Kiln::fire() {\n  return b;\n}\n", "fire"),
    "a.rb": ("class Kiln\n  def cool\n  end\n\n  # Heats.\n  def fire\n    b\n  end\n", "Kiln.fire"),
    "a.php": ("<?php\nfunction cool() {\n}\n\n// Heats.\nfunction fire() {\n  b();\n}\n", "fire"),
}
ENDINGS = {
    "a.py": "  def rest(self):\n    pass\n",
    "a.ts": "  rest() {\n  }\n}\n",
    "a.rs": "  fn rest() {\n  }\n}\n",
    "a.java": "  void rest() {\n  }\n}\n",
    "a.cs": "  void Rest() {\n  }\n}\n",
    "a.cpp": "int rest() {\n}\n}\n",
    "a.rb": "  def rest\n  end\nend\n",
}
PIECES = st.sampled_from(
    [
        "def f():\n",
        "class A {\n",
        "}\n",
        "  x = 1\n",
        "# H\n",
        "```\n",
        "\n",
        "word " * 90,
        "数据" * 200,
        "é." * 300,
        "\r",
    ]
)


@pytest.fixture(scope="module")
def window():
    return Window(fetch(DEFAULT))


def document(path, text):
    kind = "note" if path.endswith((".md", ".txt")) else "code"
    return Document(path, text, kind, title="T " * 200, path=path, line=1, verbatim=True, language=language_of(path))


@pytest.mark.parametrize("path", PROGRAMS)
def test_a_definition_is_a_chunk_with_its_name_and_lines(index_of, path):
    text, symbol = PROGRAMS[path]
    hit = index_of({path: text + ENDINGS.get(path, "")}).search("fire").hits[0]
    assert (hit.title, hit.start_line, hit.end_line, hit.reason) == (symbol, 5, 8, "declares fire")


def test_a_long_function_is_cut_between_statements(window):
    statement = "    if ready:\n" + "        send(parcel, to=address)\n" * 6
    chunks = chunk(document("a.py", "def ship():\n" + statement * 20), window)
    assert len(chunks) > 3
    assert all(piece.text.startswith("    if ready") and piece.heading == "ship" for piece in chunks[1:])


def test_markdown_keeps_its_trail_of_headings(window):
    text = "intro\n# A\n## B\none\n```\n# not a heading\n```\n### C\ntwo\n\nD\n-\nthree\n"
    found = [(piece.heading, piece.first, piece.last) for piece in chunk(document("a.md", text), window)]
    assert found == [(None, 0, 0), ("A > B", 1, 6), ("A > B > C", 7, 8), ("A > D", 10, 12)]


@given(st.sampled_from([*PROGRAMS, "a.md", "a.txt", "a.lua"]), st.lists(PIECES | st.text(max_size=20), max_size=25))
def test_chunks_tile_the_text_fit_the_window_and_know_their_lines(window, path, pieces):
    text = "".join(pieces)
    chunks, lines = chunk(document(path, text), window), text.split("\n")
    assert "".join(piece.text for piece in chunks) == text
    for piece in chunks:
        assert window.count(f"{piece.context}\n{piece.text.strip()}") + 2 <= DEFAULT.settings.window
        assert piece.text.strip() in "\n".join(lines[piece.first : piece.last + 1])
