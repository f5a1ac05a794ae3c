"""An index on its way to other machines."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from amberdex._cli.output import warn
from amberdex._errors import choices
from amberdex._format.local import read_local_state
from amberdex._format.manifest import Manifest
from amberdex._store.local import read_manifest
from amberdex_pipeline.commit.lock import exclusive

_WAIT_SECONDS = 120


@contextmanager
def ready_to_send(index: Path) -> Iterator[list[str]]:
    """It has no overlays, under which deleted text lies, and no builder changes it until the caller is done.

    Yields the warnings about its contents, which are printed first, while there is time to stop.
    """
    warnings = list(_warnings_of_contents(index, read_manifest(index)))
    warn(warnings)
    while True:
        with exclusive(index, _WAIT_SECONDS):
            if not any(segment.parts for segment in read_manifest(index).segments):
                yield warnings
                return
        from amberdex_pipeline.folding import fold

        fold(index, _WAIT_SECONDS)


def _warnings_of_contents(index: Path, manifest: Manifest) -> Iterator[str]:
    state = read_local_state(index)
    sources = state.sources if state else []
    if private := [str(source.path) for source in sources if source.private and source.documents]:
        yield (
            f"This index holds private conversations or memories, from {choices(private, 5)}. Whoever can read the "
            "destination can read them. To leave them out, send an index from `amberdex build PATH... --out DIR`."
        )
    if drafts := sum(segment.drafts for segment in manifest.segments):
        yield f"{drafts:,} of this index's vectors are drafts. `amberdex build` finishes them."
