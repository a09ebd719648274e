"""A study of a backend: on the terminal, as JSON, and as a table of operators for its docs."""

import html
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from unskip.model.words import count
from unskip.onnx.judging import CaseResult, Finding, Study
from unskip.probe.onnx.variants import KINDS
from unskip.report import data, markup
from unskip.report.markup import code
from unskip.report.page import Page

_MOST_CASES = 12
_MOST_DIFF_LINES = 50
_HEAD = ("Operator", "Cases", "Static", "Dynamic", "Constant")
_STATES = {
    "restore": ("green", "commented out, and they pass now"),
    "widen": ("green", "narrower than what passes"),
    "fails": ("red", "enabled, and they fail"),
    "unproven": ("yellow", "the evidence cannot settle these"),
    "vacuous": ("yellow", "enabled, but they change nothing of the model"),
}


def show(study: Study, diff: bytes, form: str) -> None:
    if form == "json":
        data.show(_json(study, diff))
    elif form == "text":
        _text(study, diff)
    else:
        _operators(study, as_html=form == "html")


def _json(study: Study, diff: bytes) -> data.Json:
    cases = [
        {
            "name": case.name,
            **case.widest,
            "static": case.widest["static"] is not None,
            "operator": case.operator,
            "failures": {kind: asdict(trouble) for kind, trouble in case.troubles.items()},
            "runs": case.runs,
        }
        for case in study.cases
    ]
    rows = [
        {"line": f.row.line, "name": f.entry.name, "kind": f.row.kind, "state": f.state, "was": f.row.variant}
        | {"variant": f.variant or None, "why": f.why}
        for f in study.findings
    ]
    table = {"file": study.backend.table, "rows": rows, "missing": study.missing, "diff": diff.decode(errors="replace")}
    return {
        "cases": cases,
        "table": table if study.backend.table else None,
        "onnx": study.version,
        "errors": study.errors,
    }


def _some(page: Page, lines: Sequence[tuple[str, str]]) -> None:
    width = max(len(name) for name, _ in lines[:_MOST_CASES])
    for name, note in lines[:_MOST_CASES]:
        page.line((f"  {name:{width}}  ", "cyan"), note, clip=True)
    if len(lines) > _MOST_CASES:
        page.line((f"  … and {len(lines) - _MOST_CASES:,} more: see --format json.", "dim"))
    page.line()


def _is_narrower(case: CaseResult, kind: str) -> bool:
    return kind in case.troubles and case.widest[kind] is not None


def _text(study: Study, diff: bytes) -> None:
    page = Page()
    for kind in KINDS[1:]:
        if narrower := [case for case in study.cases if _is_narrower(case, kind)]:
            page.line((f"Narrower ({len(narrower):,})", "green"), f": they fail fully {kind}, and pass like this")
            _some(page, [(case.name, f"{case.widest[kind]:12}  {case.troubles[kind].message}") for case in narrower])
    for cause in ("crash", "time-out", "wrong result", "error"):
        found = (
            (case, [kind for kind, trouble in case.troubles.items() if trouble.cause == cause]) for case in study.cases
        )
        lines = [
            (case.name, f"{', '.join(kinds)}: {case.troubles[kinds[0]].message}") for case, kinds in found if kinds
        ]
        if lines and not study.backend.table:
            page.line((f"{cause.capitalize()} ({len(lines):,})", "red"), ": in the full variant")
            _some(page, lines)
    if study.backend.table and study.cases:
        _table(page, study, diff)
    if study.cases:
        page.line((f"{count(len(study.cases), 'case')} of ONNX {study.version} on {study.backend.module}", "bold"))
    for kind in KINDS if study.cases else ():
        endings = Counter(
            "pass narrower"
            if _is_narrower(case, kind)
            else case.troubles[kind].cause
            if kind in case.troubles
            else "pass"
            for case in study.cases
        )
        ranked = sorted(endings.most_common(), key=lambda ending: not ending[0].startswith("pass"))
        page.line(f"  {kind:10}", ", ".join(f"{number:,} {ending}" for ending, number in ranked))
    for job, error in study.errors.items():
        page.line((f'Job "{job}" could not run: ', "red"), error)
    if study.proven:
        page.line(
            f'Each changed row passed {count(study.passes, "time")}. Apply the patch with "',
            ("unskip fix", "bold"),
            '".',
        )


def _line(study: Study, finding: Finding) -> tuple[str, str]:
    what = f"{finding.entry.name}  {finding.row.kind} {finding.variant or finding.row.variant}".rstrip()
    return f"{study.backend.table}:{finding.row.line}", what + (f"  {finding.why}" if not finding.is_proven else "")


def _table(page: Page, study: Study, diff: bytes) -> None:
    for state, (colour, meaning) in _STATES.items():
        if findings := [finding for finding in study.findings if finding.state == state]:
            page.line((f"{state.capitalize()} ({count(len(findings), 'row')})", colour), f": {meaning}")
            _some(page, [_line(study, finding) for finding in findings])
    if study.missing:
        page.line((f"Missing ({count(len(study.missing), 'case')})", "yellow"), ": they pass, and the table has no row")
        _some(page, [(name, ", ".join(kinds)) for name, kinds in study.missing.items()])
    if diff:
        page.diff(diff, _MOST_DIFF_LINES)
        page.line()
    states = Counter(finding.state for finding in study.findings)
    if states["stays"] or states["unknown"]:
        page.line(
            f"Rows that stay commented out: {states['stays']:,}. Entries that are no node case: {states['unknown']:,}."
        )


def show_done(study: Study, findings: Sequence[Finding]) -> None:
    page = Page()
    for site, what in (_line(study, finding) for finding in findings):
        page.line((f"{site}  ", "cyan"), what)
    page.line((f"Restored or widened {count(len(findings), 'row')}.", "bold"))


def _rows(study: Study) -> Iterator[list[str]]:
    by_operator = defaultdict(list)
    for case in study.cases:
        by_operator[case.operator].append(case)

    def cell(cases: Sequence[CaseResult], kind: str) -> str:
        apt = [case for case in cases if kind not in case.troubles or case.troubles[kind].cause != "not applicable"]
        whole = sum(kind not in case.troubles for case in apt)
        narrower = sorted({case.widest[kind] or "" for case in apt if _is_narrower(case, kind)})
        more = sum(_is_narrower(case, kind) for case in apt)
        plain = "n/a" if not apt else "all" if whole == len(apt) else f"{whole} of {len(apt)}" if whole else "none"
        return plain + (f"; {more} narrower ({'; '.join(narrower[:3])})" if more else "")

    for operator, cases in sorted(by_operator.items()):
        yield [operator, str(len(cases)), *(cell(cases, kind) for kind in KINDS)]


def _operators(study: Study, *, as_html: bool) -> None:
    lead = f"ONNX {study.version}'s node cases that pass on {{}}, for {study.backend.device}."
    if not as_html:
        print(lead.replace("{}", code(study.backend.module)), markup.table(_HEAD, _rows(study), most=None), sep="\n\n")
        return
    rows = [("th", list(_HEAD)), *(("td", row) for row in _rows(study))]
    body = "\n".join("<tr>" + "".join(f"<{tag}>{html.escape(cell)}" for cell in row) for tag, row in rows)
    style = ":root{color-scheme:light dark;font:14px system-ui}td,th{padding:4px 12px;text-align:left}"
    title = html.escape(lead.replace("{}", study.backend.module))
    print(f'<!doctype html>\n<meta charset="utf-8">\n<title>{title}</title>\n<style>{style}</style>')
    print(f"<p>{title}</p>\n<table>\n{body}\n</table>")
