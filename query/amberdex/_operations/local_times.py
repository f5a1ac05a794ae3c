"""A result's times once more, in the caller's zone, so that the day shown is the day that a filter means."""

from amberdex._core.format.zones import Zone
from amberdex._results import Document, Hit, Related, Response, Sessions


def add_local_times(result: object, zone: Zone) -> None:
    """A pack's entries have theirs already, since they count against its budget."""
    dated: list[Hit | Document] = []
    if isinstance(result, Response):
        dated += result.hits
    elif isinstance(result, Related):
        dated += result.entries
    elif isinstance(result, Document):
        dated += (*result.before, result, *result.after)
    elif isinstance(result, Sessions):
        for session in result.sessions:
            session.started_local, session.ended_local = zone.shown(session.started_at), zone.shown(session.ended_at)
    for item in dated:
        item.updated_local = zone.shown(item.updated_at)
