import pytest

import amberdex
from amberdex._visibility import Grant
from known import FILLERS, SAID, UNSAID, build_known

SHOP = {"scopes": ["project:shop"], "include_global": True}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return amberdex.open(build_known(tmp_path_factory.mktemp("known")))


def test_they_come_newest_first_with_whose_they_are(index):
    listed = index.memories(**SHOP).memories
    assert [each.origin for each in listed] == ["personal", "global", *["shared"] * 5, "tool", "said", "said"]
    assert [each.text for each in listed[-2:]] == [SAID, UNSAID]


def test_those_that_no_longer_hold_say_why(index):
    result = index.memories(**SHOP, outdated=True)
    changed, gone, deprecated, unsaid, replaced = result.memories
    assert (result.total, result.outdated, result.next_offset) == (11 + FILLERS, 5, None)
    assert [(cite.id, cite.start_line, cite.has_changed) for cite in changed.cites] == [("pay.py", 1, True)]
    assert [(cite.id, cite.is_gone) for cite in gone.cites] == [(None, True)]
    assert (deprecated.status, deprecated.superseded) == ("Deprecated", False)
    assert (unsaid.text, unsaid.superseded) == (UNSAID, True)
    assert (replaced.superseded, replaced.superseded_by) == (True, ["mem-00000002"])


def test_pages_neither_repeat_nor_miss(index):
    paged = [each for offset in range(0, 40, 7) for each in index.memories(**SHOP, limit=7, offset=offset).memories]
    assert paged == index.memories(**SHOP, limit=100).memories


def test_only_what_is_granted_is_listed_or_counted(index):
    result = index._restricted(Grant(frozenset({"project:blog"}))).memories(all_scopes=True, include_global=True)
    assert (result.scopes, result.total, result.memories) == (["project:blog"], 0, [])
