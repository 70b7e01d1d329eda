"""What the benchmarks share: how much to do, a real server in a folder of its own, and a way to state a result."""

import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from tests.server import PATIENCE, Server
from tests.world import KEY

EXAMPLES = Path(__file__).parents[1] / "examples"
CACHE_MB = 16
"""What SQLite may keep: 8 for the connection that writes, and 2 for each of the four that read."""

Sql = Callable[[str], list[Any]]


@dataclass(frozen=True)
class Plan:
    quick: bool = False
    """A twentieth of each size and one round: enough to see that a benchmark works, not for figures."""
    alone: bool = False
    """Without the peers."""
    only: tuple[str, ...] = ()
    """The cases to run, of a benchmark that has several."""

    def size(self, full: int) -> int:
        return full // 20 if self.quick else full

    def rounds(self, *measures: Callable[[], Any]) -> list[list[Any]]:
        """The results of each. They take turns, so that a busy moment of the machine falls on all."""
        taken = [[measure() for measure in measures] for _ in range(1 if self.quick else 3)]
        return [list(results) for results in zip(*taken, strict=True)]

    def medians(self, *measures: Callable[[], Any]) -> list[Any]:
        """A measure that gives a tuple gets the median of each part."""
        return [
            tuple(map(median, zip(*results, strict=True)))
            if isinstance(results[0], tuple)
            else median(results)
            for results in self.rounds(*measures)
        ]


@contextmanager
def folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tickwork-bench-") as made:
        yield Path(made)


@contextmanager
def server() -> Iterator[Server]:
    with folder() as home, Server(home, TICKWORK_KEY=KEY) as made:
        yield made


@contextmanager
def connected(location: Path | str) -> Iterator[Sql]:
    """To a SQLite file or a PostgreSQL URL. Each statement commits."""
    if isinstance(location, Path):
        connection: Any = sqlite3.connect(location, timeout=PATIENCE, isolation_level=None)
    else:
        import psycopg

        connection = psycopg.connect(location, autocommit=True)

    def sql(statement: str) -> list[Any]:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []

    with closing(connection):
        yield sql


def query(served: Server, statement: str) -> list[Any]:
    """Read the store directly, which costs the server less than a command would."""
    with connected(served.db) as sql:
        return sql(statement)


def seconds_until(sql: Sql, counting: str, total: int, since: float) -> float:
    """From that moment until the store shows the total. It looks less often while the end is far off."""
    time.sleep(max(0, since - time.time()))
    seen, moved = 0, time.time()
    while True:
        asked = time.time()
        ((count,),) = sql(counting)
        if count >= total:
            assert count == total, f"{count:,} where {total:,} were due"
            return asked - since
        if count > seen:
            seen, moved = count, asked
        assert asked - moved < PATIENCE, f"Stuck at {count:,} of {total:,}"
        time.sleep(max(0.01, 20 * (time.time() - asked)) if count < 0.9 * total else 0.01)


def megabytes(served: Server) -> float:
    """Resident now."""
    return psutil.Process(served.process.pid).memory_info().rss / 2**20


def note(what: str, figure: str) -> None:
    print(f"{what}: {figure}", flush=True)


def report(what: str, figure: str, goal: str, met: bool) -> None:
    note(what, f"{figure} (goal: {goal}; {'met' if met else 'MISSED'})")


def compare(what: str, unit: str, ours: float, other: float, *, least: float = 0, most: float = 0) -> None:
    """Report a ratio that should be at `least` or at `most` so much. The unit is a format: `{:.1f} s`."""
    ratio = ours / other
    figure = f"{unit.format(ours)} against {unit.format(other)}, {ratio:.2f} times"
    goal, met = (f"{most:g} at most", ratio <= most) if most else (f"{least:g} at least", ratio >= least)
    report(what, figure, goal, met)


def compare_memory(what: str, many: float, few: float) -> None:
    """Flat means that only SQLite's caches have filled."""
    report(what, f"{many:.0f} MB against {few:.0f} MB", f"{CACHE_MB} MB more at most", many - few <= CACHE_MB)
