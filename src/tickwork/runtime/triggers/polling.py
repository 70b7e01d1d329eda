"""Polling triggers: each point of the schedule asks a service, and the answer may start runs.

A poll is a stored call like an action's, so it is bounded, retried and repeated after a crash in the same way, and
its row is what keeps a second poll from beginning. The cursor that an answer brings commits with the runs that
it starts: whenever the process dies, either both are kept or the same items are fetched again.

Items taken from a queue are removed from it by a call of their own, the acknowledgement, which is posted in that
same commit. It starts no run, so it is made even if the run queue is full or the trigger is disabled. No poll
follows until it has gone through or has been refused for good, since that poll might fetch the same items.

The trigger's state, under `poll`:

    source              a digest of what is polled; when that changes, the rest is forgotten
    link, cursor        where the next poll goes on from: a `Location`, or a built-in connector's own mark
    since               until there is a cursor: when the trigger began to watch, so that nothing later is passed over
    receipts            of items whose runs are committed, until they are acknowledged
    previous            the last outputs, if the inputs read them
    turn, failures      of the poll under way
    scheduled           the point that it serves
    pause, owed         the service asked us to wait until then; a poll is to be made as soon as that allows
"""

import re
from contextlib import suppress
from urllib.parse import urljoin

from tickwork.connectors.providers.catalog import with_fetch
from tickwork.definition.operations import members
from tickwork.definition.types import CONNECTOR_KINDS, CallKind
from tickwork.definition.workflow import WorkflowContext
from tickwork.errors import TickworkError
from tickwork.expressions import ExpressionError, compile_template
from tickwork.instants import Instant, whole_seconds
from tickwork.interpreter import calling, retry, secrecy, secret_answers
from tickwork.interpreter.admission import TriggerContext, TriggerEvent, admit
from tickwork.interpreter.model import Answer, Call, Reason, Status, fault
from tickwork.interpreter.run import Run
from tickwork.jsontext import Json, JsonObject, dumps, member
from tickwork.runtime.transaction import Transaction
from tickwork.runtime.triggers import calls
from tickwork.runtime.triggers.starting import LockedTrigger
from tickwork.store import wakes, workflows
from tickwork.store.triggers import TriggerRow

_READS_TRIGGER = re.compile(r"(?i)trigger(s|body|outputs)?\s*\(")
_READS_STATUS = re.compile(r"(?i)triggers?\(\)\W+code|(triggeroutputs\(\)|outputs)\W+statuscode")
_WHOLE_BODY = re.compile(r"(?i)@trigger(body\(\)|outputs\(\)\W+body\W*)")
_NOT_THE_SOURCE = frozenset({"authentication", "retrypolicy", "headers", "cookie", "subscribe"})


def request_poll(row: TriggerRow, scheduled: Instant) -> None:
    """A point has come. Points that pile up behind a slow poll make one poll."""
    row.state.setdefault("poll", {}).update(owed=True, scheduled=scheduled)


def reset(tx: Transaction, row: TriggerRow) -> None:
    """Forget the cursor, and any poll under way."""
    wakes.delete_of_trigger(tx.connection, row.id)
    row.state["poll"] = {"turn": row.state.get("poll", {}).get("turn", 0), "since": tx.now}
    tx.keep_trigger(row)


def process_due(locked: LockedTrigger) -> Instant | None:
    """Make the poll that is owed, if it can be made now. Says when to look again, unless an event will tell."""
    tx, row = locked.tx, locked.row
    state: JsonObject = row.state["poll"]
    if not locked.trigger.polls:
        del row.state["poll"]
    elif not state.get("owed") or not row.enabled:
        pass
    elif state.get("pause", tx.now) > tx.now:
        return int(state["pause"])
    elif locked.is_full():
        row.held = True
    elif not calls.is_under_way(tx, row):
        _begin(locked, state)
    return None


def _begin(locked: LockedTrigger, state: JsonObject) -> None:
    tx = locked.tx
    del state["owed"]
    state.pop("failures", None)
    if state.get("source") != (source := _source(locked)):
        for stale in ("link", "cursor", "previous", "receipts"):
            state.pop(stale, None)
        # The first poll may come long after the deploy: at a start time, or when a server is started.
        deployed = workflows.get(tx.connection, locked.row.workflow_id).changed
        state.update(source=source, since=max(state.get("since", 0), deployed))
    context = _context(locked, state)
    try:
        call = _call(locked, context)._replace(follow=state.get("link"), cursor=state.get("cursor"))
    except TickworkError as error:
        locked.note(Reason.FAILED, state.get("scheduled"), Status.FAILED, context.fault(error))
        return
    if call.cursor is None and call.kind in CONNECTOR_KINDS:
        call = call._replace(cursor={"since": state["since"]})
    if "receipts" in state:
        state["owed"] = True
        _acknowledge(tx, state, call)
    else:
        _send(tx, state, call, tx.now)


def _context(locked: LockedTrigger, state: JsonObject) -> TriggerContext:
    context = locked.context()
    if "previous" in state:
        context.event = TriggerEvent(Reason.POLL, None, *state["previous"])
    return context


def _call(locked: LockedTrigger, context: TriggerContext) -> Call:
    trigger = locked.trigger
    kind = trigger.type.calls or CallKind.MOCKED
    inputs = with_fetch(trigger.type, calling.request_of(trigger, context, "inputs"))
    inputs = inputs | calling.authentication_of(trigger, context, "inputs")
    return calls.new(locked.tx, locked.version, locked.row.id, trigger, kind, inputs)


def trial(locked: LockedTrigger) -> Call:
    """A poll for a store that is thrown away: what is already there counts as new, and nothing is acknowledged."""
    context = locked.context()
    try:
        return _call(locked, context)._replace(cursor={"trial": True})
    except TickworkError as error:
        raise TickworkError(context.fault(error)["message"], error.code) from None


def first_run(locked: LockedTrigger, answer: Answer) -> Run:
    """The run for the first item that a trial found."""
    answer = _judged(locked, {}, trial(locked), answer)
    if _fires(locked, answer):
        if admitted := admit(
            locked.trigger, _event(locked, answer, whole_seconds(locked.tx.now)), locked.context()
        ):
            return locked.enqueue(admitted[:1])[0]
    elif not answer.succeeded:
        error = _error_of(locked, answer)
        raise TickworkError(f"Trigger '{locked.row.name}' failed. {error['message']}", error["code"])
    raise TickworkError(
        f"Trigger '{locked.row.name}' found nothing to run. To run all the same, give --body."
    )


def _acknowledge(tx: Transaction, state: JsonObject, call: Call) -> None:
    state.pop("failures", None)
    _send(tx, state, call._replace(cursor={"receipts": state["receipts"]}), tx.now)


def _send(tx: Transaction, state: JsonObject, call: Call, due: Instant) -> None:
    state["turn"] = turn = state.get("turn", 0) + 1
    calls.post(tx, call, turn, due)


def _source(locked: LockedTrigger) -> str:
    """What is polled, as far as parameters and settings decide that. A new credential changes nothing."""
    context = WorkflowContext(locked.version.workflow, locked.tx.runtime.host.environment)

    def settled(written: Json) -> Json:
        try:
            return compile_template(written)(context)
        except ExpressionError:
            return written

    inputs = members(locked.trigger.raw.get("inputs"))
    fixed = [settled(inputs[key]) for key in sorted(inputs) if key.lower() not in _NOT_THE_SOURCE]
    return locked.tx.vault.sign(dumps([locked.trigger.type.name, fixed]))


def answered(tx: Transaction, call: Call, answer: Answer) -> None:
    awaited, row = calls.settle(tx, call)
    if not awaited or row is None or "poll" not in row.state:
        return
    locked, state = LockedTrigger(tx, row), row.state["poll"]
    if "receipts" in state:
        if not _retried(tx, state, call, answer):
            _acknowledged(locked, state, call, answer)
    # An answer that is no longer wanted leaves the cursor alone, so its items are not lost.
    elif row.enabled and state.get("source") == _source(locked) and not _retried(tx, state, call, answer):
        _conclude(locked, state, call, answer)
    if state.get("owed") or row.held:
        row.due = tx.now
    tx.keep_trigger(row)


def _retried(tx: Transaction, state: JsonObject, call: Call, answer: Answer) -> bool:
    if not calls.is_retryable(call, answer):
        return False
    state["failures"] = state.get("failures", 0) + 1
    if (wait := calls.wait_to_retry(tx, call, answer, state["failures"])) is not None:
        _send(tx, state, call, tx.now + wait)
    return wait is not None


def _fires(locked: LockedTrigger, answer: Answer) -> bool:
    """Documented: only a 200 fires, unless a condition reads the status and so decides for itself."""
    decides = _READS_STATUS.search(dumps(locked.trigger.conditions))
    return answer.error is None and (answer.status == 200 or bool(decides))


def _event(locked: LockedTrigger, answer: Answer, scheduled: Instant | None) -> TriggerEvent:
    """Some built-in triggers give one item at a time. To the usual `splitOn`, that is a batch of one."""
    splits = _WHOLE_BODY.fullmatch(str(locked.trigger.raw.get("spliton")))
    if splits and locked.trigger.type.calls is CallKind.BUILT_IN and isinstance(answer.body, dict):
        answer = answer._replace(body=[answer.body])
    outputs = calling.outputs_of(answer)
    return TriggerEvent(Reason.POLL, scheduled, outputs, answer.secret, code=calling.code_of(answer))


def _judged(locked: LockedTrigger, state: JsonObject, call: Call, answer: Answer) -> Answer:
    """The answer, marked if it is secret."""
    context = _context(locked, state)
    return answer._replace(
        secret=answer.secret
        or secret_answers.exposure(locked.trigger, context, "inputs") is secret_answers.Exposure.DATA
        or secret_answers.repeats(locked.trigger, call, answer)
        or context.holds_secret_setting(calling.outputs_of(answer))
    )


def _conclude(locked: LockedTrigger, state: JsonObject, call: Call, answer: Answer) -> None:
    scheduled = state.get("scheduled")
    answer = _judged(locked, state, call, answer)
    if _fires(locked, answer):
        admitted = locked.admit(_event(locked, answer, scheduled))
        if admitted is None:
            return
        locked.enqueue(admitted)
    elif answer.succeeded:
        locked.note(Reason.NO_DATA, scheduled)
    else:
        locked.note(Reason.FAILED, scheduled, Status.FAILED, _error_of(locked, answer))
    # A connector can pass over an item that it cannot give.
    if answer.succeeded or answer.cursor is not None:
        _move_on(locked, state, call, answer)


def _acknowledged(locked: LockedTrigger, state: JsonObject, call: Call, answer: Answer) -> None:
    if not answer.succeeded:
        error = _error_of(locked, answer, "Items that have run could not be removed from their queue. ")
        locked.note(Reason.FAILED, state.get("scheduled"), Status.FAILED, error)
    if calls.is_retryable(call, answer):
        # The service is down. The next point of the schedule tries again, before it polls.
        state.pop("owed", None)
    else:
        del state["receipts"]


def _error_of(locked: LockedTrigger, answer: Answer, preface: str = "") -> JsonObject:
    error = answer.error or fault(calling.code_of(answer), f"The poll was answered with {answer.status}.")
    message = secrecy.discreet(TickworkError(error["message"]), answer.secret and answer.error is not None)
    return error | {"message": preface + secrecy.scrubbed(message, locked.context().secrets)}


def _move_on(locked: LockedTrigger, state: JsonObject, call: Call, answer: Answer) -> None:
    state.pop("link", None)
    if location := member(answer.headers, "Location"):
        with suppress(ValueError):
            state["link"] = urljoin(call.follow or "", location)
    if answer.cursor is not None:
        state["cursor"] = answer.cursor
    if answer.receipts is not None:
        state["receipts"] = answer.receipts
        _acknowledge(locked.tx, state, call)
    if _READS_TRIGGER.search(dumps(locked.trigger.raw.get("inputs"))):
        state["previous"] = [calling.outputs_of(answer), answer.secret]
    if (asked := retry.retry_after(answer.headers, locked.tx.now)) is not None:
        state["pause"] = locked.tx.now + asked
        if answer.status == 200:
            state["owed"] = True
