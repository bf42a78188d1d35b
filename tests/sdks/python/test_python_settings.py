import pickle

import pytest
from emberpod import Client, ConfigurationError, NotFoundError, Sandbox


@pytest.fixture(autouse=True)
def variables(monkeypatch, stack):
    monkeypatch.delenv("EMBERPOD_URL", raising=False)
    monkeypatch.delenv("EMBERPOD_API_KEY", raising=False)
    monkeypatch.setenv("EMBERPOD_DIR", str(stack.dir))


@pytest.mark.parametrize(
    "url, key, cause",
    [
        ("http://127.0.0.1:1", None, "no key"),
        ("localhost:8080", "hidden", "http://"),
        ("http://me:hidden@127.0.0.1:1", "key", "no user"),
        ("http://127.0.0.1:x", "hidden", "port"),
        ("http://127.0.0.1:1", "hidden\nline", "character"),
    ],
)
def test_bad_settings_are_named(url, key, cause):
    with pytest.raises(ConfigurationError, match=cause) as raised:
        Client(url, key)
    assert "hidden" not in str(raised.value)


def test_a_host_may_be_called_api():
    assert Client("http://api/", "key").url == "http://api"


def test_the_files_of_a_stack_that_was_killed_are_not_used(monkeypatch, stack, tmp_path):
    (tmp_path / "run").symlink_to(stack.run_dir)
    (tmp_path / "secrets.json").symlink_to(stack.dir / "secrets.json")
    (tmp_path / "lock").touch()
    monkeypatch.setenv("EMBERPOD_DIR", str(tmp_path))
    with pytest.raises(ConfigurationError, match="no stack is running.*emberpod up"):
        Client()


def test_a_key_alone_is_for_the_local_stack_and_no_proxy(monkeypatch, stack, key):
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:1")
    with Client(api_key=key) as mine, Client() as default:
        assert mine.auth.me().organization != default.auth.me().organization


def test_a_fork_outlives_a_sandbox_that_has_no_client():
    with Sandbox.create() as parent:
        (fork,) = parent.fork()
        events = fork.stream("echo up; until [ -e go ]; do sleep 0.02; done")
        assert next(events).data == "up\n"
    with fork, Sandbox.get(fork.id) as same:
        same.files.write("go", "")
        assert next(events).code == 0
        events.close()


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="'timeout'.*timeout_seconds"):
        Sandbox.create(timeout=60)


def test_credentials_are_not_shown_and_errors_can_be_pickled(client, key):
    made = client.api_keys.create("ci")
    assert made.key not in repr(made)
    assert key not in repr([vars(client), vars(client.sandboxes)])
    with pytest.raises(NotFoundError) as raised:
        client.checkpoints.get("absent")
    assert vars(pickle.loads(pickle.dumps(raised.value))) == vars(raised.value)
