"""The program through which the tests call one SDK. README.md has its protocol."""

import json
import subprocess

import pytest

from stack import clean_environment

SDKS = (
    "python",
    "python-async",
    "typescript",
    "go",
    "rust",
    "java",
    "kotlin",
    "csharp",
    "ruby",
    "php",
)
CHECKED_BY_COMPILER = {"typescript"}
JVM_AND_DOTNET = ("java", "kotlin", "csharp")


def for_sdks(*names):
    sdks = [pytest.param(name, marks=pytest.mark.sdk(name=name)) for name in names]
    return pytest.mark.parametrize("sdk", sdks, indirect=True, scope="session")


class Driver:
    def __init__(self, project, url, key):
        # As people paste them.
        environment = clean_environment(EMBERPOD_URL=f"{url}/", EMBERPOD_API_KEY=f"{key}\n")
        self.process = subprocess.Popen(
            [project / "driver"],
            cwd=project,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def call(self, name, args):
        self.process.stdin.write(json.dumps({"call": name, "args": args}).encode() + b"\n")
        self.process.stdin.flush()
        line = self.process.stdout.readline()
        assert line, f"the driver ended during {name}"
        return json.loads(line)

    def close(self):
        self.process.kill()
        self.process.communicate()
