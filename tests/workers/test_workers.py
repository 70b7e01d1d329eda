import asyncio
import os
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from tests.workers import tasks
from tickwork.errors import ConflictError, LimitError
from tickwork.limits import MEBIBYTE
from tickwork.workers.messages import Limits
from tickwork.workers.pool import Workers


def eventually(condition):
    give_up = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < give_up
        time.sleep(0.02)
    return result


def announced(path):
    return int(eventually(lambda: path.exists() and path.read_text()))


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def workers():
    with closing(Workers(4, Limits(seconds=0.3, memory=100 * MEBIBYTE))) as pool:
        yield pool


def test_a_worker_is_another_process_that_is_used_again_and_may_print(workers):
    assert workers.run_blocking(1, tasks.shout) == workers.run_blocking(1, tasks.shout) != os.getpid()


def test_a_worker_asks_the_store_that_is_lent_to_it(workers):
    assert workers.run_blocking(1, tasks.ask, "a", store={"a": [1]}) == [1]


def test_errors_come_back_with_their_code_or_their_traceback(workers):
    with pytest.raises(ConflictError, match="No") as raised:
        workers.run_blocking(1, tasks.refuse)
    assert raised.value.code == "Mine"
    with pytest.raises(RuntimeError, match=r"(?s)Traceback.*ZeroDivisionError"):
        workers.run_blocking(1, divmod, 1, 0)


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ((tasks.spin,), r"limit of 0.3 seconds of processor time \(worker_timeout\)"),
        ((tasks.spin_within, 0.1), "The search takes longer than the limit of 0.1 seconds"),
        ((tasks.grow,), r"limit of 100 MiB of memory \(worker_memory\)"),
        ((os.abort,), "The worker process died"),
    ],
)
def test_work_past_a_limit_fails_by_its_name_and_the_next_goes_well(workers, task, message):
    with pytest.raises(LimitError, match=message):
        workers.run_blocking(1, *task)
    assert workers.run_blocking(1, abs, -1) == 1


def test_the_error_says_which_stage_was_stopped(workers):
    with pytest.raises(LimitError) as raised:
        workers.run_blocking(1, tasks.spin, None, "third")
    assert raised.value.stage == "third"


def test_a_worker_that_died_while_idle_fails_nothing(workers):
    os.kill(pid := workers.run_blocking(1, tasks.shout), 9)
    eventually(lambda: is_gone(pid))
    assert workers.run_blocking(1, abs, -1) == 1


def test_one_owner_leaves_room_for_another_and_cancelling_kills(tmp_path):
    async def scenario(workers):
        hogs = [asyncio.create_task(workers.run("hog", tasks.spin, str(tmp_path / f"{n}"))) for n in range(3)]
        pid = await asyncio.to_thread(announced, tmp_path / "0")
        assert await workers.run("other", abs, -1) == 1
        for hog in reversed(hogs):
            hog.cancel()
        await asyncio.to_thread(eventually, lambda: is_gone(pid))

    with closing(Workers(2)) as workers:
        asyncio.run(scenario(workers))
    assert [path.name for path in tmp_path.iterdir()] == ["0"]


def test_no_worker_or_child_of_one_outlives_a_killed_server(tmp_path):
    program = (
        "import sys; from tests.workers import tasks; from tickwork.workers.pool import Workers;"
        "Workers().run_blocking(1, tasks.spin_with_a_child, sys.argv[1])"
    )
    with subprocess.Popen([sys.executable, "-c", program, tmp_path / "pid"]) as server:
        try:
            pids = announced(tmp_path / "pid"), announced(tmp_path / "pid.child")
        finally:
            server.kill()
    eventually(lambda: all(map(is_gone, pids)))
