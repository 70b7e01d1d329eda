import pytest

from tickwork.definition.source import Source
from tickwork.definition.trigger_schedules import timed_triggers
from tickwork.findings import Finding, Kind
from tickwork.instants import MINUTE, parse_instant

NOW = parse_instant("2030-01-01T00:00:00Z")
DAILY = {"frequency": "Day", "interval": 1}


def timed(triggers, environment=None, **source):
    return timed_triggers(
        Source("sample", {"triggers": triggers, "actions": 7}, **source), NOW, environment or {}
    )


def one(recurrence, **kwargs):
    [trigger] = timed({"T": {"type": "Recurrence", "recurrence": recurrence}}, **kwargs)
    return trigger


def codes(trigger):
    return [(finding.code, finding.path) for finding in trigger.findings]


def test_a_missing_parameter_blocks_only_the_trigger_that_needs_it():
    needy, sound = timed(
        {
            "Needy": {"type": "Recurrence", "recurrence": DAILY | {"interval": "@parameters('days')"}},
            "Manual": {"type": "Request"},
            "Poll": {"type": "Http", "inputs": "@parameters('call')", "recurrence": DAILY},
        }
    )
    assert (needy.schedule, codes(needy)) == (None, [("MissingParameter", "parameters.days")])
    assert (sound.name, sound.schedule.recurrence.frequency) == ("Poll", "Day")


def test_every_missing_parameter_is_named():
    trigger = one({"frequency": "@{parameters('unit')}", "interval": "@parameters('n')"})
    assert [finding.path for finding in trigger.findings] == ["parameters.unit", "parameters.n"]


def test_the_whole_recurrence_may_be_an_expression():
    assert one("@parameters('when')", parameters={"when": {"value": DAILY}}).evaluated["recurrence"] == DAILY


def test_the_nested_form_of_a_sliding_window_is_read():
    inner = {"inputs": {"delay": "PT5M"}, "recurrence": DAILY}
    [trigger] = timed({"T": {"type": "SlidingWindow", "Sliding_Window": inner}})
    assert trigger.evaluated == {"type": "SlidingWindow"} | inner
    assert trigger.schedule.delay == 5 * MINUTE


def test_an_app_setting_that_nobody_set_is_named_even_for_an_optional_field():
    recurrence = DAILY | {"timeZone": "@appsetting('Zone')"}
    [finding] = one(recurrence).findings
    assert finding[:3] == (Kind.UNSET, "MissingAppSetting", "triggers.T.recurrence.timeZone")
    assert "'Zone'" in finding.message
    assert one(recurrence, environment={"Zone": "Tokyo Standard Time"}).schedule.zone.key == "Asia/Tokyo"


def test_an_app_setting_behind_a_parameter_is_named():
    supplied = {"when": {"value": DAILY | {"interval": "@appsetting('Days')"}}}
    trigger = one("@parameters('when')", parameters=supplied, standard=True)
    assert codes(trigger) == [("MissingAppSetting", "triggers.T.recurrence")]


def test_an_app_setting_with_a_fallback_need_not_be_set():
    assert one(DAILY | {"interval": "@coalesce(appsetting('Days'), 3)"}).schedule.recurrence.interval == 3


@pytest.mark.parametrize(
    ("text", "code"), [("@utcNow(", "InvalidTemplate"), ("@utcNow()", "RecurrenceNotConstant")]
)
def test_an_expression_that_gives_no_fixed_value_is_refused(text, code):
    assert codes(one(DAILY | {"startTime": text})) == [(code, "triggers.T.recurrence.startTime")]


def test_a_stateless_workflow_refuses_a_recurrence():
    assert codes(one(DAILY, stateless=True)) == [("StatelessRecurrence", "triggers.T")]


def test_an_unresolved_arm_expression_blocks_only_if_the_schedule_needs_it():
    interval = Finding(
        Kind.UNSET, "MissingParameter", "triggers.T.Recurrence.interval", "Give --param n=VALUE."
    )
    assert one(DAILY | {"interval": "[parameters('n')]"}, findings=(interval,)).findings == (interval,)
    assert one(DAILY, findings=(interval._replace(path="triggers.T.description"),)).schedule


def test_a_secure_value_stays_out_of_messages():
    supplied = {"zone": {"type": "SecureString", "value": "hunter2"}}
    [finding] = one(DAILY | {"timeZone": "@parameters('zone')"}, parameters=supplied).findings
    assert "hunter2" not in finding.message


@pytest.mark.parametrize("zone", ["@toUpper(parameters('key'))", "@int(toUpper(parameters('key')))"])
def test_nothing_made_of_a_secure_parameter_is_quoted(zone):
    trigger = {"type": "Recurrence", "recurrence": {"frequency": "Day", "interval": 1, "timeZone": zone}}
    parameters = {"key": {"type": "SecureString", "defaultValue": "hush" * 30}}
    (timed,) = timed_triggers(Source("w", {"parameters": parameters, "triggers": {"T": trigger}}), 0, {})
    (finding,) = timed.findings
    assert finding.path == "triggers.T.recurrence.timeZone"
    assert "hush" not in finding.message.lower()
