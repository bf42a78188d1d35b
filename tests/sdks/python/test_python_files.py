import asyncio
import hashlib
import io
import os
import random
import tarfile

import httpx
import pytest
from emberpod import APIError, AsyncClient, Client, EmberpodError, NotFoundError
from emberpod._archives import unpack


def contents(root):
    return {
        path.relative_to(root): (
            path.lstat().st_mode,
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in root.rglob("*")
    }


def test_a_directory_comes_back_the_same(either, done, tmp_path):
    source = tmp_path / "source"
    (source / "empty").mkdir(parents=True)
    (source / ("long" * 40)).mkdir()
    (source / ("long" * 40) / "é \n.txt").write_text("deep")
    (source / os.fsdecode(b"\xff")).write_text("")
    (source / "big").write_bytes(random.Random(1).randbytes(3_000_001))
    (source / "big").chmod(0o755)
    (source / "empty/up").symlink_to("../big")
    assert done(either.files.upload_dir(source, "tree")).entries == 6
    done(either.run("ln -s /etc/passwd tree/out; mkfifo tree/pipe"))
    back = done(either.files.download_dir("tree", tmp_path / "back"))
    assert (back.entries, back.size, back.skipped) == (6, 3_000_005, 2)
    assert contents(tmp_path / "back") == contents(source)


def test_sources_and_destinations(either, done, tmp_path):
    files = either.files
    for source in (io.BytesIO(b"abcdef"), iter([b"abc", b"", b"def"]), bytearray(b"abcdef")):
        assert done(files.upload(source, "file")).size == 6
    assert done(files.read("file", offset=2, length=3)) == b"cde"
    sink = io.BytesIO()
    assert (done(files.download("file", sink)), sink.getvalue()) == (6, b"abcdef")

    (tmp_path / "kept").write_text("old")
    with pytest.raises(NotFoundError):
        done(files.download("absent", tmp_path / "kept"))
    with pytest.raises(NotFoundError):
        done(files.download_dir("absent", tmp_path / "none"))
    with pytest.raises(IsADirectoryError):
        done(files.download("file", tmp_path))
    with pytest.raises(FileNotFoundError):
        done(files.upload_dir(tmp_path / "none", "tree"))
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept", "old")]


def test_many_hard_links_and_a_link_to_a_link(sb, tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    (source / "file").write_text("text")
    for number in range(50):
        os.link(source / "file", source / f"c:{number}")
    (source / "b").symlink_to("file")
    (source / "a").symlink_to("b")
    sb.files.upload_dir(source, "tree")
    sb.run("cd tree && ln -f file c:0")
    for _ in range(2):
        assert sb.files.download_dir("tree", tmp_path / "back").skipped == 0
        assert contents(tmp_path / "back") == contents(source)


def test_a_download_opens_no_file_to_others(sb, tmp_path):
    sb.files.write("tree/file", "new", mode=0o755)
    local = tmp_path / "file"
    local.touch()
    for before, after in [(0o4777, 0o777), (0o600, 0o600)]:
        local.chmod(before)
        sb.files.download("tree/file", local)
        assert local.stat().st_mode & 0o7777 == after
    sb.files.download_dir("tree", tmp_path)
    assert (local.read_text(), local.stat().st_mode & 0o7777) == ("new", 0o700)


def archive(*members):
    """Each member is a name, or a name, a type and a link's target."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for member in members:
            name, kind, target = (member, tarfile.REGTYPE, "") if type(member) is str else member
            info = tarfile.TarInfo(name)
            info.type, info.linkname, info.mode = kind, target, 0o4755
            tar.addfile(info)
    return iter([packed.getvalue()])


@pytest.mark.parametrize(
    "member",
    ["../outside/new", "a/../../outside/new", "{outside}/new", "mine/new", "."]
    + [("hard", tarfile.LNKTYPE, to) for to in ("../outside/kept", "mine/kept")],
)
def test_an_archive_that_leads_outside_is_refused(member, tmp_path):
    root, outside = tmp_path / "root", tmp_path / "outside"
    root.mkdir()
    outside.mkdir()
    (outside / "kept").touch()
    (root / "mine").symlink_to(outside)
    with pytest.raises(APIError, match="INVALID_ARCHIVE"):
        unpack(root, archive(member.format(outside=outside) if type(member) is str else member))
    assert [(path.name, path.stat().st_nlink) for path in outside.iterdir()] == [("kept", 1)]


def test_links_that_could_lead_outside_are_left_out(tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    (tmp_path / "kept").write_text("kept")
    (root / "file").symlink_to("../kept")
    safe = ["file", ("a/top", tarfile.SYMTYPE, ".."), ("hard", tarfile.LNKTYPE, "file")]
    unsafe = [("bad", tarfile.SYMTYPE, to) for to in ("..", str(tmp_path), "a/top/..")]
    unsafe += [("bad", tarfile.LNKTYPE, "a/top"), ("bad", tarfile.FIFOTYPE, "")]
    assert unpack(root, archive(*safe, *unsafe)).skipped == len(unsafe)
    assert sorted(os.listdir(root)) == ["a", "file", "hard"]
    assert (root / "file").lstat().st_mode & 0o7700 == 0o700
    assert (tmp_path / "kept").read_text() == "kept"


@pytest.mark.parametrize("end", [600, 1024, 1100, 1536])
def test_an_archive_that_is_cut_is_refused_and_ruins_nothing(end, tmp_path):
    member = tarfile.TarInfo("file")
    member.size = 512
    whole = member.tobuf() + b"n" * 512 + bytes(1024)
    (tmp_path / "file").write_text("old")
    with pytest.raises(APIError, match="INVALID_ARCHIVE"):
        unpack(tmp_path, iter([whole[:end]]))
    kept = "old" if end < 1024 else "n" * 512
    assert [path.read_text() for path in tmp_path.iterdir()] == [kept]


def test_a_huge_header_is_refused_before_it_is_read(tmp_path):
    header = tarfile.TarInfo("name")
    header.type, header.size = tarfile.GNUTYPE_LONGNAME, 64 << 20
    chunks = iter([header.tobuf(), *[b"a" * (1 << 20)] * 64])
    with pytest.raises(APIError, match="a header has over"):
        unpack(tmp_path, chunks)
    assert len(list(chunks)) > 60


def test_a_cancelled_download_leaves_nothing(tmp_path):
    async def scenario():
        stalled = asyncio.Event()

        async def stalling():
            yield b"start"
            stalled.set()
            await asyncio.Event().wait()

        answer = httpx.MockTransport(lambda _: httpx.Response(200, content=stalling()))
        client = AsyncClient(
            "http://127.0.0.1", "k", http_client=httpx.AsyncClient(transport=answer)
        )
        task = asyncio.create_task(client.artifacts.download("a", tmp_path / "file"))
        await stalled.wait()
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()

    asyncio.run(scenario())
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    "etag, status, rest, outcome",
    [
        (hashlib.sha256(b"abcdef").hexdigest(), 206, b"def", None),
        ("version", 200, b"another", "FILE_CHANGED"),
        (None, 206, b"def", "connection"),
    ],
)
def test_a_download_that_is_cut_resumes_or_fails(etag, status, rest, outcome, tmp_path):
    def cut():
        yield b"abc"
        raise httpx.ReadError("cut")

    def answer(request):
        headers = {"etag": f'"{etag}"'} if etag else {}
        if "range" not in request.headers:
            return httpx.Response(200, headers=headers, content=cut())
        assert (request.headers["range"], request.headers["if-range"]) == ("bytes=3-", f'"{etag}"')
        return httpx.Response(status, headers=headers, content=rest)

    http = httpx.Client(transport=httpx.MockTransport(answer))
    artifacts = Client("http://127.0.0.1", "key", http_client=http).artifacts
    if outcome:
        with pytest.raises(EmberpodError, match=outcome):
            artifacts.download("a", tmp_path / "file")
        assert os.listdir(tmp_path) == []
    else:
        artifacts.download("a", tmp_path / "file")
        assert (tmp_path / "file").read_bytes() == b"abcdef"
