"""OCI images, under podman or docker."""

import os
import re
import tempfile
from pathlib import Path

from unskip.environments import inputs, tools
from unskip.errors import JobError
from unskip.model.jobs import Job, Setup
from unskip.project.tree import Tree

_CACHED = "localhost/unskip-env:{}"
_ABSENT = re.compile(r"manifest unknown|name unknown|not found", re.IGNORECASE)


def identity(image: str) -> str:
    return tools.ask(tools.engine(), "image", "inspect", "--format", "{{.Id}}", image).removeprefix("sha256:")


def fetched(image: str, *, pull: bool) -> str:
    """The id of an image that someone else builds."""
    if not identity(image) and pull:
        tools.do(f"pulling {image}", tools.engine(), "pull", image)
    if found := identity(image):
        return found
    raise JobError(f"the image {image} is not here. Pull it.")


def pull(reference: str) -> bool:
    """Whether the registry has it. Any other failure is an error, so that a broken login costs no long build."""
    try:
        tools.do(f"pulling {reference}", tools.engine(), "pull", reference)
    except JobError as error:
        if _ABSENT.search(str(error)):
            return False
        raise
    return True


def push(reference: str) -> None:
    try:
        tools.do(f"pushing {reference}", tools.engine(), "push", reference)
    finally:
        tools.ask(tools.engine(), "rmi", reference)


def remove_image(key: str) -> None:
    tools.ask(tools.engine(), "rmi", _CACHED.format(key))


def run_command(job: Job, image: str, root: Path | None, *, every_device: bool) -> list[str]:
    """With `root`, the checkout is mounted at its own path. A machine that only builds may lack the devices."""
    assert job.setup
    mounts = {root: "ro" if job.sandboxed else "rw"} if root and ":" not in str(root) else {}
    mounts |= {(root / path).resolve(): "rw" for path in job.writable} if root and mounts else {}
    devices = [device for device in job.setup.devices if every_device or os.path.exists(device.partition(":")[0])]
    return [
        *(tools.engine(), "run", "--rm", "--interactive", "--entrypoint=", "--log-driver=none"),
        *(["--security-opt=label=disable"] if mounts else []),  # SELinux would hide the mounts.
        *(f"--volume={path}:{path}:{mode}" for path, mode in mounts.items()),
        *(f"--device={device}" for device in devices),
        *job.setup.container_args,
        image,
    ]


class Image:
    """The build sees only its declared inputs, so the key cannot miss one."""

    def __init__(self, setup: Setup, tree: Tree) -> None:
        self._setup = setup
        self._root = tree.root
        self._files = inputs.declared([setup.recipe, *setup.inputs], tree)
        self.key = inputs.key(tree.root, self._files, setup.recipe)
        self._name = _CACHED.format(self.key)
        self._draft = f"{self._name}-draft-{inputs.key(tree.root, (), tree.root)[:6]}"
        self._remote = f"{setup.registry}:{self.key}"

    def found(self) -> str:
        return identity(self._name)

    def build(self) -> str:
        with tempfile.TemporaryDirectory(prefix="unskip-") as context:
            inputs.copy(self._root, self._files, Path(context))
            arguments = ("--force-rm", "--file", os.path.join(context, self._setup.recipe), "--tag", self._draft)
            tools.do("its build, which sees only `recipe` and `inputs`,", tools.engine(), "build", *arguments, context)
        return identity(self._draft)

    def pull(self) -> str:
        if not pull(self._remote):
            return ""
        tools.do("naming its image", tools.engine(), "tag", self._remote, self._draft)
        tools.ask(tools.engine(), "rmi", self._remote)
        return identity(self._draft)

    def keep(self) -> None:
        tools.do("naming its image", tools.engine(), "tag", self._draft, self._name)

    def discard(self) -> None:
        tools.ask(tools.engine(), "rmi", self._draft)

    def push(self) -> None:
        tools.do("naming its image", tools.engine(), "tag", self._name, self._remote)
        push(self._remote)
