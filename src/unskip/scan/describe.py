"""Turns the sites of one file into skips."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from unskip import syntax
from unskip.model.skips import Skip
from unskip.scan import alternatives, bodies, conditions, reasons
from unskip.scan.forms import Forms
from unskip.scan.modules import Module
from unskip.scan.site import Site, edit_of
from unskip.syntax import children, field, parent, text

_ON_COLLECTION = ("decorator", "parameter", "pytestmark", "row")
_CPU = re.compile(r"""["']cpu["']""", re.IGNORECASE)


def describe(module: Module, sites: list[Site], forms: Forms) -> Iterator[tuple[Skip, Site]]:
    twins: Counter[str] = Counter()
    neighbours = Counter(subject.id for site in sites if (subject := subject_of(site)))
    restored: Counter[tuple[str, str]] = Counter()
    for site in sorted(sites, key=lambda site: site.use.start_byte):
        subject = subject_of(site)
        skip = _skip(module, site, subject, forms, alone=subject is not None and neighbours[subject.id] == 1)
        if site.family == "source":  # Of two tests that would get the same name, only the first can.
            restored[name := (skip.target.rpartition(".")[0], site.pattern)] += 1
            skip = replace(skip, hold=skip.hold or "taken") if restored[name] > 1 else skip
        twins[skip.id] += 1
        yield replace(skip, id=hashlib.sha256(os.fsencode(f"{skip.id} {twins[skip.id]}")).hexdigest()[:12]), site


def _skip(module: Module, site: Site, subject: Node | None, forms: Forms, *, alone: bool) -> Skip:
    document, names, form = module.document, forms.names, site.form
    companions = bodies.companions(module, site, forms)
    extent = spanned = _extent(site, companions)
    last = site.last or (extent if extent.type == "call" else site.construct)
    edits = site.edits or (edit_of(site.construct), *map(edit_of, companions))
    idiom, empty = form.idiom if form.idiom and site.idiom != "row" else site.idiom, False
    is_test = subject and subject.type == "function_definition" and "test" in syntax.name_of(subject).lower()
    if (
        subject
        and is_test
        and not site.edits
        and bodies.is_empty(subject, [site.construct, *companions, *_whole(extent)])
    ):
        if alone and not form.does_more and bodies.overrides_a_test(module, subject, names):
            idiom, spanned = "override", syntax.decorated(subject)
            edits, last = (edit_of(spanned),), spanned
        else:
            empty = True
    end = syntax.code_end(last)

    clauses = conditions.clauses(module, site)
    inner = [guard for guard in conditions.inner_guards(form, names) if "defined." not in guard]
    condition = conditions.written(clauses)
    reason = site.reason or reasons.reason(form, names)
    comment = reasons.nearby_comment(document, extent, end) if site.idiom != "commented-out" else ""
    keep = reasons.KEEP.search(reasons.own_comment(document, spanned, end))
    name = site.name or text(field(site.use, "function") if site.use.type == "call" else site.use)
    target = site.target or qualified(subject)
    holder = syntax.enclosing(site.construct, "function_definition")
    if site.idiom in _ON_COLLECTION or site.family:
        holder = None
    by_contrast = form.idiom == "custom-mark"
    family = f"mark {name.rpartition('.')[2]}" if by_contrast else site.family
    listening = [*site.beacons, *(found.beacon for found in alternatives.find(module, site, clauses))]
    written = "".join(document.data[site.construct.start_byte : end].decode().split())
    return Skip(
        id=f"{module.file} {target} {condition} {written}",
        file=module.file,
        line=syntax.first_line(spanned),
        end_line=syntax.first_line(spanned) + document.data.count(b"\n", spanned.start_byte, end),
        idiom=idiom,
        name=name,
        effect=form.effect,
        target=target,
        edits=edits,
        beacons=tuple(listening),
        reason=reason,
        comment=comment,
        condition=condition,
        expanded=" and ".join(filter(None, [conditions.expanded(clauses, names), *inner])),
        issues=reasons.issues(f"{reason} {comment}"),
        holder=syntax.first_line(syntax.decorated(holder)) if holder else 0,
        settled=_settled(site.construct, holder) if holder else 0,
        hold="keep" if keep else "empty" if empty else "more" if form.does_more else site.hold,
        compares=_compares(subject, extent, f"{condition} {text(site.use)} {' '.join(inner)}"),
        family=family,
        pattern=site.pattern,
        slot=f"{module.file} {parent(site.construct).start_byte}" if name == "commented row" and family else "",
    )


def subject_of(site: Site) -> Node | None:
    """The function or class that a site stands on or in."""
    around = syntax.enclosing(site.construct, "decorated_definition", *syntax.DEFINITIONS)
    return field(around, "definition") if around and around.type == "decorated_definition" else around


def qualified(definition: Node | None) -> str:
    chain = [definition, *syntax.ancestors(definition)] if definition else []
    return ".".join(syntax.name_of(node) for node in reversed(chain) if node.type in syntax.DEFINITIONS)


def _whole(extent: Node) -> list[Node]:
    """The extent, if it is a statement with no other arm."""
    return [] if extent.child_by_field_name("alternative") else [extent]


def _compares(subject: Node | None, extent: Node, condition: str) -> bool:
    """A test that is skipped on the CPU and names it holds another device against it."""
    if subject is None or subject.type != "function_definition" or not re.search(r"(?<![a-z])cpu|CPU", condition):
        return False
    if re.search(r"""(!=|not in)[ (\[]*["']cpu""", condition):
        return False
    others = (
        node for node in children(field(subject, "body")) if not node.start_byte <= extent.start_byte < node.end_byte
    )
    return any(_CPU.search(text(node)) or ".cpu()" in text(node) for node in others)


def _extent(site: Site, companions: list[Node]) -> Node:
    """The construct, with the guards that hold nothing else, or the parameter that it marks."""
    node = site.construct
    if parent(node).type == "keyword_argument" and site.idiom == "parameter":
        return parent(parent(parent(node)))
    while parent(node).type == "block" and all(s == node or s in companions for s in children(parent(node))):
        arm = parent(parent(node))
        if arm.type not in ("if_statement", "elif_clause", "else_clause", "except_clause"):
            break
        node = arm
        if arm.child_by_field_name("alternative"):
            break
    return node


def _settled(node: Node, holder: Node) -> int:
    """The last line of the outermost statement that could come back to the node."""
    last = node
    for above in syntax.ancestors(node):
        if above == holder:
            break
        if above.type in ("for_statement", "while_statement", "try_statement"):
            last = above
    return syntax.last_line(last)
