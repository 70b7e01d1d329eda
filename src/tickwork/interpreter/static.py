"""Static results: the definition's own mocks, which stand in for an action of any type."""

from tickwork.expressions import compile_template
from tickwork.expressions.values import to_text
from tickwork.interpreter import outcomes
from tickwork.interpreter.execution import ActionError, Execution
from tickwork.interpreter.model import Status, fault
from tickwork.interpreter.secrecy import MASK
from tickwork.jsontext import dumps, member

_STATUSES = {
    status.lower(): status
    for status in (Status.SUCCEEDED, Status.FAILED, Status.SKIPPED, Status.TIMED_OUT, Status.CANCELLED)
}


def take_result(work: Execution) -> None:
    written = member(work.subject.definition.get("staticresults"), str(work.step.static_result))
    result = compile_template(written)(work)
    status = _STATUSES.get(to_text(member(result, "status", Status.SUCCEEDED)).lower())
    if status is None:
        raise ActionError(f"A static result's status must be one of {', '.join(_STATUSES.values())}.")
    outputs, error = member(result, "outputs"), member(result, "error")
    if outputs is not None:
        work.keep_outputs(outputs)
    outcomes.skip_inside(work.run, work.step, work.path, work.at)
    code = to_text(member(result, "code") or member(outputs, "statusCode")) or "NotSpecified"
    error = fault(to_text(member(error, "code")), to_text(member(error, "message"))) if error else None
    if work.tainted or work.reveals(dumps(code)):
        code, error = MASK, error and fault(MASK, MASK)
    work.end(status, code, error)
