"""Evidence to verdicts, and to the runs still wanted. Pure functions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from unskip.judge import confirm, grid
from unskip.judge.case import Case
from unskip.judge.cover import Covers
from unskip.judge.hearing import GO_ON, UNDER_WAY, Hearing
from unskip.judge.narrowing import narrowed
from unskip.judge.proof import Proofs
from unskip.model.evidence import EXIT
from unskip.model.runs import AloneRun, ConfirmRun, ContrastRun, Repeat, RepeatRun, Run, SurveyRun, Trial
from unskip.model.verdicts import Judgement, Verdict
from unskip.model.words import count

UNCONFIRMED = "the patch is not confirmed yet"
_WIDE = 20
"""A held skip that reaches more files than this is not worth a survey of them all."""
_CHEAP = 1.0
_DEARER = 10


def judge(case: Case) -> Judgement:
    case = _holding_allow_lists(case)
    proofs = {job.job.name: Proofs(case, job) for job in case.jobs}
    whole = list(_hearings(case, proofs))
    first = [hearing.verdict() for hearing in whole]
    # From here on, a skip that can be narrowed is heard in its narrowed form.
    narrower = [narrowed(*heard, proofs) for heard in zip(whole, first, strict=True)]
    hearings = [new or old for new, old in zip(narrower, whole, strict=True)]
    verdicts = [first[at] if hearing is whole[at] else hearing.verdict() for at, hearing in enumerate(hearings)]
    exploring: list[Run] = [*_surveys(case, whole), *_contrasts(case, whole), *_first_runs(whole)]
    at_hand = {job.job.name for job in case.jobs if job.at_hand}
    if not case.options.quick and not any(run.job in at_hand for run in exploring):
        exploring += _first_runs([hearing for hearing, old in zip(hearings, whole, strict=True) if hearing is not old])
    unrepeated = [hearing for hearing in hearings if any(map(hearing.repeats.get, at_hand))]
    repeating = _affordable(unrepeated, case.thrifty)

    # The confirming run goes on beside the repeats, in the hope that they pass.
    proven = {hearing.skip.id for hearing, verdict in zip(hearings, verdicts, strict=True) if verdict is None}
    hoped = proven | {h.skip.id for h in (*repeating, *(h for h in hearings if h.waits_for_others)) if h.hopeful}
    trials = {new.skip.id: list(_to_confirm(old)) for old, new in zip(whole, hearings, strict=True)}
    standing = confirm.settle(
        case, hoped, trials, widen=not unrepeated and all(r.job not in at_hand for r in exploring)
    )
    tracing = any(r.awaits_first_trace for h in repeating for job in at_hand for r in h.repeats.get(job, ()))
    wanted = list(exploring)
    if not case.options.quick:
        wanted += _repeats([*repeating, *(hearing for hearing in hearings if hearing.waits_for_others)])
        wanted += [*_rechecks([*whole, *hearings]), *standing.wanted] if case.confirms and not tracing else []

    patch = standing
    if not standing.confirmed or not proven.issuperset(standing.lifted):
        patch = _best_so_far(case, proven - set(standing.blamed), trials)
    final = [_conclude(*each, standing, patch) for each in zip(whole, first, hearings, verdicts, strict=True)]
    final = [replace(verdict, grid=grid.row(hearing)) for verdict, hearing in zip(final, whole, strict=True)]
    return Judgement(tuple(final), tuple(wanted), patch.runs)


def _holding_allow_lists(case: Case) -> Case:
    """Only a survey shows that a list says where a test may run. It is a prerequisite unless it can take a job in."""
    parts = {
        p for job in case.jobs for survey in job.evidence.every_survey for seen in survey.tests for p in seen.parts
    }
    lists = {part.removesuffix("/+") for part in parts if part.endswith("/+")}
    widened = {part.partition("/+")[0] for part in parts if part.partition("/+")[2] not in ("", "cpu")}
    if "prerequisite" in case.options.include:
        return case
    return replace(case, held={**case.held, **{skip: case.held[skip] or "prerequisite" for skip in lists - widened}})


def _hearings(case: Case, proofs: Mapping[str, Proofs]) -> Iterator[Hearing]:
    covers = {job.job.name: Covers(case, job) for job in case.jobs}
    for skip in case.selected:
        held, reach = case.held[skip.id], case.reaches[skip.id]
        if skip.hold or reach.boundless or (held and (skip.family or len(reach.files) > _WIDE)):
            yield Hearing(case, skip, {}, {})
            continue
        own = {job: covers[job].of(skip) for job in covers}
        yield Hearing(case, skip, own, {job: [] if held else list(map(proofs[job].of, own[job].trials)) for job in own})


def _to_confirm(hearing: Hearing) -> Iterator[Trial]:
    """Tests that fail are among them: a narrowed skip must still stop those."""
    for proofs in hearing.proofs.values():
        yield from (
            p.trial
            for p in proofs
            if not p.tally.failure or p.tally.failure.status != "timeout" or hearing.skip.effect == "skip"
        )


def _contrasts(case: Case, hearings: Sequence[Hearing]) -> Iterator[ContrastRun]:
    for job in case.jobs:
        asked = [h.skip for h in hearings if h.skip.family and h.covers and h.covers[job.job.name].unsurveyed]
        # The entries of a list overlap, so they are lifted together.
        lists = {skip.family for skip in asked if skip.idiom == "list-entry"}
        asked += [skip for skip in case.skips.values() if skip.family in lists and case.held.get(skip.id) == ""]
        if asked:
            yield ContrastRun(job.job.name, tuple(dict.fromkeys(skip.id for skip in asked)))


def _surveys(case: Case, hearings: Sequence[Hearing]) -> Iterator[SurveyRun]:
    for job in case.jobs:
        asked: dict[str, set[str]] = defaultdict(set)
        for hearing in filter(lambda hearing: hearing.covers and not hearing.skip.family, hearings):
            for file in hearing.covers[job.job.name].unsurveyed:
                asked[file].add(hearing.skip.id)
        if asked:
            yield SurveyRun(job.job.name, {file: tuple(sorted(skips)) for file, skips in asked.items()})


def guesses(case: Case) -> Iterator[AloneRun]:
    """First runs that a survey is likely to ask for, to be made beside it. A wrong guess is never looked at."""
    trials = {}
    for skip in case.selected:
        is_a_test = skip.target.rpartition(".")[2].startswith("test") and case.reaches[skip.id].files == {skip.file}
        if is_a_test and not case.held[skip.id] and skip.idiom in ("decorator", "wrapper", "call") and not skip.family:
            test = "::".join([skip.file, *skip.target.split(".")])
            trials[test] = Trial(test, skip.file, (skip.id,))
    for job in (job for job in case.jobs if job.at_hand):
        if new := [t for t in trials.values() if (t.test, t.lifted) not in job.evidence.outcomes]:
            yield AloneRun(job.job.name, tuple(new), guessed=True)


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
                passes, traced = max(repeat.passes, other.passes), max(repeat.traced, other.traced)
                wanted[job][repeat.trial] = replace(repeat, passes=passes, traced=traced)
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
    whole: Hearing,
    first: Verdict | None,
    hearing: Hearing,
    verdict: Verdict | None,
    standing: confirm.Standing,
    patch: confirm.Standing,
) -> Verdict:
    """`whole` and `first` are of the skip as it stands, the other two of the edit that is proposed for it."""
    first = None if whole.case.only_job else first
    if blame := standing.blamed.get(hearing.skip.id):
        victim = "the run" if blame.test == EXIT else blame.test
        why = f"Lifting it breaks {victim}: {blame.error}"
        return first or whole.say(
            "needed", why, "Make its tests clean up after themselves.", f"lifting it breaks {victim}"
        )
    if verdict is not None:
        if first and hearing is not whole and verdict.cause in UNDER_WAY and not whole.case.options.quick:
            return replace(first, advice=f"It could be narrowed to {hearing.skip.remains}. {GO_ON}")
        return first or replace(verdict, skip=whole.skip)
    if hearing.skip.id not in patch.lifted:
        return whole.say("unproven", f"Its edit is proven, but {UNCONFIRMED}.", GO_ON, UNCONFIRMED)
    passed = [proof.tally for proofs in hearing.proofs.values() for proof in proofs if proof.tally.passes]
    tests = {tally.test for tally in passed}
    subject = "Its test" if len(tests) == 1 else f"Each of its {len(tests)} tests"
    jobs = ", ".join(f'"{job}"' for job, proofs in hearing.proofs.items() if proofs)
    times = count(min((tally.passes for tally in passed), default=0), "time")
    if hearing.skip is whole.skip:
        why = hearing.moot or f"{subject} passed {times} on {jobs}."
        return replace(whole.say("stale", why, 'Run "unskip fix".'), change=hearing.skip)
    why = f"Narrowed to {hearing.skip.remains}, it lets {count(len(tests), 'test')} pass {times} on {jobs}."
    freed = hearing.say("too-wide", why).jobs
    passing = {(job, tally.test) for job, tallies in freed.items() for tally in tallies}
    kept = {
        job: [t for t in tallies if (job, t.test) not in passing and (t.failure or t.obstacle)]
        for job, tallies in whole.say("too-wide", why).jobs.items()
    }
    tallies = {job: (*freed.get(job, ()), *kept[job]) for job in kept}
    return Verdict(whole.skip, "too-wide", why, 'Run "unskip fix".', jobs=tallies, change=hearing.skip)
