from tests.world import chain, compose, delay, foreach, http
from tickwork.instants import iso
from tickwork.interpreter.model import Answer
from tickwork.runtime import lookups
from tickwork.runtime.showing import run_tree


def traced(world, run, focus=None, at=""):
    row = world.do(lookups.run, run["id"])
    lines = world.do(run_tree.lines, row, focus and world.do(lookups.action, row, focus), at)
    return row, {line.action.name: line for line in lines}


def test_actions_are_in_the_order_of_run_after_with_each_branch_together(world):
    actions = {
        "Join": compose(1, "Left2", "Right"),
        "Left1": compose(1, "Start"),
        "Right": compose(1, "Start"),
        "Left2": compose(1, "Left1"),
        "Start": compose(1),
    }
    assert list(traced(world, world.run(actions))[1]) == ["Start", "Left1", "Left2", "Right", "Join"]


def test_loops_show_their_first_fault_unless_another_repetition_is_asked_for(world):
    inner = foreach("@item()", {"Divide": compose("@div(1, item())")})
    run = world.run({"Outer": foreach([[1], [1, 0, 1, 0], [], [1, 1]], {"Inner": inner})})
    row, lines = traced(world, run)
    assert (lines["Divide"].path, lines["Divide"].record.status, lines["Divide"].depth) == (
        "000001-000001",
        "Failed",
        2,
    )
    assert [world.do(run_tree.failed_after, row, lines["Inner"].record, n) for n in (1, 3)] == [3, None]
    around = world.do(run_tree.neighbours, row, lines["Inner"])
    assert [each.status for each in around.values()] == ["Succeeded", "Failed"] * 2

    assert traced(world, run, "Outer", "000003")[1]["Divide"].path == "000003-000001"
    assert traced(world, run, "Divide", "000009-000009")[1]["Divide"].path == "000003-000001"
    assert traced(world, run, "Outer", "000002")[1]["Inner"].shown is None


def test_a_run_says_what_it_waits_for(world):
    world.answers = {"Retried": Answer(503), "Slow": None}
    policy = {"type": "fixed", "count": 1, "interval": "PT1M"}
    run = world.run({"Nap": delay(2, "Hour"), "Retried": http(retryPolicy=policy), "Slow": http()})
    row, lines = traced(world, run)
    waits = [each for each in world.do(run_tree.waits, row, list(lines.values())) if each.name]
    assert [(each.name, each.what, each.until and iso(each.until)) for each in waits] == [
        ("Nap", "timer", "2030-01-07T11:00:00Z"),
        ("Retried", "call", "2030-01-07T09:01:00Z"),
        ("Slow", "answer", None),
    ]


def test_payloads_are_indented_cut_or_withheld(world):
    secure = {"runtimeConfiguration": {"secureData": {"properties": ["inputs"]}}}
    run = world.run(
        chain(Small=compose({"a": "é"}), Large=compose("x" * 100_000), Secret=compose("s") | secure)
    )
    row, lines = traced(world, run)
    small, large, secret = (
        world.do(lambda tx, line: list(run_tree.excerpts(tx, row, line.record)), line)[-1]
        for line in lines.values()
    )
    assert (small.text, small.cut) == ('{\n  "a": "é"\n}', False)
    assert (len(large.text), large.size, large.cut) == (run_tree.SHOWN_CHARS, 100_002, True)
    assert secret == ("outputs", None, 0, False)
