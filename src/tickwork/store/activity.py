"""What workflows have been doing lately. Each answer takes a fixed number of steps, however long the history.

Times arrive as stamps: the names of newer runs and entries sort before a stamp, and those of older ones after it.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, exists, func, literal, select, text, union_all

from tickwork.instants import Instant
from tickwork.interpreter.model import Status
from tickwork.store.history import HistoryEntry
from tickwork.store.statements import Statement, arg
from tickwork.store.tables import FAILED_RUN, LOST_FIRING, UNSUCCESSFUL_RUN, history, runs, workflows

_r, _h, _w = runs.c, history.c, workflows.c
_NOT_SUCCEEDED = text(UNSUCCESSFUL_RUN)


class Result(NamedTuple):
    """An entry of trigger history."""

    id: str
    at: Instant
    reason: str
    status: str | None
    """That of its run, if it has one."""


class Mishap(NamedTuple):
    """A run that failed, or an entry about firings that were missed or failed."""

    id: str
    workflow: str
    at: Instant
    reason: str | None
    """None for a run."""
    detail: str | None


_RESULTS = Statement(
    lambda: (
        select(_h.id, _h.at, _h.reason, select(_r.status).where(_r.id == _h.id).scalar_subquery())
        .where(_h.workflow_id == arg(1), _h.id > arg(3))
        .order_by(_h.id)
        .limit(arg(2))
    )
)
_IN_STATUS = Statement(
    lambda: select(func.count()).select_from(
        select(_r.id)
        .where(_r.workflow_id == arg(1), _NOT_SUCCEEDED, _r.status == arg(2))
        .limit(arg(3))
        .subquery()
    )
)
_LOST = Statement(
    lambda: select(history).where(
        _h.workflow_id == arg(1),
        _h.id.in_(
            select(_h.id)
            .where(_h.workflow_id == arg(1), _h.id < arg(2), _h.id > arg(4), text(LOST_FIRING))
            .order_by(_h.id)
            .limit(arg(3))
            .correlate(None)
        ),
    )
)


def _of_living_workflows(newest: Select[*tuple[Any, ...]]) -> Select[Any]:
    rows = newest.limit(arg(2)).subquery()
    run_id, owner, *rest = rows.c
    return select(run_id, _w.name, *rest).where(_w.id == owner, _w.key.is_not(None))


_FAILED_RUNS = Statement(
    lambda: _of_living_workflows(
        select(_r.id, _r.workflow_id, _r.ended, literal(None).label("reason"), _r.error)
        .where(_r.id < arg(1), _r.id > arg(3), text(FAILED_RUN))
        .order_by(_r.id)
    )
)
_LOST_FIRINGS = Statement(
    lambda: _of_living_workflows(
        select(_h.id, _h.workflow_id, _h.at, _h.reason, _h.detail)
        .where(_h.id < arg(1), _h.id > arg(3), text(LOST_FIRING))
        .order_by(_h.id)
    )
)


def results(connection: Connection, workflow_id: int, until: str, most: int) -> list[Result]:
    """Newest first."""
    return [Result(*row) for row in _RESULTS.all(connection, workflow_id, most, until)]


def count_unfinished(connection: Connection, workflow_id: int, status: str, most: int) -> int:
    return int(_IN_STATUS.value(connection, workflow_id, status, most))


def lost_firings(
    connection: Connection, workflow_id: int, since: str, until: str, most: int
) -> list[HistoryEntry]:
    return [HistoryEntry(*row) for row in _LOST.all(connection, workflow_id, since, most, until)]


def mishaps(connection: Connection, since: str, until: str, most: int) -> tuple[list[Mishap], list[Mishap]]:
    """The newest failed runs and the newest lost firings, over all workflows."""
    failed, lost = (query.all(connection, since, most, until) for query in (_FAILED_RUNS, _LOST_FIRINGS))
    return [Mishap(*row) for row in failed], [Mishap(*row) for row in lost]


def runs_between(connection: Connection, workflow_id: int, edges: Sequence[str]) -> list[tuple[bool, bool]]:
    """From each stamp to the next, which is later: whether a run started, and whether one of those failed."""
    return _between(len(edges) - 1).all(connection, workflow_id, *edges)


@cache
def _between(count: int) -> Statement:
    slots = union_all(
        *(
            select(literal(n).label("place"), arg(n + 2).label("older"), arg(n + 3).label("newer"))
            for n in range(count)
        )
    ).subquery()
    inside = (_r.workflow_id == arg(1), _r.id < slots.c.older, _r.id > slots.c.newer)
    failed = exists().where(*inside, _NOT_SUCCEEDED, _r.status.in_(sorted(Status.FAULTS)))
    return Statement(
        lambda: select(exists().where(*inside), failed).select_from(slots).order_by(slots.c.place)
    )
