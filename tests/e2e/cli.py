"""Runs the emberpod command as a client, through pipes or on a terminal."""

import fcntl
import json
import os
import select
import struct
import subprocess
import termios

from stack import BIN, SANITIZER_MARKS, clean_environment, eventually


class Cli:
    def __init__(self, api=None, program=BIN / "emberpod", **settings):
        if api:
            settings = {"EMBERPOD_URL": api.url, "EMBERPOD_API_KEY": api.key} | settings
        self.program = program
        self.environment = clean_environment(**settings)

    def run(self, *words, status=0, input=b"", cwd="/"):
        command = [self.program, *(w if isinstance(w, bytes) else str(w) for w in words)]
        done = subprocess.run(
            command, env=self.environment, input=input, capture_output=True, cwd=cwd, timeout=150
        )
        done.complaint = done.stderr.decode()
        assert not any(mark in done.complaint for mark in SANITIZER_MARKS), done.complaint
        assert done.returncode == status, (done.complaint, done.stdout)
        return done

    def __call__(self, *words, **options):
        return self.run(*words, **options).stdout.decode().removesuffix("\n")

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options))

    def rows(self, *words):
        """Of a table whose cells have no spaces."""
        headings, *lines = (line.split() for line in self(*words).splitlines())
        return [dict(zip(headings, line, strict=False)) for line in lines]

    def start(self, *words):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([self.program, *words], env=self.environment, **pipes)


class Terminal:
    """The command, with a pseudo-terminal as its controlling terminal."""

    def __init__(self, cli, *words):
        self.master, self.slave = os.openpty()
        self.resize(100, 30)
        self.first_settings = termios.tcgetattr(self.slave)
        self.screen = b""
        self.process = subprocess.Popen(
            ["setsid", "--ctty", cli.program, *words],
            env=cli.environment,
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.slave),
        )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)

    def resize(self, columns, rows):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, text):
        os.write(self.master, text.encode())

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.screen += os.read(self.master, 65536)
        return self.screen

    def expect(self, text):
        """Waits for it, and forgets the screen up to its end."""
        try:
            eventually(lambda: text.encode() in self.read(), 60)
        except AssertionError:
            raise AssertionError(f"no {text!r} in {self.screen!r}") from None
        self.screen = self.screen.partition(text.encode())[2]

    def is_as_it_was(self):
        is_blocking = os.get_blocking(self.slave)
        return is_blocking and termios.tcgetattr(self.slave) == self.first_settings

    def wait(self):
        eventually(lambda: self.read() is None or self.process.poll() is not None, 60)
        assert self.is_as_it_was()
        return self.process.returncode
