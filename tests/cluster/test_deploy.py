"""`emberpod deploy` on a cluster. It waits for no pod."""

import json
import os

from cli import Cli


def test_it_installs_upgrades_and_removes_a_release(release, tmp_path):
    cli = Cli(**{name: os.environ[name] for name in ("KUBECONFIG",) if name in os.environ})
    (tmp_path / "values.json").write_text(json.dumps(release.values()))
    where = ("--namespace", release.namespace)
    values = ("--values", tmp_path / "values.json")

    assert "kind: Deployment" in cli("deploy", "install", *where, *values, "--dry-run")
    assert "not found" in cli.run("deploy", "status", *where, status=1).complaint
    cli("deploy", "install", *where, *values, "--", "--wait=hookOnly")
    cli("deploy", "install", *where, "--set", "registrationOpen=true", "--", "--wait=hookOnly")
    state = cli.json("deploy", "status", *where)
    assert (state["version"], state["config"]["registrationOpen"]) == (2, True)
    assert state["config"]["sandbox"]["namespace"] == release.sandbox_namespace
    cli("deploy", "uninstall", *where, "--yes")
    cli.run("deploy", "status", *where, status=1)
