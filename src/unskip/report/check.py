"""`check` for a terminal, a comment and GitHub's annotations."""

from collections import Counter

from unskip.model.changes import Change, Dimmed, Review
from unskip.model.words import count, said
from unskip.report import markup
from unskip.report.dark import explain
from unskip.report.markup import code
from unskip.report.page import Page

_COLOURS = {"added": "yellow", "widened": "yellow", "narrowed": "green", "removed": "green"}
_MOST_TESTS = 20
_ADVICE = {
    "it gives no reason": "Say why in its `reason`, or in a comment beside it.",
    "it cites no issue": "Put the issue's number or address in its reason.",
    "it runs on no job": "Run it on a job, or delete it.",
}


def _summary(review: Review) -> str:
    kinds = Counter[str](change.kind for change in review.changes)
    parts = [f"{count(kinds[kind], 'skip')} {kind}" for kind in _COLOURS if kinds[kind]] or ["No skip has changed"]
    parts += [f"{count(len(review.dimmed), 'test')} stopped running on a job"] if review.jobs else []
    verdict = f" {count(review.faults, 'fault')} to mend." if review.faults else ""
    return f"{', '.join(parts)} since {review.base[:10] or 'the start'}.{verdict}"


def _words(change: Change) -> str:
    old, new = change.before, change.skip
    if old is None:
        return said(new)
    was = f"if {old.condition}" if old.condition else "always"
    if (old.target, old.pattern) != (new.target, new.pattern):
        was = f"on {old.pattern or old.target or 'the module'}"
    elif old.condition == new.condition:
        was = (
            ", ".join(old.parts) if old.parts != new.parts else old.effect if old.effect != new.effect else old.expanded
        )
    return f"{said(new)}  (was {was})" if was else said(new)


def _causes(test: Dimmed) -> str:
    return "; ".join(f"{job}: {explain(stop)}" for job, stop in test.jobs.items())


def _fault(fault: str) -> str:
    return f"{fault.capitalize()}. {_ADVICE[fault]}" if fault else ""


def show(review: Review) -> None:
    page = Page()
    for change in review.changes:
        skip = change.skip
        where = ((f"{skip.site}  ", "cyan"), (f"{skip.target or skip.pattern or '(module)'}  ", "bold"))
        page.line((f"{change.kind:10}", _COLOURS[change.kind]), *where, f"{skip.name}  ", _words(change), clip=True)
        if change.fault:
            page.line((f"{'':10}{_fault(change.fault)}", "red"))
    for test in sorted(review.dimmed, key=lambda test: not test.is_dark)[:_MOST_TESTS]:
        kind = "dark" if test.is_dark else "stopped"
        page.line(
            (f"{kind:10}", "red" if test.fault else "yellow"), (f"{test.test}  ", "cyan"), _causes(test), clip=True
        )
    if len(review.dimmed) > _MOST_TESTS:
        page.line((f"… and {len(review.dimmed) - _MOST_TESTS:,} more: see --format json.", "dim"))
    page.line((_summary(review), "bold"))
    if review.unchecked:
        page.line((review.unchecked, "red"))


def as_markdown(review: Review) -> str:
    skips = (
        [
            change.kind,
            code(change.skip.site),
            code(change.skip.target or change.skip.pattern),
            code(_words(change)),
            _fault(change.fault),
        ]
        for change in sorted(review.changes, key=lambda change: not change.fault)
    )
    tests = (
        [code(t.test), code(_causes(t)), _fault(t.fault)] for t in sorted(review.dimmed, key=lambda t: not t.fault)
    )
    return markup.document(
        f"**{_summary(review)}**",
        markup.table(["Change", "Skip", "On", "Says", "To mend"], skips) if review.changes else "",
        markup.table(["Test", "No longer runs on", "To mend"], tests) if review.dimmed else "",
        review.unchecked,
        room=markup.LONGEST_BODY - 8000,
    )


def annotate(review: Review, prefix: str) -> None:
    """Workflow commands, escaped as the runner reads them."""

    def say(level: str, file: str, line: int, title: str, message: str) -> None:
        def data(text: str) -> str:
            return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")

        fields = {"file": prefix + file, "line": str(line), "title": title}
        escaped = (f"{name}={data(value).replace(':', '%3A').replace(',', '%2C')}" for name, value in fields.items())
        print(f"::{level} {','.join(escaped)}::{data(message)}")

    for change in (change for change in review.changes if change.kind in ("added", "widened")):
        skip = change.skip
        message = (
            f"{skip.target or skip.pattern or skip.file} is off: {_words(change) or skip.name}. {_fault(change.fault)}"
        )
        say("error" if change.fault else "notice", skip.file, skip.line, f"Skip {change.kind}", message.strip())
    for test in review.dimmed:
        stop = next(iter(test.jobs.values()))
        message = f"{test.test}: {_causes(test)}. {_fault(test.fault)}".strip()
        say(
            "error" if test.fault else "warning",
            stop.file or test.file,
            stop.line or 1,
            "Test stopped running",
            message,
        )
    print(_summary(review), review.unchecked)
