"""`build --watch`: build again whenever a source or the config changes."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import watchfiles

from amberdex._cli.output import note
from amberdex._errors import AmberdexError
from amberdex_pipeline.config import Config

_QUIET_MILLISECONDS = 300


def keep_fresh(settings: Callable[[], Config], output: Path, build: Callable[[], None]) -> None:
    """Until interrupted. After the first build, a failed one is reported and the last index stays."""
    ordinary, own = watchfiles.DefaultFilter(), output.resolve()

    def matters(change: watchfiles.Change, name: str) -> bool:
        path = Path(name)
        is_watched = any(path.is_relative_to(root) for root in roots)
        return is_watched and not path.is_relative_to(own) and not own.is_relative_to(path) and ordinary(change, name)

    roots, is_first = _roots(settings()), True
    with suppress(KeyboardInterrupt):
        while True:
            # A file is watched through its folder, since editors replace files. The first yield is a timeout:
            # the watch is in place before the build starts, so no change slips between the two.
            folders = {root if root.is_dir() else root.parent for root in roots}
            changes = watchfiles.watch(
                *filter(Path.exists, folders),
                watch_filter=matters,
                step=_QUIET_MILLISECONDS,
                rust_timeout=_QUIET_MILLISECONDS,
                yield_on_timeout=True,
            )
            for number, changed in enumerate(changes):
                if number and not changed:
                    continue
                try:
                    if (configured := _roots(settings())) != roots:
                        roots = configured
                        break
                    build()
                except AmberdexError as error:
                    if is_first:
                        raise
                    note(f"error: {error}")
                if is_first:
                    note("Watching for changes. Ctrl-C ends.")
                is_first = False


def _roots(config: Config) -> set[Path]:
    return {path.resolve() for path in (*(source.path for source in config.sources), config.file) if path}
