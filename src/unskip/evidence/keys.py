"""Rule 6: evidence belongs to the source, the interpreter, its packages, and the job's variables and arguments."""

import hashlib
from dataclasses import replace

import msgspec

from unskip.model.jobs import JobState


def _digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()


def shared(source: str, state: JobState) -> str:
    """The same on every machine that has this source, this job and these packages."""
    job, facts = state.job, state.facts and replace(state.facts, packages="")
    return _digest(source, job.name, job.env, job.args, job.setup, facts, state.installed, state.origin == "reported")


def own(source: str, state: JobState) -> str:
    """Where new evidence goes. On this machine, it also belongs to the paths, limits and inherited variables."""
    if state.origin != "here":
        return shared(source, state)
    job = msgspec.to_builtins(replace(state.job, name="", when=""))
    job = {name: value for name, value in job.items() if value or name not in ("setup", "when", "scripts")}
    return _digest(source, job, state.facts, state.inherited)


def every(source: str, state: JobState) -> list[str]:
    return list(dict.fromkeys([own(source, state), shared(source, state)]))
