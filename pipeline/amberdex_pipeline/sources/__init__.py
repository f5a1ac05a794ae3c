"""From paths to documents: which files are read, and how their bytes and values are understood."""
