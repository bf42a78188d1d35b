"""The package as its users get it: installed, and following its manual."""

import re
import shutil
import subprocess
from pathlib import Path

import emberpod
import pytest

from stack import BIN, ROOT, clean_environment

INSTALL = Path(__file__).with_name("install")


def snippets(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S))


def run(project, script, cwd, **variables):
    return subprocess.check_output(
        [project / "venv/bin/python", "-W", "error", "-c", script],
        cwd=cwd,
        env=clean_environment(**variables),
        text=True,
    )


def test_the_manual(projects, stack, key, tmp_path):
    script = snippets("docs/python.md")
    said = run(projects("python"), script, tmp_path, EMBERPOD_URL=stack.url, EMBERPOD_API_KEY=key)
    version, _, *lines = said.splitlines()
    assert version.startswith("Python 3.")
    promised = re.findall(r"print\(.*  # (.*)", script)
    assert len(promised) > 15
    assert lines == promised


@pytest.mark.parametrize("source", ["sdist", "git"])
def test_it_installs_and_finds_the_local_stack(source, projects, stack, tmp_path):
    (package,) = projects("python").glob("dist/*.tar.gz")
    if source == "git":
        shutil.copytree(ROOT / "sdk/python", tmp_path / "repository/sdk/python")
        identity = "-c user.name=Test -c user.email=test@example.invalid"
        commit = f"git init -q && git add . && git {identity} commit -qm SDK"
        subprocess.check_call(commit, shell=True, cwd=tmp_path / "repository")
        package = f"git+file://{tmp_path}/repository#subdirectory=sdk/python"
    subprocess.check_call([INSTALL, tmp_path, package])
    said = run(tmp_path, snippets("sdk/python/README.md"), tmp_path, EMBERPOD_DIR=stack.dir)
    assert said.startswith("Python 3.")
    (installed,) = tmp_path.glob("venv/lib/*/site-packages/emberpod")
    assert (installed / "py.typed").exists()
    tools = (installed / "integrations/tools.json").read_text()
    assert tools == (ROOT / "sdk/tools.json").read_text()


def test_its_version_is_the_servers():
    said = subprocess.check_output([BIN / "emberpod", "--version"], text=True)
    assert emberpod.__version__ == said.split()[-1]
