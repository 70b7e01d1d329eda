"""Choosing the calls to make now: oldest first, within a bound for all and a bound for each workflow."""

from collections import Counter

from tickwork.runtime.transaction import Transaction
from tickwork.store import wakes
from tickwork.store.wakes import Key, Waiting


def claim(tx: Transaction, most: int) -> tuple[list[Waiting], bool]:
    """Mark calls as in flight. Also says whether there is room for more."""
    connection, settings = tx.connection, tx.runtime.settings
    due, throttled = (
        wakes.take_due(connection, wakes.CALLS, tx.now, most),
        wakes.workflows_throttled(connection),
    )
    # One node at a time, or each would count the same room as its own.
    if not (due or throttled) or not tx.runtime.database.try_turn(connection, "claiming"):
        return [], True
    flying = Counter(wakes.in_flight(connection))
    free = settings.calls_in_flight - flying.total()
    earlier = [
        waiting
        for workflow_id in throttled
        if (room := min(settings.calls_per_workflow - flying[workflow_id], free, most)) > 0
        for waiting in wakes.take_due(connection, workflow_id, tx.now, room)
    ]
    claimed: list[Waiting] = []
    moves: list[tuple[Key, int]] = []
    for waiting in sorted(earlier + due, key=lambda each: each.due):
        if len(claimed) >= min(free, most):
            break
        if flying[waiting.workflow_id] < settings.calls_per_workflow:
            flying[waiting.workflow_id] += 1
            claimed.append(waiting)
            moves.append((waiting.key, wakes.IN_FLIGHT))
        else:
            moves.append((waiting.key, waiting.workflow_id))
    wakes.move(connection, moves)
    return claimed, len(claimed) < free
