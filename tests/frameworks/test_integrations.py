"""The programs of docs/integrations.md, as printed, with a scripted model and a real sandbox."""

import json
import re

import pytest

from scripted_model import ANSWER
from stack import ROOT

TOOLS = json.loads((ROOT / "sdk/tools.json").read_text())
PAGE = (ROOT / "docs/integrations.md").read_text()
PROGRAMS = {
    section.partition("\n")[0]: "\n".join(re.findall(r"```python\n(.*?)```", section, re.S))
    for section in re.split(r"^#+ ", PAGE, flags=re.M)
    if "```python" in section
}
AGENTS = [
    *("LangChain", "OpenAI", "OpenAI Agents SDK", "Claude Agent SDK"),
    *("CrewAI", "Google ADK", "AutoGen"),
]
# The same call comes twice, to catch a cache, and one fails, to see that the agent goes on.
SCRIPT = [
    ("write_file", {"path": "note", "content": "héllo\n"}, "Wrote 7 bytes to /workspace/note"),
    (
        "run_command",
        {"command": "cat note; whoami", "timeout": 60000},
        "héllo\nuser\n[exit code 0]",
    ),
    ("edit_file", {"path": "note", "old_text": "héllo", "new_text": "bye"}, "Made 1 replacement"),
    ("run_command", {"command": "cat note; whoami", "timeout": 60000}, "bye\nuser\n[exit code 0]"),
    ("read_file", {"path": "absent"}, "absent"),
    ("list_files", {}, "/workspace/note (4 bytes)"),
]


def test_every_program_of_the_page_is_run():
    assert PROGRAMS.keys() == {*AGENTS, "LangGraph", "deepagents", "Inspect AI"}


@pytest.mark.parametrize("framework", AGENTS)
def test_an_agent_uses_the_tools(framework, model, python):
    prefix = "mcp__emberpod__" if framework == "Claude Agent SDK" else ""
    model.calls = [(prefix + name, arguments) for name, arguments, _ in SCRIPT]
    said = python("-c", PROGRAMS[framework], packages="crewai" if framework == "CrewAI" else "main")
    assert ANSWER in said
    for result, (*_, expected) in zip(model.results, SCRIPT, strict=True):
        assert expected in result

    # Claude Code adds that one, which does nothing.
    assert model.tools.keys() - {"DeferredToolPlaceholder"} == {prefix + name for name in TOOLS}
    for name, tool in TOOLS.items():
        description, schema = model.tools[prefix + name]
        assert tool["description"] in description
        assert {key: each["description"] for key, each in schema["properties"].items()} == {
            key: each["description"] for key, each in tool["inputSchema"]["properties"].items()
        }


def test_a_graph_goes_back_with_its_files(python):
    assert python("-c", PROGRAMS["LangGraph"]).splitlines() == ["one two", "one three"]


def test_a_deep_agent(model, python):
    model.calls = [
        ("write_file", {"file_path": "/workspace/sum.py", "content": "print(40 + 2)"}),
        ("execute", {"command": "python sum.py"}),
    ]
    assert ANSWER in python("-c", PROGRAMS["deepagents"])
    assert model.results[1].startswith("42\n")


def test_an_evaluation(model, python):
    model.calls = [("bash", {"command": "cat numbers.txt; whoami"})]
    assert python("-c", PROGRAMS["Inspect AI"]).splitlines()[-1] == "success"
    assert model.results == ["40 2\nuser\n"]
