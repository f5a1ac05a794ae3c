"""The peers, over the same chunks and vectors. Each search returns ten hits with a snippet or their text."""

import sqlite3
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from amberdex._store.local import read_manifest

# A whole process, with the same model run as directly as possible.
LANCEDB_COLD = """
import os, sys
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import lancedb, numpy, onnxruntime, tokenizers
folder, onnx, tokenizer, query = sys.argv[1:]
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
ids = numpy.array([tokenizers.Tokenizer.from_file(tokenizer).compile().encode(query, padding=None).ids])
feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
vector = onnxruntime.InferenceSession(onnx, options).run(None, feed)[0][0].mean(axis=0)
search = lancedb.connect(folder).open_table("chunks").search(query_type="hybrid")
assert search.vector(vector / numpy.linalg.norm(vector)).text(query).select(["text"]).limit(10).to_list()
"""

SENTENCE_TRANSFORMERS = """
import json, sys, time
from sentence_transformers import SentenceTransformer
texts = json.load(open(sys.argv[1]))
model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
model.encode(texts[:16])
rates = []
for batch in (8, 32):
    started = time.perf_counter()
    model.encode(texts, batch_size=batch)
    rates.append(len(texts) / (time.perf_counter() - started))
print(max(rates))
"""


def chunk_texts(index: Path) -> list[str]:
    path = index / read_manifest(index).segments[0].files["chunks"].path
    return pq.read_table(path, columns=["text"])["text"].to_pylist()


def fts5(texts):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE chunks USING fts5(text, tokenize = 'porter unicode61')")
    database.executemany("INSERT INTO chunks VALUES (?)", ((text,) for text in texts))
    database.execute("INSERT INTO chunks(chunks) VALUES ('optimize')")
    sql = "SELECT rowid, snippet(chunks, 0, '[', ']', '…', 40) FROM chunks WHERE chunks MATCH ? ORDER BY rank LIMIT 10"
    return lambda query: database.execute(sql, [" OR ".join(f'"{word}"' for word in query.split())]).fetchall()


def tantivy(texts):
    import tantivy

    builder = tantivy.SchemaBuilder()
    builder.add_text_field("text", stored=True, tokenizer_name="en_stem")
    schema = builder.build()
    index = tantivy.Index(schema)
    writer = index.writer(500_000_000, 1)  # one segment
    for text in texts:
        writer.add_document(tantivy.Document(text=text))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher = index.searcher()

    def search(text):
        query = index.parse_query(text.lower(), ["text"])
        snippets = tantivy.SnippetGenerator.create(searcher, query, schema, "text")
        snippets.set_max_num_chars(280)
        hits = searcher.search(query, 10, count=False).hits
        return [snippets.snippet_from_doc(searcher.doc(address)).to_html() for _, address in hits]

    return search


def lancedb_table(folder: Path, texts, vectors, *, indexed: bool):
    import lancedb

    database = lancedb.connect(folder)
    if not (folder / "done").exists():
        column = pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), vectors.shape[1])
        table = database.create_table("chunks", pa.table({"text": texts, "vector": column}), mode="overwrite")
        table.create_fts_index("text")
        if indexed:
            table.create_index(index_type="IVF_SQ", num_partitions=int(len(texts) ** 0.5))
        (folder / "done").touch()
    return database.open_table("chunks")


def lancedb(table, embed, tune=lambda search: search):
    return lambda query: (
        tune(table.search(query_type="hybrid").vector(embed(query)).text(query)).select(["text"]).limit(10).to_list()
    )


def lancedb_recall(table, vectors, queries, tune=lambda search: search):
    """Recall@10 of its vector index against an exact scan."""
    found = 0
    for query in queries:
        hits = tune(table.search(query)).select(["vector"]).limit(10).to_list()
        tenth = np.partition(vectors @ query, -10)[-10]
        found += sum(np.dot(hit["vector"], query) >= tenth - 1e-4 for hit in hits)
    return float(found) / (10 * len(queries))


def lancedb_tuning(table, vectors, queries, recall):
    """The fewest probes that reach this recall, with rescoring only if they need it."""
    for probes, refine in product((10, 20, 30, 45, 70, 100, 150, 220, 320), (None, 2)):

        def tune(search, probes=probes, refine=refine):
            return search.nprobes(probes).refine_factor(refine) if refine else search.nprobes(probes)

        if lancedb_recall(table, vectors, queries, tune) >= recall:
            return tune
    raise RuntimeError(f"LanceDB reaches a recall of {recall} at none of the settings tried")
