"""Embedding on this machine: one text a call, one thread a core."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from amberdex._core.text.encoder import Encoder
from amberdex_models.fetch import LocalModel
from amberdex_pipeline.common.model_loading import session_at, tokenizer_at
from amberdex_pipeline.common.workers import cores

# A batch's digests with its texts, or with its vectors.
Texts = tuple[list[bytes], list[str]]
Embedded = tuple[list[bytes], list[bytes]]
Executor = Callable[[LocalModel, Iterator[Texts]], Iterator[Embedded]]


def encoder_of(model: LocalModel) -> Encoder:
    return Encoder(model.settings, session_at(model.onnx), tokenizer_at(model.tokenizer))


def embed_batch(encoder: Encoder, batch: Texts) -> Embedded:
    digests, texts = batch
    return digests, [encoder.embed_document(text).astype(np.dtype("<f2")).tobytes() for text in texts]


def embed_locally(model: LocalModel, batches: Iterator[Texts], threads: int | None) -> Iterator[Embedded]:
    threads = threads or cores()
    encoder = encoder_of(model)
    running: deque[Future[Embedded]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for batch in batches:
            running.append(pool.submit(embed_batch, encoder, batch))
            if len(running) > 3 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
