"""A server checks workflows in its own process, so a check evaluates nothing that cannot be interrupted."""

from tests.world import act, every, http


def through_xpath(text):
    return f"xpath(xml('<a>{text}</a>'), 'string(/a)')"


def codes(checked):
    return [finding.code for finding in checked.findings]


def test_a_schema_that_needs_xpath_is_left_to_the_run(world):
    def parse(schema):
        return {"A": act("ParseJson", content="{}", schema=f"@json({schema})")}

    assert codes(world.check(parse("'[]'"))) == ["UnusableSchema"]
    assert codes(world.check(parse(through_xpath("[]")))) == []


def test_a_setting_that_is_named_through_xpath_is_looked_up_in_the_run(world):
    def call(kind):
        return {"A": http(authentication={"type": f"@{kind}"})}

    assert codes(world.check(call("concat('ManagedServiceIdentity')"))) == ["MissingIdentity"]
    assert codes(world.check(call(through_xpath("ManagedServiceIdentity")))) == []


def test_a_recurrence_that_needs_xpath_is_refused(world):
    (finding,) = world.check(trigger=every(1, f"@{through_xpath('Day')}")).findings
    assert finding.code == "RecurrenceNotConstant" and "XPath" in finding.message
