"""`unskip bot` as the steps of an Actions run, against a stand-in for GitHub."""

import itertools
import json
import subprocess
from pathlib import Path

import github
import pytest
from conftest import ENVIRONMENTS, Project

HOME = Path(__file__).parent.parent
SETTINGS = """
repeat = 2
[bot]
name = "ci"
[jobs.cpu]
"""
OTHERS = """
[jobs.tpu]
workflow = "tpu.yml"
[jobs.s390x]
trigger = ["sh", "-c", "echo $UNSKIP_JOB $UNSKIP_SHA $UNSKIP_TOKEN > $STATE/triggered"]
"""


class Workflow:
    def __init__(self, project, forge):
        self.project, self.forge, self.runs = project, forge, itertools.count(1)
        self.remote = project.state / "owner/shop.git"
        subprocess.run(["git", "init", "-q", "--bare", self.remote], check=True)
        self.env = {
            "GITHUB_REPOSITORY": "owner/shop",
            "GITHUB_SERVER_URL": project.state.as_uri(),
            "GITHUB_API_URL": forge.address,
            "RUNNER_TEMP": str(project.state),
        }

    def push(self, ref):
        self.project.commit(ref).git("push", "-qf", self.remote, f"HEAD:{ref}")
        return self.project.git("rev-parse", "HEAD").decode().strip()

    def step(self, *args, root=None, status=0, **env):
        runner = Project(root or self.project.state / f"runner{next(self.runs)}", self.project.state)
        runner.root.mkdir(exist_ok=True)
        runner.env |= self.env | env
        return runner.unskip("bot", *args, status=status)

    def plan(self, event, payload):
        files = {"GITHUB_EVENT_PATH": self.project.state / "event", "GITHUB_OUTPUT": self.project.state / "output"}
        files["GITHUB_EVENT_PATH"].write_text(json.dumps(payload))
        files["GITHUB_OUTPUT"].write_text("")
        run = str(next(self.runs))
        env = {"GITHUB_EVENT_NAME": event, "GITHUB_RUN_ID": run, "GITHUB_RUN_NUMBER": run}
        self.step(UNSKIP_TOKEN=github.TOKEN, **env, **{name: str(path) for name, path in files.items()})
        return json.loads(files["GITHUB_OUTPUT"].read_text().removeprefix("tasks="))

    def command(self, author, text):
        issue = {"number": 1, "pull_request": {"url": ""}}
        return self.plan(
            "issue_comment", {"action": "created", "issue": issue, "comment": self.forge.comment(1, author, text)}
        )

    def finish(self, tasks):
        for task in tasks:
            self.step("work", task["id"])
        self.step("post", UNSKIP_TOKEN=github.TOKEN, UNSKIP_TASKS=json.dumps(tasks))

    def said(self, *words):
        own = (c["body"] for c in self.forge.comments if c["user"]["login"] == github.ACCOUNT)
        return [body for body in own if all(word in body for word in words)]


@pytest.fixture
def workflow(project):
    project.write("unskip.toml", SETTINGS).tests('@pytest.mark.skip("see #7")\ndef test():\n    assert os\n')
    with github.running() as forge:
        yield Workflow(project, forge)


def test_jobs_run_without_the_token_and_another_step_posts(workflow, project):
    forge = workflow.forge
    project.write("unskip.toml", SETTINGS + OTHERS)
    workflow.push("refs/heads/main")
    project.tests("def test():\n    raise ValueError('@everyone')\n", "test_b.py")
    pull = forge.pull("author", "change", sha := workflow.push("refs/pull/1/head"))
    for number in range(120):
        forge.comment(1, "author", "<!-- unskip greeting -->" * (number == 0))
    forge.limited = 2
    for action in ("opened", "reopened"):
        assert workflow.plan("pull_request_target", {"action": action, "pull_request": pull}) == []
    assert len(workflow.said("No skip has changed", "`@ci run ci [cpu, tpu]`")) == len(workflow.said()) == 1

    assert workflow.command("stranger", "/test cpu") == []
    superseded, tasks = workflow.command("author", "/test cpu"), workflow.command("maintainer", "@ci run ci [all]")
    assert forge.dispatches == [("tpu.yml", {"ref": "main", "inputs": {"pull_request": "1", "sha": sha}})]
    assert (project.state / "triggered").read_text().split() == ["s390x", sha]
    assert "could read it" in workflow.step("work", tasks[0]["id"], UNSKIP_TOKEN=github.TOKEN, status=1).stderr
    workflow.finish(tasks)
    workflow.step("post", UNSKIP_TOKEN=github.TOKEN, UNSKIP_TASKS=json.dumps(superseded))
    assert forge.statuses[-1] == (sha, "unskip/cpu", "failure")
    assert len(workflow.said("cancelled")) == len(workflow.said("failed after", "`ValueError: @everyone`")) == 1

    (running,) = workflow.command("author", "/test cpu")
    pull["head"]["sha"] = workflow.push(project.write("more.py", "") and "refs/pull/1/head")
    workflow.plan("pull_request_target", {"action": "synchronize", "pull_request": pull})
    assert forge.cancelled == [running["build"]]
    pull["author_association"] = "FIRST_TIME_CONTRIBUTOR"
    assert workflow.command("author", "/test cpu") == []


def test_one_pull_request_is_kept_up_to_date(workflow, project):
    forge = workflow.forge
    workflow.push("refs/heads/main")
    workflow.finish(workflow.plan("schedule", {}))
    assert [(pull["title"], "Closes #7" in pull["body"]) for pull in forge.pulls.values()] == [
        ("Turn 1 test back on", True)
    ]

    project.tests('@pytest.mark.skip("b")\ndef test():\n    assert sys\n', "test_b.py")
    workflow.push("refs/heads/main")
    propose = {"root": project.root, "UNSKIP_TOKEN": github.TOKEN}
    project.report()
    assert "--confirm suite" in workflow.step("propose", **propose, status=1).stderr
    project.report("--confirm", "suite")
    workflow.step("propose", **propose)
    assert [pull["title"] for pull in forge.pulls.values()] == ["Turn 2 tests back on"]
    assert b"skip" not in project.git("--git-dir", workflow.remote, "show", "unskip/patch:test_b.py")


@pytest.mark.skipif(not (ENVIRONMENTS / "forge").exists(), reason="needs .ci/programs")
def test_the_workflows_pass_actionlint_with_the_action(project):
    project.write("action.yml", (HOME / "action.yml").read_bytes())
    for path in (HOME / "examples/workflows").iterdir():
        project.write(f".github/workflows/{path.name}", path.read_bytes().replace(b"OWNER/unskip@main", b"./"))
    done = subprocess.run(
        [ENVIRONMENTS / "forge/bin/actionlint"], cwd=project.commit().root, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "")
