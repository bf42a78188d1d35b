"""LangChain's own tests of a deepagents back end."""

import deepagents
import pytest
from emberpod import Sandbox
from emberpod.integrations.deepagents import SandboxBackend
from langchain_tests.integration_tests import sandboxes

# They demand what deepagents 0.7 forbids a back end: that a write does not overwrite, and that
# glob gives directories and relative paths, which would slip past its deny rules.
OUTDATED = {
    *("test_write_existing_file_fails", "test_glob", "test_glob_basic_pattern"),
    *("test_glob_with_directories", "test_glob_hidden_files_explicitly"),
    *("test_glob_with_character_class", "test_glob_with_question_mark"),
}


class TestBackend(sandboxes.SandboxIntegrationTests):
    @pytest.fixture(autouse=True)
    def outdated(self, request):
        if request.node.name in OUTDATED and not deepagents.__version__.startswith("0.6."):
            request.applymarker(pytest.mark.xfail(raises=AssertionError))

    @pytest.fixture(scope="class")
    def sandbox(self):
        with Sandbox.create() as sandbox:
            yield SandboxBackend(sandbox)
