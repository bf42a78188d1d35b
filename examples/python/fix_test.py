"""A coding agent: a model works in a sandbox until a failing test passes.

Needs OPENAI_API_KEY. OPENAI_BASE_URL and OPENAI_MODEL choose any compatible server and model.
"""

import os
import sys
from typing import Any

from emberpod import Sandbox
from emberpod.integrations.openai import SandboxToolkit
from openai import OpenAI

MOST_TURNS = 20
CODE = """\
def median(values):
    ordered = sorted(values)
    return ordered[len(ordered) // 2]
"""
TESTS = """\
import unittest

from stats import median


class Median(unittest.TestCase):
    def test_odd(self):
        self.assertEqual(median([3, 1, 2]), 2)

    def test_even(self):
        self.assertEqual(median([4, 1, 3, 2]), 2.5)
"""


def work(sandbox: Sandbox, task: str) -> None:
    toolkit, openai = SandboxToolkit(sandbox), OpenAI()
    model = os.environ.get("OPENAI_MODEL", "gpt-5")
    messages: list[Any] = [{"role": "user", "content": task}]
    for _ in range(MOST_TURNS):
        reply = openai.chat.completions.create(
            model=model, messages=messages, tools=toolkit.chat_tools()
        )
        message = reply.choices[0].message
        if not message.tool_calls:
            return
        messages.append(message)
        for call in message.tool_calls:
            assert call.type == "function"
            print(f"{call.function.name} {call.function.arguments}")
            result = toolkit.call(call.function.name, call.function.arguments)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


with Sandbox.create() as sandbox:
    sandbox.files.write_many({"stats.py": CODE, "test_stats.py": TESTS})
    work(sandbox, "`python3 -m unittest` fails in /workspace. Fix the code, not the tests.")
    fixed = sandbox.files.read("stats.py")

# The verdict comes from a sandbox that the model has not touched.
with Sandbox.create() as judge:
    judge.files.write_many({"stats.py": fixed, "test_stats.py": TESTS})
    print(judge.run("diff -u - stats.py", stdin=CODE).stdout)
    if judge.run("python3 -m unittest").exit_code != 0:
        sys.exit("The tests still fail.")
    print("The tests pass.")
