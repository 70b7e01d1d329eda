"""Judges each ARM value that is made up here, such as the subscription's id, by where it is used.

In an id that only says what to call, it does no harm. In what a call sends, it would reach a real service.
"""

from collections.abc import Iterator

from tickwork.definition.checks.reads import scan
from tickwork.definition.codes import Code
from tickwork.definition.document import enclosing_paths
from tickwork.definition.workflow import Workflow
from tickwork.findings import Finding

_IDS = ("host", "function", "functionapp", "api", "apimanagement", "authentication.identity")


def weigh_made_up(findings: tuple[Finding, ...], workflow: Workflow) -> Iterator[Finding]:
    """The findings, with each MadeUpValue dropped, kept as a warning or turned into an error."""
    if not any(finding.code == Code.MadeUpValue.name for finding in findings):
        yield from findings
        return
    callers = [action for action in workflow.actions.values() if action.makes_calls]
    requests = {f"{each.path}.inputs".lower() for each in (*callers, *workflow.triggers.values())}
    ids = {
        f"{request}.{part}{key}"
        for request in requests
        for part in ("", "subscribe.", "unsubscribe.")
        for key in _IDS
    }
    read_at: dict[str, list[str]] = {}
    for read in scan(workflow)[0]:
        if read.function == "parameters":
            read_at.setdefault(f"parameters.{read.name}".lower(), []).append(read.path)
    for finding in findings:
        if finding.code != Code.MadeUpValue.name:
            yield finding
            continue
        path = finding.path.lower()
        places = read_at.get(path, []) if path.startswith("parameters.") else [path]
        uses = [around for around in map(enclosing_paths, places) if ids.isdisjoint(around)]
        if not all(map(requests.isdisjoint, uses)):
            yield Code.DeployTimeValue.at(finding.path, finding.message)
        elif uses:
            yield finding
