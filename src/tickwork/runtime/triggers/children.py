"""The Workflow action: a call to another workflow's Request trigger, which never leaves the database.

The child is created in the commit that takes the call off the queue, so a crash cannot start it twice. It knows
its caller only by name, and only until it has responded: a chain of any length keeps nothing alive.
"""

from tickwork.connectors.request import workflow_headers
from tickwork.errors import ConflictError, NotFoundError, StoreError, ThrottledError, TickworkError
from tickwork.expressions.values import to_text
from tickwork.interpreter.headers import without, written_headers
from tickwork.interpreter.model import HIDDEN_INPUTS, Answer, Call, Cause, Wake
from tickwork.interpreter.run import Run
from tickwork.interpreter.state import Caller
from tickwork.jsontext import dig, member
from tickwork.runtime import replies
from tickwork.runtime.transaction import Transaction
from tickwork.runtime.triggers import requests
from tickwork.runtime.triggers.starting import LockedTrigger, require_enabled
from tickwork.store import triggers, wakes, workflows

_STATUSES: dict[type, int] = {NotFoundError: 404, ConflictError: 409, ThrottledError: 429}


def call(tx: Transaction, parent: Run, event: Wake) -> None:
    if event.call is None:  # Earlier in this step, the action was stopped.
        return
    key = wakes.Key(*event[:3], Cause.CALL.value)
    if tx.runtime.is_mocked(event.call):
        wakes.move(tx.connection, [(key, wakes.CALLS)])
        return
    try:
        answer = _start_child(tx, parent, event.call)
    except StoreError:
        raise
    except TickworkError as error:
        answer = replies.refusal(_STATUSES.get(type(error), 400), error.code, error.message)
        answer = answer._replace(secret=_is_secret(parent, event.call))  # It may quote the child's name.
    if answer is None:
        wakes.move(tx.connection, [(key, wakes.AWAITING_CHILD)])
    else:
        tx.advance(parent, event._replace(cause=Cause.ANSWER, answer=answer))


def child_name(call: Call) -> str:
    """Power Automate names it by a bare id."""
    host = member(call.inputs, "host")
    return (
        to_text(dig(host, "workflow", "id") or member(host, "workflowReferenceName"))
        .rstrip("/")
        .rpartition("/")[2]
    )


def _start_child(tx: Transaction, parent: Run, call: Call) -> Answer | None:
    """The answer, unless it is to come from the child's Response."""
    locked = _gate(tx, call)
    waits = requests.answers_later(locked)
    if not waits and locked.version.workflow.responds:
        raise TickworkError(
            "It has splitOn, so its Response cannot answer.", "NestedWorkflowContainsSplitOnTrigger"
        )
    own = written_headers(member(call.inputs, "headers"))
    ours = workflow_headers(call) | {"x-ms-client-tracking-id": call.client_tracking_id}
    outputs = requests.outputs_of(without(ours, *map(str.lower, own)) | own, member(call.inputs, "body"))
    secret = _is_secret(parent, call)
    started = requests.receive(locked, outputs, secret=secret)
    for run in started:
        if secret and run.client_tracking_id == member(own, "x-ms-client-tracking-id"):
            run.client_tracking_id = call.client_tracking_id  # That is always shown.
    if not (started and waits):
        return Answer(202, replies.headers_of(started[0]) if started else {})
    started[0].state.caller = Caller(call.run, call.path, call.name, call.attempt, call.version.workflow_id)
    return None


def _is_secret(parent: Run, call: Call) -> bool:
    return bool(parent.frame(call.path)[call.name].hidden & HIDDEN_INPUTS)


def _gate(tx: Transaction, call: Call) -> LockedTrigger:
    name, trigger_name = child_name(call), to_text(dig(call.inputs, "host", "triggerName"))
    workflow = workflows.find(tx.connection, name)
    if workflow is None:
        raise NotFoundError(f"There is no workflow named '{name}'. Deploy it.", "NestedWorkflowNotFound")
    if workflow.id == call.version.workflow_id:
        raise TickworkError("A workflow cannot call itself.", "WorkflowSelfReference")
    require_enabled(workflow)
    tx.flush()  # Its trigger's row may already have been changed in this step.
    for row in triggers.of_workflow(tx.connection, tx.vault, workflow.id, lock=True):
        locked = LockedTrigger(tx, row)
        if locked.trigger.type.takes_requests and trigger_name.lower() in ("", row.name.lower()):
            return locked
    named = f" named '{trigger_name}'" if trigger_name else ""
    raise NotFoundError(
        f"Workflow '{workflow.name}' has no Request trigger{named}.", "WorkflowTriggerNotFound"
    )
