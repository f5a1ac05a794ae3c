"""`amberdex hook`: one event of an agent on stdin, and what to add to its context on stdout."""
