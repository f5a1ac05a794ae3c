"""Origins that refuse, cut, compress and redirect, and a download cache that is damaged or stale."""

import gzip
import random
import shutil

import pytest

import amberdex
from amberdex._core.store import checked, remote
from amberdex._core.store.connections import connection_pool
from amberdex._core.store.local import read_manifest
from origin import https_origin
from support import build_at, write


def edition(word):
    chance = random.Random(word)
    records = [{"id": f"{word}{n}", "text": f"lunch {chance.randbytes(150).hex()}"} for n in range(300)]
    return {"r.jsonl": [*records, {"id": word, "text": "the kiln cools overnight"}]}


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("origins")
    build_at(write(folder / "src", edition("old")), folder / "index")
    return folder / "index"


@pytest.fixture
def site(pristine, tmp_path, monkeypatch):
    """Its larger files are fetched in parts."""
    monkeypatch.setattr(remote, "WHOLE_UP_TO", 20_000)
    monkeypatch.setattr(remote, "_PAUSES", (0, 0))
    with https_origin(shutil.copytree(pristine, tmp_path / "index"), monkeypatch) as server:
        yield server


def answer(location):
    index = location if isinstance(location, amberdex.Index) else amberdex.open(location)
    return index.search("kiln lunch", mode="lexical", min_confidence="weak")


def refuses_pythons_agents(request, status, content):
    request.send(status if request.headers["User-Agent"] == "amberdex" else 403, content)


def is_busy(request, status, content):
    request.send(503, b"")


def hangs_up(request, status, content):
    pass


def cuts(request, status, content):
    request.send(status, content[: len(content) // 2], {"Content-Length": len(content)})


def cuts_data_of_no_length(request, status, content):
    request.send(status, content[: len(content) // 2] if "/data/" in request.path else content, {})


def compresses(request, status, content):
    request.send(status, gzip.compress(content, 1), {"Content-Encoding": "gzip"})


def compresses_in_chunks(request, status, content):
    packed, headers = gzip.compress(content, 1), {"Content-Encoding": "gzip", "Transfer-Encoding": "chunked"}
    request.send(status, b"%x\r\n%b\r\n0\r\n\r\n" % (len(packed), packed), headers)


def redirects(target):
    def send(request, status, content):
        if request.path.endswith("?moved"):
            return request.send(status, content)
        return request.send(302, b"", {"Location": target.format(path=request.path, port=request.server.server_port)})

    return send


def first_time(misbehave):
    seen = set()

    def send(request, status, content):
        if (asked := (request.path, request.headers["Range"])) in seen:
            return request.send(status, content)
        seen.add(asked)
        return misbehave(request, status, content)

    return send


@pytest.mark.parametrize("habit", [refuses_pythons_agents, compresses, compresses_in_chunks, redirects("{path}?moved")])
def test_an_origin_s_habits_change_no_answer(site, pristine, habit):
    site.answer = habit
    assert answer(site.url) == answer(pristine)
    assert amberdex.open(site.url).verify().ok


@pytest.mark.parametrize("fault", [is_busy, hangs_up, cuts, cuts_data_of_no_length])
@pytest.mark.parametrize("has_ranges", [True, False])
def test_a_request_that_fails_once_is_sent_again(site, pristine, fault, has_ranges):
    site.answer, site.has_ranges = first_time(fault), has_ranges
    assert (answer(site.url), bool(site.ranges)) == (answer(pristine), has_ranges)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (is_busy, "HTTP 503 Service Unavailable"),
        (cuts, "the connection was cut"),
        (cuts_data_of_no_length, r"only \d+ of \d+ bytes came"),
        (redirects("http://127.0.0.1:{port}{path}?moved"), "redirects to a URL that is not https"),
        (redirects("{path}"), "redirects more than 5 times"),
        (lambda request, *_: request.send(200, b"\n<!doctype html>"), "a web page came"),
        (lambda request, *_: request.send(200, b"{}", {"Content-Encoding": "gzip"}), "compressed answer is damaged"),
        (lambda request, status, content: request.send(status, content[::-1] if status == 206 else content), "match"),
    ],
)
def test_a_lasting_fault_is_named_and_leaves_nothing_wrong_behind(site, pristine, fault, message):
    healthy, site.answer = site.answer, fault
    with pytest.raises(amberdex.UnusableIndex, match=message) as error:
        answer(f"{site.url}?signature=secret")
    site.answer = healthy
    assert ("secret" in str(error.value), answer(site.url)) == (False, answer(pristine))


def test_a_connection_that_cannot_be_made_is_explained(site, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(amberdex.UnusableIndex, match=r"certificate is not trusted: self.signed"):
        amberdex.open(site.url)
    site.shutdown()
    site.server_close()
    with pytest.raises(amberdex.UnusableIndex, match="nothing accepts connections"):
        amberdex.open(site.url)
    with pytest.raises(amberdex.InvalidRequest, match="not encrypted"):
        connection_pool("http://example.invalid")


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize(
    "harm",
    [
        lambda data: data[: len(data) // 2],
        lambda data: bytes(len(data)),
        lambda data: data[::-1],
        lambda data: bytes(byte ^ (at % 3000 == 99) for at, byte in enumerate(data)),
    ],
)
def test_a_damaged_download_cache_is_filled_again(site, pristine, tmp_path, harm, has_ranges):
    site.has_ranges = has_ranges
    answer(site.url)
    for path in (tmp_path / "downloads").rglob("*.*"):
        path.write_bytes(harm(path.read_bytes()))
    site.broken = "/"
    with pytest.raises(amberdex.UnusableIndex, match="HTTP 503"):
        answer(site.url)
    site.broken = "nothing"
    assert answer(site.url) == answer(pristine)


def test_verify_discards_a_large_cached_file_that_is_damaged(site, pristine, tmp_path, monkeypatch):
    monkeypatch.setattr(checked, "_HASHED_WHOLE_UP_TO", 0)
    site.has_ranges = False
    answer(site.url)
    (path,) = tmp_path.glob("downloads/data/*.chunks.parquet")
    path.write_bytes(path.read_bytes()[::-1])
    (fault,) = amberdex.open(site.url).verify().faults
    assert (f"cached copy of data/{path.name}" in fault, answer(site.url)) == (True, answer(pristine))


@pytest.mark.parametrize("part", ["body", "guide"])
def test_a_large_cached_file_that_is_damaged_is_fetched_again(site, pristine, tmp_path, monkeypatch, part):
    monkeypatch.setattr(checked, "_HASHED_WHOLE_UP_TO", 0)
    site.has_ranges = False
    answer(site.url)
    (path,) = tmp_path.glob("downloads/data/*.chunks.parquet")
    (file,) = (file for file in read_manifest(pristine).files() if file.path.endswith(path.name))
    bad = bytearray(path.read_bytes())
    for place in range(0, file.guide.offset, 4096) if part == "body" else [file.guide.offset]:
        bad[place] ^= 1
    path.write_bytes(bad)
    assert answer(site.url) == answer(pristine)
    assert not path.exists() or not file.fault(path, thorough=True)


def test_parts_of_another_build_are_never_taken_for_this_one_s(site, tmp_path):
    reader = amberdex.open(site.url)
    answer(reader)
    old = {path.name.split(".")[1]: path.read_bytes() for path in (tmp_path / "index/data").iterdir()}
    build_at(write(tmp_path / "src", edition("new")), tmp_path / "index")
    for path in (tmp_path / "index/data").iterdir():
        (tmp_path / f"downloads/data/{path.name}.parts").write_bytes(old[path.name.split(".")[1]])
    healthy = site.answer
    site.answer = lambda request, status, content: request.send(status, old["chunks"] if status == 206 else content)
    response = answer(reader)
    assert (response.hits[0].id, "earlier build" in response.warnings[0]) == ("old", True)
    site.answer = healthy
    assert answer(reader) == answer(tmp_path / "index")
