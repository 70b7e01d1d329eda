"""The spans of time in which each Recurrence has fired, so that a clock that goes back reopens only the gaps.

Format 0001 kept only the last firing, the mark. Its history tells which earlier times were dropped and have no run.
"""

import json
from heapq import nlargest

import sqlalchemy as sa

from tickwork.instants import EARLIEST, SECOND, Instant, parse_instant
from tickwork.store.migrations.rewriting import rewrite, table

_MOST_GAPS = 31
_RUNS = "FROM runs WHERE workflow_id = :workflow AND trigger_id = :trigger AND reason <> 'manual'"
_LAST_RUN_BEFORE = sa.text(f"SELECT scheduled {_RUNS} AND scheduled < :time ORDER BY scheduled DESC LIMIT 1")
_FIRST_RUN_FROM = sa.text(f"SELECT scheduled {_RUNS} AND scheduled >= :time ORDER BY scheduled LIMIT 1")
_MISSED = sa.text(  # With the condition of the partial index spelled out.
    "SELECT detail FROM history WHERE (history.reason = 'missed' OR history.reason = 'failed') "
    "AND workflow_id = :workflow AND reason = 'missed' AND lower(trigger_name) = lower(:name)"
)

triggers = table("triggers", "id workflow_id name saved mark signature span_edges")


def convert(connection: sa.Connection) -> None:
    swept = int(connection.scalar(sa.text("SELECT value FROM facts WHERE name = 'swept'")) or EARLIEST)

    def span_edges(trigger: int, workflow: int, name: str, saved: Instant, mark: Instant, *_: object) -> str:
        own = {"workflow": workflow, "trigger": trigger, "name": name}
        ran = connection.scalar(_LAST_RUN_BEFORE, own | {"time": saved})
        gaps = [(swept if ran is None else max(swept, ran + SECOND), saved)]
        for first, last in nlargest(
            _MOST_GAPS - 1, map(_missed, connection.scalars(_MISSED, own)), key=lambda gap: gap[1] - gap[0]
        ):
            ran = connection.scalar(_FIRST_RUN_FROM, own | {"time": first})
            gaps.append((first, last + SECOND if ran is None else min(last + SECOND, ran)))
        return _edges(gaps, mark)

    has_fired = triggers.c.mark.is_not(None) & triggers.c.signature.like("every %")
    rewrite(connection, triggers.c.span_edges, "id", span_edges, where=has_fired)


def _missed(text: str) -> tuple[Instant, Instant]:
    detail = json.loads(text)
    return parse_instant(detail["first"]), parse_instant(detail["last"])


def _edges(gaps: list[tuple[Instant, Instant]], mark: Instant) -> str:
    """The first and last second of each span between the gaps, which exclude their ends. The mark ends the last."""
    edges = [EARLIEST // SECOND]
    for first, end in sorted((-(-first // SECOND), min(end, mark) // SECOND) for first, end in gaps):
        if first >= end:
            continue
        if first > edges[-1]:
            edges += [first - 1, end]
        else:
            edges[-1] = max(edges[-1], end)
    return " ".join(map(str, edges))
