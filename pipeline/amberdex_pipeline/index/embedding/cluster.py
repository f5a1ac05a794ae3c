"""Embedding on an existing Ray cluster. Workers need amberdex installed; the model travels with the job."""

import os
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from amberdex._core.errors import InvalidRequest
from amberdex._core.format.manifest import ModelSettings
from amberdex._core.text.encoder import Encoder
from amberdex_models.fetch import LocalModel
from amberdex_pipeline.index.embedding.local import Embedded, Texts, embed_batch

_BATCHES_A_TASK = 4
_RETRIES = 8
_encoders: dict[str, Encoder] = {}


def embed_on_ray(model: LocalModel, batches: Iterator[Texts]) -> Iterator[Embedded]:
    """Tasks, not actors: Ray itself runs a lost task again, on whichever node is left."""
    ray = _connect()
    try:
        stored = ray.put((model.settings, model.onnx.read_bytes(), model.tokenizer.read_bytes()))
        task = ray.remote(num_cpus=1, max_retries=_RETRIES, scheduling_strategy="SPREAD")(_embed)
        running: list[Any] = []
        while True:
            room = 2 * max(int(ray.cluster_resources().get("CPU", 1)), 1)
            while len(running) < room and (group := list(islice(batches, _BATCHES_A_TASK))):
                running.append(task.remote([stored], group))
            if not running:
                return
            done, running = ray.wait(running)
            yield from ray.get(done[0])
    except ray.exceptions.RayError as error:
        cause = str(error).strip().rpartition("\n")[2]
        raise InvalidRequest(
            f"Embedding on Ray failed ({cause}). Check that every node has this amberdex installed, and build again: "
            "what was embedded is kept."
        ) from None
    finally:
        ray.shutdown()


def _connect() -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise InvalidRequest("--executor ray needs Ray. Install amberdex with its `ray` extra.") from None
    address = os.environ.get("RAY_ADDRESS") or "auto"
    try:
        ray.init(address=address, log_to_driver=False, logging_level="error")
    except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise InvalidRequest(
            f"No Ray cluster can be joined at {address} ({type(error).__name__}). Start one, or correct RAY_ADDRESS "
            "and the cluster's token."
        ) from None
    return ray


def _embed(stored: list[Any], batches: list[Texts]) -> list[Embedded]:
    """Runs on a worker. The reference is in a list so that Ray hands it over unfetched."""
    import ray

    key = stored[0].hex()
    if key not in _encoders:
        _encoders.clear()
        _encoders[key] = _load(*ray.get(stored[0]))
    return [embed_batch(_encoders[key], batch) for batch in batches]


def _load(settings: ModelSettings, onnx: bytes, tokenizer: bytes) -> Encoder:
    with tempfile.TemporaryDirectory() as folder:
        paths = (Path(folder, "model.onnx"), Path(folder, "tokenizer.json"))
        for path, content in zip(paths, (onnx, tokenizer), strict=True):
            path.write_bytes(content)
        return Encoder.load(settings, *paths)
