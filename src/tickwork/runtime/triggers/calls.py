"""A trigger's own calls: polls and subscriptions. They are stored as an action's are, and it makes one at a time."""

from uuid import UUID

from tickwork.definition.operations import Trigger
from tickwork.instants import Duration, Instant
from tickwork.interpreter import retry
from tickwork.interpreter.model import Answer, Call, Cause, Version, Wake
from tickwork.jsontext import JsonObject, member
from tickwork.runtime.transaction import Transaction
from tickwork.store import triggers, wakes
from tickwork.store.triggers import TriggerRow


def new(
    tx: Transaction, version: Version, trigger_id: int, trigger: Trigger, kind: str, inputs: JsonObject
) -> Call:
    tracking_id = str(UUID(bytes=tx.runtime.random.randbytes(16), version=4))
    head = (version, "", str(trigger_id), trigger.name.lower())
    return Call(*head, kind, 0, inputs, tracking_id, tracking_id, secret=True)


def post(tx: Transaction, call: Call, attempt: int, due: Instant) -> None:
    wake = Wake("", call.path, call.name, Cause.CALL, due, call._replace(attempt=attempt))
    tx.post(wake, call.version.workflow_id)


def is_under_way(tx: Transaction, row: TriggerRow) -> bool:
    return wakes.attempt_of(tx.connection, _key(str(row.id), row.name.lower())) is not None


def settle(tx: Transaction, call: Call) -> tuple[bool, TriggerRow | None]:
    """Take a call that has been answered off the queue, and lock its trigger.

    Gives whether the answer was still awaited, and the trigger unless that has been deleted.
    """
    tx.flush()
    key, row = _key(call.path, call.name), triggers.take(tx.connection, tx.vault, int(call.path))
    if awaited := wakes.attempt_of(tx.connection, key) == call.attempt:
        wakes.delete(tx.connection, [key])
    return awaited, row


def is_retryable(call: Call, answer: Answer) -> bool:
    return retry.is_retryable(answer, member(call.inputs, "retryPolicy"))


def wait_to_retry(tx: Transaction, call: Call, answer: Answer, failures: int) -> Duration | None:
    """How long until the call is made again, if it is."""
    if not is_retryable(call, answer):
        return None
    policy, standard = member(call.inputs, "retryPolicy"), call.version.workflow.standard
    return retry.wait_after(answer, failures, policy, tx.runtime.random, standard, tx.now)


def _key(path: str, name: str) -> wakes.Key:
    return wakes.Key("", path, name, Cause.CALL.value)
