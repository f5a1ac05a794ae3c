import contextlib

import pytest

import amberdex
from amberdex_pipeline.build import updating
from amberdex_pipeline.common.lock import exclusive
from amberdex_pipeline.config.selection import typed_here
from amberdex_pipeline.index.options import Options
from amberdex_pipeline.live.watch import Watch
from support import cli, ids, write


class Enough(Exception):
    pass


def watch_through(steps, tmp_path, **options):
    """Runs a real watch, and after each of its updates the next step."""
    index, remaining, typed = tmp_path / "index", iter(steps), [typed_here([tmp_path / "src"], model="none")]

    def update(project):
        first = typed.pop() if typed else None
        updating.update(project, Options(), first, whole=bool(first))
        if not (step := next(remaining, None)):
            raise Enough
        step()

    watch = Watch(index, lambda _: typed[0] if typed else None)
    with pytest.raises(Enough):
        watch.run(update, lambda error: pytest.fail(str(error)), **options)
    return sorted(ids(amberdex.open(index).search("", all_scopes=True)))


def test_a_watch_starts_with_its_own_sources_and_then_follows_the_index(tmp_path):
    write(tmp_path, {"src/a.md": "kiln", "src/secret.md": "key", "wiki/b.md": "glaze", "earlier/c.md": "clay"})
    cli("build", "earlier", "--out", "index", "--model", "none")

    def amend():
        assert cli("remove", "src/secret.md", "--index", "index").status == 0
        assert cli("add", "wiki", "--index", "index").status == 0

    steps = [amend, lambda: write(tmp_path, {"wiki/new.md": "slip"})]
    assert watch_through(steps, tmp_path) == ["a.md", "b.md", "new.md"]


def test_the_caller_is_asked_even_while_changes_keep_coming(tmp_path):
    write(tmp_path, {"src/a.md": "kiln"})
    events = []

    def change():
        events.append("updated")
        write(tmp_path, {"src/a.md": f"kiln {len(events)}"})

    watch_through([change] * 3, tmp_path, is_called_for=lambda: events.append("asked"))
    assert events[0] == "asked"
    assert "updated updated" not in " ".join(events)


def test_an_update_waits_for_another_writer(tmp_path):
    write(tmp_path, {"src/a.md": "kiln"})
    ticks = []
    with contextlib.ExitStack() as writer:

        def begin():
            writer.enter_context(exclusive(tmp_path / "index"))
            write(tmp_path, {"src/b.md": "glaze"})

        def tick():
            ticks.append(1)
            if len(ticks) == 4:
                writer.close()
            return True

        assert watch_through([begin], tmp_path, is_called_for=tick) == ["a.md", "b.md"]
    assert len(ticks) == 4
