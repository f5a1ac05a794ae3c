"""All that the speed benchmark knows of amberdex beyond its command line and `amberdex.open`."""

import json
import os
from pathlib import Path

import faiss
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import amberdex
from amberdex._core.text.drafts import token_rows, whitening_of
from amberdex._core.text.encoder import Encoder
from amberdex_models.cards import DEFAULT
from amberdex_models.fetch import fetch
from amberdex_pipeline.build.steps import build
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.documents.chunks import Window, chunk
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.index.embedding.local import embed_locally
from amberdex_pipeline.index.options import Options


def indexed(
    source: Path, out: Path, model: str = DEFAULT.name, *, rerank: bool = False, draft: bool = False
) -> amberdex.Index:
    """Kept between runs, so only the first one embeds."""
    build(Config((Source(source),), model, rerank), out, Options(draft=draft))
    return amberdex.open(out)


def build_with(executor, source, out):
    """On all cores, as the command line builds."""
    build(Config((Source(source),)), out, Options(executor=executor, workers=len(os.sched_getaffinity(0))))


def table_for_model2vec(folder):
    """The whole table of draft tokens, as the folder of a static model."""
    if not folder.exists():
        model = fetch(DEFAULT)
        encoder = Encoder.load(model.settings, model.onnx, model.tokenizer)
        tokens = np.arange(encoder.vocabulary_size)
        raw = np.concatenate([encoder.embed_alone(some) for some in np.array_split(tokens, 500)])
        rows = token_rows(encoder, tokens, raw, whitening_of(raw))
        header = json.dumps({"embeddings": {"dtype": "F32", "shape": rows.shape, "data_offsets": [0, rows.nbytes]}})
        folder.mkdir()
        (folder / "model.safetensors").write_bytes(len(header).to_bytes(8, "little") + header.encode() + rows.tobytes())
        (folder / "tokenizer.json").write_bytes(model.tokenizer.read_bytes())
        (folder / "config.json").write_text('{"normalize": true}')
    return folder


def embed_on_all_cores(model, batches):
    return embed_locally(model, batches, None)


def chunk_counter():
    window = Window(fetch(DEFAULT))
    return lambda name, text: len(
        chunk(Document(name, text, "code", path=name, verbatim=True, language="python"), window)
    )


def query_encoder(folder):
    encoder = amberdex.open(folder)._builds.current().encoder
    return lambda text: encoder.embed_query(text)[0]


def vector_search(folder):
    from amberdex._search.retrieve.meaning import nearest

    snapshot = amberdex.open(folder)._builds.current()
    corpus = snapshot.corpus(snapshot.manifest.segments)
    return lambda vector, count, allowed: nearest(corpus, vector, count, allowed)


def manifest(folder):
    return json.loads((folder / "manifest.json").read_bytes())


def paths_in(entry):
    """The files that a manifest, or any part of one, names."""
    if isinstance(entry, dict):
        return {entry["path"]} if "path" in entry else paths_in(list(entry.values()))
    return set().union(*map(paths_in, entry)) if isinstance(entry, list) else set()


def model_files(folder):
    return {role: folder / file["path"] for role, file in manifest(folder)["model"]["files"].items()}


def chunk_texts(folder):
    return pq.read_table(_segment_file(folder, "chunks"), columns=["text"])["text"].cast(pa.string())


def vectors(folder):
    index = faiss.read_index(str(_segment_file(folder, "vectors")))
    return faiss.vector_to_array(index.codes).view(np.float16).reshape(index.ntotal, index.d)


def _segment_file(folder, role):
    (segment,) = manifest(folder)["segments"]
    return folder / segment["files"][role]["path"]
