from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amberdex._core.format.vocabulary import to_iso
from amberdex_pipeline.formats.files.markdown import date_of_note
from support import ids


def day_of(path, body=""):
    moment = to_iso(date_of_note(path, body))
    return moment and moment[:10]


@given(st.dates(date(1970, 1, 1), date(2099, 12, 31)))
def test_a_name_gives_its_day(day):
    for form in ("memory/%Y-%m-%d", "%Y_%m_%d", "%Y/%m/%d", "standup %Y%m%d", "%Y.%m.%d-post", "%Y-%m-%dT0900"):
        assert day_of(day.strftime(f"{form}.md"), "Date: 1999-01-01") == day.isoformat()


@pytest.mark.parametrize("path", ["2026-13-45.md", "0012-use-kilns.md", "a20260610f.md", "2026-06-10/readme.md"])
def test_other_names_give_none(path):
    assert day_of(path) is None


@pytest.mark.parametrize(
    "line",
    [
        "- Date: 2026-07-03",
        "* **Date:** 3 July 2026",
        "**Date**: [[2026-07-03]]\r",
        "Date: 2026-07-03 - 2 weeks late",
        "Date: 2026-07-03 09:30 (amended)",
        "| Date | 2026-07-03 |",
        "## Date\n\n2026-07-03",
        "_Last updated: July 3, 2026_",
    ],
)
def test_a_date_line(line):
    assert day_of("adr.md", f"# Use gas\n\n- Status: accepted\n{line}\n\n## Context\n") == "2026-07-03"


@pytest.mark.parametrize(
    "body",
    [
        "Date: YYYY-MM-DD",
        "Date: 01/02/2026",
        "Due date: 2026-07-03",
        "```\nDate: 2026-07-03\n```",
        "    Date: 2026-07-03",
        "text\n" * 20 + "Date: 2026-07-03",
    ],
)
def test_what_is_no_date_line(body):
    assert day_of("adr.md", body) is None


def test_such_notes_pass_a_filter_by_time_and_front_matter_wins(index_of):
    files = {
        "memory/2026-06-10.md": "kiln",
        "adr.md": "# Kiln\n\n- Date: 2026-07-03\n",
        "2026-06-11.md": "---\ndate: 2020-01-01\n---\nkiln",
        "template.md": "# Kiln\n\nDate: {{date}}\n",
    }
    assert ids(index_of(files, strict=True).search("", since="2026-06")) == ["adr.md", "memory/2026-06-10.md"]
