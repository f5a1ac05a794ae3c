"""From documents and chunks to the files of an index."""
