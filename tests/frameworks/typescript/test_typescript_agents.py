"""The examples of docs/typescript-agents.md, through the real frameworks, with scripted models."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from accounts import organization
from api import ok
from internet import Site
from stack import ROOT, clean_environment
from test_claude_code import Model

# One worker takes them all, so that `project` is built once.
pytestmark = pytest.mark.xdist_group("typescript")

HERE = Path(__file__).parent
SDK = ROOT / "sdk/typescript"
SDK_TESTS = ROOT / "tests/sdks/typescript"
TOOLS = json.loads((ROOT / "sdk/tools.json").read_text())
VERCEL, LANGCHAIN, OPENAI, CLAUDE, RUNNER = (f"snippets/typescript-agents-{n}.js" for n in "12345")

SCRIPT = [
    ("write_file", {"path": "times.sh", "content": "echo $((6 * 7))"}),
    ("run_command", {"command": "sh times.sh"}),
    ("read_file", {"path": "times.sh", "offset": 99}),
]
# Each reply, and whether it is marked as an error.
TOLD = [
    ["Wrote 15 bytes to /workspace/times.sh", False],
    ["42\n[exit code 0]", False],
    ["offset is outside the file, which has 15 bytes", True],
]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A copy of the SDK is built beside the frameworks, and so checked against their types."""
    top = tmp_path_factory.mktemp("typescript")
    (top / "node_modules").symlink_to(ROOT / "build/frameworks/typescript/node_modules")
    (top / "api").symlink_to(ROOT / "api")
    built = shutil.ignore_patterns("node_modules", "dist", "generated")
    sdk = shutil.copytree(SDK, top / "sdk/typescript", ignore=built)
    shutil.copy(ROOT / "sdk/tools.json", top / "sdk")
    tsc = SDK / "node_modules/.bin/tsc"
    subprocess.check_call(["node", sdk / "scripts/generate.js"])
    checked = ["--noCheck", "false", "--types", "node"]
    subprocess.check_call([tsc, "--project", sdk / "tsconfig.build.json", *checked])

    user = shutil.copytree(HERE, top / "user")
    (user / "node_modules/@emberpod").mkdir(parents=True)
    (user / "node_modules/@emberpod/sdk").symlink_to(sdk)
    shutil.copy(SDK_TESTS / "tsconfig.json", user)
    subprocess.check_call([SDK_TESTS / "snippets.py", ROOT / "docs/typescript-agents.md"], cwd=user)
    shutil.move(user / "models.ts", user / "snippets")
    # LangChain's own types do not hold under that option.
    subprocess.check_call([tsc, "--exactOptionalPropertyTypes", "false"], cwd=user)
    return user


@pytest.fixture
def node(project, stack, tmp_path):
    def run(program, **variables):
        environment = clean_environment(
            EMBERPOD_URL=stack.url,
            EMBERPOD_API_KEY=admin.key,
            HOME=tmp_path,
            SCRIPT=json.dumps(SCRIPT),
            LANGSMITH_TRACING="false",
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
            **variables,
        )
        done = subprocess.run(
            ["node", project / program],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert ok(admin.get("/sandboxes"))["sandboxes"] == []
        return done.stdout

    with organization(stack) as admin:
        yield run


def test_the_tools(node):
    assert "\n# pass 8\n" in node("tools.test.js")


@pytest.mark.parametrize("program", [VERCEL, LANGCHAIN], ids=["vercel", "langchain"])
def test_with_a_model_in_the_process(node, program):
    assert json.loads(node(program)) == TOLD


class OpenAi(Site):
    """Both of OpenAI's APIs, as far as function calling goes."""

    def __init__(self):
        super().__init__(self.answer_turn)
        self.told = []

    def answer_turn(self, handler):
        request = json.loads(handler.body)
        self.offered = [tool.get("function", tool) for tool in request["tools"]]
        turn = {"/v1/responses": self.response, "/v1/chat/completions": self.completion}
        reply = json.dumps(turn[handler.path](request)).encode()
        return handler.reply(reply, headers={"content-type": "application/json"})

    def next_calls(self):
        pending = SCRIPT[len(self.told) :][:1]
        return [{"name": name, "arguments": json.dumps(given)} for name, given in pending]

    def response(self, request):
        if "previous_response_id" in request:
            self.told += [item["output"] for item in request["input"] if item["call_id"] == "c"]
        calls = [{"type": "function_call", "call_id": "c", **call} for call in self.next_calls()]
        done = {"type": "message", "content": [{"type": "output_text", "text": "Done"}]}
        return {"id": "r", "object": "response", "output": calls or [done]}

    def completion(self, request):
        self.told = [each["content"] for each in request["messages"] if each["role"] == "tool"]
        calls = [{"id": "c", "type": "function", "function": call} for call in self.next_calls()]
        message = {"tool_calls": calls} if calls else {"content": "Done"}
        return {"choices": [{"message": {"role": "assistant", **message}}]}


@pytest.mark.parametrize("program", [OPENAI, "chat-completions.js"], ids=["responses", "chat"])
def test_openai(node, program):
    with OpenAi() as model:
        url = f"http://{model.address}:{model.port}/v1"
        assert node(program, OPENAI_BASE_URL=url, OPENAI_API_KEY="sk-mock") == "Done\n"
    assert model.told == [f"Error: {text}" if failed else text for text, failed in TOLD]
    assert {tool["name"]: tool["parameters"] for tool in model.offered} == {
        name: tool["inputSchema"] for name, tool in TOOLS.items()
    }


def plain_model(*calls):
    model = Model(*calls)
    model.context = None  # no TLS
    return model


def text_of(result):
    content = result["content"]
    return content if isinstance(content, str) else content[0]["text"]


def test_claude_agent_sdk(node):
    with plain_model(*((f"mcp__emberpod__{name}", given) for name, given in SCRIPT)) as model:
        url = f"http://{model.address}:{model.port}"
        # It runs on this machine, so whatever else it might call must end at the mock too.
        confined = {"HTTPS_PROXY": url, "NO_PROXY": model.address}
        said = node(CLAUDE, ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY=model.key, **confined)
    assert said == "Done\n"
    for result, (text, failed) in zip(model.results, TOLD, strict=True):
        assert text_of(result).startswith(text) and result.get("is_error", False) == failed
    offered = max(
        (json.loads(each.body).get("tools", []) for each in model.requests if each.body), key=len
    )
    offered = [tool for tool in offered if tool["name"] != "DeferredToolPlaceholder"]
    assert {tool["name"]: tool["input_schema"]["properties"].keys() for tool in offered} == {
        f"mcp__emberpod__{name}": tool["inputSchema"]["properties"].keys()
        for name, tool in TOOLS.items()
    }
    assert "For bash" in json.dumps(offered)


def test_agent_runner(node):
    write = {"file_path": "/workspace/times.sh", "content": "echo $((6 * 7))"}
    with plain_model(("Write", write), ("Bash", {"command": "sh times.sh"})) as model:
        url = f"http://{model.authority}"
        said = node(RUNNER, ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY=model.key)
    assert said.startswith("Done (")
    assert text_of(model.results[1]).startswith("42")
    asked = b"".join(each.body for each in model.requests)
    assert b"You like short scripts" in asked and b"multiplies 6 by 7" in asked
