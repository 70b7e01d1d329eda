"""Whether a trigger that has its outputs starts a run: `splitOn`, conditions and correlation."""

from random import Random
from typing import NamedTuple

from tickwork import limits
from tickwork.definition.operations import Trigger
from tickwork.definition.workflow import WorkflowContext
from tickwork.errors import TickworkError
from tickwork.expressions import ExpressionError, compile_condition
from tickwork.expressions.values import to_text, type_name
from tickwork.instants import Instant, iso, iso7
from tickwork.interpreter import secrecy
from tickwork.interpreter.context import describe_workflow
from tickwork.interpreter.model import Host, Status, Version, fault
from tickwork.jsontext import Json, JsonObject, dumps, member
from tickwork.schedule import Firing


class TriggerEvent(NamedTuple):
    """A trigger has something to say: a point in time has come, a request has arrived, a poll found data."""

    reason: str
    scheduled: Instant | None = None
    outputs: JsonObject | None = None
    secret: bool = False
    client_tracking_id: str | None = None
    code: str = "OK"


class TriggerContext(WorkflowContext):
    __slots__ = ("_random", "_secured", "at", "event", "name", "version")

    def __init__(self, version: Version, trigger: Trigger, host: Host, at: Instant, random: Random) -> None:
        super().__init__(version.workflow, host.environment)
        self.version = version
        self.name = trigger.name
        self.at = at
        self.event: TriggerEvent | None = None
        self._random = random
        self._secured = "outputs" in trigger.secured

    def now(self) -> Instant:
        return self.at

    def random(self) -> Random:
        return self._random

    def workflow(self) -> JsonObject:
        return describe_workflow(self.version, None)

    def trigger(self) -> JsonObject | None:
        event = self.event
        if event is None:
            return None
        self.tainted |= (event.secret or self._secured) and event.outputs is not None
        return trigger_record(self.name, event, self.at)

    def trigger_outputs(self) -> Json:
        if self.event is None:
            return None
        self.tainted |= self.event.secret or self._secured
        return self.event.outputs

    def holds_secret_setting(self, outputs: Json) -> bool:
        return bool(self.secret_settings) and secrecy.reveals(dumps(outputs), self.secret_settings)

    def fault(self, error: TickworkError) -> JsonObject:
        message = secrecy.scrubbed(secrecy.discreet(error, self.tainted), self.secrets)
        return fault(error.code, message[: limits.ERROR_CHARS])


def trigger_record(name: str, event: TriggerEvent, at: Instant) -> JsonObject:
    """The value of `trigger()` before there is a run."""
    record: JsonObject = {"name": name, "startTime": iso7(at), "endTime": iso7(at)}
    if event.outputs is not None:
        record["outputs"] = event.outputs
    if event.scheduled is not None:
        record["scheduledTime"] = iso(event.scheduled)
    return record | {"code": event.code, "status": Status.SUCCEEDED}


def window_outputs(firing: Firing) -> JsonObject | None:
    if firing.window_start is None:
        return None
    return {
        "windowStartTime": iso(firing.window_start),
        "windowEndTime": iso(firing.scheduled),
        "sequenceNumber": firing.sequence,
    }


def is_plain(trigger: Trigger) -> bool:
    """Whether each event is simply one run."""
    return not (trigger.conditions or "spliton" in trigger.raw or "correlation" in trigger.raw)


def admit(trigger: Trigger, event: TriggerEvent, context: TriggerContext) -> list[TriggerEvent]:
    """The runs that an event starts: one for each split item that meets the conditions."""
    context.event = event
    conditions = [compile_condition(condition) for condition in trigger.conditions]
    split = trigger.raw.get("spliton") is not None
    correlation = ("splitOnConfiguration",) * split + ("correlation", "clientTrackingId")
    admitted = []
    for candidate in _split(trigger, event, context) if split else [event]:
        context.event = candidate
        if all(condition(context) for condition in conditions):
            context.tainted = False  # What the conditions have read does not go into the id.
            tracking_id = to_text(trigger.template(*correlation)(context))
            if tracking_id and not (
                context.tainted or secrecy.reveals(dumps([tracking_id, candidate.outputs]), context.secrets)
            ):
                candidate = candidate._replace(client_tracking_id=tracking_id)
            admitted.append(candidate)
    return admitted


def _split(trigger: Trigger, event: TriggerEvent, context: TriggerContext) -> list[TriggerEvent]:
    items = trigger.template("spliton")(context)
    if not isinstance(items, list):
        raise ExpressionError(f"splitOn must give an array, not {type_name(items)}.")
    most = 100 if trigger.limit else limits.ARRAY_ITEMS
    if len(items) > most:
        raise ExpressionError(f"splitOn gave {len(items):,} items; the limit is {most:,}.")
    headers = member(event.outputs, "headers", {})
    secret = event.secret or context.tainted
    return [event._replace(outputs={"headers": headers, "body": item}, secret=secret) for item in items]
