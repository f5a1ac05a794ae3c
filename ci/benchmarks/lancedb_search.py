"""LanceDB's hybrid search. As a whole process: lancedb_search.py FOLDER ONNX TOKENIZER QUERY."""

import json
import sys
from pathlib import Path

import lancedb


def tuned(search, tuning):
    search = search.nprobes(tuning["probes"])
    return search.refine_factor(tuning["refine"]) if tuning["refine"] else search


def hybrid_search(folder):
    table, tuning = lancedb.connect(folder).open_table("chunks"), json.loads(Path(folder, "tuning.json").read_text())

    def search(query, vector):
        hybrid = table.search(query_type="hybrid").vector(vector).text(query)
        return tuned(hybrid, tuning).select(["text"]).limit(10).to_list()

    return search


def main(folder, onnx, tokenizer, query):
    """With the same model as ours, run as directly as possible."""
    import numpy as np
    import onnxruntime
    import tokenizers

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    ids = np.array([tokenizers.Tokenizer.from_file(tokenizer).compile().encode(query, padding=None).ids])
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    vector = onnxruntime.InferenceSession(onnx, options).run(None, feed)[0][0].mean(axis=0)
    for hit in hybrid_search(folder)(query, vector / np.linalg.norm(vector)):
        print(hit["text"])


if __name__ == "__main__":
    main(*sys.argv[1:])
