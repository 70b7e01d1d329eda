"""Webhook triggers: keeping the subscription that a service holds true to the workflow.

Subscribing and unsubscribing are stored calls, as polls are, and a trigger makes one at a time: the old subscription
is ended before the new one is made, since both have the same callback URL. A call carries what its answer needs, so a
trigger that has been deleted meanwhile still unsubscribes.

The trigger's state, under `hook`:

    source              a digest of the subscription last asked for; absent if none is wanted
    held                the subscription that the service holds: its version, callback URL and answer
    failures, again     of subscribing, and when to try once more
"""

from random import Random

from tickwork.actions import webhook
from tickwork.definition.operations import Trigger
from tickwork.definition.types import CallKind
from tickwork.definition.workflow import WorkflowContext
from tickwork.errors import TickworkError
from tickwork.instants import SECOND, Instant
from tickwork.interpreter import calling, secrecy
from tickwork.interpreter.admission import TriggerContext, TriggerEvent
from tickwork.interpreter.model import Answer, Call, Reason, Status, Version, fault
from tickwork.jsontext import JsonObject, dig, dumps
from tickwork.runtime import signatures
from tickwork.runtime.transaction import Transaction
from tickwork.runtime.triggers import callbacks, calls
from tickwork.runtime.triggers.starting import LockedTrigger
from tickwork.store import workflows
from tickwork.store.triggers import TriggerRow

KIND = CallKind.WEBHOOK


class _Context(TriggerContext):
    __slots__ = ("url",)
    url: str

    def callback_url(self) -> str:
        return self.url


def renew(row: TriggerRow) -> None:
    """It has been saved or enabled, so a subscription that has failed is tried afresh."""
    state = row.state.setdefault("hook", {})
    if "failures" in state and "held" not in state:
        state.clear()


def process_due(locked: LockedTrigger) -> Instant | None:
    """Make the call that is next, if any. Says when to look again."""
    tx, row = locked.tx, locked.row
    state: JsonObject = row.state["hook"]
    if calls.is_under_way(tx, row):
        return tx.now + 10 * SECOND
    if not row.enabled or not locked.trigger.type.subscribes:
        leave(tx, row)
        return None
    owner = workflows.get(tx.connection, row.workflow_id)
    url = callbacks.callback_url(tx, owner, row.name, signatures.base_url(tx.connection))["value"]
    if state.get("source") != (source := _source(locked, url)):
        leave(tx, row)
        row.state["hook"] = {"source": source, "again": tx.now}
        return process_due(locked)
    if state.get("again", tx.now + 1) <= tx.now:
        del state["again"]
        _send(tx, row.id, locked.version, locked.trigger, "subscribe", url)
    return state.get("again")


def leave(tx: Transaction, row: TriggerRow) -> None:
    """End the subscription, if there is one."""
    if held := row.state.pop("hook", {}).get("held"):
        version_id, url, outputs = held
        version = tx.version(version_id)
        _send(tx, row.id, version, version.workflow.triggers[row.name.lower()], "unsubscribe", url, outputs)


def _source(locked: LockedTrigger, url: str) -> str:
    """The inputs with time, chance and the version held still, so that only a real change shows."""
    context = _Context(locked.version._replace(name=""), locked.trigger, locked.tx.host, 0, Random(0))
    context.url, settled = url, []
    for which in ("subscribe", "unsubscribe"):
        try:
            settled.append(locked.trigger.template("inputs", which)(context))
        except TickworkError:
            settled.append(dig(locked.trigger.raw, "inputs", which))
    return locked.tx.vault.sign(dumps([url, settled]))


def _send(
    tx: Transaction,
    trigger_id: int,
    version: Version,
    trigger: Trigger,
    which: str,
    url: str,
    outputs: JsonObject | None = None,
) -> None:
    """`outputs` are those of the subscription, which `unsubscribe` may read."""
    if not dig(trigger.raw, "inputs", which):
        return
    context = _Context(version, trigger, tx.host, tx.now, tx.runtime.random)
    context.url, context.event = url, TriggerEvent(Reason.REQUEST, None, outputs)
    try:
        request = calling.request_of(trigger, context, "inputs", which)
        request = request | calling.authentication_of(trigger, context, "inputs", which)
    except TickworkError as error:
        _note_failure(tx, version, trigger, which, url, context.fault(error))
        return
    call = calls.new(tx, version, trigger_id, trigger, KIND, webhook.addressed(request))
    _post(tx, call._replace(cursor=[which, url, 0]), tx.now)


def _post(tx: Transaction, call: Call, due: Instant) -> None:
    """Its turn is not counted, since the row that would keep the count may be gone."""
    calls.post(tx, call, tx.runtime.random.randrange(1, 2**31), due)


def answered(tx: Transaction, call: Call, answer: Answer) -> None:
    awaited, row = calls.settle(tx, call)
    if not awaited:
        return
    which, url, failures = call.cursor
    version, trigger = call.version, call.version.workflow.triggers[call.name]
    state = None if row is None else row.state.get("hook")
    if which == "unsubscribe":
        if (wait := calls.wait_to_retry(tx, call, answer, failures + 1)) is not None:
            _post(tx, call._replace(cursor=[which, url, failures + 1]), tx.now + wait)
    elif state is None:
        wait = None
        if answer.succeeded:
            _send(tx, int(call.path), version, trigger, "unsubscribe", url, calling.outputs_of(answer))
    else:
        state["failures"] = state.get("failures", 0) + 1
        if (wait := calls.wait_to_retry(tx, call, answer, state["failures"])) is not None:
            state["again"] = tx.now + wait
        elif answer.succeeded:
            state["held"] = [version.id, url, calling.outputs_of(answer)]
    if wait is None and not answer.succeeded:
        error = answer.error or fault(calling.code_of(answer), f"It was answered with {answer.status}.")
        _note_failure(tx, version, trigger, which, url, error)
    if row is not None:
        row.due = tx.now
        tx.keep_trigger(row)


def _note_failure(
    tx: Transaction, version: Version, trigger: Trigger, which: str, url: str, error: JsonObject
) -> None:
    secrets = WorkflowContext(version.workflow, tx.host.environment).secrets
    cause = secrecy.scrubbed(error["message"], [*secrets, url.rpartition("sig=")[2]])
    detail = error | {"message": f"The call to {which} failed. {cause}"}
    tx.record(version, trigger.name, Reason.FAILED, None, Status.FAILED, detail)
