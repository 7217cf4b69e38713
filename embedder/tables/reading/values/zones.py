"""Detects a column's time zone, and converts times between zones.

A run learns hours and days on its own table's clock, so new rows are converted to that clock. An
offset from UTC does not identify one: a table of winter days has only +01:00, and its place goes on
to +02:00 in summer.
"""

from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from embedder.base.text import quoted
from embedder.errors import EmbedderError
from embedder.tables.reading.cells import matches

# One for each common rule of summer time. Text gives only offsets, from which the rule is inferred.
_WITH_SUMMER_TIME = """
Europe/London Europe/Paris Europe/Athens America/St_Johns America/Halifax America/New_York
America/Chicago America/Denver America/Los_Angeles America/Anchorage America/Mexico_City
America/Santiago America/Sao_Paulo Asia/Jerusalem Africa/Cairo Australia/Adelaide Australia/Sydney
Pacific/Auckland
"""
_OFFSET = r"(?P<sign>[-+])(?P<hours>[0-9]{1,2}):?(?P<minutes>[0-9]{2})?(?:[^0-9]|$)"


def written_offsets(zones: pa.Array) -> np.ndarray:
    """Return the seconds east of UTC that the text after each time gives, or NaN for none."""
    sign, *parts = pc.extract_regex(zones, _OFFSET).flatten()
    hours, minutes = (pc.if_else(matches(p, "."), p, "0").cast("int64").to_numpy() for p in parts)
    seconds = np.where(matches(sign, "-"), -60, 60) * (60 * hours + minutes)
    return np.where(matches(sign, ".") | matches(zones, r"^ ?(Z|UTC|GMT)$"), seconds, np.nan)


def _tzinfo(zone: str) -> tzinfo:
    with suppress(ValueError, KeyError, OSError):
        if np.isfinite(offset := written_offsets(pa.array([zone]))[0]) and "/" not in zone:
            return timezone(timedelta(seconds=offset))
        return ZoneInfo(zone)
    raise EmbedderError(f"The time zone {quoted(zone)} is not known here. Install tzdata.")


def on_clock_of(zone: str, instants: np.ndarray) -> np.ndarray:
    """Convert times in UTC to wall-clock time in the zone."""
    moments = pd.DatetimeIndex(instants).tz_localize("UTC").tz_convert(_tzinfo(zone))
    return moments.tz_localize(None).to_numpy().astype("datetime64[s]")


def in_utc(moments: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return np.asarray(moments - np.nan_to_num(offsets).astype("timedelta64[s]"))


def is_local(zones: Iterable[str], moments: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return whether each time is written as a clock in one of the zones showed it."""
    instants, local = in_utc(moments, offsets), np.zeros(len(moments), bool)
    for zone in zones:
        local |= on_clock_of(zone, instants) == moments
    return local


def fitting_zones(moments: np.ndarray, offsets: np.ndarray) -> tuple[str, ...]:
    """Return the zones with summer time in which all these times are local."""
    known = np.isfinite(offsets) & ~np.isnat(moments)
    moments, offsets = moments[known], offsets[known]
    return tuple(
        zone
        for zone in _WITH_SUMMER_TIME.split()
        # The first time alone rules out most zones, at little cost.
        if all(is_local([zone], moments[:n], offsets[:n]).all() for n in (1, len(moments)))
    )


def zones_with_offset(clock: str) -> tuple[str, ...]:
    """Return the zones that have this offset for part of a year, for a run that recorded none."""
    if not is_offset(clock):
        return ()
    seasons = np.array(["2020-01-15", "2020-07-15"], "datetime64[s]")
    return tuple(
        zone
        for zone in _WITH_SUMMER_TIME.split()
        if (on_clock_of(zone, seasons) == on_clock_of(clock, seasons)).any()
        # Times in UTC would otherwise pass for London's winter.
        and (zone != "Europe/London" or clock == "+00:00")
    )


def is_offset(zone: str) -> bool:
    return zone.startswith(("+", "-"))


def zone_of(moments: np.ndarray, offsets: np.ndarray) -> str | None:
    """Return the one offset or zone that these times are in, or None if they are in several."""
    known = np.isfinite(offsets) & ~np.isnat(moments)
    moments, offsets = moments[known], offsets[known]
    if len(distinct := np.unique(offsets)) == 1:
        hours, minutes = divmod(int(abs(distinct[0])) // 60, 60)
        return f"{'-' if distinct[0] < 0 else '+'}{hours:02}:{minutes:02}"
    return next(iter(fitting_zones(moments, offsets)), None) if len(distinct) == 2 else None
