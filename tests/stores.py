"""Databases and exports as their programs write them."""

import json
import sqlite3

import amberdex
from amberdex_pipeline.build.refresh import refresh
from amberdex_pipeline.common.progress import Progress
from amberdex_pipeline.common.workers import Workers
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.documents.intake import Collector
from amberdex_pipeline.index.options import Options
from amberdex_pipeline.sources.survey import survey
from support import everything

# Redaction does not know it, so only not reading it keeps it out.
LOGIN = "marmalade-login"
TIME = 1_730_000_000_000


def database(path, schema):
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {schema}")
    return connection


def insert(connection, table, *values):
    values = [json.dumps(value) if isinstance(value, dict) else value for value in values]
    connection.execute(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", values)


def refreshed(source, **rules):
    return refresh(Config((Source(source, **rules),), "none"), source.parent / "index", Options())


def documents(folder):
    return everything(amberdex.open(folder / "index"), include_archived=True)


def touches(source):
    """Each request's files, and whether they were edited."""
    config = Config((Source(source),), "none")
    intake = Collector(config, source.parent, {}, Workers(1), Progress()).take_in(
        survey(config, source.parent / "index")
    )
    talks = (talk for file in intake.files for talk in file.conversations)
    return [(request, path, marks is not None) for talk in talks for request, path, marks in talk.touches if path]
