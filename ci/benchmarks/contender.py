"""One contender in a process of its own: contender.py NAME ARGUMENT...

It reads lists of queries and prints each one's ms and count of hits. Every search returns ten hits with a snippet or
their text. A contender imports only what it needs, as that counts in a new process's time and memory.
"""

import json
import sys
import time
from pathlib import Path


def amberdex(index, mode):
    import amberdex

    opened = amberdex.open(index)

    def search(query):
        response = opened.search(query, mode=mode, limit=10, min_confidence="weak")  # ten, however weak
        if len(response.warnings) > bool(response.draft_vectors):
            raise SystemExit(f"A search of {index} warned, so it may have done less: {response.warnings}")
        return [hit.snippet for hit in response.hits]

    return search


def embedding(index):
    from internals import query_encoder

    embed = query_encoder(index)
    return lambda query: [embed(query)]


def fts5(folder):
    import sqlite3

    database = sqlite3.connect(Path(folder, "chunks.db"))
    database.execute(f"PRAGMA mmap_size = {1 << 30}")
    sql = "SELECT rowid, snippet(chunks, 0, '[', ']', '…', 40) FROM chunks WHERE chunks MATCH ? ORDER BY rank LIMIT 10"
    return lambda query: database.execute(sql, [" OR ".join(f'"{word}"' for word in query.split())]).fetchall()


def tantivy(folder):
    import tantivy

    index = tantivy.Index.open(folder)
    schema, searcher = index.schema, index.searcher()

    def search(text):
        query = index.parse_query(text, ["text"])
        snippets = tantivy.SnippetGenerator.create(searcher, query, schema, "text")
        snippets.set_max_num_chars(280)
        hits = searcher.search(query, 10, count=False).hits
        return [snippets.snippet_from_doc(searcher.doc(address)).to_html() for _, address in hits]

    return search


def lancedb(folder, index):
    from internals import query_encoder
    from lancedb_search import hybrid_search

    search, embed = hybrid_search(folder), query_encoder(index)
    return lambda query: search(query, embed(query))


def main(name, *arguments):
    opening = {each.__name__: each for each in (amberdex, embedding, fts5, tantivy, lancedb)}[name]
    search, ms = _timed(opening, *arguments)
    print(ms, flush=True)
    for line in sys.stdin:
        answers = (_timed(search, query) for query in json.loads(line))
        print(json.dumps([(ms, len(hits)) for hits, ms in answers]), flush=True)


def _timed(call, *arguments):
    started = time.perf_counter()
    result = call(*arguments)
    return result, (time.perf_counter() - started) * 1000


if __name__ == "__main__":
    main(*sys.argv[1:])
