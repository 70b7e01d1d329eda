"""Generated workflows give the same result whether or not the runtime is restarted between commits."""

import re
from random import Random

import pytest

from tests.world import (
    FAILING,
    REQUEST,
    act,
    chain,
    child,
    compose,
    delay,
    foreach,
    http,
    scope,
    until,
    variable,
)
from tickwork.interpreter import pacing
from tickwork.interpreter.model import Answer

STATUSES = ["Succeeded", "Failed", "Skipped", "TimedOut"]


class Author:
    def __init__(self, seed):
        self.random, self.count = Random(seed), 0

    def block(self, depth, item="0"):
        actions = {}
        for _ in range(self.random.randint(1, 4)):
            self.count += 1
            name, earlier = (
                f"A{self.count}",
                self.random.sample(list(actions), min(len(actions), self.random.randint(0, 2))),
            )
            waits = {each: STATUSES[: self.random.choice([1, 2, 4, 4])] for each in earlier}
            actions[name] = self.action(name, depth, item) | {"runAfter": waits}
        return actions

    def action(self, name, depth, item):
        pick = self.random.randint
        simple = [
            lambda: compose(f"@createArray({item}, utcNow())"),
            lambda: FAILING,
            lambda: delay(pick(0, 9)),
            lambda: http(retryPolicy={"type": "fixed", "count": 1, "interval": "PT5S"}),
            lambda: act("AppendToArrayVariable", name="seen", value=f"{name}@{{{item}}}"),
            lambda: act("IncrementVariable", name="n"),
            lambda: act("Select", select="@mul(item(), 2)", **{"from": "@range(0, 450)"}),
            lambda: child("echo", body=f"@{item}"),
        ]
        nested = [
            lambda: scope(self.block(depth - 1, item), limit={"timeout": f"PT{pick(3, 30)}.5S"}),
            lambda: foreach(
                f"@range(0, {pick(1, 3)})", self.block(depth - 1, f"items('{name}')"), width=pick(1, 2)
            ),
            lambda: until(f"@equals(iterationIndexes('{name}'), 1)", self.block(depth - 1, item)),
            lambda: {
                "type": "If",
                "expression": f"@equals({item}, 0)",
                "actions": self.block(depth - 1, item),
            },
        ]
        return self.random.choice(simple + 2 * nested if depth else simple)()


def play(world, seed, restarting):
    totals = compose({"seen": "@sort(variables('seen'))", "n": "@variables('n')"}) | {
        "runAfter": {"Main": STATUSES}
    }
    start = chain(
        Seen=variable("seen", "Array"), N=variable("n", "Integer"), Main=scope(Author(seed).block(2))
    )
    world.answers = {f"A{n}": Answer([200, 404, 503][n % 3], {}, n) for n in range(200)}
    world.deploy(
        chain(Nap=delay(2), Answer=act("Response", statusCode=200, body="@triggerBody()")), REQUEST, "echo"
    )
    world.deploy(start | {"Totals": totals})
    luck = Random(seed)
    while (due := world.scheduler.tick()) is not None:
        answers = world.scheduler.engine.answers
        # Answers are lost with the process and their calls made again, so only some can be allowed to get lost.
        if restarting and (not answers or luck.random() < 0.5):
            world.restart()
        world.clock.now = max(world.clock.now, due or 0)
    assert world.sql("SELECT * FROM wakes") == world.sql("SELECT * FROM chunks") == []
    (run,) = world.runs()
    rows = world.sql(
        f"SELECT path, name, status, code, started, ended, outputs FROM actions WHERE run_id = '{run['id']}'"
    )
    # Run ids differ, and so does the order in which parallel branches count.
    rows = [row[:-1] if re.search('x-ms-|"name":"n"', row[-1] or "") else row for row in rows]
    return (
        run["status"],
        sorted(rows),
        len(world.runs("echo")),
        len({call.tracking_id for call in world.calls}),
    )


@pytest.mark.parametrize("seed", range(16))
def test_a_restart_between_any_two_commits_changes_nothing(make_world, new_location, monkeypatch, seed):
    monkeypatch.setattr(pacing, "STEPS", 7)  # A commit after every few steps.
    assert play(make_world(), seed, restarting=True) == play(
        make_world(new_location()), seed, restarting=False
    )
