"""The times that the manual states are the times that fire."""

import json
import re
from itertools import islice
from pathlib import Path

import pytest

from tests.schedule.rules import at, every, local_times
from tickwork.definition.trigger_types import schedule_of
from tickwork.instants import iso

PAGE = (Path(__file__).parents[2] / "docs" / "schedules.md").read_text(encoding="utf-8")
RECIPES = PAGE.split("\n### ")[1:]
SAVED = "2030-01-01T09:20Z"


def example(text):
    return json.loads(re.search(r"```json\n(.*?)```", text, re.DOTALL)[1])


def tables(heading):
    """The tables whose first column has that heading, as rows of cells."""
    found = [block.splitlines() for block in PAGE.split("\n\n") if block.startswith(f"| {heading} |")]
    assert found
    return [[[cell.strip(" *") for cell in row.split("|")[1:-1]] for row in table] for table in found]


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.partition("\n")[0])
def test_cookbook(recipe):
    schedule = schedule_of({"type": "Recurrence", "recurrence": example(recipe)}, "T", at(SAVED))
    stated = re.search(r"^Fires (.*?)\.", recipe, re.MULTILINE)[1].split(", ")
    assert [time[:16] for time in local_times(schedule, SAVED, 3)] == stated
    assert not schedule.warnings


def test_daylight_saving_tables():
    for (_, *days), _, *rows in tables("Set for"):
        for time, *stated in rows:
            schedule = every(1, "Day", startTime=f"{days[0]}T{time}", timeZone="Eastern Standard Time")
            assert local_times(schedule, SAVED, 3) == [
                " ".join(pair) for pair in zip(days, stated, strict=True)
            ]


def test_windows_table():
    schedule = schedule_of(example(PAGE.partition("## Sliding Window")[2]), "T", at(SAVED))
    ((_, _, *rows),) = tables("`sequenceNumber`")
    firings = islice(schedule.firings(at(SAVED)), 2)
    assert [[str(f.sequence), iso(f.window_start), iso(f.scheduled), iso(f.due)] for f in firings] == rows
