"""Prints what commits and links add to a build's time and to the index's size, which is without the model's files.

Each build is a clean one in a process of its own. The builds take turns, and the median time counts.
"""

import argparse
import json
import shutil
import statistics
import tempfile
from functools import partial
from pathlib import Path

from checkout import Checkout
from measure import in_turns, seconds

_BUILD = "from amberdex_pipeline.cli import main; main()"
# No setting turns links off, so the steps that record them are replaced. Forked workers inherit that.
_WITHOUT_LINKS = """
import sys
from amberdex_pipeline.documents import cleaning, intake
from amberdex_pipeline.formats.transcripts import messages, work

assert sys.platform == "linux", "only on Linux do the workers leave links out too"
for owner, name, result in [
    (intake, "locate_files", dict),
    (intake, "requests_in", list),
    (cleaning, "mentions_in", list),
    (messages, "_touch", list),
    (work, "_error", list),
]:
    assert hasattr(owner, name), name
    setattr(owner, name, lambda *_, result=result, **__: result())
"""
_VARIANTS = {
    "Neither": (_WITHOUT_LINKS + _BUILD, "--no-commits"),
    "Links and errors": (_BUILD, "--no-commits"),
    "Commits too": (_BUILD, "--commits"),
}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=lambda path: Path(path).resolve())
    parser.add_argument("--transcripts", type=lambda path: Path(path).resolve(), help="a folder of them")
    parser.add_argument("--model", default="default", help="a name, a folder's absolute path, or none")
    parser.add_argument("--rounds", type=int, default=3)
    return parser.parse_args()


def write_config(work, given):
    """The transcripts may lie in a repository too, whose commits are not the ones asked about."""
    sources = f"[[sources]]\npath = {json.dumps(str(given.repository), ensure_ascii=False)}\n"
    if given.transcripts:
        sources += f"[[sources]]\npath = {json.dumps(str(given.transcripts), ensure_ascii=False)}\ncommits = false\n"
    (work / "amberdex.toml").write_text(sources, "utf-8")


def built(checkout, model, code, flag, _round):
    """The seconds, the bytes and the documents."""
    index = checkout.work / "index"
    shutil.rmtree(index, ignore_errors=True)
    flags = ("--config", "amberdex.toml", "--out", index, "--model", model, flag)
    took = seconds(checkout.python, "-c", code, "build", *flags)
    manifest = json.loads((index / "manifest.json").read_text("utf-8"))
    size = sum(path.stat().st_size for path in (index / "manifest.json", *(index / "data").iterdir()))
    model_size = sum(file["size"] for file in manifest["model"]["files"].values()) if manifest["model"] else 0
    return took, size - model_size, sum(segment["documents"] for segment in manifest["segments"])


def main():
    given = parse_arguments()
    with tempfile.TemporaryDirectory() as work:
        checkout = Checkout(Path(work))
        write_config(checkout.work, given)
        built(checkout, "none", *_VARIANTS["Commits too"], 0)  # brings the files into the page cache
        builds = {name: partial(built, checkout, given.model, *variant) for name, variant in _VARIANTS.items()}
        rounds = in_turns(builds, range(given.rounds))
    medians = {name: [statistics.median(column) for column in zip(*own, strict=True)] for name, own in rounds.items()}
    plain_time, plain_size, _ = medians["Neither"]
    print("| Build | Documents | Seconds | Added | MB | Added |\n|---|---|---|---|---|---|")
    for name, (took, size, documents) in medians.items():
        time_cells = f"{took:.2f} | {took / plain_time - 1:+.1%}"
        print(f"| {name} | {documents:,.0f} | {time_cells} | {size / 1e6:.2f} | {size / plain_size - 1:+.1%} |")


if __name__ == "__main__":
    main()
