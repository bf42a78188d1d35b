"""Inspect's own checks of a sandbox provider."""

import pytest
from emberpod.integrations.inspect_ai import EmberpodSandboxEnvironment as Provider
from inspect_ai.util import SandboxUserUnsupportedError
from inspect_ai.util._sandbox.self_check import *  # noqa: F403

NEED_ROOT = ("test_exec_as_user", "test_read_file_as_user", "test_write_file_as_user")


@pytest.fixture
async def sandbox_env(request):
    if request.node.originalname in NEED_ROOT:
        request.applymarker(pytest.mark.xfail(raises=SandboxUserUnsupportedError))
    environments = await Provider.sample_init("self_check", None, {})
    yield environments["default"]
    await Provider.sample_cleanup("self_check", None, environments, False)
