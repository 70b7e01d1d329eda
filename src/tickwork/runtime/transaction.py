"""One transaction of the runtime: it gathers changes, and writes them a table at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from tickwork.definition.operations import Trigger
from tickwork.instants import SECOND, Instant
from tickwork.interpreter.advance import advance
from tickwork.interpreter.model import Answer, Cause, Phase, Status, Version, Wake
from tickwork.interpreter.run import Run
from tickwork.jsontext import JsonObject, dumps
from tickwork.runtime import replies, signatures
from tickwork.store import history, runs, triggers, wakes
from tickwork.store.history import HistoryEntry
from tickwork.store.triggers import TriggerRow
from tickwork.store.vault import Vault

if TYPE_CHECKING:
    from tickwork.runtime.runtime import Runtime

_LONGEST = 60 * SECOND
"""Time that moves further than this within a transaction has jumped. The next step sees to that before it fires."""


class Transaction:
    def __init__(self, runtime: "Runtime", connection: Connection) -> None:
        self.runtime = runtime
        self.connection = connection
        self.vault = runtime.vault
        self.now: Instant = runtime.clock()
        self.rows = runs.StoredRows(connection, runtime.vault)
        self.host = replace(runtime.host, callback_url=partial(_callback_url, connection, runtime.vault))
        self.runs: dict[str, Run] = {}
        """Every run that it has read or made."""
        self.entries: list[tuple[Version, HistoryEntry]] = []
        self.ended: list[Run] = []
        self.aborted_runs = self.suspended_triggers = 0
        """Set aside unread, so that `ended` and `entries` cannot hold them."""
        self.fired_for: list[Instant] = []
        """When each of its scheduled firings was due."""
        self.flushes = 0
        self._changed_runs: dict[Run, None] = {}
        self._changed_triggers: dict[TriggerRow, None] = {}
        self._uncounted: set[int] = set()
        self._entries_written = 0
        self._began = self.now

    def update_now(self) -> None:
        """Call it after reading what other nodes change, and before acting on that.

        On PostgreSQL a transaction sees what others have committed since it began. With its first time, a run
        would begin before the one that made room for it had ended, and its Delay would be cut short.
        """
        if self.runtime.database.shared:
            self.now = max(self.now, min(self.runtime.clock(), self._began + _LONGEST))

    def version(self, version_id: int) -> Version:
        return self.runtime.catalog.get(self.connection, version_id)

    def trigger_of(self, row: TriggerRow) -> tuple[Version, Trigger]:
        version = self.version(row.version_id)
        return version, version.workflow.triggers[row.name.lower()]

    def take_run(self, run_id: str) -> Run | None:
        self.take_runs([run_id])
        return self.runs.get(run_id)

    def take_runs(self, ids: Iterable[str], *, wait: bool = True) -> None:
        """Lock them and put them in `runs`. Unless `wait`, those that another scheduler has are left out."""
        if not (wanted := {run_id for run_id in ids if run_id not in self.runs}):
            return
        unread = []
        for run in runs.take(self.connection, wanted, self.version, wait=wait):
            run.host, run.rows = self.host, self.rows
            # What was read in an earlier step still holds if nobody has stored the run since.
            known = self.runtime.busy_runs.pop(run.id, None)
            if known is not None and known.revision == run.revision:
                run.frames, run.memo = known.frames, known.memo
            else:
                unread.append(run)
            self.runs[run.id] = run
        runs.read_top_frames(self.connection, unread)
        self.update_now()

    def keep(self, run: Run) -> None:
        self.runs[run.id] = run
        self._changed_runs[run] = None
        self._uncounted.add(run.trigger_id)

    def keep_trigger(self, row: TriggerRow) -> None:
        self._changed_triggers[row] = None

    def advance(self, run: Run, event: Wake) -> None:
        unfinished = run.end is None
        advance(run, event, self.now)
        self.keep(run)
        if unfinished and run.end is not None:
            self.ended.append(run)
        if "caller" in run.state and (reply := replies.reply_of(run)) is not None:
            self.answer_caller(run.state.pop("caller"), replies.to_parent(reply))

    def answer_caller(self, caller: Sequence[Any], reply: Answer) -> None:
        run_id, path, name, turn, workflow_id = caller
        self.post(Wake(run_id, path, name, Cause.ANSWER, self.now, answer=reply, turn=turn), workflow_id)

    def post(self, wake: Wake, workflow_id: int) -> None:
        """Leave word for a run without taking it."""
        wakes.put(self.connection, [wakes.encode(self.vault, wake, workflow_id)])

    def record(
        self,
        version: Version,
        trigger_name: str,
        reason: str,
        scheduled: Instant | None,
        status: str = Status.SKIPPED,
        detail: JsonObject | None = None,
        run_id: str | None = None,
    ) -> None:
        """Add to the trigger's history."""
        head = (version.workflow_id, run_id or self.runtime.names(self.now), trigger_name, self.now)
        text = None if detail is None else dumps(detail)
        self.entries.append(
            (version, HistoryEntry(*head, scheduled, status, reason, run_id is not None, text))
        )

    def count_runs(self, trigger_id: int, first: Phase, last: Phase, most: int) -> int:
        """A trigger's runs in those phases, counted no further than `most`."""
        if trigger_id in self._uncounted:
            self.flush()
        return runs.count_in_phases(self.connection, trigger_id, first, last, most)

    def flush(self) -> None:
        connection = self.connection
        self.flushes += 1
        if self._changed_triggers:
            triggers.save(connection, self.vault, self._changed_triggers)
            self._changed_triggers = {}
        if self._entries_written < len(self.entries):
            history.add(connection, [entry for _, entry in self.entries[self._entries_written :]])
            self._entries_written = len(self.entries)
        if changed := self._changed_runs:
            freed = {run.trigger_id for run in changed if run.revision and run.phase is not Phase.BUSY}
            runs.save(connection, self.vault, changed)
            triggers.release(connection, freed, self.now)
            for run in changed:
                run.rows = self.rows
            self._changed_runs = {}
            self._uncounted.clear()


def _callback_url(connection: Connection, vault: Vault, version: Version, route: str) -> str:
    return signatures.link(vault, signatures.base_url(connection), version.uid, route)
