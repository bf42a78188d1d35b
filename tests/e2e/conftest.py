import pytest

pytest.register_assert_rewrite("api", "stack")

from stack import Stack


@pytest.fixture(scope="session")
def stack():
    """With default settings, and shared: a test that breaks things takes `new_stack` instead."""
    shared = Stack()
    try:
        yield shared.up()
    finally:
        shared.destroy()


@pytest.fixture
def new_stack(request):
    """Starts a stack of the test's own, with the settings given as keywords."""

    def start(**settings):
        own = Stack(**settings)
        request.addfinalizer(own.destroy)
        return own.up()

    return start


@pytest.fixture
def api(stack):
    return stack.api


@pytest.fixture
def sandbox(api):
    created = api.create()
    yield created
    created.stop()
