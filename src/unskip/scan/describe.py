"""Turns the sites of one file into skips."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from unskip import syntax
from unskip.model.skips import Skip
from unskip.scan import bodies, conditions, reasons
from unskip.scan.forms import Forms
from unskip.scan.modules import Module
from unskip.scan.site import Site, edit_of
from unskip.syntax import children, field, parent, text


def describe(module: Module, sites: list[Site], forms: Forms) -> Iterator[Skip]:
    document, names = module.document, forms.names
    twins: Counter[str] = Counter()
    neighbours = Counter(subject.id for site in sites if (subject := _subject(site)))
    for site in sorted(sites, key=lambda site: site.use.start_byte):
        subject = _subject(site)
        companions = bodies.companions(module, site, forms)
        extent = _extent(site, companions)
        edits = (edit_of(site.construct, site.replacement), *map(edit_of, companions))
        idiom, empty = site.idiom, False
        is_test = subject and subject.type == "function_definition" and "test" in syntax.name_of(subject).lower()
        if subject and is_test and bodies.is_empty(subject, [site.construct, *companions]):
            if neighbours[subject.id] == 1 and bodies.overrides_a_test(module, subject, names):
                idiom, edits = "override", (edit_of(syntax.decorated(subject)),)
            else:
                empty = site.replacement is None
        spanned = syntax.decorated(subject) if subject and idiom == "override" else extent
        last = spanned if idiom == "override" or extent.type == "call" else site.construct
        end = syntax.code_end(last)

        clauses = conditions.clauses(module, site)
        reason = reasons.reason(site, names)
        comment = reasons.nearby_comment(document, extent, end)
        target, condition = _qualified(subject), conditions.written(clauses)
        identity = f"{module.file} {target} {condition} {''.join(text(extent if last == extent else last).split())}"
        twins[identity] += 1
        holder = syntax.enclosing(site.construct, "function_definition")
        if site.idiom in ("decorator", "parameter", "pytestmark"):
            holder = None
        yield Skip(
            id=hashlib.sha256(os.fsencode(f"{identity} {twins[identity]}")).hexdigest()[:12],
            file=module.file,
            line=syntax.first_line(spanned),
            end_line=syntax.first_line(spanned) + document.data.count(b"\n", spanned.start_byte, end),
            idiom=idiom,
            name=text(field(site.use, "function") if site.use.type == "call" else site.use),
            effect=site.form.effect,
            target=target,
            edits=edits,
            beacons=(*site.beacons, *conditions.alternatives(module, site, clauses)),
            reason=reason,
            comment=comment,
            condition=condition,
            expanded=conditions.expanded(clauses, names),
            issues=reasons.issues(f"{reason} {comment}"),
            holder=syntax.first_line(syntax.decorated(holder)) if holder else 0,
            settled=_settled(site.construct, holder) if holder else 0,
            keep=bool(reasons.KEEP.search(reasons.own_comment(document, spanned, end))),
            empty=empty,
        )


def _subject(site: Site) -> Node | None:
    """The function or class that a site stands on or in."""
    around = syntax.enclosing(site.construct, "decorated_definition", *syntax.DEFINITIONS)
    return field(around, "definition") if around and around.type == "decorated_definition" else around


def _qualified(definition: Node | None) -> str:
    chain = [definition, *syntax.ancestors(definition)] if definition else []
    return ".".join(syntax.name_of(node) for node in reversed(chain) if node.type in syntax.DEFINITIONS)


def _extent(site: Site, companions: list[Node]) -> Node:
    """The construct, with the guards that hold nothing else, or the parameter that it marks."""
    node = site.construct
    if parent(node).type == "keyword_argument":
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
