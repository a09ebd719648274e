"""Decides what could be left of a skip that is too wide. The narrowed form is then heard like any other."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from unskip.judge import apart, places
from unskip.judge.cover import Cover
from unskip.judge.hearing import Hearing
from unskip.judge.proof import Proofs, shortfall
from unskip.model.skips import Narrowing, Skip
from unskip.model.verdicts import Verdict

_OPEN_TO_NARROWING = ("a test behind it did not run", "it points to where no job runs", "the pass checked too little")

Pairs = set[tuple[str, str]]
"""Tests, each with a job."""


def narrowed(whole: Hearing, verdict: Verdict | None, proofs: Mapping[str, Proofs]) -> Hearing | None:
    if whole.case.only_job:
        return _off_the_one_job(whole, proofs)
    every = [(job, proof) for job, own in whole.proofs.items() for proof in own]
    settled = all(proof.tried for _, proof in every) and not any(cover.unsurveyed for cover in whole.covers.values())
    eligible = verdict and (verdict.name in ("needed", "flaky") or verdict.cause in _OPEN_TO_NARROWING)
    if not eligible or not settled or any(whole.repeats.values()):
        return None
    unfit = _unfit(whole)
    while good := {(job, proof.trial.test) for job, proof in every} - unfit:
        ways = [*_by_condition(whole, good, unfit), *_by_job(whole, good, unfit), *_by_test(whole, good, unfit)]
        heard = (_hear(whole, how, freed, proofs) for how, freed in sorted(ways, key=lambda way: -len(way[1])) if freed)
        hearing = next((hearing for hearing in heard if hearing and not hearing.beyond()), None)
        if hearing is None:
            return None
        hearing.verdict()
        if any(hearing.repeats.values()) or not (more := _unfit(hearing) - unfit):
            return hearing if hearing.passes_needed <= _most_passes(hearing) else None
        unfit |= more
    return None


def _off_the_one_job(whole: Hearing, proofs: Mapping[str, Proofs]) -> Hearing | None:
    """The skip as it must be to stay on every job but one. What it does on the others need not be known."""
    if not whole.covers:
        return None
    own = next(job for job in whole.case.jobs if job.job.name == whole.case.only_job)
    name, others = own.job.name, [job for job in whole.case.jobs if job is not own]
    case = replace(whole.case, jobs=[own])
    alone = Hearing(case, whole.skip, {name: whole.covers[name]}, {name: whole.proofs[name]})
    has_condition = whole.skip.expanded or whole.skip.family or whole.skip.idiom in ("wrapper", "helper")
    elsewhere = not all(whole.is_inactive_on(job) or apart.is_false_on(whole.skip, job) for job in others)
    is_its_own = has_condition and not elsewhere and alone.covers[name].applies and not alone.beyond()
    if is_its_own or not alone.proofs[name] or not all(p.tried for p in alone.proofs[name]) or _unfit(alone):
        return alone
    every = {(name, proof.trial.test) for proof in alone.proofs[name]}
    hearing = _hear(alone, Narrowing(only=apart.all_but(own, others)), every, proofs)
    return replace(hearing or alone, confined=bool(hearing), stuck=not hearing)


def _most_passes(hearing: Hearing) -> int:
    """A narrowing that could not be proven with the passes asked for is not worth starting on."""
    options = hearing.case.options
    return hearing.passes_needed if options.add_passes or hearing.hopeful else options.repeat


def _unfit(hearing: Hearing) -> Pairs:
    """The tests and files that the skip must go on covering."""
    # A test that is flaky on one job may have been lucky on the others.
    everywhere = {*hearing.stopped(), *(p.trial.test for proofs in hearing.proofs.values() for p in proofs if p.flaky)}
    unfit = {(job, test) for test in everywhere for job, cover in hearing.covers.items() if cover.applies}
    for job, proofs in hearing.proofs.items():
        unfit.update((job, p.trial.test) for p in proofs if p.tally.failure or p.doubt or p.restrained)
        left = [proof for proof in proofs if (job, proof.trial.test) not in unfit]
        while hollow := shortfall(left, some_parameters=hearing.covers_some_parameters):
            unfit.add((job, hollow[0]))
            left = [proof for proof in left if (job, proof.trial.test) not in unfit]
    return unfit


# Each of the three yields the narrowings to consider, with what they would free. Of equal ones, the first is best.


def _by_condition(whole: Hearing, good: Pairs, unfit: Pairs) -> Iterator[tuple[Narrowing, Pairs]]:
    true_for = {(job, test): parts for job, cover in whole.covers.items() for test, parts in cover.parts.items()}
    if "+" in whole.parts:
        names = sorted(part[1:] for part in whole.parts if part[1:] and part[0] == "+")
        if names and not unfit:
            own = [name for name in names if any(name in (job.job.name, *job.job.env.values()) for job in whole.jobs)]
            yield Narrowing(admit=(own or names)[0]), good
        return
    needed = {part for pair in unfit for part in true_for.get(pair) or whole.parts}
    if drop := whole.parts - needed:
        yield Narrowing(drop=tuple(sorted(map(int, drop)))), {pair for pair in good if true_for.get(pair, set()) & drop}


def _by_job(whole: Hearing, good: Pairs, unfit: Pairs) -> Iterator[tuple[Narrowing, Pairs]]:
    """To the jobs that need it, and the platforms that its reason names."""
    needing = {job for job, _ in unfit}
    kept, free = ([job for job in whole.jobs if (job.job.name in needing) == side] for side in (True, False))
    unmet = list(places.unmet(whole.skip, free, whole.case.support.pythons, kept))
    named = places.conditions_for(name for name, _ in unmet)
    if "+" in whole.parts or any(source != "reason" for _, source in unmet) or (whole.skip.expanded and not kept):
        return
    if free and (only := apart.conditions(kept, free, named)):
        yield Narrowing(only=only), {(job, test) for job, test in good if job not in needing}


def _by_test(whole: Hearing, good: Pairs, unfit: Pairs) -> Iterator[tuple[Narrowing, Pairs]]:
    case, skip, kept = whole.case, whole.skip, {test for _, test in unfit}
    if not unfit or "+" in whole.parts:
        return
    good = {(job, test) for job, test in good if test not in kept}
    instances = {test: instance for cover in whole.covers.values() for test, instance in cover.instances.items()}
    for proof in (proof for proofs in whole.proofs.values() for proof in proofs if proof.tally.failure):
        others = [case.skips[other] for other in proof.trial.lifted if other != skip.id]
        if any(_is_within(other, skip) and not other.expanded for other in others):
            kept.discard(proof.trial.test)  # Its own skip keeps it off.
        elif any(other.target == skip.target or len(other.pattern) == len(skip.pattern) > 0 for other in others):
            return
    if kept <= instances.keys():
        freed = tuple(instances[test] for test in sorted({test for _, test in good} & instances.keys()))
        yield Narrowing(kept=tuple(instances[test] for test in sorted(kept)), freed=freed), good


def _is_within(other: Skip, skip: Skip) -> bool:
    if other.family or skip.family:
        return other.family == skip.family and len(other.pattern) > len(skip.pattern)
    plain = other.idiom in ("decorator", "parameter")
    return plain and (len(other.target) > len(skip.target) or (other.idiom == "parameter" != skip.idiom))


def _hear(whole: Hearing, how: Narrowing, freed: Pairs, proofs: Mapping[str, Proofs]) -> Hearing | None:
    skip = whole.case.narrow(whole.skip, how)
    if skip is None:
        return None
    covers = {}
    for job, cover in whole.covers.items():
        trials = [
            replace(trial, lifted=tuple(sorted(skip.id if other == whole.skip.id else other for other in trial.lifted)))
            for trial in cover.trials
            if (job, trial.test) in freed
        ]
        parts = {"": set(map(str, range(len(skip.parts))))} if how.drop or how.admit else cover.parts if trials else {}
        covers[job] = Cover(applies=bool(trials), trials=trials, asked=True, parts=parts)
    keeping = [job for job in whole.jobs if how.only and not covers[job.job.name].applies]
    own = {job: list(map(proofs[job].of, covers[job].trials)) for job in covers}
    return Hearing(whole.case, skip, covers, own, keeping=keeping)
