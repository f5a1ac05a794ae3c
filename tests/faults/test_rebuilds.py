"""Readers while builds come and go."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import amberdex
from support import cli, fetch, ids, linux_only, served, write

ROUNDS = 20


def edition(number):
    return {"r.jsonl": [{"id": f"{number}-{s}", "text": f"kiln {number} " * 20, "scope": s} for s in "AB"]}


def under_load(ask, rebuild, clients=3):
    """Each answer, from clients that keep asking until the last rebuild is done."""
    done = threading.Event()

    def client():
        answers = []
        while not done.is_set() and len(answers) < 20_000:
            answers.append(ask())
            done.wait(0.005)
        return answers

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(client) for _ in range(clients)]
        try:
            rebuild()
        finally:
            done.set()
        return [answer for future in running for answer in future.result()]


def test_a_reader_that_has_loaded_nothing_survives_the_pruning(build, tmp_path):
    build(edition(0))
    index = amberdex.open(tmp_path / "index")
    build(edition(1))
    assert ids(index.search("kiln", all_scopes=True)) == ["1-A", "1-B"]


def test_every_answer_comes_wholly_from_one_build(build, tmp_path):
    editions = {build(edition(0)).build_id: 0}
    index = amberdex.open(tmp_path / "index")
    answers = under_load(
        lambda: index.search("kiln", all_scopes=True),
        lambda: editions.update({build(edition(n)).build_id: n for n in range(1, 12)}),
    )
    assert len({answer.build_id for answer in answers}) > 3
    assert all(ids(answer) == [f"{editions[answer.build_id]}-{s}" for s in "AB"] for answer in answers)


def test_every_answer_during_refreshes_and_folding_is_of_one_edition_and_none_goes_back(build, tmp_path):
    stays = [{"id": f"stays-{s}", "text": "glaze", "scope": s} for s in "AB"]
    cli("build", write(tmp_path / "src", edition(0) | {"stays.jsonl": stays}), "--out", "index", "--model", "none")
    index, latest = amberdex.open("index"), [0]

    def ask():
        return latest[0], [
            own.search("kiln", all_scopes=True, mode="lexical") for own in (index, amberdex.open("index"))
        ]

    def refresh_and_fold():
        for number in range(1, 5):
            write(tmp_path / "src", edition(number))
            assert cli("refresh", "--index", "index").status == 0
            latest[0] = number
            assert b'"parts"' in Path("index/manifest.json").read_bytes()
            if number % 2 == 0:
                assert cli("build", "src", "--out", "index", "--model", "none").status == 0

    seen = set()
    for at_least, answers in under_load(ask, refresh_and_fold, clients=2):
        for answer in answers:
            seen.add(number := int(answer.hits[0].id[0]))
            assert (ids(answer), number >= at_least, answer.warnings) == ([f"{number}-A", f"{number}-B"], True, [])
    assert len(seen) > 2


@linux_only
def test_a_server_under_load_swaps_builds_with_no_error_and_flat_memory(build, tmp_path):
    build(edition(0), "default")
    resident = []
    with served(tmp_path / "index") as (url, process):

        def rebuild():
            for number in range(1, ROUNDS):
                build(edition(number), "default")
                resident.append(int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]))

        answers = under_load(lambda: fetch(f"{url}/search?query=kiln&all_scopes=true"), rebuild)
    assert {(status, body.get("mode"), len(body.get("hits", ()))) for status, body in answers} == {(200, "hybrid", 2)}
    assert len({body["build_id"] for _, body in answers}) > ROUNDS // 2
    assert max(resident[-6:]) < 1.15 * max(resident[6:12])
