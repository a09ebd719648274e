"""Narrows a skip by its condition: an alternative less, one more device allowed, or a platform to confine it to."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from tree_sitter import Node

from unskip import syntax
from unskip.model.skips import Beacon, Edit, Skip
from unskip.narrow.draft import Draft, indent_of, insert, quoted, under
from unskip.scan import alternatives, conditions
from unskip.scan.modules import Module
from unskip.scan.names import Names
from unskip.scan.site import Site, edit_of
from unskip.syntax import field, parent, text


def drop(module: Module, site: Site, skip: Skip, numbers: Collection[int], names: Names) -> Draft | None:
    clauses = conditions.clauses(module, site)
    groups = list(alternatives.find(module, site, clauses))
    nodes = [node for group in groups for node in group.nodes]
    gone = [nodes[number] for number in numbers]
    left = [node for node in nodes if node not in gone]
    if not left:
        return None
    edits: list[Edit] = []
    for beacon, members in groups:
        staying = [node for node in members if node in left]
        comparison = parent(parent(members[0]))
        if beacon.kind == "operand" or len(staying) > 1 or (beacon.kind == "listed" and staying):
            edits += [edit_of(node) for node in members if node in gone]
        elif staying:
            edits.append(edit_of(comparison, f"{text(comparison.children[0])} == {text(staying[0])}"))
        elif beacon.kind == "among" and _is_an_operand_of_or(comparison):
            edits.append(edit_of(comparison))
        else:
            return None
    parts = tuple(skip.parts[number] for number in numbers)
    inner = skip.expanded.removeprefix(conditions.expanded(clauses, names))
    goes = replace(
        skip,
        condition=" or ".join(parts),
        expanded=conditions.expanded(clauses, names, false=left) + inner,
        beacons=(Beacon(groups[0].beacon.kind, (0, 0), parts),),
    )
    return Draft(tuple(edits), " or ".join(part for part in skip.parts if part not in parts), goes)


def _is_an_operand_of_or(node: Node) -> bool:
    around = next(above for above in syntax.ancestors(node) if above.type != "parenthesized_expression")
    return around.type == "boolean_operator" and text(field(around, "operator")) == "or"


def admit(module: Module, site: Site, skip: Skip, name: str) -> Draft | None:
    for beacon, members in alternatives.find(module, site, []):
        last = members[-1]
        new = text(last)[-1] + name + text(last)[-1]
        gap = f"\n{indent_of(module, last)}" if module.document.starts_line(last) else " "
        goes = replace(skip, beacons=(replace(beacon, parts=(new,)),), expanded="")
        return Draft((insert(last.end_byte, f",{gap}{new}"),), f"all but {', '.join((*beacon.parts, new))}", goes)
    return None


def confine(module: Module, site: Site, skip: Skip, places: Sequence[str]) -> Draft | None:
    condition = quoted(module, " or ".join(places))
    imports = tuple(sorted(set(re.findall(r"\b(sys|platform)\.", condition))))
    if any(binding.imported != name for name in imports for binding in module.top.names.get(name, ())):
        return None
    if skip.idiom in ("call", "raise") and module.document.starts_line(site.construct):
        edit: Edit | None = under(module, site.construct, condition)
    else:
        edit = (
            _conditional(module, site, skip, condition)
            if skip.idiom in ("decorator", "parameter", "pytestmark")
            else None
        )
    return Draft((edit,), condition, imports=imports) if edit else None


def _conditional(module: Module, site: Site, skip: Skip, condition: str) -> Edit | None:
    """`skip(…)` as `skipif(condition, …)`."""
    owner, _, name = skip.name.rpartition(".")
    renamed = (
        {"skip": "skipif", "skipif": "skipif", "xfail": "xfail"} if site.form.is_pytest_mark else {"skip": "skipIf"}
    )
    if not owner or name not in renamed or (site.form.call and site.form.call[1] != site.use):
        return None
    given = syntax.children(field(site.use, "arguments")) if site.use.type == "call" else []
    rest = [text(node) for node in given if text(node) not in ("True", "condition=True")]
    if site.form.is_pytest_mark and name == "skip" and given and given[0].type != "keyword_argument":
        rest[0] = f"reason={rest[0]}"
    if site.form.is_pytest_mark and not any(argument.startswith("reason") for argument in rest):
        rest.append("reason=" + quoted(module, repr(skip.comment)))
    hanging = given and module.document.starts_line(given[0])
    gap = f"\n{indent_of(module, given[0])}" if hanging else " "
    inside = f",{gap}".join([condition, *rest])
    inside = f"{gap}{inside},\n{indent_of(module, site.use)}" if hanging else inside
    return edit_of(site.use, f"{owner}.{renamed[name]}({inside})")
