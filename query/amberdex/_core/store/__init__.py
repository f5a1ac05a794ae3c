"""Where the files of an index lie, and how pieces of them get into memory."""
