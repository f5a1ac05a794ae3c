"""A survey that is made from the paths that were written equals a walk."""

import shutil

import pytest

from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.sources import decision, surveyor
from amberdex_pipeline.sources.survey import survey
from support import write

FILES = {"a.md": "kiln", "b.md": "clay", ".gitignore": "c.md", "c.md": "slip", "x/manifest.json": "{}", "x/d.md": "ash"}


def saved_by_renaming(folder):
    (write(folder, {"a.md.tmp": "a new kiln"}) / "a.md.tmp").replace(folder / "a.md")


def linked(folder):
    (folder / "b.md").unlink()
    (folder / "b.md").symlink_to(folder / "c.md")


@pytest.mark.parametrize(
    ("change", "written", "walks"),
    [
        (lambda folder: write(folder, {"b.md": "more clay"}), ["b.md"], 0),
        (saved_by_renaming, ["a.md.tmp"], 0),
        (lambda folder: write(folder, {"new.md": "glaze"}), ["new.md"], 1),
        (lambda folder: write(folder, {".gitignore": "b.md"}), [".gitignore"], 1),
        (lambda folder: (folder / ".gitignore").unlink(), [".gitignore"], 1),
        (lambda folder: (folder / "b.md").unlink(), ["b.md"], 1),
        (lambda folder: shutil.move(folder / "x", folder.parent), ["x"], 1),
        (lambda folder: write(folder, {"x/manifest.json": '{"format": "amberdex-index"}'}), ["x/manifest.json"], 1),
        (linked, ["b.md"], 1),
    ],
)
def test_only_a_saved_file_needs_no_walk(tmp_path, monkeypatch, change, written, walks):
    monkeypatch.setattr(decision, "_FINE_TICK_NS", 0)
    folder, index, own, walked = write(tmp_path / "src", FILES), tmp_path / "index", surveyor.Surveyor(), []
    config = Config((Source(folder),), "none")
    own.survey(config, index, None)
    own.led_to("first")
    monkeypatch.setattr(surveyor, "survey", lambda *arguments: walked.append(1) or survey(*arguments))
    write(folder, {"a.md": "a hot kiln"})
    change(folder)
    own.hear_of(folder / name for name in ("a.md", *written))
    found, whole = own.survey(config, index, "first"), survey(config, index)
    assert (found.wanted, found.left_out, len(walked)) == (whole.wanted, whole.left_out, walks)


def test_a_survey_is_never_older_than_another_writer_s_build(tmp_path):
    folder, index, own = write(tmp_path / "src", FILES), tmp_path / "index", surveyor.Surveyor()
    config = Config((Source(folder),), "none")
    own.survey(config, index, None)
    own.led_to("ours")
    write(folder, {"a.md": "a hot kiln", "unheard.md": "glaze"})
    own.hear_of([folder / "a.md"])
    assert "unheard.md" in [each.relative for each in own.survey(config, index, "theirs").wanted]
