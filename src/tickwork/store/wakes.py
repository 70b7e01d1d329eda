"""What runs wait for. A sleeping run is one row here and nothing else.

A trigger's own calls are here too, with an empty run and the trigger's id for a path.

One index serves several queues, each in order of due time:

    TIMERS      delays, timeouts, answers, cancellations, and calls to other workflows
    CALLS       calls that are to be made, retries among them
    IN_FLIGHT   calls that are being made; a restart moves them back to CALLS
    WITH_CHILD  calls that another run has taken on, kept in case they must be retried
    an id > 0   calls put by, because that workflow has its share of calls in flight
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, func, select, tuple_

from tickwork.instants import Duration, Instant
from tickwork.interpreter.model import Answer, Call, Cause, Version, Wake
from tickwork.jsontext import loads, to_stored
from tickwork.store.statements import Row, Statement, arg, upsert_row
from tickwork.store.tables import wakes
from tickwork.store.vault import Vault

TIMERS, CALLS, IN_FLIGHT, WITH_CHILD = 0, -1, -2, -3


class Key(NamedTuple):
    run: str
    path: str
    name: str
    cause: str


class Waiting(NamedTuple):
    key: Key
    due: Instant
    workflow_id: int
    attempt: int

    @property
    def turn(self) -> int:  # TEMPORARY
        return self.attempt


_w = wakes.c
_WAITING = (_w.run_id, _w.path, _w.name, _w.cause, _w.due, _w.workflow_id, _w.turn)
_IS_KEY = (_w.run_id == arg(1), _w.path == arg(2), _w.name == arg(3), _w.cause == arg(4))

_PUT = upsert_row(wakes)
_DELETE = Statement(lambda: wakes.delete().where(*_IS_KEY))
_DELETE_ALL = Statement(lambda: wakes.delete().where(_w.run_id == arg(1)))
_DELETE_OF_TRIGGER = Statement(lambda: wakes.delete().where(_w.run_id == "", _w.path == arg(1)))
_MOVE = Statement(lambda: wakes.update().where(*_IS_KEY).values(queue=arg(5)))
_TURN = Statement(lambda: select(_w.turn).where(*_IS_KEY))
_PAYLOAD = Statement(lambda: select(_w.payload).where(*_IS_KEY))
_FLYING = Statement(lambda: select(*_WAITING).where(_w.queue == IN_FLIGHT))
_DUE = Statement(
    lambda: (
        select(*_WAITING)
        .where(_w.queue == arg(1), _w.due <= arg(2))
        .order_by(_w.due)
        .limit(arg(3))
        .with_for_update(skip_locked=True)
    )
)
_NEXT_DUE = Statement(lambda: select(func.min(_w.due)).where(_w.queue == arg(1)))
_NEXT_QUEUE = Statement(lambda: select(func.min(_w.queue)).where(_w.queue > arg(1)))
_IN_FLIGHT = Statement(
    lambda: select(_w.workflow_id, func.count()).where(_w.queue == IN_FLIGHT).group_by(_w.workflow_id)
)
_RECALL = Statement(lambda: wakes.update().where(_w.queue == IN_FLIGHT).values(queue=CALLS))
_BRING_FORWARD = Statement(
    lambda: (
        wakes.update()
        .where(_w.due > arg(1), _w.cause != Cause.TIMER.value, _w.cause != Cause.TIMEOUT.value)
        .values(due=_w.due - arg(2))
    )
)


def encode(vault: Vault, wake: Wake, workflow_id: int) -> Row:
    payload, turn, secret = None, wake.attempt, False
    if (call := wake.call) is not None:
        fields = [call.version.id, call.kind, call.inputs, call.tracking_id, call.client_tracking_id]
        payload = to_stored([*fields, call.secret, call.follow, call.cursor])
        turn, secret = call.attempt, call.secret
    elif (answer := wake.answer) is not None:
        payload, secret = to_stored(answer), True  # Only the run that takes it can tell whether it is.
    if payload and secret:
        payload = vault.seal(payload, "/".join(wake[:4]))
    queue = CALLS if call is not None and call.kind != "workflow" else TIMERS
    return (wake.run, wake.path, wake.name, wake.cause.value, queue, wake.due, workflow_id, turn, payload)


def put(connection: Connection, rows: Sequence[Row]) -> None:
    _PUT.many(connection, rows)


def delete(connection: Connection, keys: Sequence[Sequence[str]]) -> None:
    _DELETE.many(connection, keys)


def delete_all(connection: Connection, run_id: str) -> None:
    _DELETE_ALL.run(connection, run_id)


def delete_of_trigger(connection: Connection, trigger_id: int) -> None:
    _DELETE_OF_TRIGGER.run(connection, str(trigger_id))


def move(connection: Connection, moves: Sequence[tuple[Key, int]]) -> None:
    _MOVE.many(connection, [(*key, queue) for key, queue in moves])


def take_due(connection: Connection, queue: int, now: Instant, most: int) -> list[Waiting]:
    return [Waiting(Key._make(row[:4]), *row[4:]) for row in _DUE.all(connection, queue, now, most)]


def attempt_of(connection: Connection, key: Key) -> int | None:
    """None if there is no such row."""
    turn: int | None = _TURN.value(connection, *key)
    return turn


turn_of = attempt_of  # TEMPORARY


def next_due(connection: Connection, queue: int) -> Instant | None:
    due: Instant | None = _NEXT_DUE.value(connection, queue)
    return due


def flying(connection: Connection) -> list[Waiting]:
    """Every call in flight. They are not locked."""
    return [Waiting(Key._make(row[:4]), *row[4:]) for row in _FLYING.all(connection)]


def payloads_in_flight(
    connection: Connection, wanted: Sequence[tuple[Key, int]]
) -> list[tuple[Key, int, str]]:
    """Of those calls, each by its key and turn, the ones that are still to be made."""
    identity = (_w.run_id, _w.path, _w.name, _w.cause, _w.turn)
    listed = tuple_(*identity).in_([(*key, turn) for key, turn in wanted])
    rows = connection.execute(select(*identity, _w.payload).where(_w.queue == IN_FLIGHT, listed))
    return [(Key._make(row[:4]), row.turn, row.payload) for row in rows]


def workflows_throttled(connection: Connection) -> list[int]:
    """One probe of the index for each, however many calls they have waiting."""
    found = [TIMERS]
    while (queue := _NEXT_QUEUE.value(connection, found[-1])) is not None:
        found.append(queue)
    return found[1:]


def in_flight(connection: Connection) -> dict[int, int]:
    """By workflow."""
    return dict(_IN_FLIGHT.all(connection))


def recall(connection: Connection) -> None:
    """Make again the calls that were in flight when the last scheduler stopped."""
    _RECALL.run(connection)


def bring_forward(connection: Connection, now: Instant, by: Duration) -> None:
    """The clock has gone back so far. Only a delay or a timeout waits for a time; the rest wait for their turn."""
    _BRING_FORWARD.run(connection, now, by)


def read_event(
    connection: Connection, vault: Vault, waiting: Waiting, version_of: Callable[[int], Version]
) -> Wake:
    """A call comes with its inputs; the answer to one, with that call too."""
    key, call, answer = waiting.key, None, None
    if key.cause == Cause.ANSWER:
        answer = Answer(*loads(vault.open(_PAYLOAD.value(connection, *key), "/".join(key))))
    if waiting.attempt and attempt_of(connection, asking := key._replace(cause=Cause.CALL.value)):
        call = read_call(connection, vault, asking, waiting.attempt, version_of)
    return Wake(key.run, key.path, key.name, Cause(key.cause), waiting.due, call, answer, waiting.attempt)


def read_call(
    connection: Connection, vault: Vault, key: Key, turn: int, version_of: Callable[[int], Version]
) -> Call:
    return decode_call(vault, key, turn, _PAYLOAD.value(connection, *key), version_of)


def decode_call(
    vault: Vault, key: Key, turn: int, payload: str, version_of: Callable[[int], Version]
) -> Call:
    version_id, kind, *rest = loads(vault.open(payload, "/".join(key)))
    return Call(version_of(version_id), key.run, key.path, key.name, kind, turn, *rest)
