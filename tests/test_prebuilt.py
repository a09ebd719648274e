"""`unskip env`, with real uv, real podman and a real registry."""

import json
import platform
import shutil
import subprocess
import tarfile

import pytest
from conftest import ENVIRONMENTS, free_port, serving, wait_for

from unskip.forge import work
from unskip.forge.tasks import Task
from unskip.project.settings import JobSettings, Settings

SYSTEM = ENVIRONMENTS / "systems" / {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), "")
REGISTRY = ENVIRONMENTS / "registry/usr/bin/docker-registry"
PACKAGE = {
    "pyproject.toml": '[project]\nname = "ops"\nversion = "1"\n[build-system]\nrequires = ["flit_core"]\n'
    'build-backend = "flit_core.buildapi"\n',
    "ops/__init__.py": '"""Operators."""\nONE = 1\n',
    "tests/test_ops.py": 'import ops, pytest\n@pytest.mark.skip("a")\ndef test():\n'
    '    assert "-packages" in ops.__file__\n',
}
RECIPE = """
FROM localhost/base
COPY ops /usr/lib/python3/dist-packages/ops
COPY kernel.c /
RUN ["python3", "-c", "open('/usr/lib/python3/dist-packages/ops/kernel.bin', 'w').write(open('/kernel.c').read())"]
"""


def env(project, *args, status=0):
    found = json.loads(project.unskip("env", *args, "--format", "json", status=status).stdout)
    return [row["state"] for row in found["environments"]] or " ".join(found["errors"].values())


@pytest.fixture
def package(project):
    for name, content in PACKAGE.items():
        project.write(name, content.replace('version = "1"', 'version = "1"\ndescription = ""'))
    return project


@pytest.fixture
def registry(package, tmp_path):
    """Its address. podman gets a store of its own, with a base image in it."""
    if not (shutil.which("podman") and REGISTRY.exists() and SYSTEM.exists()):
        pytest.skip("needs .ci/programs")
    address = f"127.0.0.1:{free_port()}"
    files = {
        "CONTAINERS_CONF": '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n'
        f'tmp_dir = "{tmp_path}/libpod"\n'
        '[containers]\nnetns = "none"\ndefault_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]\n',
        "CONTAINERS_STORAGE_CONF": f'[storage]\ndriver = "vfs"\ngraphroot = "{tmp_path}/images"\n'
        f'runroot = "/tmp/unskip-podman-{address[10:]}"\n',
        "CONTAINERS_REGISTRIES_CONF": f'[[registry]]\nlocation = "{address}"\ninsecure = true\n',
        "REGISTRY": f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {tmp_path}/blobs}}}}\n"
        f"http: {{addr: '{address}'}}",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    package.env |= {name: str(tmp_path / name) for name in files if name != "REGISTRY"} | {
        "BUILDAH_ISOLATION": "chroot"
    }
    with tarfile.open(tmp_path / "base.tar", "w") as base:
        base.add(SYSTEM, ".")
    podman(package, "import", tmp_path / "base.tar", "localhost/base")
    with serving([REGISTRY, "serve", tmp_path / "REGISTRY"], int(address[10:])):
        yield address
    podman(package, "rmi", "--all", "--force")
    shutil.rmtree(f"/tmp/unskip-podman-{address[10:]}", ignore_errors=True)


def podman(project, *args):
    return subprocess.run(
        ["podman", *args], env=project.environment(), capture_output=True, text=True, check=True
    ).stdout


def test_an_image_is_built_once_verified_and_shared(package, registry):
    job = 'recipe = "Containerfile"\ninputs = ["ops", "kernel.c"]\nartifacts = ["ops/*.bin"]\n'
    job += f'registry = "{registry}/ops"'
    package.write("unskip.toml", f"[jobs.gpu]\n{job}\ndevices = ['/dev/zero:/dev/gpu0']\n")
    package.write("Containerfile", RECIPE).write("kernel.c", "")
    assert "hollow: the artifact ops/*.bin is empty" in env(package, "build", status=3)
    assert "hollow" in env(package, "push", status=3)
    assert "unskip-env" not in podman(package, "images")

    package.write("kernel.c", "one")
    assert env(package, "build") == ["built"]
    package.write(
        "tests/test_more.py",
        """
        import os, pytest
        @pytest.mark.skip("device")
        def test_device():
            assert os.path.exists("/dev/gpu0") and "STATE" not in os.environ
        @pytest.mark.skip("writes")
        def test_writes():
            open("kernel.c", "w").close()
        """,
    )
    assert env(package, "build") == ["cached"]
    assert package.verdicts("--confirm", "file") == {"a": "stale", "device": "stale", "writes": "held"}
    assert env(package, "push") == ["pushed"]

    package.write("kernel.c", "two")
    assert "is not built here or in" in env(package, "pull", status=3)
    assert env(package, "build") == ["built"]
    assert env(package, "list") == ["current", "old"]
    assert env(package, "prune") == ["deleted"]
    package.write("kernel.c", "one")
    assert env(package, "list") == ["not built", "old"]
    assert env(package, "build") == ["pulled"]
    assert podman(package, "ps", "--all", "--quiet") == ""


def test_a_hollow_image_from_elsewhere_is_refused(package, registry):
    package.write("unskip.toml", '[jobs.gpu]\nimage = "localhost/base"\nimports = { ops = "wheel" }\n')
    report = package.report(status=3)
    assert "ops is not installed, so the checkout would stand in for it" in report["jobs"][0]["error"]
    assert report["skips"][0]["verdict"] == "unproven"


def test_a_uv_environment_follows_its_inputs_and_not_the_tests(package):
    package.write("requirements.txt", "pytest\r\n").write(
        "unskip.toml", '[jobs.a]\nrequirements = ["-r requirements.txt", "."]'
    )
    builders = [package.start("env", "build") for _ in range(2)]
    assert sorted(builder.communicate()[0].split()[2] for builder in builders) == ["built", "cached"]
    assert sorted(path.name for path in package.root.iterdir() if path.is_dir()) == [".unskip", "ops", "tests"]
    package.write("tests/test_new.py", "def test():\n    assert True\n")
    assert env(package, "build") == ["cached"]
    assert package.verdicts() == {"a": "stale"}

    package.write("tests/__init__.py", "")
    assert "the checkout shadows the wheel" in package.report(status=3)["jobs"][0]["error"]
    package.write("ops/__init__.py", "ONE = 2\n")
    assert env(package, "list") == ["not built", "old"]
    assert env(package, "prune") == ["deleted"]


def test_a_killed_or_failing_build_leaves_no_environment(package):
    check = "echo . > $STATE/checking; test -e $STATE/go || sleep 60; test -s $STATE/go"
    package.write("unskip.toml", f"[jobs.a]\nrequirements = ['pytest']\nchecks = ['{check}']")
    builder = package.start("env", "build")
    wait_for(lambda: package.runs_of("checking"))
    builder.kill()
    builder.communicate()
    assert env(package, "list") == ["not built"]
    (package.state / "go").touch()
    assert "fails the check" in env(package, "build", status=3)
    assert not list(package.root.glob(".unskip/envs/*/bin"))
    (package.state / "go").write_text("yes")
    assert env(package, "build") == ["built"]


def test_a_uv_environment_goes_through_a_registry(package, registry):
    package.write("unskip.toml", f'[jobs.a]\nrequirements = ["pytest", "."]\nregistry = "{registry}/venv"')
    assert env(package, "push") == ["pushed"]
    other = package.copy("other")
    assert env(other, "pull") == ["pulled"]
    assert other.verdicts() == {"a": "stale"}


def test_a_pull_requests_code_is_sealed_off_in_each_place(package, registry, monkeypatch):
    (secret := package.state / "secret").write_text("hidden")
    nosy = f"import os\nassert 'STATE' not in os.environ\ntry:\n    open('{secret}')\nexcept OSError:\n    pass\n"
    nosy += "else:\n    raise SystemExit('it can read')\n"
    package.write("tests/test_ops.py", nosy + "def test():\n    open('left', 'w')\n")
    build = '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    package.write("pyproject.toml", package.read("pyproject.toml").partition("[build-system]")[0] + build)
    package.write("backend.py", nosy + "from flit_core.buildapi import *\n")
    for name, value in package.env.items():
        monkeypatch.setenv(name, value)
    jobs = {
        "image": JobSettings(image="localhost/base"),
        "uv": JobSettings(requirements=("pytest", "-e .")),
        "prefix": JobSettings(prefix=("env",)),
    }
    results = [
        work.do(Task("test", "", 1, "", "", job), Settings(jobs=jobs), package.root, package.state) for job in jobs
    ]
    assert [(result.error[:35], result.counts) for result in results] == [
        ("", {"passed": 1}),
        ("", {"passed": 1}),
        ("a pull request's code does not run ", {}),
    ]
    assert not (package.root / "left").exists()
