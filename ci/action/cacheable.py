"""Whether an index's folder may go to the Actions cache, which every workflow of the repository can read."""

import sys
from pathlib import Path

import pyarrow.parquet as pq

from amberdex._core.format.vocabulary import Trait


def has_private(index: Path) -> bool:
    """By every table there, since a build that was cut off leaves some that no manifest names."""
    tables = (pq.read_table(path, columns=["traits"]) for path in index.glob("data/*.documents.parquet"))
    return any((table["traits"].to_numpy() & Trait.PRIVATE).any() for table in tables)


if __name__ == "__main__":
    print("cacheable=false" if has_private(Path(sys.argv[1])) else "cacheable=true")
