from collections import Counter
from datetime import date

import pytest

from tests.world import every, windows
from tickwork.definition.loading import source_from_json
from tickwork.definition.trigger_schedules import timed_triggers
from tickwork.instants import DAY, parse_instant, to_datetime
from tickwork.interpreter.preview import preview_of
from tickwork.web.console.designer_preview import forecast

NOW = parse_instant("2030-02-20T09:00:00Z")
MARCH = 2030 * 12 + 2
PACIFIC = {"timeZone": "Pacific Standard Time"}
NOT_SUNDAY = {"conditions": [{"expression": "@not(equals(dayOfWeek(utcNow()), 0))"}]}


def preview(trigger):
    [timed] = timed_triggers(source_from_json({"triggers": {"T": trigger}}, "w"), NOW, {})
    return preview_of(timed, {})


def foreseen(trigger, month=MARCH):
    made = preview(trigger)
    return forecast(made, "conditions" in trigger, made.schedule.begin(NOW), NOW, month)


def days(trigger, month=MARCH):
    return {day.date.day: day for week in foreseen(trigger, month).month.weeks for day in week if day}


@pytest.mark.parametrize("month", [MARCH - 2, MARCH - 1, MARCH, MARCH + 1])
@pytest.mark.parametrize(
    "trigger",
    [
        every(5, "Hour", **PACIFIC),
        every(7, "Hour", count=60),
        every(7, "Hour", count=60, **NOT_SUNDAY),
        every(1, "Day", schedule={"hours": [2, 3], "minutes": [30]}, **PACIFIC, **NOT_SUNDAY),
        every(1, "Day", count=20, metadata={"tickwork": {"calendar": {"onClosedDay": "RollBack"}}}),
        every(2, "Week", startTime="2030-03-04T10:30:00", endTime="2030-04-02T00:00:00", **PACIFIC),
        windows(9, "Hour", startTime="2030-01-25T00:00:00Z", count=100, inputs={"delay": "P2D"}),
    ],
)
def test_the_counted_month_is_what_a_walk_finds(trigger, month):
    made = preview(trigger)
    walked = made.firings(made.schedule.begin(NOW), NOW, NOW + 80 * DAY)
    times = [to_datetime(each.firing.scheduled).astimezone(made.schedule.zone) for each in walked]
    expected = Counter(time.day for time in times if time.year * 12 + time.month - 1 == month)
    assert {number: day.firings for number, day in days(trigger, month).items() if day.firings} == expected


def test_a_rule_of_one_second_is_counted_and_knows_the_short_day():
    march = days(every(1, "Second", **PACIFIC))
    assert [(march[n].firings, march[n].clocks) for n in (9, 10)] == [(86_400, ""), (82_800, "forward")]


def test_conditions_are_tried_only_so_far_and_it_says_so():
    never = every(1, "Second", conditions=[{"expression": "@false"}])
    assert (days(never)[31].firings, days(never)[31].sure) == (86_400, False)
    assert foreseen(never).remarks == [
        "Its conditions were tried as far as 2030-02-20 09:33:20. It may fire later."
    ]


def test_it_opens_at_the_next_firing_and_notes_daylight_saving():
    coming = foreseen(every(1, "Day", startTime="2030-03-09T02:30:00", **PACIFIC), None)
    assert coming.month.first == date(2030, 3, 1)
    assert (coming.lines[1].time, coming.lines[1].utc) == ("03:30", "2030-03-10 10:30")
    assert "the clocks skip 02:30" in coming.lines[1].notes[0]


def test_turning_the_pages_ends():
    month = foreseen(every(1, "Day"), 999_999).month
    assert (month.first, month.later) == (date(2080, 2, 1), None)
