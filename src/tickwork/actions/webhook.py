"""HttpWebhook: subscribes, sleeps until it is called back, and unsubscribes.

While it waits, its outputs are the answer to the subscription, so that `unsubscribe` can read them. If the callback
comes before that answer, the callback is kept in the outputs until the answer comes too. The action ends before it
unsubscribes, so the rest of the run does not wait for that.
"""

from tickwork.definition import calls
from tickwork.definition.types import ActionType, CallKind
from tickwork.errors import TickworkError
from tickwork.interpreter import calling, secrecy
from tickwork.interpreter.behaviour import Behaviour
from tickwork.interpreter.execution import Execution
from tickwork.interpreter.model import HIDDEN_OUTPUTS, Answer, Call, Record, fault
from tickwork.interpreter.state import WebhookState
from tickwork.jsontext import JsonObject, dig, dumps, member


def awaits_callback(record: Record) -> bool:
    webhook = record.state.webhook if record.state else None
    return record.end is None and not (webhook and webhook.called_back)


def addressed(request: JsonObject) -> JsonObject:
    """Microsoft's own examples spell `uri` as `url` here."""
    return request if member(request, "uri") else request | {"uri": member(request, "url")}


def start(work: Execution) -> None:
    signature, call = _signature(work), _prepare(work, "subscribe")
    work.record.inputs = f'{{"subscribe":{work.record.inputs}}}'.replace(signature, secrecy.MASK)
    if dig(work.step.raw, "inputs", "subscribe") or work.run.host.simulated:
        work.send(call, work.at)


def answered(work: Execution, call: Call | None, answer: Answer) -> None:
    if call is None:
        _called_back(work, answer._replace(secret=answer.secret or calling.answer_is_secret(work)))
        return
    answer = calling.mark_if_secret(work, call, answer)
    if not awaits_callback(work.record):
        # The callback is proof enough of the subscription, whatever its answer says.
        held = work.run.outputs_of(work.record), bool(work.record.hidden & HIDDEN_OUTPUTS)
        _replace_outputs(work, calling.outputs_of(answer), answer.secret)
        _complete(work, *held)
    elif calling.retry_later(work, call, answer):
        pass
    elif not answer.succeeded:
        echoed = _holds_signature(work, calling.outputs_of(answer))
        calling.conclude(work, answer._replace(secret=answer.secret or echoed))
    elif work.run.host.simulated:
        _complete(work, {"headers": dict(answer.headers), "body": answer.body}, answer.secret)
    else:
        _replace_outputs(work, calling.outputs_of(answer), answer.secret)
        work.stand_by()


def _called_back(work: Execution, callback: Answer) -> None:
    """The callback's `body` holds the action's whole outputs."""
    if work.call_state.active:
        work.state.webhook = WebhookState(called_back=True)
        _replace_outputs(work, callback.body, callback.secret)
    else:
        _complete(work, callback.body, callback.secret)


def _complete(work: Execution, outputs: JsonObject, secret: bool) -> None:
    work.succeed()
    _unsubscribe(work)
    _replace_outputs(work, outputs, secret)


def _replace_outputs(work: Execution, outputs: JsonObject, secret: bool) -> None:
    work.record.hidden &= ~HIDDEN_OUTPUTS
    work.keep_outputs(outputs, secret or _holds_signature(work, outputs))


def _unsubscribe(work: Execution) -> None:
    if not dig(work.step.raw, "inputs", "unsubscribe") or work.run.host.simulated:
        return
    work.call_state.failures = 0
    try:
        work.send(_prepare(work, "unsubscribe"), work.at)
        work.state.webhook = WebhookState(unsubscribing=True)
    except TickworkError as error:
        _note_failed_unsubscribe(work, secrecy.discreet(error, work.tainted))


def unsubscribed(work: Execution, call: Call, answer: Answer) -> None:
    """Takes an answer that comes after the action's end. A late answer to the subscription is ignored."""
    webhook = work.state.webhook
    if (
        webhook
        and webhook.unsubscribing
        and not calling.retry_later(work, call, answer)
        and not answer.succeeded
    ):
        _note_failed_unsubscribe(work, f"It ended with {calling.code_of(answer)}.")


def _note_failed_unsubscribe(work: Execution, cause: str) -> None:
    """Only its error changes, not its status: the actions after it may already have run."""
    error = work.record.error or fault("UnsubscribeFailed", "")
    message = f"{error['message']} The call to unsubscribe failed. {cause}".lstrip()
    work.record.error = work.presentable(error | {"message": message})


def _prepare(work: Execution, which: str) -> Call:
    call = calling.prepare(work, "inputs", which)
    return call._replace(inputs=addressed(call.inputs), secret=True)


def _holds_signature(work: Execution, outputs: JsonObject) -> bool:
    return secrecy.reveals(dumps(outputs), [_signature(work)])


def _signature(work: Execution) -> str:
    return work.callback_url().rpartition("sig=")[2]


TYPES = (
    ActionType(
        title="HttpWebhook",
        members=calls.WEBHOOK,
        outputs=calls.CALLBACK,
        calls=CallKind.WEBHOOK,
        requests=calls.WEBHOOK_REQUESTS,
        behaviour=Behaviour(start, answered=answered, stopped=_unsubscribe, answered_late=unsubscribed),
    ),
)
