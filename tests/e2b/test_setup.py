import re
import socket
from importlib.metadata import version

import e2b
import pytest

from sdk import INSTALLED, VERSION
from stack import ROOT


def test_env_prints_the_three_exports(stack, exports):
    assert re.fullmatch("e2b_[0-9a-f]+", exports["E2B_API_KEY"])
    assert list(exports) == ["E2B_API_URL", "E2B_SANDBOX_URL", "E2B_API_KEY"]
    assert exports["E2B_API_URL"] == exports["E2B_SANDBOX_URL"] == stack.url


def test_the_pinned_sdk_is_the_one_under_test():
    pins = (ROOT / f"tests/e2b/sdks/{VERSION}/requirements.txt").read_text().split()
    assert e2b.__file__.startswith(str(INSTALLED))
    assert f"e2b=={version('e2b')}" in pins


def test_a_wrong_host_name_fails_on_this_machine():
    with pytest.raises(socket.gaierror) as failure:
        socket.getaddrinfo("api.e2b.invalid", 443)
    # A resolver that had been tried, and not reached, would give EAI_AGAIN.
    assert failure.value.errno == socket.EAI_NONAME
