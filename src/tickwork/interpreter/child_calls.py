"""The Workflow action's call, and the messages between a parent run and its child.

A message arrives as it would have over HTTP. The runtime converts a small one as it hands it over. That happens in
the scheduler's transaction, so a large one is converted here, in a step of the parent, which a worker can take over.
"""

from tickwork import large
from tickwork.errors import LimitError, TickworkError
from tickwork.interpreter import bodies, calling
from tickwork.interpreter.execution import Execution
from tickwork.interpreter.headers import written_headers
from tickwork.interpreter.model import Answer, Call, fault
from tickwork.jsontext import Json, folded, member, to_stored, whole_chars


def is_converted_by_parent(body: Json) -> bool:
    """The verdict is the same whether or not the body's large parts are filled in."""
    return body is not None and whole_chars(to_stored(body)) >= large.APART


def start(work: Execution) -> None:
    call = calling.prepare(work, "inputs")
    if is_converted_by_parent(body := member(call.inputs, "body")):
        try:
            headers, body = bodies.as_received(written_headers(member(call.inputs, "headers")), body)
        except LimitError:
            raise
        except TickworkError as error:
            calling.conclude(work, refusal(400, error.code, error.message)._replace(secret=work.tainted))
            return
        call = call._replace(inputs=folded(call.inputs) | {"headers": headers, "body": body})
    work.send(call, work.at)


def answered(work: Execution, call: Call | None, answer: Answer) -> None:
    calling.answered(work, call, as_received(answer) if is_converted_by_parent(answer.body) else answer)


def as_received(reply: Answer) -> Answer:
    try:
        headers, body = bodies.as_received(dict(reply.headers), reply.body)
    except LimitError:
        raise
    except TickworkError as error:
        return reply._replace(error=fault(error.code, error.message))
    return reply._replace(headers=headers, body=body)


def refusal(status: int, code: str, message: str) -> Answer:
    """An error as a caller receives it."""
    error = fault(code, message)
    return Answer(status, {"Content-Type": "application/json; charset=utf-8"}, {"error": error}, error)
