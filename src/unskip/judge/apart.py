"""The condition that tells some jobs from the others, in the words that a test file would use."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from unskip.judge import worlds
from unskip.judge.case import Known
from unskip.model.skips import Skip

_LOOK_UP = re.compile(
    r"""(os\s*\.\s*(?:environ\s*\.\s*get|getenv))\s*\(\s*["'](\w+)["']\s*(?:,\s*(["']\w*["']|\d+)\s*)?\)"""
)


@dataclass(frozen=True)
class _Trait:
    code: str
    value: str | None
    """Its value on a job, as source. None where the job's facts are not known."""

    def written(self, *, holds: bool) -> str:
        operators = ("is", "is not") if self.value == "None" else ("==", "!=")
        return f"{self.code} {operators[not holds]} {self.value}"


def _traits(job: Known, variables: Sequence[str]) -> Iterator[_Trait]:
    facts = job.facts
    yield _Trait("sys.platform", f'"{facts.platform}"' if facts else None)
    yield _Trait("platform.machine()", f'"{facts.machine}"' if facts else None)
    yield _Trait("sys.implementation.name", f'"{facts.implementation.lower()}"' if facts else None)
    yield _Trait("sys.version_info[:2]", str(facts.version[:2]) if facts else None)
    for name in variables:
        value = json.dumps(job.job.env[name], ensure_ascii=False) if name in job.job.env else "None"
        yield _Trait(f"os.environ.get({json.dumps(name)})", value)


def _telling(job: Known, others: Sequence[Known]) -> list[_Trait]:
    """The fewest traits of a job that no other has all of. Empty if there are none."""
    every = [job, *others]
    # A secret is concealed here, and would not belong in a test anyway.
    hidden = {name for each in every for name, value in each.job.env.items() if "***" in value}
    variables = [name for name in dict.fromkeys(name for each in every for name in each.job.env) if name not in hidden]
    own, left, chosen = list(_traits(job, variables)), [list(_traits(other, variables)) for other in others], []

    def differs(theirs: list[_Trait], at: int) -> bool:
        return None not in (own[at].value, theirs[at].value) and own[at] != theirs[at]

    while left:
        at = max(range(len(own)), key=lambda at: sum(differs(theirs, at) for theirs in left))
        if not any(differs(theirs, at) for theirs in left):
            return []
        chosen.append(own[at])
        left = [theirs for theirs in left if not differs(theirs, at)]
    return chosen or [trait for trait in own[4:5] if trait.value]


def conditions(kept: Sequence[Known], free: Sequence[Known], given: Sequence[str]) -> tuple[str, ...]:
    """Alternatives that hold on each kept job and on no free one, `given` among them. Empty if there are none."""
    found = list(given)
    for job in kept:
        if job.facts and any(worlds.evaluate(worlds.parse(one), worlds.values(job.facts)) is True for one in given):
            continue
        found.append(job.job.when or " and ".join(trait.written(holds=True) for trait in _telling(job, free)))
    return tuple(dict.fromkeys(found)) if all(found) else ()


def all_but(job: Known, others: Sequence[Known]) -> tuple[str, ...]:
    """Alternatives of which one holds everywhere but on this job. Empty if there are none."""
    if job.job.when:
        is_plain = re.fullmatch(r"[\w.]+(\(\))?", job.job.when)
        return (f"not {job.job.when}" if is_plain else f"not ({job.job.when})",)
    return tuple(trait.written(holds=False) for trait in _telling(job, others))


def is_false_on(skip: Skip, job: Known) -> bool:
    """Whether the job's variables and facts alone show that the skip does not apply there."""

    def value(found: re.Match[str]) -> str:
        return repr(job.job.env[found[2]]) if found[2] in job.job.env else found[3] or "None"

    condition = worlds.parse(_LOOK_UP.sub(value, skip.expanded))
    result = worlds.evaluate(condition, worlds.values(job.facts) if job.facts else {})
    return result is not worlds.UNKNOWN and not result
