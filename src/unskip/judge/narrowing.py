"""Decides what could be left of a skip that is too wide. The narrowed form is then heard like any other."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from unskip.judge import places
from unskip.judge.cover import Cover
from unskip.judge.hearing import Hearing
from unskip.judge.proof import Proofs, shortfall
from unskip.model.skips import Narrowing, Skip
from unskip.model.verdicts import Verdict

_OPEN_TO_NARROWING = ("a test behind it did not run", "it points to where no job runs", "the pass checked too little")


def narrowed(whole: Hearing, verdict: Verdict | None, proofs: Mapping[str, Proofs]) -> Hearing | None:
    every = [proof for own in whole.proofs.values() for proof in own]
    settled = all(proof.tried for proof in every) and not any(cover.unsurveyed for cover in whole.covers.values())
    eligible = verdict and (verdict.name in ("needed", "flaky") or verdict.cause in _OPEN_TO_NARROWING)
    if not eligible or not settled or any(whole.repeats.values()):
        return None
    unfit = _unfit(whole)
    while good := {proof.trial.test for proof in every} - unfit:
        heard = (_hear(whole, how, freed, proofs) for how, freed in _ways(whole, good, unfit))
        hearing = next((hearing for hearing in heard if hearing and not hearing.beyond()), None)
        if hearing is None:
            return None
        hearing.verdict()
        if any(hearing.repeats.values()) or not (more := _unfit(hearing) - unfit):
            return hearing if hearing.passes_needed <= _most_passes(hearing) else None
        unfit |= more
    return None


def _most_passes(hearing: Hearing) -> int:
    """A narrowing that could not be proven with the passes asked for is not worth starting on."""
    options = hearing.case.options
    return hearing.passes_needed if options.add_passes or hearing.hopeful else options.repeat


def _unfit(hearing: Hearing) -> set[str]:
    """The tests and files that the skip must go on covering."""
    unfit = set(hearing.stopped())
    for proofs in hearing.proofs.values():
        unfit.update(proof.trial.test for proof in proofs if proof.tally.failure or proof.doubt or proof.restrained)
        left = [proof for proof in proofs if proof.trial.test not in unfit]
        while hollow := shortfall(left, some_parameters=hearing.covers_some_parameters):
            unfit.add(hollow[0])
            left = [proof for proof in left if proof.trial.test not in unfit]
    return unfit


def _ways(whole: Hearing, good: set[str], unfit: set[str]) -> Iterator[tuple[Narrowing, set[str]]]:
    """Each narrowing to consider, best first, with the tests that it would free."""
    case, skip = whole.case, whole.skip
    true_for: dict[str, set[str]] = {}
    for cover in whole.covers.values():
        for test, parts in cover.parts.items():
            true_for.setdefault(test, set()).update(parts)
    if "+" in whole.parts:
        names = sorted(part[1:] for part in whole.parts if part[1:] and part[0] == "+")
        if names and not unfit:
            own = [name for name in names if any(name in (job.job.name, *job.job.env.values()) for job in whole.jobs)]
            yield Narrowing(admit=(own or names)[0]), good
        return
    needed = {part for test in unfit for part in true_for.get(test) or whole.parts}
    if drop := whole.parts - needed:
        yield Narrowing(drop=tuple(sorted(map(int, drop)))), {test for test in good if true_for.get(test, set()) & drop}
    if not unfit:
        unmet = list(places.unmet(skip, whole.jobs, case.support.pythons))
        only = places.conditions_for(name for name, _ in unmet)
        if only and all(source == "reason" for _, source in unmet) and not skip.expanded:
            yield Narrowing(only=only), good
        return
    instances = {test: instance for cover in whole.covers.values() for test, instance in cover.instances.items()}
    kept = set(unfit)
    for proof in (proof for proofs in whole.proofs.values() for proof in proofs if proof.tally.failure):
        others = [case.skips[other] for other in proof.trial.lifted if other != skip.id]
        if any(_is_within(other, skip) and not other.expanded for other in others):
            kept.discard(proof.trial.test)  # Its own skip keeps it off.
        elif any(other.target == skip.target or len(other.pattern) == len(skip.pattern) > 0 for other in others):
            return
    if kept <= instances.keys():
        yield (
            Narrowing(kept=tuple(instances[t] for t in sorted(kept)), freed=tuple(instances[t] for t in sorted(good))),
            good,
        )


def _is_within(other: Skip, skip: Skip) -> bool:
    if other.family or skip.family:
        return other.family == skip.family and len(other.pattern) > len(skip.pattern)
    plain = other.idiom in ("decorator", "parameter")
    return plain and (len(other.target) > len(skip.target) or (other.idiom == "parameter" != skip.idiom))


def _hear(whole: Hearing, how: Narrowing, freed: set[str], proofs: Mapping[str, Proofs]) -> Hearing | None:
    skip = whole.case.narrow(whole.skip, how)
    if skip is None:
        return None
    covers = {}
    for job, cover in whole.covers.items():
        trials = [
            replace(trial, lifted=tuple(sorted(skip.id if other == whole.skip.id else other for other in trial.lifted)))
            for trial in cover.trials
            if trial.test in freed
        ]
        parts = {"": set(map(str, range(len(skip.parts))))} if how.drop or how.admit else cover.parts
        covers[job] = Cover(applies=bool(trials), trials=trials, asked=True, parts=parts)
    return Hearing(whole.case, skip, covers, {job: list(map(proofs[job].of, covers[job].trials)) for job in covers})
