"""The limit on expressions that are evaluated before any run, while a workflow is checked."""

from functools import partial

from tickwork.allowance import Allowance
from tickwork.expressions import UnavailableError

_REFUSAL = partial(UnavailableError, "XPath and very large values are evaluated only in a run.")


def light_work_only() -> Allowance:
    """A server checks workflows in its own process, so heavy work counts as something that only a run knows."""
    return Allowance(None, _REFUSAL)
