"""Frameworks run as programs, each in the environment under build/frameworks/ that has it."""

import subprocess

import pytest

from accounts import organization
from api import ok
from scripted_model import ScriptedModel
from stack import ROOT, Stack, clean_environment, running

# They need the frameworks, so test_suites.py runs them.
collect_ignore = ["suites"]

NO_TELEMETRY = {
    "ANONYMIZED_TELEMETRY": "false",
    "AUTOGEN_DISABLE_RUNTIME_TRACING": "true",
    "CLAUDE_AGENT_SDK_SKIP_VERSION_CHECK": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_TRACKING": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "NO_GCE_CHECK": "true",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}
ADDRESSES = (
    *("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OPENAI_BASE_URL", "LANGSMITH_ENDPOINT"),
    *("OTEL_EXPORTER_OTLP_ENDPOINT", "HTTP_PROXY", "HTTPS_PROXY"),
)


@pytest.fixture(scope="session")
def stack():
    with running(Stack()) as shared:
        yield shared


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted
        scripted.shutdown()


@pytest.fixture
def python(stack, model, tmp_path):
    """Runs Python with a framework's packages, and gives its output. It must leave no sandbox."""
    with organization(stack) as admin:
        address = model.url.removeprefix("http://")
        variables = {
            **NO_TELEMETRY,
            **dict.fromkeys(ADDRESSES, model.url),
            **dict.fromkeys(["GCE_METADATA_HOST", "GCE_METADATA_IP"], address),
            **dict.fromkeys(["ANTHROPIC_API_KEY", "GOOGLE_API_KEY", "OPENAI_API_KEY"], "scripted"),
            "NO_PROXY": "127.0.0.1",
            "HOME": tmp_path,
            "EMBERPOD_URL": stack.url,
            "EMBERPOD_API_KEY": admin.key,
        }

        def run(*arguments, packages="main"):
            done = subprocess.run(
                [ROOT / f"build/frameworks/{packages}/bin/python", *arguments],
                cwd=tmp_path,
                env=clean_environment(**variables),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-6000:]
            assert ok(admin.get("/sandboxes"))["sandboxes"] == []
            return done.stdout

        yield run
