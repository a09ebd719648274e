"""Evidence to verdicts, and to the runs still wanted. Pure functions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from unskip.judge import confirm
from unskip.judge.case import Case
from unskip.judge.cover import Covers
from unskip.judge.hearing import GO_ON, Hearing
from unskip.judge.proof import Proofs
from unskip.model.evidence import EXIT
from unskip.model.runs import AloneRun, ConfirmRun, Repeat, RepeatRun, Run, SurveyRun, Trial
from unskip.model.verdicts import Judgement, Verdict, count

UNCONFIRMED = "the patch is not confirmed yet"
_WIDE = 20
"""A held skip that reaches more files than this is not worth a survey of them all."""
_CHEAP = 1.0
_DEARER = 10


def judge(case: Case) -> Judgement:
    hearings = list(_hearings(case))
    verdicts = {hearing.skip.id: hearing.verdict() for hearing in hearings}
    exploring: list[Run] = [*_surveys(case, hearings), *_first_runs(hearings)]
    repeating = _affordable([hearing for hearing in hearings if any(hearing.repeats.values())], case.thrifty)
    unfinished = exploring or any(any(hearing.repeats.values()) for hearing in hearings)

    # The confirming run goes on beside the repeats, in the hope that they pass.
    proven = {skip for skip, verdict in verdicts.items() if verdict is None}
    hoped = proven | {hearing.skip.id for hearing in repeating if hearing.hopeful}
    trials = {h.skip.id: [p.trial for proofs in h.proofs.values() for p in proofs] for h in hearings}
    standing = confirm.settle(case, hoped, trials, widen=not unfinished)
    wanted: list[Run] = [*exploring]
    if not case.options.quick:
        wanted += [*_repeats(repeating), *_rechecks(hearings), *standing.wanted]

    patch = standing
    if not standing.confirmed or not proven.issuperset(standing.lifted):
        patch = _best_so_far(case, proven - set(standing.blamed), trials)
    final = [_conclude(hearing, verdicts[hearing.skip.id], standing, patch) for hearing in hearings]
    return Judgement(tuple(final), tuple(wanted), patch.runs)


def _hearings(case: Case) -> Iterator[Hearing]:
    covers = {job.job.name: Covers(case, job) for job in case.jobs}
    proofs = {job.job.name: Proofs(case, job) for job in case.jobs}
    for skip in case.selected:
        held = case.held[skip.id]
        reach = case.reaches[skip.id]
        if held in ("keep", "empty") or reach.boundless or (held and len(reach.files) > _WIDE):
            yield Hearing(case, skip, {}, {})
            continue
        own = {job: covers[job].of(skip) for job in covers}
        yield Hearing(case, skip, own, {job: [] if held else list(map(proofs[job].of, own[job].trials)) for job in own})


def _surveys(case: Case, hearings: Sequence[Hearing]) -> Iterator[SurveyRun]:
    for job in case.jobs:
        asked: dict[str, set[str]] = defaultdict(set)
        for hearing in filter(lambda hearing: hearing.covers, hearings):
            for file in hearing.covers[job.job.name].unsurveyed:
                asked[file].add(hearing.skip.id)
        for file in asked.keys() & job.evidence.surveys.keys():  # A new survey replaces the old one.
            asked[file].update(case.reaches.keys() & job.evidence.surveys[file].asked)
        if asked:
            yield SurveyRun(job.job.name, {file: tuple(sorted(skips)) for file, skips in asked.items()})


def _first_runs(hearings: Sequence[Hearing]) -> Iterator[AloneRun]:
    trials: dict[str, dict[Trial, None]] = defaultdict(dict)
    for hearing in hearings:
        for job, proofs in hearing.proofs.items():
            trials[job].update((proof.trial, None) for proof in proofs if not proof.tried)
    return (AloneRun(job, tuple(wanted)) for job, wanted in trials.items() if wanted)


def _affordable(hearings: list[Hearing], thrifty: bool) -> list[Hearing]:
    def cost(hearing: Hearing) -> float:
        return sum(repeat.passes * repeat.seconds for repeats in hearing.repeats.values() for repeat in repeats)

    if not thrifty or not hearings:
        return hearings
    limit = max(_CHEAP, _DEARER * min(map(cost, hearings)))
    return [hearing for hearing in hearings if cost(hearing) <= limit]


def _repeats(hearings: Sequence[Hearing]) -> Iterator[RepeatRun]:
    wanted: dict[str, dict[Trial, Repeat]] = defaultdict(dict)
    for hearing in hearings:
        for job, repeats in hearing.repeats.items():
            for repeat in repeats:
                other = wanted[job].get(repeat.trial, repeat)
                most = {"passes": max(repeat.passes, other.passes), "traced": max(repeat.traced, other.traced)}
                wanted[job][repeat.trial] = replace(repeat, passes=most["passes"], traced=most["traced"])
    for job, by_trial in wanted.items():
        solos = tuple(repeat for repeat in by_trial.values() if repeat.solo)
        yield RepeatRun(job, solos or tuple(by_trial.values()))


def _rechecks(hearings: Sequence[Hearing]) -> list[ConfirmRun]:
    every = ((job, proof) for hearing in hearings for job, proofs in hearing.proofs.items() for proof in proofs)
    return list(dict.fromkeys(ConfirmRun(job, proof.recheck) for job, proof in every if proof.recheck))


def _best_so_far(case: Case, proven: set[str], trials: dict[str, list[Trial]]) -> confirm.Standing:
    """The largest patch that an earlier run confirmed, for when this one is cut short."""
    earlier = {question.lifted for job in case.jobs for question in job.evidence.confirmations}
    for lifted in sorted(filter(proven.issuperset, earlier), key=lambda lifted: (-len(lifted), lifted)):
        standing = confirm.settle(case, lifted, trials, widen=False)
        if standing.confirmed:
            return standing
    return confirm.Standing(())


def _conclude(
    hearing: Hearing, verdict: Verdict | None, standing: confirm.Standing, patch: confirm.Standing
) -> Verdict:
    if blame := standing.blamed.get(hearing.skip.id):
        victim = "the run" if blame.test == EXIT else blame.test
        why = f"Its own tests pass, but lifting it breaks {victim}: {blame.error}"
        return hearing.say("needed", why, "Make its tests clean up after themselves.", f"lifting it breaks {victim}")
    if verdict is not None:
        return verdict
    if hearing.skip.id not in patch.lifted:
        return hearing.say("unproven", f"Its tests pass, but {UNCONFIRMED}.", GO_ON, UNCONFIRMED)
    passed = [proof.tally for proofs in hearing.proofs.values() for proof in proofs if proof.tally.passes]
    tests = {tally.test for tally in passed}
    subject = "Its test" if len(tests) == 1 else f"Each of its {len(tests)} tests"
    jobs = ", ".join(f'"{job}"' for job, proofs in hearing.proofs.items() if proofs)
    why = f"{subject} passed {count(min(tally.passes for tally in passed), 'time')} on {jobs}."
    return hearing.say("stale", why, 'Run "unskip fix".')
