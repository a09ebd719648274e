"""Tests write a tiny project, and run the real command on it."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from unskip.cli import main

ENVIRONMENTS = Path(os.environ.get("UNSKIP_TEST_ENVIRONMENTS", Path(__file__).parent.parent / ".environments"))
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]


def sides(sample):
    """A sample before and after. One with no `+` or `-` line is a plain file."""
    lines = textwrap.dedent(sample).strip("\n").split("\n")
    margin = int(any(line.startswith(("+", "-")) for line in lines))
    return ["".join(line[margin:] + "\n" for line in lines if not line.startswith(mark)) for mark in "+-"]


class Project:
    def __init__(self, root, state):
        self.root = root
        self.state = state
        """A folder outside the checkout, which the project's tests know as $STATE."""
        self.python = sys.executable
        # With CI set, a machine that has no sandbox runs the tests without asking.
        self.env = {"STATE": str(state), "CI": "true"}

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return self

    def tests(self, content, name="test_a.py"):
        """Writes a test file with the usual imports."""
        head = "import os\nimport sys\nimport unittest\n\nimport pytest\n\n"
        return self.write(name, head + textwrap.dedent(content))

    def read(self, name="test_a.py"):
        return (self.root / name).read_text()

    def git(self, *args, **settings):
        return subprocess.run([*GIT, *args], cwd=self.root, check=True, capture_output=True, **settings).stdout

    def commit(self, message="Start"):
        for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", message]):
            self.git(*step)
        return self

    def environment(self):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        return inherited | {"VIRTUAL_ENV": str(Path(self.python).parent.parent)} | self.env

    def start(self, *args, cwd="."):
        return subprocess.Popen(
            [sys.executable, "-m", "unskip", *args],
            cwd=self.root / cwd,
            env=self.environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )

    def unskip(self, *args, status=0, cwd="."):
        process = self.start(*args, cwd=cwd)
        out, err = process.communicate(timeout=240)
        assert "Traceback" not in err, err
        assert process.returncode == status, out + err
        return subprocess.CompletedProcess(args, status, out, err)

    def report(self, *args, status=0):
        """The JSON of a run. Few passes keep it short; a later --repeat wins."""
        return json.loads(self.unskip("run", "--format", "json", "--repeat", "2", *args, status=status).stdout)

    def run(self, *args, status=0):
        """Each skip's entry, by its reason."""
        return {skip["reason"] or skip["name"]: skip for skip in self.report(*args, status=status)["skips"]}

    def verdicts(self, *args, status=0):
        return {reason: skip["verdict"] for reason, skip in self.run(*args, status=status).items()}

    def pytest(self, *args):
        command = [self.python, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", *args]
        return subprocess.run(command, cwd=self.root, env=self.environment(), capture_output=True, text=True)

    def sample(self, files):
        """Writes files in which `-` lines are to go and `+` lines to come. Returns them as they should end up."""
        wanted = {}
        for name, sample in files.items():
            before, wanted[name] = sides(sample)
            self.write(name, before.encode())
        return wanted

    def patches(self, files, *args):
        """Runs and fixes a sample, checks the files and that the suite is green, and returns the verdicts in order."""
        wanted = self.sample(files)
        verdicts = [skip["verdict"] for skip in self.report("--confirm", "file", *args)["skips"]]
        self.unskip("fix")
        assert {name: self.read(name) if (self.root / name).exists() else "" for name in wanted} == wanted, verdicts
        done = self.pytest()
        assert done.returncode == 0, done.stdout
        return verdicts

    def copy(self, name):
        """The same checkout, as on another machine."""
        other = Project(self.root.parent / name, self.state)
        shutil.copytree(self.root, other.root, ignore=shutil.ignore_patterns(".unskip"))
        other.python, other.env = self.python, self.env | {"MACHINE": name}
        return other

    def dark(self, *args, status=0):
        """The cause on each job, by test."""
        tests = json.loads(self.unskip("dark", "--format", "json", *args, status=status).stdout)["tests"]
        return {test["id"]: {job: stop["cause"] for job, stop in test["jobs"].items()} for test in tests}

    def runs_of(self, name):
        path = self.state / name
        return len(path.read_text()) if path.exists() else 0


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return value


@contextlib.contextmanager
def serving(command, port=None, **settings):
    """A process for the length of a block, once it listens."""

    def listens():
        assert process.poll() is None
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet | settings) as process:
        try:
            wait_for(listens) if port else None
            yield process
        finally:
            process.terminate()


@pytest.fixture
def project(tmp_path):
    for name in ("project", "state"):
        (tmp_path / name).mkdir()
    return Project(tmp_path / "project", tmp_path / "state")


@pytest.fixture
def counting(project):
    """A project whose tests can call `count(name)`, which returns how often that has been called."""
    return project.write(
        "counter.py",
        """
        import os

        def count(name):
            with open(os.path.join(os.environ["STATE"], name), "ab", buffering=0) as log:
                log.write(b".")
                return log.tell()
        """,
    )


@pytest.fixture
def in_process(project, monkeypatch, capsys):
    """Calls the command without a new interpreter, for those that run no test."""
    monkeypatch.chdir(project.root)

    def call(*args, status=0):
        found = main(args)
        output = capsys.readouterr()
        assert found == status, output.err
        return output

    return call


@pytest.fixture
def listed(in_process):
    return lambda *args: json.loads(in_process("list", "--format", "json", *args).out)["skips"]
