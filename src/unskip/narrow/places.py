"""Confines a skip to some platforms or jobs, by a condition that is added to its own."""

import ast
import builtins
from collections.abc import Sequence

from tree_sitter import Node

from unskip import syntax
from unskip.model.skips import Edit, Skip
from unskip.narrow.draft import Draft, indent_of, quoted, under
from unskip.scan import conditions
from unskip.scan.modules import Module
from unskip.scan.site import Site, edit_of
from unskip.syntax import children, field, parent, text

_RENAMED = {"skip": "skipif", "skipif": "skipif", "xfail": "xfail"}
_RENAMED_IN_UNITTEST = {"skip": "skipIf", "skipIf": "skipIf"}


def confine(module: Module, site: Site, skip: Skip, places: Sequence[str]) -> Draft | None:
    condition = quoted(module, " or ".join(places))
    if not places or (imports := _imports(module, condition)) is None:
        return None
    edit = None
    if skip.idiom in ("decorator", "parameter", "pytestmark", "runtime-mark"):
        edit = _conditional(module, site, skip, condition)
    elif site.construct.type.endswith("_statement") and skip.idiom in ("call", "raise", "helper", "early-return"):
        edit = _guarded(module, site, skip, condition)
    return Draft((edit,), condition, imports=imports) if edit else None


def _imports(module: Module, condition: str) -> tuple[str, ...] | None:
    """The modules that the condition needs. None if one of its names means something else here, or nothing."""
    nodes = list(ast.walk(ast.parse(condition)))
    names = {node.id for node in nodes if isinstance(node, ast.Name)} - vars(builtins).keys()
    owners = {node.value.id for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)}
    bound = module.top.names
    if any(binding.imported != name for name in names & {"os", "sys", "platform"} for binding in bound.get(name, ())):
        return None
    missing = {name for name in names if not bound.get(name)}
    return tuple(sorted(missing)) if missing <= owners else None


def both(first: str, second: str) -> str:
    def tight(source: str) -> str:
        node = ast.parse(f"({source})", mode="eval").body
        is_loose = isinstance(node, ast.IfExp | ast.NamedExpr) or isinstance(getattr(node, "op", None), ast.Or)
        return f"({source})" if is_loose else source

    return f"{tight(first)} and {tight(second)}"


def _guarded(module: Module, site: Site, skip: Skip, condition: str) -> Edit | None:
    block = parent(site.construct)
    arm = parent(block) if block.type == "block" else block
    if arm.type == "if_statement" and not arm.child_by_field_name("alternative"):
        own = field(arm, "condition")
        if len(children(block)) <= len(skip.edits):
            return edit_of(own, both(text(own), condition))
    is_alone = module.document.starts_line(site.construct) and len(skip.edits) == 1
    return under(module, site.construct, condition) if is_alone else None


def _conditional(module: Module, site: Site, skip: Skip, condition: str) -> Edit | None:
    """`skip(…)` as `skipif(condition, …)`. An alias is written out, since its other uses must stay as they are."""
    home, call = site.form.call or (module, site.use)
    callee = text(field(call, "function") if call.type == "call" else call)
    owner, _, name = callee.rpartition(".")
    renamed = _RENAMED if site.form.is_pytest_mark else _RENAMED_IN_UNITTEST
    if (
        not owner
        or name not in renamed
        or site.form.idiom
        or (call != site.use and not _means_the_same(home, module, call))
    ):
        return None
    given = children(field(call, "arguments")) if call.type == "call" else []
    if given and name != "skip" and (given[0].type != "keyword_argument" or syntax.name_of(given[0]) == "condition"):
        own = given[0].child_by_field_name("value") if given[0].type == "keyword_argument" else given[0]
        is_text = own is None or "string" in own.type or skip.condition[:1] in ("'", '"')
        if own is None or is_text or (given[1:] and site.form.is_pytest_mark and given[1].type != "keyword_argument"):
            return None
        condition = condition if text(own) == "True" else both(conditions.one_line(own), condition)
        rest = list(map(text, given[1:]))
    else:
        rest = list(map(text, given))
    if any(argument.startswith(("condition", "*")) for argument in rest):
        return None
    if site.form.is_pytest_mark and name == "skip" and given and given[0].type != "keyword_argument":
        rest[0] = f"reason={rest[0]}"
    if site.form.is_pytest_mark and not any(argument.startswith("reason") for argument in rest):
        rest.append("reason=" + quoted(module, repr(skip.comment)))
    hanging = given and call == site.use and module.document.starts_line(given[0])
    gap = f"\n{indent_of(module, given[0])}" if hanging else " "
    inside = f",{gap}".join([condition, *rest])
    inside = f"{gap}{inside},\n{indent_of(module, site.use)}" if hanging else inside
    return edit_of(site.use, f"{owner}.{renamed[name]}({inside})")


def _means_the_same(home: Module, module: Module, call: Node) -> bool:
    """Whether an alias's definition can be copied to where it is used."""
    return home.file == module.file and syntax.enclosing(call, "if_statement", *syntax.DEFINITIONS) is None
