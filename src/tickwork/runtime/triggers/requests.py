"""A request arrives at a Request trigger, from a parent run or over HTTP."""

from tickwork.definition import schemas
from tickwork.errors import TickworkError
from tickwork.interpreter import secrecy
from tickwork.interpreter.admission import TriggerEvent
from tickwork.interpreter.headers import without
from tickwork.interpreter.model import Reason
from tickwork.interpreter.run import Run
from tickwork.jsontext import Json, JsonObject, member
from tickwork.runtime import replies
from tickwork.runtime.triggers.starting import LockedTrigger

AUTHORIZATION = ("authorization", "proxy-authorization")


def outputs_of(headers: dict[str, str], body: Json) -> JsonObject:
    """Of a request that does not come over HTTP, as if it had."""
    headers, body = replies.as_received(headers, body)
    return {"headers": headers} | ({} if body is None else {"body": body})


def receive(locked: LockedTrigger, outputs: JsonObject, *, secret: bool = False) -> list[Run]:
    """The runs that it starts: none if a condition is false, and several under `splitOn`."""
    trigger, headers, context = locked.trigger, outputs["headers"], locked.context()
    secret = secret or context.holds_secret_setting(outputs)
    if "enableschemavalidation" in trigger.options:
        schema = trigger.template("inputs", "schema")(context)
        if found := schemas.mismatches(outputs.get("body"), schema):
            cause = "" if secret or "outputs" in trigger.secured else f" {'; '.join(found)}."
            raise TickworkError(
                f"The body does not match the trigger's schema.{cause}", "TriggerInputSchemaMismatch"
            )
    if "includeauthorizationheadersinoutputs" not in trigger.options:
        headers = without(headers, *AUTHORIZATION)
    tracking_id = member(headers, "x-ms-client-tracking-id")
    if tracking_id and secrecy.reveals(tracking_id, context.secrets):
        tracking_id = None
    event = TriggerEvent(
        Reason.REQUEST,
        outputs=outputs | {"headers": headers},
        secret=secret or secrecy.masked(headers) is not headers,
        client_tracking_id=tracking_id,
    )
    return locked.request(locked.admit(event) or [])


def answers_later(locked: LockedTrigger) -> bool:
    """Whether the caller waits for a Response action, or is told at once that the request is accepted."""
    return locked.version.workflow.responds is not None and locked.trigger.raw.get("spliton") is None
