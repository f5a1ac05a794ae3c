"""The peers' indexes, of the same chunks and vectors as ours, kept on disk until those change."""

import hashlib
import json
import math
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pyarrow as pa

import internals
from measure import in_page_cache, seconds
from vectors import exact_cosines
from workspace import note

_BATCH = 50_000
_RECALL = 0.98


def fts5(work, size):
    texts = internals.chunk_texts(work.index(size))

    def write(folder):
        with closing(sqlite3.connect(folder / "chunks.db")) as database, database:
            database.execute("CREATE VIRTUAL TABLE chunks USING fts5(text, tokenize = 'porter unicode61')")
            database.executemany("INSERT INTO chunks VALUES (?)", ((text.as_py(),) for text in texts))
            database.execute("INSERT INTO chunks(chunks) VALUES ('optimize')")

    return _kept(work.folder / f"fts5-{work.name(size)}", _fingerprint(texts), write)


def tantivy(work, size):
    texts = internals.chunk_texts(work.index(size))

    def write(folder):
        import tantivy

        builder = tantivy.SchemaBuilder()
        builder.add_text_field("text", stored=True, tokenizer_name="en_stem")
        index = tantivy.Index(builder.build(), str(folder))
        writer = index.writer(3_000_000_000, 1)  # One thread with room for everything writes one segment.
        for text in texts:
            writer.add_document(tantivy.Document(text=text.as_py()))
        writer.commit()
        writer.wait_merging_threads()
        index.reload()
        if index.searcher().num_segments != 1:
            raise SystemExit(f"{folder} has several segments, which would slow tantivy. Give its writer more memory.")

    return _kept(work.folder / f"tantivy-{work.name(size)}", _fingerprint(texts), write)


def lancedb(work, size):
    index = work.index(size)
    texts, vectors = internals.chunk_texts(index), internals.vectors(index)

    def batch(start):
        block = vectors[start : start + _BATCH].astype(np.float32)
        column = pa.FixedSizeListArray.from_arrays(pa.array(block.ravel()), block.shape[1])
        return pa.record_batch({"text": texts[start : start + _BATCH].combine_chunks(), "vector": column})

    def write(folder):
        import lancedb

        batches = pa.RecordBatchReader.from_batches(batch(0).schema, map(batch, range(0, len(texts), _BATCH)))
        table = lancedb.connect(folder).create_table("chunks", batches)
        table.create_fts_index("text")
        table.create_index(index_type="IVF_SQ", num_partitions=int(len(texts) ** 0.5))
        queries = np.array(list(map(internals.query_encoder(index), work.queries(size, 100))))
        (folder / "tuning.json").write_text(json.dumps(_tuning(table, vectors, queries)))

    fingerprint = _fingerprint(texts) + hashlib.sha256(vectors[::97].tobytes()).hexdigest()
    return _kept(work.folder / f"lancedb-{work.name(size)}", fingerprint, write)


def _tuning(table, vectors, queries):
    """The fewest probes that reach the recall, with rescoring or without, whichever is then faster."""
    from lancedb_search import tuned

    def search_all(tuning, column):
        return [tuned(table.search(query), tuning).select([column]).limit(10).to_list() for query in queries]

    tenths = [np.partition(cosines, -10)[-10] for cosines in exact_cosines(vectors, queries)]
    best, best_seconds = None, math.inf
    for refine in (2, None):
        for probes in (10, 20, 30, 45, 70, 100, 150, 220, 320, 480, 700, 1000):
            tuning, found = {"probes": probes, "refine": refine}, 0
            for query, tenth, hits in zip(queries, tenths, search_all(tuning, "vector"), strict=True):
                found += sum(float(np.dot(hit["vector"], query)) >= float(tenth) - 1e-4 for hit in hits)
            recall, took = found / (10 * len(queries)), seconds(search_all, tuning, "text")
            if recall >= _RECALL and took < best_seconds:
                best, best_seconds = tuning | {"recall": recall}, took
            if recall >= _RECALL or took > 2 * best_seconds:
                break
    if not best:
        raise SystemExit(f"LanceDB reaches a recall of {_RECALL} at none of the settings tried. Add more to peers.py.")
    return best


def _fingerprint(texts):
    sample = [texts[number].as_py() for number in range(0, len(texts), 97)]
    return hashlib.sha256(json.dumps([len(texts), sample]).encode()).hexdigest()


def _kept(folder, fingerprint, write):
    record = folder / "fingerprint"
    if not (record.exists() and record.read_text() == fingerprint):
        note(f"Building {folder}")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        write(folder)
        record.write_text(fingerprint)
    return in_page_cache(folder)
