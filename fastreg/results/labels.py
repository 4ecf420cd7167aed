"""Labels that NumPy holds as Python objects, such as dates and intervals, to and from JSON."""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np


def _pandas() -> Any:
    import pandas

    return pandas


def _zone(moment: datetime) -> str | None:
    """An offset alone would not give the same moment in the hour that the clocks repeat."""
    return getattr(moment.tzinfo, "key", None)


def _in_zone(moment: datetime, zone: str | None) -> datetime:
    return moment if zone is None else moment.astimezone(ZoneInfo(zone))


# By the name of a type: a label's parts, and the label of those parts.
KINDS: dict[str, tuple[Callable[[Any], Any], Callable[..., Any]]] = {
    "tuple": (tuple, lambda *parts: parts),
    "bytes": (lambda x: [x.hex()], bytes.fromhex),
    "Decimal": (lambda x: [str(x)], Decimal),
    "Fraction": (lambda x: [str(x)], Fraction),
    "UUID": (lambda x: [str(x)], UUID),
    "date": (lambda x: [x.isoformat()], date.fromisoformat),
    "time": (lambda x: [x.isoformat()], time.fromisoformat),
    "timedelta": (lambda x: [x.days, x.seconds, x.microseconds], timedelta),
    "datetime": (
        lambda x: [x.isoformat(), _zone(x)],
        lambda text, zone: _in_zone(datetime.fromisoformat(text), zone),
    ),
    "Timestamp": (
        lambda x: [x.isoformat(), _zone(x)],
        lambda text, zone: _in_zone(_pandas().Timestamp(text), zone),
    ),
    "Timedelta": (lambda x: [str(x)], lambda text: _pandas().Timedelta(text)),
    "Period": (
        lambda x: [x.ordinal, x.freqstr],
        lambda ordinal, freq: _pandas().Period(ordinal=ordinal, freq=freq),
    ),
    "Interval": (lambda x: [x.left, x.right, x.closed], lambda *parts: _pandas().Interval(*parts)),
}


def encode(label: Any, name: str) -> Any:
    """A scalar is itself, and anything else is a list of its kind and its parts."""
    if isinstance(label, np.number | np.bool_) and label.dtype.kind in "biuf":
        return label.item()
    if isinstance(label, bool | int | float | str | None):
        return label
    kind = "tuple" if isinstance(label, tuple) else type(label).__name__
    if kind not in KINDS:
        raise TypeError(
            f"cannot save {name}: it holds a {kind}, which only pickle can store. "
            "Use text, numbers or dates as labels"
        )
    return [kind, *(encode(part, name) for part in KINDS[kind][0](label))]


def decode(encoded: Any) -> Any:
    if not isinstance(encoded, list):
        return encoded
    kind, *parts = encoded
    return KINDS[kind][1](*map(decode, parts))
