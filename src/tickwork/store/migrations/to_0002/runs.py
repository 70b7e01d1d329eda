"""The state of runs and of their actions, whether they have ended or not."""

import json
from functools import lru_cache
from hashlib import sha256
from typing import Any

import sqlalchemy as sa

from tickwork.store.migrations.rewriting import dumps, kept, pages, renamed, rewrite, table

_HIDDEN_INPUTS = 1

runs = table("runs", "id state phase")
actions = table("actions", "run_id path name state ended hidden iteration")
chunks = table("chunks", "run_id name")
wakes = table("wakes", "run_id path name")


def convert(connection: sa.Connection) -> None:
    _restart_sliced_actions(connection)
    rewrite(connection, runs.c.state, "id", lambda _, state, __: _run_state(json.loads(state)))
    a = actions.c
    # A webhook with no request to subscribe has no state yet, but its callback may be secret.
    waiting_in_secret = a.ended.is_(None) & (a.hidden.op("&")(_HIDDEN_INPUTS) != 0) & ~a.iteration
    rewrite(
        connection, a.state, "run_id path name", _action_row, where=a.state.is_not(None) | waiting_in_secret
    )


def _run_state(old: dict[str, Any]) -> str | None:
    new = kept(old, "variables") | renamed(
        old,
        active_calls="calls",
        loop_output_chars="piled",
        has_timeout="expires",
        response_deadline="patience",
        responded_by="response",
    )
    new["agenda"] = [
        dict(zip(("kind", "action", "path"), step, strict=True)) for step in old.get("agenda", ())
    ]
    if "caller" in old:
        new["caller"] = dict(
            zip(("run", "path", "action", "attempt", "workflow_id"), old["caller"], strict=True)
        )
    return _versioned({key: value for key, value in new.items() if value})


def _action_row(
    run_id: str, path: str, name: str, state: str | None, ended: int | None, hidden: int, iteration: bool
) -> str | None:
    return _action_state(state or "{}", ended is not None, bool(hidden & _HIDDEN_INPUTS))


@lru_cache(maxsize=64)  # Nearly all finished actions have one of a few states.
def _action_state(text: str, ended: bool, hidden_inputs: bool) -> str | None:
    old = json.loads(text)
    new = kept(old, "deadline", "branch") | renamed(old, waiting_until="until")
    if "tracked" in old:
        new["tracked"] = dumps(old["tracked"])

    call = kept(old, "failures", "polling") | renamed(old, attempt="turn", active="calling")
    if "retries" in old:
        call["retries"] = [*map(_retry, old["retries"])]
    # Format 0001 did not record what a secret did in a request, so any hidden request hides its answer.
    if hidden_inputs and ("turn" in old or not (ended or old.keys() - {"deadline"})):
        call["secret_answer"] = True

    parts = {
        "call": call,
        "paging": {} if ended or "done" in old else kept(old, "items", "chars") | renamed(old, pages="parts"),
        "loop": kept(old, "running", "failed", "widening")
        | renamed(old, begun="next", item_count="count", max_iterations="most", deadline="expires"),
        "webhook": renamed(old, called_back="called", unsubscribing="leaving"),
    }
    return _versioned(new | {name: part for name, part in parts.items() if part})


def _retry(old: dict[str, Any]) -> dict[str, Any]:
    return kept(old, "start", "end", "code") | ({"error": dumps(old["error"])} if old["error"] else {})


def _versioned(state: dict[str, Any]) -> str | None:
    return dumps({"v": 1} | state) if state else None


def _restart_sliced_actions(connection: sa.Connection) -> None:
    """Format 0001 took a long Select, Query or Table in slices. They have no effects, so one half done starts over."""
    a, r = actions.c, runs.c
    half_done = sa.select(a.run_id, a.path, a.name, r.state).where(
        r.id == a.run_id, r.phase.is_not(None), a.ended.is_(None), a.state.like('%"done":%')
    )
    # One at a time, since a run may have several.
    for ((run_id, path, name, state),) in pages(connection, half_done, [a.run_id, a.path, a.name], 1):
        resume, start = dumps(["resume", name, path]), dumps(["start", name, path])
        if resume not in state:
            continue
        connection.execute(runs.update().where(r.id == run_id).values(state=state.replace(resume, start)))
        for rows in (actions, wakes):
            connection.execute(
                rows.delete().where(rows.c.run_id == run_id, rows.c.path == path, rows.c.name == name)
            )
        parts = _chunk_name(f"parts/{path}/{name}")
        connection.execute(chunks.delete().where(chunks.c.run_id == run_id, chunks.c.name == parts))


def _chunk_name(text: str) -> str:
    if text.isprintable() and len(text) <= 500:
        return text
    escaped = ascii(text)[1:-1]
    return f"{escaped[:100]} ({sha256(escaped.encode()).hexdigest()[:16]})"
