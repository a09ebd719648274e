"""The verdict on one skip, short of confirming the patch. It follows the table in docs/verdicts.md."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from unskip.judge import kinds, width, worlds
from unskip.judge.case import Case, Known
from unskip.judge.cover import Cover
from unskip.judge.proof import Proof, shortfall
from unskip.model.runs import Repeat
from unskip.model.skips import Skip
from unskip.model.verdicts import Name, Tally, Verdict
from unskip.model.words import count

_TRACES = 4
"""Traced runs to spend on a check that has not been reached."""
_HELD = {
    "keep": "It is marked `# unskip: keep`.",
    "empty": "Its test has no body, so there is nothing to prove.",
    "more": "It does more than skip, so deleting it would change the test.",
    "taken": "Another test has the name that this one would get back.",
    "partial": "The comments right after it may be the rest of its test.",
    "dangerous": "Its reason says that running it could do harm, or is for a person to do.",
    "slow": "Its reason is the test's running time.",
    "prerequisite": "It depends on whether a package, program, device or switch is there.",
    "design": "Its reason says that it is there by design.",
}
GO_ON = 'Run "unskip run" to go on.'
UNTRIED = "It has not been tried yet."
STUCK = "it cannot be kept for the other jobs"
PASSES_SO_FAR = "passes so far"
UNDER_WAY = ("a job could not run", "not tried yet", PASSES_SO_FAR)


def held_verdict(skip: Skip, held: str) -> Verdict:
    advice = "" if skip.hold else f"Try it with --include {held}."
    why = "Its test compares with the very device that it is skipped on." if held == "design" and skip.compares else ""
    return Verdict(skip, "held", why or _HELD[held], advice, held)


def untried_verdict(skip: Skip, why: str = UNTRIED) -> Verdict:
    if held := kinds.held(skip, ()):
        return held_verdict(skip, held)
    return Verdict(skip, "unproven", why, f'Run "unskip run {skip.site}".', "not tried yet")


@dataclass
class Hearing:
    case: Case
    skip: Skip
    covers: Mapping[str, Cover]
    proofs: Mapping[str, list[Proof]]
    repeats: dict[str, list[Repeat]] = field(default_factory=dict)
    """Filled in by `verdict`: the passes still wanted, on each job."""
    hopeful: bool = False
    """Set by `verdict`: whether those passes and a confirming run would make it stale."""
    keeping: Sequence[Known] = ()
    """For a narrowed skip, the jobs on which it stays."""
    confined: bool = False
    """Whether the edit changes nothing beyond these jobs, so that no other place can speak against it."""
    stuck: bool = False
    """Whether it would have to be so confined, and cannot be."""

    @property
    def waits_for_others(self) -> bool:
        """Whether the jobs at hand have given it all their passes."""
        return not any(self.repeats.get(job.job.name) for job in self.case.jobs if job.at_hand)

    @property
    def passes_needed(self) -> int:
        return max(self.case.options.repeat, kinds.PASSES_IF_FLAKY * kinds.speaks_of_flakiness(self.skip))

    @cached_property
    def moot(self) -> str:
        """Why it can never apply again, if so."""
        covers = self.covers.values()
        if not self._is_inactive() or self.skip.hold or self.case.only_job:
            return ""
        if all(cover.idle for cover in covers):
            return "It names no test, in a complete collection on every job."
        bound = worlds.never_again(self.skip.expanded, self.case.support)
        return f"Its condition can never hold again, since {bound}." if bound else ""

    def say(self, name: Name, why: str, advice: str = "", cause: str = "") -> Verdict:
        jobs = {
            job: (
                *(proof.tally for proof in self.proofs.get(job, ())),
                *(Tally(test, obstacle=obstacle) for test, obstacle in cover.blocked.items()),
            )
            for job, cover in self.covers.items()
            if cover.applies
        }
        return Verdict(self.skip, name, why, advice, cause, jobs)

    def verdict(self) -> Verdict | None:
        """None if only the confirming run is left."""
        applies = any(cover.applies for cover in self.covers.values())
        if self.moot:
            return None
        if (held := self.case.held.get(self.skip.id)) and (applies or not self._is_inactive()):
            return held_verdict(self.skip, held)
        if not self.covers:
            why = "It stands in library code that any test may reach, so its tests cannot be told apart."
            return self.say("unproven", why, 'Lift it with "fix --force", and run the suite.', "it is in library code")
        if verdict := self._restrained() or self._failing():
            return verdict
        if verdict := self._unfinished():
            self._go_ahead()
            return verdict
        if self._is_inactive():
            return self.say("inactive", "It applies on no job.", "Add a job on which it does, to try it.")
        return self._unrun() or self._elsewhere() or self._repeated()

    def _every(self) -> Iterator[tuple[str, Proof]]:
        return ((job, proof) for job, proofs in self.proofs.items() for proof in proofs)

    def _on(self, job: str) -> str:
        return f' on job "{job}"' if len(self.case.jobs) > 1 else ""

    def _is_inactive(self) -> bool:
        return bool(self.covers) and all(map(self.is_inactive_on, self.case.jobs))

    def is_inactive_on(self, job: Known) -> bool:
        skip, cover = self.skip, self.covers[job.job.name]
        if cover.applies or cover.unsurveyed or cover.shadow or job.facts is None:
            return False
        if cover.asked or worlds.is_false(skip.expanded, job.facts):
            return True
        guarded = skip.idiom != "decorator" and not skip.holder and (skip.condition or skip.idiom == "importorskip")
        in_hook = skip.target.startswith("pytest_")
        return bool((guarded or in_hook) and cover.clear and skip.file not in cover.blocked)

    def _restrained(self) -> Verdict | None:
        """Outside the sandbox such a test might pass, and might do harm. Neither is known."""
        for job, proof in self._every():
            if (run := proof.restrained) and run.denied:
                why = f"{run.test} tries to change {run.denied}{self._on(job)}, which the sandbox denies."
                return self.say(
                    "held", why, "If it may, list that path or its folder under `writable` in the settings.", "sandbox"
                )
            if run:
                advice = (
                    "If it may, raise `memory-gb` in the settings." if "memory" in run.limit else "Make it print less."
                )
                return self.say("held", f"{run.test} {run.limit}{self._on(job)}, and was stopped.", advice, "limit")
        return None

    def _failing(self) -> Verdict | None:
        failing = [(job, proof) for job, proof in self._every() if proof.tally.failure]
        if not failing:
            return None
        job, proof = min(failing, key=lambda found: found[1].flaky)
        test, failure = proof.trial.test, proof.tally.failure
        assert failure is not None
        if proof.flaky:
            why = (
                f"{test} passed {count(proof.tally.passes, 'time')}{self._on(job)}, and also failed: {failure.message}"
            )
            return self.say("flaky", why, "Mend the test before turning it on.", failure.message)
        bad, total = sum(other == job for other, _ in failing), len(self.proofs[job])
        subject = f"{test} fails" if total == 1 else f"{bad} of its {total} tests fail{'s' * (bad == 1)}"
        advice = "If it is only slow, raise --timeout." if failure.status == "timeout" else "Mend that, and run again."
        if passing := sum(bool(other.tally.passes and not other.tally.failure) for other in self.proofs[job]):
            advice = f"{count(passing, 'other test')} passed, but there is no tidy, proven way to narrow the skip."
        return self.say("needed", f"{subject}{self._on(job)}: {failure.message}", advice, failure.message)

    def _unfinished(self) -> Verdict | None:
        for job in self.case.jobs:
            name = job.job.name
            if self.covers[name].unsurveyed or not all(proof.tried for proof in self.proofs[name]):
                if job.error:
                    return self.say("unproven", f'Job "{name}" could not run.', job.error, "a job could not run")
                return self.say("unproven", f"It has not been tried{self._on(name)} yet.", GO_ON, "not tried yet")
        return None

    def _go_ahead(self) -> None:
        """Where only jobs on other machines are left to try, this machine does its part without waiting."""
        here = [job.job.name for job in self.case.jobs if job.at_hand]
        if any(self.covers[job].unsurveyed or not all(proof.tried for proof in self.proofs[job]) for job in here):
            return
        self.repeats = {job: list(filter(None, map(self._repeat, self.proofs[job]))) for job in here}
        self.hopeful = bool(self.skip.remains) and not any(
            proof.tally.obstacle or (proof.tried and not self._can_reach_goal(proof)) for _, proof in self._every()
        )

    def _can_reach_goal(self, proof: Proof) -> bool:
        return max(self._goal(proof), proof.tally.passes) >= self.passes_needed

    def stopped(self) -> dict[str, tuple[str, str]]:
        """Rule 4: the tests and files in its scope that ran on no job, each with a job and what stopped it there."""
        ran = {job: {p.trial.test for p in self.proofs[job] if p.tally.passes} for job in self.covers}
        found = [(job, p.trial.test, p.tally.obstacle) for job, p in self._every() if p.tally.obstacle]
        found += [(job, *entry) for job, cover in self.covers.items() for entry in cover.blocked.items()]
        return {
            test: (job, obstacle)
            for job, test, obstacle in found
            if not any(test in ran[other] or test in self.covers[other].clear for other in ran if other != job)
        }

    def _unrun(self) -> Verdict | None:
        for job, cover in self.covers.items():
            if cover.shadow:
                why = f"The tests{self._on(job)} import {cover.shadow}, and not the checkout's {self.skip.file}."
                return self.say("unproven", why, "Install the project in editable mode.", "an installed copy runs")
            if cover.gap:
                why = f"It names no test that was collected{self._on(job)}, but {cover.gap}."
                return self.say("unproven", why, "Run where the whole suite can be collected.", "it may name a test")
        for test, (job, obstacle) in self.stopped().items():
            why = f"{test} did not run{self._on(job)}, because {obstacle}"
            return self.say("unproven", why, "Add a job that runs it.", "a test behind it did not run")
        if not any(proof.tally.passes for _, proof in self._every()):
            why = "It stands on no test that pytest collects."
            return self.say("unproven", why, "See whether the test is shadowed or misnamed.", "it covers no test")
        return None

    @property
    def jobs(self) -> list[Known]:
        """Those on which it applies."""
        return [job for job in self.case.jobs if self.covers[job.job.name].applies]

    @property
    def parts(self) -> set[str]:
        return {part for cover in self.covers.values() for parts in cover.parts.values() for part in parts}

    @property
    def covers_some_parameters(self) -> bool:
        skip = self.skip
        return (
            skip.idiom in ("parameter", "runtime-mark", "row")
            or "argument." in skip.expanded
            or bool(skip.family or skip.slot)
        )

    def beyond(self) -> str:
        """Rule 7: what it covers that no job shows."""
        if self.confined:
            return ""
        numbers = {int(part) for part in self.parts if part.isdigit()}
        tests = [test for cover in self.covers.values() for test in cover.instances.values()]
        return width.beyond_the_jobs(self.skip, self.jobs, self.case.support.pythons, numbers, self.keeping, tests)

    def _elsewhere(self) -> Verdict | None:
        if self.stuck:
            why = "It passes here, but there is no way to write it for the other jobs alone."
            return self.say("unproven", why, "Give the job a `when`, or edit it by hand.", STUCK)
        if beyond := self.beyond():
            advice = "Add a job for that, or narrow the skip to it."
            return self.say("unproven", f"It passes here, but {beyond}.", advice, "it points to where no job runs")
        return None

    def _repeated(self) -> Verdict | None:
        some = self.covers_some_parameters
        for job, proofs in self.proofs.items():
            if doubt := next((proof.doubt for proof in proofs if proof.doubt), ""):
                why = f"It passes{self._on(job)}, but in one run {doubt}, and no test does that alone."
                return self.say("unproven", why, "Find what spoils the exit.", "an interpreter exited badly")
            if all(proof.traces for proof in proofs) and (hollow := shortfall(proofs, some_parameters=some)):
                return self._hollow(job, *hollow)
            if hollow := shortfall((p for p in proofs if p.traces and p.traces[0].hollow), some_parameters=some):
                return self._hollow(job, *hollow)
        self.repeats = {job: list(filter(None, map(self._repeat, proofs))) for job, proofs in self.proofs.items()}
        live = [proof for _, proof in self._every() if not proof.tally.obstacle]
        fewest, needed = min(proof.tally.passes for proof in live), self.passes_needed
        self.hopeful = all(map(self._can_reach_goal, live))
        if not self.hopeful:
            why = f"It passed {count(fewest, 'time')}, but a reason that speaks of flakiness needs {needed} passes."
            return self.say("unproven", why, f"Run with --repeat {needed}.", "its reason speaks of flakiness")
        if any(self.repeats.values()):
            why = f"It passed {fewest} of the {needed} times that a proof needs."
            return self.say("unproven", why, GO_ON, PASSES_SO_FAR)
        return None

    def _hollow(self, job: str, test: str, how: str) -> Verdict:
        untraced = [proof for proof in self.proofs[job] if 0 < len(proof.traces) < _TRACES and not proof.tally.obstacle]
        self.repeats = {
            job: [Repeat(p.trial, _TRACES - len(p.traces), p.seconds, _TRACES, p.shares) for p in untraced],
        }
        why = f"{test} passes{self._on(job)}, but {how}."
        return self.say("unproven", why, "Make the test reach its checks.", "the pass checked too little")

    def _goal(self, proof: Proof) -> int:
        options = self.case.options
        return min(self.passes_needed, options.repeat + proof.earlier * options.add_passes)

    def _repeat(self, proof: Proof) -> Repeat | None:
        if proof.tally.obstacle:
            return None
        if proof.suspect:
            return Repeat(proof.trial, 1, proof.seconds, shares=proof.shares, solo=True)
        traced = int(not proof.traces)
        passes = max(self._goal(proof) - proof.tally.passes, traced)
        return Repeat(proof.trial, passes, proof.seconds, traced, proof.shares) if passes else None
