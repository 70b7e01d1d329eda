import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.cluster.nodes import Cluster
from tests.receiver import Reply
from tests.world import KEY, REQUEST, act, chain, delay, every, http
from tickwork.instants import SECOND
from tickwork.runtime.opening import open_runtime
from tickwork.store import postgres as postgres_store
from tickwork.store.database import system_clock


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres):
    """Three nodes that installed the tables, and deployed the same new workflow, at the same moment."""
    with Cluster(tmp_path_factory.mktemp("cluster"), postgres, 3) as made:
        answer = act("Response", statusCode=200, body="@triggerBody()")
        steps = chain(Call=http(uri="@triggerBody().uri"), Nap=delay(1), Answer=answer)
        trigger = REQUEST | {"runtimeConfiguration": {"concurrency": {"runs": 3}}}
        made.start(made.nodes[0].write("echo", {"triggers": {"T": trigger}, "actions": steps}))
        yield made


def test_nodes_that_start_together_are_one_service(cluster):
    assert cluster.sql(
        "SELECT count(*) FROM versions v JOIN workflows w ON w.id = v.workflow_id WHERE w.name = 'echo'"
    ) == [(1,)]
    assert cluster.value("SELECT count(*) FROM outages") == 1


def test_a_callback_url_works_on_every_node_and_the_limit_holds_across_them(cluster, receiver):
    receiver.default = Reply(hold=(release := threading.Event()))
    url = cluster.nodes[0].json("callback-url", "echo")["value"]
    bodies = [{"uri": f"{receiver.url}/{n}"} for n in range(9)]
    with ThreadPoolExecutor(9) as pool:
        replies = pool.map(
            lambda n: cluster.nodes[n % 3].request("POST", url, bodies[n], token=False), range(9)
        )
        statuses, limited = (
            "SELECT status, count(*) FROM runs GROUP BY 1 ORDER BY 1",
            [("Running", 3), ("Waiting", 6)],
        )
        cluster.nodes[0].wait_for(lambda: cluster.sql(statuses) == limited)
        cluster.nodes[0].wait_for(lambda: len({request.path for request in receiver.requests}) == 3)
        release.set()
        assert [reply.json() for reply in replies] == bodies
    spans = cluster.sql("SELECT begun, ended FROM runs WHERE reason = 'request'")
    assert max(sum(begun <= moment < ended for begun, ended in spans) for moment, _ in spans) == 3


def test_one_poll_at_a_time(cluster, receiver):
    receiver.default = Reply(202, hold=(release := threading.Event()))
    node = cluster.nodes[0]
    node.json(
        "deploy",
        node.write(
            "poll", {"triggers": {"T": every(1, "Second", "Http", inputs=http(uri=receiver.url)["inputs"])}}
        ),
    )
    receiver.wait_for(1, 60)
    node.wait_for(lambda: cluster.value("SELECT max(made) FROM triggers") >= 4)
    # A node that is slow with its heartbeat has its call made again, and that is still the same poll.
    assert len({request.headers["x-ms-action-tracking-id"] for request in receiver.requests}) == 1
    release.set()
    receiver.wait_for(2, 60)
    node.json("delete", "poll")


def test_a_node_with_another_key_is_refused(cluster, tmp_path):
    first = cluster.nodes[0]
    with type(first)(tmp_path, **first.environment | {"TICKWORK_KEY": KEY.upper()}) as stranger:
        refused = stranger.cli("serve", "--port", "0")
        assert (refused.returncode, "another key" in refused.stderr) == (1, True)
        stranger.environment["TICKWORK_KEY"] = KEY
        stranger.start()
    assert cluster.value("SELECT count(*) FROM outages") == 1


def test_a_stopping_node_hands_its_call_on_at_once(tmp_path, postgres, receiver):
    receiver.script(Reply(hold=threading.Event()))
    with Cluster(tmp_path, postgres, 2) as cluster:
        leaving, staying = cluster.nodes
        leaving.start(
            leaving.write(
                "w", {"triggers": {"T": every(1, "Day")}, "actions": {"Call": http(uri=receiver.url)}}
            )
        )
        receiver.wait_for(1, 60)
        assert leaving.stop() == 0
        assert cluster.sql("SELECT status::text FROM pgqueuer") == [("queued",)]
        # A node that starts alone goes by the rows, whatever has become of their jobs.
        cluster.sql("DELETE FROM pgqueuer")
        staying.start().wait_for(lambda: cluster.sql("SELECT status FROM runs") == [("Succeeded",)])
    assert len({request.headers["x-ms-action-tracking-id"] for request in receiver.wait_for(2)}) == 1


def test_a_node_that_stalls_while_it_asks_for_the_time_is_not_behind_afterwards(postgres, monkeypatch):
    cursor_of = postgres_store.cursor_of

    class Stalling:
        def __init__(self, connection):
            self.execute, self._cursor = cursor_of(connection).execute, cursor_of(connection)

        def fetchone(self):
            time.sleep(0.3)
            return self._cursor.fetchone()

    with closing(postgres_store.Postgres(postgres.new_url())) as database:
        monkeypatch.setattr(postgres_store, "cursor_of", Stalling)
        with database.read():
            assert system_clock() - database.clock() < SECOND // 10


def test_time_is_the_databases(postgres, monkeypatch):
    true = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: true() + 3600 * 10**9)
    with (
        closing(open_runtime(postgres.new_url(), environment={"TICKWORK_KEY": KEY})) as runtime,
        runtime.write() as tx,
    ):
        assert abs(tx.now - true() // 100) < 60 * SECOND
