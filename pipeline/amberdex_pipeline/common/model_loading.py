"""The model's tokenizer, loaded once for cutting texts and for their vectors."""

from functools import lru_cache

from amberdex._core.text.loading import load_tokenizer

tokenizer_at = lru_cache(maxsize=1)(load_tokenizer)
