import json
from itertools import islice
from pathlib import Path

import pytest

from tests.shared import SHARED, needs_shared
from tickwork.definition.trigger_types import schedule_of
from tickwork.findings import DefinitionError
from tickwork.instants import iso, parse_instant


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def cases(name):
    return pytest.mark.parametrize(
        "case", lines(Path(__file__).with_name(name)), ids=lambda case: case["name"]
    )


@cases("schedules.jsonl")
@pytest.mark.parametrize("reloaded", [False, True])
def test_firings(case, reloaded):
    now = parse_instant(case["now"])
    schedule = schedule_of(case["trigger"], "triggers.T", None if reloaded else now)
    rows = []
    for firing in islice(schedule.firings(now), case["count"]):
        rows.append({"scheduledTime": iso(firing.scheduled)})
        if schedule.sliding:
            rows[-1]["fireTime"] = iso(max(firing.due, now))
            rows[-1]["windowStartTime"] = iso(firing.window_start)
            rows[-1]["windowEndTime"] = iso(firing.scheduled)
    assert rows == case["expect"]


@cases("invalid-schedules.jsonl")
def test_refusals(case):
    with pytest.raises(DefinitionError) as refusal:
        schedule_of(case["trigger"], "triggers.T", parse_instant(case["now"]))
    (finding,) = refusal.value.findings
    assert case["names"] in finding.message
    assert finding.is_under("triggers.T")


@needs_shared
def test_every_recurrence_found_in_public_files_loads_and_fires():
    now = parse_instant("2026-01-01")
    shapes = lines(SHARED / "cases" / "recurrence-shapes.jsonl")
    assert len(shapes) > 100
    for shape in shapes:
        schedule = schedule_of({"type": shape["trigger_type"], "recurrence": shape["recurrence"]}, "T", now)
        first, second, third = (firing.scheduled for firing in islice(schedule.firings(now), 3))
        assert first < second < third, shape
