"""A file is replaced whole or not at all."""

import pytest

from amberdex._core.atomic import replacing


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "a").write_bytes(b"old")
    with pytest.raises(OSError, match="full"), replacing(path) as stream:
        stream.write(b"new")
        raise OSError("full")
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("a", b"old")]


def test_two_writers_at_once_do_not_mix(tmp_path):
    path = tmp_path / "a"
    with replacing(path) as slow:
        slow.write(b"slow")
        with replacing(path) as quick:
            quick.write(b"quick one")
        assert path.read_bytes() == b"quick one"
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("a", b"slow")]
