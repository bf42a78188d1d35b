"""Writing and reading files."""

import base64
import hashlib
import random

import pytest

from api import Api, at_once, ok, refused
from raw_http import Http1


@pytest.fixture(scope="module")
def box(stack):
    sandbox = stack.api.create()
    sandbox.output("mkdir folder; touch plain locked; chmod 0 locked; mkfifo pipe; ln -s loop loop")
    yield sandbox
    sandbox.stop()


def write_encoded(box, *files):
    listed = [{"path": path, "content": content} for path, content in files]
    return box.api.post(f"{box.path}/files", json={"files": listed})


def read(box, path):
    return box.api.get(f"{box.path}/files", params={"path": path})


@pytest.mark.parametrize(
    "path, absolute, content",
    [
        ("empty", "/workspace/empty", b""),
        ("/workspace/a/b/bytes", "/workspace/a/b/bytes", bytes(range(256))),
        ("/tmp/one", "/tmp/one", b"\0"),
        ("-a b+%20&'\"$(id)é\n", "/workspace/-a b+%20&'\"$(id)é\n", b"a\r\n"),
    ],
)
def test_round_trip(box, path, absolute, content):
    assert ok(box.write({path: content})) == {"success": True, "files_written": 1}
    encoded = base64.b64encode(content).decode()
    assert ok(read(box, path)) == {"path": absolute, "size": len(content), "content": encoded}
    assert box.output(["cat", absolute], encoding="base64") == encoded


@pytest.mark.parametrize("http2, size", [(False, 50 << 20), (True, 5_000_001)])
def test_a_large_file(stack, http2, size):
    content = random.randbytes(size)
    digest = hashlib.sha256(content).hexdigest()
    with Api(stack.url, stack.key, http2=http2) as client:
        sandbox = client.create()
        ok(sandbox.write({"large": content}))
        assert sandbox.output("sha256sum large").split()[0] == digest
        assert hashlib.sha256(sandbox.read("large")).hexdigest() == digest
        sandbox.output("truncate -s 52428801 large")
        assert "52428800" in refused(read(sandbox, "large"), 413, "FILE_TOO_LARGE")["message"]
        ok(sandbox.stop())


def test_many_files_in_many_calls(box):
    files = {f"many/{n}": random.randbytes(n * 7) for n in range(400)}
    parts = [dict(list(files.items())[n::4]) for n in range(4)]
    assert at_once(4, lambda n: ok(box.write(parts[n]))["files_written"]) == [100] * 4
    sums = dict(line.split()[::-1] for line in box.output("sha256sum many/*").splitlines())
    assert sums == {path: hashlib.sha256(content).hexdigest() for path, content in files.items()}
    error = refused(box.write({str(n): b"" for n in range(1001)}), 400, "VALIDATION_ERROR")
    assert "1000" in error["message"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_base64_may_be_broken_into_lines(box, line_end):
    content = random.randbytes(1000)
    ok(write_encoded(box, ("lines", base64.encodebytes(content).decode().replace("\n", line_end))))
    assert box.read("lines") == content


@pytest.mark.parametrize(
    "content",
    ["plain text!", "aGk", "a", "-_-_", "aGk=aGk=", "aGk=\naGk=", "====", "a===", "é", 5, None]
    + ["A" * 62 + "==" + "aGk="],
)
def test_one_bad_content_writes_no_file(box, content):
    response = write_encoded(box, ("good", "aGk="), ("bad", content))
    assert refused(response, 400, "VALIDATION_ERROR")["details"] == {"field": "files[1].content"}
    refused(read(box, "good"), 404, "FILE_NOT_FOUND")


@pytest.mark.parametrize(
    "path, status, code",
    [
        ("folder", 400, "IS_A_DIRECTORY"),
        ("plain/child", 400, "NOT_A_DIRECTORY"),
        ("locked", 403, "PERMISSION_DENIED"),
        ("pipe", 400, "VALIDATION_ERROR"),
        ("/proc/self/status", 403, "PERMISSION_DENIED"),
        ("loop", 400, "VALIDATION_ERROR"),
        ("x" * 256, 400, "VALIDATION_ERROR"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_the_path(box, path, status, code):
    assert path[:50] in refused(read(box, path), status, code)["message"]
    error = refused(box.write({"first": b"", path: b"x" * 1_000_000}), status, code)
    assert path[:50] in error["message"] and error["details"] == {"files_written": 1}


def test_other_errors(box):
    assert "missing" in refused(read(box, "missing"), 404, "FILE_NOT_FOUND")["message"]
    refused(box.write({"/usr/new": b""}), 403, "PERMISSION_DENIED")
    refused(box.write({"new/": b""}), 400, "IS_A_DIRECTORY")
    for path in ("", "x/" * 2048, "a\0b"):
        refused(read(box, path), 400, "VALIDATION_ERROR")
        refused(box.write({path: b""}), 400, "VALIDATION_ERROR")


def test_a_full_disk_leaves_the_old_content(api):
    sandbox = api.create(ephemeral_storage="1Mi", memory="128Mi")
    ok(sandbox.write({"file": b"old", "/dev/shm/file": b"old"}))
    refused(sandbox.write({"file": bytes(2 << 20)}), 413, "FILE_TOO_LARGE")
    sandbox.output("n=0; while head -c 1M /dev/zero > /dev/shm/$n; do n=$((n + 1)); done")
    refused(sandbox.write({"/dev/shm/file": bytes(100_000)}), 507, "DISK_FULL")
    assert sandbox.read("file") == sandbox.read("/dev/shm/file") == b"old"
    ok(sandbox.stop())


def test_an_overwrite_keeps_the_mode_and_a_cut_one_keeps_everything(stack, box):
    box.output("touch script; chmod 750 script")
    ok(box.write({"script": b"echo new"}))
    with Http1(stack) as client:
        files = [{"path": "script", "content": "AAAA" * 100_000}]
        client.send(client.post(f"{box.path}/files", {"files": files})[:200_000])
    assert box.output("stat -c %a script; ./script") == "750\nnew\n"
