import pytest

from amberdex_pipeline.common.files import writing_durably


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_files_written_together_are_private_and_leave_nothing_of_a_killed_writer(tmp_path):
    for name in ("0", ".unfinished", ".unfinished-1", ".unfinished-99"):
        (tmp_path / name).touch(0o600)
        (tmp_path / name).write_bytes(b"older and longer")
    with writing_durably(tmp_path) as write:
        for number in range(40):
            write(tmp_path / str(number), b"%d" % number)
    assert contents(tmp_path) == {str(number): b"%d" % number for number in range(40)}
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_an_interrupted_writer_changes_no_file(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), writing_durably(tmp_path) as write:
        write(tmp_path / "a", b"new")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a": b"old"}
