import pytest
from hypothesis import given
from hypothesis import strategies as st

import amberdex
from amberdex._core.format.vocabulary import EXACT_UP_TO
from amberdex._request import OPERATIONS, from_query_string, validate
from support import MODES, build_at, cli, ids, write

RECORDS = [
    {"id": "a", "text": "deploy", "tags": ["Ops", "Übel"], "status": "Core", "updated_at": "2026-01-10T23:00:00Z"},
    {"id": "b", "text": "deploy", "tags": ["ops-2"], "kind": "note", "updated_at": "2026-06-01"},
    {"id": "c", "text": "deploy", "kind": "message", "role": "user", "session": "s"},
    {"id": "d", "text": "deploy", "kind": "code", "language": "Go", "path": "src/[id]/main.go"},
]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(), lambda inner: st.lists(inner, max_size=3)
)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filters")
    build_at(write(folder / "src", {"r.jsonl": RECORDS}), folder / "index", "default")
    return amberdex.open(folder / "index")


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"tags": ["OPS"]}, "a"),
        ({"tags": ["übel, ops-2"]}, "ab"),
        ({"tags": ["op"]}, ""),
        ({"kinds": ["note", "code"]}, "bd"),
        ({"status": "core"}, "a"),
        ({"since": "2026-02-01"}, "b"),
        ({"until": "2026-01-10"}, "a"),
        ({"until": "2026-01-10T23:30:00+01:00"}, ""),
        ({"role": "user"}, "c"),
        ({"session": "s"}, "c"),
        ({"language": "GO"}, "d"),
        ({"path": "*.go"}, "d"),
        ({"path": "src"}, "d"),
        ({"path": "src/**/m?in.[a-z]o"}, "d"),
        ({"path": "src/[id]/main.go"}, "d"),
        ({"path": "src/*.go"}, ""),
        ({"kinds": ["note"], "status": "Core"}, ""),
    ],
)
def test_a_filter_holds_in_every_mode_and_in_a_listing(index, filters, expected):
    responses = [index.search("deploy", mode=mode, **filters) for mode in MODES] + [index.search("", **filters)]
    assert ["".join(sorted(ids(response))) for response in responses] == [expected] * 4


def test_a_language_that_no_file_has_is_pointed_out(index):
    assert index.search("deploy", language="golang").warnings == ["No file has the language 'golang'. There are: go."]
    assert index.search("deploy", language="GO").warnings == []


@pytest.mark.parametrize("crowd", [500, 2 * EXACT_UP_TO + 100])
def test_a_crowd_cannot_push_out_the_one_allowed_note(index_of, crowd):
    weaker = {"text": "long ago someone said that we might deploy the garden shed", "tags": ["rare", "half"]}
    records = [{"text": "deploy", "scope": "A"} for _ in range(crowd)]
    records += [{"text": "lunch menu", "scope": "A", "tags": ["half"]} for _ in range(crowd)]
    index = index_of([*records, weaker | {"id": "tagged", "scope": "A"}, weaker | {"id": "b", "scope": "B"}], "default")
    for mode in MODES:
        assert ids(index.search("deploy", scopes=["B"], limit=3, mode=mode)) == ["b"]
        for tag in ("rare", "half"):
            assert ids(index.search("deploy", scopes=["A"], tags=[tag], limit=3, mode=mode)) == ["tagged"]


def test_an_empty_query_lists_the_newest_first(index):
    assert ids(index.search(""))[:2] == ["b", "a"]


@pytest.mark.parametrize("kind", ["memory", "message"])
def test_pages_join_up_and_the_newest_equal_leads(index_of, kind):
    shared = {"kind": kind, "session": "s"} if kind == "message" else {}
    times = {f"n{n}": 1_700_000_000 + n for n in range(230)}
    index = index_of([{"id": id, "text": "deploy", "updated_at": time, **shared} for id, time in times.items()])
    seen, offset = [], 0
    while offset is not None:
        page = index.search("deploy", mode="lexical", limit=20, offset=offset)
        seen, offset = seen + ids(page), page.next_offset
    assert sorted(seen) == sorted(times)
    assert seen[:100] == ids(index.search("deploy", mode="lexical", limit=100))
    assert seen[0] == "n229"


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"scop": "A"}, "Unknown parameter 'scop'.*scopes"),
        ({"status": "Active"}, "Unconsolidated, Working, Core, Deprecated"),
        ({"mode": "fuzzy"}, "hybrid, lexical, semantic"),
        ({"limit": 101}, "limit must be a whole number from 1 to 100"),
        ({"limit": True}, "limit"),
        ({"since": "a while back"}, "since.*ISO"),
        ({"since": "2026-02-01", "until": "2026-01-01"}, "since is after until"),
        ({"variants": list("abcd")}, "at most 3"),
        ({"include_archived": "false"}, "true or false"),
        ({"query": "x" * 65537}, "Shorten it to 65536"),
        ({"scopes": ["a"], "all_scopes": True}, "one of them"),
    ],
)
def test_a_wrong_call_names_the_remedy(index, parameters, message):
    with pytest.raises(amberdex.InvalidRequest, match=message):
        index.search(**parameters)


def test_a_wrong_flag_exits_with_2(example):
    result = cli("search", "x", "--index", example, "--status", "Active")
    assert (result.status, result.out) == (2, "")
    assert "Unconsolidated, Working, Core, Deprecated" in result.err


@given(st.sampled_from(list(OPERATIONS)), st.data())
def test_any_request_is_answered_or_refused(index, operation, data):
    given = data.draw(st.dictionaries(st.sampled_from(list(OPERATIONS[operation])), JSON, max_size=3))
    try:
        assert index._call(operation, given).build_id == index.build_id
    except amberdex.AmberdexError as error:
        assert error.http_status in (400, 404)


@given(st.lists(st.tuples(st.sampled_from(list(OPERATIONS["search"])), st.text(max_size=5)), max_size=4))
def test_any_query_string_is_parsed_or_refused(pairs):
    try:
        assert 1 <= validate("search", from_query_string("search", pairs)).limit <= 100
    except amberdex.InvalidRequest as error:
        assert any(name in str(error) for name, _ in pairs)


@given(st.text("*?[]!-/\\az.^(\n", min_size=1, max_size=12))
def test_any_glob_is_a_valid_filter(index, glob):
    assert set(ids(index.search("", path=glob))) <= set("abcd")
