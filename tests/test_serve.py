"""`unskip serve` against a real Gitea."""

import hashlib
import hmac
import json
import sys

import gitea
import httpx
import pytest
from conftest import free_port, serving, wait_for

from unskip.forge.api import Api
from unskip.forge.repository import Repository
from unskip.probe import sandbox

pytestmark = pytest.mark.skipif(not (gitea.PROGRAM.exists() and sandbox.is_available()), reason="needs .ci/programs")
SECRET = "a-secret-for-the-webhook"
REPO = "/repos/owner/shop"
SETTINGS = """
repeat = 2
[jobs.unix-cpu]
on-push = true
[jobs.unix-gpu]
env = { GPU = "1" }
"""
TESTS = """
@pytest.mark.skip("see #1")
def test_mended():
    assert os

def test_gpu():
    assert not os.environ.get("GPU")
"""
NOSY = """
import glob

def test_nothing_can_be_read():
    seen = repr(os.environ)
    for path in [*glob.glob("/proc/*/environ"), "{token}"]:
        try:
            seen += repr(open(path, "rb").read())
        except OSError:
            pass
    assert "UNSKIP_" + "TOKEN" not in seen and "UNSKIP_WEBHOOK" + "_SECRET" not in seen
"""


def test_the_whole_story(project):
    with gitea.running("owner", "helper", "newcomer", "stranger") as (site, owner, bot, newcomer, stranger):
        port = free_port()
        owner("POST", "/user/repos", name="shop", default_branch="main")
        owner("PUT", f"{REPO}/collaborators/helper", permission="write")
        config = {"url": f"http://127.0.0.1:{port}/", "content_type": "json", "secret": SECRET}
        events = ["pull_request", "pull_request_sync", "pull_request_comment", "issue_comment", "issues"]
        owner("POST", f"{REPO}/hooks", type="gitea", active=True, config=config, events=events)

        def push(person, repository, branch):
            project.commit(f"To {branch}").git("push", "-qf", person.remote(repository), f"HEAD:refs/heads/{branch}")
            return project.git("rev-parse", "HEAD").decode().strip()

        def said(number, *words):
            bodies = (
                c["body"] for c in owner("GET", f"{REPO}/issues/{number}/comments") if c["user"]["login"] == "helper"
            )
            return [body for body in bodies if all(word in body for word in words)]

        def comment(person, text, *answer):
            before = len(said(2, *answer))
            person("POST", f"{REPO}/issues/2/comments", body=text)
            return wait_for(lambda: said(2, *answer)[before:])[0]

        def statuses(sha):
            return {
                each["context"]: each["status"]
                for each in owner("GET", f"{REPO}/commits/{sha}/status")["statuses"] or ()
            }

        def server():
            command = [sys.executable, "-m", "unskip", "serve", "--forge-url", site, "--port", port]
            env = project.environment() | {"UNSKIP_TOKEN": bot.token, "UNSKIP_WEBHOOK_SECRET": SECRET}
            return serving(command, port, cwd=project.state, env=env, stderr=None)

        main = push(owner, project.write("unskip.toml", SETTINGS).tests(TESTS) and "owner/shop", "main")
        (project.state / "token.env").write_text(f"UNSKIP_TOKEN={bot.token}")
        with server() as process:
            owner("POST", f"{REPO}/issues", title="A bug")
            wait_for(lambda: not owner("GET", REPO)["empty"])
            newcomer("POST", f"{REPO}/forks", name="shop")
            project.write("unskip.toml", "[jobs.mine]").tests(
                NOSY.format(token=project.state / "token.env"), "test_b.py"
            )
            project.tests("@pytest.mark.skip\ndef test_new():\n    assert os\n", "test_c.py")
            first = push(newcomer, "newcomer/shop", "change")
            newcomer("POST", f"{REPO}/pulls", title="A change", head="newcomer:change", base="main")
            wait_for(lambda: said(2, "1 skip added", "gives no reason", "`unix-cpu`, `unix-gpu`", "first contribution"))

            comment(stranger, "@helper run ci [all]", "Only the author")
            comment(newcomer, "@helper ok to test\n/test unix-cpu", "first contribution")
            assert statuses(first) == {}
            comment(owner, "@helper ok to test", "can now command")
            comment(newcomer, "@Helper  run ci [UNIX-gpu, mine]", "Triggered `unix-gpu`", "Unknown job: `mine`")
            wait_for(lambda: statuses(first) == {"unskip/unix-cpu": "success", "unskip/unix-gpu": "failure"})
            wait_for(lambda: said(2, "`unix-cpu` build 1", "started at", "passed after", "2 passed"))
            wait_for(lambda: said(2, "`unix-gpu` build 2", "failed after", "test_a.py::test_gpu"))
            comment(newcomer, "@helper unskip test_a.py", "Turn 1 test back on", '-@pytest.mark.skip("see #1")')

            project.tests("def test_long():\n    __import__('time').sleep(500)\n", "test_c.py")
            second = push(newcomer, "newcomer/shop", "change")
            wait_for(lambda: said(2, second[:10], "started at"))
            project.tests("def test_short():\n    __import__('time').sleep(3)\n", "test_c.py")
            third = push(newcomer, "newcomer/shop", "change")
            wait_for(lambda: said(2, second[:10], "cancelled") and said(2, third[:10], "started at"))
            process.kill()
        assert statuses(third) == {"unskip/unix-cpu": "pending"}

        with server():
            wait_for(lambda: statuses(third) == {"unskip/unix-cpu": "success"})
            assert statuses(second) == {"unskip/unix-cpu": "error"}
            assert len(said(2, "unskip greeting")) == len(said(2, "No skip has changed")) == 1

            def deliver(body, secret=SECRET, **headers):
                signature = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
                headers |= {"X-GitHub-Event": "star"} | ({"X-Hub-Signature-256": signature} if secret else {})
                return httpx.post(config["url"], content=body, headers=headers).status_code

            body = json.dumps({"repository": {"full_name": "owner/shop"}}).encode()
            assert [deliver(body, ""), deliver(body, "wrong"), deliver(b"[]"), deliver(b" " * 2**25)] == [
                401,
                401,
                400,
                413,
            ]
            assert [deliver(body, **{"X-GitHub-Delivery": name}) for name in "aab"] == [202, 200, 200]

            project.git("checkout", "-q", main)
            project.write("unskip.toml", SETTINGS + "[bot]\npropose-every-hours = 0.003\n")
            push(owner, "owner/shop", "main")
            owner("PATCH", f"{REPO}/issues/1", state="closed")
            wait_for(lambda: said(1, "Turn 1 test back on", '-@pytest.mark.skip("see #1")'))
            (pull,) = wait_for(
                lambda: [p for p in owner("GET", f"{REPO}/pulls?state=open") if p["user"]["login"] == "helper"]
            )
            assert "Closes #1" in pull["body"] and "the whole suite" in pull["body"]
            project.git("fetch", "-q", owner.remote("owner/shop"), pull["head"]["ref"])
            project.git("checkout", "-q", "FETCH_HEAD")
            assert "skip" not in project.read()
            own = push(owner, project.write("NOTES", "mine") and "owner/shop", pull["head"]["ref"])
            wait_for(lambda: said(pull["number"], "A person has committed"))
            assert owner("GET", f"{REPO}/pulls/{pull['number']}")["head"]["sha"] == own


def test_write_access_in_an_organization_without_being_its_admin():
    with gitea.running("owner", "helper", "writer", "reader", "guest", "visitor") as (site, owner, bot, *_):
        owner("POST", "/orgs", username="team")
        owner("POST", "/orgs/team/repos", name="shop")
        for level, members in {"write": ["helper", "writer"], "read": ["reader"]}.items():
            units = dict.fromkeys(["repo.code", "repo.pulls", "repo.issues"], level)
            team = owner(
                "POST",
                "/orgs/team/teams",
                name=level,
                permission=level,
                units_map=units,
                includes_all_repositories=True,
            )
            for member in members:
                owner("PUT", f"/teams/{team['id']}/members/{member}")
        owner("PUT", "/repos/team/shop/collaborators/guest", permission="write")
        owner("PUT", "/repos/team/shop/collaborators/visitor", permission="read")
        repository = Repository(Api.of_site(site, bot.token), "team/shop", "helper")
        assert list(filter(repository.can_write, ["owner", "writer", "reader", "guest", "visitor"])) == [
            "owner",
            "writer",
            "guest",
        ]
