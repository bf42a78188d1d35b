"""Requests that no SDK's method makes: cut off, malformed, or sent to another gateway."""

import gzip
import json
import random
import struct

import e2b
import httpx
import pytest

from replica import Replica
from sdk import current_only, e2b_key
from stack import eventually

# They do not depend on the SDK's version, so once is enough.
pytestmark = current_only
STREAM = {"Content-Type": "application/connect+json"}
FORM = {"Content-Type": 'multipart/form-data; boundary="edge"'}


@pytest.fixture(scope="module")
def sandbox():
    with e2b.Sandbox.create(timeout=900) as made:
        yield made


@pytest.fixture(scope="module")
def envd(stack, sandbox):
    headers = sandbox.connection_config.sandbox_headers
    with httpx.Client(base_url=stack.url, headers=headers, timeout=60) as client:
        yield client


def frame(message, flags=0):
    text = message if isinstance(message, bytes) else json.dumps(message).encode()
    return struct.pack("!BI", flags, len(text)) + text


def messages_in(body):
    while body:
        (size,) = struct.unpack_from("!I", body, 1)
        yield json.loads(body[5 : 5 + size])
        body = body[5 + size :]


def form(files):
    head = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="%s"\r\n\r\n'
    parts = (head % name.encode() + data + b"\r\n" for name, data in files.items())
    return b"".join(parts) + b"--edge--\r\n"


def test_a_token_is_for_one_sandbox(envd):
    with e2b.Sandbox.create() as other:
        headers = {"E2b-Sandbox-Id": other.sandbox_id}
        refused = envd.post("/process.Process/List", json={}, headers=headers)
    assert (refused.status_code, refused.json()["code"]) == (401, "unauthenticated")


@pytest.mark.parametrize(
    "body",
    [
        b"",
        frame({})[:3],
        frame({"process": {"cmd": "true"}})[:-1],
        frame({"process": {"cmd": "true"}}) * 2,
        frame({"process": {"cmd": "true"}}, flags=1),
        b"\0\xff\xff\xff\xff",
        frame(b"{"),
        frame([]),
        frame({}),
        frame({"process": {"cmd": "true", "args": [1]}}),
        frame({"process": {"cmd": "true", "envs": []}, "pty": {"size": {"cols": "wide"}}}),
    ],
)
def test_a_bad_stream_is_refused(envd, body):
    (end,) = messages_in(envd.post("/process.Process/Start", content=body, headers=STREAM).content)
    assert end["error"]["code"] == "invalid_argument"


def test_tags_and_gentle_signals(envd):
    start = {"process": {"cmd": "sleep", "args": ["600"]}, "tag": "mine"}
    with envd.stream("POST", "/process.Process/Start", content=frame(start), headers=STREAM) as out:
        pieces = out.iter_bytes()
        first = next(pieces)
        signal = {"process": {"tag": "mine"}, "signal": "SIGNAL_SIGTERM"}
        assert envd.post("/process.Process/SendSignal", json=signal).json() == {}
        *_, last, end = messages_in(first + b"".join(pieces))
    assert (last["event"]["end"]["status"], end) == ("signal: Terminated", {})


def test_other_codecs_ports_and_routes_are_named(envd):
    binary = envd.post("/process.Process/List", headers={"Content-Type": "application/proto"})
    assert "JSON" in binary.json()["message"]
    assert "host name" in envd.get("/", headers={"E2b-Sandbox-Port": "8000"}).json()["message"]
    assert envd.get("/envs").json()["code"] == 404


def test_a_form_may_arrive_in_any_pieces(envd, sandbox):
    chance = random.Random(7)
    near_misses = [b"\r\n", b"--", b"\r\n--edg", b"--edge", b"\r", b"\0", b"e"]
    for _ in range(10):
        contents = (b"x".join(chance.choices(near_misses, k=chance.randrange(9))) for _ in range(3))
        files = dict(zip("abc", contents, strict=True))
        body = form(files)
        cuts = sorted(chance.sample(range(1, len(body)), 20))
        pieces = [body[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        # Each member of a gzip file reaches the form's reader as a piece of its own.
        members = b"".join(map(gzip.compress, pieces))
        envd.post("/files", content=members, headers=FORM | {"Content-Encoding": "gzip"}).json()
        assert {name: sandbox.files.read(name, format="bytes") for name in files} == files


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (form({"kept": b"new" * 100})[:-20], FORM),
        (b"--edge\r\n" + b"a" * 20_000, FORM),
        (b"--edge\r\n\r\nnew\r\n--edge--", FORM),
        (b"--edge--", FORM),
        (form({"kept": b"new"}), {"Content-Type": "multipart/form-data"}),
        (gzip.compress(b"new")[:-4], {"Content-Encoding": "gzip"}),
        (gzip.compress(b"new")[:-8] + bytes(8), {"Content-Encoding": "gzip"}),
        (b"", {"Content-Encoding": "gzip"}),
        (b"new", {"Content-Encoding": "br"}),
    ],
    ids=range(9),
)
def test_a_bad_upload_leaves_the_old_file(envd, sandbox, body, headers):
    sandbox.files.write("kept", "old")
    assert envd.post("/files?path=kept", content=body, headers=headers).json()["code"] == 400
    assert sandbox.files.read("kept") == "old"


def test_a_watcher_is_served_by_any_gateway_and_says_when_it_ends(envd, sandbox, second_gateway):
    def call(method, gateway, **message):
        return envd.post(f"{gateway}/filesystem.Filesystem/{method}", json=message).json()

    sandbox.files.make_dir("watched")
    watcher = call("CreateWatcher", "", path="watched")
    sandbox.files.make_dir("watched/new")
    events = eventually(lambda: call("GetWatcherEvents", second_gateway, **watcher)["events"])
    assert events == [{"name": "new", "type": "EVENT_TYPE_CREATE"}]
    sandbox.files.remove("watched")
    ended = eventually(lambda: call("GetWatcherEvents", "", **watcher).get("message"))
    assert "directory is gone" in ended
    assert call("RemoveWatcher", second_gateway, **watcher) == {}
    assert call("GetWatcherEvents", "", **watcher)["code"] == "not_found"


def test_one_organization_cannot_take_all_watchers(stack, org, envd):
    path, wish = "/filesystem.Filesystem/CreateWatcher", {"path": "/home/user"}
    greedy = [e2b.Sandbox.create(api_key=e2b_key(org.admin)) for _ in range(3)]
    for count in range(501):
        headers = greedy[count % 3].connection_config.sandbox_headers
        if not (reply := envd.post(path, json=wish, headers=headers)).is_success:
            break
    assert count >= 490 and "room for no more" in reply.text
    watcher = envd.post(path, json=wish).json()
    assert envd.post("/filesystem.Filesystem/RemoveWatcher", json=watcher).json() == {}


@pytest.mark.parametrize(
    "query", ["state=asleep", "metadata=a", "metadata=a%3D%25", "limit=0", "startedAfter=soon"]
)
def test_a_bad_filter_is_refused(stack, query):
    assert stack.api.get(f"{stack.url}/v2/sandboxes?{query}").json()["code"] == 400


def test_passes_are_forgotten_with_their_sandbox(stack):
    with e2b.Sandbox.create() as sandbox:
        rows = f"SELECT key_id FROM passes WHERE sandbox_id = '{sandbox.sandbox_id}'"
        assert len(stack.sql(rows)) == 1
    # A reaper tidies as it starts.
    reaper = Replica(stack, "reaper")
    try:
        eventually(lambda: not stack.sql(rows))
    finally:
        reaper.stop()
