"""What the caller of a Request trigger is told, whether that is a parent run or an HTTP client."""

from tickwork.connectors import bodies
from tickwork.errors import TickworkError
from tickwork.interpreter.headers import without
from tickwork.interpreter.model import HIDDEN_OUTPUTS, Answer, fault
from tickwork.interpreter.run import Run
from tickwork.jsontext import Json, member

# Documented (Response action): these never reach the caller.
_DROPPED = ("allow", "cookie", "set-cookie", "expires", "last-modified", "transfer-encoding")
_KEPT_CONTENT = ("content-type", "content-disposition", "content-encoding")


def refusal(status: int, code: str, message: str) -> Answer:
    error = fault(code, message)
    return Answer(status, {"Content-Type": "application/json; charset=utf-8"}, {"error": error}, error)


NO_RESPONSE = refusal(502, "NoResponse", "The run ended without reaching a Response action.")


def leave_unattended(run: Run) -> None:
    """Note that nobody waits for this new run. Observed: its Response is then skipped."""
    run.state.unattended = True


def reply_of(run: Run) -> Answer | None:
    """None while the run may yet respond."""
    name = run.state.responded_by
    if name is None:
        return (
            None
            if run.end is None
            else NO_RESPONSE._replace(headers={**headers_of(run), **NO_RESPONSE.headers})
        )
    record = run.frame("")[name]
    outputs = run.outputs_of(record)
    headers = {
        key: value
        for key, value in without(outputs.get("headers", {}), *_DROPPED).items()
        if key.lower() in _KEPT_CONTENT or not key.lower().startswith("content-")
    }
    headers = without(headers_of(run), *map(str.lower, headers)) | headers
    return Answer(
        outputs["statusCode"], headers, outputs.get("body"), secret=bool(record.hidden & HIDDEN_OUTPUTS)
    )


def headers_of(run: Run) -> dict[str, str]:
    """Observed: how Azure names the run that a request started."""
    version = run.version
    trigger = version.workflow.triggers.get(run.trigger_name.lower())
    if trigger is not None and "suppressworkflowheadersonresponse" in trigger.options:
        return {}
    tracking_id = run.tracking_id("", "")
    return {
        "x-ms-workflow-run-id": run.id,
        "x-ms-workflow-id": version.uid,
        "x-ms-workflow-name": version.workflow.name,
        "x-ms-workflow-version": version.name,
        "x-ms-workflow-system-id": f"/workflows/{version.uid}",
        "x-ms-trigger-history-name": run.id,
        "x-ms-client-tracking-id": run.client_tracking_id,
        "x-ms-correlation-id": tracking_id,
        "x-ms-tracking-id": tracking_id,
        "x-ms-request-id": tracking_id,
    }


def as_received(headers: dict[str, str], body: Json) -> tuple[dict[str, str], Json]:
    """A message between two workflows, as it would arrive had it gone over HTTP."""
    content = bodies.encode(body, member(headers, "Content-Type"))
    if content.type:
        headers = without(headers, "content-type") | {"Content-Type": content.type}
    return headers, bodies.decode(content.data, content.type)


def to_parent(reply: Answer) -> Answer:
    try:
        headers, body = as_received(dict(reply.headers), reply.body)
    except TickworkError as error:
        return reply._replace(error=fault(error.code, error.message))
    return reply._replace(headers=headers, body=body)
