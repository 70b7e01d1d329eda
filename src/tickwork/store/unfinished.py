"""The runs of one workflow that have not ended, however many those are."""

from sqlalchemy import Connection, func, select

from tickwork.interpreter.model import Status
from tickwork.store.statements import Statement, arg
from tickwork.store.tables import runs, wakes, workflows
from tickwork.store.wakes import DEFERRED, TIMERS

_r, _w = runs.c, wakes.c
_UNFINISHED = (
    _r.workflow_id == arg(1),
    _r.status != Status.SUCCEEDED,  # So that the partial index serves.
    _r.status.in_([Status.RUNNING, Status.WAITING]),
)
_COUNT = Statement(lambda: select(func.count()).where(*_UNFINISHED))
_SOME = Statement(lambda: select(_r.id).where(*_UNFINISHED).limit(arg(2)))
_CANCELLATION = Statement(
    lambda: (
        select(_w.run_id)
        .where(_w.queue.in_([TIMERS, DEFERRED]), _w.due == 0, _w.workflow_id == arg(1))
        .limit(1)
    )
)
_DELETED = Statement(lambda: select(workflows.c.id).where(workflows.c.key.is_(None)))


def count(connection: Connection, workflow_id: int) -> int:
    return int(_COUNT.value(connection, workflow_id))


def some(connection: Connection, workflow_id: int, most: int) -> list[str]:
    return [run_id for (run_id,) in _SOME.all(connection, workflow_id, most)]


def deleted_workflows(connection: Connection) -> set[int]:
    """Those that have not been swept away yet, and so may have runs that are still to be cancelled."""
    return {workflow_id for (workflow_id,) in _DELETED.all(connection)}


def cancellations_wait(connection: Connection, workflow_id: int) -> bool:
    """Whether a cancellation has been posted for one of them, and not yet applied."""
    return _CANCELLATION.first(connection, workflow_id) is not None
