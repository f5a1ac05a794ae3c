"""What follows from a corpus alone is worked out once. A corpus never changes, so it cannot go stale."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast

from amberdex._core.store.corpus import Corpus

Function = TypeVar("Function", bound=Callable[..., Any])


def kept(size_of: Callable[[Any], int] = lambda _: 0) -> Callable[[Function], Function]:
    """For a function of a corpus and positional values. `size_of` gives a result's bytes. No caller may change one."""

    def keeping(function: Function) -> Function:
        @wraps(function)
        def looked_up(corpus: Corpus, *values: Hashable) -> Any:
            key = (corpus.key, function, *values)
            if (found := corpus.term_cache.get(key)) is None:
                found = (function(corpus, *values),)  # a result may be None
                corpus.term_cache.put(key, found, size_of(found[0]))
            return found[0]

        return cast(Function, looked_up)

    return keeping
