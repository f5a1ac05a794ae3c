"""From documents to the files of an index, and the swap that makes them current."""
