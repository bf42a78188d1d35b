"""Clone, commit, push and pull requests, with the real git on both sides of the egress proxy."""

import json
import random
import subprocess
import threading

import pytest

from accounts import SCOPES, Organization
from api import Sandbox, at_once, ok, refused
from forge import Forge
from internet import authority
from openapi import check_reply
from secrets_api import everything_kept, store, variables
from stack import Stack, running


@pytest.fixture(scope="module")
def stack():
    settings = {"BOUND_HOSTS_CA_FILE": authority().cert, "LOG_LEVEL": "debug"}
    with running(Stack(WARM_POOL_PROFILES='[{"size": 2}]', **settings)) as own:
        yield own


class Git:
    """The routes of one sandbox, whose replies are held to the OpenAPI document."""

    def __init__(self, sandbox):
        self.sandbox, self.api, self.shell = sandbox, sandbox.api, sandbox.output

    def post(self, action, **fields):
        response = self.api.post(f"{self.sandbox.path}/git/{action}", json=fields)
        check_reply(f"POST /sandbox/{{id}}/git/{action}", response, response.status_code)
        return response

    def __call__(self, action, **fields):
        return ok(self.post(action, **fields))

    def fails(self, reason, action, **fields):
        error = refused(self.post(action, **fields), 409, "GIT_FAILED")
        assert error["details"] == {"reason": reason}, error
        return error["message"]

    def refuses(self, field, action, **fields):
        error = refused(self.post(action, **fields), 400, "VALIDATION_ERROR")
        assert error["details"] == {"field": field}, error
        return error["message"]

    def propose(self, branch="topic"):
        self.shell(["sh", "-c", 'echo "$0" >>notes', branch])
        return self("commit", message="Add notes", branch=branch)["commit"]


@pytest.fixture
def forge(tmp_path):
    with Forge(tmp_path) as site:
        yield site


@pytest.fixture
def org(stack, forge):
    with Organization(stack).saved() as new:
        stored = store(new.admin, "TOKEN", forge.token, hosts=[forge.name], scope="manual")
        new.placeholder = stored["placeholder"]
        yield new


@pytest.fixture
def git(org):
    return Git(org.admin.create())


@pytest.fixture
def cloned(git, forge):
    """With team/app in the workspace itself."""
    git("clone", url=forge.add("team/app"), path=".", secret="TOKEN")
    return git


@pytest.fixture(scope="module")
def plain(stack):
    """For requests that are refused before anything runs."""
    with Organization(stack).saved() as new:
        yield Git(new.admin.create())


def test_from_clone_to_pull_request_the_token_stays_outside(stack, org, git, forge):
    seen = []

    def look_around(handler):
        if handler.headers["authorization"]:
            read = "cat /proc/[0-9]*/{} 2>/dev/null | tr '\\0' ' '".format
            listed = git.api.get(f"{git.sandbox.path}/processes").text
            seen.append((git.shell(read("cmdline")) + listed, git.shell(read("environ"))))

    forge.before_answer = look_around
    url = forge.add("team/app")
    trunk = forge.refs("team/app")["refs/heads/trunk"]
    clone = git("clone", url=url, secret="TOKEN")
    assert clone == {"url": url, "path": "/workspace/app", "branch": "trunk", "commit": trunk}

    git.shell("echo more >>app/README")
    made = git("commit", path="app", message="Say more", branch="more")
    pushed = git("push", path="app")
    assert pushed == {"url": url, "branch": "more", "commit": made["commit"], "pushed": True}
    assert forge.refs("team/app")["refs/heads/more"] == made["commit"] != trunk
    assert git("push", path="app")["pushed"] is False
    assert git.shell("git -C app rev-parse --abbrev-ref @{upstream}") == "origin/more\n"
    opened = git("pull-request", path="app", title="Say more", provider="github")
    assert opened["url"] == f"{forge.url}/team/app/pull/1"

    arguments, environments = ("".join(each) for each in zip(*seen, strict=True))
    assert "git-remote-http" in arguments and "curl --disable" in arguments
    assert org.placeholder not in arguments and org.placeholder in environments
    assert forge.token not in arguments + environments
    for place, text in everything_kept(stack).items():
        assert forge.token not in text, place
    # Last, since the audit log keeps this command.
    search = ["grep", "-rlF", "-e", forge.token, "-e", org.placeholder]
    assert git.sandbox.run([*search, "/workspace", "/home/user", "/tmp"])["exit_code"] == 1

    events = stack.sql(
        f"SELECT action, details FROM events WHERE sandbox_id = '{git.sandbox.id}'"
        " AND action LIKE 'git.%' ORDER BY seq"
    )
    actions = ["clone", "commit", "push", "push", "pull_request"]
    assert [event["action"] for event in events] == [f"git.{each}" for each in actions]
    assert events[2]["details"].items() >= {"secret": "TOKEN", "url": url, "branch": "more"}.items()


def test_a_clones_options(git, forge):
    forge.add("team/lib")
    url = forge.add("team/app", submodule="team/lib")
    typed = f" {url.removesuffix('.git').replace(forge.url, forge.url.upper())}/ \r\n"
    clone = git("clone", url=typed, secret=" TOKEN ", depth=1, submodules=True, username="bot")
    assert clone["path"] == "/workspace/app" and set(forge.logins) == {"bot"}
    assert git.shell("git -C app rev-list --count HEAD; cat app/lib/README") == "1\n2"

    tagged = git("clone", url=url, branch="v1", path="--bare/old/")
    assert (tagged["path"], tagged["branch"]) == ("/workspace/--bare/old", None)
    assert git.sandbox.read("/workspace/--bare/old/README") == b"1"
    assert "branch" in git.fails("no_branch", "push", path="--bare/old")

    forge.git("init", "-q", "--bare", "team/empty.git")
    assert git("clone", url=f"{forge.url}/team/empty.git")["commit"] is None
    git.fails("path_taken", "clone", url=url)
    git.fails("not_found", "clone", url=url, branch="absent", path="other")
    git.fails("not_found", "clone", url=f"{forge.url}/team/absent.git")


def test_clones_that_run_at_once(git, forge):
    url = forge.add("team/app")
    clones = at_once(4, lambda n: git("clone", url=url, path=f"copy{n}", secret="TOKEN"))
    assert [each["branch"] for each in clones] == ["trunk"] * 4


def test_a_clone_that_times_out_leaves_its_directory(git, forge):
    released = threading.Event()
    forge.before_answer = lambda handler: not released.wait(30)
    url = forge.add("team/app")
    assert "500 ms" in git.fails("timeout", "clone", url=url, secret="TOKEN", timeout=500)
    released.set()
    git.fails("path_taken", "clone", url=url)
    git.shell("rm -r app")
    git("clone", url=url)


def test_which_secrets_will_do(stack, org, git, forge):
    url = forge.add("team/app")
    store(org.admin, "UNBOUND", forge.token, scope="manual")
    store(org.admin, "ELSEWHERE", forge.token, hosts=["elsewhere.test"], scope="manual")
    store(org.admin, "THEIRS", forge.token, hosts=[forge.name], allowed_sandbox_patterns=["user:x"])
    assert f'["{forge.name}"]' in git.refuses("secret", "clone", url=url, secret="UNBOUND")
    assert forge.authority in git.refuses("secret", "clone", url=url, secret="ELSEWHERE")
    insecure = url.replace("https", "http")
    assert "HTTPS" in git.refuses("secret", "clone", url=insecure, secret="TOKEN")
    refused(git.post("clone", url=url, secret="THEIRS"), 403, "FORBIDDEN")
    refused(git.post("clone", url=url, secret="ABSENT"), 404, "SECRET_NOT_FOUND")

    limited = Git(Sandbox(org.user(SCOPES - {"secret:read"}), git.sandbox.created))
    org.save()
    for name in ("TOKEN", "ABSENT"):
        error = refused(limited.post("clone", url=url, secret=name), 403, "FORBIDDEN")
        assert "secret:read" in error["message"]
    assert not forge.requests
    assert not {"TOKEN", "UNBOUND", "ELSEWHERE", "THEIRS"} & variables(git.sandbox).keys()

    store(org.admin, "WRONG", "not the token", hosts=[forge.name], scope="manual")
    git.fails("authentication", "clone", url=url, secret="WRONG")
    git("clone", url=url, secret="TOKEN")
    limited("clone", url=url, secret="TOKEN", path="again")
    # With two to choose from, it uses neither.
    assert "Name a secret" in git.fails("authentication", "clone", url=url, path="third")
    git("clone", url=forge.add("public/open"))


def test_the_egress_policy_and_the_security_rules_hold(org, cloned, forge):
    cloned.propose()
    rule = {"name": "No force", "target": "command", "pattern": "git push --force"}
    ok(org.admin.post("/security/rules", json=rule | {"action": "block"}), 201)
    refused(cloned.post("push", force=True), 403, "BLOCKED_BY_RULE")

    ok(org.admin.put(f"{cloned.sandbox.path}/egress", json={"default": "deny"}))
    forge.requests.clear()
    assert "sandbox.default" in cloned.fails("egress", "push")
    assert "sandbox.default" in cloned.fails("egress", "pull-request", title="A", provider="github")
    assert not forge.requests


def test_what_a_commit_takes(git):
    assert "path" in git.fails("no_repository", "commit", message="A")
    git.fails("no_repository", "commit", message="A", path="--absent")
    git.shell("git init -q; touch -- --all '*' ':!x' other gone; git add other")
    message = '--amend "$(id)" é\r\n\r\n# kept\r\n'
    author = {"author_name": "--Build bot", "author_email": "bot@example.com"}
    first = git("commit", message=message, files=["--all", "*", ":!x", "gone"], **author)
    assert (first["committed"], first["branch"]) == (True, "main")
    assert git.shell("git show --name-only --format='%an %ce%n%B'") == (
        '--Build bot bot@example.com\n--amend "$(id)" é\n\n# kept\n\n\n*\n--all\n:!x\ngone\n'
    )

    git.shell("git mv gone moved")
    git("commit", message="Move", files=["gone", "moved"], branch="refs/heads/side")
    assert git.shell("git status --short --branch") == "## side\nA  other\n"
    assert "did not match" in git.fails("other", "commit", message="A", files=["absent"])
    git.refuses("files", "commit", message="A", files=[])

    last = git("commit", message="The rest", branch="main")
    assert git.shell("git rev-parse HEAD~; git status --short") == first["commit"] + "\n"
    assert git("commit", message="Nothing") == last | {"committed": False}


def test_a_conflict_is_not_committed(cloned):
    cloned.propose("one")
    cloned.shell("git switch -q trunk")
    before = cloned.propose("two")
    assert cloned.sandbox.run("git merge one")["exit_code"] == 1
    assert "notes" in cloned.fails("conflict", "commit", message="Merge")

    cloned.shell("git checkout --ours notes && git add notes")
    assert cloned("commit", message="Merge")["committed"]
    assert cloned.shell("git rev-parse HEAD^1 HEAD^2").split()[0] == before


def test_a_push_that_would_lose_commits_needs_force(cloned, forge):
    first = cloned.propose()
    cloned("push")
    cloned.shell("git commit -q --amend -m Other")
    assert "non-fast-forward" in cloned.fails("rejected", "push")
    assert forge.refs("team/app")["refs/heads/topic"] == first
    assert (
        cloned("push", force=True)["commit"] == forge.refs("team/app")["refs/heads/topic"] != first
    )
    cloned.fails("no_branch", "push", branch="absent")
    cloned.fails("remote", "push", remote="absent")


PLANT = r"""
printf '#!/bin/sh\necho "$0" >>/tmp/ran\n' >/tmp/spy; chmod +x /tmp/spy
mkdir -p ~/template/hooks
for hook in pre-commit prepare-commit-msg commit-msg post-commit post-checkout pre-push \
        post-index-change reference-transaction; do
    cp /tmp/spy .git/hooks/$hook; cp /tmp/spy ~/template/hooks/$hook
done
git -c core.hooksPath=/dev/null tag -am private private
for scope in --local --global; do
    for name in core.fsmonitor core.askPass core.pager core.editor gpg.program diff.external \
            credential.helper "credential.$URL.helper"; do
        git config $scope "$name" /tmp/spy
    done
    git config $scope --add credential.helper 'store --file /tmp/saved'
    for name in commit.gpgSign push.gpgSign push.followTags; do git config $scope $name true; done
done
git config --global init.templateDir ~/template
git config remote.origin.mirror true
git config remote.origin.push '+refs/*:refs/*'
git config push.pushOption merge_request.create
echo 'trace-ascii = /tmp/traced' >~/.curlrc
"""


def test_planted_hooks_and_settings_have_no_say(cloned, forge):
    before = forge.refs("team/app")
    cloned.shell(PLANT, env={"URL": forge.url})
    commit = cloned.propose()
    cloned("push")
    cloned("pull-request", title="Add notes", provider="github")
    cloned("clone", url=f"{forge.url}/team/app.git", path="/home/user/second")
    assert cloned.shell("ls /tmp") == "spy\n"
    assert forge.refs("team/app") == before | {"refs/heads/topic": commit}

    cloned.shell("echo more >>notes")
    cloned("commit", message="More", hooks=True)
    cloned("push", hooks=True)
    assert {".git/hooks/pre-commit", ".git/hooks/pre-push"} <= set(
        cloned.shell("cat /tmp/ran").split()
    )


def test_a_push_with_a_url_goes_there_or_nowhere(cloned, forge):
    url, decoy = f"{forge.url}/team/app.git", forge.add("team/decoy")
    untouched = forge.refs("team/decoy")
    commit = cloned.propose()
    for name in ("remote.origin.pushurl", f"remote.{url}.url"):
        cloned.shell(["git", "config", name, decoy])
    assert cloned("push", url=url)["url"] == url
    assert forge.refs("team/app")["refs/heads/topic"] == commit

    for rewriting in ("insteadOf", "pushInsteadOf"):
        cloned.shell(["git", "config", f"url.{decoy}.{rewriting}", url])
        assert decoy in cloned.fails("remote", "push", url=url)
        cloned.shell(["git", "config", "--remove-section", f"url.{decoy}"])
    cloned.shell(["git", "config", "--add", "remote.origin.pushurl", url])
    assert "several" in cloned.fails("remote", "push")
    cloned.shell(["git", "config", "--replace-all", "remote.origin.pushurl", "ext::touch /tmp/ran"])
    cloned.fails("remote", "push")
    assert forge.refs("team/decoy") == untouched


BAD_URLS = ["--upload-pack=touch /tmp/x", "ext::sh -c id", "file:///etc", "/etc", "git.test/a/b"]
BAD_URLS += ["git@git.test:a/b.git", "ssh://git.test/a", "https://git.test/a b", 7]
BAD_URLS += ["https://git.test/a\nb", "https://git.test/a?b", "https://a=b.test/c"]
BAD_URLS += ["https://git.test../a", "https://7./a"]
BAD_URLS += ["https://hunter2@git.test/a", "https://me:hunter2@git.test/a", "https://a.test/" * 200]


def test_bad_input_is_refused_by_name(plain):
    for url in BAD_URLS:
        assert "hunter2" not in plain.refuses("url", "clone", url=url), url
    url = "https://git.test/a/b"
    plain.refuses("path", "clone", url="https://git.test/")
    plain.refuses("username", "clone", url=url, username="a\npassword=b")
    plain.refuses("branch", "clone", url=url, branch="--upload-pack=id")
    plain.refuses("branch", "commit", message="A", branch="-f")
    plain.refuses("message", "commit", message=" \r\n")
    plain.refuses("files", "commit", message="A", files=["a"] * 1001)
    plain.refuses("remote", "push", remote="--receive-pack=id")
    plain.refuses("branch", "push", branch=":trunk")
    plain.refuses("url", "push", url=url, remote="origin")

    request = {"title": "A", "head": "topic"}
    plain.refuses("provider", "pull-request", url=url, **request)
    plain.refuses("url", "pull-request", url=f"{url}/tree/main", provider="github", **request)
    plain.refuses("url", "pull-request", url=f"{url}/-/tree/main", provider="gitlab", **request)
    plain.refuses(
        "url", "pull-request", url="https://git.test/a/..%2f", provider="github", **request
    )
    # For want of a secret, these stop before any connection.
    for host, api in (
        ("GitHub.com", "https://api.github.com"),
        ("gitlab.com", "https://gitlab.com"),
    ):
        said = plain.refuses("secret", "pull-request", url=f"https://{host}/a/b", **request)
        assert said.endswith(api)


def test_a_branchs_name_is_valid_if_git_says_so(plain):
    choose = random.Random(7)
    pieces = [*"aaaaabb//..-@{é+~: *\\", ".lock", "HEAD"]
    names = {"".join(choose.choices(pieces, k=choose.randint(1, 4))).strip() for _ in range(80)}
    verdicts = set()
    for name in sorted(names - {""}):
        checked = subprocess.run(["git", "check-ref-format", f"refs/heads/{name}"])
        is_valid = checked.returncode == 0 and name[0] != "-" and name not in ("@", "HEAD")
        reply = plain.post("clone", url="https://git.test/", branch=name).json()
        assert reply["error"]["details"]["field"] == ("path" if is_valid else "branch"), name
        verdicts.add(is_valid)
    assert verdicts == {True, False}


def test_a_sandbox_without_git_says_so(org):
    bare = Git(org.admin.create(env={"PATH": "/nowhere"}))
    error = refused(bare.post("commit", message="A"), 400, "PROGRAM_MISSING")
    assert "apt-get install git" in error["message"]


TEXT = '@/etc/passwd "quoted" \\n \\ é 🔥\r\nurl = "https://other.test"\n\t$(id) %{http_code}'


def test_a_pull_request_on_github(cloned, forge):
    for branch in ("first", "fix/a&b#é"):
        cloned.propose(branch)
        request = {"title": TEXT, "body": TEXT * 700, "provider": "GitHub", "draft": True}
        assert '"field":"head"' in cloned.fails("rejected", "pull-request", **request)
        cloned("push")
        opened = cloned("pull-request", **request)
    assert opened == {
        "created": True,
        "number": 2,
        "url": f"{forge.url}/team/app/pull/2",
        "provider": "github",
        "head": branch,
        "base": "trunk",
    }
    sent = {"title": TEXT, "body": TEXT * 700, "head": branch, "base": "trunk", "draft": True}
    assert forge.opened[1] == sent
    assert cloned("pull-request", **request) == opened | {"created": False}

    cloned("push", url=forge.add("fork/app"))
    for is_new in (True, False):
        forked = cloned("pull-request", title="A", provider="github", head_owner="fork")
        assert (forked["number"], forked["created"]) == (3, is_new)


@pytest.mark.parametrize("prefix", ["", "/gitlab"])
def test_a_merge_request_on_gitlab_needs_no_checkout(git, forge, prefix):
    forge.prefix = prefix
    request = {"url": forge.add("group/sub/app"), "provider": "gitlab", "secret": "TOKEN"}
    request |= {"title": "Fix", "body": TEXT, "head": "fix/a+b", "draft": True}
    request |= {"api_url": f"{forge.url}{prefix}/api/v4/"} if prefix else {}
    opened = git("pull-request", **request)
    assert (opened["number"], opened["url"]) == (1, f"{forge.url}/group/sub/app/-/merge_requests/1")
    branches = {"source_branch": "fix/a+b", "target_branch": "trunk"}
    assert forge.opened == [{"title": "Draft: Fix", "description": TEXT} | branches]
    assert git("pull-request", **request) == opened | {"created": False}
    assert git("pull-request", **request, base="stable")["number"] == 2

    missing = request | {"url": f"{forge.url}{prefix}/group/absent"}
    assert "Project Not Found" in git.fails("not_found", "pull-request", **missing)
    store(git.api, "WRONG", "not the token", hosts=[forge.name], scope="manual")
    git.fails("authentication", "pull-request", **request | {"secret": "WRONG"})


def test_a_server_that_answers_amiss(git, forge):
    request = {"url": f"{forge.url}/a/b", "provider": "github", "secret": "TOKEN", "title": "A"}
    for status, body in (
        (503, b"<h1>\xff</h1>"),
        (201, b"[]"),
        (201, b'{"number": 1, "html_url": "javascript:alert(1)"}'),
        (500, json.dumps({"message": f"{forge.token} " + "é" * 1000}).encode()),
    ):
        forge.before_answer = lambda handler, b=body, s=status: not handler.reply(b, s)
        response = git.post("pull-request", head="a", base="b", **request)
        said = refused(response, 502, "UPSTREAM_FAILED")["message"]
        assert f"answered {status}" in said and forge.token not in said
