"""The types of the rows that use cases return. Doors take them from here, since they do not import `store`."""

from tickwork.store.browsing import RunFilter, RunRow
from tickwork.store.history import HistoryEntry
from tickwork.store.overview import Origin
from tickwork.store.runs import parsed
from tickwork.store.steps import Step
from tickwork.store.triggers import TriggerRow
from tickwork.store.workflows import VersionRow, WorkflowRow

__all__ = [
    "HistoryEntry",
    "Origin",
    "RunFilter",
    "RunRow",
    "Step",
    "TriggerRow",
    "VersionRow",
    "WorkflowRow",
    "parsed",
]
