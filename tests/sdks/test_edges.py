"""What the scenario cannot say: it needs more of the driver, or the test's hand during a call."""

import json
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
import yaml

from accounts import organization
from api import Sandbox, ok
from driver import JVM_AND_DOTNET, for_sdks
from proxy import Proxy
from scenario import check_against_openapi, matches
from stack import BIN, clean_environment, eventually

for_each = for_sdks("go", "ruby", "rust", "php", "java", "kotlin", "csharp")


@pytest.fixture
def admin(stack):
    with organization(stack, sandboxes=1) as client:
        yield client


@pytest.fixture
def box(admin, driver, proxy):
    proxy.arm([])
    driver.call("connect", {"api_key": admin.key})
    sandbox = Sandbox(admin, driver.call("create", {})["value"])
    sandbox.write({"file": b"old"})
    return sandbox


@for_each
def test_the_readme_example(sdk, projects, stack, admin):
    environment = clean_environment(EMBERPOD_URL=stack.url, EMBERPOD_API_KEY=admin.key)
    assert subprocess.check_output([projects(sdk) / "example"], env=environment) == b"42\n"
    assert ok(admin.get("/sandboxes"))["sandboxes"] == []


@for_each
def test_tls_needs_a_trusted_certificate(sdk, projects, stack, admin, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    (tmp_path / "trust.ini").write_text(f"curl.cainfo={certificate}")
    store = tmp_path / "trust.p12"
    export = ["openssl", "pkcs12", "-export", "-passout", "pass:test"]
    subprocess.run([*export, "-in", certificate, "-inkey", key, "-out", store], check=True)
    java = f"-Djavax.net.ssl.trustStore={store} -Djavax.net.ssl.trustStorePassword=test"
    trust = {
        "SSL_CERT_FILE": str(certificate),
        "PHP_INI_SCAN_DIR": f":{tmp_path}",
        "JAVA_TOOL_OPTIONS": java,
    }

    class SecureProxy(Proxy):
        def get_request(self):
            connection, address = super().get_request()
            return context.wrap_socket(connection, server_side=True), address

    with SecureProxy(stack.url) as secure:
        url = secure.url.replace("http:", "https:")
        environment = clean_environment(EMBERPOD_URL=url, EMBERPOD_API_KEY=admin.key)
        example = [projects(sdk) / "example"]
        assert subprocess.run(example, env=environment, capture_output=True).returncode
        assert secure.requests == []
        assert subprocess.check_output(example, env=environment | trust) == b"42\n"


@for_each
def test_every_option_reaches_its_field(driver, proxy, box):
    text = (Path(__file__).parent / "options.yaml").read_text()
    expected = yaml.safe_load(text.replace("<box>", f"/sandbox/{box.id}"))
    proxy.arm([{"status": 400}] * len(expected))
    assert driver.call("options", {"sandbox": box.id}) == {"value": None}
    for request, wanted in zip(proxy.requests, expected, strict=True):
        target = urlsplit(request.target)
        fields = dict(parse_qsl(target.query)) | json.loads(request.body or "{}")
        assert {f"{request.method} {target.path.removeprefix('/api/v1')}": fields} == wanted
        check_against_openapi(request)


@for_each
def test_its_version_is_the_server_s(sdk, proxy, box):
    version = subprocess.check_output([BIN / "emberpod", "--version"], text=True).split()[-1]
    client = "java" if sdk == "kotlin" else sdk
    assert proxy.requests[0].headers["User-Agent"] == f"emberpod-{client}/{version}"


@for_each
def test_the_key_is_not_printed(driver, admin, box):
    printed = driver.call("describe", {"sandbox": box.id})["value"]
    assert box.id in printed and admin.key not in printed


@pytest.mark.parametrize(
    "settings",
    [
        {"url": "localhost:1"},
        {"url": "ftp://localhost:1"},
        {"url": "http://localhost:1/?a"},
        {"api_key": "one\r\nX-Two: 2"},
    ],
)
@for_each
def test_malformed_settings_are_refused(driver, settings):
    error = driver.call("connect", settings)["error"]
    assert error["kind"] == "validation" and "X-Two" not in error["message"]


@for_each
def test_an_upload_whose_source_fails_leaves_the_old_file(driver, stack, admin, box):
    driver.call("connect", {"url": stack.url, "api_key": admin.key})
    driver.call("get", {"sandbox": box.id})
    error = driver.call("file.upload_failing", {"sandbox": box.id, "path": "file"})["error"]
    assert error["kind"] == "other" and "the source broke" in error["message"]
    assert box.read("file") == b"old"


@for_each
def test_an_upload_that_is_refused_early_says_why(driver, stack, admin, box, tmp_path):
    driver.call("connect", {"url": stack.url, "api_key": admin.key})
    driver.call("get", {"sandbox": box.id})
    with open(tmp_path / "large", "wb") as large:
        large.truncate(200_000_000)
    reply = driver.call("file.upload", {"sandbox": box.id, "path": "/tmp", "local": large.name})
    assert matches(reply, {"error": {"code": "IS_A_DIRECTORY"}}), reply


@for_each
def test_a_stream_that_has_been_read_is_not_sent_again(driver, proxy, box):
    proxy.arm([{"status": 429, "code": "RATE_LIMIT_EXCEEDED"}])
    reply = driver.call("file.upload", {"sandbox": box.id, "path": "file", "local": __file__})
    assert reply["error"]["kind"] == "rate_limit"
    assert box.read("file") == b"old"


@for_each
def test_no_body_is_not_sent_as_one_of_unknown_length(driver, proxy, box):
    proxy.arm([])
    driver.call("file.write", {"sandbox": box.id, "path": "file", "content": ""})
    assert driver.call("file.read", {"sandbox": box.id, "path": "file"}) == {"value": ""}
    assert [r.headers["Transfer-Encoding"] for r in proxy.requests] == [None, None]


@for_each
def test_a_download_resumes_more_often_than_it_retries(driver, proxy, box):
    box.write({"file": b"0123456789"})
    driver.call("connect", {"api_key": box.api.key, "max_retries": 1})
    driver.call("get", {"sandbox": box.id})
    proxy.arm([{"cut_after": 3}] * 2)
    reply = driver.call("file.read", {"sandbox": box.id, "path": "file"})
    assert reply == {"value": "MDEyMzQ1Njc4OQ=="}
    assert [r.headers["Range"] for r in proxy.requests] == [None, "bytes=3-", "bytes=6-"]


@for_each
def test_a_download_never_joins_two_files(driver, proxy, box):
    class ReplacedWhenCut(list):
        def pop(self, index):
            if len(self) == 1:
                box.write({"file": b"another"})
            return super().pop(index)

    proxy.faults = ReplacedWhenCut([{"cut_after": 2}, {}])
    reply = driver.call("file.read", {"sandbox": box.id, "path": "file"})
    assert matches(reply, {"error": {"kind": "conflict", "code": "FILE_CHANGED"}}), reply


@for_each
def test_a_queued_create_gives_its_request_s_error(driver, admin, box):
    with ThreadPoolExecutor() as pool:
        create = pool.submit(driver.call, "create", {"queue": True})
        while not (waiting := ok(admin.get("/requests"))["requests"]):
            assert not create.done()
            time.sleep(0.01)
        ok(admin.delete(f"/requests/{waiting[0]['request_id']}"))
    assert matches(create.result(), {"error": {"kind": "conflict", "code": "REQUEST_CANCELLED"}})


def wait_until_withdrawn(admin):
    deadline = time.monotonic() + 30
    while ok(admin.get("/requests"))["requests"][0]["status"] != "cancelled":
        assert time.monotonic() < deadline
        time.sleep(0.01)


@for_sdks("go", "ruby", "rust", "java", "kotlin", "csharp")
def test_a_queued_create_is_withdrawn_when_it_is_cancelled(
    sdk, driver, proxy, admin, box, tmp_path
):
    if sdk in JVM_AND_DOTNET:
        now = tmp_path / "now"
        with ThreadPoolExecutor() as pool:
            create = pool.submit(driver.call, "create", {"queue": True, "cancel_when": str(now)})
            try:
                eventually(lambda: any("/requests/" in each.target for each in proxy.requests))
            finally:
                now.touch()
        assert create.result() == {"error": {"kind": "cancelled"}}
    else:
        assert driver.call("create_abandoned", {}) == {"value": None}
    wait_until_withdrawn(admin)


@for_each
def test_a_queued_create_is_withdrawn_when_it_cannot_be_followed(driver, proxy, admin, box):
    proxy.arm([{}, {"status": 500}])
    assert driver.call("create", {"queue": True})["error"]["kind"] == "server"
    wait_until_withdrawn(admin)
