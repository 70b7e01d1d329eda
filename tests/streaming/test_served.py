"""Large bodies through a real server: bytes and digits come out as they went in."""

import gzip
import json
import sqlite3
from contextlib import closing
from random import Random

import pytest

from tests.connectors.connected import built_in
from tests.receiver import Receiver, Reply
from tests.server import Server
from tests.world import chain, compose, http
from tickwork.streaming.spool import IN_MEMORY_BYTES

JSON, BINARY = "application/json", "application/octet-stream"
NOISE = Random(2).randbytes(1_500_001)
ROWS = b"[%b]" % b",".join(b'{"id":%d,"price":1.10,"long":12345678901234567.890}' % n for n in range(9000))
KEY = "k3y-of-the-service"
BODIES = {
    "small": (NOISE[:1000], BINARY),
    "stored apart, yet whole": (NOISE[:40_000], BINARY),
    "the largest in memory": (NOISE[:IN_MEMORY_BYTES], BINARY),
    "the smallest in a file": (NOISE[: IN_MEMORY_BYTES + 1], BINARY),
    "binary": (NOISE, BINARY),
    "text": ("é😀\n".encode() * 50_000, "text/plain; charset=utf-8"),
    "latin-1": ("é\n".encode("latin-1") * 100_000, "text/csv; charset=iso-8859-1"),
    "json": (ROWS, JSON),
    "json in memory": (ROWS[: ROWS.index(b',{"id":1000,')] + b"]", JSON),
}


def respond(body, **inputs):
    return {"type": "Response", "inputs": {"statusCode": 200, "body": body, **inputs}}


def workflows(url):
    get, put = http(uri=f"{url}/get"), http(uri=f"{url}/put", method="PUT", body="@body('Get')")
    in_chunks = {"runtimeConfiguration": {"contentTransfer": {"transferMode": "Chunked"}}}
    child = {"host": {"workflow": {"id": "echo"}, "triggerName": "T"}, "body": "@triggerBody()"}
    typed = {"Content-Type": "@triggerOutputs()['headers']['Content-Type']"}
    return {
        "echo": chain(Keep=compose("@triggerBody()"), Reply=respond("@outputs('Keep')", headers=typed)),
        "relay": chain(Get=get, Put=put, Reply=respond("done")),
        "chunks": chain(Get=get, Put=put | in_chunks, Reply=respond("done")),
        "parent": chain(
            Child={"type": "Workflow", "inputs": child | {"headers": typed}}, Reply=respond("@body('Child')")
        ),
        "retype": chain(
            Child={"type": "Workflow", "inputs": child | {"headers": {"Content-Type": JSON}}},
            Reply=respond("@last(body('Child'))"),
        ),
        "keyed": chain(Get=http(uri=f"{url}/get?code={KEY}"), Reply=respond("done")),
        "keeper": chain(Get=get, Reply=respond("done")),
        "files": chain(
            Write=built_in("FileSystem", "createFile", filePath="a.bin", body="@triggerBody()"),
            Read=built_in("FileSystem", "getFileContentV2", filePath="a.bin"),
            Reply=respond("@body('Read')"),
        ),
    }


class Served:
    def __init__(self, server, receiver):
        self.server, self.receiver = server, receiver

    def invoke(self, name, body=None, content_type=BINARY):
        self.receiver.requests.clear()
        path = f"/api/{name}/triggers/T/invoke"
        return self.server.request("POST", path, body, {"Content-Type": content_type})

    def ended(self, reply):
        def look():
            run = self.server.json("show", reply.headers["x-ms-workflow-run-id"])
            return run if "endTime" in run else None

        return self.server.wait_for(look)

    def managed(self, name, reply, below=""):
        workflow = f"/subscriptions/s/resourceGroups/default/providers/Microsoft.Logic/workflows/{name}"
        path = f"{workflow}/runs/{reply.headers['x-ms-workflow-run-id']}{below}?api-version=2019-05-01"
        return self.server.request("GET", path).json()["properties"]

    def stored_bytes(self):
        with closing(sqlite3.connect(self.server.db)) as db:
            return db.execute("SELECT coalesce(sum(length(data)), 0) FROM large_pieces").fetchone()[0]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "share").mkdir()
    (folder / "tickwork.toml").write_text('[connections.c]\nroot = "share"\n')
    with Receiver() as receiver, Server(folder) as server:
        more = {
            "echo": {"outputs": {"all": {"type": "Object", "value": {"body": "@triggerBody()"}}}},
            "keeper": {"parameters": {"key": {"type": "SecureString", "defaultValue": KEY}}},
        }
        paths = [
            server.write(
                name, {"triggers": {"T": {"type": "Request"}}, "actions": actions, **more.get(name, {})}
            )
            for name, actions in workflows(receiver.url).items()
        ]
        yield Served(server.start(*paths, "--settings", folder / "tickwork.toml"), receiver)


@pytest.mark.parametrize("name", BODIES)
def test_a_request_comes_back_as_it_went_in_also_through_a_child(served, name):
    data, content_type = BODIES[name]
    for workflow in ("echo", "parent"):
        reply = served.invoke(workflow, data, content_type)
        assert (reply.status, int(reply.headers["Content-Length"])) == (200, len(data))
        assert reply.body == data


@pytest.mark.parametrize("name", BODIES)
def test_a_download_is_uploaded_as_it_came(served, name):
    data, content_type = BODIES[name]
    served.receiver.script(
        Reply(200, gzip.compress(data, 1), {"Content-Type": content_type, "Content-Encoding": "gzip"})
    )
    assert served.invoke("relay").body == b"done"
    put = served.receiver.requests[1]
    assert put.body == data and put.headers["Transfer-Encoding"] is None


def test_a_body_that_only_passes_through_is_stored_once(served):
    data, before = Random(3).randbytes(900_000), served.stored_bytes()
    served.ended(served.invoke("parent", data))
    assert 1.3 < (served.stored_bytes() - before) / len(data) < 1.4


def test_a_download_in_ranges_is_uploaded_in_chunks(served):
    def ranged(start, stop):
        headers = {"Content-Type": BINARY, "Content-Range": f"bytes {start}-{stop - 1}/{len(NOISE)}"}
        return Reply(206, NOISE[start:stop], headers)

    invitation = Reply(200, headers={"Location": "/chunks", "x-ms-chunk-size": "700000"})
    served.receiver.script(ranged(0, 100_000), ranged(90_000, len(NOISE)), Reply(413), invitation)
    assert served.invoke("chunks").body == b"done"
    chunks = [each.body for each in served.receiver.requests if each.method == "PATCH"]
    assert list(map(len, chunks)) == [700_000, 700_000, 100_001] and b"".join(chunks) == NOISE


def test_a_child_gets_what_http_would_have_made_of_a_large_body(served):
    last = b'{"id":8999,"price":1.10,"long":12345678901234567.890}'
    assert served.invoke("retype", ROWS, "text/plain").body == last
    error = served.ended(served.invoke("retype", ROWS[:-1], "text/plain"))["actions"]["Child"]["error"]
    assert "not valid JSON" in error["message"]


def test_a_large_request_that_is_not_what_it_says_is_refused(served):
    for data, cause in ((ROWS[:-1], "not valid JSON"), (ROWS + b"\xe9", f"at byte {len(ROWS):,}")):
        reply = served.invoke("echo", data, JSON)
        assert reply.status == 400 and cause in reply.json()["error"]["message"]


@pytest.mark.parametrize("name", ["keyed", "keeper"])
def test_a_large_answer_is_hidden_only_if_it_repeats_a_credential_or_a_secure_parameter(served, name):
    for ending, hidden in ((KEY, True), ("nothing", False)):
        served.receiver.script(Reply(200, "x" * 400_000 + ending))
        link = served.managed(name, served.invoke(name), "/actions/Get")["outputsLink"]
        assert ("uri" not in link) is hidden


def test_a_connector_gets_and_gives_whole_values(served):
    assert served.invoke("files", NOISE).body == NOISE
    assert (served.server.folder / "share" / "a.bin").read_bytes() == NOISE


def test_links_serve_large_outputs_whole(served):
    reply = served.invoke("echo", ROWS, JSON)
    served.ended(reply)
    link = served.managed("echo", reply, "/actions/Keep")["outputsLink"]
    assert served.server.request("GET", link["uri"], token=False).body == ROWS
    assert link["contentSize"] == len(ROWS)
    link = served.managed("echo", reply)["outputsLink"]
    shown = served.server.request("GET", link["uri"], token=False)
    assert (
        shown.json()["all"]["value"] == {"body": json.loads(ROWS)} and len(shown.body) == link["contentSize"]
    )
