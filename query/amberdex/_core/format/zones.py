"""What a stored time means to a caller. It is UTC, and one at midnight exactly is a bare day: that day in any zone."""

import os
import re
import time
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import TYPE_CHECKING, NamedTuple

from amberdex._core.errors import InvalidRequest, quoted
from amberdex._core.format.vocabulary import UNDATED, to_iso, to_milliseconds

if TYPE_CHECKING:
    from amberdex._core.format.array import Array

DAY = 86_400_000
# In seconds. Windows knows no local time outside these, so the nearest one's offset stands in.
_EARLIEST, _LATEST = 3 * 86_400, 32_000_000_000


class Zone(NamedTuple):
    """A moment is in epoch milliseconds. A wall time is what the zone's clocks show, counted as if it were UTC."""

    # None is this machine's.
    rules: tzinfo | None

    def wall(self, moment: int) -> int:
        return moment + self._offset(moment)

    def moment(self, wall: int) -> int:
        """Of a time that the clocks show twice, the first."""
        seconds = _clamped(wall)
        shown = datetime.fromtimestamp(seconds, UTC).replace(tzinfo=self.rules)
        return wall + (int(shown.timestamp()) - seconds) * 1000

    def aligned(self, times: "Array", near: int) -> "Array":
        """Stored times as moments, a bare day being its start here. Exact around the moment `near`."""
        offset = self._offset(near)
        return times - (times % DAY == 0) * offset if offset else times

    def is_since(self, times: "Array", start: int) -> "Array":
        return self.aligned(times, start - 1) >= start

    def is_until(self, times: "Array", end: int) -> "Array":
        fits: Array = (self.aligned(times, end) <= end) & (times != UNDATED)
        return fits

    def day(self, moment: int) -> str:
        return (to_iso(self.wall(moment)) or "")[:10]

    def shown(self, stored: str | None) -> str | None:
        """A result's UTC time as the clocks here showed it, or as its bare day."""
        if stored is None:
            return None
        moment = datetime.fromisoformat(stored)
        if (milliseconds := to_milliseconds(moment)) % DAY == 0:
            return stored[:10]
        if not (offset := self._offset(milliseconds)):
            return stored
        try:
            return moment.astimezone(timezone(timedelta(milliseconds=offset))).isoformat(timespec="seconds")
        except OverflowError:  # before the year 1, or after 9999
            return stored

    def _offset(self, moment: int) -> int:
        offset = datetime.fromtimestamp(_clamped(moment), UTC).astimezone(self.rules).utcoffset()
        return (offset or timedelta()) // timedelta(milliseconds=1)


MACHINE_ZONE, UTC_ZONE = Zone(None), Zone(UTC)


def zone_named(name: str) -> Zone:
    if name.upper() == "UTC":
        return UTC_ZONE
    if re.fullmatch(r"[+-](?:[01][0-9]|2[0-3]):[0-5][0-9]", name):
        return Zone(datetime.fromisoformat(f"2000-01-01T00:00{name}").tzinfo)
    from zoneinfo import ZoneInfo

    try:
        return Zone(ZoneInfo(name))
    except (KeyError, ValueError, OSError, ImportError, TypeError):
        raise InvalidRequest(
            f"Unknown timezone {quoted(name)}. Give a name such as Pacific/Auckland, or an offset such as +13:00."
        ) from None


def machine_zone_name() -> str:
    """For a server. A zone that goes by no name here is given as its present offset."""
    setting = os.environ.get("TZ", "/etc/localtime").removeprefix(":")
    name = (os.path.realpath(setting) if setting.startswith("/") else setting).rpartition("zoneinfo/")[2]
    try:
        zone_named(name)
    except InvalidRequest:
        return machine_offset()
    return name


def machine_offset() -> str:
    offset = time.strftime("%z")
    return f"{offset[:3]}:{offset[3:5]}"


def _clamped(milliseconds: int) -> int:
    return min(max(milliseconds // 1000, _EARLIEST), _LATEST)
