"""In which order a stage of a tick takes its items, and when it stops.

Workflows get one item each, round after round, so a backlog delays only its own workflow. Those whose last item was
slow go after the rest. A stage stops when its time is up, but never before one quick and one slow item, so neither
kind starves. What is left stays due for the next tick.
"""

from collections.abc import Iterator, Mapping, Sequence
from time import perf_counter
from typing import TypeVar

_SLOW_SECONDS = 0.002
_LEAST_SECONDS = 0.005
"""What a stage gets when those before it have used up the tick."""
_PENALTY = 100
"""A slow workflow queues as if it had last been served this many times its item's duration later."""

_T = TypeVar("_T")


def round_robin(items: Sequence[_T], workflows: Sequence[int], had: Mapping[int, int] = {}) -> list[_T]:
    """Each workflow's first item, then each one's second. `had` counts the rounds that some have already had."""
    rounds, ranks = dict(had), []
    for workflow_id in workflows:
        rounds[workflow_id] = rank = rounds.get(workflow_id, 0) + 1
        ranks.append(rank)
    return [items[index] for index in sorted(range(len(items)), key=ranks.__getitem__)]


class FairOrder:
    """One for each stage. It remembers which workflows were slow there."""

    def __init__(self) -> None:
        self._slow: dict[int, float] = {}

    def take(self, items: Sequence[_T], workflows: Sequence[int], deadline: float | None) -> Iterator[_T]:
        """`workflows` has each item's workflow. The deadline is by `perf_counter`; a virtual clock has none."""
        if deadline is None:
            yield from round_robin(items, workflows)
            return
        slow, deadline = self._slow, max(deadline, perf_counter() + _LEAST_SECONDS)
        pairs = round_robin([*zip(workflows, items, strict=True)], workflows)
        quick = [pair for pair in pairs if pair[0] not in slow]
        rest = [pair for pair in pairs if pair[0] in slow]
        for group in (quick, sorted(rest, key=lambda pair: slow[pair[0]])):
            began = perf_counter()
            for workflow_id, item in group:
                yield item
                ended = perf_counter()
                if ended - began > _SLOW_SECONDS:
                    slow[workflow_id] = ended + _PENALTY * (ended - began)
                elif workflow_id in slow:
                    del slow[workflow_id]
                if ended > deadline:
                    break
                began = ended
