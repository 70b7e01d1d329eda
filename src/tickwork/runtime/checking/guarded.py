"""Calls that the address guard would refuse, as far as their addresses are known without a run or a lookup."""

from collections.abc import Iterator
from contextlib import suppress

from tickwork.connectors import ConnectorOptions
from tickwork.connectors.addresses import GuardedAddressError
from tickwork.connectors.policy import Policy
from tickwork.connectors.services import ROUTED_KINDS, route_of
from tickwork.definition.codes import Code
from tickwork.definition.operations import Operation
from tickwork.definition.workflow import WorkflowContext
from tickwork.errors import TickworkError
from tickwork.expressions import compile_template
from tickwork.findings import Finding
from tickwork.jsontext import Json, dig


def guarded_addresses(
    operation: Operation, options: ConnectorOptions, context: WorkflowContext
) -> Iterator[Finding]:
    policy = Policy(options)
    for keys, url in _urls(operation, options, context):
        try:
            policy.check_url(url)
        except GuardedAddressError as error:
            yield Code.GuardedAddress.at(".".join([operation.path, *keys]), error.message)


def _urls(
    operation: Operation, options: ConnectorOptions, context: WorkflowContext
) -> Iterator[tuple[tuple[str, ...], Json]]:
    def known(*keys: str) -> Json:
        """Where only a run can work out the whole, the host may still be written out."""
        written = dig(operation.raw, *keys)
        with suppress(TickworkError):
            return compile_template(written)(context)
        return written

    for request in (path.split(".") for path in operation.type.requests):
        for keys in ((*request, "uri"), (*request, "authentication", "authority")):
            yield keys, known(*keys)
    if operation.type.calls in ROUTED_KINDS:
        with suppress(TickworkError):  # That it has no URL is another finding.
            yield ("inputs",), route_of(operation.type.calls, known("inputs"), options, context).url
