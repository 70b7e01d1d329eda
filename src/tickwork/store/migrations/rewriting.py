"""Converting the text in one column, in constant memory however many rows there are."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from cryptography.exceptions import InvalidTag

from tickwork.errors import StoreError

UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, InvalidTag, StoreError)
"""What a damaged row raises. It is left as it is, and the scheduler sets it aside as it would have before."""

log = logging.getLogger("tickwork")


def table(name: str, columns: str) -> sa.TableClause:
    return sa.table(name, *map(sa.column, columns.split()))


def pages(
    connection: sa.Connection,
    query: sa.Select[*tuple[Any, ...]],
    key: Sequence[sa.ColumnElement[Any]],
    size: int,
) -> Iterator[Sequence[Sequence[Any]]]:
    """The query's rows in order of `key`, which must be its first columns. They may be changed meanwhile."""
    first = query.order_by(*key).limit(size)
    names = [f"after_{place}" for place in range(len(key))]
    following = first.where(sa.tuple_(*key) > sa.tuple_(*map(sa.bindparam, names)))
    page = connection.execute(first).all()
    while page:
        yield page
        page = connection.execute(following, dict(zip(names, page[-1], strict=False))).all()


def rewrite(
    connection: sa.Connection,
    column: sa.ColumnClause[Any],
    key: str,
    convert: Callable[..., str | None],
    *,
    where: sa.ColumnElement[bool] | None = None,
    page_size: int = 500,
) -> None:
    """Set the column to what `convert` gives for the columns of its `table`, wherever it is not null.

    `key` names the primary key, which those columns begin with.
    """
    rows = column.table
    assert isinstance(rows, sa.TableClause)
    keys = [rows.c[name] for name in key.split()]
    names = ["converted", *(f"at_{each.name}" for each in keys)]
    query = sa.select(rows).where(column.is_not(None) if where is None else where)
    own = (each == sa.bindparam(f"at_{each.name}") for each in keys)
    update = rows.update().where(*own).values({column: sa.bindparam("converted")})
    for page in pages(connection, query, keys, page_size):
        changes = []
        for row in page:
            try:
                changes.append(dict(zip(names, (convert(*row), *row), strict=False)))
            except UNREADABLE as error:
                place = "/".join(map(str, row[: len(keys)]))
                log.warning("Row %s of '%s' cannot be read (%s).", place, rows.name, type(error).__name__)
        if changes:
            connection.execute(update, changes)


def renamed(old: dict[str, Any], **sources: str) -> dict[str, Any]:
    """Each keyword is a new key, and names the old key whose value it takes. Absent ones stay absent."""
    return {new: old[source] for new, source in sources.items() if source in old}


def kept(old: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: old[key] for key in keys if key in old}


dumps = json.JSONEncoder(separators=(",", ":")).encode
