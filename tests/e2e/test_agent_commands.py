"""The agent's commands and their logs, called straight over its socket."""

import os

import pytest

from agent_calls import KIB, MIB, after, count_processes, descendants, numbers, refused
from agent_calls import agent as agent
from agent_calls import box as box
from agent_calls import new_agent as new_agent
from agent_client import Type
from stack import eventually


class TestCommands:
    def test_output_is_exact_and_streams_are_apart(self, box):
        box.write("bytes", bytes(range(256)))
        result = box.run("cat bytes; echo trouble >&2; exit 3")
        assert (result.exit_code, result.outcome) == (3, "exited")
        assert (result.stdout, result.stderr) == (bytes(range(256)), b"trouble\n")
        assert (result.stdout_bytes, result.stderr_bytes) == (256, 8)

    def test_an_argv_meets_no_shell(self, box):
        assert box.output(["printf", "%s|", "$HOME", "a b", "", "é;"]) == "$HOME|a b||é;|"

    def test_shell_text_is_passed_whole(self, box):
        box.output("cat > note <<'END'\n$kept `as is`\nEND")
        assert box.read("note") == b"$kept `as is`\n"
        assert box.run("echo 'unclosed").exit_code == 2
        assert box.run("--version").exit_code == 127

    def test_an_image_without_bash_uses_sh(self, new_agent):
        hide = ["--ro-bind", "/dev/null"]
        box = new_agent(mounts=[*hide, "/bin/bash", *hide, "/usr/bin/bash"]).link().bind()
        assert box.output("echo $0") == "sh"

    @pytest.mark.parametrize(
        ("program", "code", "reason"),
        [
            ("missing", 127, "command not found"),
            ("./missing", 127, "No such file"),
            ("./plain", 126, "Permission denied"),
            ("plain", 126, "Permission denied"),
            ("/tmp", 126, "Permission denied"),
        ],
    )
    def test_a_program_that_cannot_run_fails_as_in_a_shell(self, box, program, code, reason):
        box.output("touch plain; mkdir -m 0 locked")
        result = box.run([program], env={"PATH": "/workspace/locked:/workspace"})
        assert (result.exit_code, result.outcome) == (code, "exited")
        assert result.stderr.decode().startswith(f"{program}: {reason}")

    def test_programs_are_found_in_the_commands_own_path(self, box):
        box.output("mkdir bin; echo 'echo mine' > bin/tool; chmod +x bin/tool")
        assert box.output(["tool"], env={"PATH": "/nowhere:bin"}) == "mine"
        assert box.output("echo shell", env={"PATH": ""}) == "shell"

    def test_working_directory(self, box):
        box.output("mkdir sub; touch file")
        assert [box.output("pwd", cwd=cwd) for cwd in [None, "", "sub/", "/tmp"]] == [
            "/workspace",
            "/workspace",
            "/workspace/sub",
            "/tmp",
        ]
        with refused("NOT_A_DIRECTORY", "/workspace/file"):
            box.run("pwd", cwd="file")
        with refused("FILE_NOT_FOUND", "/workspace/gone"):
            box.run("pwd", cwd="gone", process_id="again", announce=True)
        assert box.output("echo ran", process_id="again") == "ran"

    def test_environment_is_call_then_sandbox_then_image(self, new_agent):
        agent = new_agent(env={"A": "image", "B": "image", "C": "image"})
        box = agent.link().bind(env={"A": "sandbox", "B": "sandbox"})
        listed = box.output(["env", "-0"], env={"A": "'$(call)'\n=x"}).strip("\0").split("\0")
        assert sorted(listed) == [
            "A='$(call)'\n=x",
            "B=sandbox",
            "C=image",
            "PATH=/usr/local/bin:/usr/bin:/bin",
            "SHELL=/bin/bash",
        ]

    def test_an_image_may_name_another_shell(self, new_agent):
        box = new_agent(env={"SHELL": "/bin/zsh"}).link().bind()
        assert box.output("echo $SHELL $0") == "/bin/zsh bash"

    @pytest.mark.parametrize(
        ("fields", "word"),
        [
            ({"command": []}, "command"),
            ({"command": ["echo", 1]}, "command"),
            ({"command": "echo " + "x" * 200 * KIB}, "too long"),
            ({"command": "true", "env": {"A=B": "c"}}, "A=B"),
            ({"command": "true", "env": {"A": 1}}, "env.A"),
            ({"command": "true", "timeout_ms": -1}, "timeout_ms"),
        ],
    )
    def test_bad_fields_are_named(self, box, fields, word):
        with refused("VALIDATION_ERROR", word):
            box.run(**fields)

    def test_stdin(self, box):
        data = os.urandom(3 * MIB)
        assert box.run(["cat"]).stdout == b""
        assert box.run(["cat"], stdin=b"").stdout == b""
        assert box.run(["cat"], stdin=data).stdout == data
        assert box.output("echo unread", stdin=data) == "unread"

    def test_commands_start_clean(self, box):
        status = box.output(["cat", "/proc/self/status"])
        fields = dict(line.split(":\t", 1) for line in status.splitlines() if ":\t" in line)
        assert int(fields["SigBlk"], 16) == int(fields["SigIgn"], 16) == 0
        assert fields["Umask"] == "0022"
        assert fields["NSsid"] == fields["Pid"]
        assert box.output("ls /proc/$$/fd; true").split() == ["0", "1", "2"]
        assert box.output("cat /proc/self/oom_score_adj") == "1000"

    def test_the_agent_and_supervisor_are_closed_to_commands(self, box):
        for path in ["/proc/1/environ", "/proc/1/maps", "/proc/$PPID/environ"]:
            assert b"Permission denied" in box.run(f"cat {path}").stderr

    def test_limits(self, new_agent):
        box = new_agent("--max-processes", 24, "--max-file-bytes", MIB).link().bind()
        assert box.output("ulimit -Hu; ulimit -Hf").split() == ["24", "1024"]
        with refused("FILE_TOO_LARGE", "/workspace/big"):
            box.write("big", bytes(MIB + 1))
        with refused("PROCESS_LIMIT_EXCEEDED"):
            for _ in range(24):
                box.start(["sleep", "300"], announce=True).expect(Type.HEARTBEAT)
        box.write("still", b"works")
        box.unbind()

    def test_heartbeats_fill_silence(self, box):
        call = box.start(after("go"), heartbeat_ms=20)
        for _ in range(3):
            call.expect(Type.HEARTBEAT)
        box.write("go", b"")
        assert call.result().exit_code == 0

    def test_many_at_once(self, box):
        calls = [box.start(f"echo {n}; exit {n}") for n in range(60)]
        results = [call.result() for call in calls]
        assert [(int(r.stdout), r.exit_code) for r in results] == [(n, n) for n in range(60)]


class TestEndings:
    def test_a_signal(self, box):
        result = box.run("kill -SEGV $$")
        assert (result.exit_code, result.outcome) == (139, "signaled")

    def test_out_of_memory_needs_a_kill_and_a_rise_in_the_counter(self, agent, box):
        calls = [
            box.start(f"{after('go')}; {ending}", announce=True)
            for ending in ["kill -9 $$", "exit 137", "exit 0"]
        ]
        for call in calls:
            call.expect(Type.HEARTBEAT)
        agent.oom_file.write_text("oom_kill_disable 0\nunder_oom 0\noom_kill 1\n")
        box.write("go", b"")
        assert [call.result().outcome for call in calls] == ["out_of_memory"] * 2 + ["exited"]
        assert box.run("kill -9 $$").outcome == "signaled"

    def test_timeout_kills_the_whole_tree_and_nothing_else(self, box):
        other = box.start(f"{after('go')}; echo spared")
        box.output("cp /bin/sleep doomed")
        result = box.run(
            "trap '' TERM; (setsid ./doomed 300 &); (./doomed 300; :) & echo early; wait",
            timeout_ms=1500,
        )
        assert (result.exit_code, result.outcome, result.stdout) == (124, "timed_out", b"early\n")
        assert count_processes(box, "doomed") == 0
        box.write("go", b"")
        assert other.result().stdout == b"spared\n"

    @pytest.mark.parametrize("signal_name", ["STOP", "KILL"])
    def test_timeout_does_not_need_the_supervisor(self, box, signal_name):
        result = box.run(f"kill -{signal_name} $PPID; sleep 300 & sleep 300; :", timeout_ms=1000)
        assert result.outcome == "timed_out"
        eventually(lambda: count_processes(box, "sleep") == 0)

    def test_timeout_ends_a_command_that_keeps_forking(self, new_agent):
        box = new_agent("--max-processes", 40).link().bind()
        result = box.run("while :; do setsid sleep 300 & done", timeout_ms=500)
        assert result.outcome == "timed_out"
        assert count_processes(box, "sleep") == 0

    @pytest.mark.parametrize("deed", ["kill -9 -1", "kill -9 $PPID", "kill -STOP -1", "kill -1 -1"])
    def test_the_result_is_true_whatever_happens_to_the_supervisor(self, box, deed):
        for _ in range(10):
            result = box.run(f"{deed}; echo after; exit 7")
            assert (result.exit_code, result.outcome, result.stdout) == (7, "exited", b"after\n")

    def test_a_bystander_of_kill_all_is_signaled(self, box):
        bystander = box.start(["sleep", "300"], announce=True)
        bystander.expect(Type.HEARTBEAT)
        box.output("kill -9 -1")
        result = bystander.result()
        assert (result.exit_code, result.outcome) == (137, "signaled")

    def test_a_background_child_holds_nothing_open_and_can_still_write(self, box):
        result = box.run(f"({after('go')}; head -c 5M /dev/zero && touch wrote) & echo word")
        assert (result.exit_code, result.stdout) == (0, b"word\n")
        box.output(f"touch go; {after('wrote')}")

    def test_closing_the_pipes_is_not_the_end(self, box):
        assert box.run("exec >&- 2>&-; sleep 0.2; exit 4").exit_code == 4

    def test_supervisors_are_reused_and_extra_ones_go(self, agent, box):
        assert len({box.output("echo $PPID") for _ in range(20)}) <= 2
        for call in [box.start("sleep 0.3 & sleep 0.2") for _ in range(4)]:
            call.result()
        for call in [box.start("sleep 0.2") for _ in range(4)]:
            call.result()
        eventually(lambda: len(descendants(agent.pid)) == 1)


class TestProcesses:
    def test_ctrl_c_works_though_the_agent_was_started_ignoring_it(self, box):
        box.process("start", command=["sleep", "300"], cols=80, rows=24)
        box.open(Type.PROCESS, op="stdin", process_id="p").send_data(b"\x03")
        result = box.run(process_id="p")
        assert (result.exit_code, result.outcome) == (130, "signaled")

    def test_a_terminal_is_drained_though_its_reader_is_behind_at_the_end(self, agent):
        box = agent.link().bind(log_bytes_per_process=0)
        # Fills the reader's credit and the log, so that its last bytes stay in the terminal.
        script = f"""import os, select
os.system("{after("go")}")
os.set_blocking(1, False)
count = 0
while select.select([], [1], [], 0.3)[1]:
    count += os.write(1, b"x" * 1000)
open("count", "w").write(str(count))"""
        box.process("start", command=["python3", "-c", script], cols=80, rows=24)
        reader = box.start(process_id="p", announce=True)
        reader.expect(Type.HEARTBEAT)
        box.output(f"touch go; {after('count')}; sleep 0.4")
        assert reader.result().stdout == b"x" * int(box.read("count"))

    def test_an_old_kill_for_memory_is_not_blamed(self, agent, box):
        box.process("start", command=f"{after('go')}; sleep 3.1; kill -9 $$")
        agent.oom_file.write_text("oom_kill 1\n")
        box.output("touch go")
        assert box.run(process_id="p").outcome == "signaled"

    def test_one_without_a_timeout_and_a_passive_reader_are_no_activity(self, box):
        box.process("start", command=["sleep", "300"])
        box.start(process_id="p", passive=True, announce=True).expect(Type.HEARTBEAT)
        eventually(lambda: box.heartbeat()["idle_ms"] >= 50)
        box.start(process_id="p", announce=True).expect(Type.HEARTBEAT)
        assert box.heartbeat()["idle_ms"] == 0

    def test_unbind_releases_writers_and_forgets_processes(self, agent, box):
        box.process("start", command=["sleep", "300"], stdin_open=True)
        writers = [box.open(Type.PROCESS, op="stdin", process_id="p") for _ in range(3)]
        for writer in writers[1:]:
            writer.send_data(bytes(200 * KIB))
        eventually(lambda: box.process("get")["stdin_bytes"])
        box.unbind()
        for writer in writers:
            with refused("NOT_BOUND"):
                writer.receive()
        listing = box.bind(epoch=2).open(Type.PROCESS, op="list", epoch=2)
        assert listing.expect(Type.DATA_END).body == {"total": 0}

    @pytest.mark.parametrize(
        ("op", "fields", "word"),
        [("fold", {}, "fold"), ("signal", {"signal": 0}, "signal"), ("resize", {}, "cols")],
    )
    def test_bad_fields_are_named(self, box, op, fields, word):
        box.process("start", command=["sleep", "300"])
        with refused("VALIDATION_ERROR", word):
            box.process(op, **fields)


class TestRetries:
    COUNTED = "echo x >> runs; cat; echo done"

    def test_a_known_id_only_reads(self, box):
        for _ in range(2):
            result = box.run(self.COUNTED, stdin=bytes(MIB), process_id="p", fingerprint="f")
            assert result.stdout == bytes(MIB) + b"done\n"
        assert box.read("runs") == b"x\n"
        assert box.run(process_id="p", stdout_offset=MIB + 1).stdout == b"one\n"
        with refused("IDEMPOTENCY_KEY_REUSED"):
            box.run("true", process_id="p", fingerprint="g")
        with refused("PROCESS_NOT_FOUND", "q"):
            box.run(process_id="q")

    def test_two_calls_that_are_both_sending_input_start_one_process(self, agent, box):
        calls = [
            link.start(self.COUNTED, stdin=True, process_id="p") for link in [box, agent.link()]
        ]
        for call in calls:
            call.send_data(b"in", end=False)
            call.link.heartbeat()
        for call in calls:
            call.send_data(b"put ")
        assert [call.result().stdout for call in calls] == [b"input done\n"] * 2
        assert box.read("runs") == b"x\n"

    def test_a_call_cut_during_its_input_starts_nothing(self, box):
        call = box.start(self.COUNTED, stdin=True, process_id="p")
        call.send_data(b"half", end=False)
        call.close()
        assert box.run(self.COUNTED, stdin=b"whole ", process_id="p").stdout == b"whole done\n"

    def test_a_command_outlives_its_link(self, agent, box):
        first = agent.link()
        first.start(f"echo one; {after('go')}; echo two; exit 5", process_id="p").expect(Type.DATA)
        first.close()
        box.write("go", b"")
        result = box.run(process_id="p", stdout_offset=4)
        assert (result.exit_code, result.stdout) == (5, b"two\n")

    def test_a_fingerprinted_process_is_remembered_longer(self, box):
        box.run("echo x >> runs; echo out; exit 6", process_id="kept", fingerprint="f")
        box.run("true", process_id="plain")
        box.process("start", "background", command="exit 7")
        for _ in range(1030):
            box.run(["missing"])
        assert box.process("get", "background")["exit_code"] == 7
        assert [box.process("kill", "kept")[key] for key in ("exit_code", "command")] == [6, []]
        with refused("PROCESS_NOT_FOUND"):
            box.run(process_id="plain")
        with refused("OUTPUT_DROPPED"):
            box.run("echo x >> runs", process_id="kept", fingerprint="f")
        result = box.run("echo x >> runs", process_id="kept", fingerprint="f", skip_dropped=True)
        assert (result.exit_code, result.stdout, result.stdout_bytes) == (6, b"", 4)
        assert box.read("runs") == b"x\n"


class TestOutputLogs:
    @pytest.mark.parametrize("kept", [0, 100_001, MIB])
    def test_a_reader_gets_everything_through_a_small_log(self, agent, kept):
        box = agent.link().bind(log_bytes_per_process=kept)
        expected = numbers(600_000)
        assert box.run("seq 600000", process_id="p").stdout == expected
        with refused("OUTPUT_DROPPED", "stdout"):
            box.run(process_id="p")
        tail = box.run(process_id="p", skip_dropped=True)
        assert tail.stdout == expected[-max(kept, 64 * KIB) :]
        assert tail.first_offsets == {"stdout": len(expected) - len(tail.stdout)}

    def test_a_full_disk_only_shortens_the_log(self, new_agent):
        box = new_agent(disk_bytes=256 * KIB).link().bind()
        for _ in range(2):
            result = box.run("seq 300000; seq 300000 >&2")
            assert result.stdout == result.stderr == numbers(300_000)
        assert box.output("ls -A /var/tmp") == ""

    def test_finished_logs_make_room_oldest_first(self, agent):
        box = agent.link().bind(log_bytes_per_sandbox=5 * MIB)
        for name in "abc":
            box.run("head -c 2M /dev/zero", process_id=name)
        with refused("OUTPUT_DROPPED"):
            box.run(process_id="a")
        assert [len(box.run(process_id=name).stdout) for name in "bc"] == [2 * MIB] * 2

    def test_finished_logs_hold_bounded_memory(self, box):
        for n in range(80):
            box.run(["head", "-c", "60K", "/dev/zero"], process_id=str(n))
        with refused("OUTPUT_DROPPED"):
            box.run(process_id="0")
        assert len(box.run(process_id="79").stdout) == 60 * KIB

    def test_a_stalled_reader_delays_no_other(self, box):
        stalled = box.start("seq 800000", process_id="p")
        assert box.run(process_id="p").stdout == numbers(800_000)
        assert stalled.result().stdout == numbers(800_000)

    def test_a_stalled_reader_is_overrun_in_the_end(self, agent):
        box = agent.link().bind(log_bytes_per_process=MIB, slow_reader_ms=100)
        stalled = box.start("seq 800000", process_id="p")
        assert box.run(process_id="p", max_bytes=0).exit_code == 0
        with refused("OUTPUT_DROPPED"):
            stalled.result()

    def test_a_stalled_reader_does_not_delay_the_timeout(self, agent):
        box = agent.link().bind(log_bytes_per_process=0, slow_reader_ms=600_000)
        stalled = box.start(["yes"], timeout_ms=500)
        stalled.expect(Type.DATA)
        eventually(lambda: count_processes(box, "yes") == 0)
        assert stalled.result().outcome == "timed_out"

    def test_a_reader_past_its_limit_holds_nobody_back(self, agent):
        box = agent.link().bind(log_bytes_per_process=0, slow_reader_ms=600_000)
        result = box.run("seq 600000", max_bytes=1000)
        assert result.stdout == numbers(600_000)[:1000]
        assert result.stdout_bytes == len(numbers(600_000))
