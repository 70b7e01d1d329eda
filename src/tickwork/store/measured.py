"""A run's records for pages that link to inputs and outputs: all are measured, and only small ones are read."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, func, select, tuple_

from tickwork import large, limits
from tickwork.interpreter.model import Record
from tickwork.jsontext import whole_chars
from tickwork.store import large_values, rows
from tickwork.store.records import RecordRow
from tickwork.store.tables import actions
from tickwork.store.vault import Vault

_a = actions.c


class MeasuredRecord(NamedTuple):
    run_id: str
    record: Record
    """Its inputs and outputs are whole, or None if they are hidden or large."""
    sizes: dict[str, int | None]
    """Of `inputs` and `outputs`, in bytes, since stored JSON is ASCII. None where they are absent or hidden."""


def _read(
    connection: Connection, vault: Vault, query: Select[Any], inline: int = limits.INLINE_BYTES
) -> list[MeasuredRecord]:
    parts, found = large_values.InTransaction(connection, vault), []

    def measure(stored: str | None) -> tuple[str | None, int | None]:
        if stored is None:
            return None, None
        size = whole_chars(stored)
        return large.whole_text(stored, parts) if size <= inline else None, size

    for row in rows.fetch(connection, RecordRow, query):
        record = row.shown()
        sizes: dict[str, int | None] = {}
        record.inputs, sizes["inputs"] = measure(record.inputs)
        record.outputs, sizes["outputs"] = measure(record.outputs)
        found.append(MeasuredRecord(row.run_id, record, sizes))
    return found


def outside_loops(
    connection: Connection, vault: Vault, run_ids: Collection[str], names: Collection[str]
) -> list[MeasuredRecord]:
    """The trigger's record is the one with an empty name."""
    return _read(
        connection, vault, select(actions).where(_a.run_id.in_(run_ids), _a.path == "", _a.name.in_(names))
    )


def page_of_actions(
    connection: Connection, vault: Vault, run_id: str, status: str | None, after: str, most: int
) -> list[MeasuredRecord]:
    """Each action's last repetition, by name."""
    own = (_a.run_id == run_id, _a.name > after, ~_a.iteration)
    last = select(func.max(_a.path), _a.name).where(*own).group_by(_a.name).correlate(None)
    query = select(actions).where(_a.run_id == run_id, tuple_(_a.path, _a.name).in_(last))
    if status is not None:
        query = query.where(_a.status == status)
    return _read(connection, vault, query.order_by(_a.name).limit(most))


def repetition_counts(connection: Connection, run_id: str, names: Collection[str]) -> dict[str, int]:
    """How often each of those actions has been reached inside its loops."""
    own = (_a.run_id == run_id, _a.path > "", _a.name.in_(names), ~_a.iteration)
    return dict(connection.execute(select(_a.name, func.count()).where(*own).group_by(_a.name)).all())


def last(connection: Connection, vault: Vault, run_id: str, name: str) -> MeasuredRecord | None:
    query = select(actions).where(_a.run_id == run_id, _a.name == name, ~_a.iteration)
    return next(iter(_read(connection, vault, query.order_by(_a.path.desc()).limit(1))), None)


def at(connection: Connection, vault: Vault, run_id: str, path: str, name: str) -> MeasuredRecord | None:
    query = select(actions).where(_a.run_id == run_id, _a.path == path, _a.name == name)
    return next(iter(_read(connection, vault, query)), None)


def page_of_repetitions(
    connection: Connection, vault: Vault, run_id: str, name: str, iterations: bool, after: str, most: int
) -> list[MeasuredRecord]:
    """An action's repetitions inside loops, or a loop's own `iterations`, in order."""
    own = (_a.run_id == run_id, _a.path > after, _a.name == name, _a.iteration == iterations)
    # A long page reads less of each, and so no more in all than a usual one.
    inline = limits.INLINE_BYTES * limits.PAGE_ITEMS // max(most, limits.PAGE_ITEMS)
    return _read(connection, vault, select(actions).where(*own).order_by(_a.path).limit(most), inline)
