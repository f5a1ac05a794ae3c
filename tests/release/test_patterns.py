"""Python 3.11.2, which Debian 12 ships, ends at the wrong place after a possessive quantifier on a group.

An atomic group around a greedy repeat, `(?>(?:ab)*)`, means the same as `(?:ab)*+` and works there.
"""

import ast
import re

import pytest

from support import ROOT

SOURCES = sorted(path for root in ("query", "pipeline", "models") for path in (ROOT / root).rglob("*.py"))
ESCAPE_OR_CLASS = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]", re.DOTALL)
POSSESSIVE_GROUP = re.compile(r"\)(?:[*+?]|\{[\d,()]+\})\+")
# What an f-string inserts may be a group, so it counts as one.
INSERTED = "(0)"


def strings(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.JoinedStr):
            yield node.lineno, "".join(p.value if isinstance(p, ast.Constant) else INSERTED for p in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            yield node.lineno, node.value if isinstance(node.value, str) else node.value.decode("latin-1")


def faulty_lines(source):
    source = with_classes_inserted(source)
    return sorted({line for line, text in strings(source) if POSSESSIVE_GROUP.search(ESCAPE_OR_CLASS.sub("x", text))})


def with_classes_inserted(source):
    """A constant that holds one character class is known not to be a group."""
    for node in ast.parse(source).body:
        match node:
            case ast.Assign([ast.Name(name)], ast.Constant(str(value))) if ESCAPE_OR_CLASS.fullmatch(value):
                source = source.replace(f"{{{name}}}", "x")
    return source


@pytest.mark.parametrize(
    ("source", "is_faulty"),
    [
        ("r'(?:ab)*+'", True),
        ("rb'(a|b)++'", True),
        ("r'(?>ab)?+'", True),
        ("r'(?:ab){2,}+'", True),
        (r"r'(?:a\\)*+'", True),
        ("(r'(?:ab)' r'*+')", True),
        ("A = '(?:ab)'\nrf'{A}*+'", True),
        ("A = '[ab]'\nrf'{A}*+'", False),
        ("r'(?>(?:ab)*)'", False),
        (r"r'[)*+]++\)*+(a{2}+)'", False),
    ],
)
def test_the_check_tells_groups_from_characters(source, is_faulty):
    assert bool(faulty_lines(source)) == is_faulty


def test_no_pattern_has_a_possessive_group():
    assert SOURCES
    found = [f"{p.relative_to(ROOT)}:{line}" for p in SOURCES for line in faulty_lines(p.read_text(encoding="utf-8"))]
    assert found == []
