"""From a trigger's event to runs, within the trigger's limits."""

from tickwork.definition.operations import Trigger
from tickwork.errors import ConflictError, NotFoundError, ThrottledError, TickworkError
from tickwork.findings import did_you_mean
from tickwork.instants import SECOND, Instant
from tickwork.interpreter import secrecy
from tickwork.interpreter.admission import TriggerContext, TriggerEvent, admit, is_plain
from tickwork.interpreter.model import HIDDEN_OUTPUTS, Cause, Phase, Reason, Record, Status, Version, Wake
from tickwork.interpreter.run import Run
from tickwork.interpreter.sizes import payload
from tickwork.jsontext import JsonObject
from tickwork.runtime.transaction import Transaction
from tickwork.store import runs, triggers
from tickwork.store.triggers import TriggerRow
from tickwork.store.workflows import WorkflowRow

CATCH_UP_RUNS = 100
"""Runs of a backlog that may be busy at once, where the trigger sets no limit."""


class LockedTrigger:
    """A trigger, for the length of one transaction in which its row is locked."""

    __slots__ = ("_active", "_busy", "row", "trigger", "tx", "version")

    def __init__(self, tx: Transaction, row: TriggerRow) -> None:
        self.tx = tx
        self.row = row
        self.version: Version
        self.trigger: Trigger
        self.version, self.trigger = tx.trigger_of(row)
        self._active: int | None = None
        self._busy: int | None = None

    def has_room(self) -> bool:
        limit = self.trigger.limit
        if limit is None:
            return True
        if self._active is None:
            self._active = self.tx.count_runs(self.row.id, Phase.BUSY, Phase.ASLEEP, limit)
            self.tx.update_now()
        return self._active < limit

    def has_room_to_catch_up(self) -> bool:
        if self.trigger.limit is not None:
            return self.has_room()
        if self._busy is None:
            self._busy = self.tx.count_runs(self.row.id, Phase.BUSY, Phase.BUSY, CATCH_UP_RUNS)
        return self._busy < CATCH_UP_RUNS

    def unfinished(self) -> int:
        """Of a trigger with a limit: runs under way or queued, counted until the queue is full."""
        return self.tx.count_runs(self.row.id, Phase.QUEUED, Phase.ASLEEP, self._capacity())

    def is_full(self) -> bool:
        return self.trigger.limit is not None and self.unfinished() >= self._capacity()

    def _capacity(self) -> int:
        return (self.trigger.limit or 0) + self.trigger.waiting_limit

    def context(self) -> TriggerContext:
        runtime = self.tx.runtime
        return TriggerContext(self.version, self.trigger, runtime.host, self.tx.now, runtime.random)

    def admit(self, event: TriggerEvent, at: Instant | None = None) -> list[TriggerEvent] | None:
        """What passes `splitOn` and the conditions; None if they fail. If nothing does, the history says why.

        They take `at` for the present, if it is given.
        """
        if is_plain(self.trigger):
            return [event]
        context = self.context()
        if at is not None:
            context.at = at
        try:
            admitted = admit(self.trigger, event, context)
        except TickworkError as error:
            self.note(Reason.FAILED, event.scheduled, Status.FAILED, context.fault(error))
            return None
        if not admitted:
            reason = Reason.CONDITION_FALSE if self.trigger.conditions else Reason.NO_DATA
            self.note(reason, event.scheduled, Status.SUCCEEDED)
        return admitted

    def note(
        self,
        reason: str,
        scheduled: Instant | None,
        status: str = Status.SKIPPED,
        detail: JsonObject | None = None,
    ) -> None:
        self.tx.record(self.version, self.row.name, reason, scheduled, status, detail)

    def start(self, events: list[TriggerEvent]) -> None:
        """Start the first here and now, and enqueue the rest. Only a scheduler does this, and only with room."""
        self._proceed(self._create(events[0]))
        if len(events) > 1:
            self.enqueue(events[1:])

    def request(self, events: list[TriggerEvent]) -> list[Run]:
        """Like `enqueue`, but refused if the queue is full."""
        if events and self.is_full():
            raise ThrottledError(
                f"Trigger '{self.row.name}' already has {self.trigger.waiting_limit} runs waiting. Try again later.",
                "WorkflowMaximumWaitingRunCountExceeded",
            )
        return self.enqueue(events)

    def enqueue(self, events: list[TriggerEvent]) -> list[Run]:
        """Write runs for a scheduler to start: at once, or when the trigger's limit leaves room."""
        limit = self.trigger.limit
        room = len(events) if limit is None else limit - self.unfinished()
        created = [self._create(event) for event in events]
        for place, run in enumerate(created):
            if place < room:
                run.wake(Wake(run.id, "", "", Cause.PROCEED, self.tx.now))
            else:
                run.phase, self.row.held = Phase.QUEUED, True
                self.look_again_if_held()
                self.tx.keep_trigger(self.row)
            self.tx.keep(run)
        self._active = self._busy = None
        return created

    def look_again_if_held(self) -> None:
        """Another node may end a run just as this one counts it, and its word would be lost."""
        if self.row.held and self.tx.runtime.database.shared:
            soon = self.tx.now + SECOND
            self.row.due = soon if self.row.due is None else min(self.row.due, soon)

    def start_queued(self, most: int) -> bool:
        """Start queued runs, oldest first, while there is room. Whether any are left."""
        queued = runs.oldest_in_phase(self.tx.connection, self.row.id, Phase.QUEUED, most + 1)
        for run_id in queued[:most]:
            if not self.has_room():
                return True
            run = self.tx.take_run(run_id)
            if run is not None and run.phase is Phase.QUEUED:
                self._proceed(run)
        return len(queued) > most

    def _proceed(self, run: Run) -> None:
        self.tx.advance(run, Wake(run.id, "", "", Cause.PROCEED, self.tx.now))
        if self._active is not None:
            self._active += run.end is None
        if self._busy is not None:
            self._busy += run.phase is Phase.BUSY

    def _create(self, event: TriggerEvent) -> Run:
        tx, row, version = self.tx, self.row, self.version
        runtime, now = tx.runtime, tx.now
        run_id, seed = runtime.names(now), runtime.random.randbytes(12).hex()
        tracking_id = "".join(filter(str.isprintable, (event.client_tracking_id or "")[:255])) or run_id
        run = Run(run_id, version, row.id, row.name, event.reason, event.scheduled, now, seed, tracking_id)
        run.host = tx.host
        if event.outputs is not None:
            text = payload(event.outputs)
            secret = event.secret or "outputs" in self.trigger.secured
            hidden = HIDDEN_OUTPUTS if secret or secrecy.reveals(text, version.workflow.secrets) else 0
            run.add(Record("", "", Status.SUCCEEDED, now, now, event.code, hidden=hidden, outputs=text))
        tx.record(version, row.name, event.reason, event.scheduled, Status.SUCCEEDED, None, run_id)
        return run


def lock_trigger(tx: Transaction, workflow: WorkflowRow, trigger_name: str | None = None) -> LockedTrigger:
    """The trigger of that name, or the first."""
    rows = triggers.of_workflow(tx.connection, tx.vault, workflow.id, lock=True)
    for row in rows:
        if trigger_name is None or row.name.lower() == trigger_name.lower():
            return LockedTrigger(tx, row)
    named = (
        f" named '{trigger_name}'.{did_you_mean(trigger_name, (r.name for r in rows))}"
        if trigger_name
        else "."
    )
    raise NotFoundError(f"Workflow '{workflow.name}' has no trigger{named}", "WorkflowTriggerNotFound")


def require_enabled(workflow: WorkflowRow) -> None:
    if not workflow.enabled:
        raise ConflictError(
            f"Workflow '{workflow.name}' is disabled. Enable it first.", "WorkflowTriggerIsNotEnabled"
        )
