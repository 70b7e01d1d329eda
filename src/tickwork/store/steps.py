"""TEMPORARY: use `measured`."""

from typing import Any

from tickwork.store import measured
from tickwork.store.measured import MeasuredRecord as Step
from tickwork.store.measured import repetition_counts

__all__ = ["Step", "repetition_counts"]


def __getattr__(name: str) -> Any:
    function = getattr(measured, name)
    return lambda connection, *rest: function(connection, None, *rest)
