"""The index folder: files put in place safely, and what it remembers about this machine."""
