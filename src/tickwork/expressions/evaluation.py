"""Turns a syntax tree into closures, so that a run pays for no parsing and no lookups."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NoReturn, TypeAlias

from tickwork.allowance import permit
from tickwork.expressions.context import Context, ExpressionError
from tickwork.expressions.indexing import look_up
from tickwork.expressions.sizes import accounted, counted
from tickwork.expressions.syntax import FunctionCall, Index, Literal, Node, excerpt
from tickwork.expressions.table import FUNCTIONS, Function
from tickwork.expressions.values import a_type
from tickwork.findings import did_you_mean
from tickwork.jsontext import Json, json_type, require_whole

Template: TypeAlias = Callable[[Context], Json]

_BUILD_NOTHING = ("logic", "math")
_MAY_GIVE_LARGE = frozenset(
    {"trigger", "triggers", "triggeroutputs", "triggerbody", "result"}
    | {"action", "actions", "outputs", "actionoutputs", "body", "actionbody"}
)


def constant(value: Json) -> Template:
    return lambda context: value


def compile_node(node: Node, *, is_result: bool = False) -> Template:
    """`is_result` says that no function or text takes the node's value, so it need not be looked into."""
    template = _compile(node)
    if not _reads_the_run(node):
        return template

    def read(context: Context) -> Json:
        value = template(context)
        if context.met_large and not (is_result and context.passes_large):
            require_whole(value)
        return value

    return read


def _compile(node: Node) -> Template:
    if isinstance(node, Literal):
        return constant(node.value)
    if isinstance(node, FunctionCall):
        return compile_call(node.name, [compile_node(arg) for arg in node.args])
    target, key, optional = _compile(node.target), compile_node(node.key), node.optional
    return lambda context: look_up(target(context), key(context), optional)


def _reads_the_run(node: Node) -> bool:
    while isinstance(node, Index):
        node = node.target
    return isinstance(node, FunctionCall) and node.name.lower() in _MAY_GIVE_LARGE


def compile_call(name: str, args: Sequence[Template]) -> Template:
    """A call that cannot work fails only if it is reached, so the other side of an `if` still runs."""
    if problem := _problem(name, len(args)):
        return partial(_fail, problem)
    function = FUNCTIONS[name.lower()]
    run = function.run
    bound = [_argument(function, position, arg) for position, arg in enumerate(args)]
    if function.takes_context:
        return lambda context: run(context, *[arg(context) for arg in bound])

    def call(context: Context) -> Json:
        values = [arg(context) for arg in bound]
        permit()
        return run(*values)

    return call if function.family in _BUILD_NOTHING else counted(call)


def call_function(name: str, context: Context, *values: Json) -> Json:
    """Call a function of the language on values that are already known."""
    return explained(compile_call(name, [constant(value) for value in values]), f"{name}(...)")(context)


def call_problem(call: FunctionCall) -> str | None:
    """Why this call can never work, if that shows without running it."""
    return _problem(call.name, len(call.args))


def explained(template: Template, source: str) -> Template:
    """The same template, with errors that quote its source."""

    def evaluate(context: Context) -> Json:
        try:
            return template(context)
        except ExpressionError as error:
            # Changed in place, to keep the class and fields that a context gave it.
            _quote(error, source)
            raise
        except RecursionError:
            raise _quote(ExpressionError("A value nests too deeply."), source) from None
        except (ArithmeticError, ValueError) as error:
            raise _quote(ExpressionError(f"A value is unusable: {error}."), source) from error

    return accounted(evaluate)


def _quote(error: ExpressionError, source: str) -> ExpressionError:
    if not error.expression:
        error.expression = source
        error.message = f'Cannot evaluate "{excerpt(source)}". {error.message}'
        error.args = (error.message,)
    return error


def _fail(problem: str, context: Context) -> NoReturn:
    raise ExpressionError(problem)


def _problem(name: str, count: int) -> str | None:
    function = FUNCTIONS.get(name.lower())
    if function is None:
        hint = did_you_mean(name, (known.name for known in FUNCTIONS.values()))
        return f"The function '{excerpt(name)}' is unknown or not supported.{hint}"
    least, most = function.min_args, function.max_args
    if least <= count and (most is None or count <= most):
        return None
    allowed = f"at least {least}" if most is None else f"{least}" if least == most else f"{least} to {most}"
    noun = "argument" if allowed in ("1", "at least 1") else "arguments"
    return f"The function '{function.name}' takes {allowed} {noun}, not {count}."


def _argument(function: Function, position: int, arg: Template) -> Template:
    name, types, lazy = function.parameters[min(position, len(function.parameters) - 1)]

    def checked(context: Context) -> Json:
        value = arg(context)
        if type(value) in types or json_type(value) in types:
            return value
        raise ExpressionError(
            f"Argument {position + 1} ({name}) of '{function.name}' must be "
            f"{' or '.join(map(a_type, types))}, but it is {a_type(type(value))}."
        )

    evaluate = checked if types else arg
    return (lambda context: partial(evaluate, context)) if lazy else evaluate
