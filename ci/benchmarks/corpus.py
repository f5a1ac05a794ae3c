"""Real text in any amount: this Python's standard library and a few installed packages."""

import hashlib
import shutil
import sysconfig
from pathlib import Path

from amberdex_models.cards import DEFAULT
from amberdex_models.fetch import fetch
from amberdex_pipeline.chunking import Window, chunk
from amberdex_pipeline.document import Document

_PACKAGES = ("numpy", "pyarrow", "botocore", "pydantic", "starlette", "onnx", "rich", "mypy", "ray")
_MAX_FILE_BYTES = 100_000


def source_tree(folder: Path, chunks: int) -> Path:
    """Files in a fixed random order until they make `chunks` chunks, so a smaller tree is part of a larger."""
    if folder.exists():
        return folder
    paths = sysconfig.get_paths()
    library, packages = Path(paths["stdlib"]), Path(paths["purelib"])
    pool = {p.relative_to(library).as_posix(): p for p in library.rglob("*.py") if "site-packages" not in p.parts}
    pool |= {p.relative_to(packages).as_posix(): p for name in _PACKAGES for p in (packages / name).rglob("*.py")}
    window, partial = Window(fetch(DEFAULT)), folder.with_suffix(".partial")
    for name in sorted(pool, key=lambda name: hashlib.sha256(name.encode()).digest()):
        if 0 < pool[name].stat().st_size <= _MAX_FILE_BYTES:
            text = pool[name].read_text(encoding="utf-8", errors="replace")
            chunks -= len(chunk(Document(name, text, "code", path=name, verbatim=True, language="python"), window))
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(pool[name], partial / name)
            if chunks <= 0:
                return partial.rename(folder)
    raise SystemExit(f"The installed sources are {chunks} chunks short. Install amberdex[test,bench].")
