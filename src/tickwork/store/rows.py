"""Rows that are read and written by column name, so that a new or reordered column cannot shift a value.

A row type is a `NamedTuple`, a dataclass or a msgspec `Struct` (the fastest) whose fields are named after columns.
The fields decide which columns a statement has, and in what order. A field without a column is an error.

    _FIND = Query(Owner, lambda: select(workflows).where(workflows.c.id == arg(1)))
    _SAVE = update(Owner, workflows)
"""

from collections.abc import Callable, Collection
from itertools import starmap
from operator import attrgetter
from typing import Any, Generic, TypeAlias, TypeVar

from sqlalchemy import ClauseElement, ColumnElement, Connection, Select, Table, Update

from tickwork.store.statements import Statement, arg

_Row = TypeVar("_Row")
Fields: TypeAlias = dict[str, ColumnElement[Any]]
"""In a statement that writes a row, the argument that stands for each of its fields."""


def _names(kind: Any) -> tuple[str, ...]:
    names: tuple[str, ...] = kind.__match_args__
    return names


def _narrowed(statement: Select[*tuple[Any, ...]], kind: type) -> Select[*tuple[Any, ...]]:
    columns = [statement.selected_columns[name] for name in _names(kind)]
    return statement.with_only_columns(*columns, maintain_column_froms=True)


def fetch(connection: Connection, kind: type[_Row], statement: Select[*tuple[Any, ...]]) -> list[_Row]:
    """As `Query`, for a statement that is built anew for each use."""
    return list(starmap(kind, connection.execute(_narrowed(statement, kind))))


def fetch_first(connection: Connection, kind: type[_Row], statement: Select[*tuple[Any, ...]]) -> _Row | None:
    return next(iter(fetch(connection, kind, statement)), None)


class Query(Generic[_Row]):
    """A prebuilt select, or an update that returns its rows. A computed column needs its field's name as a label."""

    __slots__ = ("_kind", "_statement")

    def __init__(self, kind: type[_Row], build: Callable[[], Select[*tuple[Any, ...]] | Update]) -> None:
        def named() -> ClauseElement:
            if isinstance(statement := build(), Update):
                return statement.returning(*(statement.table.c[name] for name in _names(kind)))
            return _narrowed(statement, kind)

        self._kind = kind
        self._statement = Statement(named)

    def all(self, connection: Connection, *values: Any) -> list[_Row]:
        return list(starmap(self._kind, self._statement.all(connection, *values)))

    def first(self, connection: Connection, *values: Any) -> _Row | None:
        rows = self._statement.all(connection, *values)
        return self._kind(*rows[0]) if rows else None

    def one(self, connection: Connection, *values: Any) -> _Row:
        """Raises `LookupError` if there is none."""
        return self._kind(*self._statement.all(connection, *values)[0])


class Write(Generic[_Row]):
    """A prebuilt statement whose arguments are all the fields of a row, except the one named `without`."""

    __slots__ = ("_statement", "_values")

    def __init__(
        self, kind: type[_Row], build: Callable[[Fields], ClauseElement], suffix: str = "", without: str = ""
    ) -> None:
        names = [name for name in _names(kind) if name != without]
        self._values = attrgetter(*names)
        self._statement = Statement(lambda: build({n: arg(at) for at, n in enumerate(names, 1)}), suffix)

    def many(self, connection: Connection, rows: Collection[_Row]) -> int:
        """The number of rows changed."""
        return self._statement.many(connection, [*map(self._values, rows)]) if rows else 0

    def run(self, connection: Connection, row: _Row) -> int:
        return self._statement.run(connection, *self._values(row))

    def value(self, connection: Connection, row: _Row) -> Any:
        """What the statement returns."""
        return self._statement.value(connection, *self._values(row))


def insert(kind: type[_Row], table: Table) -> Write[_Row]:
    return Write(kind, lambda row: table.insert().values(row).inline())


def insert_numbered(kind: type[_Row], table: Table) -> Write[_Row]:
    """The database picks the row's `id`, and `value` gives it."""
    return Write(kind, lambda row: table.insert().values(row).returning(table.c.id), without="id")


def upsert(kind: type[_Row], table: Table) -> Write[_Row]:
    """Inserts the row, or overwrites the one that has its primary key."""
    key = table.primary_key.columns.keys()
    rest = ", ".join(f"{name} = excluded.{name}" for name in _names(kind) if name not in key)
    conflict = f" ON CONFLICT ({', '.join(key)}) DO UPDATE SET {rest}"
    return Write(kind, lambda row: table.insert().values(row).inline(), conflict)


def update(kind: type[_Row], table: Table) -> Write[_Row]:
    return Write(kind, lambda row: updating(table, row))


def updating(table: Table, row: Fields) -> Update:
    """Finds the row by its primary key, and sets its other fields. A `Write` may add conditions or values."""
    found = table.update().where(*(column == row[column.name] for column in table.primary_key))
    return found.values({name: value for name, value in row.items() if not table.c[name].primary_key})
