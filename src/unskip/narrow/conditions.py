"""Narrows a skip by its condition: an alternative less, or one more device allowed."""

from collections.abc import Collection
from dataclasses import replace

from tree_sitter import Node

from unskip import syntax
from unskip.model.skips import Beacon, Edit, Skip
from unskip.narrow.draft import Draft, indent_of, insert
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
