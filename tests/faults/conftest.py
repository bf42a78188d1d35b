import pytest

pytest.register_assert_rewrite("api", "deployment", "host", "stack")

from deployment import Deployment  # noqa: E402
from local_runtime import LocalRuntime  # noqa: E402
from schedule import SEED  # noqa: E402


@pytest.fixture(scope="session")
def deployment():
    with Deployment(LocalRuntime, WARM_POOL_REUSE_PODS=SEED % 2 == 0) as shared:
        yield shared
