"""What the shared scenario leaves out. The files *.test.ts run on the installed package."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from accounts import organization
from internet import Site
from stack import BIN, ROOT, clean_environment

SDK = ROOT / "sdk/typescript"
HELLO = """import { Sandbox } from "@emberpod/sdk";
const sandbox = await Sandbox.create();
await sandbox.files.downloadDirectory("/workspace", "copy");
process.stdout.write((await sandbox.run("echo hello")).stdout);
await sandbox.stop();"""


@pytest.fixture
def project(projects):
    return projects("typescript")


@pytest.fixture
def settings(stack):
    with organization(stack) as admin:
        yield {"EMBERPOD_URL": stack.url, "EMBERPOD_API_KEY": admin.key}


def node(cwd, *arguments, check=True, **variables):
    done = subprocess.run(
        ["node", *arguments],
        cwd=cwd,
        env=clean_environment(**variables),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


def hello(cwd, **variables):
    done = node(cwd, "--input-type=module", "-e", HELLO, check=False, **variables)
    return done.stdout + done.stderr


@pytest.mark.parametrize("name", sorted(f.stem for f in Path(__file__).parent.glob("*.test.ts")))
def test_in_node(project, stack, settings, name):
    with organization(stack, sandboxes=1) as small, Site() as receiver:
        done = node(
            project,
            *("--expose-gc", "--test-reporter=tap", f"{name}.js"),
            OPENAPI_FILE=ROOT / "api/openapi.json",
            MCP_SERVER_FILE=ROOT / "tests/e2e/mcp_server.sh",
            KEY_FOR_ONE_SANDBOX=small.key,
            RECEIVER_URL=receiver.url,
            **settings,
        )
    assert "\nok 1 " in done.stdout


def test_the_manual_prints_what_its_comments_say(project, settings, tmp_path):
    snippets = sorted(project.glob("snippets/*.ts"))
    assert len(snippets) >= 6
    for snippet in snippets:
        lines = snippet.read_text().splitlines()
        promised = [line.partition("// ")[2] for line in lines if "console.log(" in line]
        printed = node(tmp_path, snippet.with_suffix(".js"), **settings).stdout
        assert list(filter(None, printed.splitlines())) == promised, snippet.name


def test_it_finds_the_local_stack(project, stack):
    assert hello(project, EMBERPOD_DIR=stack.dir, EMBERPOD_URL=" ") == "hello\n"
    assert "no key for" in hello(project, EMBERPOD_DIR=stack.dir, EMBERPOD_URL=stack.url)


def test_what_is_left_of_a_stack_is_not_taken_for_one(project, stack, tmp_path):
    assert f"no stack is running in {tmp_path}" in hello(project, EMBERPOD_DIR=tmp_path)

    shutil.copy(stack.dir / "secrets.json", tmp_path)
    (tmp_path / "run").symlink_to(stack.run_dir)
    assert "no stack is running" in hello(project, EMBERPOD_DIR=tmp_path)

    (tmp_path / "run").unlink()
    (tmp_path / "run").mkdir()
    (tmp_path / "run/state").symlink_to(tmp_path)
    killed = {"url": stack.url, "components": [{"pid": 2**22 + 1}, {"pid": None}]}
    (tmp_path / "run/manifest.json").write_text(json.dumps(killed))
    assert "no stack is running" in hello(project, EMBERPOD_DIR=tmp_path)


def test_it_installs_from_a_git_url(settings, tmp_path):
    """Of the files as they are now, committed or not."""
    source, user = tmp_path / "source", tmp_path / "user"
    git = ["git", "--git-dir", source, "--work-tree", ROOT, "-C", ROOT]
    subprocess.check_call(["git", "init", "-q", "--bare", source])
    subprocess.check_call([*git, "add", "package.json", ".gitignore", "api", SDK, "sdk/tools.json"])
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
    subprocess.check_call([*git, *identity, "commit", "-qm", "Snapshot"])
    user.mkdir()
    (user / "package.json").write_text("{}")
    quietly = ["--prefer-offline", "--no-audit", "--no-fund"]
    subprocess.check_call(["npm", "install", *quietly, f"git+file://{source}"], cwd=user)
    assert hello(user, **settings) == "hello\n"
    assert (user / "node_modules/@emberpod/sdk/sdk/typescript/dist/index.d.ts").exists()


def test_the_root_package_agrees_with_the_sdks():
    root, own = (json.loads((folder / "package.json").read_text()) for folder in (ROOT, SDK))
    for field in (
        "name",
        "version",
        "license",
        "dependencies",
        "peerDependencies",
        "peerDependenciesMeta",
    ):
        assert root[field] == own[field]
    assert root["devDependencies"].items() <= own["devDependencies"].items()
    assert root["exports"] == {k: f"./sdk/typescript{v[1:]}" for k, v in own["exports"].items()}
    version = subprocess.check_output([BIN / "emberpod", "--version"], text=True)
    assert version == f"emberpod {own['version']}\n"
