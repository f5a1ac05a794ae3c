"""A notebook is its cells."""

import pytest

from support import everything, ids

CODE = (
    "%matplotlib inline\nimport csv\n\ndef load_orders(path):\n    with open(path) as file:\n        return list(file)"
)
TEXT = f"# %% cell 1 [markdown]\n# Churn\nWhy people leave\n\n# %% cell 3 [python]\n{CODE}\n"


def cell(type, source, **more):
    return {"cell_type": type, "source": source.splitlines(keepends=True)} | more


def notebook(*cells, **metadata):
    return {"cells": cells, "metadata": metadata, "nbformat": 4}


def test_cells_without_outputs_however_large(index_of):
    files = {
        "nb.ipynb": notebook(
            cell("markdown", "# Churn\nWhy people leave", attachments={"a.png": {"image/png": "QUJD"}}),
            cell("code", ""),
            cell("code", CODE, outputs=[{"output_type": "stream", "text": "printed " * 400_000}]),
        ),
        ".ipynb_checkpoints/nb-checkpoint.ipynb": notebook(cell("code", CODE)),
        "use.py": "orders = load_orders('a')\nmore = load_orders('b')\n",
    }
    index = index_of(files, strict=True)
    assert index.get("nb.ipynb", scopes=["project:src"]).text == TEXT
    assert ids(index.search("printed")) == []
    hit = index.search("load_orders").hits[0]
    assert (hit.id, hit.title) == ("nb.ipynb", "cell 3 > load_orders")
    assert index.get(f"nb.ipynb:{hit.start_line}", scopes=["project:src"]).text.startswith("def load_orders")
    assert index.search("people leave").hits[0].title == "cell 1 > Churn"


def test_version_3_and_other_kernels(index_of):
    cells = [{"cell_type": "heading", "source": "Old"}, {"cell_type": "code", "input": ["int f();"]}]
    old = {"worksheets": [{"cells": cells}], "metadata": {"kernelspec": {"language": "C++17"}}}
    (found,) = everything(index_of({"nb.ipynb": old}, strict=True))
    assert found.text == "# %% cell 1 [markdown]\n# Old\n\n# %% cell 2 [cpp]\nint f();\n"


def test_secrets_and_the_archive(index_of):
    files = {
        "a.ipynb": notebook(cell("code", "%env DB_PASSWORD=Zq81xkT0pw77")),
        "b.ipynb": notebook(cell("code", "x"), archived=True),
    }
    (found,) = everything(index_of(files))
    assert (found.id, "Zq81" in found.text) == ("a.ipynb", False)


@pytest.mark.parametrize(
    ("content", "reason"),
    [('{\n"cells": [', "not valid JSON"), ("{}", "no `cells`"), ("", "empty"), (notebook(), "empty"), ("[]", "cells")],
)
def test_a_broken_notebook_is_reported(build, content, reason):
    assert reason in build({"a.md": "x", "nb.ipynb": content}).skipped[0]["reason"]
