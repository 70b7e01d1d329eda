import json

import pytest

from tests.shared import SHARED, needs_shared
from tickwork.definition.trigger_types import schedule_of
from tickwork.findings import DefinitionError
from tickwork.instants import parse_instant
from tickwork.schedule.words import describe

SAVED = parse_instant("2030-01-31T09:54:00Z")
NINE = {"hours": [9], "minutes": [0]}
WORKING_DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]


def schedule(frequency, interval=1, trigger=None, **others):
    recurrence = {"frequency": frequency, "interval": interval} | others
    return schedule_of({"type": "Recurrence", "recurrence": recurrence} | (trigger or {}), "", SAVED)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (schedule("Minute", 15), "Every 15 minutes"),
        (schedule("Day", schedule={"hours": [9]}), "Every day at 09:54 UTC"),
        (schedule("Week", 2), "Every 2 weeks on Thursday at 09:54 UTC"),
        (schedule("Month"), "Every month on the 31st (or the last day of a shorter month) at 09:54 UTC"),
        (
            schedule("Week", timeZone="Tokyo Standard Time", schedule=NINE | {"weekDays": WORKING_DAYS}),
            "Every week on Monday to Friday at 09:00 (Tokyo Standard Time)",
        ),
        (
            schedule("Day", schedule={"hours": list(range(8, 17)), "minutes": [0, 30]}),
            "Every day at intervals of 30 minutes from 08:00 to 16:30 UTC",
        ),
        (
            schedule("Day", schedule={"hours": [8, 9, 10, 17], "minutes": [0, 5]}),
            "Every day at minutes 0 and 5 of hours 08 to 10 and 17 UTC",
        ),
        (
            schedule("Month", schedule=NINE | {"monthDays": [2, 11, -1]}),
            "Every month on the 2nd, the 11th and the last day at 09:00 UTC",
        ),
        (
            schedule("Month", schedule=NINE | {"monthlyOccurrences": [{"day": "Friday", "occurrence": -2}]}),
            "Every month on the second-last Friday at 09:00 UTC",
        ),
        (
            schedule("Hour", startTime="2030-06-01T08:00:00Z", endTime="2030-07-01T00:00:00Z", count=5),
            "Every hour, starting 2030-06-01 08:00 UTC, until 2030-07-01 00:00 UTC, 5 times in all",
        ),
        (
            schedule("Hour", trigger={"type": "SlidingWindow", "inputs": {"delay": "PT90M"}}),
            "A window every hour, each fired 1 hour 30 minutes after it ends",
        ),
    ],
)
def test_words(given, words):
    assert describe(given, SAVED) == words


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (schedule("Day"), "Every day at the time of day when it is saved (UTC)"),
        (schedule("Week"), "Every week on the day of the week and at the time when it is saved (UTC)"),
        (
            schedule("Month", schedule=NINE),
            "Every month on the day of the month when it is saved, at 09:00 UTC",
        ),
        (
            schedule("Day", schedule={"hours": [9]}),
            "Every day at 09:mm, where mm is the minute when it is saved (UTC)",
        ),
    ],
)
def test_words_before_the_moment_of_saving_is_known(given, words):
    assert describe(given) == words


@needs_shared
def test_public_recurrences_that_differ_get_different_words():
    signatures = {}
    for line in (SHARED / "cases" / "recurrence-shapes.jsonl").read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        try:
            found = schedule_of({"type": case["trigger_type"], "recurrence": case["recurrence"]}, "", SAVED)
        except DefinitionError:
            continue
        assert signatures.setdefault(describe(found), found.signature) == found.signature
    assert len(signatures) > 60
