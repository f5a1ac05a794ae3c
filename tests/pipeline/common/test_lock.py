"""One writer at a time, whatever becomes of it."""

import subprocess
import sys

import pytest

from amberdex_pipeline.common.lock import Busy, exclusive

HOLDER = """
import pathlib, sys
from amberdex_pipeline.common.lock import exclusive
with exclusive(pathlib.Path(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


def test_a_killed_holder_frees_the_lock_and_leaves_no_file(tmp_path):
    (folder := tmp_path / "index").mkdir()
    command = [sys.executable, "-c", HOLDER, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        for wait_seconds in (0, 0.1):
            with pytest.raises(Busy), exclusive(folder, wait_seconds):
                pass
        holder.kill()
    assert not list(folder.iterdir())
    with exclusive(folder):
        pass
