"""Moving the large parts of values out of their rows, so that reading a row never means reading megabytes."""

import json
from collections.abc import Callable
from hashlib import sha256
from typing import Any

import sqlalchemy as sa

from tickwork.store.migrations.rewriting import dumps, rewrite, table
from tickwork.store.vault import Vault

_APART, _PIECE_CHARS = 32 * 1024, 1024 * 1024
_FEW_MEMBERS, _SHALLOW = 16, 4
_ADD_PART = sa.text(
    "INSERT INTO large_values (digest, pieces) VALUES (:digest, :pieces) ON CONFLICT DO NOTHING"
)
_ADD_PIECE = sa.text("INSERT INTO large_pieces (digest, position, data) VALUES (:digest, :position, :data)")
_HOLD = sa.text("INSERT INTO large_holders (holder, digest) VALUES (:holder, :digest) ON CONFLICT DO NOTHING")

_COLUMNS: list[tuple[str, str, str, Callable[..., str]]] = [
    # The table, the column, the table's key, and from that key the place in which a value is sealed.
    ("actions", "inputs", "run_id path name", "{}/{}/{}".format),
    ("actions", "outputs", "run_id path name", "{}/{}/{}".format),
    ("chunks", "value", "run_id name position", "{}/{}".format),
    ("wakes", "payload", "run_id path name cause", "{}/{}/{}/{}".format),
    ("runs", "outputs", "id", "{}".format),
]


def convert(connection: sa.Connection, vault: Vault) -> None:
    for each in _COLUMNS:
        _convert_column(connection, vault, *each)


def _convert_column(
    connection: sa.Connection, vault: Vault, name: str, column: str, key: str, place_of: Callable[..., str]
) -> None:
    def split(*row: Any) -> str:
        place, stored = place_of(*row), row[-1]
        holder = row[0] or f"trigger/{row[1]}"
        text = _split(connection, vault, json.loads(vault.open(stored, place)), holder)
        return vault.seal(text, place) if stored.startswith("!") else text

    values = table(name, f"{key} {column}").c[column]
    rewrite(connection, values, key, split, where=sa.func.length(values) >= _APART, page_size=1)


def _split(connection: sa.Connection, vault: Vault, value: Any, holder: str, depth: int = 0) -> str:
    """JSON text, with a token for each large part. Near the top, a few members are each taken singly."""
    if isinstance(value, dict) and len(value) <= _FEW_MEMBERS and depth < _SHALLOW:
        members = (
            f"{dumps(key)}:{_split(connection, vault, item, holder, depth + 1)}"
            for key, item in value.items()
        )
        return f"{{{','.join(members)}}}"
    if isinstance(value, list) and len(value) <= _FEW_MEMBERS and depth < _SHALLOW:
        return f"[{','.join(_split(connection, vault, item, holder, depth + 1) for item in value)}]"
    text = dumps(value)
    return text if len(text) < _APART else _put(connection, vault, text, holder)


def _put(connection: sa.Connection, vault: Vault, text: str, holder: str) -> str:
    digest = vault.sign(f"large value {sha256(text.encode()).hexdigest()}")
    starts = range(0, len(text), _PIECE_CHARS)
    if connection.execute(_ADD_PART, {"digest": digest, "pieces": len(starts)}).rowcount:
        for position, start in enumerate(starts):
            data = vault.encrypt(text[start : start + _PIECE_CHARS].encode(), f"{digest}/{position}")
            connection.execute(_ADD_PIECE, {"digest": digest, "position": position, "data": data})
    connection.execute(_HOLD, {"holder": holder, "digest": digest})
    return f"\x01{digest}:{len(text)}\x02"
