"""Masks that were copied from the designer or the API, and would be sent in place of the secrets."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from tickwork.definition.checks.reads import settings_named_in
from tickwork.definition.codes import Code
from tickwork.definition.document import enclosing_paths
from tickwork.definition.fields import Findings
from tickwork.definition.masks import MASK_REFUSAL, holds_mask, masked_paths
from tickwork.definition.source import Source
from tickwork.definition.workflow import Workflow, WorkflowContext
from tickwork.expressions import ExpressionError


def check_masks(source: Source, workflow: Workflow, environment: Mapping[str, str]) -> Findings:
    for path in _in_definition(source, workflow):
        yield Code.MaskedSecret.at(path, f"This {MASK_REFUSAL}")
    for path in masked_paths(source.resource | {"parameters": source.parameters}):
        yield Code.MaskedSecret.at(path, f"This {MASK_REFUSAL}")
    for path in masked_paths(source.connections):
        yield Code.MaskedSecret.at("", f"In connections.json, {path} {MASK_REFUSAL}")
    context = WorkflowContext(workflow, environment)
    named = settings_named_in([source.definition, source.parameters, source.connections])
    for name in {name.lower(): name for name in (*named, *source.app_settings)}.values():
        with suppress(ExpressionError):  # A setting that workflows may not read.
            if holds_mask(context.app_setting(name)):
                yield Code.MaskedSecret.at("", f"App setting '{name}' {MASK_REFUSAL}")


def _in_definition(source: Source, workflow: Workflow) -> Iterator[str]:
    """Leaves out what no run reads: a description, and a default that a value overrides."""
    if paths := list(masked_paths(source.definition)):
        operations = (*workflow.triggers.values(), *workflow.body.walk())
        unread = {f"{operation.path}.description".lower() for operation in operations}
        unread |= {f"parameters.{name}.defaultvalue".lower() for name in source.parameters}
        yield from (path for path in paths if unread.isdisjoint(enclosing_paths(path)))
