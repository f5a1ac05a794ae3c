"""What the files of an index mean. The writer and the reader share these definitions."""
