from contextlib import closing

import pytest

from tests.world import compose, every
from tickwork.errors import NotFoundError
from tickwork.findings import DefinitionError
from tickwork.instants import parse_instant
from tickwork.runtime import lookups
from tickwork.runtime.managing import deploying
from tickwork.runtime.managing.deploying import PER_COMMIT, ChangeResult, Refusal
from tickwork.runtime.opening import open_runtime
from tickwork.store import workflows

YEARLY_ON_THE_30TH = every(12, "Month", schedule={"monthDays": [30]})


def test_a_result_comes_only_once_it_is_committed(world):
    checked = [world.check(name=f"w{n}") for n in range(PER_COMMIT + 1)]
    with closing(open_runtime(world.location, environment=world.environment)) as other:
        for result in deploying.deploy_all(world.runtime, checked):
            with other.read() as tx:
                assert lookups.workflow(tx, result.workflow.name).enabled
    assert world.sql("SELECT count(*) FROM workflows") == [(PER_COMMIT + 1,)]


def test_days_that_february_lacks_refuse_only_what_would_be_anchored_in_february(world):
    world.deploy(None, YEARLY_ON_THE_30TH, name="kept")
    world.deploy(None, every(1, "Month"), name="changed")
    world.clock.now = parse_instant("2030-02-10T00:00:00Z")
    checked = [world.check(None, YEARLY_ON_THE_30TH, name) for name in ("new", "changed", "kept")]
    new, changed, kept = deploying.deploy_all(world.runtime, checked)
    assert (type(new), type(changed), type(kept)) == (Refusal, Refusal, ChangeResult)
    assert "triggers.T.recurrence.schedule.monthDays" in new.reason and "never fire" in new.reason
    assert kept.change == "unchanged"
    assert world.sql("SELECT count(*) FROM versions") == [(2,)]
    assert world.deploy({"A": compose(1)}, YEARLY_ON_THE_30TH, name="kept").change == "updated"


def test_the_nearest_name_is_suggested_from_a_bounded_few(world):
    for name in ("Audit", "Billing", "Nightly-Report", "Zap"):
        world.deploy(name=name)
    with world.runtime.read() as tx:
        assert workflows.names_around(tx.connection, "Monthly", 1) == ["Billing", "Nightly-Report"]
        with pytest.raises(NotFoundError, match="Did you mean 'Nightly-Report'"):
            lookups.workflow(tx, "ightly_report")


@pytest.mark.parametrize("how", ["enable", "redeploy"])
def test_a_recurrence_that_february_leaves_no_day_cannot_be_first_enabled_in_february(world, how):
    trigger = every(12, "Month", schedule={"monthDays": [30]})
    workflow = world.check({}, trigger).workflow
    world.do(deploying.install, workflow, enabled=False)

    def enable():
        if how == "enable":
            return world.do(deploying.set_enabled, "w", True)
        return world.do(deploying.install, workflow, enabled=True)

    world.advance(30 * 86_400)
    with pytest.raises(DefinitionError, match=r"triggers\.T\.recurrence\.schedule\.monthDays: .* never fire"):
        enable()
    world.advance(30 * 86_400)
    assert enable().workflow.enabled
    world.do(deploying.set_enabled, "w", False)
    world.advance(330 * 86_400)
    assert enable().next_due is not None
    with pytest.raises(DefinitionError, match="never fire"):
        world.do(deploying.reschedule, "w")
