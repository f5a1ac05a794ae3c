"""Text in, terms and vectors out: the same code at build time and at query time."""
