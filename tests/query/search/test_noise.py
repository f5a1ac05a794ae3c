"""What is asked for, among much that is alike: frames, records and rules of dashes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amberdex._search.parse.frames import functions_in
from amberdex._serve.compact import answer
from amberdex_pipeline.config import Config
from support import ids, notes

MODEL = Config(()).model
# A frame, and whether the innermost comes last.
FRAMES = {
    "python": ('  File "/lib/flow/layer{n}.py", line {n}, in {name}\n    return handler{n}(request)\n', True),
    "node": ("    at async Layer{n}.{name} (/lib/flow/layer{n}.js:{n}:5)\n", False),
    "java": ("\tat org.flow.Layer{n}.{name}(Layer{n}.java:{n})\n", False),
    "ruby": ("\tfrom /lib/flow/layer{n}.rb:{n}:in 'Layer#{name}'\n", False),
    "rust": ("  {n}: flow::layer{n}::{name}\n      at ./layer{n}.rs:{n}:5\n", False),
    "c": ("#{n}  0x00005f in {name} (x=1) at layer{n}.c:{n}\n", False),
    "php": ("#{n} /lib/flow/Layer{n}.php({n}): Flow\\Layer->{name}()\n", False),
    "go": ("flow/layer{n}.(*Layer).{name}(0xc0001)\n\t/lib/flow/layer{n}.go:{n} +0x1d\n", False),
}
CODE = {
    "billing.py": 'def settle_invoice(order):\n    return order["total"]\n',
    "cart.py": "def get(item):\n    return item\n",
    "README.md": "A shop that sells pots.",
}


def trace(language, innermost_first):
    frame, is_reversed = FRAMES[language]
    frames = [frame.format(n=n + 1, name=name) for n, name in enumerate(innermost_first)]
    return "It broke:\n" + "".join(frames[::-1] if is_reversed else frames) + "KeyError: 7\n"


@given(st.sampled_from(sorted(FRAMES)), st.lists(st.from_regex(r"[a-z_][A-Za-z0-9_]{0,12}", fullmatch=True)))
def test_a_traces_functions_are_read_from_the_innermost(language, names):
    assert functions_in(trace(language, names)) == names


@pytest.mark.parametrize("model", ["none", MODEL])
def test_the_projects_function_is_found_in_a_deep_trace(index_of, model):
    index = index_of(CODE, model)
    for language in FRAMES:
        for others in (["call"] * 120, [f"wrapper_{n}" for n in range(120)], ["call"] * 5):
            for names in (["settle_invoice", *others], [*others, "settle_invoice"]):
                assert "billing.py" in ids(index.search(trace(language, names)))[:2], (language, names[:2])
    assert "billing.py" not in ids(index.search(trace("java", ["get"] + ["call"] * 120), mode="lexical"))


def test_a_notebook_is_in_the_language_of_its_code(index_of):
    def notebook(language):
        cells = [{"cell_type": "markdown", "source": "Firing"}, {"cell_type": "code", "source": "fire_kiln(6)"}]
        return {"metadata": {"kernelspec": {"language": language}}, "cells": cells}

    index = index_of({"a.ipynb": notebook("python"), "b.ipynb": notebook("R")})
    for language, expected in {"Python": ["a.ipynb"], "r": ["b.ipynb"], "jupyter": ["a.ipynb", "b.ipynb"]}.items():
        response = index.search("fire_kiln", language=language)
        assert (sorted(set(ids(response))), response.warnings[1:]) == (expected, [])
        assert not any("No file" in warning for warning in response.warnings)
    assert ids(index.search("fire_kiln", language="go")) == []


@pytest.mark.parametrize("rule", ["-" * 72, "=" * 400, "\u2500" * 3000, "- " * 900])
def test_an_excerpt_is_never_a_rule(index_of, rule):
    text = f"Merge the glaze work\n\n{rule}\n\nThe celadon has less feldspar.\n\n{rule}\n"
    index = index_of([{"id": "merge", "title": "Merge the glaze work", "text": text}], MODEL)
    for query, shown in (("glaze work", "glaze work"), ("celadon", "celadon"), ("pottery coating", "e")):
        (hit,) = index.search(query, min_confidence="weak").hits
        assert shown in hit.snippet
        assert rule[0] * 12 not in hit.snippet
    assert "Merge the glaze work" in answer(index._call, "search", {"query": "glaze"}).partition("```")[2]


def test_a_crowd_of_like_records_does_not_vouch_for_the_others(index_of):
    crowd = notes(**{f"run{n}": f"Nightly backup of the orders database finished, run {n}." for n in range(65)})
    index = index_of(crowd + notes(kiln="The kiln fires to cone six.", deploys="Deploys go out on Tuesdays."), MODEL)
    for query in ("nightly backup", "orders database backup finished", "did the backup run", "backup"):
        assert sorted(ids(index.search(query, limit=100))) == sorted(record["id"] for record in crowd)
    assert "deploys" in ids(index.search("nightly backup before Tuesday deploys", limit=100))
