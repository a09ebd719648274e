"""`run` on the terminal: first what the user can act on, then the rest by the count."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import get_args

from unskip.judge.hearing import PASSES_SO_FAR
from unskip.model.jobs import Kind
from unskip.model.skips import Problem, Skip
from unskip.model.verdicts import Result, Verdict
from unskip.model.words import confirmed, count, describe_job, duration, said
from unskip.report import grid
from unskip.report.page import COLOURS, Page

_MOST_STALE = 20
_MOST_DIFF_LINES = 50
_MOST_GROUPS = 8
_MOST_EXAMPLES = 3
_PARTICULARS = re.compile(r"0x[0-9a-f]+|(?<![\w.])-?\d[\d.e+-]*")
_OF_PARAMETERS = re.compile(r"""argument\.\w+|"[^"]*"|'[^']*'|\b(and|or|not|in|is|None|True|False)\b""")
_PLAIN_ASSERTION = re.compile(r"(AssertionError: ?)?assert\b.*|AssertionError")


def show(result: Result, problems: Sequence[Problem], diff: bytes, seconds: float | None) -> None:
    page = Page()
    by_name: dict[str, list[Verdict]] = defaultdict(list)
    for verdict in result.judgement.verdicts:
        by_name[verdict.name].append(verdict)
    proven = [*by_name["stale"], *by_name["too-wide"]]
    for verdicts in filter(None, (by_name["stale"], by_name["too-wide"])):
        _proven(page, verdicts)
    if proven:
        _proof(page, proven, result, diff)
    grid.show(page, result.judgement.verdicts, [state.job.name for state in result.jobs])
    sections: dict[str, Callable[[Page, list[Verdict]], None]] = {
        "needed": _needed,
        "flaky": _flaky,
        "unproven": _unproven,
        "held": _held,
    }
    for name, section in sections.items():
        if by_name[name]:
            section(page, by_name[name])
            page.line()

    total = count(len(result.judgement.verdicts), "skip")
    counts = [(f"{len(by_name[name]):,} {name}", colour) for name, colour in COLOURS.items() if by_name[name]]
    pieces = [piece for found in counts for piece in (", ", found)][1:]
    page.line((total, "bold"), ": " if pieces else "", *pieces, "" if seconds is None else f" ({duration(seconds)})")
    if problems:
        page.line(f"{count(len({problem.file for problem in problems}), 'file')} could not be read in full.")
    for job, error in result.errors.items():
        page.line((f'Job "{job}" could not run: ', "red"), error)
    if result.stopped:
        cause = "The budget ran out" if result.stopped == "budget" else "Interrupted"
        page.line(f"{cause}. The evidence is kept, and the next run goes on from it.")
    if result.shard:
        page.line(f'This is shard {result.shard.index}/{result.shard.count}. Join the shards with "unskip merge".')
    elif proven:
        page.line('Apply the patch with "', ("unskip fix", "bold"), '". See the evidence with "unskip why FILE:LINE".')
    elif passing := sum(verdict.cause == PASSES_SO_FAR for verdict in by_name["unproven"]):
        page.line(f'The tests of {count(passing, "skip")} pass so far. To finish the proof, run "unskip run".')
    elif counts and not result.errors:
        page.line('Nothing is proven stale. See the evidence with "unskip why FILE:LINE".')


def _heading(page: Page, verdicts: Sequence[Verdict], text: str) -> None:
    name = verdicts[0].name
    page.line((f"{name.capitalize()} ({len(verdicts):,})", COLOURS[name]), f": {text}")


def _more(page: Page, number: int, what: str, indent: str = "  ") -> None:
    if number > 0:
        page.line((f"{indent}… and {count(number, f'more {what}') if what else f'{number:,} more'}", "dim"))


def _proven(page: Page, verdicts: list[Verdict]) -> None:
    tests = len({tally.test for verdict in verdicts for tally in verdict.freed})
    edit = f"{'removing' if verdicts[0].name == 'stale' else 'narrowing'} {'them' if verdicts[1:] else 'it'}"
    # A restored row can renumber its neighbours, which are then tried with it.
    about = "up to " * (tests > len(verdicts) and any(verdict.skip.slot for verdict in verdicts))
    _heading(
        page, verdicts, f"{edit} turns {about}{count(tests, 'test')} back on" if tests else f"{edit} changes no test"
    )
    for verdict in verdicts[:_MOST_STALE]:
        skip = verdict.skip
        note = f"narrowed to {verdict.change.remains}" if verdict.change and verdict.change.remains else said(skip)
        note = note if verdict.freed else verdict.why
        page.line((f"  {skip.site}  ", "cyan"), (f"{skip.target or '(module)'}  ", "bold"), note, clip=True)
    _more(page, len(verdicts) - _MOST_STALE, "")
    page.line()


def _proof(page: Page, verdicts: list[Verdict], result: Result, diff: bytes) -> None:
    page.diff(diff, _MOST_DIFF_LINES)
    page.line()
    for state in result.jobs:
        passes = [
            tally.passes
            for v in verdicts
            for tally in v.jobs.get(state.job.name, ())
            if tally.passes and not tally.failure
        ]
        proof = (
            f"each test passed {count(min(passes), 'time')}, in as many interpreters"
            if passes
            else "no test is turned on here"
        )
        page.line(f"  Proof on {describe_job(state)}: {proof}.")
        page.line(f"  {confirmed(result.judgement.confirmations.get(state.job.name, ()))}")
    everywhere = sum(bool(v.passing and v.change and not _looks_at_the_job(v.change)) for v in verdicts)
    if everywhere and len(result.jobs) == 1:
        some = f"{everywhere} of these skips" if everywhere < len(verdicts) else "Each of these skips"
        what = f"{'This skip' if len(verdicts) == 1 else some} also hold{'s' * (everywhere in (1, len(verdicts)))}"
        page.line(f"  {what} on other backends, devices and platforms. If your CI has any, add them as jobs first.")
    page.line()


def _looks_at_the_job(skip: Skip) -> bool:
    by_parameters_alone = not re.search(r"[A-Za-z]", re.sub(_OF_PARAMETERS, "", skip.expanded))
    return not by_parameters_alone or skip.idiom in ("wrapper", "helper") or bool(skip.imports)


def _error_group(verdict: Verdict) -> str:
    if _PLAIN_ASSERTION.fullmatch(verdict.cause):
        return "an assertion fails"
    return verdict.cause if verdict.cause.startswith("no result") else _PARTICULARS.sub("N", verdict.cause)


def _groups(verdicts: Sequence[Verdict], key: Callable[[Verdict], str]) -> list[tuple[str, list[Verdict]]]:
    groups = defaultdict(list)
    for verdict in verdicts:
        groups[key(verdict)].append(verdict)
    return sorted(groups.items(), key=lambda group: (-_tests(group[1]), -len(group[1])))


def _tests(verdicts: Sequence[Verdict]) -> int:
    return len({test for verdict in verdicts for test in verdict.failing or verdict.passing})


def _needed(page: Page, verdicts: list[Verdict]) -> None:
    _heading(page, verdicts, "their tests still fail. By error, most tests first")
    groups = _groups(verdicts, _error_group)
    for error, members in groups[:_MOST_GROUPS]:
        same = len({member.cause for member in members}) == 1
        page.line(f"  {count(_tests(members), 'test'):>10}  ", (members[0].cause if same else error, "bold"), clip=True)
        sites = ", ".join(member.skip.site for member in members[:2])
        page.line((f"{'':14}{sites}{f' and {len(members) - 2} more' if len(members) > 2 else ''}", "dim"), clip=True)
    _more(page, len(groups) - _MOST_GROUPS, "error")


def _flaky(page: Page, verdicts: list[Verdict]) -> None:
    _heading(page, verdicts, "a test both passed and failed")
    for verdict in verdicts[:_MOST_GROUPS]:
        page.line((f"  {verdict.skip.site}  ", "cyan"), _brief(verdict), clip=True)
    _more(page, len(verdicts) - _MOST_GROUPS, "")


def _brief(verdict: Verdict) -> str:
    return verdict.why.replace(f"{verdict.skip.file}::", "")


def _unproven(page: Page, verdicts: list[Verdict]) -> None:
    _heading(page, verdicts, "the evidence cannot settle these")
    for cause, members in _groups(verdicts, lambda verdict: verdict.cause):
        page.line(f"  {len(members):,} × ", (cause, "bold"), f". {members[0].advice}", clip=True)
        for verdict in members[:_MOST_EXAMPLES]:
            page.line((f"    {verdict.skip.site}  ", "cyan"), _brief(verdict), clip=True)
        _more(page, len(members) - _MOST_EXAMPLES, "", "    ")


def _held(page: Page, verdicts: list[Verdict]) -> None:
    kinds = Counter(verdict.cause for verdict in verdicts)
    advice = " Try a kind with --include KIND." if kinds.keys() & set(get_args(Kind)) else ""
    listed = ", ".join(f"{number:,} {kind}" for kind, number in kinds.most_common())
    _heading(page, verdicts, f"left to a person: {listed}.{advice}")
    restrained = [verdict for verdict in verdicts if verdict.cause in ("sandbox", "limit")]
    for verdict in restrained[:_MOST_EXAMPLES]:
        page.line((f"  {verdict.skip.site}  ", "cyan"), _brief(verdict), clip=True)
    for advice in dict.fromkeys(verdict.advice for verdict in restrained):
        page.line(f"  {advice}")
