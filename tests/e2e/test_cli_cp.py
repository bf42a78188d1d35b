"""`emberpod cp`, with a real sandbox and with a server that sends hostile archives."""

import http.server
import io
import os
import random
import tarfile
import threading
from tarfile import CHRTYPE, DIRTYPE, LNKTYPE, REGTYPE, SYMTYPE

import pytest

from cli import Cli, Terminal


@pytest.fixture(scope="module")
def cli(stack):
    return Cli(stack.api)


def tree(root):
    def describe(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.is_dir() or (path.read_bytes(), path.stat().st_mode & 0o7100)

    return {str(path.relative_to(root)): describe(path) for path in root.rglob("*")}


def test_a_tree_comes_back_as_it_went(cli, box, tmp_path):
    source = tmp_path / "tree"
    (source / "sub/empty").mkdir(parents=True)
    (source / "large").write_bytes(random.Random(1).randbytes(3_000_001))
    (source / os.fsdecode(b"sub/\xff \n" + b"x" * 200)).touch(0o755)
    (source / "sub/link").symlink_to("../large")
    assert cli.run("cp", source, f"{box.id}:").stderr == b""
    assert cli.json("cp", f"{box.id}:tree", tmp_path / "new")["entries"] == 5
    assert tree(tmp_path / "new") == tree(source)
    cli("cp", f"{box.id}:tree/sub/", tmp_path / "new/sub/empty")
    assert (tmp_path / "new/sub/empty/sub/empty").is_dir()
    cli("cp", f"{source}/sub/.", f"{box.id}:/tmp")
    assert box.output("readlink /tmp/link") == "../large\n"


def test_files_pipes_and_refusals(cli, box, tmp_path):
    (tmp_path / "a:b&c").write_bytes(b"#!/bin/sh\necho ran")
    (tmp_path / "a:b&c").chmod(0o755)
    cli("cp", "./a:b&c", f"{box.id}:bin/", cwd=tmp_path)
    assert box.output("'bin/a:b&c'") == "ran\n"
    data = bytes(range(256)) * 9000
    cli("cp", "-", f"{box.id}:piped", input=data)
    assert cli.run("cp", f"{box.id}:piped", "-").stdout == data
    assert "PERMISSION" in cli.run("cp", "-", f"{box.id}:/usr/x", input=data, status=3).complaint
    assert "one side" in cli.run("cp", "a", "b", status=2).complaint
    with Terminal(cli, "cp", f"{box.id}:piped", tmp_path) as terminal:
        terminal.expect("100%  2.2 MiB")
        assert terminal.wait() == 0
    assert (tmp_path / "piped").read_bytes() == data


@pytest.fixture(scope="module")
def server():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = b'{"type": "directory"}' if "/stat" in self.path else self.server.archive
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as own:
        threading.Thread(target=own.serve_forever, args=(0.02,), daemon=True).start()
        own.cli = Cli(EMBERPOD_URL=f"http://127.0.0.1:{own.server_port}", EMBERPOD_API_KEY="key")
        yield own
        own.shutdown()


def archive(*members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as tar:
        for name, kind, link in members:
            info = tarfile.TarInfo(name)
            info.type, info.linkname, info.mode = kind, link, 0o6755
            info.size = 4 if kind == REGTYPE else 0
            tar.addfile(info, io.BytesIO(b"evil"))
    return out.getvalue()


def file(name):
    return (name, REGTYPE, "")


EVIL = (b"evil", 0o100)


@pytest.mark.parametrize(
    ("members", "status", "added"),
    [
        ([file("../outside/kept")], 1, {}),
        ([file("ROOT/outside/kept")], 1, {}),
        ([file("door/kept")], 1, {}),
        ([("door", DIRTYPE, "")], 1, {}),
        ([file("window")], 0, {"window": EVIL}),
        ([("a", SYMTYPE, "../outside"), file("a/kept")], 0, {"a": True, "a/kept": EVIL}),
        ([("a\x1b[2J", SYMTYPE, "ROOT/outside"), ("b", CHRTYPE, "")], 0, {}),
        ([("a", SYMTYPE, "."), ("b", SYMTYPE, "a/../outside")], 0, {"a": "."}),
        ([("a/b", SYMTYPE, ".."), ("c", LNKTYPE, "a/b")], 0, {"a": True, "a/b": ".."}),
        ([("a", LNKTYPE, "../outside/kept"), ("b", LNKTYPE, "door/kept")], 0, {}),
        ([file("a"), ("b", LNKTYPE, "a"), ("b", LNKTYPE, "a")], 0, {"a": EVIL, "b": EVIL}),
    ],
)
def test_an_archive_stays_in_its_directory(server, tmp_path, members, status, added):
    inside, outside = tmp_path / "inside", tmp_path / "outside"
    inside.mkdir()
    outside.mkdir()
    (outside / "kept").write_text("kept")
    (inside / "door").symlink_to(outside)
    (inside / "window").symlink_to(outside / "kept")
    before = tree(inside)
    root = str(tmp_path)
    server.archive = archive(
        *((n.replace("ROOT", root), kind, to.replace("ROOT", root)) for n, kind, to in members)
    )
    assert "\x1b" not in server.cli.run("cp", "sbx:", inside, status=status).complaint
    assert tree(inside) == before | added
    assert tree(outside) == {"kept": (b"kept", 0)}


@pytest.mark.parametrize(
    ("size", "cause"), [(9999, "archive"), (10**18 - 1, "No space"), (10**18, "tar header")]
)
def test_a_file_that_is_cut_or_too_large_leaves_the_old_one(server, tmp_path, size, cause):
    (tmp_path / "a").write_text("old")
    info = tarfile.TarInfo("a")
    info.size = size
    server.archive = info.tobuf(tarfile.GNU_FORMAT) + b"evil"
    assert cause in server.cli.run("cp", "sbx:", tmp_path, status=1).complaint
    assert tree(tmp_path) == {"a": (b"old", 0)}
