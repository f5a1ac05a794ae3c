"""Measuring an index with labelled queries, through the public search path."""
