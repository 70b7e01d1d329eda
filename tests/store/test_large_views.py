"""What is shown of inputs and outputs whose large parts are stored apart."""

import pytest

from tests.world import REQUEST, compose, outputs
from tickwork import limits
from tickwork.jsontext import dumps
from tickwork.runtime import lookups
from tickwork.runtime.showing import run_tree
from tickwork.store import measured


@pytest.mark.parametrize("chars", [40_000, 200_000, 1_500_000])
def test_sizes_and_beginnings_are_those_of_the_whole_value(world, chars):
    body = "x" * chars
    world.deploy({"Wrap": compose({"before": 1, "body": "@triggerBody()"})}, REQUEST)
    run_id = world.trigger(body=body)
    world.advance()
    value = {"before": 1, "body": body}
    text = dumps(value)
    assert world.sql("SELECT max(length(outputs)) FROM actions")[0][0] < 1000

    assert outputs(world.runs()[0], "Wrap") == value
    found = world.do(lambda tx: measured.last(tx.connection, tx.vault, run_id, "Wrap"))
    assert found.sizes == {"inputs": len(text), "outputs": len(text)}
    assert found.record.outputs == (text if len(text) <= limits.INLINE_BYTES else None)

    _, excerpt = world.do(lambda tx: [*run_tree.excerpts(tx, lookups.run(tx, run_id), found.record)])
    assert (excerpt.size, excerpt.cut) == (len(text), len(text) > run_tree.SHOWN_CHARS)
    assert "".join(excerpt.text.split()) == text[: run_tree.SHOWN_CHARS]
