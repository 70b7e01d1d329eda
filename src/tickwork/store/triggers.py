"""Triggers, and where each stands on its schedule."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, func, select

from tickwork.instants import Instant
from tickwork.jsontext import JsonObject, dumps, loads
from tickwork.schedule import Position
from tickwork.store.database import StaleError
from tickwork.store.statements import Row, Statement, arg, args
from tickwork.store.tables import triggers
from tickwork.store.vault import Vault


@dataclass(slots=True, eq=False)
class TriggerRow:
    id: int
    workflow_id: int
    version_id: int
    name: str
    enabled: bool = False
    held: bool = False
    due: Instant | None = None
    next_at: Instant | None = None
    revision: int = 0
    signature: str | None = None
    position: Position | None = None
    lowest_sequence: int | None = None
    """The lowest sequence number that a backfill has given a window."""
    state: JsonObject = field(default_factory=dict)
    """Work that it has under way. Sealed, because a poll's cursor may be a signed address."""

    @property
    def is_set_aside(self) -> bool:
        """Whether it has stopped because its calendar cannot give the next firing."""
        return "set aside" in self.state


_t = triggers.c
_HEAD = (
    *("id", "workflow_id", "version_id", "name", "enabled"),
    *("held", "due", "next_at", "revision", "signature"),
)
_COLUMNS = (*_HEAD, *Position._fields, "lowest_sequence", "state")
_ROWS = select(*(_t[name] for name in _COLUMNS))
_UNPLACED = (None,) * len(Position._fields)

_DUE = Statement(
    lambda: _ROWS.where(_t.due <= arg(1)).order_by(_t.due).limit(arg(2)).with_for_update(skip_locked=True)
)
_NEXT_DUE = Statement(lambda: select(func.min(_t.due)).where(_t.due.is_not(None)))
_VERSIONS_DUE = Statement(
    lambda: select(_t.version_id).where(_t.due <= arg(1)).order_by(_t.due).limit(arg(2))
)
_OF_WORKFLOW = Statement(lambda: _ROWS.where(_t.workflow_id == arg(1)).order_by(_t.id))
_LOCK_OF_WORKFLOW = Statement(lambda: _ROWS.where(_t.workflow_id == arg(1)).order_by(_t.id).with_for_update())
_TAKE = Statement(lambda: _ROWS.where(_t.id == arg(1)).with_for_update())
_AFTER = Statement(lambda: _ROWS.where(_t.id > arg(1)).order_by(_t.id).limit(arg(2)).with_for_update())
_ADD = Statement(lambda: triggers.insert().values(args(*_COLUMNS[1:])).returning(_t.id))
_SAVE = Statement(
    lambda: (
        triggers.update()
        .where(_t.id == arg(1), _t.workflow_id == arg(2), _t.revision == arg(9))
        .values(args(*_COLUMNS[2:], after=2) | {"revision": _t.revision + 1})
    )
)
_REMOVE = Statement(lambda: triggers.delete().where(_t.id == arg(1)))
_SUSPEND = Statement(
    lambda: triggers.update().where(_t.id == arg(1)).values(due=None).returning(_t.workflow_id, _t.name)
)
_RELEASE = Statement(
    lambda: (
        triggers.update()
        .where(_t.id.in_(select(_t.id).where(_t.id == arg(1), _t.held).with_for_update(skip_locked=True)))
        .values(due=arg(2))
    )
)
_ROUSE = Statement(lambda: triggers.update().where(_t.state.is_not(None)).values(due=arg(1)))


def _row_of(vault: Vault, values: Sequence[Any]) -> TriggerRow:
    trigger = TriggerRow(*values[: len(_HEAD)])
    *position, trigger.lowest_sequence, state = values[len(_HEAD) :]
    if position[0] is not None:
        trigger.position = Position._make(position)
    if state is not None:
        trigger.state = loads(vault.open(state, f"trigger/{trigger.id}"))
    return trigger


def _values(vault: Vault, t: TriggerRow) -> Row:
    state = vault.seal(dumps(t.state), f"trigger/{t.id}") if t.state else None
    return (
        *(t.id, t.workflow_id, t.version_id, t.name, bool(t.enabled), bool(t.held), t.due, t.next_at),
        *(t.revision, t.signature, *(t.position or _UNPLACED), t.lowest_sequence, state),
    )


def take_due(connection: Connection, vault: Vault, now: Instant, most: int) -> list[TriggerRow]:
    """Those that have waited longest, locked."""
    return [_row_of(vault, row) for row in _DUE.all(connection, now, most)]


def versions_due(connection: Connection, until: Instant, most: int) -> list[int]:
    return [version_id for (version_id,) in _VERSIONS_DUE.all(connection, until, most)]


def next_due(connection: Connection) -> Instant | None:
    due: Instant | None = _NEXT_DUE.value(connection)
    return due


def of_workflow(
    connection: Connection, vault: Vault, workflow_id: int, *, lock: bool = False
) -> list[TriggerRow]:
    return [
        _row_of(vault, row)
        for row in (_LOCK_OF_WORKFLOW if lock else _OF_WORKFLOW).all(connection, workflow_id)
    ]


def versions_in_use(connection: Connection, vault: Vault, workflow_id: int) -> set[int]:
    """The versions that the workflow's triggers still need, however old they are."""
    rows = of_workflow(connection, vault, workflow_id)
    return {held[0] for row in rows if (held := row.state.get("hook", {}).get("held"))}


def take(connection: Connection, vault: Vault, trigger_id: int) -> TriggerRow | None:
    row = _TAKE.first(connection, trigger_id)
    return None if row is None else _row_of(vault, row)


def take_after(connection: Connection, vault: Vault, last_id: int, most: int) -> list[TriggerRow]:
    return [_row_of(vault, row) for row in _AFTER.all(connection, last_id, most)]


def add(connection: Connection, vault: Vault, trigger: TriggerRow) -> None:
    trigger.id = _ADD.value(connection, *_values(vault, trigger)[1:])


def save(connection: Connection, vault: Vault, changed: Collection[TriggerRow]) -> None:
    """By compare-and-set: this is what makes a point fire once."""
    if _SAVE.many(connection, [_values(vault, trigger) for trigger in changed]) != len(changed):
        raise StaleError
    for trigger in changed:
        trigger.revision += 1


def remove(connection: Connection, trigger_id: int) -> None:
    _REMOVE.run(connection, trigger_id)


def suspend(connection: Connection, trigger_id: int) -> Row | None:
    """Stop looking at it, without reading it. Gives its workflow's id and its name."""
    return _SUSPEND.first(connection, trigger_id)


def release(connection: Connection, ids: Collection[int], now: Instant) -> None:
    """Have those that were held looked at again."""
    _RELEASE.many(connection, [(trigger_id, now) for trigger_id in ids])


def mark_due(connection: Connection, now: Instant) -> None:
    """Have all that have work under way looked at again."""
    _ROUSE.run(connection, now)
