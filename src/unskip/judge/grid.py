"""One row of the grid of skips by jobs."""

from unskip.judge.case import Known
from unskip.judge.hearing import Hearing
from unskip.model.verdicts import Cell


def row(hearing: Hearing) -> dict[str, Cell]:
    return {job.job.name: _cell(hearing, job) for job in hearing.case.jobs}


def _cell(hearing: Hearing, job: Known) -> Cell:
    cover, proofs = hearing.covers.get(job.job.name), hearing.proofs.get(job.job.name, [])
    if cover and hearing.is_inactive_on(job):
        return "inactive"
    if hearing.case.held.get(hearing.skip.id) or any(proof.restrained for proof in proofs):
        return "held"
    passing = any(proof.tally.passes and not proof.tally.failure for proof in proofs)
    if failing := [proof for proof in proofs if proof.tally.failure]:
        return "flaky" if all(proof.flaky for proof in failing) else "mixed" if passing else "fails"
    if not cover or cover.unsurveyed or not all(proof.tried for proof in proofs):
        return "untried"
    return "passes" if passing else "stopped"
