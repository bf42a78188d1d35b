import io
import random
import time

import e2b
import httpx
import pytest
from e2b import FileType

from sdk import IS_CURRENT, is_async, unsupported
from stack import eventually

BYTES = random.Random(1).randbytes(700_000) + b"\r\n--\r\n" + bytes(300_000)


@pytest.mark.parametrize("how", [{}, {"use_octet_stream": True}, {"gzip": True}], ids=str)
def test_bytes_go_in_and_out(box, folder, how):
    path = f"{folder}/new/deep/data.bin"
    for data, expected in [(BYTES, BYTES), (io.BytesIO(BYTES[::-1]), BYTES[::-1]), (b"", b"")]:
        info = box.files.write(path, data, **how)
        assert (info.name, info.path, info.type.value) == ("data.bin", path, "file")
        assert box.files.read(path, format="bytes", gzip="gzip" in how) == expected


def test_text_streams_and_paths_from_home(box):
    assert box.files.write("~/a b&c+é.txt", "é😀\r\n").path == "/home/user/a b&c+é.txt"
    assert box.files.read("a b&c+é.txt", user="user") == "é😀\r\n"
    box.files.write("large", BYTES)
    assert b"".join(box.files.read("large", format="stream")) == BYTES


def test_many_files_in_one_request(box, folder):
    files = {f"{folder}/{name}": name * 3 for name in ("a", "b/c", 'quo"te; x=1', "é\\.txt")}
    written = box.files.write_files([{"path": path, "data": data} for path, data in files.items()])
    assert [each.path for each in written] == list(files)
    assert {path: box.files.read(path) for path in files} == files


def test_directories_and_entries(box, folder):
    files = box.files
    assert [files.make_dir(f"{folder}/a/b"), files.make_dir(f"{folder}/a/b")] == [True, False]
    files.write(f"{folder}/a/f", "12345")
    box.commands.run("chmod 640 a/f; ln -s a/f link", cwd=folder)
    assert [each.name for each in files.list(folder)] == ["a", "link"]
    assert [each.name for each in files.list(folder, depth=2)] == ["a", "b", "f", "link"]

    info = files.get_info(f"{folder}/a/f")
    assert (info.name, info.path, info.type) == ("f", f"{folder}/a/f", FileType.FILE)
    assert (info.size, info.mode, info.permissions) == (5, 0o640, "-rw-r-----")
    assert (info.owner, info.group, info.symlink_target) == ("user", "user", None)
    assert abs(info.modified_time.timestamp() - time.time()) < 86400
    link = files.get_info(f"{folder}/link")
    assert (link.symlink_target, link.type.value) == ("a/f", "symlink" if IS_CURRENT else "file")

    moved = files.rename(f"{folder}/a", f"{folder}/z/moved")
    assert (moved.path, moved.type) == (f"{folder}/z/moved", FileType.DIR)
    asked = ("a", "z/moved/f", "z/moved/f/beneath")
    assert [files.exists(f"{folder}/{each}") for each in asked] == [False, True, False]
    files.remove(f"{folder}/z")
    files.remove(f"{folder}/z")
    assert not files.exists(f"{folder}/z")


def test_a_listing_longer_than_a_page():
    with e2b.Sandbox.create() as sandbox:
        sandbox.commands.run("mkdir many; cd many; touch {10000..15000}")
        names = [each.name for each in sandbox.files.list("many")]
    assert names == [str(n) for n in range(10000, 15001)]


def test_errors(box, folder):
    files, missing, file = box.files, f"{folder}/missing", f"{folder}/file"
    files.write(file, "")
    for call in (files.read, files.get_info, files.list, lambda path: files.rename(path, file)):
        with pytest.raises(e2b.FileNotFoundException):
            call(missing)
    for call in (
        lambda: files.read(folder),
        lambda: files.write(folder, "a"),
        lambda: files.list(file),
        lambda: files.make_dir(file),
        lambda: files.remove(""),
    ):
        with pytest.raises(e2b.InvalidArgumentException):
            call()
    with pytest.raises(e2b.SandboxException, match="403"):
        files.write("/usr/mine", "a")
    with unsupported("metadata"):
        files.write(missing, "a", metadata={"a": "b"})
    for call in (files.read, files.list, files.make_dir, files.remove):
        with unsupported('user "root"'):
            call(file, user="root")
    with unsupported('user "root"'):
        box.get_mcp_token()
    assert [each.name for each in files.list(folder)] == ["file"]


def test_signed_urls(box, create, folder):
    path, other = f"{folder}/a+b c.txt", create()
    other.files.write(path, "another sandbox's")
    upload = box.upload_url(path, use_signature_expiration=600)
    download = box.download_url(path, user="user")
    with httpx.Client() as browser:
        assert browser.post(upload, files={"file": ("any", b"signed")}).json()[0]["path"] == path
        assert browser.get(download).text == "signed"
        assert browser.get(download, headers={"Range": "bytes=1-2"}).text == "ig"
        assert browser.get(other.download_url(path)).text == "another sandbox's"
        for refused in (
            browser.get(upload),
            browser.post(download, content=b"overwritten"),
            browser.get(download.replace(".txt", ".key")),
            browser.get(box.download_url(path, use_signature_expiration=-5)),
        ):
            assert refused.status_code == refused.json()["code"] == 401


class Watch:
    """The sync SDK fetches events, and the async one is called with them."""

    def __init__(self, box, path, **options):
        self.events, self.fetches = [], not is_async(box)
        listening = {} if self.fetches else {"on_event": self.events.append}
        self.handle = box.files.watch_dir(path, **listening, **options)

    def find(self, kind, name):
        def look():
            if self.fetches:
                self.events += self.handle.get_new_events()
            return [e for e in self.events if (e.type.value, e.name) == (kind, name)]

        return eventually(look)[0]


def test_watching(box, folder):
    box.files.make_dir(f"{folder}/sub")
    flat, deep = Watch(box, folder), Watch(box, folder, recursive=True, include_entry=True)
    box.files.write(f"{folder}/sub/inner", "123")
    assert deep.find("write", "sub/inner").entry.size == 3
    box.commands.run("touch a; chmod 600 a; mv a b; rm b", cwd=folder)
    for kind, name in [("chmod", "a"), ("rename", "a"), ("create", "b"), ("remove", "b")]:
        assert flat.find(kind, name).entry is None
    assert {each.name for each in flat.events} == {"a", "b"}
    flat.handle.stop()
    deep.handle.stop()

    with pytest.raises(e2b.FileNotFoundException):
        Watch(box, f"{folder}/missing")
    with pytest.raises(e2b.InvalidArgumentException):
        Watch(box, f"{folder}/sub/inner")
