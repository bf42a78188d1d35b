import contextlib

import pytest

from accounts import organization
from api import ok
from driver import Driver


def test_a_panic_that_ends_the_program_stops_its_sandbox(projects, stack, proxy):
    proxy.arm([])
    with (
        organization(stack) as admin,
        contextlib.closing(Driver(projects("rust"), proxy.url, admin.key)) as driver,
    ):
        driver.call("connect", {})
        with pytest.raises(AssertionError, match="the driver ended"):
            driver.call("scoped_panic", {})
        assert driver.process.wait() == 101
        assert [request.method for request in proxy.requests] == ["POST", "DELETE"]
        assert ok(admin.get("/sandboxes"))["sandboxes"] == []
