"""Members that nothing reads, because they are misspelled or stand at the wrong level.

Real files hold many keys that no schema lists. So a key gets a warning only if it is, or is nearly,
one that this trigger or action could have and lacks.
"""

from functools import lru_cache

from tickwork.definition.checks.fields import Field, Findings
from tickwork.definition.checks.suggestions import Suggestions
from tickwork.definition.codes import Code
from tickwork.definition.operations import Operation, Trigger
from tickwork.jsontext import member
from tickwork.schedule.fields import spellings
from tickwork.schedule.picks import RECURRENCE_FIELDS, SCHEDULE_FIELDS

_Places = dict[str, dict[str, str]]
"""By path from the operation, the members that belong there, each under its lower-case name."""

_COMMON = "type kind inputs runtimeConfiguration operationOptions description metadata"
_TRIGGER = {
    "": f"{_COMMON} recurrence evaluatedRecurrence conditions splitOn splitOnConfiguration correlation",
    "recurrence": " ".join(RECURRENCE_FIELDS.values()),
    "recurrence.schedule": " ".join(SCHEDULE_FIELDS.values()),
    "runtimeConfiguration.concurrency": "runs maximumWaitingRuns",
}
_ACTION = {
    "": f"{_COMMON} runAfter limit trackedProperties",
    "limit": "timeout count",
    "runtimeConfiguration.concurrency": "repetitions",
}
_CONFIGURATION = {
    "runtimeConfiguration": "concurrency secureData staticResult paginationPolicy contentTransfer requestOptions",
    "runtimeConfiguration.secureData": "properties",
    "runtimeConfiguration.paginationPolicy": "minimumItemCount",
    "runtimeConfiguration.requestOptions": "timeout",
}
_RETRIES = {"inputs.retryPolicy": "type count interval minimumInterval maximumInterval"}
_REQUEST = "method headers queries body authentication retryPolicy"
_VARIABLE = {"inputs": "name value"}
_BY_TYPE = {
    "slidingwindow": {"inputs": "delay"},
    "request": {"inputs": "schema method relativePath"},
    "http": {"inputs": f"{_REQUEST} uri cookie"} | _RETRIES,
    "function": {"inputs": f"{_REQUEST} function functionApp uri"} | _RETRIES,
    "apiconnection": {"inputs": f"{_REQUEST} host path"} | _RETRIES,
    "openapiconnection": {"inputs": "host parameters authentication retryPolicy"} | _RETRIES,
    "serviceprovider": {"inputs": "serviceProviderConfiguration parameters retryPolicy"} | _RETRIES,
    "httpwebhook": {"inputs": "subscribe unsubscribe"},
    "workflow": {"inputs": "host headers body retryPolicy"} | _RETRIES,
    "response": {"inputs": "statusCode headers body schema"},
    "wait": {"inputs": "interval until", "inputs.interval": "count unit", "inputs.until": "timestamp"},
    "terminate": {"inputs": "runStatus runError", "inputs.runError": "code message"},
    "parsejson": {"inputs": "content schema"},
    "join": {"inputs": "from joinWith"},
    "table": {"inputs": "from format columns"},
    "setvariable": _VARIABLE,
    "incrementvariable": _VARIABLE,
    "decrementvariable": _VARIABLE,
    "appendtostringvariable": _VARIABLE,
    "appendtoarrayvariable": _VARIABLE,
    "scope": {"": "actions"},
    "foreach": {"": "foreach actions"},
    "until": {"": "expression actions"},
    "if": {"": "expression actions else", "else": "actions"},
    "switch": {"": "expression cases default", "default": "actions"},
}
"""Like the tables above: the members that belong in each place."""


def check_strays(operation: Operation, suggest: Suggestions) -> Findings:
    root, places = Field.of(operation), _places(operation.type, isinstance(operation, Trigger))
    for place, names in places.items():
        # A recurrence refuses what it does not know.
        if not place.startswith("recurrence"):
            yield from _strays(root, root.at(place) if place else root, names, places, suggest)
    if operation.type == "recurrence" and (delay := root.at("inputs.delay")).present:
        yield Code.IgnoredSetting.at(delay.path, "Only a Sliding Window has a delay. Use a Wait action.")
    if not isinstance(operation, Trigger) and (conditions := root.at("conditions")).value:
        message = "Only a trigger has conditions, so these hold nothing back. Use 'runAfter' or an If."
        yield Code.IgnoredSetting.at(conditions.path, message)


@lru_cache
def _places(kind: str, of_trigger: bool) -> _Places:
    places: _Places = {}
    for table in (_BY_TYPE.get(kind, {}), _TRIGGER if of_trigger else _ACTION, _CONFIGURATION):
        for place, names in table.items():
            places.setdefault(place, {}).update(spellings(*names.split()))
    return places


def _strays(
    root: Field, holder: Field, names: dict[str, str], places: _Places, suggest: Suggestions
) -> Findings:
    for key, field in holder.entries():
        # A Sliding Window may keep its recurrence under a key of any name.
        if key.lower() in names or not field.present or member(field.value, "recurrence"):
            continue
        if homes := _homes(key, places):
            if not any(root.at(home).present for home in homes):
                yield Code.IgnoredSetting.at(field.path, f"This has no effect here. Move it to '{homes[0]}'.")
        elif advice := suggest(key, [name for name in names.values() if not holder.at(name).present]):
            yield Code.IgnoredSetting.at(
                field.path, f"No setting has this name, so it has no effect.{advice}"
            )


def _homes(key: str, places: _Places) -> list[str]:
    """The paths at which a member of that name belongs."""
    return [
        f"{place}.{name}".removeprefix(".")
        for place, names in places.items()
        if (name := names.get(key.lower()))
    ]
