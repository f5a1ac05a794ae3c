"""Closing the workers ends them, and no other process."""

from support import python

CLOSING = """
import multiprocessing, time
from amberdex_pipeline.common.workers import Workers
other = multiprocessing.Process(target=time.sleep, args=(3600,), daemon=True)
other.start()
workers = Workers(2)
workers.start()
next(workers.map(time.sleep, [0, 3600, 3600]))
workers.close()
print(other.is_alive(), flush=True)
"""


def test_closing_does_not_wait_for_a_busy_worker():
    assert python(CLOSING).strip() == "True"
