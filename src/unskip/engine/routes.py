"""The command that reaches each kind of job. A new kind is one more branch here."""

import os
import sys
from dataclasses import replace

from unskip import environments
from unskip.environments import images
from unskip.environments.venvs import base_interpreter
from unskip.errors import JobError
from unskip.jobs import qemu, seal
from unskip.jobs.hosts import Here, Host
from unskip.jobs.remote import Remote, Route
from unskip.model.jobs import Job, Setup
from unskip.project import state
from unskip.project.tree import Tree

_NOWHERE = os.path.join(os.devnull, "checkout")


async def open_host(job: Job, environment: str, tree: Tree, sealed_home: str, *, every_device: bool) -> Host:
    """With `sealed_home`, the code is not trusted: it gets a copy of the checkout, and that folder to work in."""
    setup, root = job.setup or Setup(), tree.root
    checkout = _NOWHERE if sealed_home else setup.checkout or str(root)
    must_exist = bool(setup.checkout) and not sealed_home
    if setup.is_container:
        command = images.run_command(
            job, environment, root if checkout == str(root) else None, every_device=every_device
        )
        return await Remote.open(job, Route(command, checkout, confines=True, must_exist=must_exist), tree)
    if setup.prefix:
        if sealed_home:
            raise JobError("a pull request's code does not run behind a `prefix`, where no sandbox can hold it.")
        return await Remote.open(job, Route(setup.prefix, checkout, shell=True, must_exist=must_exist), tree)
    python = environment or job.python
    if setup.rootfs:
        state.prepare(root)
        python = qemu.interpreter(job.python, setup, root, environments.folder(root) / "qemu")
        job = replace(job, writable=(*job.writable, *qemu.devices(setup, root)))
    if not sealed_home:
        return Here(replace(job, python=python), root, state.state_folder(root) / "cache")

    if setup.rootfs:
        readable, agent = [*qemu.paths(setup, root), python], seal.installation(sys.executable)
    else:
        agent = seal.installation(base_interpreter(job.python) if environment else python)
        readable, python = ([os.path.dirname(os.path.dirname(python))], python) if environment else ([], agent[0])
    route = Route(
        seal.command(sealed_home, [*readable, *agent], qemu.devices(setup, root) if setup.rootfs else ()),
        checkout,
        confines=True,
        env=seal.variables(sealed_home),
        agent=agent[0],
    )
    return await Remote.open(replace(job, python=python), route, tree)
