"""What a newcomer does first, from create to stop."""

from api import ok, read_events, refused

PROJECT = {
    "app/calc.py": b"def add(a, b):\n    return a + b\n",
    "app/test_calc.py": b"""import unittest
from calc import add

class Add(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)
""",
    "answer.c": b'#include <stdio.h>\nint main(void) { printf("%d\\n", 6 * 7); }\n',
}


def test_upload_test_compile_read_and_stop(api):
    sandbox = api.create()
    assert sandbox.created["status"] == "running"
    assert ok(sandbox.write(PROJECT)) == {"success": True, "files_written": 3}

    with sandbox.stream("python3 -m unittest -v", working_dir="app") as response:
        *output, exited, done = read_events(response.iter_lines())
    assert "Ran 1 test" in "".join(event["data"] for event in output)
    assert (exited["type"], exited["code"], done["type"]) == ("exit", 0, "done")

    sandbox.output("cc answer.c -o answer && ./answer > result.txt")
    assert sandbox.read("result.txt") == b"42\n"

    assert ok(sandbox.stop())["success"] is True
    assert refused(sandbox.stop(), 404, "SANDBOX_NOT_FOUND")["details"] == {"reason": "stopped"}
