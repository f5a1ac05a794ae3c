"""`python -m amberdex`: the read commands alone."""

from amberdex._cli.entry import run

run()
