"""Whether a workflow is valid and supported, judged from its findings."""

from tickwork.definition.checks import Checked
from tickwork.definition.codes import Code
from tickwork.findings import Finding, Kind


def is_valid(checked: Checked) -> bool:
    """Whether Azure would take it, once its parameters have values."""
    return all(finding.kind is not Kind.INVALID for finding in checked.findings)


def is_supported(checked: Checked) -> bool:
    """Whether all of it has an implementation here. A clash of names is no fault of either workflow."""
    if any(finding.code == Code.NeedsAzure.name for finding in checked.findings):
        return False
    lacking = (finding for finding in checked.findings if finding.kind is Kind.UNSUPPORTED)
    return all(finding.code == Code.DuplicateWorkflowName.name for finding in lacking)


def cause_of(finding: Finding) -> tuple[str, str]:
    """A code and a sentence that like findings share. What is not supported is told apart by its name."""
    named = finding.kind is Kind.UNSUPPORTED and finding.code != Code.DuplicateWorkflowName.name
    named |= finding.code == Code.NeedsAzure.name
    return finding.code, finding.message if named else Code[finding.code].meaning
