"""Which tests a skip covers on a job, read from the surveys."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from unskip.judge.case import Case, Known
from unskip.model.evidence import FAILURES, Sighting, Survey
from unskip.model.runs import Trial
from unskip.model.skips import Instance, Skip

_COLLECTED_BY_DEFAULT = re.compile(r"((^|/)test_[^/]*|_test)\.py$")


@dataclass
class Cover:
    unsurveyed: list[str] = field(default_factory=list)
    applies: bool = False
    trials: list[Trial] = field(default_factory=list)
    blocked: dict[str, str] = field(default_factory=dict)
    """Tests and files in its scope that this job does not run, each with the reason."""
    clear: set[str] = field(default_factory=set)
    """Tests that it was asked about and let run, and files that were collected."""
    asked: bool = False
    """Whether it was asked about any test."""
    parts: dict[str, set[str]] = field(default_factory=dict)
    """For each test that it stops, the alternatives that were true."""
    instances: dict[str, Instance] = field(default_factory=dict)
    idle: bool = False
    """It is an entry that names no test."""
    gap: str = ""
    shadow: str = ""
    """The installed copy that the job imports in place of the skip's file."""


class Covers:
    def __init__(self, case: Case, job: Known) -> None:
        self._case = case
        self._answers = {
            (survey.file, skip): survey
            for survey in job.evidence.every_survey
            if not self._is_outdated(survey)
            for skip in survey.asked
        }
        self._fired: dict[str, tuple[str, ...]] = {}
        self._sightings: dict[tuple[str, str], list[Sighting]] = defaultdict(list)
        for survey in job.evidence.every_survey:
            for seen in survey.tests:
                for skip in (*seen.fired, *seen.clear, *seen.hidden):
                    if self._answers.get((survey.file, skip)) is survey:
                        self._sightings[survey.file, skip].append(seen)
                self._fired[seen.test] = seen.fired
        self._contrasts = {
            skip: found for skip, found in job.evidence.contrasts.items() if not case.held.get(skip, "?")
        }
        # A `continue` leaves out only a part of its test. If that part may be what fails, the rest is tried without it.
        failed = (key[1] for key, runs in job.evidence.outcomes.items() if any(run.status in FAILURES for run in runs))
        lifted = {skip for skips in failed for skip in skips}
        self._suspects = {skip for skip in lifted & case.skips.keys() if case.skips[skip].name == "continue"}
        self._contrasted: dict[str, list[str]] = defaultdict(list)
        for skip, contrast in self._contrasts.items():
            for test in contrast.tests:
                self._contrasted[test].append(skip)

    def of(self, skip: Skip) -> Cover:
        if skip.family:
            return self._by_contrast(skip)
        cover = Cover()
        for file in sorted(self._case.reaches[skip.id].files):
            if not (survey := self._answers.get((file, skip.id))):
                cover.unsurveyed.append(file)
                continue
            self._read_file(skip, survey, cover)
            for seen in self._sightings[file, skip.id]:
                self._read_test(skip, file, seen, cover)
        return cover

    def _by_contrast(self, skip: Skip) -> Cover:
        contrast = self._contrasts.get(skip.id)
        if contrast is None:
            return Cover(unsurveyed=[skip.file])
        cover = Cover(
            applies=bool(contrast.tests), blocked=dict(contrast.blocked), idle=contrast.idle, gap=contrast.gap
        )
        cover.asked = not contrast.blocked and not contrast.gap
        for test, file in contrast.tests.items():
            cover.instances[test] = Instance(test, generated=False)
            self._try(skip, test, file, self._fired.get(test, ()), cover)
        return cover

    def _is_outdated(self, survey: Survey) -> bool:
        """Whether this run would see more: a skip is no longer held, or a file is now asked for by name."""
        asked_for = survey.state == "absent" and survey.file in self._case.named and not survey.named
        return asked_for or not all(map(self._case.held.get, survey.obeyed))

    def _read_file(self, skip: Skip, survey: Survey, cover: Cover) -> None:
        cover.applies |= skip.id in survey.fired
        cover.shadow = cover.shadow or survey.shadowed.get(skip.file, "")
        if survey.state == "collected" or self._was_passed_on_import(skip, survey):
            cover.clear.add(survey.file)
        elif survey.state == "error" and skip.id in survey.fired:
            # With no tests to name, the file itself is tried.
            cover.trials.append(Trial(survey.file, survey.file, self._liftable(survey.fired)))
        elif survey.state == "error":
            cover.blocked[survey.file] = f"it cannot be collected: {survey.message}"
        elif survey.state == "skipped":
            cover.blocked[survey.file] = f'the whole file is skipped: "{survey.message}"'
        elif _COLLECTED_BY_DEFAULT.search(survey.file):
            cover.blocked[survey.file] = "the job's options leave it out"

    def _was_passed_on_import(self, skip: Skip, survey: Survey) -> bool:
        """Whether the file got past this skip at its top level, before a later one stopped it."""
        if (
            survey.state != "skipped"
            or not skip.stops_the_import
            or skip.file != survey.file
            or skip.id in survey.fired
        ):
            return False
        later = (self._case.skips[other] for other in survey.fired)
        return any(other.file == skip.file and not other.holder and other.line > skip.line for other in later)

    def _read_test(self, skip: Skip, file: str, seen: Sighting, cover: Cover) -> None:
        if skip.id in seen.clear:
            cover.clear.add(seen.test)
            cover.asked = True
            return
        cover.applies |= skip.id in seen.fired
        if skip.id in seen.fired:
            cover.parts[seen.test] = {part.partition("/")[2] for part in seen.parts if part.startswith(skip.id)}
        cover.instances[seen.test] = seen.instance or Instance(seen.test, generated=False)
        stopped = skip.id in seen.hidden or not (seen.selected or seen.test in self._contrasted)
        self._try(skip, seen.test, file, seen.fired, cover, seen.obstacle if stopped else "")

    def _try(self, skip: Skip, test: str, file: str, fired: tuple[str, ...], cover: Cover, obstacle: str = "") -> None:
        for other in (self._case.skips[other] for other in fired if self._case.held[other] and other != skip.id):
            obstacle = f'a held skip at {other.site} stops it: "{other.reason or other.condition or other.name}"'
        if obstacle:
            cover.blocked[test] = obstacle
        else:
            # Restored rows of one table can share a numbered id, and are still different tests.
            others = [s for s in self._contrasted.get(test, ()) if s == skip.id or not self._case.skips[s].slot]
            stacked = self._liftable((*fired, *others))
            kept = () if skip.name == "continue" else tuple(other for other in stacked if other in self._suspects)
            cover.trials.append(Trial(test, file, tuple(other for other in stacked if other not in kept), kept))

    def _liftable(self, skips: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted(skip for skip in skips if not self._case.held[skip]))
