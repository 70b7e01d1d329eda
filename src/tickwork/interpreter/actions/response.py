"""The Response action. It only records its answer; the runtime carries that to whoever waits."""

from tickwork.expressions.values import to_text, whole_number
from tickwork.interpreter.actions.calling import STATUS_NAMES
from tickwork.interpreter.execution import ActionError, Behaviour, Execution
from tickwork.interpreter.headers import written_headers
from tickwork.interpreter.model import Status, fault
from tickwork.jsontext import Json, JsonObject, member

_STATUS_BY_NAME = {name.lower(): status for status, name in STATUS_NAMES.items()}


def respond(work: Execution) -> None:
    inputs, state = work.inputs(), work.run.state
    if state.unattended and "asynchronous" not in work.step.options:
        code = "ActionResponseSkipped"
        work.end(Status.SKIPPED, code, fault(code, "No caller is waiting for a response."))
        return
    if state.responded_by is not None:
        raise ActionError(
            f"'{state.responded_by}' has already answered the caller.", "ActionResponseAlreadyDefined"
        )
    if state.response_deadline is not None and work.at > state.response_deadline:
        raise ActionError("The caller had stopped waiting.", "ActionResponseTimedOut")
    outputs: JsonObject = {"statusCode": _status(member(inputs, "statusCode"))}
    if headers := written_headers(member(inputs, "headers")):
        outputs["headers"] = headers
    if (body := member(inputs, "body")) is not None:
        outputs["body"] = body
    work.give(outputs)
    state.responded_by = work.name


def _status(written: Json) -> int:
    status = whole_number(written) or _STATUS_BY_NAME.get(to_text(written).lower(), 0)
    if not 200 <= status <= 599:
        raise ActionError("'statusCode' must be a number from 200 to 599.")
    return status


BEHAVIOURS = (Behaviour("Response", respond),)
