"""The calls and answers that wait in `wakes`. PgQueuer's jobs only name these rows, and stay as they are."""

import json
from functools import partial
from typing import Any

import sqlalchemy as sa

from tickwork.store.migrations.rewriting import dumps, rewrite, table
from tickwork.store.vault import Vault

_CALL = ("version_id", "kind", "inputs", "tracking_id", "client_tracking_id", "secret", "follow")
_ANSWER = ("status", "headers", "body", "error", "transient", "secret")

wakes = table("wakes", "run_id path name cause payload")


def convert(connection: sa.Connection, vault: Vault) -> None:
    # One at a time, since a payload may be a hundred megabytes.
    rewrite(connection, wakes.c.payload, "run_id path name cause", partial(_payload, vault), page_size=1)


def _payload(vault: Vault, run_id: str, path: str, name: str, cause: str, stored: str) -> str:
    place = f"{run_id}/{path}/{name}/{cause}"
    old = json.loads(vault.open(stored, place))
    new = dict(zip(_CALL if cause == "call" else _ANSWER, old, strict=False))
    new["secret"] = bool(new["secret"])
    if not run_id:
        new["purpose"] = _purpose(old[-1])
    # A link that is followed may be a signed address, and only its run can tell whether an answer is secret.
    new["secret"] |= new.get("follow") is not None
    text = dumps({"v": 1, cause: new})
    return vault.seal(text, place) if new["secret"] or cause == "answer" else text


def _purpose(cursor: Any) -> dict[str, Any]:
    """What a trigger's call is for. Format 0001 told that by the shape of its cursor."""
    match cursor:
        case ["subscribe", url, _]:
            return {"type": "subscribe", "callback_url": url}
        case ["unsubscribe", url, failures]:
            return {"type": "unsubscribe", "callback_url": url, "failures": failures}
        case {"receipts": receipts}:
            return {"type": "acknowledge", "receipts": receipts}
        case {"since": since}:
            return {"type": "fetch", "since": since}
        case {"at": mark}:
            return {"type": "fetch", "cursor": mark}
    return {"type": "fetch"}
