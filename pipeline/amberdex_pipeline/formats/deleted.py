"""Stores that only mark what was deleted. Such a record is in no index, not even in its archive."""

from amberdex_pipeline.formats.values import Fields, is_true


def is_deleted(fields: Fields) -> bool:
    states = {str(fields.get(key)).strip().lower() for key in ("status", "state")}
    has_date = any(digit in (fields.string("deleted_at") or "") for digit in "123456789")
    return has_date or is_true(fields.get("deleted", "is_deleted")) or not states.isdisjoint(("deleted", "tombstone"))
