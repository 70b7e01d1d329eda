"""Whether the answer to a call is as secret as its request.

What is computed from a secret is a secret, so a service's answer is hidden if secure data went into the request.
The exception is a secret that only opens the door: a credential, or a key (a secure parameter or a secret app setting)
that stands unchanged in the address or a header. Then the answer is hidden only if it repeats that secret.
"""

from collections.abc import Iterator
from copy import copy
from enum import IntEnum

from tickwork.definition.operations import Operation
from tickwork.definition.workflow import WorkflowContext, secret_texts
from tickwork.errors import LimitError, TickworkError
from tickwork.expressions import compile_template, expressions_in
from tickwork.interpreter import secrecy
from tickwork.interpreter.model import Answer, Call
from tickwork.jsontext import LARGE, Json, JsonObject, dig, folded, member, require_whole, to_stored

_ADDRESS = ("uri", "url", "path", "queries", "headers")
_CREDENTIALS = ("authentication", "cookie", "subscriptionkey")
_SHORTEST_ECHO = 8
_MOST_ECHOES = 200
"""Values of one request to look for in its answer. With more, the answer is hidden unsearched."""


class Exposure(IntEnum):
    """The most that a request does with a secret."""

    CREDENTIAL = 0
    """It has secrets only where they are masked anyway, or none."""
    KEY = 1
    """A key stands unchanged in its address or a header. Its inputs are hidden."""
    DATA = 2
    """Its answer is hidden too."""


def exposure(operation: Operation, context: WorkflowContext, *keys: str) -> Exposure:
    """Of the request at those keys. Each of its expressions is evaluated again, to learn what that one reads."""
    written = dig(operation.raw, *keys)
    parts = folded(written) if isinstance(written, dict) else {"body": written}
    if isinstance(headers := parts.get("headers"), dict):
        parts["headers"] = {k: v for k, v in headers.items() if k.lower() not in secrecy.CREDENTIAL_HEADERS}
    found = (
        _exposure_by(text, part, context)
        for part, value in parts.items()
        if part not in _CREDENTIALS and part not in operation.type.secret_inputs
        for _, text in expressions_in(value)
    )
    return max(found, default=Exposure.CREDENTIAL)


def _exposure_by(text: str, part: str, context: WorkflowContext) -> Exposure:
    probe, sent = copy(context), ""
    probe.tainted, probe.keys_read = False, []
    try:
        sent = to_stored(compile_template(text)(probe))
    except LimitError:
        raise
    except TickworkError:
        pass
    if not (probe.tainted or probe.keys_read):
        return Exposure.CREDENTIAL
    if part == "host":  # It only picks the connection or the child workflow.
        return Exposure.KEY
    if probe.tainted or part not in _ADDRESS:
        return Exposure.DATA
    keys = ("\0".join(secret_texts(key)) for key in probe.keys_read)
    unchanged = all(secrecy.reveals(sent, (each for each in context.secrets if each in key)) for key in keys)
    return Exposure.KEY if unchanged else Exposure.DATA


def repeats(operation: Operation, call: Call, answer: Answer) -> bool:
    """Whether the answer holds a credential of the request or, if the inputs are secured, any of their values."""
    secrets = set(secrecy.credentials_in(call.inputs, operation.type.secret_inputs))
    if "inputs" in operation.secured:
        secrets |= {
            text for text in _values(require_whole(_sent(call.inputs))) if len(text) >= _SHORTEST_ECHO
        }
    if len(secrets) > _MOST_ECHOES:
        return True
    if not secrets:
        return False
    text = to_stored([dict(answer.headers), answer.body])
    searched = answer.searched and "inputs" not in operation.secured
    return secrecy.reveals(LARGE.sub("", text) if searched else text, secrets)


def _sent(inputs: JsonObject) -> list[Json]:
    headers, body = member(inputs, "headers"), member(inputs, "body")
    if isinstance(headers, dict):
        headers = [v for k, v in headers.items() if k.lower() not in ("content-type", "accept")]
    address, _, query = str(member(inputs, "uri") or member(inputs, "path")).partition("?")
    path = address.split("://")[-1].partition("/")[2]
    fields = f"{query}&{body if isinstance(body, str) else ''}".split("&", _MOST_ECHOES)
    values = [field.partition("=")[2] for field in fields]
    return [headers, path, values, body, member(inputs, "queries"), member(inputs, "parameters")]


def _values(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _values(item)
    else:
        yield str(value)
