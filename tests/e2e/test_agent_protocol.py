"""The agent's start, link, binding and files, called straight over its socket."""

import hashlib
import os
import signal
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_calls import MIB, after, assert_hangs_up, descendants, refused
from agent_calls import agent as agent
from agent_calls import box as box
from agent_calls import new_agent as new_agent
from agent_client import LARGEST_RAW, Type, agent_program
from stack import eventually


class TestStart:
    @pytest.mark.parametrize(
        ("arguments", "message"),
        [
            ([], "--listen-fd is required"),
            (["--listen-fd", "99"], "99 is not an open descriptor"),
            (["--max-processes", "many"], "--max-processes needs a whole number"),
            (["--port", "1"], "unknown option --port"),
            (["--listen-fd", "1", "--key-fd", "0"], "--key-fd gave 5 bytes"),
        ],
    )
    def test_bad_options_are_named(self, arguments, message):
        ended = subprocess.run([agent_program(), *arguments], input=b"short", capture_output=True)
        assert ended.returncode == 2
        assert message in ended.stderr.decode()

    def test_only_a_sigterm_from_outside_ends_it(self, agent, box):
        box.output("kill -TERM 1; kill -INT 1; kill -KILL 1; kill -STOP 1")
        assert box.output("echo alive") == "alive"
        signal.pidfd_send_signal(agent.pidfd, signal.SIGTERM)
        assert agent.process.wait(30) == 0


class TestLink:
    def test_works_over_tcp(self, new_agent):
        box = new_agent(tcp=True).link().bind()
        data = os.urandom(2 * MIB)
        assert box.run(["cat"], stdin=data).stdout == data

    def test_a_wrong_key_gets_no_answer(self, agent):
        with pytest.raises(ConnectionError):
            agent.wire(key=bytes(32))

    def test_versions_must_overlap(self, agent):
        wire = agent.wire(versions=(1, 9))
        wire.send(Type.HEARTBEAT, 1, 0)
        assert wire.receive()[1].type == Type.HEARTBEAT_REPLY
        with pytest.raises(ConnectionError):
            agent.wire(versions=(7, 9)).receive()

    def test_a_repeated_frame_ends_the_link(self, agent):
        wire = agent.wire()
        wire.socket.sendall(wire.seal(Type.HEARTBEAT, 1, 0) * 2)
        assert_hangs_up(wire)

    def test_changed_raw_bytes_end_a_tcp_link(self, new_agent):
        wire = new_agent(tcp=True).wire()
        wire.socket.sendall(wire.seal(Type.HEARTBEAT, 1, 0, raw=b"sent").replace(b"sent", b"seen"))
        assert_hangs_up(wire)

    def test_an_oversized_frame_ends_the_link_at_its_head(self, agent):
        wire = agent.wire()
        wire.socket.sendall(struct.pack("<BBIIII", 1, Type.DATA, 13 + LARGEST_RAW, 1, 1, 0))
        assert_hangs_up(wire)

    def test_silent_connections_are_dropped_and_lock_nobody_out(self, agent):
        silent = [agent.dial() for _ in range(100)]
        assert agent.link().heartbeat()["bound"] is False
        assert all(connection.recv(1) == b"" for connection in silent)

    @pytest.mark.parametrize(
        ("kind", "text", "word"),
        [
            (Type.EXEC, b"{broken", "JSON"),
            (Type.EXEC, b"[]", "JSON"),
            (Type.EXEC, b"{}", "sandbox_id"),
            (Type.FILE, b'{"sandbox_id":"box","op":"fold","path":"a"}', "fold"),
            (99, b"{}", "99"),
        ],
    )
    def test_a_bad_request_ends_only_its_call(self, box, kind, text, word):
        with refused("VALIDATION_ERROR", word):
            box.open(kind, text=text).receive()
        assert box.output("echo ok", a_later_field=1) == "ok"


class TestBinding:
    def test_serves_one_sandbox_and_epoch(self, agent):
        link = agent.link()
        with refused("NOT_BOUND"):
            link.run("true")
        link.bind().bind()
        assert link.heartbeat()["bound"] is True
        for other in [{"sandbox_id": "other"}, {"epoch": 2}]:
            for call in [link.bind, link.unbind, lambda **fields: link.run("true", **fields)]:
                with refused("NOT_BOUND"):
                    call(**other)

    def test_an_unused_pod_can_be_claimed_again(self, box):
        box.unbind()
        box.unbind()
        box.bind(sandbox_id="other")
        assert box.output("echo ok", sandbox_id="other") == "ok"

    def test_a_used_pod_needs_a_higher_epoch_and_keeps_nothing(self, agent):
        box = agent.link().bind(env={"SECRET": "first"})
        box.run("true", process_id="old")
        box.unbind()
        for sandbox_id in ["box", "other"]:
            with refused("NOT_BOUND"):
                box.bind(sandbox_id=sandbox_id)
        box.bind(epoch=2)
        assert box.output("echo ${SECRET-unset}", epoch=2) == "unset"
        with refused("PROCESS_NOT_FOUND"):
            box.run(process_id="old", epoch=2)

    def test_unbind_ends_every_process_and_call(self, agent, box):
        box.output("setsid sleep 300 &")
        running = box.start("sleep 300 & echo up; wait")
        running.expect(Type.DATA)
        upload = box.open(Type.FILE, op="write", path="half", size=10)
        waiting = box.start("cat", stdin=True)
        box.unbind()
        assert descendants(agent.pid) == []
        for call in [running, upload, waiting]:
            with refused("NOT_BOUND"):
                call.receive()
        assert box.bind(epoch=2).output("ls -A", epoch=2) == ""

    def test_a_bequest_outlasts_a_refused_claim_and_not_the_next_sandbox(self, agent, box):
        pid = box.run("setsid sleep 300 >&- 2>&- & echo $!", process_id="old").stdout.decode()
        box.unbind(bequeath=True)
        box.bind(sandbox_id="refused", epoch=2).unbind(sandbox_id="refused", epoch=2)
        assert box.bind(epoch=2).run(f"kill -0 {pid}", epoch=2).exit_code == 0
        with refused("PROCESS_NOT_FOUND"):
            box.run(process_id="old", epoch=2)
        box.unbind(epoch=2)
        assert descendants(agent.pid) == []

    def test_is_idle_only_while_nothing_runs(self, box):
        call = box.start(after("go"), announce=True)
        call.expect(Type.HEARTBEAT)
        call.close()
        time.sleep(0.1)
        assert box.heartbeat()["idle_ms"] == 0
        box.write("go", b"")
        eventually(lambda: box.heartbeat()["idle_ms"] >= 100)


class TestFiles:
    @pytest.mark.parametrize("size", [0, 1, LARGEST_RAW, 5 * MIB + 1])
    def test_round_trip(self, box, size):
        data = os.urandom(size)
        path = '/workspace/new/a "b"\né'
        assert box.write('new/a "b"\né', data) == {"path": path, "size": size}
        assert box.read(path, max_bytes=size) == data
        assert box.output(["stat", "-c", "%a", path, "new"]).split() == ["644", "755"]

    def test_many_writes_at_once(self, box):
        files = {f"many/{n}": os.urandom(n * 2000) for n in range(200)}
        with ThreadPoolExecutor(len(files)) as pool:
            list(pool.map(box.write, files, files.values()))
        sums = dict(line.split()[::-1] for line in box.output("sha256sum many/*").splitlines())
        assert sums == {path: hashlib.sha256(data).hexdigest() for path, data in files.items()}

    def test_a_write_keeps_the_mode_and_goes_through_links(self, box):
        box.output("echo old > tool; chmod 750 tool; ln -s tool link; ln -s /tmp/new dangling")
        box.write("link", b"new")
        box.write("dangling", b"made")
        assert box.output("stat -c %a tool; cat tool /tmp/new; echo; readlink link").split() == [
            "750",
            "newmade",
            "tool",
        ]

    def test_a_write_takes_effect_once_for_its_id(self, box):
        late = box.open(Type.FILE, op="write", path="file", size=3, write_id=7)
        with refused("VALIDATION_ERROR"):
            box.write("file", b"old", size=2, write_id=7)
        box.write("file", b"old", write_id=7)
        assert box.read("file") == b"old"
        box.write("file", b"new", write_id=8)
        late.send_data(b"old")
        assert late.expect(Type.FILE_REPLY).body == {"path": "/workspace/file", "size": 3}
        assert box.output("ls -A; cat file") == "file\nnew"

    def test_copies_of_a_write_that_end_together_commit_once(self, box):
        for write_id in range(1, 20):
            fields = {"op": "write", "size": 1, "write_id": write_id}
            copies = [box.open(Type.FILE, path=f"{write_id}/{n}", **fields) for n in range(4)]
            for copy in copies:
                copy.send_data(b"a")
            for copy in copies:
                copy.expect(Type.FILE_REPLY)
        assert box.output("find -type f | wc -l") == "19"

    def test_a_failed_write_leaves_the_old_file_and_no_other(self, new_agent):
        box = new_agent(disk_bytes=MIB).link().bind()
        box.write("file", b"old")
        for size in [2, 4]:
            with refused("VALIDATION_ERROR", "/workspace/file"):
                box.write("file", b"new", size=size)
        with refused("DISK_FULL", "/workspace/file"):
            box.write("file", bytes(2 * MIB))
        cut = box.open(Type.FILE, op="write", path="file", size=8)
        cut.send_data(b"half", end=False)
        eventually(lambda: box.output("ls -A") != "file")
        cut.close()
        eventually(lambda: box.output("ls -A") == "file")
        assert box.read("file") == b"old"

    @pytest.mark.parametrize(
        ("path", "on_read", "on_write"),
        [
            ("folder", "IS_A_DIRECTORY", "IS_A_DIRECTORY"),
            ("folder/", "IS_A_DIRECTORY", "IS_A_DIRECTORY"),
            ("absent/", "FILE_NOT_FOUND", "IS_A_DIRECTORY"),
            ("file/below", "NOT_A_DIRECTORY", "NOT_A_DIRECTORY"),
            ("locked", "PERMISSION_DENIED", "PERMISSION_DENIED"),
            ("/usr/absent", "FILE_NOT_FOUND", "PERMISSION_DENIED"),
            ("fifo", "VALIDATION_ERROR", "VALIDATION_ERROR"),
            ("/dev/zero", "VALIDATION_ERROR", "VALIDATION_ERROR"),
            ("loop", "VALIDATION_ERROR", "VALIDATION_ERROR"),
            ("n" * 300, "VALIDATION_ERROR", "VALIDATION_ERROR"),
            ("/proc/self/environ", "PERMISSION_DENIED", "PERMISSION_DENIED"),
            ("/tmp/../proc/1/mem", "PERMISSION_DENIED", "PERMISSION_DENIED"),
            ("/proc/self/root/workspace/file", "PERMISSION_DENIED", "PERMISSION_DENIED"),
            ("/dev/fd/2", "PERMISSION_DENIED", "PERMISSION_DENIED"),
            ("to-proc", "PERMISSION_DENIED", "PERMISSION_DENIED"),
        ],
    )
    def test_errors_name_the_path(self, box, path, on_read, on_write):
        before = box.output(
            "mkdir folder; touch file locked; chmod 0 locked; mkfifo fifo; ln -s loop loop;"
            "ln -s /proc/self/maps to-proc; ls -A"
        )
        with refused(on_read, path):
            box.read(path)
        with refused(on_write, path):
            box.write(path, b"data")
        assert box.output("ls -A") == before

    def test_a_read_has_a_limit(self, box):
        box.write("file", b"12345")
        with refused("FILE_TOO_LARGE", "/workspace/file"):
            box.read("file", max_bytes=4)
