"""`python -m amberdex`: the read commands alone."""

from amberdex._cli.app import create_app, run

run(create_app())
