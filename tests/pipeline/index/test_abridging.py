import pyarrow.parquet as pq
import pytest

import amberdex
from amberdex._core.format.embedded_text import embedded_text
from support import build_at, ids, manifest, write

STEPS = "".join(f"    assert fire(kiln, cone={n}) == reading_{n}\n" for n in range(120))
FILES = {
    "kiln.py": "def fire(kiln, cone):\n    return kiln.heat(cone)\n",
    "tests/test_kiln.py": f"def test_each_cone_is_reached():\n{STEPS}    assert celadon\n",
}


@pytest.mark.parametrize(
    ("text", "words", "embedded"),
    [
        (" a.b() ", None, "x/y\na.b()"),
        ("**Don't** call `a_b()` → 'a' |---|", 9, "x y Don't call a b"),
        ("भट्ठी 窯の温度, émail", 9, "x y भट्ठी 窯の温度 émail"),
        ("a(a, b, a, c, d)", 3, "x y a b c"),
        ("a b", 0, "x y"),
    ],
)
def test_what_the_model_reads(text, words, embedded):
    assert embedded_text("x/y", text, words) == embedded


def test_the_rest_of_a_long_test_shares_one_vector_and_is_found_by_its_words(tmp_path):
    source, index = write(tmp_path / "src", FILES), tmp_path / "index"
    build_at(source, index, model="default")
    (segment,) = manifest(index)["segments"]
    digests = pq.read_table(index / segment["files"]["chunks"]["path"])["digest"].to_pylist()
    assert len(digests) > 6
    assert len(set(digests)) == 3
    assert ids(amberdex.open(index).search("celadon"))[0] == "tests/test_kiln.py"

    write(source, {"glaze.py": "GLAZE = 1\n"})
    assert build_at(source, index, model="default").embedded == 1
    build_at(source, tmp_path / "clean", model="default")
    assert manifest(index) == manifest(tmp_path / "clean")
