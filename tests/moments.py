"""A moment's text, without the hook's process."""

import os
from importlib import import_module

from amberdex._moments.event import Event
from amberdex._moments.occasion import Occasion
from amberdex._moments.told import Told


def at(moment, index, *, told=Told(), scopes=(), agent="claude-code", **fields):  # noqa: B008
    event = Event(moment, agent, **{"cwd": os.getcwd()} | fields)
    return import_module(f"amberdex._moments.{moment}").recall(Occasion(event, index, list(scopes), told, print))


def recall(index, prompt, *, added=(), **more):
    return at("prompt", index, prompt=prompt, **{"told": Told(frozenset(added))} | more)
