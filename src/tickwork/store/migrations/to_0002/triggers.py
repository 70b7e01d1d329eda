"""The state of triggers."""

import json
from functools import partial
from typing import Any

import sqlalchemy as sa

from tickwork.store.migrations.rewriting import dumps, kept, renamed, rewrite, table
from tickwork.store.vault import Vault

states = table("triggers", "id state")


def convert(connection: sa.Connection, vault: Vault) -> None:
    rewrite(connection, states.c.state, "id", partial(_state, vault), page_size=20)


def _state(vault: Vault, trigger_id: int, stored: str) -> str:
    place = f"trigger/{trigger_id}"
    old = json.loads(vault.open(stored, place))
    new = {"v": 1} | kept(old, "backfill") | renamed(old, set_aside="set aside")
    if "poll" in old:
        new["poll"] = _poll(old["poll"])
    if "hook" in old:
        new["webhook"] = _webhook(old["hook"])
    return vault.seal(dumps(new), place)


def _poll(old: dict[str, Any]) -> dict[str, Any]:
    new = kept(old, "source", "link", "since", "failures", "scheduled")
    new |= renamed(old, attempt="turn", paused_until="pause", requested="owed")
    if "cursor" in old:
        new["cursor"] = dumps(old["cursor"]["at"])
    if "receipts" in old:
        new["receipts"] = dumps(old["receipts"])
    if "previous" in old:
        outputs, secret = old["previous"]
        new |= {"previous_outputs": dumps(outputs), "previous_secret": bool(secret)}
    return new


def _webhook(old: dict[str, Any]) -> dict[str, Any]:
    new = kept(old, "source", "failures") | renamed(old, subscribe_at="again")
    if "held" in old:
        version_id, url, outputs = old["held"]
        new["subscription"] = {"version_id": version_id, "callback_url": url, "outputs": dumps(outputs)}
    return new
